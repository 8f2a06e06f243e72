"""The sql job: where its query and its tables come from, and what it says about them."""

import gzip
import re
from pathlib import Path

import h5py
import pytest
from conftest import read, read_json, write
from sql_support import PLAIN, Setting, answers, check, same_answers

TABLE = "k,v\na,1\nb,2\n"


@pytest.fixture(autouse=True)
def tables(scratch):
    write("db/t.csv", TABLE)


# ---- The query ----


@pytest.mark.parametrize("comment", ["-- note", "--", "--best=3 of them", "------"])
def test_a_query_may_begin_with_a_comment(mpjoin, comment):
    assert mpjoin("sql", f"{comment}\nselect 7", "-q").out == "7\n"


def test_a_file_from_another_system(mpjoin):
    write("q.sql", "\ufeff-- total\r\nselect sum(v)\r\nfrom t;\r\n")
    assert mpjoin("sql -f q.sql --tables db", ranks=3).out == "3\n"


def test_only_one_rank_has_standard_input(mpjoin):
    assert mpjoin("sql -f - --tables db", stdin="select k from t", ranks=2).out == "a\nb\n"


def test_all_ranks_end_if_the_file_is_missing(mpjoin):
    assert "cannot read no.sql" in mpjoin("sql -f no.sql", ranks=2, status=1).error


@pytest.mark.parametrize(
    "content, words",
    [("select 1".encode("utf-16"), "UTF-8"), ("select 1" + " " * 2**20, "1 MiB"), ("", "the end")],
    ids=["utf-16", "long", "empty"],
)
def test_files_that_hold_no_query(mpjoin, content, words):
    assert words in mpjoin("sql", "-f", write("q.sql", content), status=2).error


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("sql", "needs a query"),
        ("sql q.sql", "pass -f q.sql"),
        ("sql select 1", "one query"),
        ("sql 'select 1' -f q.sql", "not both"),
        ("sql 'select 1' --table t.csv", "NAME=PATH"),
        ("sql 'select 1' --tables a --tables b", "given twice"),
        ("sql 'select 1' --table t=a --table T=b", "two tables are named"),
        ("sql 'select 1' --where x", "does not take --where"),
        ("sql 'select * from t' --tables db --header tt=no", 'named "tt", but a dialect is given'),
    ],
)
def test_bad_usage(mpjoin, arguments, words):
    assert words in mpjoin(arguments, status=2).error


# ---- Tables ----


def test_a_folder_names_its_files_and_folders():
    write("db/Order-Items.csv.gz", gzip.compress(b"n\n5\n"))
    write("db/parts/1.csv", "n\n1\n")
    write("db/parts/2.csv", "n\n2\n")
    write("db/broken.csv", b"PAR1\0\0")
    write("db/t_1.csv", "n\n8\n")
    write("db/t1.csv", "n\n9\n")
    with h5py.File("db/run.h5", "w") as file:
        file["s"] = [b"x", b"y", b"10"]
    expected = {
        "select n from order_items": [(5,)],
        "select sum(n) from PARTS": [(3,)],
        "select * from t_1, T1": [(8, 9)],
        "select max(x) from run r(x)": [("y",)],
        "select (select min(k || s) from t) from run order by 1": [("a10",), ("ax",), ("ay",)],
        "with t as (select v + 1 as v from t) select sum(v) from t": [(5,)],
        "select t.k from 'db/t.csv' where v = 2": [("b",)],
    }
    check(expected, [PLAIN, Setting(2)])


def test_a_named_table_outranks_the_folder(mpjoin):
    write("other.csv", "k\nz\n")
    assert mpjoin("sql 'select k from t' --tables db --table t=other.csv").out == "z\n"


def test_options_for_one_table(mpjoin):
    for path in "db/u.txt", "v.txt", "w.txt", "db/x.txt":
        write(path, "1;2|3\n")
    query = "select u.c1, v.c1, n.c1, x.c1 from u, 'v.txt', n, x"
    options = ["--delimiter", "u=;", "--delimiter", "|", "--delimiter", "V=2", "--delimiter", "n=tab"]
    result = mpjoin("sql", query, "--tables", "db", "--table", "n=w.txt", "--header", "t=no", *options)
    assert result.rows == [["1", "1;", "1;2|3", "1;2"]]


def test_following_the_advice_settles_a_doubt(mpjoin):
    write("2024/years.csv", "country,2022,2023\nfr,1,2\n")
    query = "select count(*) from '2024/years.csv' y"
    advice = re.search(r"pass (--header) (\S+=yes)\)", mpjoin("sql", query, status=2).error).groups()
    assert mpjoin("sql", query, *advice).out == "1\n"


def test_only_the_tables_own_names_make_a_header():
    write("db/years.csv", "country,2022,2023\nfr,1,2\n")
    write("db/bare.txt", "k 1\nv 2\nw 3\n")
    expected = {
        "select country from years": [("fr",)],
        "select count(*) from years a join years b on a.country = b.c1": [(1,)],
        "select c1 as k from bare order by k": [("k",), ("v",), ("w",)],
        "select count(*) from bare b(k, n) where k < 'z'": [(3,)],
        "select count(*) from bare where c2 in (select v from t where k < 'z')": [(2,)],
        "select count(*) from bare, t where t.k = 'a'": [(3,)],
        "with year_s as (select 1) select country from year_s, years": [("fr",)],
        "with bare as (select c1 as k from bare) select count(k) from bare": [(3,)],
    }
    check(expected, [PLAIN])


def test_a_pipe_is_read_once(mpjoin):
    assert mpjoin("sql", "select sum(v) from '-'", stdin=TABLE, ranks=2).out == "3\n"
    query = "with s as (select * from '-') select k from s where v = (select max(v) from s)"
    assert mpjoin("sql", query, stdin=TABLE, ranks=2).out == "b\n"
    for query in "select * from '-' a, '-' b", "select * from '-', p":
        assert "only once" in mpjoin("sql", query, "--table", "p=/dev/stdin", stdin=TABLE, status=2).error
    assert "both the query and a table" in mpjoin("sql -f -", stdin="select * from '-'", status=2).error


@pytest.mark.parametrize("option", ["-o db/t.csv", "--rejects db/t.csv", "-o q.sql"])
def test_no_output_replaces_an_input(mpjoin, option):
    query = "select 1 where exists (select * from t)"
    write("q.sql", query)
    assert "would replace" in mpjoin(f"sql -f q.sql --tables db --overwrite {option}", status=2).error
    assert (read("db/t.csv"), read("q.sql")) == (TABLE, query)


# ---- Messages ----


def test_tables_that_cannot_be_opened():
    write("db/twice.csv", TABLE)
    write("db/TWICE.tsv", TABLE)
    many = "select " + ", ".join(["(select 1 from " + ", ".join(f"t t{n}" for n in range(33)) + ")"] * 32)
    cases = {
        "select * from nowhere": 'no table is named "nowhere"; the tables are TWICE, t, twice',
        "select * from twise": 'did you mean "TWICE"?',
        "with totals as (select 1) select * from total": 'did you mean "totals"?',
        "select * from twice": "it may be db/TWICE.tsv or db/twice.csv",
        "select * from 'no.csv'": "cannot read no.csv",
        many: "at most 1024 tables",
    }
    for answer, words in zip(same_answers(list(cases), [PLAIN, Setting(3)]), cases.values()):
        assert words in answer.message


def test_a_missing_folder_is_named(mpjoin):
    assert "cannot read nowhere" in mpjoin("sql 'select 1' --tables nowhere", ranks=2, status=1).error


def test_the_caret_stands_under_the_place(mpjoin):
    result = mpjoin("sql", "select 1\nfrom\t/* é\x1b[2J */ nowhere -- mpjoin: x", status=2)
    assert result.err.split("\n")[1:3] == [
        "  line 2: from /* é\\x1b[2J */ nowhere -- mpjoin: x",
        "                              ^",
    ]
    assert "--table NAME=PATH" in result.err


def test_a_bad_row_is_placed_in_its_file():
    write("db/u.csv", "k,n\na,1\nb,2\nc,x\n")
    assert "db/u.csv:4: " in answers(["select sum(n) from t join u using (k)"])[0].message


def test_the_summary_lists_each_table_once(mpjoin):
    write("db/u.csv", "k\na\n")
    query = "select a.k from t a join t b using (k) join u using (k)"
    summary = mpjoin("sql", query, "--tables", "db", "--stats", "stats.json").err
    assert re.findall(r"^  (\w+): ", summary, re.M) == ["t", "u"]
    assert "Rows:    5 read, 0 rejected, 1 written\n" in summary
    assert "broadcast join" in summary
    assert read_json("stats.json")["job"] == "sql"


def test_explaining_runs_nothing(mpjoin):
    result = mpjoin("sql 'select sum(v) from t' --tables db --explain -o out.csv")
    assert "read t" in result.out and not Path("out.csv").exists()


def test_a_no_break_space_is_a_blank_outside_quotes(mpjoin):
    assert mpjoin("sql", "select 1 as a , 'x y'".replace(" ", "\u00a0")).out == "1\tx\u00a0y\n"
