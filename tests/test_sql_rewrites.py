"""What makes queries fast and must not change them: indexes, key filters, samples and early limits."""

import gzip
import random
import re
from pathlib import Path

from conftest import write
from sql_support import PLAIN, Setting, answers, check, same_answers, sqlite_with, write_parquet, write_tables

SETTINGS = (PLAIN, Setting(3, "broadcast", 512), Setting(3, "repartition", 4096, 200_000))


def check_plans(tables, queries):
    """Compares the rows with SQLite's, and returns the plans."""
    database = sqlite_with(tables)
    check({query: database.execute(query).fetchall() for query in queries}, SETTINGS)
    return [answer.plan for answer in answers(queries)]


def test_whole_keys_of_any_spread_and_values_of_any_width():
    draw = random.Random(1)
    spreads = {"dense": (7, 1), "sparse": (5, 97), "wide": (0, 10**12), "signed": (-50, 1)}

    def keys(n):
        return [None if n is None else low + n * step for low, step in spreads.values()]

    edges = [None, 0, -1, 2**31 - 1, -2**31 + 1]
    right = [(*keys(n), draw.choice(edges), draw.choice([None, 5, -2**31]), draw.choice([None, 0.5]), i)
             for i, n in enumerate(draw.choices([None, *range(200)], k=400))]
    left = [keys(n) for n in draw.choices([None, *range(-9, 230)], k=1500)]
    tables = {"r": ([*spreads, "small", "large", "real", "id"], right), "l": (list(spreads), left)}
    write_parquet(tables)
    check_plans(tables, [
        query for key in spreads for query in (
            f"select l.{key}, r.{key}, small, large, real from l left join r using ({key})",
            f"select id, large from l join r using ({key}) where id % 20 = 3",
            f"select id from r where not exists (select 1 from l where l.{key} = r.{key})")])


def test_sorted_unique_keys_and_groups_that_one_rank_has():
    tables = {"dim": (["dense", "sparse", "tag"], [(i + 5, 9 * i, f"t{i % 7}") for i in range(4000)]),
              "fact": (["k"], [(k or None,) for k in [*range(0, 4100, 2), *range(0, 40_000, 27)]])}
    write_parquet(tables)
    check_plans(tables, [
        "select dense, tag, count(k) from dim left join fact on dense = k group by tag, dense order by 1",
        "select k, dense, tag from fact left join dim on dense = k",
        "select k, sparse, tag from fact full join dim on sparse = k",
        "select count(*), sum(n) from (select count(*) n from dim group by tag, dense)"])


def test_keys_pass_through_equalities_and_into_kept_rows():
    draw = random.Random(2)
    tables = {
        "few": (["k", "tag"], [(k, k % 10) for k in range(100)]),
        "a": (["k", "x"], [(draw.randrange(120), i) for i in range(900)]),
        "b": (["k", "y"], [(draw.randrange(120), i) for i in range(600)]),
    }
    write_parquet(tables)
    kept = "with c as (select k, x from a where x > 840) "
    through, both, one = check_plans(tables, [
        "select t.k, n from few join (select a.k, count(y) n from a left join b using (k) group by 1) t "
        "using (k) where tag = 3",
        kept + "select x from few join c using (k) "
        "where tag = 3 and x = (select min(x) from c d where d.k = few.k)",
        kept + "select x from few join c using (k) where tag = 3 and x > (select avg(x) from c)",
    ])
    assert "whose a.k" in through and "whose b.k" in through
    filtered_before_keeping = r"read a,.*\n(.*keep the rows.*\n)? *drop rows early"
    assert re.search(filtered_before_keeping, both) and not re.search(filtered_before_keeping, one)


def test_a_left_join_is_inner_if_a_filter_drops_its_unmatched_rows():
    tables = {"t": (["k", "v"], [(i, i % 4) for i in range(40)]),
              "u": (["k", "w", "s"], [(i * 2, i % 5 or None, "ab"[i % 2]) for i in range(15)])}
    write_tables(tables)
    inner = ["w > v", "s = 'a'", "s <> 'a' or w + 1 = 3", "w is not null", "not (w in (1, 2))", "s like '%'"]
    outer = ["w is null", "w > 1 or v = 0", "coalesce(w, 9) > 2", "not (w > 1 and v = 0)", "v = 1"]
    plans = check_plans(tables, [f"select t.k, w from t left join u on t.k = u.k where {condition}"
                                 for condition in inner + outer])
    assert ["inner join" in plan for plan in plans] == [True] * len(inner) + [False] * len(outer)


def test_subqueries_that_need_no_mark_and_no_sort():
    tables = {"t": (["k", "v"], [(i % 30 or None, i) for i in range(90)]),
              "u": (["k", "w"], [(i * 2 or None, i) for i in range(10)])}
    write_tables(tables)
    *absent, totals = check_plans(tables, [
        *(f"select v from t where k not in (select k from u where w {test})"
          for test in ("> 0", "< 5", "> 9", "< t.v - 40")),
        "select k, sum(v) from t group by k having sum(v) > (select 20 * avg(w) from u) order by 2",
    ])
    assert all("anti join" in plan for plan in absent) and "by hash" in totals


def test_a_number_stands_for_the_wide_keys_of_a_distinct_total():
    draw = random.Random(3)
    tables = {"dim": (["k", "a", "b"], [(i % 50, draw.choice([None, "x", "y" * 20]), i % 4 or None)
                                        for i in range(60)]),
              "fact": (["k", "v"], [(draw.randrange(55), draw.randrange(9) or None) for _ in range(900)])}
    write_parquet(tables)
    source = "from fact join dim using (k)"
    plans = check_plans(tables, [
        f"select a, b, count(distinct v), sum(v), count(*) {source} "
        "where k not in (select v from fact where v > 6) group by a, b",
        f"select a, b + 1, sum(distinct v) {source} group by 1, 2 having count(*) > 30",
        f"select a, v, count(distinct b) {source} group by a, v"])
    assert ["the group's number" in plan for plan in plans] == [True, True, False]


def test_two_subqueries_on_the_same_keys_share_a_scan():
    draw = random.Random(4)
    tables = {"few": (["k", "tag"], [(k, k % 25) for k in range(200)]),
              "t": (["k", "v", "s"], [(draw.randrange(220) or None, draw.randrange(50), f"s{i}")
                                      for i in range(3000)])}
    write_parquet(tables)
    mean = "(select avg(v) from t u where u.k = few.k)"
    plans = check_plans(tables, [
        f"select count(*), sum(v), max(s) from few join t using (k) where tag = 3 and v > {mean}",
        "select count(*), sum(k) from few where tag = 3"
        " and exists (select 1 from t where t.k = few.k and v < 3)"
        " and not exists (select 1 from t u where u.k = few.k and s like '%77')",
        f"select count(*), sum(t.k) from few join t on v = few.k where tag = 3 and t.k > {mean}"])
    assert ["read the rows" in plan for plan in plans] == [True, True, False]


def test_a_sample_orders_filters_and_joins():
    tables = {"big": (["k", "common", "rare"], [(i % 500, int(i % 20 > 0), i % 97) for i in range(3000)]),
              "small": (["k", "v"], [(i, i % 7) for i in range(500)])}
    write_parquet(tables)
    query = "select k, v from big join small using (k) where "
    many, few = check_plans(tables, [query + "common = 1", query + "common = 1 and rare < 1"])
    assert many.index("read small") < many.index("read big")
    assert few.index("rare < 1") < few.index("common = 1") < few.index("read small")


def test_a_limit_reads_no_further_than_its_rows():
    lines = [f"{i},{'ab'[i % 2]},{i}\n" for i in range(3000)]
    lines[2000] = "2000,a\n"
    text = "id,s,v\n" + "".join(lines)
    Path("db").mkdir()
    write("db/plain.csv", text)
    write("db/packed.csv.gz", gzip.compress(text.encode()))
    settings = (PLAIN, Setting(3, block=512), Setting(3))
    cuts = ["limit 2", "limit 1 offset 999", "limit 1001", "and v > 0 limit 2"]
    found = same_answers([f"select id from {table} where s = 'b' {cut}"
                          for table in ("plain", "packed") for cut in cuts], settings)
    for first, last, beyond, checked in (found[:4], found[4:]):
        assert first.rows == [("1",), ("3",)] and last.rows == [("1999",)]
        assert ":2002:" in beyond.message and ":2002:" in checked.message


def test_sets_of_similar_size_are_grouped_and_others_joined():
    draw = random.Random(7)
    sizes = {"t": 900, "u": 700, "few": 30}
    tables = {name: (["k", "s"], [(draw.choice([None, *range(40)]), draw.choice("abcdefghijkl"))
                                  for _ in range(size)]) for name, size in sizes.items()}
    write_parquet(tables)
    queries = [f"select k, s from t {operator} select k, s from {other}"
               for other in ("u", "few") for operator in ("except", "intersect")]
    assert ["both sides" in plan for plan in check_plans(tables, queries)] == [True, True, False, False]


def test_totals_of_groups_that_lie_in_runs():
    draw = random.Random(8)
    keys = [key for _ in range(150) for key in [draw.choice("abcdefg")] * draw.choice([1, 7, 9, 16, 33, 200])]
    rows = [(key, draw.randrange(-999, 999), draw.randrange(10**6) / 64) for key in keys]
    tables = {"t": (["k", "n", "x"], rows)}
    write_parquet(tables)
    check_plans(tables, [f"select k, {totals} from t group by k"
                         for totals in ("count(*), sum(n), sum(n * n)", "avg(x), sum(n)", "sum(x)")])
