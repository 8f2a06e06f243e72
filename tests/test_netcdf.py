"""NetCDF-4 grids: files of the real library in data/science/, and larger ones that h5py lays out alike."""

import itertools
import re
from datetime import datetime, timedelta
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import PROGRAM, SOURCE, read, run, write
from sql_support import PLAIN, Setting, answers, check

DATA = SOURCE / "tests/data/science"
SETTINGS = (PLAIN, Setting(1, block=70_000, memory=100_000), Setting(3, block=70_000))


def grid(path, coordinates, **variables):
    """`coordinates` has a variable for each dimension. A variable is its values, or those and a dict of
    create_dataset()'s options, with its attributes under "attrs"."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w", track_order=True) as f:
        for name, variable in {**coordinates, **variables}.items():
            values, options = variable if isinstance(variable, tuple) else (variable, {})
            storage = {key: value for key, value in options.items() if key != "attrs"}
            f.create_dataset(name, data=values, **storage).attrs.update(options.get("attrs", {}))
            if name in coordinates:
                f[name].make_scale(name)
            for axis, dimension in zip(f[name].dims, coordinates if name in variables else []):
                axis.attach_scale(f[dimension])


def packed(values, *chunks):
    return values, {"chunks": chunks, "compression": "gzip", "compression_opts": 1, "shuffle": True}


def test_files_of_the_real_library(mpjoin):
    def table(path):
        return mpjoin("convert", DATA / path, "--format", "csv").out.splitlines()

    assert table("air.nc")[:3] == [
        "time,lat,lon,t2m",
        "2024-01-31 00:00:00,-10.5,0,",
        "2024-01-31 00:00:00,-10.5,180,271",
    ]
    assert table("air.nc:/time_bnds")[1] == "2024-01-31 00:00:00,0,2024-01-30 12:00:00"
    assert table("stations.nc:/rain") == [
        "record,station,lat,height,rain,late,flag,level",
        "0,Oslo,59.9,2,0.5,7,a,1",
        "0,Athens,38,2,0,8,b,3",
        "1,Oslo,59.9,2,1.5,,c,2",
        "1,Athens,38,2,2,,d,255",
    ]
    assert table("stations.nc:/lat") == ["station,lat,owner", "Oslo,59.9,MET", "Athens,38,ΕΜΥ"]
    assert table("stations.nc:/model") == ["station,bias", "Oslo,0.25", "Athens,-0.25"]
    refusal = mpjoin("convert", DATA / "stations.nc", status=2).error
    assert re.search("several tables: /owner, /rain, /model/bias ", refusal)


def test_cells_and_filters_in_any_chunks():
    shape = (7, 101, 150)
    values = np.random.default_rng(1).integers(0, 1000, shape, "i2")
    y, x = np.linspace(50, -50, shape[1], dtype="f4"), np.arange(shape[2]) * 7 % 150
    time = np.arange(shape[0]) * 12, {"attrs": {"units": "hours since 2024-02-28"}}
    layouts = {"plain": values, "bands": packed(values, 3, 40, 64), "rows": packed(values, 1, 30, 150)}
    for name, variable in layouts.items():
        grid(f"db/{name}.nc", {"time": time, "y": y, "x": x}, v=variable)
    step, row, column = np.indices(shape)
    filters = {
        "true": step >= 0,
        "time >= '2024-03-01' and y between -3 and 20": (step >= 4) & (y[row] >= -3) & (y[row] <= 20),
        "x < 14 and time = '2024-02-28 12:00:00'": (x[column] < 14) & (step == 1),
        "y <> 50 and x = 143 and v > 500": (row > 0) & (x[column] == 143) & (values > 500),
        "y > 50": step < 0,
    }
    expected = {}
    for name, (condition, kept) in itertools.product(layouts, filters.items()):
        weighted = int((values * (y[row].astype(int) + x[column] * (step % 2 * 12)))[kept].sum())
        totals = "count(*), coalesce(sum(v * (cast(y as integer) + x * hour(time))), 0)"
        expected[f"select {totals} from {name} where {condition}"] = [(int(kept.sum()), weighted)]
    for name in layouts:
        query = f"select string_agg(cast(v as text), ' ') from {name} where x >= 147"
        expected[query] = [(" ".join(map(str, values[x[column] >= 147])),)]
        query = f"select cast(y as integer), x % 2, sum(v) from {name} where v > 9 and y < 2 group by 1, 2"
        expected[query] = [(int(y[at]), odd, int((values * (values > 9))[:, at, x % 2 == odd].sum()))
                           for at in range(49, 101) for odd in (0, 1)]
    check(expected, SETTINGS)


def bytes_read(*arguments):
    """The result, and what the process asked of the kernel."""
    out = run(["sh", "-c", '"$@" && cat /proc/$$/io', "sh", PROGRAM, *arguments]).out
    return out.split("\n")[0], int(re.search(r"rchar: (\d+)", out)[1])


@pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="the kernel does not count reads")
@pytest.mark.parametrize("filters", [{"fletcher32": True}, {"compression": "gzip", "compression_opts": 0}])
def test_each_chunk_is_read_once_and_only_if_needed(filters):
    """The chunks side by side exceed a tile, so the rows come chunk by chunk."""
    values = np.random.default_rng(2).integers(0, 100, (50, 290, 400), "i1")
    coordinates = {name: np.arange(length) for name, length in zip("tyx", values.shape)}
    grid("t.nc", coordinates, v=(values, {"chunks": (50, 100, 100), **filters}))
    size, start = Path("t.nc").stat().st_size, bytes_read("aggregate", "t.nc:/t")[1]
    total, whole = bytes_read("aggregate", "t.nc", "--agg", "sum(v * x)", "--memory", "64M")
    assert int(total) == (values * coordinates["x"]).sum() and whole - start < 1.1 * size
    total, part = bytes_read("aggregate", "t.nc", "--agg", "sum(v)", "--where", "x > 306 and y < 70")
    assert int(total) == values[:, :70, 307:].sum() and part - start < 0.15 * size


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_bad_row_is_the_cell_of_its_number(mpjoin, ranks):
    words = np.full((3, 200, 120), b"1", "S2")
    words[2, 150, 101] = b"x"
    coordinates = {name: np.arange(length) for name, length in zip("tyx", words.shape)}
    grid("t.nc", coordinates, v=packed(words, 1, 150, 120))
    job = "aggregate t.nc --agg 'sum(v)' --where 'x > 100 and y > 9' --rejects bad.csv"
    assert mpjoin(job, ranks=ranks, env={"MPJOIN_TEST_BLOCK": 1000}).out == f"{3 * 190 * 19 - 1}\n"
    assert re.search(rf"\b{2 * 24_000 + 150 * 120 + 102}\b.*2\t150\t101\tx", read("bad.csv"))


def test_times():
    since_1850 = datetime(1850, 1, 1) + timedelta(days=60_000, hours=1)
    cases = [
        ("days since 1850-1-1", None, 60_000 + 1 / 24, str(since_1850)),
        ("hours since 1-1-1 00:00:0.0", "standard", 17_067_072.0, "1948-01-01 00:00:00"),
        ("days since 0001-01-01", "proleptic_gregorian", 738_000 + 1 / 24, "2021-07-30 01:00:00"),
        ("seconds since 1992-10-8 15:15:42.5 -6:00", None, 1, "1992-10-08 21:15:43.5"),
        ("minutes since 2024-01-01T00:00:00Z", "Gregorian", np.float32(0.1), "2024-01-01 00:00:06"),
        ("seconds since 2018-01-01", None, 1000.123456789, "2018-01-01 00:16:40.123456789"),
        ("days since 0001-01-01", "proleptic_gregorian", 1.5, "0001-01-02 12:00:00"),
        ("nanoseconds since 2500-01-01", None, 7, "2500-01-01 00:00:00.000000007"),
        ("days since 2000-03-01", "noleap", 24 * 365 - 0.5, "2024-02-28 12:00:00"),
        ("days since 2000-01-01", "365_day", -366, "1998-12-31 00:00:00"),
        ("days since 2000-01-01", None, np.iinfo("i8").min, ""),
        ("days since 2000-01-01", "360_day", 59, "59"),
        ("months since 2000-01-01", None, 3, "3"),
        ("days", None, 3, "3"),
        ("days since 2000-01-01", None, 1e30, None),
    ]
    for index, (units, calendar, value, _) in enumerate(cases):
        attributes = {"units": units, **({"calendar": calendar} if calendar else {})}
        grid(f"db/t{index}.nc", {"time": ([value], {"attrs": attributes})}, v=[1])
    *good, bad = answers([f"select time, v from t{index}" for index in range(len(cases))])
    assert [answer.rows for answer in good] == [[(want, "1")] for *_, want in cases[:-1]]
    assert "row 1" in bad.message and "outside the years" in bad.message


def test_files_with_their_own_packing_are_one_table():
    """A factor with all the digits of a double gives floats, as in xarray."""
    scale, offset = 0.0018273645123456789, 270.1234567890123
    for name, time, factors in ("a", [0], (0.5, 1)), ("b", [1, 2], (scale, offset)):
        attributes = dict(zip(("scale_factor", "add_offset"), factors), _FillValue=np.int16(9))
        values = np.array([[3, 9]] * len(time), "i2"), {"attrs": attributes}
        grid(f"db/t/{name}.nc", {"time": time, "x": [5, 6]}, v=values)
    [found] = answers(["select time, x, v from t where time < 2"])
    unpacked = repr(3 * scale + offset)
    assert found.rows == [("0", "5", "2.5"), ("0", "6", ""), ("1", "5", unpacked), ("1", "6", "")]


def test_a_damaged_chunk_stops_only_a_job_that_needs_it(mpjoin):
    grid("t.nc", {"y": np.arange(4), "x": np.arange(4)}, v=packed(np.ones((4, 4), int), 2, 2))
    with h5py.File("t.nc") as f:
        chunk = f["v"].id.get_chunk_info_by_coord((0, 2))
    whole = bytearray(Path("t.nc").read_bytes())
    whole[chunk.byte_offset:chunk.byte_offset + chunk.size] = bytes(chunk.size)
    write("t.nc", bytes(whole))
    assert mpjoin("aggregate t.nc --agg 'sum(v)' --where 'x < 2'").out == "8\n"
    assert "/v is damaged" in mpjoin("aggregate t.nc --agg 'sum(v)'", status=1).error


def test_spellings_of_attributes(mpjoin):
    variables = {
        "a": (np.int16([-1, -2]), {"_Unsigned": "True", "missing_value": np.int32(65534)}),
        "wait": ([1, -(2**63)], {"units": "days"}),
        "t": ([0, 1], {"units": "days since 20000228"}),
        "u": ([0, 1], {"units": "hours since 2000/1/2 03:00"}),
    }
    grid("g.nc", {"x": [5, 6]}, **{name: (v, {"attrs": attrs}) for name, (v, attrs) in variables.items()})
    assert mpjoin("convert g.nc").rows == [
        ["5", "65535", "1", "2000-02-28 00:00:00", "2000-01-02 03:00:00"],
        ["6", "", "", "2000-02-29 00:00:00", "2000-01-02 04:00:00"],
    ]


def test_a_variable_with_the_name_of_another_dimension(mpjoin):
    grid("g.nc", {"x": [5, 6]}, _nc4_non_coord_k=[7, 8])
    with h5py.File("g.nc", "a") as f:
        f.create_dataset("k", (3,), "f4").make_scale("This is a netCDF dimension but not a netCDF variable.")
    assert mpjoin("convert g.nc:/k").rows == [["5", "7"], ["6", "8"]]


def test_a_damaged_heap_of_attributes(mpjoin):
    grid("g.nc", {"x": [5, 6]}, v=([0, 1], {"attrs": {"units": "days since 2000-01-01"}}))
    data = bytearray(Path("g.nc").read_bytes())
    at = data.index(b"GCOL") + 16
    data[at:at + 16] = bytes(16)  # free space of no size, on which HDF5 1.10 loops forever
    Path("g.nc").write_bytes(data)
    assert "damaged" in mpjoin("convert g.nc", status=1).error


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_chunks_that_are_smaller_than_declared(mpjoin, compression):
    with h5py.File("t.h5", "w") as f:
        f.create_dataset("v", data=np.ones((77, 5)), chunks=(77, 5), compression=compression)
    data, shape = Path("t.h5").read_bytes(), np.uint32([77, 5, 8]).tobytes()
    assert data.count(shape) == 1
    Path("t.h5").write_bytes(data.replace(shape, np.uint32([77, 200, 8]).tobytes()))
    assert "damaged" in mpjoin("convert t.h5", status=1).error
