"""Sorts, limits and windows, on ranks that cut partitions and groups of peers, and with budgets that spill."""

import math
import random
import sqlite3
from decimal import Decimal, localcontext
from functools import cmp_to_key

import pytest
from conftest import MOST_RANKS, SEEDS, read_json, write
from sql_support import PLAIN, Setting, answers, same_answers, show, write_tables

SETTINGS = (PLAIN, Setting(1, "auto", 512, 100_000), Setting(5, "auto", 2048, 100_000))
WORDS = ["", "a", "ab", "b", "é", "a word of more than 15 bytes", "a word of more than 15 bytes, and then some"]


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
        rows.append((number, group, key, value, draw.choice(WORDS[1:]) + str(draw.randrange(50))))
    write_tables({"t": (["id", "g", "k", "v", "s"], rows)})
    database = sqlite3.connect(":memory:")
    database.execute("create table t (id, g, k, v, s)")
    database.executemany("insert into t values (?, ?, ?, ?, ?)", rows)
    return database


def bound(offset):
    distance = "unbounded" if math.isinf(offset) else abs(offset)
    return f"{distance} {'preceding' if offset < 0 else 'following'}" if offset else "current row"


def draw_frame(draw, count):
    offsets = [0, 1, -1, 3, -3, draw.randrange(-count, count), draw.randrange(-count // 4, count // 4)]
    first, last = sorted(draw.choices(offsets, k=2))
    return draw.choice([first, first, -math.inf]), draw.choice([last, last, math.inf])


def draw_call(draw, count):
    """A call, its frame, and whether the order of peers matters."""
    offset = draw.choice([0, 1, 2, draw.randrange(count)])
    total = draw.choice(["count(*)", "count(v)", "sum(v)", "min(v)", "max(v)", "min(s)", "max(s)"])
    total += draw.choice(["", "", " filter (where v % 3 = 0)"])
    frame = "rows between {} and {}".format(*map(bound, draw_frame(draw, count)))
    return draw.choice([
        (draw.choice(["rank()", "dense_rank()"]), "", False),
        (draw.choice(["row_number()", f"ntile({offset + 1})"]), "", True),
        (draw.choice(["lag", "lead"]) + draw.choice(["(s)", f"(v, {offset})", f"(v, {offset}, k)"]), "", True),
        (draw.choice(["first_value(v)", "last_value(s)"]), frame, True),
        (total, "", False),
        (total, frame, True),
        (total, frame, True),
    ])


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 6 or 1])
def test_drawn_windows(seed):
    draw = random.Random(seed)
    count = 1500
    database = draw_table(draw, count)
    expected = {}
    for partition in ("", "partition by g", "partition by s, k % 2"):
        for order in ([], ["k nulls last"], ["s desc nulls last", "k desc nulls first"]):
            ours, theirs = [], []
            for call, frame, needs_ties in (draw_call(draw, count) for _ in range(8)):
                for calls, keys in (ours, order), (theirs, order + ["id"] * needs_ties):
                    calls.append(f"{call} over ({partition} {'order by ' * bool(keys)}{', '.join(keys)} {frame})")
            query = "select id, {} from t order by id"
            expected[query.format(", ".join(ours))] = database.execute(query.format(", ".join(theirs))).fetchall()
    assert_rows(expected)


def test_ranks_limits_and_totals_of_all_rows():
    database = draw_table(random.Random(1), 6000)
    expected = {}
    for order in ("k desc nulls last", "k nulls first", "s desc, v nulls last", "id desc", "g nulls last, v nulls last"):
        for cut in ("", "limit 0", "limit 7", "limit 300 offset 2000", "limit 10 offset 5995"):
            query = f"select id, s from t order by {order}{{}} {cut}"
            expected[query.format("")] = database.execute(query.format(", id")).fetchall()
        for call, ties in ("rank()", ""), ("dense_rank()", ""), ("row_number()", ", id"):
            query = f"select id, n from (select id, {call} over (partition by g order by {order}{{}}) n from t) "
            query += "where n <= 3 order by id"
            expected[query.format("")] = database.execute(query.format(ties)).fetchall()
    for query in (
        "select id from t where v > 0 limit 20 offset 700",
        "select id, count(*) over (), count(v) over (), sum(v) over (), max(s) over () from t",
        "select id, count(v) over (), min(v) over () from t where v is null",
        "select id, sum(v) over () from t where id < 0",
        "select id, rank() over (order by v) from t where id < 0",
        "select id, lead(id) over (order by id), ntile(9) over (order by id) from t where id < 2 order by id",
    ):
        expected[query] = database.execute(query).fetchall()
    assert_rows(expected)


def draw_decimal(draw):
    digits, places = draw.choice([(1, 0), (3, 2), (9, 9), (12, 10), (18, 0), (18, 18), (19, 0), (20, 1), (40, 25), (2, 30)])
    return Decimal(f"{draw.randrange(-10**digits, 10**digits)}e-{places}")


def sorted_as_sql(rows, column, descending, nulls_first):
    def compare(a, b):
        a, b = a[column], b[column]
        if a is None or b is None:
            return ((a is None) - (b is None)) * (-1 if nulls_first else 1)
        return ((a > b) - (a < b)) * (-1 if descending else 1)

    return sorted(rows, key=cmp_to_key(compare))


def test_keys_sort_as_their_values():
    """The first rows are narrow on several scales, and repeat later among numbers of any size."""
    draw = random.Random(2)
    numbers = [Decimal(draw.randrange(-300, 300)).scaleb(-places) for places in (0, 2, 12) for _ in range(100)]
    numbers += [draw.choice([None, draw.choice(numbers), draw_decimal(draw)]) for _ in range(600)]
    pieces = [b"\0", b"\1", b"\2", b"\xfd", b"\xfe", b"\xff", b"a", b"sixteen of bytes", b"x" * 41]
    texts = [b"a" + b"".join(draw.choices(pieces, k=draw.randrange(4))) for _ in numbers]
    rows = [(id, x, x if x is None else float(x), text) for id, (x, text) in enumerate(zip(numbers, texts))]
    lines = [f"{id},{'' if x is None else format(x, 'f')},".encode() + text + b"\n" for id, x, _, text in rows]
    write("db/t.csv", b"id,x,s\n" + b"".join(lines))
    expected = {}
    for column, key in enumerate(["x", "cast(x as double)", "s"], 1):
        for descending in False, True:
            for nulls_first in False, True:
                query = f"select id from t order by {key} {'desc' * descending} {'nulls first' * nulls_first}, id desc"
                ids = [row[:1] for row in sorted_as_sql(rows[::-1], column, descending, nulls_first)]
                expected |= {query: ids, f"{query} limit 250": ids[:250]}
    assert_rows(expected)


def test_sums_of_frames_are_exact():
    """A float is shown as the shortest decimal that stands for it, which has all of its bits."""
    draw = random.Random(3)
    floats = [draw.uniform(-4, 4) * draw.choice([0, 1, 1, 1, 1e-9, 1e9 if id > 200 else 1]) for id in range(400)]
    floats[300] = 1e40
    decimals = [draw_decimal(draw) for _ in floats]
    rows = [(id, repr(floats[id]), format(decimals[id], "f")) for id in range(len(floats))]
    write_tables({"t": (["id", "f", "d"], rows)})
    expected = {}
    for first, last in (-2, 1), (-math.inf, 0), (-1, math.inf), (-150, 0), (-math.inf, math.inf):
        over = f"over (order by id rows between {bound(first)} and {bound(last)})"
        frames = [slice(max(id + first, 0), min(id + last + 1, len(rows))) for id in range(len(rows))]
        query = f"select cast(sum(cast(f as double)) {over} as decimal), sum(d) {over}, max(d) {over} from t order by id"
        with localcontext() as context:
            context.prec = 200
            expected[query] = [
                tuple(map(show, [Decimal(repr(math.fsum(floats[at]))), sum(decimals[at]), max(decimals[at])])) for at in frames
            ]
    assert_rows(expected)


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
    for (call, words), answer in zip(refusals.items(), answers([f"select {call} from t" for call in refusals])):
        assert answer.status and words in answer.message, call


@pytest.mark.skipif(MOST_RANKS < 8, reason="needs eight ranks")
def test_a_hot_key_is_shared_by_the_ranks(mpjoin):
    rows = [(id, id % 2 * id % 1000) for id in range(60_000)]
    write_tables({"t": (["id", "k"], rows)})
    query = "select id, count(id) over (partition by k order by k), lag(id) over (partition by k order by k) from t order by k limit 20000"
    result = mpjoin("sql", query, "--tables", "db", "--stats", "stats.json", ranks=8)
    assert result.rows == [[str(id), "30000", str(id - 2) if id else ""] for id in range(0, 40_000, 2)]
    received = [rank["bytes_received"] for rank in read_json("stats.json")["per_rank"]]
    assert max(received) < 1.3 * sum(received) / len(received)
