"""The files behind an HDF5 table: virtual sources, external links and external storage."""

import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import PROGRAM, run, write
from h5py import h5d, h5p, h5s, h5t
from test_files import change_during
from test_hdf5 import failure, store

SUM = "aggregate %s --agg 'sum(v)'"
ENDLESS = h5s.UNLIMITED


def concatenate(path, *sources, name="v", rows=2, dtype="i8"):
    """A virtual dataset of so many rows from the dataset v of each source."""
    layout = h5py.VirtualLayout((rows * len(sources),), dtype)
    for n, source in enumerate(sources):
        layout[slice(n * rows, (n + 1) * rows)] = h5py.VirtualSource(source, "v", (rows,))
    with h5py.File(path, "a") as f:
        f.create_virtual_dataset(name, layout)


def hyperslab(start, count, stride, block):
    space = h5s.create_simple((0,), (ENDLESS,))
    space.select_hyperslab((start,), (count,), (stride,), (block,))
    return space


def unlimited(path, *mappings):
    creation = h5p.create(h5p.DATASET_CREATE)
    for target, file, dataset, source in mappings:
        creation.set_virtual(target, file.encode(), dataset.encode(), source)
    with h5py.File(path, "a") as f:
        h5d.create(f.id, b"v", h5t.STD_I64LE, h5s.create_simple((0,), (ENDLESS,)), dcpl=creation)


def values(mpjoin, table, **options):
    return list(map(int, mpjoin(f"convert {table}", **options).out.split()))


def cut(path, size):
    write(path, Path(path).read_bytes()[:size])


HARM = {
    "missing": (os.remove, "No such file"),
    "cut": (lambda path: cut(path, -4), "cut short"),
    "text": (lambda path: write(path, "v\n"), "not an HDF5 file"),
    "short": (lambda path: store(path, v=[3]), "too short"),
    "without the dataset": (lambda path: store(path, w=[3, 4]), "no readable dataset"),
}


@pytest.mark.parametrize("harm", HARM)
def test_a_bad_source_is_named_at_any_depth(mpjoin, harm):
    store("a.h5", v=[1, 2])
    store("b.h5", v=[3, 4])
    concatenate("inner.h5", "a.h5", "b.h5")
    concatenate("outer.h5", "inner.h5", rows=4)
    assert values(mpjoin, "outer.h5") == [1, 2, 3, 4]
    damage, cause = HARM[harm]
    damage("b.h5")
    message = failure(mpjoin, SUM % "outer.h5")
    assert "b.h5" in message and cause in message


def test_mappings_of_any_shape_read_as_in_h5py(mpjoin):
    rows = 1000  # HDF5 1.10 takes minutes to open a strided mapping of 50,000 blocks
    with h5py.File("a.h5", "w") as f:
        f.create_dataset("line", data=np.arange(rows, dtype=">i4"), compression="gzip")
        f["grid"], f["one"] = np.arange(3 * rows).reshape(rows, 3), 77
    matrix = h5py.VirtualLayout((rows, 4), "i8")
    matrix[:, 1:] = h5py.VirtualSource("a.h5", "grid", (rows, 3))
    layout = h5py.VirtualLayout((3 * rows,), "i8")
    layout[slice(0, 2 * rows, 2)] = h5py.VirtualSource("a.h5", "line", (rows,))
    layout[slice(1, rows, 2)] = h5py.VirtualSource("a.h5", "grid", (rows, 3))[::2, 1]
    layout[slice(2 * rows, 2 * rows + 800)] = h5py.VirtualSource(".", "matrix", (rows, 4))[5:205]
    layout[-10:-7] = h5py.VirtualSource("a.h5", "line", (rows,))[[1, 2, 9]]
    layout[-1] = h5py.VirtualSource("a.h5", "one", ())
    with h5py.File("t.h5", "w") as f:
        f.create_virtual_dataset("matrix", matrix, fillvalue=-2)
        f.create_virtual_dataset("v", layout, fillvalue=-1)
    with h5py.File("t.h5") as f:
        want = [*f["v"][:-1].tolist(), 77]
    assert values(mpjoin, "t.h5") == want
    assert values(mpjoin, "t.h5", ranks=3, env={"MPJOIN_TEST_BLOCK": 1000}) == want


def test_a_source_that_lacks_a_member(mpjoin):
    store("a.h5", v=np.ones(2, [("x", "i8")]))
    concatenate("t.h5", "a.h5", dtype=[("x", "i8"), ("y", "i8")])
    assert "a.h5:v, a source" in mpjoin("convert t.h5", status=1).error


def test_a_dataset_that_is_its_own_source(mpjoin):
    concatenate("t.h5", "u.h5")
    concatenate("u.h5", "t.h5")
    assert "source of itself" in mpjoin("convert t.h5", status=1).error


def test_interleaved_sources_that_grow(mpjoin):
    store("even.h5", v=[0, 2, 4])
    store("odd.h5", v=[1, 3])
    every = hyperslab(0, 1, 1, ENDLESS)
    files = enumerate(("even.h5", "odd.h5"))
    unlimited("t.h5", *[(hyperslab(n, ENDLESS, 2, 1), file, "v", every) for n, file in files])
    assert values(mpjoin, "t.h5", ranks=2) == [0, 1, 2, 3, 4]
    store("odd.h5", v=[1])
    message = failure(mpjoin, "convert t.h5")
    assert "odd.h5:v, a source of the virtual dataset t.h5:/v, is too short" in message
    os.remove("even.h5")
    assert "even.h5" in mpjoin("aggregate t.h5", status=1).error


def test_a_numbered_series_has_no_gap(mpjoin):
    for n in range(4):
        store(f"5%-{n}.h5", v=[n, n])
    store("u.h5", **{f"parts/p{n}": [[n, n]] for n in (0, 1, 3)})
    pair = h5s.create_simple((2,))
    unlimited("t.h5", (hyperslab(0, ENDLESS, 2, 2), "5%%-%b.h5", "v", pair))
    unlimited("u.h5", (hyperslab(0, ENDLESS, 2, 2), ".", "parts/p%b", pair))
    assert values(mpjoin, "t.h5", ranks=2) == [0, 0, 1, 1, 2, 2, 3, 3]
    assert "parts/p2" in mpjoin("convert u.h5", status=1).error
    cut("5%-3.h5", 100)
    assert "5%-3.h5" in mpjoin("aggregate t.h5", status=1).error
    os.remove("5%-1.h5")
    assert "5%-1.h5" in mpjoin("aggregate t.h5", status=1).error


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.large
def test_more_sources_than_descriptors(ranks):
    store("first.h5", v=[5, 5])
    sources = [shutil.copy("first.h5", f"{n}.h5") for n in range(1200)]
    concatenate("long.h5", *sources)
    store("wide.h5", **{f"v{n}": h5py.ExternalLink(source, "v") for n, source in enumerate(sources)})
    limited = ["prlimit", "--nofile=100:100", PROGRAM]
    assert run([*limited, "aggregate", "long.h5", "--agg", "sum(v)"], ranks=ranks).out == "12000\n"
    assert run([*limited, "convert", "wide.h5"], ranks=ranks).rows == [["5"] * 1200] * 2
    os.remove(sources[1100])
    for table in "long.h5", "wide.h5":
        assert "cannot read 1100.h5" in run([*limited, "convert", table], ranks=ranks, status=1).error


def test_the_last_descriptors_give_the_sum_or_an_error():
    """Each level of virtual datasets keeps a file open, so some of these limits run out halfway down."""
    store("0.h5", v=[3, 4])
    for depth in range(1, 13):
        concatenate(f"{depth}.h5", f"{depth - 1}.h5")
    for limit in range(64, 0, -1):
        job = ["prlimit", f"--nofile={limit}:{limit}", PROGRAM, "aggregate", "12.h5", "--agg", "sum(v)"]
        result = run(job, status=None)
        if result.status:
            break
        assert result.out == "7\n"
    assert (result.status, result.out) == (1, "") and "Too many open files" in result.error


@pytest.mark.parametrize("variable", ["HDF5_VDS_PREFIX", "HDF5_EXT_PREFIX"])
def test_files_are_found_where_hdf5_finds_them(mpjoin, variable):
    for folder in "data", "moved":
        os.mkdir(folder)
    if variable == "HDF5_VDS_PREFIX":
        concatenate("data/t.h5", "/no/longer/there/a.h5")
    else:
        store("data/t.h5", v=h5py.ExternalLink("/no/longer/there/a.h5", "v"))
    os.symlink("../data/t.h5", "moved/t.h5")
    assert variable in mpjoin("convert data/t.h5", status=1).err
    store("data/a.h5", v=[1, 1])
    assert values(mpjoin, "moved/t.h5") == [1, 1]
    store("a.h5", v=[2, 2])
    assert values(mpjoin, "data/t.h5") == [1, 1]
    assert values(mpjoin, "moved/t.h5") == [2, 2]
    store("moved/a.h5", v=[3, 3])
    assert values(mpjoin, "data/t.h5", env={variable: "none:moved"}) == [3, 3]


def test_chains_of_links_to_groups(mpjoin):
    store("c.h5", **{"table/v": [1, 2]})
    store("b.h5", hop=h5py.ExternalLink("c.h5", "table"))
    store("a.h5", orders=h5py.ExternalLink("b.h5", "hop"))
    assert values(mpjoin, "a.h5") == values(mpjoin, "a.h5:/orders/v", ranks=2) == [1, 2]
    for name in "b.h5", "c.h5":
        assert name in mpjoin(f"convert a.h5 -o {name} --overwrite", status=2).error
    store("c.h5", other=[1])
    assert "c.h5:table: the object is absent" in mpjoin("convert a.h5", status=1).error
    os.remove("c.h5")
    for table in "a.h5", "a.h5:/orders", "a.h5:/orders/v":
        assert "cannot read c.h5" in mpjoin(f"aggregate {table}", status=1).error


def test_external_storage(mpjoin):
    write("data/a.bin", np.arange(3).tobytes())
    write("data/b.bin", np.arange(7, 9).tobytes())
    with h5py.File("data/t.h5", "w", userblock_size=512) as f:
        f.create_dataset("v", (4,), "i8", external=[("a.bin", 8, 16), ("b.bin", 0, h5py.h5f.UNLIMITED)])
    assert "HDF5_EXTFILE_PREFIX" in mpjoin("convert data/t.h5", status=1).err
    env = {"HDF5_EXTFILE_PREFIX": "${ORIGIN}"}
    assert values(mpjoin, "data/t.h5", env=env, ranks=2) == [1, 2, 7, 8]
    assert "b.bin" in mpjoin("convert data/t.h5 -o data/b.bin --overwrite", env=env, status=2).error
    cut("data/b.bin", 15)
    assert "b.bin is cut short" in mpjoin("convert data/t.h5", env=env, status=1).error


def test_a_source_of_an_unused_column_is_guarded_but_not_needed(mpjoin):
    store("a.h5", v=[1, 2])
    store(v=[3, 4])
    concatenate("t.h5", "a.h5", name="w")
    assert "a.h5" in mpjoin(SUM % "t.h5" + " -o a.h5 --overwrite", status=2).error
    os.remove("a.h5")
    assert mpjoin(SUM % "t.h5").out == "7\n"
    assert "a.h5" in mpjoin("convert t.h5", status=1).error


# ---- All three kinds are inputs like any other ----


def store_behind(kind):
    """Makes t.h5, whose column v lies in the file `behind`."""
    if kind == "external storage":
        write("behind", np.array([3, 4]).tobytes())
        with h5py.File("t.h5", "w") as f:
            f.create_dataset("v", (2,), "i8", external=[("behind", 0, 16)])
        return
    store("behind", v=[3, 4])
    if kind == "virtual source":
        concatenate("t.h5", "behind")
    else:
        store(v=h5py.ExternalLink("behind", "v"))


each_kind = pytest.mark.parametrize("kind", ["virtual source", "external link", "external storage"])


@each_kind
def test_a_file_that_is_short_or_missing(mpjoin, kind):
    store_behind(kind)
    cut("behind", -4)
    message = failure(mpjoin, SUM % "t.h5")
    assert "behind" in message and "cut short" in message
    os.remove("behind")
    message = failure(mpjoin, SUM % "t.h5")
    assert "behind" in message and "No such file" in message


@each_kind
def test_a_file_that_may_not_be_read(kind):
    store_behind(kind)
    os.chmod("behind", 0)
    as_a_user = [] if os.geteuid() else ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    message = run([*as_a_user, PROGRAM, "convert", "t.h5"], status=1).error
    assert "cannot read behind" in message and "Permission denied" in message


@each_kind
@pytest.mark.parametrize("ranks", [1, 2])
def test_a_file_that_changes_during_the_run(kind, ranks):
    store_behind(kind)
    job = "join pipe t.h5 --on v"
    message = change_during(job, lambda: os.replace(shutil.copy2("behind", "copy"), "behind"), ranks)
    assert "behind: the file was replaced" in message


@each_kind
def test_no_output_replaces_a_file(mpjoin, kind):
    store_behind(kind)
    os.symlink("behind", "alias")
    before = Path("behind").read_bytes()
    for option in "-o behind", "-o alias", "--stats behind", "--rejects behind":
        assert "the input behind" in mpjoin(f"convert t.h5 {option} --overwrite", status=2).error
    assert Path("behind").read_bytes() == before
