"""What the jobs should print, worked out the slow and obvious way. It shares nothing with the program.

A row is a dict of column names to text. A value is text, a Fraction, a bool, or None if it is missing.
"""

import operator
import re
import unicodedata
from collections import Counter, defaultdict
from decimal import ROUND_HALF_EVEN, Context, Decimal
from fractions import Fraction
from typing import Callable, NamedTuple

# ---- Values ----

MISSING_WORDS = {"", "na", "n/a", "#n/a", "null", "nan", "\\n"}


def is_missing(value):
    return value is None or (isinstance(value, str) and value.lower() in MISSING_WORDS)


def number(value):
    if is_missing(value):
        return None
    return Fraction(Decimal(value)) if isinstance(value, str) else Fraction(value)


def divide(a, b):
    if b == 0:
        return None
    exact = Fraction(a) / b
    return Fraction(Context(15, ROUND_HALF_EVEN).divide(exact.numerator, exact.denominator))


def show(value, places=None):
    """A value as it is printed. Counts are ints, and take no decimal places."""
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, Fraction):
        return "" if value is None else str(value)
    if places is None:
        places = 0
        while 10**places % value.denominator:
            places += 1
    units = int(abs(value) * 10**places + Fraction(1, 2))
    digits = str(units).rjust(places + 1, "0")
    sign = "-" if value < 0 and units else ""
    return sign + (f"{digits[:-places]}.{digits[-places:]}" if places else digits)


def as_bytes(values):
    return [show(value).encode(errors="surrogateescape") for value in values]


def text_output(rows, places=None):
    escapes = str.maketrans({"\t": "\\t", "\n": "\\n", "\r": "\\r"})
    return "".join("\t".join(show(value, places).translate(escapes) for value in row) + "\n" for row in rows)


# ---- Expressions: each function here gives the text for the command line, and how to evaluate it ----


class Expression(NamedTuple):
    text: str
    value: Callable  # of a row; for an aggregate, of a list of rows


ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": divide}
COMPARISONS = {
    "=": operator.eq,
    "<>": operator.ne,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
DATE_PARTS = {"year": 4, "year_month": 7, "date": 10}


def column(name):
    return Expression(name, lambda row: row[name])


def constant(text):
    return Expression(text, lambda _: number(text))


def on_numbers(function, a, b):
    a, b = number(a), number(b)
    return None if a is None or b is None else function(a, b)


def arithmetic(sign, a, b):
    function = {**ARITHMETIC, **COMPARISONS}[sign]
    return Expression(
        f"({a.text} {sign} {b.text})", lambda at: on_numbers(function, a.value(at), b.value(at))
    )


def surely_text(fields):
    """Whether a column is text, however many of its rows count as the first."""
    lead = 0
    for field in fields[:200]:
        if not is_missing(field):
            lead += -2 if re.match(r"\s*[-+.0-9]", field) else 1
        if lead <= 0:
            return False
    return lead > 0


def compare_columns(sign, a, b, as_numbers):
    def value(row):
        pair = row[a], row[b]
        return on_numbers(COMPARISONS[sign], *pair) if as_numbers else COMPARISONS[sign](*as_bytes(pair))

    return Expression(f"{a} {sign} {b}", value)


def compare_text(sign, name, text):
    quoted = text.replace("'", "''")
    return Expression(
        f"{name} {sign} '{quoted}'", lambda row: COMPARISONS[sign](*as_bytes([row[name], text]))
    )


def date_part(function, name):
    def value(row):
        if is_missing(row[name]):
            return None
        parts = re.match(r"(\d{4})(\d\d)(\d\d)", row[name]) or re.match(r"(\d+).(\d+).(\d+)", row[name])
        return "{:04}-{:02}-{:02}".format(*map(int, parts.groups()))[: DATE_PARTS[function]]

    return Expression(f"{function}({name})", value)


def compare_date(sign, name, date):
    day = date_part("date", name).value
    return Expression(f"{name} {sign} '{date}'", lambda row: day(row) and COMPARISONS[sign](day(row), date))


def coalesce(a, b):
    return Expression(
        f"coalesce({a.text}, {b.text})", lambda at: (b if is_missing(a.value(at)) else a).value(at)
    )


def is_null(a, negated):
    return Expression(f"{a.text} is {'not ' * negated}null", lambda row: is_missing(a.value(row)) != negated)


def negation(a):
    return Expression(f"not ({a.text})", lambda row: {True: False, False: True, None: None}[a.value(row)])


def connective(word, a, b):
    def value(row):
        values, decisive = (a.value(row), b.value(row)), word == "or"
        return decisive if decisive in values else None if None in values else not decisive

    return Expression(f"({a.text} {word} {b.text})", value)


def aggregate(function, a):
    def value(rows):
        values = [value for value in map(a.value, rows) if not is_missing(value)]
        if function == "count":
            return len(values)
        if not values:
            return None
        if not a.text.startswith("date("):
            values = [number(value) for value in values]
        if function == "avg":
            return divide(sum(values), len(values))
        return {"sum": sum, "min": min, "max": max}[function](values)

    return Expression(f"{function}({a.text})", value)


COUNT_ROWS = Expression("count(*)", len)

# ---- Jobs ----


def where(rows, condition):
    return [row for row in rows if condition is None or condition.value(row)]


def select(rows, expressions):
    return [[expression.value(row) for expression in expressions] for row in rows]


def matcher(right, keys):
    """A function from a left row to the positions of its matches; `keys` are pairs of column names."""
    positions = defaultdict(list)
    for position, row in enumerate(right):
        key = tuple(row[name] for _, name in keys)
        if all(key) and "\\N" not in key:
            positions[key].append(position)
    return lambda row: positions.get(tuple(row[name] for name, _ in keys), [])


def join(left, right, keys, how):
    """Tables are (columns, rows). Only key columns may have one name in both."""
    no_left, no_right = dict.fromkeys(left[0], ""), dict.fromkeys(right[0], "")
    matches, used, result = matcher(right[1], keys), set(), []
    for row in left[1]:
        found = matches(row)
        used.update(found)
        if how in ("semi", "anti"):
            result += [row] if bool(found) == (how == "semi") else []
        elif found:
            result += [{**right[1][position], **row} for position in found]
        elif how in ("left", "full"):
            result.append({**no_right, **row})
    if how in ("right", "full"):
        alone = [row for position, row in enumerate(right[1]) if position not in used]
        result += [{**no_left, **row, **{to: row[name] for to, name in keys}} for row in alone]
    return result


def totals(rows, by, aggregates):
    groups = defaultdict(list, {} if by else {(): []})
    for row in rows:
        groups[tuple(show(key.value(row)) for key in by)].append(row)
    return [
        [*key, *(total.value(groups[key]) for total in aggregates)] for key in sorted(groups, key=as_bytes)
    ]


def top(rows, count, order, per=(), ascending=False):
    """`order` and `per` index a row. The sort is stable, so ties stay as they came."""

    def rank(row):
        value = number(row[order])
        return as_bytes(row[i] for i in per), value is None, (value or 0) * (1 if ascending else -1)

    seen, result = Counter(), []
    for row in sorted(rows, key=rank):
        group = tuple(row[i] for i in per)
        seen[group] += 1
        result += [row] if seen[group] <= count else []
    return result


def words(text, letters=False, lowercase=False):
    if lowercase:  # of Python's full mappings, only this one is not the simple one
        text = "".join("i" if letter == "İ" else letter.lower() for letter in text)
    if not letters:
        return re.findall(r"[^ \t\n\v\f\r]+", text)
    kept = "".join(c if c in "'’" or re.match("L|M|Nd", unicodedata.category(c)) else " " for c in text)
    return re.findall(r"[^ '’]+(?:['’][^ '’]+)*", kept)


def counts(keys):
    return [[*key, count] for key, count in sorted(Counter(keys).items(), key=lambda item: as_bytes(item[0]))]
