"""Joins in queries: residuals, no keys, ranges, marks, swapped sides, many tables and key filters."""

import random
from collections import Counter
from datetime import date, timedelta

import pytest
from conftest import write
from sql_support import (
    PLAIN,
    SETTINGS,
    Setting,
    answers,
    check,
    check_with_sqlite,
    same_answers,
    write_tables,
)

CRAMPED = (PLAIN, Setting(1, "repartition", 512, 40_000), Setting(3, "broadcast", 512),
           Setting(3, "repartition", 512, 40_000))
CONDITIONS = [
    "l.k = r.k and l.x + r.x = 40",
    "l.k = r.k and l.x <> r.x and l.id % 9 = r.id % 50",
    "l.k = r.k and l.x - 37 > r.x",
    "l.k = r.k and r.x between l.x and l.x + 1 and l.s < r.s",
    "l.k = r.k and l.id >= r.id and l.id < r.id + r.x",
    "l.id = r.id * 3 or l.x + 80 = r.id",
    "l.id between r.id and r.id + r.x / 10.0",
    "l.x < r.x and l.id + 250 <= r.id",
    "cast(r.x - 20 as double) / 3 > l.x and r.id * 2.5 < l.id",
    "l.s > r.s and l.x > r.x + 35",
    "l.k is not distinct from r.k and l.id = r.x",
    "l.k = r.k and l.k = r.x",
    "coalesce(l.x, 1) = coalesce(r.id, 1) and l.id < 100",
]


def draw_table(draw, count):
    """Half of the rows have one key, so it is hot, and its right rows exceed a small budget."""

    def key():
        return draw.choice([7, 7, 7, None, draw.randrange(30), draw.randrange(60)])

    def text():
        return f"a text that is longer than a cell {draw.randrange(500)}"

    return ["id", "k", "x", "s"], [(n, key(), draw.choice([None, *range(40)]), text()) for n in range(count)]


@pytest.fixture
def tables():
    draw = random.Random(1)
    return {"small": draw_table(draw, 150), "large": draw_table(draw, 500)}


@pytest.mark.parametrize("how", ["inner", "left", "right", "full"])
def test_pairs(tables, how):
    queries = [
        f"select l.id, r.id, coalesce(l.x, 1), coalesce(r.id, 1) from small l {how} join large r on {on}"
        for on in CONDITIONS
    ]
    check_with_sqlite(tables, queries, CRAMPED)


def test_semi_and_anti_joins_and_marks(tables):
    """Totals need no order, so the planner builds the small side of those."""
    queries = []
    for on in CONDITIONS + ["l.k = r.k", "l.x < r.x", "l.x <> r.x"]:
        exists = f"exists (select 1 from large r where {on})"
        queries += [
            f"select id, case when {exists} then 1 else 0 end from small l",
            f"select count(*), sum(id), max(s) from small l where {exists}",
            f"select count(*), sum(id), max(s) from small l where not {exists}",
        ]
    queries += [f"select id from small l where {word} (select 1 from large r where {on})"
                for word in ("exists", "not exists") for on in CONDITIONS[1:7:2]]
    check_with_sqlite(tables, queries, CRAMPED)
    assert "right semi join" in answers(queries[1:2])[0].plan


def test_cross_joins(tables):
    check_with_sqlite(tables, [
        "select count(*) from small, large",
        "select l.id, r.s from small l, large r where l.id < 3",
        "select id, x - (select max(x) from large) from small",
        "select l.id, r.id from small l left join (select * from large where id < 0) r on l.x < r.x",
        "select l.id, r.id from (select * from small where id < 0) l full join large r on l.x < r.x",
    ], CRAMPED)


def test_ranges_of_dates():
    """Adding to a date can fail, but still makes a bound."""
    days = [date(2024, 1, 1) + timedelta(n * 7 % 400) for n in range(300)]
    write_tables({"t": (["d"], [(day,) for day in days])})
    query = "select l.d, r.d from t l join t r on l.d > r.d and l.d <= r.d + 3"
    (answer,) = same_answers([query], CRAMPED[:2])
    assert answer.rows == [(str(a), str(b)) for a in days for b in days if 0 < (a - b).days <= 3]
    assert "binary search" in answers([query])[0].plan


def test_ranges_are_not_quadratic():
    """Testing every pair would take minutes. One long interval must not hide the short ones."""
    count = 150_000
    write("db/t.csv", "a,b\n0,9999999\n" + "".join(f"{n},{n + 1}\n" for n in range(1, count)))
    check({
        "select count(*) from t l join t r on l.a between r.a and r.b": [(3 * count - 3,)],
        "select count(*) from t l join t r on r.a > l.a and r.a < l.a + 2": [(count - 1,)],
        "select count(*) from t l where exists (select 1 from t r where r.a > l.a)": [(count - 1,)],
        "select count(*) from t l where a % 5 = 0 and exists (select 1 from t r where r.a > l.a)":
            [(count // 5,)],
    }, [PLAIN], timeout=60)


def test_a_condition_that_doubles_with_each_alias():
    write("db/t.csv", "a\n1\n2\n3\n")
    doubled = ", ".join(f"both{n} and both{n} as both{n + 1}" for n in range(50))
    query = f"select count(*) from (select l.a < r.a as both0, {doubled} from t l, t r) where both50"
    check({query: [(3,)]}, [PLAIN])


def test_a_failing_residual_names_the_same_row():
    """Each left row has a partner before the bad one, in some order of the chain."""
    write_tables({
        "l": (["k", "x"], [(n % 3, n) for n in range(300)]),
        "r": (["k", "y"], [(n % 3, "bad" if n in (700, 850) else n) for n in range(900)]),
    })
    on = "l.k = r.k and cast(r.y as integer) <> l.x"
    for answer in same_answers([
        f"select x from l where exists (select 1 from r where {on})",
        f"select count(*) from l where not exists (select 1 from r where {on})",
        f"select count(*) from l left join r on {on}",
    ], CRAMPED):
        assert "r.csv:702" in answer.message


def test_null_keys():
    write_tables({"t": (["k", "v"], [("\\N", 1), ("\\", 2), (None, 3), ("\\\\N", 4)] * 200)})
    count = "select count(*) from t l join t r on "
    check({
        count + "l.k = r.k": [(2 * 200**2,)],
        count + "l.k || '' = r.k || '' and l.v < 3": [(2 * 200**2,)],
        "select count(*) from (select k from t intersect select k from t)": [(4,)],
    })


def test_keys_that_agree_only_as_numbers():
    write_tables({
        "a": (["k"], [(f"{n}.0",) for n in range(500)]),
        "b": (["id", "v"], [(n, n % 50) for n in range(400)]),
    })
    *stopped, advised = same_answers([
        "select * from a join b on k = id",
        "select * from (select k, count(*) from a group by k) join b on k = id where v = 7",
        "select count(*) from a join b on cast(k as decimal) = cast(id as decimal)",
    ])
    for answer in stopped:
        assert "agree as numbers" in answer.message and "as decimal)" in answer.hint
    assert advised.rows == [("400",)]


def test_many_tables(tables):
    joins = " ".join(f"left join small t{n} on t{n}.id = t{n - 1}.id + 1" for n in range(1, 64))
    check_with_sqlite(tables, [f"select t0.id, t31.s, t63.x from small t0 {joins}"], SETTINGS[:2])
    subqueries = ", ".join(f"(select max(x) + {n} from small)" for n in range(300))
    assert "too long" in answers([f"select {subqueries} from small"])[0].message


def test_key_filters():
    draw = random.Random(2)
    keys = {"n": lambda n: n, "wide": lambda n: n * 10**11, "name": lambda n: f"the name of part {n}"}

    def table(numbers):
        rows = [(*(n and key(n) for key in keys.values()), draw.randrange(20)) for n in numbers]
        return [*keys, "v"], rows

    tables = {"parts": table(range(300)), "lines": table(draw.choices([None, *range(400)], k=3000))}
    queries = []
    for key in keys:
        totals = f"(select {key}, sum(v) total from lines group by {key})"
        queries += [
            f"select p.n, total from {totals} t join parts p using ({key}) where p.v = 3",
            f"select count(*), sum(l.v) from lines l join parts p using ({key}) left join {totals} t "
            f"on t.{key} = p.{key} where p.v = 3 and coalesce(total, 0) > 4 * l.v",
        ]
    check_with_sqlite(tables, queries)
    assert all("drop rows early" in answer.plan for answer in answers(queries))


def test_ranks_index_a_shared_table_together():
    """Hashed, dense and sparse keys, of which some repeat. There are more ranks than build the index."""
    draw = random.Random(2)
    keys = [draw.randrange(60_000) for _ in range(87_000)]
    write_tables({"t": (["k", "v"], [(key, "v" * 16) for key in keys])})
    counts = Counter(keys)
    want = [(sum(n**2 for n in counts.values()), sum(key * n**2 for key, n in counts.items()), "v" * 16)]
    join = "select count(*), sum(a.k), max(least(a.v, b.v)) from t a join t b on "
    forms = ["'key ' || {}.k", "{}.k + 1", "{}.k * 50"]
    check({f"{join}{form.format('a')} = {form.format('b')}": want for form in forms},
          [Setting(9, "broadcast", 100_000)])
