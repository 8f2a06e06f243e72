"""A table's first 100 rows give its kinds and notations, whatever its files and its format."""

import gzip

import pytest
from conftest import write
from test_hdf5 import store

EUROPEAN = 'a,b\n25/3/2024,"1,5"\n5/3/2024,"2,25"\n1/4/2024,"10,5"\n'


def totals(mpjoin, tables, aggregates, **options):
    return mpjoin(f"aggregate {tables} --header yes --agg '{aggregates}'", **options).rows[-1]


@pytest.mark.parametrize("ranks", [1, 2])
def test_kinds_come_from_later_files(mpjoin, ranks):
    write("e0.csv", "a,b\n")
    write("e1.csv", "a,b\nx,y\n")
    assert mpjoin("convert e0.csv e1.csv --where 'a<b' --header yes", ranks=ranks).rows[-1] == ["x", "y"]


def test_notations_come_from_later_files_by_name(mpjoin):
    write("e0.csv", "b,a\n1,1/2/2024\n")
    write("e1.csv", "")
    write("e2.csv", EUROPEAN)
    assert totals(mpjoin, "e?.csv", "max(a), sum(b)") == ["2024-04-01", "15.25"]


def test_many_parts_without_rows(mpjoin):
    for part in range(2000):
        write(f"p{part:04}.csv", "a,b\n")
    write("p2000.csv", EUROPEAN)
    assert totals(mpjoin, "p*.csv", "max(a)") == ["2024-04-01"]


def test_footers_and_repeated_headers_are_not_among_the_first_rows(mpjoin):
    write("e0.csv", "a,b\na,b\nend,0\n")
    write("e1.csv", "a,b\n5 Mar 2024,1\nend,1\n")
    assert totals(mpjoin, "e?.csv --footer 1", "max(a)") == ["2024-03-05"]


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_later_pipe_keeps_its_rows(mpjoin, ranks):
    write("e0.csv", "a,b\n")
    rows = "a,b\n" + "25/3/2024,1\n" * 30_000
    assert totals(mpjoin, "e0.csv -", "max(a), sum(b)", stdin=rows, ranks=ranks) == ["2024-03-25", "30000"]


@pytest.mark.parametrize("later", ["e1.csv", "-"])
@pytest.mark.parametrize(
    ("content", "message"),
    [(b"1,2\n3,4\n", "has no header"), (gzip.compress(b"a,b\n1,2\n" * 50)[:-12], "gzip")],
    ids=["headerless", "cut"],
)
def test_a_damaged_later_file_fails_when_it_is_read(mpjoin, later, content, message):
    write("e1.csv", content)
    command = f"aggregate e0.csv {later} --agg 'sum(b)'"
    write("e0.csv", "a,b\n1,2\n")
    assert message in mpjoin(command, stdin=content, status=1).error
    write("e0.csv", "a,b\n1,2\n1,2\n1,x\n")
    assert "e0.csv:4" in mpjoin(command, stdin=content, status=1).error


@pytest.mark.parametrize("tables", ["t.csv", "t.h5", "p0.csv p1.csv"])
@pytest.mark.parametrize(("row", "status"), [(100, 0), (101, 1)])
def test_all_formats_look_at_100_rows(mpjoin, tables, row, status):
    rows = ["1/2/2024,1\n"] * (row - 1) + ["25/3/2024,1\n"]
    for path, part in {"t.csv": rows, "p0.csv": rows[:60], "p1.csv": rows[60:]}.items():
        write(path, "a,b\n" + "".join(part))
    store(a=[line.split(",")[0].encode() for line in rows])
    mpjoin(f"aggregate {tables} --agg 'max(a)'", status=status)


def test_hdf5_strings_have_notations(mpjoin):
    write("eu.csv", EUROPEAN)
    mpjoin("convert eu.csv -o eu.h5")
    for table in "eu.csv", "eu.h5":
        assert totals(mpjoin, table, "max(a), sum(b)") == ["2024-04-01", "14.25"]


def test_hdf5_strings_follow_columns_that_the_job_does_not_use(mpjoin):
    store(a=[b"1/2/2024"], b=[b"3/25/2024"], c=[b"1,250"], d=[b"1,5"])
    assert totals(mpjoin, "t.h5", "max(a)") == ["2024-01-02"]
    assert totals(mpjoin, "t.h5", "sum(c)") == ["1.25"]


def test_stored_numbers_keep_the_point(mpjoin):
    write("t.csv", 'a,b,c\n"1,5",1.250,1.125\n"2,5",2.5000,1.125\n')
    mpjoin("convert t.csv -o t.h5")
    assert totals(mpjoin, "t.h5", "sum(a), sum(b), sum(c)") == ["4", "3.75", "2.25"]
    store("m0.h5", a=[b"1,5"], b=[b"1"])
    store("m1.h5", a=[b"2,5"], b=[1.125])
    assert totals(mpjoin, "m?.h5", "sum(a), sum(b)") == ["4", "2.125"]
