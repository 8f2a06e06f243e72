"""What an HDF5 column means: its attributes, its exact/ twin, and its namesakes in other files."""

from decimal import Decimal, localcontext
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import read, write
from test_hdf5 import failure, store


def store_with_attributes(**columns):
    with h5py.File("t.h5", "w", track_order=True) as f:
        for name, (values, attributes) in columns.items():
            f[name] = values
            f[name].attrs.update(attributes)


# ---- Attributes ----


def test_fill_values_of_every_type(mpjoin):
    top, least = 2**64 - 1, -(2**63)
    store_with_attributes(
        i=(np.array([-1, 127, 3], ">i1"), {"_FillValue": np.int8(-1), "missing_value": [3.0, 127.5, 999]}),
        u=(np.array([top, top - 1, 0], "u8"), {"_FillValue": np.uint64(top), "missing_value": -2}),
        l=(np.array([least, least + 1, 5]), {"missing_value": [least + 1]}),
        h=(np.array([0.1, 0.2, np.inf], "f2"), {"missing_value": [0.1, np.inf]}),
        f=(np.array([-999.9, 9.96921e36, 1.5], "f4"), {"missing_value": -999.9, "_FillValue": 9.96921e36}),
        d=(np.array([1e20, np.float32(1e20), 2]), {"_FillValue": np.float32(1e20)}),
        t=([-9, 1, 2], {"missing_value": "-9"}),
        s=(["none", "a", "b"], {"_FillValue": "none"}),
    )
    assert list(zip(*mpjoin("convert t.h5").rows)) == [
        ("", "127", ""),
        ("", str(top - 1), "0"),
        (str(least), "", "5"),
        ("", "0.2", ""),
        ("", "", "1.5"),
        ("", "", "2"),
        ("", "1", "2"),
        ("", "a", "b"),
    ]
    counts = ",".join(f"count({name})" for name in "iulhfdt")
    assert mpjoin(f"aggregate t.h5 --agg '{counts}'").rows == [list("1221112")]


@pytest.mark.parametrize(
    "kind, scale, offset",
    [("i2", np.float32(0.01), 273.15), ("i8", 0.0018501293483403683, -1e30), ("f4", -2, np.float16(0.1))],
)
def test_scaling_is_exact_in_every_use(mpjoin, kind, scale, offset):
    stored = np.arange(2000) % 700 - 300
    store_with_attributes(v=(stored.astype(kind), dict(scale_factor=scale, add_offset=offset, _FillValue=7)))
    with localcontext() as context:
        context.prec = 80
        want = [None if n == 7 else int(n) * Decimal(str(scale)) + Decimal(str(offset)) for n in stored]
        total = sum(filter(None, want))
        texts = ["" if n is None else f"{n.normalize():f}" for n in want]
    assert mpjoin("convert t.h5").out.splitlines() == texts
    assert Decimal(mpjoin("aggregate t.h5 --agg 'sum(v)'", ranks=2).out) == total
    assert dict(mpjoin("aggregate t.h5 --by v").rows) == {text: str(texts.count(text)) for text in texts}


def test_fill_value_of_a_compound(mpjoin):
    rows = np.array([(1, 2.5), (2, 1)], [("a", "i4"), ("b", "f8")])
    store_with_attributes(t=(rows, {"_FillValue": rows[0]}))
    assert mpjoin("convert t.h5").rows == [["", ""], ["2", "1"]]


def test_a_bad_attribute_matters_only_when_used(mpjoin):
    store_with_attributes(a=([1], {}), b=([1], {"scale_factor": [1, 2]}))
    assert mpjoin("convert t.h5 --select a").out == "1\n"
    assert "scale_factor of /b is not one finite number" in mpjoin("convert t.h5", status=1).error


# ---- Twins ----


def replace(f, name, values):
    del f[name]
    f[name] = values


# How the file is edited, and what the message says then.
EDITS = {
    "a float": (lambda f: f["v"].__setitem__(1500, 5), "row 1501: /v"),
    "to missing": (lambda f: f["v"].__setitem__(0, np.nan), "row 1: /v"),
    "an integer": (lambda f: f["n"].__setitem__(1999, 5), "row 2000: /n"),
    "reordered": (lambda f: replace(f, "v", f["v"][:][::-1]), "row 1: /v"),
    "resized": (lambda f: [replace(f, name, f[name][:9]) for name in "vn"], "t.h5: /v"),
    "made text": (lambda f: replace(f, "n", [b"1"] * 2000), "t.h5: /n"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_stale_twin_stops_the_job(mpjoin, edit):
    write("in.csv", "v,n\n" + "".join(f"{n}.50,{n}.0\n" for n in range(2000)))
    mpjoin("convert in.csv -o t.h5")
    change, place = EDITS[edit]
    with h5py.File("t.h5", "r+") as f:
        change(f)
    message = failure(mpjoin, "convert t.h5 --rejects bad.csv")
    assert place in message and f'del file["/exact{place[-2:]}"]' in message
    with h5py.File("t.h5", "r+") as f:
        del f["/exact/v"], f["/exact/n"]
        want = np.nansum(f["v"][:])
    assert float(mpjoin("aggregate t.h5 --agg 'sum(v)'").out) == want


def test_an_unused_stale_twin_does_no_harm(mpjoin):
    write("in.csv", "k,v\nx,1.50\n2,2.50\n")
    mpjoin("convert in.csv -o t.h5")
    with h5py.File("t.h5", "r+") as f:
        f["v"][0] = 9
    assert mpjoin("aggregate t.h5 --agg 'sum(k)' --rejects bad.csv").out == "2\n"
    assert read("bad.csv").endswith(",x\t9\n")


# ---- Columns that cannot be opened ----


def test_a_column_that_cannot_be_opened_matters_only_when_used(mpjoin):
    odd = np.array([1, 2], ">u2")
    store(v=["1", "x"], soft=h5py.SoftLink("/nowhere"), far=h5py.ExternalLink("gone.h5", "v"), odd=odd)
    known = bytes([0x10, 1, 0, 0, 2, 0, 0, 0])  # that type's version, class, byte order and size
    whole = Path("t.h5").read_bytes()
    assert whole.count(known) == 1
    write("t.h5", whole.replace(known, b"\x1f" + known[1:]))
    assert mpjoin("aggregate t.h5 --agg 'sum(v)' --rejects bad.csv", ranks=2).out == "1\n"
    assert "/soft is a broken link" in failure(mpjoin, "convert t.h5")
    assert "gone.h5" in mpjoin("convert t.h5 --select far", status=1).error
    assert "/odd is damaged" in mpjoin("convert t.h5 --select odd", status=1).error


# ---- Several files ----


@pytest.mark.parametrize("ranks", [1, 3])
def test_files_are_matched_by_name(mpjoin, ranks):
    store("1.h5", k=["a"], v=[1])
    store("2.h5", t=np.array([(b"x", 8, b"b")], [("note", "S1"), ("V", "i2"), ("k", "S1")]))
    assert mpjoin("convert '*.h5' --select 2,k", ranks=ranks).out == "1\ta\n8\tb\n"
    refused = mpjoin("convert '*.h5'", ranks=ranks, status=1)
    assert '1.h5 has no column "note"' in refused.error and "--missing-columns null" in refused.err
    store("3.h5", V=[3], v=[4])
    got = mpjoin("convert '*.h5' --missing-columns null --format csv", ranks=ranks)
    assert got.out == "k,v,note,V\na,1,,\nb,8,x,\n,4,,3\n"
    got = mpjoin("aggregate '*.h5' --columns a,b,c,d --agg 'sum(b), count(d)' --missing-columns null")
    assert got.out == "13\t1\n"
