"""What a Parquet scan saves: work on a dictionary's entries, rows that fail a filter, and row groups."""

import random

from conftest import read_json, write
from parquet_support import INT32, parquet
from sql_support import PLAIN, Setting, check, sqlite_with

WORDS = ["a", "bb", "a word that is longer than a cell", "another one that is longer than a cell", "zz"]


def store(name, columns, **options):
    stored = {key: [v.encode() if isinstance(v, str) else v for v in columns[key]] for key in columns}
    write(f"db/{name}.parquet", parquet(stored, **options))
    return {name: (list(columns), list(zip(*columns.values())))}


def test_entries_give_what_rows_would():
    """Dictionaries change with each row group, gain NULL late, and give way to plain pages."""
    draw, rows = random.Random(3), range(8000)

    def column(choices):
        return [None if n % 3000 > 1200 and draw.random() < 0.1 else draw.choice(choices) for n in rows]

    facts = {"n": list(rows), "s": column(WORDS), "u": column("xyz"), "k": column(range(-3, 9)),
             "m": column([f"m{n}" for n in range(600)]), "x": column([0.5, -2.25, 8.0]),
             "v": column(range(999))}
    widths = {"s": 3, "u": 2, "k": 4, "m": 10, "x": 2}
    tables = store("t", facts, group_rows=3000, widths=widths, coded_rows=2700)
    tables |= store("d", {"s": [*WORDS[1:], "zz", None], "u": list("xyzxyz"), "w": [1, 2, 4, 8, 16, 32]})
    queries = [
        "select s, count(*), sum(v) from t group by s",
        "select s, u, k, count(*) from t where v < 300 group by s, u, k",
        "select upper(s) || '!', k * k, x * 2, count(*) from t group by 1, 2, 3",
        "select coalesce(m, 'none') || ', which is no longer short', count(*) from t group by 1",
        "select u, count(*) from t where u <> 'y' group by u",
        "select n, s, m, x, v from t where k = 2 and u = 'x' and s like '%longer%'",
        "select sum(n), sum(x) from t where k > -3 and v > 20 and m < 'm8' and k < 8 and n % 3 = 0 and x > 0",
        "select count(*) from t where s is null and k in (1, 2, 3, 4, 5) and (u = 'x' or x < 0)",
        "select sum(case when k < 0 then 10000000000000000 * k when k < 4 then 0.5 end is null) from t",
        "select w, count(*), sum(n) from t join d using (s) group by w",
        "select w, t.s, sum(v) from t left join d using (s, u) where k > 5 group by w, t.s",
        "select m, count(*) from t where s not in (select s from d where w < 9) group by m",
    ]
    database = sqlite_with(tables)
    settings = PLAIN, Setting(1, "repartition", 5000, 100_000), Setting(3, "broadcast", 30_000)
    check({query: database.execute(query).fetchall() for query in queries}, settings)


def test_an_entry_that_no_row_needs_cannot_fail(mpjoin):
    store("t", {"n": list(range(50)), "s": ["x" * 20_000] + ["x"] * 49}, widths={"s": 1})
    longer = f"replace(s, 'x', '{'y' * 20_000}')"
    assert mpjoin("sql", f"select sum(length({longer})) from 'db/t.parquet' where n > 0").out == "980000\n"
    assert "longer" in mpjoin("sql", f"select sum(length({longer})) from 'db/t.parquet'", status=1).error


def test_a_cast_fails_only_for_an_entry_that_a_row_needs(mpjoin):
    texts = [str(n % 7) for n in range(3000)]
    texts[2000] = "x"
    store("t", {"n": list(range(3000)), "s": texts}, group_rows=1500, widths={"s": 4})
    total = sum(int(text) for text in texts if text != "x")
    query = "select sum(case when s <> 'x' then s::int end), sum(s::int) from 'db/t.parquet'"
    assert mpjoin("sql", query + " where n <> 2000").out == f"{total}\t{total}\n"
    assert "row 2001" in mpjoin("sql", query, status=1).error


def test_missing_values_are_counted_in_rows_that_fail_the_filter(mpjoin):
    store("t", {"n": [1, 9, 1, 9, 1, 9], "v": [1, 2, None, 4, 5, 6]}, group_rows=2)
    assert mpjoin("aggregate db/t.parquet --where 'n > 5' --agg 'sum(v)' --stats s.json").out == "12\n"
    assert read_json("s.json")["values_missing"] == 1


def test_statistics_pass_over_row_groups(mpjoin):
    def annotate(footer):
        footer[2][4].update({6: 6})
        footer[2][5].update({6: 14})

    def state_no_order(footer):
        annotate(footer)
        footer.pop(7)

    def name_an_old_writer(footer):
        footer[6] = b"parquet-cpp version 1.3.2-SNAPSHOT"

    def name_fastparquet(footer):
        footer[6] = b"fastparquet-python version 2025.12.0 (build 0)"

    rows = range(100)
    columns = {"n": list(rows), "x": [n / 2 for n in rows], "s": [f"{n:03}" for n in rows],
               "day": [n * 73 for n in rows], "unsigned": list(rows)}
    for name, edit in ("t", annotate), ("unordered", state_no_order), ("old", name_an_old_writer):
        store(name, columns, group_rows=10, kinds={"day": INT32}, edit=edit)
    store("fast", columns, group_rows=10, edit=name_fastparquet)
    write("db/few.csv", "id\n41\n58\n")
    for clauses, count, rows_read in (
        ("t where n >= 19 and 30 >= n and x > 9.5 and x < 15", 10, 10),
        ("t where s = '050' or n < 3 or n in (98, 200)", 5, 30),
        ("t where n not between 10 and 89 and not (n = 5 or x > 47)", 14, 20),
        ("t where year(day) = 1971 or day >= timestamp '1989-10-01 12:00'", 6, 20),
        ("t where n < 0", 0, 0),
        ("t join few on n = id", 2, 22),
        ("t where n in (select id from few) and x > 0", 2, 22),
        ("t left join few on n = id", 100, 102),
        ("unordered where n < 50 and s = '011' and x < 9 and unsigned > 10", 1, 50),
        ("old where x < 1", 2, 100),
        ("fast where n < 1", 1, 100),
    ):
        done = mpjoin(f'sql "select count(*) from {clauses}" --tables db --stats s.json --overwrite')
        assert done.out == f"{count}\n", clauses
        assert sum(read_json("s.json")["per_rank"]["rows_read"]) == rows_read, clauses
