"""Types through the jobs' options: the cases that the manual states."""

import math
from fractions import Fraction

import h5py
import numpy as np
import pytest
from conftest import PROGRAM, run, write

TIMES = "a,b,t,u,name\n2024-02-29,2024-03-01,2024-02-29T23:30:00.5-01:00,2024-03-01 00:00,Zed\n"


def store(path="t.h5", **columns):
    with h5py.File(path, "w") as f:
        for name, values in columns.items():
            f[name] = values


@pytest.mark.parametrize(
    "expression, value",
    {
        "b - a": "1",
        "date(a) + 366": "2025-03-01",
        "1 + a": "2024-03-01",
        "b - '2023-03-01'": "366",
        "t - u": "00:30:00.5",
        "a + (t - u)": "2024-02-29 00:30:00.5",
        "date(t)": "2024-02-29",
        "cast(t as timestamp)": "2024-03-01 00:30:00.5",
        "t > u": "true",
        "b = u": "true",
        "t = date(a)": "true",
        "cast(t - u as decimal)": "1800.5",
        "(a < b) + 1": "2",
        "coalesce(null, year(a))": "2024",
        "coalesce(cast(null as text), '') is null": "false",
        "cast(year(a) as text) < '3'": "true",
        "(2)": "2",
        "cast(1e21 as double)": "1e+21",
        "cast(1 as double) / 3e7": "3.33333333333333e-8",
        "cast(cast(0.1 as double) + 0.2 as decimal)": "0.30000000000000004",
    }.items(),
)
def test_values(mpjoin, expression, value):
    assert mpjoin("convert", write("t.csv", TIMES), "--select", expression).out == value + "\n"


@pytest.mark.parametrize(
    "option, expression",
    [
        ("--by", "date(a) * 2"),
        ("--by", "a + b"),
        ("--by", "t + 1"),
        ("--by", "-date(a)"),
        ("--by", "year(year(a))"),
        ("--by", "coalesce(date(a), a < b)"),
        ("--by", "cast(date(a) as double)"),
        ("--where", "year(a) = date(b)"),
        ("--agg", "avg(date(a))"),
        ("--agg", "sum(t - u)"),
    ],
)
def test_wrong_types_are_refused_and_quoted(mpjoin, option, expression):
    error = mpjoin("aggregate", write("t.csv", TIMES), option, expression, status=2).error
    assert expression in error or expression.removeprefix("cast(").startswith(error.split()[2])


@pytest.mark.parametrize("job", ["convert --select", "topn --order n --top 1 --select", "aggregate --by"])
@pytest.mark.parametrize("ranks", [1, 3])
def test_a_failed_cast_names_the_first_row_that_reaches_it(mpjoin, job, ranks):
    write("t.csv", "n,x\n" + "".join(f"{n},{'x' * (n % 100 == 50)}{n}\n" for n in range(400)))
    name, options = job.split(" ", 1)
    command = f"{name} t.csv --where 'n > 60' {options} 'cast(x as decimal)'"
    result = mpjoin(command, ranks=ranks, status=1, env={"MPJOIN_TEST_BLOCK": 64})
    assert (result.out, result.error) == ("", 'mpjoin: t.csv:152: cast(x as decimal): "x150" is not a number')


def test_a_cast_does_not_see_rows_that_are_decided(mpjoin):
    write("t.csv", "kind,x,y\nnumber,4,\nword,four,9\n")
    for condition in (
        "kind = 'number' and cast(x as decimal) > 1",
        "not (kind = 'word' or cast(x as decimal) < 1)",
    ):
        assert mpjoin("convert", "t.csv", "--where", condition, "--select", "x").out == "4\n"
    assert mpjoin("convert t.csv --select 'coalesce(y * 1, cast(x as decimal))'").out == "4\n9\n"


@pytest.mark.parametrize(
    "values",
    [
        [1.0, 2.0**-53, 2.0**-200],  # just above a tie
        [1.0, 2.0**-53],
        [5e-324, 5e-324, 2.0**-1022],
        [1.7e308, 1.7e308, -1.7e308, -1.7e308, 0.1],
        [1.0] * 600 + [-(2.0**25)] * 40_000,  # the top of the window, until 128 bits are full
        [0.0] * 600 + [0.1, math.nan],
        [(-1.01) ** n for n in range(-9000, 9000)],  # they outgrow one window after another
    ],
    ids=range(7),
)
def test_a_sum_of_floats_is_rounded_once(mpjoin, values):
    store(x=values)
    numbers = [Fraction(value) for value in values if not math.isnan(value)]
    for ranks in 1, 2:
        mpjoin(
            "aggregate t.h5 --agg 'sum(x) as s' -o s.h5 --overwrite",
            ranks=ranks,
            env={"MPJOIN_TEST_BLOCK": 4096},
        )
        with h5py.File("s.h5") as f:
            assert f["s"][0] == float(sum(numbers))


def test_typed_keys_are_equal_as_values_and_sorted_as_they_print(mpjoin):
    store(n=[10, 9, -1, 10], x=[0.0, -0.0, math.nan, 0.5], f=np.float32([0.1, 0.1, 2, 2]))
    assert mpjoin("aggregate t.h5 --by n").out == "-1\t1\n10\t2\n9\t1\n"
    assert mpjoin("aggregate t.h5 --by x").out == "\t1\n0\t2\n0.5\t1\n"
    assert mpjoin("aggregate t.h5 --by f --where 'f = 0.1'").out == "0.1\t2\n"
    write("t.csv", "x\n1.50\n1.5\n15e-1\n")
    assert mpjoin("aggregate t.csv --by 'x * 1'").out == "1.5\t3\n"


def test_texts_and_times_rank(mpjoin):
    rows = "1,prefix-a,2024-01-01 10:00+05:00\n2,prefix,2024-01-01 07:00\n3,,NA\n4,prefix-b,2023-01-01\n"
    write("t.csv", "k,name,t\n" + rows)
    assert mpjoin("aggregate t.csv --by k --agg 'max(name)' --top 4").rows == [
        ["4", "prefix-b"],
        ["1", "prefix-a"],
        ["2", "prefix"],
        ["3", ""],
    ]
    assert mpjoin("topn t.csv --order t --select k").out == "2\n1\n4\n"


@pytest.mark.parametrize("job", ["convert --where a<b", "aggregate --agg max(a)", "topn --order a"])
def test_a_late_time_among_dates_is_not_dropped(mpjoin, job):
    write("t.csv", "a,b\n" + "2024-01-01,2024-01-01\n" * 200 + "2024-01-02 10:00,2024-01-02\n")
    error = mpjoin(f"{job} t.csv --rejects bad.csv", status=1).error
    assert "t.csv:202: a: " in error and "cast(a as timestamp)" in error
    assert mpjoin("aggregate t.csv --agg 'max(cast(a as timestamp)), max(date(a))'").rows == [
        ["2024-01-02 10:00:00", "2024-01-02"]
    ]


def test_a_key_of_two_types_is_a_number(mpjoin):
    store(x=[0.1, 2.5])
    write("r.csv", "x\n2.5\n7\n")
    assert mpjoin("join t.h5 r.csv --on x --how full --select 'x * 2'").out == "0.2\n5\n14\n"


@pytest.mark.parametrize("first, second", [("cast", "bad"), ("bad", "cast")])
@pytest.mark.parametrize("options", ["--strategy broadcast", "--strategy repartition"])
def test_a_failed_cast_and_a_bad_row_come_in_input_order(mpjoin, first, second, options):
    rows = ["1,1,1\n"] * 300
    faults = {"cast": "1,x,1\n", "bad": "1,1,y\n"}
    rows[100], rows[110] = faults[first], faults[second]
    write("t.csv", "k,x,y\n" + "".join(rows))
    write("r.csv", "k,z\n1,1\n")
    job = f"join t.csv r.csv --on k --select 'cast(x as decimal), y * 1' {options}"
    for ranks in 1, 3:
        error = mpjoin(job, ranks=ranks, status=1, env={"MPJOIN_TEST_BLOCK": 64}).error
        assert error.startswith("mpjoin: t.csv:102: " + {"cast": "cast(x", "bad": "y"}[first])


def test_a_failed_cast_ends_an_endless_input(mpjoin):
    feed = f"(echo x; echo 1; echo one; yes 2) | {PROGRAM} "
    feed += "aggregate - --header yes --agg 'sum(cast(x as decimal))'"
    assert ":3: " in run(["sh", "-c", feed], status=1).error


def test_many_calls_that_can_fail(mpjoin):
    write("t.csv", "d\n2024-01-01\n")
    terms = ", ".join(f"max(d) + {n}" for n in range(200))
    assert mpjoin("aggregate", "t.csv", "--agg", f"coalesce({terms}) + 1").out == "2024-01-02\n"
