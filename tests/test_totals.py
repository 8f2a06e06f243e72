"""aggregate and topn: groups, lookups and top rows."""

import pytest
from conftest import read_json, write


@pytest.fixture(autouse=True)
def trips(scratch):
    write(
        "trips.csv",
        "city,km,driver\nOslo,10,a\nbern,2.50,b\nOslo,NA,b\n,4,a\nOslo,5,c\nZug,,a\nbern,10.0,a\n",
    )
    write("drivers.csv", "driver,firm\na,north\nb,south\nc,north\n")
    write("firms.csv", "firm,rate\nnorth,2\nsouth,0.1\n")


def test_the_default_is_one_count(mpjoin):
    assert mpjoin("aggregate trips.csv --format csv").out == "count\n7\n"


def test_five_aggregates_in_byte_order_of_the_groups(mpjoin):
    result = mpjoin(
        "aggregate trips.csv --by city --agg 'count(*), count(km), sum(km), avg(km), min(km), max(km)'"
    )
    assert result.rows == [
        ["", "1", "1", "4", "4", "4", "4"],
        ["Oslo", "3", "2", "15", "7.5", "5", "10"],
        ["Zug", "1", "0", "", "", "", ""],
        ["bern", "2", "2", "12.5", "6.25", "2.5", "10"],
    ]


def test_groups_of_numbers_sort_as_bytes_column_by_column(mpjoin):
    write("t.csv", "a,b\n9,x\n10,x\n1,z\n1!,a\n")
    assert [row[0] for row in mpjoin("aggregate t.csv --by a,b").rows] == ["1", "1!", "10", "9"]


def test_no_rows(mpjoin):
    job = "aggregate trips.csv --where 'km < 0' --agg 'count(*), avg(km)'"
    assert mpjoin(job, ranks=2).rows == [["0", ""]]
    assert mpjoin(f"{job} --by city").rows == []


@pytest.mark.parametrize("strategy", ["broadcast", "repartition"])
def test_a_lookups_key_may_come_from_an_earlier_one(mpjoin, strategy):
    result = mpjoin(
        "aggregate trips.csv --join drivers.csv --on driver --join firms.csv --on firm --as fees "
        f"--by firm --agg 'sum(input.km * fees.rate)' --strategy {strategy}"
    )
    assert result.rows == [["north", "58"], ["south", "0.25"]]


def test_where_does_not_hide_an_unmatched_row(mpjoin):
    write("drivers.csv", "driver,firm\na,north\nb,south\n")
    error = mpjoin("aggregate trips.csv --join drivers.csv --on driver --where 'km > 6'", status=1).error
    assert '"c"' in error


def test_empty_keys_in_a_lookup_are_no_duplicates_and_match_nothing(mpjoin):
    write("cities.csv", "city,land\n,x\n,y\nOslo,NO\n")
    result = mpjoin("aggregate trips.csv --join cities.csv --on city --by land --unmatched keep")
    assert result.rows == [["", "4"], ["NO", "3"]]


@pytest.mark.parametrize(
    "options, cities",
    [
        ("--top 9", ["Oslo", "bern", "", "Zug"]),
        ("--top 9 --ascending", ["", "bern", "Oslo", "Zug"]),
        ("--top 3 --order trips --ascending", ["", "Zug", "bern"]),
        ("--top 1 --order 3", ["Oslo"]),
    ],
)
def test_top_totals(mpjoin, options, cities):
    result = mpjoin(f"aggregate trips.csv --by city --agg 'sum(km), count(*) as trips' {options}")
    assert [row[0] for row in result.rows] == cities


def test_decimals_with_totals_that_pick_a_value(mpjoin):
    write("t.csv", "k,x\na,1.5\nb,2.250\n")
    totals = "arg_min(k, x + 0), arg_max(x, k), coalesce(arg_min(x, k), 0), arg_min(x + 0, k)"
    assert mpjoin(f"aggregate t.csv --agg '{totals}' --decimals 2").rows == [["a", "2.250", "1.5", "1.50"]]


def test_totals_are_ranked_before_they_are_rounded(mpjoin):
    write("t.csv", "k,x\na,1.01\nb,1.02\n")
    assert mpjoin("aggregate t.csv --by k --agg 'sum(x)' --top 1 --decimals 0").rows == [["b", "1"]]


@pytest.mark.parametrize(
    "options, out",
    [
        ("", "Oslo,10,a bern,10.0,a Oslo,5,c ,4,a bern,2.50,b"),
        ("--top 1", "Oslo,10,a"),
        ("--top 2 --ascending", "bern,2.50,b ,4,a"),
        ("--top 1 --per city", ",4,a Oslo,10,a bern,10.0,a"),
        ("--top 1 --per 3", "Oslo,10,a bern,2.50,b Oslo,5,c"),
    ],
)
def test_topn_keeps_whole_rows_as_they_are(mpjoin, options, out):
    assert mpjoin(f"topn trips.csv --order km --format csv {options}").out.split() == [
        "city,km,driver",
        *out.split(),
    ]


def test_topn_keeps_ten_and_the_earlier_of_equal_rows(mpjoin):
    write("t.txt", "".join(f"r{n} 1\n" for n in range(3000)))
    result = mpjoin("topn t.txt --order 2", ranks=3, env={"MPJOIN_TEST_BLOCK": 64})
    assert result.rows == [[f"r{n}", "1"] for n in range(10)]


def test_topn_tells_apart_what_a_double_cannot(mpjoin):
    write("t.txt", "".join(f"r 1.{'0' * 30}{n}\n" for n in (2, 1, 3)))
    assert mpjoin("topn t.txt --order 2 --top 1").out == f"r\t1.{'0' * 30}3\n"


def test_topn_counts_the_rows_without_a_number(mpjoin):
    mpjoin("topn trips.csv --order km --stats s.json", ranks=2)
    stats = read_json("s.json")
    assert (stats["rows_read"], stats["rows_unranked"], stats["rows_written"]) == (7, 2, 5)


def test_topn_needs_numbers(mpjoin):
    assert mpjoin("topn trips.csv --order city", status=1).error.startswith("mpjoin: trips.csv:2: city: ")


def test_ranked_dates_leave_no_room_for_bars(mpjoin):
    write("t.csv", "day,n\n20240301,1\n20240229,1\n")
    job = "aggregate t.csv --by 'date(day) as d' --top 1 --order d --format table"
    assert mpjoin(job).out == "d           count\n2024-03-01      1\n"


@pytest.mark.parametrize("ranks", [1, 4])
@pytest.mark.parametrize("repeated", [7, 1])
def test_copies_of_a_hot_key_are_not_taken_for_duplicates(mpjoin, ranks, repeated):
    """Every rank gets the row of key 1, and several have a key that does stand twice."""
    write("in.csv", "k,v\n" + "".join(f"1,{v}\n" for v in range(50_000)))
    keys = [*range(1, 41), repeated, *range(8, 41)]
    write("lookup.csv", "k,w\n" + "".join(f"{key},2\n" for key in keys))
    job = "aggregate in.csv --join lookup.csv --on k --by v --agg 'sum(w)' --strategy repartition"
    expected = f'the key "{repeated}" stands twice in lookup, first at lookup.csv:{repeated + 1}'
    assert mpjoin(job, ranks=ranks, status=1).error == f"mpjoin: lookup.csv:42: {expected}"


@pytest.mark.parametrize("ranks, strategy", [(1, "auto"), (3, "auto"), (1, "broadcast"), (3, "repartition")])
def test_groups_that_repeat_only_far_apart(mpjoin, ranks, strategy):
    """The ranks pass their totals on before the names repeat."""
    products, names = 90_000, 60_000
    write("in.csv", "k,v\n" + "".join(f"{key},{key % 7}\n" for key in range(products)))
    write("lookup.csv", "k,name,w\n" + "".join(f"{k},n{k % names},{k % 5}\n" for k in range(products)))
    totals = {}
    for key in range(products):
        totals[f"n{key % names}"] = totals.get(f"n{key % names}", 0) + key % 7 * (key % 5)
    job = f"aggregate in.csv --join lookup.csv --on k --by name --agg 'sum(v * w)' --strategy {strategy}"
    result = mpjoin(job, ranks=ranks, env={"MPJOIN_TEST_BUDGET": 4 << 20})
    assert result.rows == [[name, str(total)] for name, total in sorted(totals.items())]


def test_a_large_table_becomes_the_pages_that_it_drains_into(mpjoin):
    keys = [f"{n * 7919 % 800_000:x}" + "-and-a-long-tail" * (n % 5 == 0) for n in range(800_000)]
    write("in.csv", "k,v\n" + "".join(f"{key},{len(key)}\n" for key in keys * 2))
    got = mpjoin("aggregate in.csv --by k --agg 'sum(v)'").out
    assert got.splitlines() == [f"{key}\t{2 * len(key)}" for key in sorted(keys)]
