"""The functions of docs/functions.md against Python, on drawn values, and their refusals and bad rows.

A model takes the columns that it names as parameters, and gives NULL if one of them is NULL.
"""

import calendar
import decimal
import inspect
import math
import random
import re
from datetime import datetime, timedelta
from decimal import ROUND_CEILING, ROUND_DOWN, ROUND_FLOOR, ROUND_HALF_UP, Decimal

import pytest
from conftest import write
from draw import kernel_sets
from sql_support import PLAIN, Setting, answers, matches, same_answers, show

ROWS = 1100
SETTINGS = (PLAIN, Setting(3, block=2048, memory=100_000))
EPOCH = datetime(1970, 1, 1)


def check(columns, rows, models, settings=(PLAIN,), **options):
    """`columns` is {name: its expression}. A ~ stands for the empty text, which a field cannot hold."""
    lines = [columns, *(["~" if value == "" else show(value) for value in row] for row in rows)]
    write("db/t.csv", "".join(",".join(f'"{field}"' for field in line) + "\n" for line in lines))
    table = ", ".join(f"{expression.format(name)} as {name}" for name, expression in columns.items())
    items = ", ".join(f"'[' || cast(({expression}) as text) || ']'" for expression in models)
    [answer] = same_answers([f"select {items} from (select {table} from t) typed"], settings, **options)
    assert (answer.message, len(answer.rows)) == ("", len(rows))
    for place, (expression, model) in enumerate(models.items()):
        places = [list(columns).index(name) for name in inspect.signature(model).parameters]
        for row, found in zip(rows, answer.rows):
            operands = [row[i] for i in places]
            expected = None if None in operands else model(*operands)
            text = found[place]
            fits = text == "" if expected is None else text and matches(text[1:-1], expected)
            assert fits, f"{expression} of {operands} is {text!r}, not {expected!r}"


def draw_rows(*draws):
    generator = random.Random(1)
    return [[draw(generator) if generator.random() < 0.97 else None for draw in draws] for _ in range(ROWS)]


def wholes(least, most):
    return lambda generator: generator.randint(least, most)


# ---- Numbers ----


def decimals(digits, places):
    def draw(generator):
        size = 10 ** generator.randint(0, digits)
        return Decimal(generator.randint(-size, size)).scaleb(-generator.randint(0, places))

    return draw


def rounded(x, places, rounding):
    return x.quantize(Decimal(1).scaleb(-places), rounding) + 0


@pytest.mark.parametrize("digits, places, isa", [(6, 3, "scalar"), (9, 4, ""), (16, 2, ""), (45, 30, "")])
def test_exact_numbers(digits, places, isa):
    models = {
        "x / y": lambda x, y: decimal.Context(prec=15).divide(x, y) + 0 if y else None,
        "x // y": lambda x, y: x // y + 0 if y else None,
        "x % y": lambda x, y: x % y + 0 if y else None,
        "mod(x, -7)": lambda x: x % 7 + 0,
        "abs(x)": lambda x: abs(x),
        "sign(x)": lambda x: (x > 0) - (x < 0),
        "floor(x)": lambda x: rounded(x, 0, ROUND_FLOOR),
        "ceil(x)": lambda x: rounded(x, 0, ROUND_CEILING),
        "trunc(x)": lambda x: rounded(x, 0, ROUND_DOWN),
        "round(x)": lambda x: rounded(x, 0, ROUND_HALF_UP),
        "round(x, 1)": lambda x: rounded(x, 1, ROUND_HALF_UP),
        "round(x, n)": lambda x, n: rounded(x, n, ROUND_HALF_UP),
        "round(x, 1e30)": lambda x: x + 0,
        "round(x, -1e30)": lambda x: 0,
    }
    with decimal.localcontext(prec=200):
        rows = draw_rows(decimals(digits, places), decimals(digits, places), wholes(-6, 6))
        check(dict.fromkeys("xyn", "{} + 0"), rows, models, env={"MPJOIN_ISA": isa} if isa else {})


def half_away(x):
    return math.copysign(math.floor(abs(x) + 0.5), x)


def test_floats():
    def draw(generator):
        return generator.choice([generator.uniform(-20, 20), generator.randint(-8, 8) / 2])

    models = {
        "x // y": lambda x, y: math.trunc(x / y) if y else None,
        "x % y": lambda x, y: math.fmod(x, y) if y else None,
        "abs(x) * sign(y)": lambda x, y: abs(x) * ((y > 0) - (y < 0)),
        "floor(x) + 100 * ceiling(y)": lambda x, y: math.floor(x) + 100 * math.ceil(y),
        "round(x)": lambda x: int(half_away(x)),
        "round(x, 2)": lambda x: half_away(x * 100) / 100,
        "round(x, -1)": lambda x: int(half_away(x / 10) * 10),
        "round(x, 400)": lambda x: x,
        "sqrt(abs(x))": lambda x: math.sqrt(abs(x)),
        "exp(x)": lambda x: math.exp(x),
        "case when x > 0 then ln(x) end": lambda x: math.log(x) if x > 0 else None,
        "log10(abs(x) + 1) + log2(8)": lambda x: math.log10(abs(x) + 1) + 3,
        "pow(x, abs(y))": lambda x, y: None if x < 0 and y % 1 else x ** abs(y),
        "sin(x) + 2 * cos(y)": lambda x, y: math.sin(x) + 2 * math.cos(y),
        "tan(x)": lambda x: math.tan(x),
        "atan2(y, x) / pi()": lambda x, y: math.atan2(y, x) / math.pi,
        "log10(1000) = 3 and power(10, 15) = 1e15 and pow(27, -1) = 1 / 27::double": lambda: True,
    }
    check(dict.fromkeys("xy", "cast({} as double)"), draw_rows(draw, draw), models)


def test_text_that_is_read_as_a_float_keeps_the_sign_of_zero():
    rows = [["-0.0"], ["0.0"], ["-0"], ["-0e5"], ["-0.000000000000000000"], ["-1"], [None]]
    models = {"atan2(x, -1)": lambda x: math.atan2(float(x), -1), "x = 0": lambda x: float(x) == 0}
    for kind in ("double", "float"):
        check({"x": f"cast({{}} as {kind})"}, rows, models)


# ---- Text and patterns ----

TEXT = "replace({}, '~', '')"


def texts(letters, *lengths):
    """Half of them are ASCII, which has paths of its own."""
    plain = [letter for letter in letters if letter.isascii()]

    def draw(generator):
        length = generator.randint(0, generator.choice(lengths))
        return "".join(generator.choices(generator.choice([letters, plain]), k=length))

    return draw


def substring(s, start, length=10**9):
    first = len(s) + start if start < 0 else start - 1
    first, end = sorted([first, first + length])
    return s[max(first, 0):max(end, 0)]


def split_part(s, separator, n):
    parts = s.split(separator) if separator else list(s)
    return parts[n - (n > 0)] if 0 < abs(n) <= len(parts) else ""


def padding(s, width, fill):
    return (fill * width)[:max(width - len(s), 0)]


def test_text():
    letters = "aabZ @[ÉéȺ語😀\u3000\udcff"  # the last is a byte that is not UTF-8
    models = {
        "length(s)": lambda s: len(s),
        "lower(s)": lambda s: s.lower(),
        "upper(s)": lambda s: s.upper(),
        "trim(s)": lambda s: s.strip(" \u3000"),
        "ltrim(s, t)": lambda s, t: s.lstrip(t),
        "rtrim(s, t)": lambda s, t: s.rstrip(t),
        "substr(s, n)": lambda s, n: substring(s, n),
        "substring(s, n, m)": lambda s, n, m: substring(s, n, m),
        "substr(s, 2.9, 1e30)": lambda s: s[1:],
        "left(s, n)": lambda s, n: s[:n],
        "right(s, n)": lambda s, n: s[-n:] if n else "",
        "split_part(s, t, m)": lambda s, t, m: split_part(s, t, m),
        "starts_with(s, t)": lambda s, t: s.startswith(t),
        "ends_with(s, t)": lambda s, t: s.endswith(t),
        "contains(s, t)": lambda s, t: t in s,
        "contains(t || s, s)": lambda s, t: True,
        "strpos(s, t)": lambda s, t: s.find(t) + 1,
        "s || t": lambda s, t: s + t,
        "concat(null, s, null) || s": lambda s: s + s,
        "concat(null, null)": lambda: "",
        "replace(s, t, 'é' || t || t)": lambda s, t: s.replace(t, "é" + t + t) if t else s,
        "lpad(s, n, t || '.')": lambda s, n, t: padding(s, n, t + ".") + s[:max(n, 0)],
        "rpad(s, n, 'é-')": lambda s, n: s[:max(n, 0)] + padding(s, n, "é-"),
    }
    rows = draw_rows(texts(letters, 3, 17, 70), texts(letters, 1, 3), wholes(-20, 20), wholes(-4, 4))
    check({"s": TEXT, "t": TEXT, "n": "{} + 0", "m": "{} + 0"}, rows, models, SETTINGS)


def like(s, pattern, escape="\0"):
    parts = re.findall(f"{escape}.?|.", pattern)
    regex = "".join({"%": ".*", "_": "."}.get(part, re.escape(part[-1])) for part in parts)
    return escape not in parts and bool(re.fullmatch(regex, s))


def first_match(pattern, s, group=0):
    found = re.search(pattern, s, re.ASCII)
    return found and found[group] or ""


def test_patterns():
    models = {
        "s like p": lambda s, p: like(s, p),
        "s ilike upper(p)": lambda s, p: like(s.lower(), p.lower()),
        "s like p escape '!'": lambda s, p: like(s, p, "!"),
        "s like '%aé%ab%'": lambda s: like(s, "%aé%ab%"),
        "s not like 'a%_b'": lambda s: not like(s, "a%_b"),
        "regexp_matches(s, '^a+É', 'i')": lambda s: bool(re.search("^a+É", s, re.I)),
        "regexp_matches(s, p || '.', 'l')": lambda s, p: False,
        "regexp_matches(s, replace(p, '_', '.'))": lambda s, p: bool(re.search(p.replace("_", "."), s)),
        "regexp_full_match(s, 'a|a.')": lambda s: bool(re.fullmatch("a|a.", s)),
        r"regexp_extract(s, '\w+')": lambda s: first_match(r"\w+", s),
        r"regexp_extract(s, '\S\W\D')": lambda s: first_match(r"\S\W\D", s),
        "regexp_replace(s || '\udcff', '[^a]', '', 'g')": lambda s: "a" * s.count("a") + "\udcff",
        "regexp_extract(s, '(a)(b+)?', 2)": lambda s: first_match("(a)(b+)?", s, 2),
        r"regexp_replace(s, '(a+)(.)', '\2\\\1')": lambda s: re.sub("(a+)(.)", r"\2\\\1", s, count=1),
        r"regexp_replace(s, '^a|é', '<\0>', 'g')": lambda s: re.sub("^a|é", r"<\g<0>>", s),
        "regexp_replace(s, 'a*', '-', 'g')": lambda s: re.sub("a+|(?<!a)", "-", s),
        r"regexp_replace(s, 'a', '\1')": lambda s: s,
    }
    rows = draw_rows(texts("aaabAéÉ%_!", 2, 5, 50), texts("aabé%%%__!", 3, 6))
    check({"s": TEXT, "p": TEXT}, rows, models)


def test_like_finds_a_segment_anywhere_in_a_long_text():
    rows = [("x" * at + word + "y" * after,) for at in range(150) for after in (0, 20, 70)
            for word in ("needle", "neXdle")]
    check({"s": TEXT}, rows, {"s like '%needle%'": lambda s: "needle" in s})


def test_like_never_tries_again():
    [answer] = answers([f"select lpad('', 100000, 'a') like '{'%a_' * 200}%b%'"])
    assert answer.rows == [("false",)]


# ---- Dates and times ----


def draw_time(generator):
    year = generator.choice([generator.randint(1001, 9998), generator.randint(1968, 1971)])
    days = generator.choice([generator.randint(-8, 8), generator.randint(57, 61), generator.randint(0, 365)])
    seconds, microseconds = generator.randrange(86400), generator.randrange(10**6)
    time = generator.choice([(), (seconds,), (seconds, microseconds)])
    return datetime(year, 1, 1) + timedelta(days, *time)


def printed(t):
    return re.sub(r"(\.\d*?)0+$", r"\1", str(t))


def units(t, **unit):
    return (t - EPOCH) // timedelta(**unit)


@pytest.mark.parametrize("isa", kernel_sets())
def test_days_lists_and_equality_in_vectors(isa):
    def day(generator):
        return draw_time(generator).date()

    def word(generator):
        return generator.choice(["", "a", "ab", "a long word of one size: 1", "a long word of one size: 2"])

    many = tuple(range(-9, 9))
    models = {
        "d - e": lambda d, e: (d - e).days,
        "d + n": lambda d, n: d + timedelta(n),
        "d - 60": lambda d: d - timedelta(60),
        "n in (-3, 0, 1, 2, 5, 20)": lambda n: n in (-3, 0, 1, 2, 5, 20),
        "n in (2, 2.5)": lambda n: n == 2,
        "n * 0.5 in (1, 5)": lambda n: n in (2, 10),
        f"n in {many}": lambda n: n in many,
        "s in ('', 'ab', 'c')": lambda s: s in ("", "ab"),
        "s = t": lambda s, t: s == t,
        "s <> 'ab'": lambda s: s != "ab",
    }
    columns = {"d": "date({})", "e": "date({})", "n": "cast({} as int)", "s": TEXT, "t": TEXT}
    check(columns, draw_rows(day, day, wholes(-20, 20), word, word), models, env={"MPJOIN_ISA": isa})


def test_times():
    codes = "%a %A %b %B %d %-d %f %G %H %-H %I %j %m %M %p %S %u %U %V %w %W %y %Y %F %T %%"
    spelled = "%A, %-d %B %Y %I.%M.%S.%f %p"
    models = {
        "year(t) * 10000 + month(t) * 100 + day(t)": lambda t: t.strftime("%Y%m%d"),
        "quarter(date(t))": lambda t: (t.month + 2) // 3,
        "decade(t) || ' ' || century(t)": lambda t: f"{t.year // 10} {(t.year + 99) // 100}",
        "dayofweek(t) || isodow(date(t)) || dayofyear(t)": lambda t: t.strftime("%w%u%-j"),
        "week(date(t))": lambda t: t.isocalendar().week,
        "yearweek(t)": lambda t: t.strftime("%G%V"),
        "extract(hour from t) || ':' || minute(t) || ':' || second(t)": lambda t: t.strftime("%-H:%-M:%-S"),
        "date_part('Milliseconds', t)": lambda t: t.second * 1000 + t.microsecond // 1000,
        "epoch(t)": lambda t: Decimal(units(t, microseconds=1)).scaleb(-6),
        "to_timestamp(epoch(t))": lambda t: printed(t),
        "to_timestamp(floor(epoch(t))::double)": lambda t: t.replace(microsecond=0),
        "day(t - u)": lambda t, u: abs(t - u).days * (1 if t > u else -1),
        "hour(t - u)": lambda t, u: abs(t - u).seconds // 3600 * (1 if t > u else -1),
        "date_trunc('year', t)": lambda t: datetime(t.year, 1, 1),
        "date_trunc('quarter', date(t))": lambda t: datetime(t.year, (t.month - 1) // 3 * 3 + 1, 1),
        "date_trunc('week', t)": lambda t: datetime.fromisocalendar(*t.isocalendar()[:2], 1),
        "date_trunc('isoyear', t)": lambda t: datetime.fromisocalendar(t.isocalendar().year, 1, 1),
        "date_trunc('minute', t)": lambda t: t.replace(second=0, microsecond=0),
        "date_trunc('month', t)": lambda t: datetime(t.year, t.month, 1),
        "date_trunc('day', t)": lambda t: datetime(t.year, t.month, t.day),
        "date_trunc('hour', t)": lambda t: t.replace(minute=0, second=0, microsecond=0),
        "date_trunc('ms', t)": lambda t: printed(t.replace(microsecond=t.microsecond // 1000 * 1000)),
        "date_diff('decade', t, u)": lambda t, u: u.year // 10 - t.year // 10,
        "date_diff('isoyear', t, u)": lambda t, u: u.isocalendar().year - t.isocalendar().year,
        "date_diff('month', t, u)": lambda t, u: (u.year - t.year) * 12 + u.month - t.month,
        "date_diff('week', t, u)": lambda t, u: int((u.date() - t.date()).days / 7),
        "date_diff('day', date(t), u)": lambda t, u: (u.date() - t.date()).days,
        "date_diff('hour', t, u)": lambda t, u: units(u, hours=1) - units(t, hours=1),
        "date_diff('us', t, u)": lambda t, u: units(u, microseconds=1) - units(t, microseconds=1),
        f"strftime(t, '{codes}')": lambda t: t.strftime(codes),
        f"strptime(upper(strftime(t, '{spelled}')), '{spelled}')": lambda t: printed(t),
        "strptime(strftime(t, '%Y%j') || ' -01:30', '%Y%j %z')": lambda t: f"{t.date()} 01:30:00",
        "day(try_strptime(year(t) || '-2-29', '%F'))": lambda t: 29 if calendar.isleap(t.year) else None,
    }
    check(dict.fromkeys("tu", "cast({} as timestamp)"), draw_rows(draw_time, draw_time), models)


# ---- Errors ----


def test_a_huge_text_stops_the_job():
    [answer] = answers(["select replace(lpad('', 9, 'a'), 'a', lpad('', 8e6, 'b'))"])
    assert answer.status == 1 and "longer than 64 MiB" in answer.message


def test_bad_constants_are_refused_although_no_row_reaches_them():
    complaints = {
        "regexp_matches(s, '(')": "has a bad pattern: missing closing parenthesis",
        "regexp_matches(s, 'a', 'g')": "only for regexp_replace",
        "regexp_replace(s, 'a', 'b', 'z')": "has an option other than",
        "regexp_extract(s, 'a', 10)": "from 0 to 9",
        "s like 'a' escape 'xy'": "one character",
        "s like 'a!' escape '!'": "ends in its escape",
        "date_trunc('fortnight', t)": "needs a unit such as",
        "date_diff(s, t, t)": "needs a constant",
        "strftime(t, '%Q')": 'unknown code "%Q"',
        "strftime(t, 'a%')": 'unknown code "%"',
        "strptime(s, '%V')": "%V, which is not supported",
    }
    write("db/t.csv", "s,t\na,2024-01-01\n")
    found = answers([f"select {call} from t where s = 'none'" for call in complaints])
    for complaint, answer in zip(complaints.values(), found):
        assert answer.status == 2 and complaint in answer.message, answer


def test_the_first_row_without_a_result_stops_the_job():
    complaints = {
        "sqrt(900 - n)": "t.csv:903: sqrt(900 - n): a negative number has no square root",
        "ln(900 - n)": "t.csv:902: ln(900 - n): 0 has no logarithm",
        "lpad(s, n // 900 * 1e9, 'x')": "t.csv:902: lpad(s, n // 900 * 1e9, 'x'): the width is more than",
        "rpad(s, n, '')": "t.csv:4: rpad(s, n, ''): there is nothing to pad with",
        "to_timestamp(n * 1e9)": "t.csv:256: to_timestamp(n * 1e9): the result is outside the years",
        "strptime(n || '', '%j')": "t.csv:2: strptime(n || '', '%j'): \"0\" is not a time in that format",
        "regexp_matches('a', s)": "t.csv:702: regexp_matches('a', s): \"(\" is not a regular expression",
        "regexp_matches(lpad('!', 60, 'a'), '^(a|aa)+$')": "takes too many steps",
    }
    write("db/t.csv", "n,s\n" + "".join(f"{n},{'a' if n < 700 else '('}\n" for n in range(2000)))
    found = same_answers([f"select {call} from t" for call in complaints], (PLAIN, Setting(3, block=512)))
    for complaint, answer in zip(complaints.values(), found):
        assert answer.status == 1 and complaint in answer.message, answer
