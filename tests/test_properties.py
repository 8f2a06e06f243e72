"""Random jobs on random tables give the model's bytes, however they are run.

MPJOIN_SEEDS=500 tries more seeds; MPJOIN_SEEDS=100:200 a range of them. Every twelfth seed has
large tables, of MPJOIN_SCALE thousand rows (20 by default).
"""

import csv
import os
import shlex

import model
import pytest
from conftest import SEEDS, read, write
from draw import Draw


@pytest.fixture(params=SEEDS)
def draw(request):
    draw = Draw(request.node.name)
    if request.param % 12 == 11:
        draw.scale = int(os.environ.get("MPJOIN_SCALE", 20))
    return draw


@pytest.fixture
def runs(mpjoin, draw):
    """Runs a job in several ways, and yields each result with the command that repeats it."""

    def each(arguments, status=0):
        for options, ranks, env in draw.settings(arguments[0] in ("sales", "join") or "--join" in arguments):
            words = [*map(str, arguments), *options]
            variables = " ".join(f"{name}={value}" for name, value in env.items())
            command = f"cd {os.getcwd()}; {variables} mpirun -np {ranks} mpjoin {shlex.join(words)}"
            print(command)
            yield mpjoin(*words, ranks=ranks, env=env, status=status)

    return each


def assert_same(got, want):
    """Shows the first line that differs: pytest's own comparison of long texts takes minutes."""
    for line, (a, b) in enumerate(zip(got.split("\n") + [None], want.split("\n") + [None]), 1):
        if a != b:
            pytest.fail(f"line {line} is {a!r}, not {b!r}")


@pytest.fixture
def expect(runs, draw):
    def check(arguments, rows, places=None):
        want = model.text_output(rows, places)
        to_file = draw.chance(0.5)
        arguments += ["-o", "out.txt", "--overwrite"] * to_file + ["--decimals", places] * (
            places is not None
        )
        for result in runs(arguments):
            assert_same(read("out.txt") if to_file else result.out, want)

    return check


def named(expressions, prefix):
    return ", ".join(f"{expression.text} as {prefix}{n}" for n, expression in enumerate(expressions))


def maybe_where(draw, arguments, rows, *columns):
    if draw.chance(0.5):
        return rows
    condition = draw.condition(*columns)
    arguments += ["--where", condition.text]
    return model.where(rows, condition)


def maybe_top(draw, arguments, rows, keys, totals):
    """Keeps the top rows of a result of so many key columns and totals."""
    if draw.chance(0.6):
        return rows
    count, order, ascending = draw.choice([1, 3, 50]), keys + draw.randrange(totals), draw.chance(0.3)
    per = draw.some(range(keys), 0, max(keys - 1, 0))
    arguments += ["--top", count] + ["--order", order + 1] * (order > keys) + ["--ascending"] * ascending
    arguments += ["--per", ",".join(str(i + 1) for i in per)] * bool(per)
    return model.top(rows, count, order, per, ascending)


def events(draw, keys):
    """A table with a key, a group, two numbers and a date."""
    groups = draw.key_set(draw.choice([2, 30, 1500]))
    return draw.table(
        draw.size(),
        serial=None,
        sku=draw.keys(keys),
        shop=draw.keys(groups),
        x=draw.numbers(),
        y=draw.numbers(),
        day=draw.dates(),
    )


def test_sales(draw, expect):
    ids = [key for key in draw.key_set(draw.choice([3, 100, 2000])) if key]
    orders = draw.table(
        draw.size(),
        serial=None,
        product_id=draw.keys(ids + ["unknown"]),
        quantity=draw.numbers(missing=False),
    )
    products = draw.table(
        len(ids), item=None, product_id=ids, name=draw.keys(draw.key_set(len(ids))), price=draw.numbers()
    )
    arguments = ["sales", draw.save("o", orders)[0], draw.save("p", products)[0], "--unmatched", "skip"]
    sold = model.join(orders, products, [("product_id", "product_id")], "inner")
    priced = [row for row in sold if not model.is_missing(row["price"])]
    revenue = model.aggregate("sum", model.arithmetic("*", model.column("quantity"), model.column("price")))
    rows = model.totals(priced, [model.column("name")], [revenue])
    expect(arguments, maybe_top(draw, arguments, rows, 1, 1), draw.choice([None, None, 0, 2]))


@pytest.mark.parametrize("lookups", [0, 1, 2])
def test_aggregate(draw, expect, lookups):
    skus, makers = draw.key_set(draw.choice([4, 80, 1500])), draw.key_set(draw.choice([4, 300]))
    table = events(draw, skus)
    arguments = ["aggregate", draw.save("events", table)[0]]
    numbers, texts, tables = ["x", "y"], ["sku", "shop"], [table]
    unmatched = draw.choice(["skip", "keep"])
    for name, key, keys, columns in [
        ("items", "sku", skus, {"price": draw.numbers(), "maker": draw.keys(makers)}),
        ("makers", "maker", makers, {"rate": draw.numbers(), "land": draw.keys(draw.key_set(6))}),
    ][:lookups]:
        known = [key for key in keys if key and draw.chance(0.9)]
        lookup = draw.table(len(known), **{f"{name}_row": None, key: known}, **columns)
        arguments += ["--join", draw.save(name, lookup)[0], "--on", key]
        rows = model.join(table, lookup, [(key, key)], "inner" if unmatched == "skip" else "left")
        table = table[0] + lookup.columns, rows
        tables.append(lookup)
        for kind, column in zip((numbers, texts), columns):
            kind.append(column)
    arguments += ["--unmatched", unmatched] * bool(lookups)
    rows = maybe_where(draw, arguments, table[1], numbers, texts, ["day"], tables)
    by = draw.some(
        [*map(model.column, texts), model.date_part(draw.choice(list(model.DATE_PARTS)), "day")], 0, 3
    )
    totals = [draw.total(numbers) for _ in range(draw.randint(1, 4))]
    days = [model.aggregate(draw.choice(["min", "max"]), model.date_part("date", "day"))] * draw.chance(0.2)
    arguments += ["--agg", named(totals + days, "t")] + ["--by", named(by, "g")] * bool(by)
    rows = model.totals(rows, by, totals + days)
    expect(
        arguments, maybe_top(draw, arguments, rows, len(by), len(totals)), draw.choice([None, None, None, 3])
    )


@pytest.mark.parametrize("how", ["inner", "left", "right", "full", "semi", "anti"])
def test_join(mpjoin, draw, expect, how):
    keys = draw.key_set(draw.choice([10, 300, 3000]))
    left = events(draw, keys)
    shops = draw.keys([row["shop"] for row in left.rows[:50]] or ["a"])
    # At most one side has a hot key, or the result would be huge.
    size = min(draw.size(), 5000 * draw.scale * len(keys) // max(len(left.rows), 1))
    right = draw.table(size, item=None, code=lambda: draw.choice(keys), store=shops, z=draw.numbers())
    on = [("sku", "code"), ("shop", "store")][: draw.choice([1, 1, 2])]
    arguments = ["join", draw.save("l", left)[0], draw.save("r", right)[0], "--how", how]
    arguments += ["--on", ",".join(f"{a}={b}" for a, b in on)]
    added = (
        [] if how in ("semi", "anti") else [name for name in right.columns if name not in dict(on).values()]
    )
    numbers = ["x", "y"] + added[-1:]
    rows = model.join(left, right, on, how)
    rows = maybe_where(draw, arguments, rows, numbers, ["sku", "shop"], ["day"], [left, right])
    columns = [model.column(name) for name in left.columns + added]
    if draw.chance(0.4):
        columns = draw.some(columns, 1, 4) + [draw.formula(numbers)]
        arguments += ["--select", named(columns, "s")]
    expect(arguments, model.select(rows, columns))


def test_convert(draw, expect):
    table = events(draw, draw.key_set(50))
    arguments = ["convert", draw.save("in", table)[0]]
    rows = maybe_where(draw, arguments, table.rows, ["x", "y"], ["sku", "shop"], ["day"], [table])
    columns = [*map(model.column, table.columns), model.date_part("year_month", "day")]
    columns = draw.some(columns, 1, 7) + [draw.formula(["x", "y"], 3) for _ in range(3)]
    columns.append(draw.condition(["x", "y"], ["serial", "sku", "shop"], ["day"], [table]))
    expect(arguments + ["--select", named(columns, "s")], model.select(rows, columns), draw.choice([None, 4]))


def test_topn(draw, expect):
    table = events(draw, draw.key_set(draw.choice([3, 500])))
    if draw.chance(0.3):  # every row displaces another
        table.rows.sort(key=lambda row: model.number(row["x"]) or 0)
    count, per, ascending = draw.choice([1, 2, 10, 700]), draw.some(["sku", "shop"], 0, 2), draw.chance(0.4)
    arguments = ["topn", draw.save("in", table)[0], "--order", "x", "--top", count] + [
        "--ascending"
    ] * ascending
    ranked = model.top(
        [row for row in table.rows if not model.is_missing(row["x"])], count, "x", per, ascending
    )
    expect(arguments + ["--per", ",".join(per)] * bool(per), [row.values() for row in ranked])


@pytest.mark.parametrize("source", ["text", "keyed", "column"])
def test_wordcount(draw, expect, source):
    letters, lowercase = draw.chance(0.5), draw.chance(0.5)
    arguments = ["wordcount"] + ["--split", "letters"] * letters + ["--lowercase"] * lowercase
    group, gaps = draw.keys([f"g{n}" for n in range(draw.choice([2, 200]))]), [
        " ",
        " ",
        " ",
        "\t",
        "  ",
        "\f",
    ]
    lines = draw.prose(draw.size() * 5, gaps + ["\n"] * draw.choice([0, 1])).split("\n")
    table = draw.table(len(lines), serial=None, shop=group, note=lines)
    if source == "text":
        arguments += [write("in.txt", draw.choice(["\n", "\r\n"]).join(lines))]
    elif source == "keyed":
        arguments += [
            write("in.txt", "".join(f"{row['shop']} {row['note']}\n" for row in table.rows)),
            "--keyed",
        ]
    else:
        arguments += [draw.save("in", table)[0], "--text", "note", "--by", "shop"]
    keys = 1 if source == "text" else 2
    rows = model.counts(
        (row["shop"], word)[-keys:]
        for row in table.rows
        for word in model.words(row["note"], letters, lowercase)
    )
    if draw.chance(0.4):
        arguments += ["--top", 4]
        rows = model.top(rows, 4, keys, range(keys - 1))
    expect(arguments, rows)


def spoil(draw):
    """A job whose input has bad rows. Returns its arguments, the bad rows' places, and the other rows."""
    keys = [key for key in draw.key_set(40) if key]
    table = draw.table(
        draw.choice([150, 2000]), serial=None, sku=draw.keys(keys), x=draw.numbers(), day=draw.dates()
    )
    bad = sorted(draw.some(range(len(table.rows)), 1, 6))
    for n in bad:
        table.rows[n].update(
            draw.choice([{"x": "12x"}, {"x": "1,5,0"}, {"day": "31.6.2017"}, {"extra": "field"}])
        )
    path, places = draw.save("in", table)
    lookup, _ = draw.save("keys", draw.table(len(keys), item=None, sku=keys))
    arguments = draw.choice(
        [
            ["aggregate", path, "--join", lookup, "--on", "sku", "--by", "year(day)", "--agg", "sum(x)"],
            ["join", path, lookup, "--on", "sku", "--select", "year(day), x * 1"],
            ["convert", path, "--select", "year(day), x * 1"],
        ]
    )
    good = [row for n, row in enumerate(table.rows) if n not in bad]
    year, x = model.date_part("year", "day"), model.arithmetic("*", model.column("x"), model.constant("1"))
    rows = model.select(good, [year, x])
    if arguments[0] == "aggregate":
        rows = model.totals(good, [year], [model.aggregate("sum", x)])
    return arguments, [places[n] for n in bad], rows


def test_first_bad_row_is_reported(draw, runs):
    arguments, [(path, line), *_], _ = spoil(draw)
    (message,) = {result.error for result in runs(arguments, status=1)}
    assert message.startswith(f"mpjoin: {path}:{line}: ")


def test_every_bad_row_is_rejected(draw, runs):
    arguments, places, rows = spoil(draw)
    lists = set()
    for result in runs(arguments + ["--rejects", "bad.csv", "--overwrite"]):
        assert_same(result.out, model.text_output(rows))
        lists.add(read("bad.csv"))
    (rejects,) = lists
    assert [row[:2] for row in csv.reader(rejects.splitlines(keepends=True))][1:] == places


def test_unmatched_keys_are_reported(draw, runs):
    keys = [f"K{n}" for n in range(draw.choice([8, 900]))]
    table = draw.table(1500, serial=None, sku=draw.keys(keys))
    known = draw.sample(keys, len(keys) // 2)
    arguments = ["aggregate", draw.save("in", table)[0], "--on", "sku"]
    arguments[2:2] = ["--join", draw.save("known", draw.table(len(known), item=None, sku=known))[0]]
    (message,) = {result.error for result in runs(arguments, status=1)}
    strangers = [row["sku"] for row in table.rows if row["sku"] not in known]
    assert str(len(strangers)) in message.replace(",", "")
    assert [word for word in model.words(message, letters=True) if word in keys] == sorted(set(strangers))[:5]


def test_repeated_lookup_key_is_reported(draw, runs):
    keys = [f"K{n}" for n in range(draw.choice([8, 3000]))]
    twice = draw.some(keys, 1, 4)
    column = draw.sample(keys + twice, len(keys) + len(twice))
    lookup, _ = draw.save("items", draw.table(len(column), item=None, sku=column))
    arguments = ["aggregate", write("in.csv", "n,sku\n1,K1\n"), "--join", lookup, "--on", "sku"]
    (message,) = {result.error for result in runs(arguments, status=1)}
    assert lookup in message and set(twice) & set(model.words(message, letters=True))
