"""Random jobs on floats, times, integers and booleans give the typed model's result, however they are run.

The ways to run a job are those of test_properties.py. To save time, only the odd ones of its seeds are used.
"""

import datetime
import math
import os
import re
from decimal import Decimal
from fractions import Fraction
from typing import Callable, NamedTuple

import h5py
import model
import numpy
import pytest
import test_properties
import typed_model as typed
from conftest import SEEDS, write
from draw import MISSING, Draw, Table
from test_properties import assert_same, named
from typed_model import DAY, SECOND, Cell

runs = test_properties.runs


@pytest.fixture(params=[seed for seed in SEEDS if seed % 2])
def seed(request):
    return request.param


@pytest.fixture
def draw(request, seed):
    draw = Draw(request.node.name)
    if seed % 12 == 11:
        draw.scale = int(os.environ.get("MPJOIN_SCALE", 20))
    return draw


INTEGERS = ["i1", "u1", "i2", ">i4", "u4", "i8", "i8", "u8"]
WORDS = ["", "NA", "null", "a", "A", "ab", "b c", "é", "日本", "z" * 15, "z" * 16, "z" * 16 + "a", "long" * 30]

# ---- Columns ----


class Column(NamedTuple):
    type: str
    cell: Callable  # gives the next cell
    dtype: str = None  # in HDF5; a column without one holds text fields


def with_gaps(draw, cell, gaps):
    """The first cell is never missing, so the first rows leave no doubt about the column's kind."""
    rate, first = draw.choice([0, 0.02, 0.02, 0.4]), [cell()]
    return lambda: first.pop() if first else Cell(draw.choice(gaps), None) if draw.chance(rate) else cell()


def field_column(draw, type, cell):
    return Column(type, with_gaps(draw, cell, MISSING))


def float_cell(value, dtype):
    with numpy.errstate(over="ignore", under="ignore"):
        stored = numpy.dtype(dtype).type(value)
    return Cell(typed.lay_out(numpy.format_float_scientific(stored)), float(stored))


def floats(draw, dtype):
    limits = numpy.finfo(dtype)
    least, most = limits.minexp - limits.nmant, limits.maxexp
    big = [math.ldexp(draw.random(), draw.randint(0, most - 1)) for _ in range(2)]
    centre = draw.randint(least + 40, most - 40)
    kinds = [
        lambda: draw.randint(0, 9),
        lambda: draw.randint(0, 99999) / 100,
        lambda: draw.random(),
        lambda: math.ldexp(draw.random(), draw.randint(least, most)),
        lambda: math.ldexp(draw.random(), centre + draw.randint(-40, 40)),
        lambda: math.ldexp(draw.randrange(2 ** draw.randint(1, limits.nmant + 2)), least),  # subnormal
        lambda: draw.choice([*big, *big, draw.random()]),  # the large ones cancel
        lambda: draw.choice([2.0**53, 1, 1, 0.5, 2.0**-60]),  # sums fall on and beside ties
    ]
    edges = [0.0, 0.0, 1e-6, 1e-7, 1e21, 9.999999999999999e20, 9.999999999999999e-7, 0.1, 1e15, 1e23]
    edges += [float(limits.max), float(limits.tiny), math.ldexp(1, least)] + [math.inf] * draw.chance(0.4)
    usual, rate, signs = draw.choice(kinds), draw.choice([0, 0.01, 0.3]), draw.choice([[1.0], [1.0, -1.0]])

    def cell():
        value = draw.choice([1, -1]) * draw.choice(edges) if draw.chance(rate) else usual()
        return float_cell(value * draw.choice(signs), dtype)

    return Column("float", with_gaps(draw, cell, [""]), dtype)


def integers(draw):
    dtype = draw.choice(INTEGERS)
    limits = numpy.iinfo(dtype)
    low, high = draw.choice([(0, 9), (limits.min, limits.max), (limits.max - 3, limits.max)])

    def cell():
        value = draw.choice([limits.min, limits.max]) if draw.chance(0.02) else draw.randint(low, high)
        return Cell(str(value), Fraction(value))

    return Column("number", cell, dtype)


def booleans(draw):
    rate = draw.choice([0.05, 0.5, 0.9])
    return Column("boolean", lambda: Cell("1", True) if draw.chance(rate) else Cell("0", False), "?")


def number_fields(draw, texts):
    return field_column(draw, "number", lambda: Cell(text := texts(), model.number(text)))


def calendar(draw):
    """A function that gives days: a few around a leap day or the epoch, or centuries of them."""
    centre, reach = draw.choice([((2024, 2, 29), 2), ((1970, 1, 1), 3), ((2000, 1, 1), 350 * 365)])
    return lambda: datetime.date(*centre).toordinal() + draw.randint(-reach, reach)


DATE_SPELLINGS = [
    lambda d: d.isoformat(),
    lambda d: d.isoformat(),
    lambda d: f"{d.year}/{d.month}/{d.day}",
    lambda d: f"{d.year}年{d.month}月{d.day}日",
    lambda d: f"{d.day} {d:%b %Y}",
    lambda d: f"{d:%d-%b-%Y}".upper(),
    lambda d: f"{d:%B} {d.day}, {d.year}",
    lambda d: f"{d:%a, %d %b %Y}",
    lambda d: f"{d:%d.%m.%Y}",
]


def dates(draw, days):
    spellings = draw.some(DATE_SPELLINGS, 1, 3)

    def cell():
        day = days()
        return Cell(draw.choice(spellings)(datetime.date.fromordinal(day)), day, day)

    return field_column(draw, "date", cell)


def timestamps(draw, days):
    spellings, clocks = draw.some(DATE_SPELLINGS, 1, 2), draw.some(["minutes", "12", "seconds", "iso"], 1, 3)
    places, hours = draw.some(range(10), 1, 3), draw.choice([range(24), [0, 12, 23]])
    offsets = draw.some([None, 0, 120, -480, 345, -210], 1, 3)

    def cell():
        day, clock, hour, minute = days(), draw.choice(clocks), draw.choice(hours), draw.choice([0, 5, 59])
        date = datetime.date.fromordinal(day)
        value = day * DAY + (hour * 60 + minute) * 60 * SECOND
        text = f"{date}T" if clock == "iso" else draw.choice(spellings)(date) + " "
        if clock == "12":
            return Cell(f"{text}{hour % 12 or 12}:{minute:02} {'AP'[hour >= 12]}M", value, day)
        text += f"{hour:02}:{minute:02}"
        if clock == "minutes":
            return Cell(text, value, day)
        second, digits = draw.choice([0, 7, 59]), draw.choice(places)
        fraction = draw.choice([0, 1, 10**digits - 1, draw.randrange(10**digits)]) % 10**digits
        text += f":{second:02}" + f".{fraction:0{digits}}" * bool(digits)
        value += second * SECOND + fraction * 10 ** (9 - digits)
        offset = draw.choice(offsets) if clock == "iso" else None
        if offset is not None:
            text += f"{'+-'[offset < 0]}{abs(offset) // 60:02}:{abs(offset) % 60:02}" if offset else "Z"
            value -= offset * 60 * SECOND
        return Cell(text, value, day)

    return field_column(draw, "timestamp", cell)


def words(draw):
    """Missing words are text here, but rare enough to leave the column's kind alone."""
    vocabulary, first = draw.some(WORDS, 2, 8) + [f"w{n}" for n in range(draw.choice([1, 300]))], ["first"]
    return Column("text", lambda: Cell(word := first.pop() if first else draw.choice(vocabulary), word))


def listed(type, cells, dtype=None):
    return Column(type, iter(cells).__next__, dtype)


# ---- Tables ----


class Source(NamedTuple):
    path: str
    table: Table
    columns: dict  # of expressions
    places: list  # how a message names each row


def save(draw, name, size, columns, hdf5=False):
    """Writes HDF5 if a column needs that, and else mostly text."""
    serials = (Cell(f"r{n}", f"r{n}") for n in range(size))
    columns = {f"{name}_row": listed("text", serials)} | columns
    rows = [{title: column.cell() for title, column in columns.items()} for _ in range(size)]
    if hdf5 or any(column.dtype for column in columns.values()) or draw.chance(0.2):
        path, places = f"{name}.h5", [f"{name}.h5: row {n + 1}: " for n in range(size)]
        with h5py.File(path, "w", track_order=True) as file:
            for title, column in columns.items():
                chunks = (draw.choice([7, 500]),) if size > 500 and draw.chance(0.3) else None
                file.create_dataset(title, data=array(draw, column, [r[title] for r in rows]), chunks=chunks)
    else:
        fields = [{title: cell.text for title, cell in row.items()} for row in rows]
        path, lines = draw.save(name, Table(list(columns), fields))
        places = [f"{file}:{line}: " for file, line in lines]
    expressions = {title: typed.column(title, c.type, not c.dtype) for title, c in columns.items()}
    return Source(path, Table(list(columns), rows), expressions, places)


def array(draw, column, cells):
    if not column.dtype:
        return numpy.array([cell.text.encode() for cell in cells], draw.choice(["S", h5py.string_dtype()]))
    if column.type == "float":
        return numpy.array([math.nan if cell.value is None else cell.value for cell in cells], column.dtype)
    return numpy.array([int(cell.value) for cell in cells], column.dtype)


def size(draw):
    return max(draw.size() // (4 if draw.scale > 1 else 1), 1)


def mixed(draw, prefix="", native=None):
    """Columns of every type. Only HDF5 has the native ones."""
    days = calendar(draw)
    columns = {
        "word": words(draw),
        "n": number_fields(draw, draw.numbers(missing=False)),
        "day": dates(draw, days),
        "at": timestamps(draw, days),
        "until": timestamps(draw, days),
    }
    if draw.chance(0.7) if native is None else native:
        columns |= {"i": integers(draw), "b": booleans(draw), "f": floats(draw, "f8")}
        columns |= {"g": floats(draw, draw.choice(["f4", "f4", "f8"]))}
    return {prefix + name: column for name, column in columns.items()}


# ---- Expressions ----


class Writer:
    """Draws expressions of a given type over the columns of some tables."""

    def __init__(self, draw, *tables):
        self.draw = draw
        self.columns = [column for table in tables for column in table]
        self.home = {column.text: n for n, table in enumerate(tables) for column in table}

    def column(self, *types):
        return self.draw.choice([column for column in self.columns if column.type in types] or [None])

    def sure(self, type, depth):
        """An expression that has its type wherever it stands."""
        value = self.of(type, depth)
        return typed.cast(value, type) if value.field else value

    def of(self, type, depth=2):
        if depth <= 0 or self.draw.chance(0.3):
            column = self.column(type)
            if column:
                return column
            if type == "float":
                return typed.cast(self.column("number"), type)
        return self.draw.choice(getattr(self, type + "s")(max(depth - 1, 0)))()

    def any(self, depth=2):
        types = ["boolean", "number", "float", "float", "date", "timestamp", "interval", "text"]
        return self.of(self.draw.choice(types), depth)

    def constant(self):
        return typed.number(self.draw.choice(["0", "1", "2", "3", "-7", "0.5", "100", "1e20", "0.001"]))

    def arithmetic(self, a, b):
        return typed.arithmetic(self.draw.choice("+-*/"), *self.draw.sample([a, b], 2))

    def numbers(self, depth):
        return [
            lambda: self.arithmetic(self.of("number", depth), self.of("number", depth)),
            lambda: self.arithmetic(self.of("number", depth), self.constant()),
            lambda: self.arithmetic(self.of("boolean", depth), self.of("number", depth)),
            lambda: typed.arithmetic("-", self.of("date", depth), self.of("date", depth)),
            lambda: typed.year(self.of(self.draw.choice(["date", "timestamp"]), depth)),
            lambda: typed.coalesce(self.sure("number", depth), self.constant()),
        ]

    def floats(self, depth):
        def either():  # times 1, since the manual does not say whether coalesce copies or computes
            value = typed.coalesce(self.of("float", depth), self.of("float", depth))
            return typed.arithmetic("*", value, typed.number("1"))

        return [
            lambda: self.arithmetic(self.of("float", depth), self.of("float", depth)),
            lambda: self.arithmetic(self.of("float", depth), self.of("number", depth)),
            lambda: self.arithmetic(self.of("float", depth), self.constant()),
            lambda: typed.minus(self.of("float", depth)),
            lambda: typed.cast(self.of("number", depth), "float"),
            either,
        ]

    def dates(self, depth):
        days = typed.number(self.draw.choice(["0", "1", "30", "366", "-1"]))
        return [
            lambda: typed.arithmetic(self.draw.choice("+-"), self.of("date", depth), days),
            lambda: typed.date(self.of("timestamp", depth)),
            lambda: typed.cast(self.of(self.draw.choice(["date", "timestamp"]), depth), "date"),
            lambda: typed.coalesce(self.sure("date", depth), self.sure("date", depth)),
        ]

    def timestamps(self, depth):
        type = self.draw.choice(["date", "timestamp"])
        return [
            lambda: typed.arithmetic(self.draw.choice("+-"), self.of(type, 0), self.of("interval")),
            lambda: typed.cast(self.of(type, depth), "timestamp"),
            lambda: typed.coalesce(self.sure("timestamp", depth), self.sure("timestamp", depth)),
        ]

    def intervals(self, _):
        return [lambda: typed.arithmetic("-", self.of("timestamp", 0), self.of("timestamp", 0))]

    def texts(self, depth):
        type = self.draw.choice(["date", "timestamp"])
        return [
            lambda: typed.cast(self.of(self.draw.choice([type, "number", "text"]), depth), "text"),
            lambda: typed.cast(self.of("float", 0), "text"),
        ]

    def booleans(self, depth):
        draw, sign = self.draw, self.draw.choice(list(model.COMPARISONS))
        day = datetime.date(*draw.choice([(2024, 2, 29), (1970, 1, 1)])).toordinal()
        time = day * DAY + draw.choice([0, 12 * 3600 * SECOND, DAY - 1])
        moment = typed.constant(f"'{typed.SHOW['timestamp'](time)}'", "timestamp", time)

        def pair(*types):
            a, b = (self.of(draw.choice(types), depth) for _ in range(2))
            if a.copy and b.copy and self.home[a.text] != self.home[b.text]:  # these would match as keys do
                a, b = (typed.cast(side, side.type) if side.field else side for side in (a, b))
            if a.field != b.field and "timestamp" in (a.type, b.type):  # a field takes the other's type
                a, b = (typed.cast(side, side.type) if side.field else side for side in (a, b))
            return typed.compare(sign, a, b)

        def against_constant():
            a = self.of(draw.choice(["number", "float"]), depth)
            if a.type == "float" and a.copy:  # the manual does not say in how many bits a float32 compares
                return typed.compare(sign, a, typed.number(draw.choice(["0", "1", "-7", "0.5", "100"])))
            return typed.compare(sign, a, self.constant())

        def logic():
            a, b = self.of("boolean", depth), self.of("boolean", depth)
            word = draw.choice(["and", "or", "not"])
            return typed.negation(a) if word == "not" else typed.connective(word, a, b)

        return [
            lambda: pair("number", "float"),
            lambda: pair("date", "timestamp"),
            against_constant,
            lambda: typed.compare_by_day(sign, self.of(draw.choice(["date", "timestamp"]), depth), day),
            lambda: typed.compare(sign, self.of("timestamp", depth), moment),
            lambda: typed.is_null(self.of(draw.choice(["number", "float", "timestamp"]), depth), sign < "="),
        ] + [logic] * 3 * bool(depth)

    def group(self):
        """Computed floats are left out: two of them can differ and print alike."""
        type = self.draw.choice(["boolean", "number", "date", "timestamp", "interval"])
        return self.draw.choice(
            [self.draw.choice(self.columns), self.of(type, 1), typed.year_month(self.of("timestamp", 1))]
        )

    def total(self):
        function = self.draw.choice(["sum", "sum", "avg", "min", "max", "min", "max", "count"])
        types = ["float", "float", "number"]
        types += ["boolean"] * (function not in ("min", "max"))
        types += ["date", "timestamp", "text"] * (function not in ("sum", "avg"))
        type = self.draw.choice(types)
        return typed.total(function, self.of(type, self.draw.choice([0, 0, 2]) * (type != "text")))

    def where(self, arguments, rows):
        if self.draw.chance(0.5):
            return rows
        condition = self.of("boolean", 3)
        arguments += ["--where", condition.text]
        return model.where(rows, condition)


# ---- Results ----


@pytest.fixture
def expect(mpjoin, runs, draw):
    """Checks a job's printed result and, through HDF5, the bits of its floats. One of them is run in
    every way. The manual gives no sign to a total of zero, but all runs must agree on one."""

    def check(arguments, columns, rows):
        want = model.text_output([cell.text for cell in row] for row in rows)
        floats = [n for n, column in enumerate(columns) if column.type == "float"]
        to_hdf5, seen = [*arguments, "-o", "out.h5", "--overwrite"], set()
        bits_vary = floats and draw.chance(0.5)

        def once(words):
            print("mpjoin", *map(repr, words))
            yield mpjoin(*words)

        def bits(value):
            if value is None or math.isnan(value):
                return "missing"
            return (value + 0.0 if arguments[0] == "aggregate" else value).hex()

        for result in (once if bits_vary else runs)(arguments):
            assert_same(result.out, want)
        for _ in (runs if bits_vary else once)(to_hdf5) if floats and rows else []:
            with h5py.File("out.h5") as file:
                datasets = [file[name] for name in file["/"] if name != "exact"]
                stored = {n: datasets[n][:] for n in floats}
            for n, values in stored.items():
                got = "\n".join(map(bits, values.tolist()))
                assert_same(got, "\n".join(bits(row[n].value) for row in rows))
            seen.add(b"".join(values.tobytes() for values in stored.values()))
        assert len(seen) <= 1

    return check


def expect_totals(draw, expect, arguments, rows, by, totals):
    arguments += ["--agg", named(totals, "t")] + ["--by", named(by, "g")] * bool(by)
    rows = typed.totals(rows, by, totals)
    rankable = [len(by) + n for n, total in enumerate(totals) if total.type != "text"]
    if by and rankable and draw.chance(0.4):
        count, order, ascending = draw.choice([1, 3, 50]), draw.choice(rankable), draw.chance(0.4)
        per = draw.some(range(len(by)), 0, len(by) - 1)
        arguments += ["--top", count, "--order", order + 1] + ["--ascending"] * ascending
        arguments += ["--per", ",".join(str(i + 1) for i in per)] * bool(per)
        rows = typed.top(rows, count, order, per, ascending)
    expect(arguments, by + totals, rows)


def test_filter_and_select(draw, expect):
    source = save(draw, "in", size(draw), mixed(draw))
    writer, arguments = Writer(draw, source.columns.values()), ["convert", source.path]
    rows = writer.where(arguments, source.table.rows)
    columns = draw.some(writer.columns, 1, 4) + [writer.any(3) for _ in range(8)]
    expect(arguments + ["--select", named(columns, "s")], columns, typed.select(rows, columns))


def test_totals(draw, expect):
    source = save(draw, "in", size(draw), mixed(draw))
    writer, arguments = Writer(draw, source.columns.values()), ["aggregate", source.path]
    rows = writer.where(arguments, source.table.rows)
    by = [writer.group() for _ in range(draw.randint(0, 2))]
    expect_totals(draw, expect, arguments, rows, by, [writer.total() for _ in range(draw.randint(1, 8))])


def test_float_sums(draw, expect):
    columns = {f"f{n}": floats(draw, dtype) for n, dtype in enumerate(["f8", "f8", "f8", "f8", "f4", "f4"])}
    source = save(draw, "in", size(draw), columns | {"word": words(draw)})
    values = [source.columns[name] for name in columns]
    totals = [typed.total("sum", value) for value in values]
    totals += [typed.total(function, draw.choice(values)) for function in ("avg", "min", "max")]
    totals += [typed.total("sum", typed.arithmetic("*", *draw.sample(values, 2)))]
    by = [source.columns["word"]] * draw.chance(0.6)
    expect_totals(draw, expect, ["aggregate", source.path], source.table.rows, by, totals)


def test_topn(draw, expect):
    source = save(draw, "in", size(draw), mixed(draw))
    writer, arguments = Writer(draw, source.columns.values()), ["topn", source.path]
    order = writer.column("number", "float", "date", "timestamp").text
    count, ascending = draw.choice([1, 2, 10, 700]), draw.chance(0.4)
    per = draw.some([name for name in source.columns if name != "in_row"], 0, 2)
    arguments += ["--order", order, "--top", count] + ["--ascending"] * ascending
    arguments += ["--per", ",".join(per)] * bool(per)
    rows = [row for row in writer.where(arguments, source.table.rows) if row[order].value is not None]
    columns = writer.columns
    if draw.chance(0.4):
        columns = [columns[0], writer.any(), writer.any()]
        arguments += ["--select", named(columns, "s")]
    expect(arguments, columns, typed.select(typed.top(rows, count, order, per, ascending), columns))


# ---- Joins ----

KEY_PAIRS = [
    ("i8", "i8"),
    ("i2", "u8"),
    ("i8", "u8"),
    ("f8", "f8"),
    ("f4", "f4"),
    ("i4", "f8"),
    ("?", "?"),
    ("i8", None),
    ("u8", None),
    ("i2", None),
    ("f8", None),
    ("f4", None),
]


class Keys:
    """The keys of two tables, of which at least one is typed. A dtype of None stands for text fields."""

    def __init__(self, draw, count):
        self.draw, self.dtypes = draw, draw.sample(draw.choice(KEY_PAIRS), 2)
        kinds = {numpy.dtype(dtype).kind for dtype in self.dtypes if dtype}
        if kinds == {"b"}:
            self.values = [False, True]
        elif kinds == {"f"}:
            dtype = self.dtypes[0] or self.dtypes[1]
            values = [n / 10 for n in range(-3, count)] + [1e-7, 1e21, 1e-44] + [math.inf] * all(self.dtypes)
            self.values = [float_cell(value, dtype).value for value in values]
        else:
            edges = [2**53, 2**53 + 1, 2**63 - 1, 2**63, -(2**63), 2**64 - 1] * ("f" not in kinds)
            self.values = [*range(-2, count), *edges]

    def cell(self, side, value):
        """The value as a key of one side, or None if its type cannot hold it."""
        draw, dtype, other = self.draw, self.dtypes[side], self.dtypes[1 - side]
        if dtype is None:
            plain = float_cell(value, other).text if other[0] == "f" else str(value)
            digits = format(Decimal(plain), "f")
            spellings = [digits + ("0" if "." in digits else ".0"), re.sub("^(-?)", r"\g<1>00", digits)]
            return Cell(draw.choice([plain, plain, digits + "e0", *spellings]), value)
        if dtype == "?":
            return Cell(str(int(value)), value)
        if dtype[0] == "f":
            return float_cell(-0.0 if value == 0 and draw.chance(0.5) else value, dtype)
        return Cell(str(value), value) if numpy.iinfo(dtype).min <= value <= numpy.iinfo(dtype).max else None

    def column(self, side, size=None):
        """A column of `size` keys that repeat, or else of distinct keys; and its length."""
        draw, dtype = self.draw, self.dtypes[side]
        values = [value for value in self.values if self.cell(side, value)]
        values = draw.sample(values, len(values) * 4 // 5)
        cells = [self.cell(side, value) for value in (draw.choices(values, k=size) if size else values)]
        strays = ["", "\\N", "NA", "K7", "7x", "0.123"] if dtype is None else [""] * (dtype[0] == "f")
        for text in draw.some(strays, 0, 6):
            cells.insert(draw.randint(1, len(cells)), Cell(text, None))
        type = "text" if dtype is None else {"?": "boolean", "f": "float"}.get(dtype[0], "number")
        return listed(type, cells, dtype), size or len(cells)


def keyed(draw, name, prefix, keys, side, size=None):
    """Saves a table with the keys k0, k1, ... Returns it, and its other columns."""
    columns = {}
    for n, key in enumerate(keys):
        columns[f"{prefix}k{n}"], size = key.column(side, size)
    native = None if any(column.dtype for column in columns.values()) else draw.chance(0.3)
    source = save(draw, name, size, columns | mixed(draw, prefix, native))
    return source, [column for title, column in source.columns.items() if title not in columns]


@pytest.mark.parametrize("kinds", ["inner semi anti", "left right full"], ids=["inner", "outer"])
def test_join(draw, expect, seed, kinds):
    how = kinds.split()[seed // 2 % 3]
    keys = [Keys(draw, draw.choice([10, 300])), Keys(draw, 2)][: draw.choice([1, 1, 2])]
    left, ours = keyed(draw, "l", "", keys, 0, size(draw))
    most = max(2000 * len(keys[0].values) // len(left.table.rows), 1)  # or the result would be huge
    right, theirs = keyed(draw, "r", "r", keys, 1, min(size(draw), most))
    on = [(f"k{n}", f"rk{n}") for n in range(len(keys))]
    arguments = ["join", left.path, right.path, "--on", ",".join(map("=".join, on)), "--how", how]
    writer = Writer(draw, ours, *[theirs] * (how not in ("semi", "anti")))
    rows = writer.where(arguments, typed.join(left.table, right.table, on, how))
    # A key may come from either side, so only its print is checked.
    shown = [left.columns[name]._replace(type="text") for name, _ in on]
    columns = [ours[0], *shown, *writer.columns[1:]]
    if draw.chance(0.6):
        columns = [*shown, *draw.some(writer.columns, 1, 4), writer.any(), writer.any(), writer.any()]
        arguments += ["--select", named(columns, "s")]
    expect(arguments, columns, typed.select(rows, columns))


def test_missing_floats_are_stored_alike(mpjoin):
    """Processors and kernels make different NaNs, which must not reach the output."""
    write("l.csv", "k,x\na,1\na,NA\n")
    write("r.csv", "k,y\na,1e300\n")
    job = "join l.csv r.csv --on k -o out.h5 --overwrite --select"
    items = "cast(x as double) / 0 as a, cast(y as double) * y * 0 as b"
    stored = set()
    for strategy in "broadcast", "repartition":
        mpjoin(f"{job} '{items}' --strategy {strategy}")
        with h5py.File("out.h5") as file:
            stored.update(hex(bits) for name in "ab" for bits in file[name][:].view("u8"))
    assert len(stored) == 1, stored


@pytest.mark.parametrize("totals", ["before", "after"])
def test_lookup(draw, expect, totals):
    """Totals of the input's columns alone can be taken before the lookup; the others only after it."""
    keys, unmatched = [Keys(draw, draw.choice([5, 300]))], draw.choice(["skip", "keep"])
    source, ours = keyed(draw, "in", "", keys, 0, size(draw))
    lookup, theirs = keyed(draw, "items", "r", keys, 1)
    arguments = ["aggregate", source.path, "--join", lookup.path, "--on", "k0=rk0", "--unmatched", unmatched]
    rows = typed.join(source.table, lookup.table, [("k0", "rk0")], "inner" if unmatched == "skip" else "left")
    if totals == "after":
        of_totals = of_groups = Writer(draw, ours, theirs)
    else:
        of_totals, of_groups = Writer(draw, ours), Writer(draw, theirs)
    rows = draw.choice([of_totals, of_groups]).where(arguments, rows)
    by = [of_groups.group() for _ in range(draw.choice([0, 1, 1, 2]))]
    expect_totals(draw, expect, arguments, rows, by, [of_totals.total() for _ in range(draw.randint(1, 6))])


# ---- Failures ----


def fragile(draw):
    """A column, cells that spoil it, and a function that makes an expression which stops at those."""
    numbers = number_fields(draw, draw.numbers(missing=False))
    truths = field_column(draw, "boolean", lambda: draw.choice([Cell("true", True), Cell("false", False)]))
    finite = Column("float", lambda: float_cell(draw.uniform(-9, 9), "f8"), "f8")
    whole = number_fields(draw, lambda: str(draw.randint(-99, 99)))
    day = datetime.date(2024, 2, 29).toordinal()

    def cast(column, type, *texts):
        return column, [Cell(text, typed.Stop) for text in texts], lambda raw: typed.cast(raw, type)

    def shift(raw):
        return typed.arithmetic("+", typed.constant("cast('2024-02-29' as date)", "date", day), raw)

    return draw.choice(
        [
            cast(numbers, "number", "12x", "abc", "1.2.3"),
            cast(numbers, "float", "12x", "1e", "--1"),
            cast(dates(draw, calendar(draw)), "date", "2023-02-29", "31.6.2017", "soon"),
            cast(timestamps(draw, calendar(draw)), "timestamp", "2024-01-01 25:00", "2024-13-01 10:00"),
            cast(truths, "boolean", "maybe", "truer"),
            (finite, [float_cell(math.inf, "f8"), float_cell(-math.inf, "f8")], cast(None, "number")[2]),
            (whole, [Cell("0.5", Fraction(1, 2)), Cell("3000000", Fraction(3000000))], shift),
        ]
    )


def test_a_cast_fails_only_where_it_is_reached(draw, runs, expect):
    count = draw.choice([60, 1500])
    column, spoilt, make = fragile(draw)
    bad = draw.some(range(1, count), 1, 8)
    open_to = set(draw.some(bad, 1, 4) if draw.chance(0.5) else [])  # the bad rows that the guard lets by
    gates = [n in open_to or (n not in bad and draw.chance(0.7)) for n in range(count)]
    raws = [draw.choice(spoilt) if n in bad else column.cell() for n in range(count)]
    spares = [typed.ABSENT if gate else raws[0] for gate in gates]
    columns = {
        "gate": listed("number", [Cell(str(int(gate)), Fraction(gate)) for gate in gates]),
        "raw": listed(column.type, raws, column.dtype),
        "spare": listed(column.type, spares, column.dtype),
    }
    source = save(draw, "in", count, columns)
    serial, gate, raw, spare = source.columns.values()
    guard, value = typed.compare("=", gate, typed.number("1")), make(raw)
    arguments, condition, rows = [source.path], None, source.table.rows
    job, way = draw.choice(["convert", "aggregate"]), draw.choice(["where", "and", "or", "coalesce", "join"])
    if way == "where":
        condition = guard
    elif way == "coalesce":
        value = typed.coalesce(make(spare), value)
    elif way == "join":
        other = save(draw, "open", 1, {"gate": listed("number", [Cell("1", 1)])}).path
        job, rows = "join" if job == "convert" else job, model.where(rows, guard)
        arguments += [other] if job == "join" else ["--unmatched", "skip", "--join", other]
        arguments += ["--on", "gate"]
    else:
        guard = guard if way == "and" else typed.negation(guard)
        value = typed.connective(way, guard, typed.is_null(value, True))
        if draw.chance(0.5):
            condition, value = value, serial
    arguments = [job, *arguments] + (["--where", condition.text] if condition else [])
    if job != "aggregate":
        by, columns = None, [serial, value]
        arguments += ["--select", named(columns, "s")]
    else:
        grouped = value.type != "float" and draw.chance(0.5)
        by = [value] * grouped
        columns = [typed.COUNT_ROWS if grouped else typed.total("count", value)]
        arguments += ["--agg", named(columns, "t")] + ["--by", named(by, "g")] * grouped
    if open_to:
        (message,) = {result.error for result in runs(arguments, status=1)}
        assert message.startswith("mpjoin: " + source.places[min(open_to)])
    elif by is None:
        expect(arguments, columns, typed.select(model.where(rows, condition), columns))
    else:
        expect(arguments, by + columns, typed.totals(model.where(rows, condition), by, columns))


NUMERIC, TIMES = ["number", "float", "boolean"], ["date", "timestamp"]
MISFITS = [
    ("{} * {}", TIMES, NUMERIC + TIMES),
    ("{} / {}", NUMERIC + TIMES, TIMES),
    ("{} + {}", TIMES, TIMES),
    ("{} - {}", NUMERIC, TIMES),
    ("{} + {}", ["timestamp"], NUMERIC),
    ("{} + {}", ["text"], NUMERIC + TIMES),
    ("{} < {}", ["float", "boolean"], TIMES),
    ("{} >= {}", ["interval"], TIMES),
    ("coalesce({}, {})", ["float", "boolean"], TIMES),
    ("{} and {}", ["boolean"], TIMES),
    ("not {}", TIMES),
    ("year({})", ["boolean", "interval"]),
    ("cast({} as double)", TIMES),
    ("cast({} as date)", ["boolean", "interval"]),
    ("sum({})", TIMES + ["text"]),
]


def test_types_that_do_not_fit_are_refused(draw, mpjoin):
    source = save(draw, "in", 7, mixed(draw, native=True))
    writer = Writer(draw, source.columns.values())

    def operand(type):
        """Numbers are computed, since a column of them may be dates such as 20240305."""
        value = writer.sure(type, 1)
        return f"({value.text} * 0.5)" if type in ("number", "float") else value.text

    for pattern, *types in MISFITS:
        operands = [operand(draw.choice(choices)) for choices in types]
        text = pattern.format(*operands)
        job, option, outer = draw.choice(
            [
                ("convert", "--select", "word, {} as s"),
                ("convert", "--where", "n > 0 and ({}) is null"),
                ("aggregate", "--by", "{} as s"),
                ("aggregate", "--agg", "count({}) as s"),
            ]
            if not text.startswith("sum")
            else [("aggregate", "--agg", "{} as s")]
        )
        message = mpjoin(job, source.path, option, outer.format(text), status=2).error
        quoted = text if len(operands) > 1 and " and " not in pattern else operands[-1]  # the part at fault
        assert re.sub(r"[() ]", "", quoted) in re.sub(r"[() ]", "", message)
