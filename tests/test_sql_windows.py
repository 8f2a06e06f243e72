"""Sorts, limits and windows, on ranks that cut partitions and groups of peers, and with tiny budgets."""

import math
import random
from collections import defaultdict, namedtuple
from decimal import Decimal, localcontext
from itertools import accumulate, groupby, product
from operator import itemgetter

import pytest
from conftest import MOST_RANKS, SEEDS, read_json, write
from sql_support import PLAIN, Setting, answers, same_answers, show, sqlite_with, write_tables

SETTINGS = (PLAIN, Setting(1, "auto", 512, 100_000), Setting(5, "auto", 2048, 100_000))
Row = namedtuple("Row", "id g k v s")
WORDS = ["a", "ab", "b", "é", "a word of more than 15 bytes", "a word of more than 15 bytes, and then some"]


def assert_rows(expected, settings=SETTINGS):
    """`expected` is {query: rows}."""
    for (query, rows), answer in zip(expected.items(), same_answers(list(expected), settings)):
        assert not answer.status, f"{query}\n{answer.message}"
        assert answer.rows == [tuple(map(show, row)) for row in rows], query


def draw_table(draw, count):
    """Half of the rows are in one partition, and most of those are peers."""
    rows = []
    for number in range(count):
        is_hot = draw.random() < 0.5
        group = 7 if is_hot else draw.choice([None, *range(draw.choice([3, 200]))])
        key = 3 if is_hot and draw.random() < 0.8 else draw.choice([None, *range(-5, 300)])
        value = draw.choice([None, draw.randrange(-1000, 1000), number])
        rows.append(Row(number, group, key, value, draw.choice(WORDS) + str(draw.randrange(50))))
    write_tables({"t": (Row._fields, rows)})
    return rows


def sorted_by(rows, keys):
    """A key is a column's place, whether it descends, and whether NULL comes first."""
    for column, descending, nulls_first in reversed(keys):
        nulls = [row for row in rows if row[column] is None]
        others = [row for row in rows if row[column] is not None]
        others.sort(key=itemgetter(column), reverse=descending)
        rows = nulls + others if nulls_first else others + nulls
    return rows


def bound(offset):
    distance = "unbounded" if math.isinf(offset) else abs(offset)
    return f"{distance} {'preceding' if offset < 0 else 'following'}" if offset else "current row"


def draw_frame(draw, count):
    offsets = [0, 1, -1, 3, -3, draw.randrange(-count, count), draw.randrange(-count // 4, count // 4)]
    first, last = sorted(draw.choices(offsets, k=2))
    return draw.choice([first, first, -math.inf]), draw.choice([last, last, math.inf])


class Partition:
    """The model of a window. It is not SQLite's, whose min and max of a moving frame are wrong in 3.40."""

    def __init__(self, rows, order):
        self.rows = sorted_by(rows, order)
        self.peers = []  # by row: its dense rank, and where its peers begin and end
        groups = groupby(self.rows, lambda row: [row[key[0]] for key in order])
        for rank, size in enumerate((len(list(group)) for _, group in groups), 1):
            self.peers += [(rank, len(self.peers), len(self.peers) + size)] * size

    def column(self, name, keeps=lambda row: True):
        return [getattr(row, name) if keeps(row) else None for row in self.rows]

    def frames(self, frame):
        count = len(self.rows)
        if not frame:
            return [(0, end) for _, _, end in self.peers]
        steps = frame[0], frame[1] + 1
        return [[min(max(at + step, 0), count) for step in steps] for at in range(count)]

    def totals(self, total, column, frame):
        present = [value for value in column if value is not None]
        before = [0, *accumulate(value is not None for value in column)]
        return [total(present[before[begin]:before[end]]) for begin, end in self.frames(frame)]

    def picks(self, place, name, frame):
        column = self.column(name)
        return [column[begin:end][place] if begin < end else None for begin, end in self.frames(frame)]

    def shifted(self, offset):
        rows = self.rows
        return [rows[at + offset].v if 0 <= at + offset < len(rows) else row.k for at, row in enumerate(rows)]

    def tiles(self, count):
        return sorted(at % count + 1 for at in range(len(self.rows)))


TOTALS = {
    "count": len,
    "sum": lambda values: sum(values) if values else None,
    "min": lambda values: min(values, default=None),
    "max": lambda values: max(values, default=None),
}


def draw_calls(draw, count):
    """Each is a call, its frame, and a function that gives its values in a Partition."""
    offset = draw.choice([0, 1, 2, draw.randrange(count)])
    name, column = draw.choice([*product(TOTALS, "v"), ("min", "s"), ("max", "s")])
    frame = draw_frame(draw, count)
    total = f"{name}({column})"
    return [
        *draw.sample([
            ("row_number()", None, lambda part: range(1, len(part.rows) + 1)),
            ("rank()", None, lambda part: [begin + 1 for _, begin, _ in part.peers]),
            ("dense_rank()", None, lambda part: [rank for rank, _, _ in part.peers]),
            (f"ntile({offset + 1})", None, lambda part: part.tiles(offset + 1)),
            (f"lag(v, {offset}, k)", None, lambda part: part.shifted(-offset)),
            (f"lead(v, {offset}, k)", None, lambda part: part.shifted(offset)),
            ("lag(s)", None, lambda part: [None, *part.column("s")[:-1]]),
            ("first_value(v)", frame, lambda part: part.picks(0, "v", frame)),
            ("last_value(s)", frame, lambda part: part.picks(-1, "s", frame)),
            ("last_value(v)", None, lambda part: part.picks(-1, "v", None)),
            ("count(*)", frame, lambda part: part.totals(len, part.column("id"), frame)),
        ], 2),
        draw.choice([
            (total, None, lambda part: part.totals(TOTALS[name], part.column(column), None)),
            (f"{total} filter (where id % 3 = 0)", frame,
             lambda part: part.totals(TOTALS[name], part.column(column, lambda row: row.id % 3 == 0), frame)),
        ]),
        (total, frame, lambda part: part.totals(TOTALS[name], part.column(column), frame)),
    ]


PARTITIONS = {
    "": lambda row: 0,
    "partition by g": lambda row: row.g,
    "partition by s, id % 2": lambda row: (row.s, row.id % 2),
}
ORDERS = {
    "": [],
    "order by k": [(2, False, False)],
    "order by s desc, k desc nulls first": [(4, True, False), (2, True, True)],
}


@pytest.mark.parametrize("seed", SEEDS[::12])
def test_drawn_windows(seed):
    draw = random.Random(seed)
    rows = draw_table(draw, 1200)
    expected = {}
    for partition, order in product(PARTITIONS, ORDERS):
        groups = defaultdict(list)
        for row in rows:
            groups[PARTITIONS[partition](row)].append(row)
        parts = [Partition(group, ORDERS[order]) for group in groups.values()]
        calls, values = [], [[row.id] for row in rows]
        for call, frame, model in (call for _ in range(3) for call in draw_calls(draw, len(rows))):
            between = "rows between {} and {}".format(*map(bound, frame)) if frame else ""
            calls.append(f"{call} over ({partition} {order} {between})")
            for part in parts:
                for row, value in zip(part.rows, model(part)):
                    values[row.id].append(value)
        expected[f"select id, {', '.join(calls)} from t order by id"] = values
    assert_rows(expected)


def test_ranks_limits_and_totals_of_all_rows():
    database = sqlite_with({"t": (Row._fields, draw_table(random.Random(1), 5000))})
    expected = {}
    for order in ("k desc nulls last", "k nulls first", "s desc, v nulls last", "id desc"):
        for cut in ("limit 7", "limit 300 offset 2000", "limit 10 offset 4995"):
            query = f"select id, s from t order by {order}{{}} {cut}"
            expected[query.format("")] = database.execute(query.format(", id")).fetchall()
        for call, ties in ("rank()", ""), ("dense_rank()", ""), ("row_number()", ", id"):
            ranked = f"select id, {call} over (partition by g order by {order}{{}}) n from t"
            query = f"select id, n from ({ranked}) where n <= 3 order by id"
            expected[query.format("")] = database.execute(query.format(ties)).fetchall()
    for query in (
        "select id from t where v > 0 limit 20 offset 700",
        "select id from t order by k limit 0",
        "select id, count(*) over (), count(v) over (), sum(v) over (), max(s) over () from t",
        "select id, count(v) over (), min(v) over () from t where v is null",
        "select id, sum(v) over () from t where id < 0",
        "select id, rank() over (order by v) from t where id < 0",
        "select id, lead(id) over (order by id), ntile(9) over (order by id) from t where id < 2 order by id",
    ):
        expected[query] = database.execute(query).fetchall()
    assert_rows(expected)


def draw_decimal(draw):
    small = [(1, 0), (3, 2), (9, 9), (12, 10), (18, 0), (18, 18)]
    digits, places = draw.choice([*small, (19, 0), (20, 1), (40, 25), (2, 30)])
    return Decimal(f"{draw.randrange(-10**digits, 10**digits)}e-{places}")


def test_keys_sort_as_their_values():
    """The first batch is narrow, and its numbers come again among numbers of any size."""
    draw = random.Random(2)
    numbers = [Decimal(draw.randrange(-300, 300)).scaleb(-places) for places in (0, 2, 12) * 200]
    numbers += [draw.choice([None, draw.choice(numbers), draw_decimal(draw)]) for _ in range(400)]
    pieces = [b"\0", b"\1", b"\2", b"\xfd", b"\xfe", b"\xff", b"a", b"sixteen of bytes", b"x" * 41]
    texts = [b"a" + b"".join(draw.choices(pieces, k=draw.randrange(4))) for _ in numbers]
    rows = [(id, x, x if x is None else float(x), text) for id, (x, text) in enumerate(zip(numbers, texts))]
    lines = [f"{id},{'' if x is None else format(x, 'f')},".encode() + s + b"\n" for id, x, _, s in rows]
    write("db/t.csv", b"id,x,s\n" + b"".join(lines))
    expected = {}
    for column, key in enumerate(["x", "cast(x as double)", "s"], 1):
        for descending in False, True:
            for nulls_first in False, True:
                direction = f"{'desc' * descending} {'nulls first' * nulls_first}"
                query = f"select id from t order by {key} {direction}, id desc"
                ids = [row[:1] for row in sorted_by(rows[::-1], [(column, descending, nulls_first)])]
                expected |= {query: ids, f"{query} limit 250": ids[:250]}
    assert_rows(expected)


def test_sums_of_frames_are_exact():
    """A float is shown as the shortest decimal that stands for it, which has all of its bits."""
    draw = random.Random(3)
    floats = [draw.uniform(-4, 4) * draw.choice([0, 1, 1, 1, wide]) for wide in [1] * 200 + [1e-9, 1e9] * 100]
    floats[300] = 1e40
    decimals = [draw_decimal(draw) for _ in floats]
    rows = [(id, repr(floats[id]), format(decimals[id], "f")) for id in range(len(floats))]
    write_tables({"t": (["id", "f", "d"], rows)})
    expected = {}
    for first, last in (-2, 1), (-math.inf, 0), (-1, math.inf), (-150, 0), (-math.inf, math.inf):
        over = f"over (order by id rows between {bound(first)} and {bound(last)})"
        frames = [slice(max(id + first, 0), min(id + last + 1, len(rows))) for id in range(len(rows))]
        calls = f"cast(sum(cast(f as double)) {over} as decimal), sum(d) {over}, max(d) {over}"
        with localcontext() as context:
            context.prec = 200
            totals = [
                (Decimal(repr(math.fsum(floats[at]))), sum(decimals[at]), max(decimals[at])) for at in frames
            ]
            expected[f"select {calls} from t order by id"] = [tuple(map(show, row)) for row in totals]
    assert_rows(expected)


def test_sums_of_frames_go_on_from_batch_to_batch():
    """Most batches have values of like size, and take prefix sums. One has an outlier, and one only NULLs."""
    draw = random.Random(4)
    floats = [draw.choice([None, 0.0, draw.uniform(-9, 9), draw.random()]) for _ in range(4000)]
    floats[1700], floats[2500:3100] = 1e40, [None] * 600
    groups = [0] * 2000 + [id // 7 for id in range(2000, 4000)]
    write_tables({"t": (["id", "g", "f"], zip(range(4000), groups, floats))})
    parts = [[value for _, value in part] for _, part in groupby(zip(groups, floats), itemgetter(0))]
    expected = {}
    for first, last in (-9, 0), (-600, 3), (2, 4), (-1, -1), (-math.inf, 0), (-math.inf, -2):
        over = f"over (partition by g order by id rows between {bound(first)} and {bound(last)})"
        frames = [[value for value in part[max(at + first, 0):max(at + last + 1, 0)] if value is not None]
                  for part in parts for at in range(len(part))]
        calls = f"cast(sum(cast(f as double)) {over} as decimal), count(f) {over}"
        expected[f"select {calls} from t order by id"] = [
            (Decimal(repr(math.fsum(frame))) if frame else None, len(frame)) for frame in frames]
    assert_rows(expected, (PLAIN, Setting(1, "auto", 512, 100_000), Setting(2)))


def test_what_is_not_supported_is_refused():
    write_tables({"t": (["v"], [(1,)])})
    refusals = {
        "rank()": "needs over",
        "median(v) over ()": "not supported as a window function",
        "count(distinct v) over ()": "distinct",
        "rank(v) over ()": "number of arguments",
        "ntile(0) over ()": "at least one",
        "lag(v, v) over ()": "whole number",
        "lag(v) filter (where v > 0) over ()": "filter",
        "sum(rank() over (order by v)) over ()": "window",
    }
    found = answers([f"select {call} from t" for call in refusals])
    for (call, words), answer in zip(refusals.items(), found):
        assert answer.status and words in answer.message, call


@pytest.mark.skipif(MOST_RANKS < 8, reason="needs eight ranks")
def test_a_hot_key_is_shared_by_the_ranks(mpjoin):
    rows = [(id, id % 2 * id % 1000) for id in range(60_000)]
    write_tables({"t": (["id", "k"], rows)})
    query = """select id, count(id) over w, lag(id) over w from t window w as (partition by k order by k)
               order by k limit 20000"""
    result = mpjoin("sql", query, "--tables", "db", "--stats", "stats.json", ranks=8)
    assert result.rows == [[str(id), "30000", str(id - 2) if id else ""] for id in range(0, 40_000, 2)]
    received = read_json("stats.json")["per_rank"]["bytes_received"]
    assert max(received) < 1.3 * sum(received) / len(received)


def test_peers_keep_the_order_of_the_input_after_another_window():
    database = sqlite_with({"t": (Row._fields, draw_table(random.Random(3), 600))})
    first = "rank() over (order by s desc)"
    second = "row_number() over (partition by g order by k is null{0})"
    expected = {}
    for query, ties in (
        (f"select id, {first}, {second}, lag(id) over (order by k is null{{0}}) from t", ", id"),
        (f"select id, {first}, count(*) over (), sum(v) over (partition by k), {second} from t", ", id"),
        (f"select id, {first}, row_number() over ({{}}) from t", "order by id"),
        (f"select id, r, {second} from (select *, {first} r from t) where r > 9", ", id"),
    ):
        expected[query.format("") + " order by id"] = database.execute(query.format(ties) + " order by id")
    assert_rows({query: rows.fetchall() for query, rows in expected.items()})


@pytest.mark.parametrize("isa", ["scalar", ""])
def test_short_keys_sort_among_long_ones(isa):
    """A batch of small whole numbers gets its keys from the vector kernel. One with a huge one does not."""
    draw = random.Random(4)
    edges = [None, 0, *(sign * (2**k - less) for sign, k, less in product((1, -1), (7, 15, 23), (0, 1)))]
    rows = [(n, 2**60 if n % 1100 == 1099 else draw.choice(edges), draw.choice(edges)) for n in range(2500)]
    write_tables({"t": (["id", "a", "b"], rows)})
    expected = {}
    for second, one, other in product(["b", "b::double"], [False, True], [False, True]):
        keys = f"a {'desc' * one} {'nulls first' * other}, {second} {'desc' * other} {'nulls first' * one}"
        in_order = sorted_by(rows, [(1, one, other), (2, other, one)])
        expected[f"select id from t order by {keys}"] = [(str(row[0]),) for row in in_order]
    found = answers(list(expected), env={"MPJOIN_ISA": isa})
    assert [answer.rows for answer in found] == list(expected.values())
