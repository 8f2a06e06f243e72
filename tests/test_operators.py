"""Conditions, choices, casts and intervals against Python, and the limits of an expression."""

import calendar
import random
import struct
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal

from conftest import write
from sql_support import PLAIN, Setting, answers, check, matches, same_answers, write_tables

SETTINGS = (PLAIN, Setting(3, block=2048))
TOWNS = ["Oslo", "oslo", "Zug", "a town with a long name", "another town with a long name"]
MARCH = datetime(2024, 3, 1)


def draw_row(generator, index):
    """Only some batches have a number that is too large for 64 bits."""
    row = {
        "a": generator.randint(-200, 200),
        "g": generator.randint(0, 5),
        "p": Decimal(generator.randint(-30000, 30000)) / 200 + (10**20 if index == 600 else 0),
        "s": generator.choice(TOWNS),
        "d": date(2023, 12, 25) + timedelta(generator.randint(0, 100)),
        "ts": MARCH + timedelta(hours=6 * generator.randint(-8, 8)),
    }
    return {name: value if generator.random() < 0.9 else None for name, value in row.items()}


def check_models(models):
    """A model takes the columns that it names, as values or None."""
    generator = random.Random(1)
    rows = [draw_row(generator, index) for index in range(1100)]
    write_tables({"t": (list(rows[0]), [row.values() for row in rows])})
    [answer] = same_answers([f"select {', '.join(models)} from t"], SETTINGS)
    assert (answer.message, len(answer.rows)) == ("", len(rows))
    for place, (expression, model) in enumerate(models.items()):
        names = getattr(model, "names", None) or parameters(model)
        for row, found in zip(rows, answer.rows):
            expected = model(*(row[name] for name in names))
            assert matches(found[place], expected), (expression, row, found[place], expected)


def parameters(model):
    return model.__code__.co_varnames[: model.__code__.co_argcount]


def strict(model):
    """The model, but NULL if a column is."""

    def wrapped(*values):
        return None if None in values else model(*values)

    wrapped.names = parameters(model)
    return wrapped


def both(x, y):
    return False if x is False or y is False else None if None in (x, y) else True


def among(x, *items):
    return None if x is None else True if x in items else None if None in items else False


def first(*values):
    return next((value for value in values if value is not None), None)


def extreme(pick, *values):
    return pick((value for value in values if value is not None), default=None)


def midnight(day):
    return day and datetime.combine(day, time())


def test_conditions():
    at_most = strict(lambda x, y: x <= y)
    many = range(-200, 200, 3)
    check_models(
        {
            "a between g and 50": lambda a, g: both(at_most(g, a), at_most(a, 50)),
            "p not between -1.5 and 20": strict(lambda p: not -1.5 <= p <= 20),
            "g in (1, 2.0, 2)": lambda g: among(g, 1, 2),
            "g in (1, null)": lambda g: among(g, 1, None),
            "g not in (1, null)": lambda g: False if g == 1 else None,
            f"a in {tuple(many)}": lambda a: among(a, *many),
            "a / 4 in (0.25, -0.50, 3, 7.75, 12.5)": lambda a: among(a, 1, -2, 12, 31, 50),
            "(-g)::double in (0, -3)": lambda g: among(g, 0, 3),
            "3 in (a, g)": lambda a, g: among(3, a, g),
            "g in ('4', 5, a)": lambda a, g: among(g, 4, 5, a),
            "s in ('Oslo', 'Zug')": lambda s: among(s, "Oslo", "Zug"),
            f"lower(s) in ('oslo', '{TOWNS[3]}')": strict(lambda s: s.lower() in ("oslo", TOWNS[3])),
            "ts in ('2024-03-01', '2024-03-01 06:00')": lambda ts: among(ts, MARCH, MARCH.replace(hour=6)),
            "g is distinct from a % 3": lambda a, g: g != (a and int(Decimal(a) % 3)),
            "s is not distinct from null": lambda s: s is None,
            "lower(s) is distinct from 'zug'": lambda s: s != "Zug",
            "(a > 0) is not true": lambda a: a is None or a <= 0,
            "a = null": lambda: None,
            "not g": strict(lambda g: not g),
            "ts > '2024-03-01'": strict(lambda ts: ts > MARCH),
            "ts <= date '2024-03-01'": strict(lambda ts: ts <= MARCH),
            "d < date '2024-01-31' + interval 1 month": strict(lambda d: d < date(2024, 2, 29)),
            "d + 1 >= timestamp '2024-03-01'": strict(lambda d: d >= date(2024, 2, 29)),
            "d + 1 >= timestamp '2024-03-01 00:00:01'": strict(lambda d: d > date(2024, 2, 29)),
        }
    )


def test_choices():
    check_models(
        {
            "case when a < 0 then 'neg' when a < 50 then 'low' end": strict(
                lambda a: "neg" if a < 0 else "low" if a < 50 else None
            ),
            "case g when 1 then p * 2 when 2 then a else 0 end": lambda g, p, a: (
                p and p * 2 if g == 1 else a if g == 2 else 0
            ),
            "if(g > 2, p, 0) + 1": lambda g, p: (None if p is None else p + 1) if (g or 0) > 2 else 1,
            "if(g > 2, s, null) <> 'Zug'": strict(lambda g, s: s != "Zug" if g > 2 else None),
            "if(g = 1, a::double, 0.5)": lambda g, a: a if g == 1 else 0.5,
            "if(g = 1, date(d), '2020-02-02')": lambda g, d: d if g == 1 else date(2020, 2, 2),
            "if(a >= 0, sqrt(a), -sqrt(-a))": strict(lambda a: a**0.5 if a >= 0 else -((-a) ** 0.5)),
            "case when s is null then 0 when s <> '' then 1 else s::int end": lambda s: int(s is not None),
            "coalesce(a, null, g, -1)": lambda a, g: first(a, g, -1),
            "ifnull(s, '')": lambda s: s,
            "nullif(s, 'Zug')": lambda s: None if s == "Zug" else s,
            "60 / nullif(g, 0)": lambda g: 60 // g if g else None,
            "nullif(g, a)": lambda g, a: None if g == a else g,
            "least(a, p, 10)": lambda a, p: extreme(min, a, p, 10),
            "greatest(a, null, g)": lambda a, g: extreme(max, a, g),
            "least(s, 'b')": lambda s: extreme(min, s, "b"),
            "greatest(d, ts)": lambda d, ts: extreme(max, midnight(d), ts),
            "concat(s, '/', g, null, d)": lambda s, g, d: f"{s or ''}/{first(g, '')}{d or ''}",
        }
    )


def fitted(number, places, least, bound):
    rounded = number.quantize(Decimal(10) ** -places, ROUND_HALF_UP) + 0
    return rounded if least <= rounded < bound else None


def add_months(moment, months):
    year, month = divmod(moment.year * 12 + moment.month - 1 + months, 12)
    return moment.replace(year, month + 1, min(moment.day, calendar.monthrange(year, month + 1)[1]))


def test_casts_and_intervals():
    check_models(
        {
            "p::hugeint": strict(lambda p: fitted(p, 0, -(2**127), 2**127)),
            "try_cast(p as tinyint)": strict(lambda p: fitted(p, 0, -128, 128)),
            "try_cast(a as utinyint)": strict(lambda a: a if a >= 0 else None),
            "try_cast(p as decimal(4, 2))": strict(lambda p: fitted(p, 2, Decimal("-99.99"), 100)),
            "cast(a::double precision / 2 as integer)": strict(lambda a: round(a / 2)),
            "(a / 7)::real::double": strict(lambda a: struct.unpack("f", struct.pack("f", a / 7))[0]),
            "g::boolean": strict(lambda g: g != 0),
            "s::varchar(2)": lambda s: s,
            "coalesce(try_cast(s as date), try_cast('2024-02-30' as date), d)": lambda d: d,
            "d::timestamp": lambda d: midnight(d),
            "d + interval '1 month'": strict(lambda d: add_months(midnight(d), 1)),
            "ts - interval (a) month": strict(lambda ts, a: add_months(ts, -a)),
            "g * interval '1' year + d": strict(lambda d, g: add_months(midnight(d), 12 * g)),
            "ts - interval 90 minute": strict(lambda ts: ts - timedelta(minutes=90)),
            "ts + interval (a / 2) day": strict(lambda ts, a: ts + timedelta(int(a / 2))),
            "d - '1 Year 1.5 days 03:04:05'::interval": strict(
                lambda d: add_months(midnight(d), -12) - timedelta(1.5, hours=3, minutes=4, seconds=5)
            ),
            "ts + interval '2 weeks ago' / 4": strict(lambda ts: ts - timedelta(3.5)),
            "ts - d > interval 1 day + interval 6 hour": strict(
                lambda ts, d: ts - midnight(d) > timedelta(1.25)
            ),
        }
    )


def test_any_date_as_a_timestamp():
    generator = random.Random(2)
    last = date.max.toordinal()
    days = [date.fromordinal(day) for day in (1, last, *generator.sample(range(1, last), 2000))]
    write_tables({"t": (["d"], [[day] for day in days])})
    seconds = [(day - date(1970, 1, 1)).days * 86400 for day in days]
    check({"select epoch(d), epoch(date(d)) from t": list(zip(seconds, seconds))}, [PLAIN])


def test_fields_of_two_tables():
    write_tables(
        {
            "t": (["id", "k", "s"], [(1, "01", "x"), (2, None, None), (3, "3", "y")]),
            "u": (["id", "k", "s"], [(1, "1", "x"), (2, None, None)]),
        }
    )
    left_join = "from t left join {} u on t.id = u.id order by t.id"
    grouped = "(select distinct id, s from u)"
    shared = "with c as (select k from t union all select k from u) "
    check(
        {
            f"select t.k = u.k, t.s <> u.s, t.k + 0 = u.k {left_join.format('')}": [
                (False, False, True),
                (None, None, None),
                (None, None, None),
            ],
            f"select u.s <> 'x' {left_join.format('')}": [(False,), (True,), (None,)],
            f"select u.s < 'y' {left_join.format(grouped)}": [(True,), (None,), (None,)],
            shared + "select count(*) from c x join c y on x.k = y.k": [(3,)],
            "select k from t where id = 1 union all select k from u where id = 1": [("01",), ("1",)],
            "select k from t union select 1.0 union select null order by 1": [(1,), (3,), (None,)],
            "select id from u union select s from t order by 1": [("1",), ("2",), ("x",), ("y",), (None,)],
            "select id::int * 2 from u group by cast(id as integer) order by 1": [(2,), (4,)],
            "select coalesce(k, 'none') from t order by 1 desc": [("none",), ("3",), ("01",)],
        },
        [PLAIN],
    )


def test_a_column_of_truths_is_a_condition_and_can_be_counted():
    write_tables({"t": (["b"], [["true"], ["false"], ["NA"], ["TRUE"]])})
    check({"select sum(b::int), count(*) filter (where not b) from t": [(2, 1)]}, [PLAIN])


def test_a_subquerys_column_is_checked_in_its_table():
    write_tables({"t": (["x"], [[1], [2], [3], ["many"]])})
    [answer] = answers(["select x + 1 from (select x from (select x from t group by x) group by x)"])
    assert 't.csv:5: x: "many" is not a number' in answer.message


def test_refusals_and_bad_rows():
    write_tables({"t": (["a", "s", "d"], [(1, "x", "2024-01-31"), (200, "y", "9999-12-31")])})
    expected = {
        "sqr(a)": (2, "sqr is not a function", "^\nDid you mean sqrt?"),
        "round(a, 1, 2)": (2, "has 3 arguments, but round takes 1 or 2", "^"),
        "coalesce()": (2, "takes at least 1", ""),
        "abs(distinct a)": (2, "is no aggregate", ""),
        "lower(s) + 1": (2, "has no meaning for text and a number", ""),
        "if(a > 1, lower(s), 1)": (2, "mixes a number with text", ""),
        "a::time": (2, "names no type", "The types are"),
        "a::decimal(2, 3)": (2, "no more places than digits", ""),
        "interval '3 dogs'": (2, "is no interval", ""),
        "interval 1 month": (2, "can only be added to a time", ""),
        "a * 2 + interval 1 year": (2, "only a date or a timestamp", ""),
        "a::tinyint": (1, "t.csv:3: a::tinyint: the number is out of the type's range", ""),
        "d + interval 1 month": (1, "t.csv:3: d + interval 1 month: the result is outside the years", ""),
        "d + 0.5 * interval 1 month": (1, "the months are not a whole number", ""),
        "interval (a * 100000) day": (1, "t.csv:3: interval (a * 100000) day: the interval exceeds", ""),
        "if(a > 1, sqrt(-1), 0)": (1, "sqrt(-1)", ""),
    }
    found = answers([f"select {item} from t" for item in expected])
    for (item, (status, message, hint)), answer in zip(expected.items(), found):
        assert answer.status == status and message in answer.message and hint in answer.hint, (item, answer)


def nest(pattern, core, depth):
    for _ in range(depth):
        core = pattern.replace("@", core)
    return core


def test_shared_operands_are_bound_and_computed_once():
    write_tables({"t": (["a"], [[1], [2]])})
    cases = nest("case @ when 0 then 0 when 1 then 1 else 2 end", "a::int", 60)
    squares = ", ".join(f"x{i} * x{i} as x{i + 1}" for i in range(60))
    doubling = ", ".join(f"if(a > 0, x{i}, x{i}) as x{i + 1}" for i in range(200))
    check(
        {
            f"select x200 * 2 from (select a as x0, {doubling} from t)": [(2,), (4,)],
            f"select {nest('least(@, 5)', 'a::int', 60)} from t": [(1,), (2,)],
            f"select 1 from (select 99.5 as x0, {squares})": [(1,)],
            f"select {cases} from t": [(1,), (2,)],
            f"select a::int{' between 0 and 1' * 300} from t": [(True,), (True,)],
            f"select a in {tuple(range(2, 5000))} from t": [(False,), (True,)],
        },
        [PLAIN],
    )
    [answer] = answers([f"select coalesce(a{', a' * 5000}) from t"])
    assert "too long" in answer.message


def test_options_take_the_same_operators(mpjoin):
    def selected(select, where):
        return mpjoin("convert", "t.csv", "--header", "yes", "--select", select, "--where", where).out

    write("t.csv", "order,Net Amount,end\na,2,x\nb,9,6.5\n")
    case = "case when Net Amount between 1 and 5 then end else 'far' end"
    assert selected(case, "order in ('a', 'b')") == "x\nfar\n"
    assert selected("order || try_cast(end as integer), 1::double / 3", "end not like 'x%'") == (
        "b7\t0.333333333333333\n"
    )
