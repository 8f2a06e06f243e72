"""Queries of many stages: kept tables, unions and values, and their statistics, bad rows and checkpoints."""

import os
import re
import shutil
from pathlib import Path

import pytest
from conftest import read, read_json, write
from sql_support import PLAIN, SETTINGS, check, check_with_sqlite, same_answers, write_tables
from tripwire import trip_fixture  # noqa: F401

PAUSED = 75
TIGHT = {"MPJOIN_TEST_BLOCK": 2048, "MPJOIN_TEST_BUDGET": 300_000}
T = [(i, i * 7 % 50, i * 13 % 101) for i in range(1500)]
U = [(k, f"name number {k} of some length") for k in range(0, 60, 2)]
TABLES = {"t": (["id", "k", "v"], T), "u": (["k", "name"], U)}


def test_kept_tables_unions_and_values():
    kept = "with w as (select id, t.k, v, name from t join u on t.k = u.k where v > 9)"
    doubling = "".join(f", w{i + 1} as (select a + 1 a from w{i} x join w{i} y using (a))" for i in range(11))
    rows = ", ".join(f"({-i}, 'x{i}')" for i in range(2000))
    check_with_sqlite(
        TABLES,
        [
            f"{kept} select x.id, y.name from w x join w y on x.id = y.v",
            f"{kept} select id from w where v = (select max(v) from w) union all select count(*) from w",
            f"{kept} select count(*) from (select 1 from w union all select 2 from w union all select 3)",
            f"with w0 as (select k + 0 a from u){doubling} select a from w11",
            f"with w (a, b) as (values {rows}) select sum(a), max(b), count(*) from w",
            " union all ".join(f"select k + {i} from u where k > {i % 70}" for i in range(120)),
        ],
        (PLAIN, SETTINGS[-1]),
    )


def test_rows_keep_their_order_and_unused_columns_are_not_computed():
    write_tables(TABLES)
    names = dict(U)
    joined = [(str(i), names[k]) for i, k, _ in T if k in names]
    kept = "with w as (select id, name, cast(name as integer) as bad from t left join u using (k))"
    both, plain, cast = same_answers(
        [
            f"{kept} select id, name from w where name is not null union all select id, 'x' from w",
            "select id from t union all select k from u union all select v from t",
            f"{kept} select id from w union all select bad from w",
        ]
    )
    assert both.rows == joined + [(str(i), "x") for i, _, _ in T]
    assert [int(n) for n, in plain.rows] == [r[0] for r in T] + [r[0] for r in U] + [r[2] for r in T]
    assert cast.status == 1 and "name number 0 of" in cast.message
    check({"select count(*) from (select *, cast(name as integer) from u)": [(len(U),)]}, (PLAIN,))


def test_a_failing_expression_has_one_message_in_every_kind_of_stage():
    write_tables(TABLES)
    failing = [
        "select cast('x' || k as integer) from t group by k",
        "select cast('x' || v as integer) from (select * from t order by v desc limit 700)",
        "select cast('x' || n as integer) from (select row_number() over (order by v) n from t)",
        "select * from (values (cast('b' || 1 as integer)), (cast('a' || 1 as integer)))",
        "select cast('x' || a.v as integer), cast(name as integer) from "
        "(select * from t limit 900) a join u using (k)",
    ]
    assert all(answer.status and "is not" in answer.message for answer in same_answers(failing))


def test_explain_prints_every_stage_with_its_estimate(mpjoin):
    write_tables(TABLES)
    query = " union all ".join(f"select k from u where k > {i}" for i in range(200))
    lines = mpjoin("sql", query, "--tables", "db", "--explain").out.splitlines()
    assert sum(bool(re.search(r"read u.*\(about \d\d rows\)", line)) for line in lines) == 200
    assert "for stage 201" in lines[-3] and lines[-2].startswith("  201. unite the rows of stages 1, 2, 3,")


def test_stats_have_each_ranks_share_of_each_stage_and_a_bad_row_counts_once(mpjoin):
    rows = [(i, "bad" if i in (7, 900) else k, "worse" if i in (7, 1200) else v) for i, k, v in T]
    write_tables({"t": (["id", "k", "v"], rows)})
    query = "select k * 1 as n from t union all select v * 1 from t order by n"
    options = "--tables db -o out.csv --rejects bad.csv --stats stats.json"
    mpjoin(f"sql '{query}' {options}", ranks=3, env=TIGHT)
    stats = read_json("stats.json")
    assert [line.split(",")[1] for line in read("bad.csv").splitlines()[1:]] == ["9", "902", "1202"]
    assert (stats["rows_read"], stats["rows_rejected"], stats["rows_written"]) == (3000, 3, 2996)
    assert [stage["rows"] for stage in stats["stages"]] == [1498, 1498, 2996, 2996]
    for stage in stats["stages"]:
        shares = stage["per_rank"]["rows"]
        assert sum(shares) == stage["rows"] and min(shares) > stage["rows"] / 6 and stage["seconds"] >= 0
    assert "sort by n" in stage["description"] and min(stage["per_rank"]["bytes_received"]) > 0


# ---- Checkpoints ----

LONG_QUERY = """
with w as (select id, t.k, v * 1 as v, name from t join u on t.k = u.k),
     sums as (select k, sum(v) as v from w group by k)
select id, name, rank() over (partition by k order by w.v) + sums.v as n from w join sums using (k)
union all select id, 'w', v from w
union all select id, 'last', v * 1 from last
"""


@pytest.fixture
def query(mpjoin, trip):
    """query(options, point) runs with a checkpoint. With a point, a pause signal comes there."""
    spoiled = [(i, k, "bad" if i % 400 == 9 else v) for i, k, v in T]
    write_tables({**TABLES, "t": (["id", "k", "v"], spoiled), "last": (["id", "k", "v"], spoiled[:700])})
    write("query.sql", LONG_QUERY)

    def run(options="", point=None, ranks=1, status=0):
        outputs = "-o out.csv --rejects bad.csv --stats stats.json --overwrite"
        command = f"sql -f query.sql --tables db {outputs} --checkpoint saved {options}"
        env = {**TIGHT, **(trip(*point) if point else {})}
        result = mpjoin(command, ranks=ranks, env=env, status=PAUSED if point else status)
        if result.status:
            return result
        stats = read_json("stats.json")
        counts = [stats[name] for name in ("rows_read", "rows_rejected", "rows_written")]
        return read("out.csv"), read("bad.csv"), counts

    return run


def test_a_query_resumes_after_each_of_its_stages(query):
    want = query()
    whole = read_json("stats.json")["bytes_read"]
    for ranks, strategy in (3, "repartition"), (1, "broadcast"), (2, "auto"), (1, "repartition"):
        query(f"--strategy {strategy}", ("rename", "mpjoin-manifest", 1), ranks)
    assert query(ranks=2) == want and not Path("saved").exists()
    assert read_json("stats.json")["bytes_read"] < whole / 2


def test_a_query_resumes_within_a_scan_into_totals(query):
    write("query.sql", "select name, median(v), count(*) from t join u using (k) group by name")
    want = query()
    whole = read_json("stats.json")["bytes_read"]
    query("--checkpoint-every 0.000001", ("rename", "mpjoin-manifest", 1))
    assert query("--strategy repartition") == want
    assert whole / 10 < read_json("stats.json")["bytes_read"] < whole * 0.9


def test_a_pause_stops_a_stage_that_cannot_be_saved(query):
    write("query.sql", "select * from t")
    query(point=("pread", "t.csv", 4))
    assert not Path("out.csv").exists()


def test_a_stage_whose_save_is_gone_runs_again_and_another_query_is_refused(query):
    want = query()
    query(point=("rename", "mpjoin-manifest", 2))
    shutil.copy("query.sql", "same.sql")
    write("query.sql", LONG_QUERY.replace("'w'", "'x'"))
    assert "another job" in query(status=1).error
    os.replace("same.sql", "query.sql")
    os.remove("saved/mpjoin-part-1-0")
    assert query() == want
