"""Writes a scientist's file for the benchmark: science.py LAYOUT ROWS PATH. It needs h5py.

`matrix` and `columns` hold the same particles, and `grid` temperatures as NetCDF packs them.
"""

import sys

import h5py
import numpy as np


def write_particles(file: h5py.File, rows: int, as_matrix: bool) -> None:
    positions = 100 * np.random.default_rng(1).random((rows, 3), "f4")
    file.update({"p": positions} if as_matrix else dict(zip("xyz", positions.T)))


def write_temperatures(file: h5py.File, rows: int) -> None:
    steps = max(1, rows // (180 * 360))
    axes = {"time": np.arange(steps), "lat": np.arange(-89.5, 90), "lon": np.arange(360.0)}
    values = np.random.default_rng(1).integers(-4000, 4000, [len(axis) for axis in axes.values()], "i2")
    t2m = file.create_dataset("t2m", data=values, chunks=(min(8, len(values)), 90, 180))
    for dimension, (name, axis) in zip(t2m.dims, axes.items()):
        file.create_dataset(name, data=axis).make_scale(name)
        dimension.attach_scale(file[name])
    t2m.attrs.update(scale_factor=0.01, add_offset=273.15, _FillValue=np.int16(-32767))


if __name__ == "__main__":
    layout, count, path = sys.argv[1:]
    with h5py.File(path, "w") as output:
        if layout in ("matrix", "columns"):
            write_particles(output, int(count), layout == "matrix")
        else:
            write_temperatures(output, int(count))
