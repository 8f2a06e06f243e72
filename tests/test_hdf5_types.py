"""The types of HDF5 columns: floats stay floats, and exact numbers stay exact."""

import math
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import SOURCE, write
from test_hdf5 import failure, store

# As floats, three tenths less 0.1 and 0.2 leave this; as exact numbers they leave 0.
TENTHS = [0.1, 0.2, -0.3]
FLOAT_REST = "2.77555756156289e-17"


def total(mpjoin, table, column="v"):
    return mpjoin("aggregate", table, "--agg", f"sum({column})").rows[-1][0]


def test_columns_are_loaded_for_the_few_rows_that_pass(mpjoin):
    n = np.arange(2000)
    store(n=n, wide=np.uint64(2**64 - 1) - n.astype("u8"), low=n + np.iinfo("i8").min, x=(n / 4).astype("f4"))
    rows = mpjoin("sql", "select wide + 1, low - 1, x from 't.h5' where n % 600 in (0, 1)").rows
    assert rows == [[str(2**64 - k), str(k - 2**63 - 1), f"{k / 4:g}"] for k in range(2000) if k % 600 < 2]


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("size", [2, 4, 8])
def test_floats_keep_all_their_bits(mpjoin, size, ranks):
    bits = np.random.default_rng(1).integers(0, 256, 70_000 * size, np.uint8)
    values = np.concatenate([bits.view(f"f{size}"), np.array([0.0, -0.0, math.inf, -math.inf], f"f{size}")])
    store(v=values)
    mpjoin("convert t.h5 -o copy.h5", ranks=ranks)
    with h5py.File("copy.h5") as f:
        assert list(f["/"]) == ["v"] and not f["v"].attrs
        copy, is_missing = f["v"][:], np.isnan(values)
    assert copy.dtype == values.dtype and np.array_equal(np.isnan(copy), is_missing)
    assert copy[~is_missing].tobytes() == values[~is_missing].tobytes()


def test_computed_floats_are_stored_unrounded_unless_asked(mpjoin):
    store(v=[0.1, 0.2])
    mpjoin("aggregate t.h5 --agg 'sum(v) as s' -o all.h5")
    mpjoin("aggregate t.h5 --agg 'sum(v) as s' --decimals 2 -o rounded.h5")
    with h5py.File("all.h5") as unrounded, h5py.File("rounded.h5") as rounded:
        assert list(unrounded["s"]) == [0.30000000000000004]
        assert list(rounded["/"]) == ["s"] and list(rounded["s"]) == [0.3]


def test_floats_stay_floats(mpjoin):
    store(v=TENTHS)
    mpjoin("convert t.h5 -o copy.h5")
    assert total(mpjoin, "t.h5") == total(mpjoin, "copy.h5") == FLOAT_REST


def test_exact_numbers_stay_exact(mpjoin):
    mpjoin("convert", write("in.csv", "v\n0.1\n0.2\n-0.3\n"), "-o", "t.h5")
    mpjoin("convert t.h5 -o copy.h5")
    assert total(mpjoin, "t.h5") == total(mpjoin, "copy.h5") == total(mpjoin, "t.h5:/v") == "0"


def test_floats_of_format_version_1_are_exact(mpjoin):
    with h5py.File("t.h5", "w") as f:
        f["v"], f.attrs["mpjoin_format"] = TENTHS, 1
    assert total(mpjoin, "t.h5") == total(mpjoin, "t.h5:/v") == "0"


def test_format_version_2_still_opens(mpjoin):
    fixture = SOURCE / "tests/data/format-2.h5"
    columns = {name: values for name, *values in zip(*mpjoin("convert", fixture, "--format", "tsv").rows)}
    assert columns == {
        "whole": ["1", "-2", "9007199254740993", "0"],
        "price": ["0.1", "0.2", "", "0.0000001"],
        "twin": ["19.90", "NA", "1", "2"],
        "double": ["0.30000000000000004", "", "-inf", "5e-324"],
        "single": ["0.1", "", "inf", "3.4028235e+38"],
        "half": ["0.1", "", "-65500", "6e-8"],
        "rounded": ["2.68", "", "inf", "1"],
        "flag": ["1", "0", "0", "1"],
        "day": ["2024-02-29", "", "1999-12-31", "2000-01-01"],
        "time": ["2024-02-29 10:00:00.5", "", "", ""],
        "ctime": ["Mon Jan 5 10:00:00 2024", "", "", ""],
        "word": ["pen", "", "ink", "7"],
    }


@pytest.mark.parametrize("isa", ["", "scalar"])
def test_floats_are_rounded_to_whole_numbers(mpjoin, isa):
    edges = [0, 5e-324, 0.49999999999999994, 0.5, 1, 1.5, 2.5, 2**51 + 0.5, 2**52 - 0.5, 2**52 + 1, 1e300]
    values = np.array([*edges, math.inf, math.nan]) * [[1], [-1]]
    store(v=values.ravel())
    select = "floor(v) as down, ceil(v) as up, trunc(v) as inward, round(v) as near, abs(v) as size"
    mpjoin("convert", "t.h5", "--select", select, "-o", "out.h5", env={"MPJOIN_ISA": isa} if isa else {})
    fraction, whole = np.modf(values)
    near = whole + np.sign(values) * (abs(fraction) >= 0.5)
    wanted = np.floor(values), np.ceil(values), whole, near, abs(values)
    with h5py.File("out.h5") as f:
        for column, want in zip(f["/"].values(), wanted):
            np.testing.assert_equal(list(column), list(want.ravel() + 0.0))


def test_infinity_is_a_float(mpjoin):
    store(v=[1.5, math.nan, -math.inf])
    assert mpjoin("aggregate t.h5 --agg 'sum(v), count(v), max(v)'").out == "-inf\t2\t1.5\n"


@pytest.mark.parametrize(
    "other, printed, is_float",
    [
        (np.array([0], "i4"), "0", True),
        (np.array([False]), "0", True),
        (np.array([0], "f4"), "0", True),
        (np.array([0], "i8"), "0", False),
        (np.array([b"0.0"]), "0.0", False),
    ],
)
def test_files_that_store_other_types(mpjoin, other, printed, is_float):
    store("a.h5", v=TENTHS)
    store("b.h5", v=other)
    store("c.h5", v=np.array([], "S1"))
    assert mpjoin("convert '?.h5'").out.split() == ["0.1", "0.2", "-0.3", printed]
    assert total(mpjoin, "?.h5") == (FLOAT_REST if is_float else "0")


def test_other_files_change_no_value(mpjoin):
    store("a.h5", big=[2**53 + 1], small=np.array([0.1], "f4"))
    store("b.h5", big=[0.5], small=[0.25])
    assert mpjoin("convert '?.h5'").out == "9007199254740993\t0.1\n0.5\t0.25\n"


def test_booleans(mpjoin):
    store(b=[True, False, True])
    assert total(mpjoin, "t.h5", "b") == "2"
    mpjoin("convert t.h5 --select 'b, not b as n' -o copy.h5")
    with h5py.File("copy.h5") as f:
        assert f["b"].dtype == f["n"].dtype == bool
        assert [list(f["b"]), list(f["n"])] == [[1, 0, 1], [0, 1, 0]]


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_result_keeps_its_types(mpjoin, ranks):
    big = np.arange(2**63 - 2, 2**63 + 2, dtype="u8")
    store(big=big, small=np.arange(4, dtype="u8"), n=[0, 1, 2, 3])
    query = """select big, small, case when n > 0 then big else -1 end as mixed, nullif(n, 0) > 1 as flag,
        date '2024-02-28' + nullif(n, 3) as day, timestamp '9999-01-01 10:00:00.000000005' as at
        from 't.h5'"""
    mpjoin("sql", query, "-o", "out.h5", ranks=ranks, env={"MPJOIN_TEST_BLOCK": 8})
    with h5py.File("out.h5") as f:
        assert f["big"].dtype == f["small"].dtype == np.uint64 and list(f["big"]) == list(big)
        assert list(f["flag"]) == [-1, 0, 1, 1]
    back = mpjoin("sql", "select mixed, not flag, day + 1, at + interval 1 hour from 'out.h5'")
    later = "9999-01-01 11:00:00.000000005"
    assert back.rows == [
        ["-1", "", "2024-02-29", later],
        [str(big[1]), "true", "2024-03-01", later],
        [str(big[2]), "false", "2024-03-02", later],
        [str(big[3]), "false", "", later],
    ]


def test_first_rows_say_what_strings_hold(mpjoin):
    store(n=["9", "10"], day=["9 Jan 2024", "10 Jan 2024"], word=["b", "a"])
    assert mpjoin("aggregate t.h5 --agg 'max(n), max(day), max(word)'").out == "10\t2024-01-10\tb\n"


def test_damaged_strings_stop_only_a_job_that_uses_them(mpjoin):
    """A column that is picked by its number makes mpjoin look at the first rows of all strings."""
    store(a=np.array([b"x", b"y"]), broken=["p", "q"], c=np.array([b"9", b"10"]))
    write("t.h5", Path("t.h5").read_bytes().replace(b"GCOL", b"????"))
    assert mpjoin("aggregate t.h5 --agg 'max(c1), max(c3)'").out == "y\t10\n"
    assert "damaged" in failure(mpjoin, "aggregate t.h5 --agg 'max(broken)'")


def test_a_point_among_decimal_commas_makes_no_fraction(mpjoin):
    mpjoin("convert", write("t.csv", "n;price\n1.234;2,5\n56;1.000,25\n"), "-o", "t.h5")
    with h5py.File("t.h5") as file:
        assert list(file["n"]) == [b"1.234", b"56"]
