"""Groups whose keys take the hash table through its forms: dense, with a shortcut, and hashed."""

import random
from collections import Counter, defaultdict
from decimal import Decimal

from sql_support import PLAIN, Setting, check, write_tables

ROWS = 12000


def key_columns():
    draw = random.Random(1)
    late = ROWS * 3 // 4

    def with_stray(stray):
        return [stray if row == late else row // 2 for row in range(ROWS)]

    return {
        "rising": [row // 2 * 23 for row in range(ROWS)],
        "jittering": [row // 2 * 3 + draw.randrange(40) for row in range(ROWS)],
        "falling": [10**12 + (ROWS - row) // 2 * 23 for row in range(ROWS)],
        "lengthening": [10**8 - 3000 + row // 2 for row in range(ROWS)],
        "returning": [draw.randrange(6000) if row % 900 == 0 else row // 2 for row in range(ROWS)],
        "scattered": [draw.randrange(5000) for _ in range(ROWS)],
        "far": with_stray(10**15),
        "negative": with_stray(-1),
        "missing": with_stray(None),
    }


def test_whole_keys_in_any_order():
    keys = key_columns()
    write_tables({"t": ([*keys, "v"], list(zip(*keys.values(), range(ROWS))))})
    expected = {}
    for name, column in keys.items():
        sums = defaultdict(int)
        for row, key in enumerate(column):
            sums[key] += row
        total = sum(key * value for key, value in sums.items() if key is not None)
        for key in (name, f"{name} + 0", f"({name} + 0)::text"):
            groups = f"select {key} k, sum(v) s from t group by 1"
            expected[f"select count(*), max(s), sum(k::bigint * s) from ({groups})"] = [
                (len(sums), max(sums.values()), total)
            ]
    check(expected, [PLAIN, Setting(1, memory=1_000_000), Setting(2, block=100_000)])


def test_groups_that_stay_on_their_rank_pass_several_selections():
    """Stray keys make the ranks share some ranges, so a batch has groups that stay and groups that go."""
    draw = random.Random(3)
    rows = [(row if row % 300 else draw.randrange(ROWS), draw.randrange(-9999, 9999)) for row in range(ROWS)]
    write_tables({"t": (["k", "v"], rows)})
    sums = defaultdict(int)
    for key, value in rows:
        sums[key] += value
    best = sorted(sums.items(), key=lambda group: (-group[1], group[0]))[:200]
    query = "select k + 0, sum(v) s from t group by 1 having sum(v) > 0 order by s desc, 1 limit 200"
    check({query: best}, [Setting(2, block=20_000)])


def test_totals_in_packed_words():
    """Hot keys fill their words. Values reach the edges of each layout, and late rows do not suit it."""
    draw = random.Random(4)

    def late(row, usual, *strays):
        return draw.choice(strays) if row > ROWS // 2 and row % 700 == 0 else usual

    def edges(bits):
        return [late(row, 2**bits - 1 if row % 5000 < 2500 else -(2**bits), 2**bits) for row in range(ROWS)]

    keys = [late(row, 50 + draw.choice([7, draw.randrange(200)]), 0, 9000, -5, None) for row in range(ROWS)]
    values = {f"b{bits}": edges(bits) for bits in (9, 15, 19, 47)}
    values["gaps"] = [late(row, draw.randrange(-99, 99), None) for row in range(ROWS)]
    values["finer"] = [Decimal(draw.randrange(999)).scaleb(-(row // 3000 % 3)) for row in range(ROWS)]
    write_tables({"t": (["k", *values], list(zip(keys, *values.values())))})
    rows_by_key = defaultdict(list)
    for row, key in enumerate(keys):
        rows_by_key[key].append(row)

    def totals(name, rows):
        present = [values[name][row] for row in rows if values[name][row] is not None]
        return sum(present) if present else None, len(present)

    expected = {}
    for names in ([], ["b15"], ["b47"], ["gaps"], ["finer"], ["b19", "b9"], ["b9", "gaps", "finer"]):
        listed = "".join(f", sum({name}), count({name})" for name in names)
        expected[f"select k + 0, count(*){listed} from t group by 1"] = [
            (key, len(rows), *(total for name in names for total in totals(name, rows)))
            for key, rows in rows_by_key.items()
        ]
    check(expected, [PLAIN, Setting(1, memory=300_000), Setting(2, block=100_000)])


def test_two_keys_that_share_a_cell_until_one_is_too_wide():
    draw = random.Random(5)
    strays = {"none": "seven_b", "eight": "seven_b\0", "long": "a text beyond a cell", "negative": -1,
              "large": 2**56, "fraction": Decimal("0.5")}

    def column(stray):
        usual = ["a", "a\0", "seven_b", None] if isinstance(stray, str) else [0, 5, 2**56 - 1, None]
        return [draw.choice(usual + [stray] * (row > ROWS // 2)) for row in range(ROWS)]

    columns = {"k": [draw.randrange(300) for _ in range(ROWS)]}
    columns |= {f"with_{name}": column(stray) for name, stray in strays.items()}
    write_tables({"t": (list(columns), list(zip(*columns.values())))})
    expected = {}
    for name, stray in strays.items():
        counts = Counter(zip(columns["k"], columns[f"with_{name}"]))
        key = f"with_{name}" if isinstance(stray, str) else f"with_{name} + 0"
        for keys in (f"k, {key}", f"{key}, k"):
            expected[f"select k, {key}, count(*) from t group by {keys}"] = [
                (*pair, count) for pair, count in counts.items()
            ]
    check(expected, [PLAIN, Setting(1, memory=300_000)])


def test_any_number_of_sums_side_by_side():
    draw = random.Random(2)
    rows = [(draw.choice("abcde"), draw.randrange(-99, 99)) for _ in range(1003)]
    write_tables({"t": (["k", "v"], rows)})
    sums = {key: sum(v for k, v in rows if k == key) for key in "abcde"}
    expected = {}
    for width in range(1, 11):
        factors = range(1, width + 1)
        totals = ", ".join(f"sum(v * {factor})" for factor in factors)
        expected[f"select k, {totals} from t group by k"] = [
            (key, *(total * factor for factor in factors)) for key, total in sums.items()
        ]
    check(expected, [PLAIN])
