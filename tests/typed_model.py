"""The model of typed values, written from the manual. Like model.py, it shares nothing with the program.

A row is a dict of column names to cells. An expression has one type, and its value is None or:

    boolean  a bool         text       a str
    number   a Fraction     date       the day's ordinal
    float    a float        timestamp  nanoseconds, in UTC, from the start of ordinal 0
                            interval   nanoseconds
"""

import datetime
import math
import operator
from collections import defaultdict
from decimal import Decimal
from fractions import Fraction
from typing import Callable, NamedTuple

import model

SECOND = 10**9
DAY = 86400 * SECOND
LAST_DAY = datetime.date.max.toordinal()

# ---- Values ----


class Cell(NamedTuple):
    text: str  # what a copy prints
    value: object  # what it stands for. Fields are spelled from their values, so the model parses none.
    day: int = None  # of a date or a timestamp, as it is written


ABSENT = Cell("", None)


class Stop(Exception):
    """A value that stops the job."""


def lay_out(digits):
    """A float's decimal digits, with an exponent below 1e-6 and from 1e21."""
    value = Decimal(digits).normalize()
    if value.is_infinite():
        return "inf" if value > 0 else "-inf"
    return "0" if value == 0 else format(value, "f" if -6 <= value.adjusted() < 21 else "e")


def show_clock(nanoseconds):
    seconds, fraction = divmod(nanoseconds, SECOND)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}" + (
        f".{fraction:09}".rstrip("0") if fraction else ""
    )


def show_date(day):
    return datetime.date.fromordinal(day).isoformat()


def show_interval(nanoseconds):
    """The manual's `3 days 04:05:06`; other lengths as DuckDB prints them."""
    sign, (days, rest) = "-" * (nanoseconds < 0), divmod(abs(nanoseconds), DAY)
    parts = [f"{sign}{days} day{'s' * (days > 1)}"] if days else []
    return " ".join(parts + [sign + show_clock(rest)] * bool(rest or not days))


SHOW = {
    "boolean": model.show,
    "number": model.show,
    "float": lambda value: lay_out(f"{value:.14e}"),
    "date": show_date,
    "timestamp": lambda value: f"{show_date(value // DAY)} {show_clock(value % DAY)}",
    "interval": show_interval,
    "text": str,
}


def unless_nan(value):
    return None if math.isnan(value) else value


def float_sum(values):
    """As math.fsum, which however raises an error where a sum, or a part of it, is out of range."""
    infinities = [value for value in values if math.isinf(value)]
    if infinities:
        return unless_nan(sum(infinities))
    exact = sum(map(Fraction, values))
    try:
        return float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf


# ---- Expressions ----


class Expression(NamedTuple):
    text: str
    type: str
    value: Callable  # of a row; for a total, of a list of rows
    copy: Callable = None  # its printed text, if it is only copied
    field: bool = False  # a text's column, which has no type until it is used

    def shown(self, at):
        if self.copy:
            return self.copy(at)
        value = self.value(at)
        return "" if value is None else SHOW[self.type](value)


def column(name, type, field):
    return Expression(name, type, lambda row: row[name].value, lambda row: row[name].text, field)


def constant(text, type, value):
    return Expression(text, type, lambda _: value)


def number(text):
    return constant(text, "number", model.number(text))


def strict(text, type, function, *operands):
    """An expression that is missing if any of its operands is."""

    def value(at):
        values = [operand.value(at) for operand in operands]
        return None if None in values else function(*values)

    return Expression(text, type, value)


def float_arithmetic(sign, a, b):
    if sign == "/" and b == 0:
        return None
    return unless_nan({**model.ARITHMETIC, "/": operator.truediv}[sign](a, b))


def arithmetic(sign, a, b):
    text, types, exact = f"({a.text} {sign} {b.text})", (a.type, b.type), model.ARITHMETIC[sign]

    def shift(day, days):
        if days.denominator > 1 or exact(day, days) > LAST_DAY:
            raise Stop
        return int(exact(day, days))

    if "float" in types:
        return strict(text, "float", lambda x, y: float_arithmetic(sign, float(x), float(y)), a, b)
    type, function = {
        ("date", "date"): ("number", lambda x, y: Fraction(x - y)),
        ("date", "number"): ("date", shift),
        ("date", "interval"): ("timestamp", lambda x, y: exact(x * DAY, y)),
        ("timestamp", "interval"): ("timestamp", exact),
        ("timestamp", "timestamp"): ("interval", exact),
    }.get(types, ("number", lambda x, y: exact(Fraction(x), Fraction(y))))
    return strict(text, type, function, a, b)


def minus(a):
    return strict(f"(-{a.text})", a.type, operator.neg, a)


def compare(sign, a, b):
    types = {a.type, b.type}

    def common(value, type):
        if "float" in types:
            return float(value)
        if type == "date" and "timestamp" in types:
            return value * DAY
        return value.encode() if type == "text" else value

    def function(x, y):
        return model.COMPARISONS[sign](common(x, a.type), common(y, b.type))

    return strict(f"({a.text} {sign} {b.text})", "boolean", function, a, b)


def date(a):
    """A field drops its time as it stands, and a timestamp is in UTC."""
    text = f"date({a.text})"
    if a.field:
        return Expression(text, "date", lambda row: row[a.text].day)
    return strict(text, "date", lambda value: value // DAY if a.type == "timestamp" else value, a)


def compare_by_day(sign, a, day):
    literal = constant(f"'{show_date(day)}'", "date", day)
    return compare(sign, date(a)._replace(text=a.text), literal)


def year(a):
    return strict(f"year({a.text})", "number", lambda day: Fraction(show_date(day)[:4]), date(a))


def year_month(a):
    return strict(f"year_month({a.text})", "text", lambda day: show_date(day)[:7], date(a))


def cast(a, type):
    text = f"cast({a.text} as {({'number': 'decimal', 'float': 'double'}).get(type, type)})"

    def convert(value):
        if value is Stop:  # a field that is not of its column's kind
            raise Stop
        if (a.type, type) == ("date", "timestamp"):
            return value * DAY
        return {"float": float, "number": Fraction}.get(type, lambda same: same)(value)

    def shortest(at):
        if a.value(at) is None:
            return None
        if math.isinf(a.value(at)):
            raise Stop
        return model.number(a.copy(at) if a.copy else repr(a.value(at)))

    if type == "text":
        return Expression(text, type, lambda at: a.shown(at) or None)
    if (a.type, type) == ("timestamp", "date"):
        return date(a)._replace(text=text)
    if (a.type, type) == ("float", "number"):
        return Expression(text, type, shortest)
    return strict(text, type, convert, a)


def coalesce(a, b):
    def value(at):
        first = a.value(at)
        return b.value(at) if first is None else first

    return Expression(f"coalesce({a.text}, {b.text})", a.type, value)


def is_null(a, negated):
    def value(at):
        return (model.is_missing(a.value(at)) if a.field else a.value(at) is None) != negated

    return Expression(f"({a.text} is {'not ' * negated}null)", "boolean", value)


def negation(a):
    return strict(f"(not {a.text})", "boolean", operator.not_, a)


def connective(word, a, b):
    """The right side is not reached if the left decides."""
    decisive = word == "or"

    def value(at):
        first = a.value(at)
        if first is decisive or (second := b.value(at)) is decisive:
            return decisive
        return None if None in (first, second) else not decisive

    return Expression(f"({a.text} {word} {b.text})", "boolean", value)


COUNT_ROWS = Expression("count(*)", "number", lambda rows: Fraction(len(rows)))


def total(function, a):
    text = f"{function}({a.text})"

    def count(rows):
        present = is_null(a, True).value
        return Fraction(sum(map(present, rows)))

    def add(rows):
        values = [value for value in map(a.value, rows) if value is not None]
        if not values:
            return None
        if a.type == "float":
            result = float_sum(values)
            return result if function == "sum" or result is None else result / len(values)
        return Fraction(sum(values)) if function == "sum" else model.divide(sum(values), len(values))

    def on_best(of_row):
        def value(rows):
            rows = [row for row in rows if a.value(row) not in (None, "")]
            key = (lambda row: a.value(row).encode()) if a.type == "text" else a.value
            return of_row({"min": min, "max": max}[function](rows, key=key)) if rows else None

        return value

    if function == "count":
        return Expression(text, "number", count)
    if function in ("sum", "avg"):
        return Expression(text, "float" if a.type == "float" else "number", add)
    copied = a.copy and a.type == "float"  # the least of a column of floats is one of them
    return Expression(text, a.type, on_best(a.value), copied and (lambda rows: on_best(a.copy)(rows) or ""))


# ---- Jobs ----


def join(left, right, keys, how):
    """Tables are (columns, rows), and share no name. Keys match by their cells' values."""
    positions, used, result = defaultdict(list), set(), []
    for position, row in enumerate(right.rows):
        positions[tuple(row[name].value for _, name in keys)].append(position)
    for row in left.rows:
        key = tuple(row[name].value for name, _ in keys)
        found = [] if None in key else positions[key]
        used.update(found)
        if how in ("semi", "anti"):
            result += [row] if bool(found) == (how == "semi") else []
        elif found:
            result += [row | right.rows[position] for position in found]
        elif how in ("left", "full"):
            result.append(row | dict.fromkeys(right.columns, ABSENT))
    if how in ("right", "full"):
        alone = [row for position, row in enumerate(right.rows) if position not in used]
        no_left = dict.fromkeys(left.columns, ABSENT)
        result += [no_left | row | {to: row[name] for to, name in keys} for row in alone]
    return result


def select(rows, expressions):
    """A result is a list of lists of cells."""
    return [[Cell(item.shown(row), item.value(row)) for item in expressions] for row in rows]


def totals(rows, by, aggregates):
    groups = defaultdict(list, {} if by else {(): []})
    for row in rows:
        groups[tuple(key.shown(row) for key in by)].append(row)
    return [
        (select(groups[key][:1], by)[0] if by else []) + select([groups[key]], aggregates)[0]
        for key in sorted(groups, key=model.as_bytes)
    ]


def top(rows, count, order, per, ascending):
    """`order` and `per` index a row. Ties stay as they came, and a missing value comes last."""
    groups = defaultdict(list)
    ranked = [row for row in rows if row[order].value is not None]
    ranked.sort(key=lambda row: row[order].value, reverse=not ascending)
    for row in ranked + [row for row in rows if row[order].value is None]:
        groups[tuple(row[i].text for i in per)].append(row)
    return [row for key in sorted(groups, key=model.as_bytes) for row in groups[key][:count]]
