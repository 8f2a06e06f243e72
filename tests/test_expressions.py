"""Names, operators, exact numbers, missing values and dates."""

import pytest
from conftest import write


@pytest.fixture
def values(mpjoin):
    """An expression's value for each row. The rows are fields of x, or of x and y with a comma between."""

    def evaluate(expression, *rows, options=(), status=0):
        write("t.csv", "n,x,y\n" + "".join(f"0,{row}{',' * (',' not in row)}\n" for row in rows))
        result = mpjoin("convert", "t.csv", "--select", f"n, {expression}", *options, status=status)
        return result.error if status else [row[1] for row in result.rows]

    return evaluate


@pytest.fixture
def kept(values):
    """Those of the rows for which a condition holds."""

    def evaluate(condition, *rows):
        pairs = zip(*(values(name, *rows, options=["--where", condition]) for name in "xy"))
        return [f"{x},{y}" if "," in rows[0] else x for x, y in pairs]

    return evaluate


# ---- Names ----


def test_names_ignore_case_blanks_and_dashes(mpjoin):
    write("t.csv", "Unit Price,in-stock,2024\n1,2,3\n")
    assert mpjoin(
        "convert", "t.csv", "--select", 'unit_price, INSTOCK, "unit price", "2024", c2, 1, input.c3'
    ).rows == [["1", "2", "1", "3", "2", "1", "3"]]


def test_result_columns_are_named_by_their_text(mpjoin):
    write("t.csv", "Net,n\n4,2\n")
    result = mpjoin("convert", "t.csv", "--select", 'net, net  /n, n+1 AS "one more"', "--format", "csv")
    assert result.out == "Net,net  /n,one more\n4,2,3\n"


@pytest.mark.parametrize(
    "option, text, shown",
    [
        ("--by", "colour", "colour"),
        ("--by", "7", "7"),
        ("--where", "x >", "x >"),
        ("--where", "x = 'a", "x = 'a"),
        ("--where", "x + 1", "x + 1"),
        ("--where", "sum(x) > 1", "sum(x)"),
        ("--agg", "middle(x)", "middle"),
        ("--agg", "sum(sum(x))", "sum(x)"),
        ("--agg", "sum(x) + x", "x"),
        ("--agg", "sum(x),", "sum(x),"),
        ("--agg", "sum(x, x)", "sum(x, x)"),
        ("--where", "x > 2024-01-31", "2024-01-31"),
        ("--where", "x > 1 1", "x > 1 1"),
        ("--by", "other.x", "other"),
    ],
)
def test_mistakes_are_quoted(mpjoin, option, text, shown):
    assert shown in mpjoin("aggregate", write("t.csv", "n,x\n1,2\n"), option, text, status=2).error


def test_an_unknown_name_lists_the_columns(mpjoin):
    assert (
        "width, height"
        in mpjoin("convert", write("t.csv", "width,height\n1,2\n"), "--select", "hight", status=2).err
    )


# ---- Operators ----


@pytest.mark.parametrize(
    "expression, value",
    {
        "x - y - 1": "3",
        "x / y / 2": "1.5",
        "x + y * 2": "10",
        "(x + y) * 2": "16",
        "-x * -y": "12",
        "x - -y": "8",
        "-(x - y)": "-4",
        "x*y-1": "11",
        "x / 0": "",
        "1 / (y - 2)": "",
        "'it''s'": "it's",
        "x * .5e1": "30",
    }.items(),
)
def test_arithmetic(values, expression, value):
    assert values(expression, "6,2") == [value]


@pytest.mark.parametrize(
    "condition, rows",
    {
        "x = 2": "2.0",
        "x <> 2": "1 10",
        "x != 2": "1 10",
        "x < 10": "1 2.0",
        "2 <= x": "2.0 10",
        "not x > 1": "1",
        "x = 1 or x > 1 and x > 5": "1 10",
        "x > 5 or x is null": "10 NA",
        "NOT (x > 5 AND 1 = 0)": "1 2.0 10 NA",
        "x is not null": "1 2.0 10",
        "x < '2'": "1 10",
        "x = 'NA'": "NA",
    }.items(),
)
def test_conditions(kept, condition, rows):
    assert kept(condition, "1", "2.0", "10", "NA") == rows.split()


def test_two_columns_compare_by_what_they_hold(kept, values):
    assert kept("x < y", "9,10", "NA,1", "1e1,9") == ["9,10"]
    assert kept("x < y", "a,b", "NA,z", "b,a", "9,10") == ["a,b", "NA,z"]
    assert kept("x < y", "2024/9/5,2024/10/1", "2024/10/2,2024-10-01") == ["2024/9/5,2024/10/1"]
    assert kept("x = y", "1,a", "2,b", "3,3") == ["3,3"]
    assert "t.csv:4: y: " in (error := values("x < y", "9,10", "1,2", "9,10a", status=1))
    assert "cast(y as text)" in error
    assert values("x < cast(y as text)", "9,10", "1,2", "9,10a") == ["false", "true", "false"]
    assert "x < y mixes a number with text" in values("x < y", "1,a", status=2)


def test_a_filter_does_not_excuse_a_bad_number(values):
    assert "t.csv:3: x: " in values("x * 2", "1,a", "one,b", options=["--where", "y = 'a'"], status=1)


# ---- Numbers ----


def test_spellings_of_numbers(values):
    spellings = {
        "010": "10",
        "-0.50": "-0.5",
        ".25": "0.25",
        "1.5e3": "1500",
        "1E-3": "0.001",
        "+7": "7",
        "-0": "0",
        "3.": "3",
        "0e99": "0",
        "1e25": "1" + "0" * 25,
        "0" * 30 + "1": "1",
    }
    assert values("x + 0", *spellings) == list(spellings.values())
    assert values("x", *spellings) == list(spellings)


@pytest.mark.parametrize("text", ["1 2", "0x1F", "inf", "1e", "-", ".", "1.2.3", "--1", "$5", "5%", "1_000"])
def test_what_is_no_number(values, text):
    assert values("x + 0", "1", text, status=1).startswith(f'mpjoin: t.csv:3: x: "{text}" is not a number')


def test_products_neither_round_nor_overflow(values):
    big = 2**63 - 1
    assert values("x * y * y", "0.1,0.1", f"{big},{big}", f"{-big - 1},-1", "1e-30,1e-30") == [
        "0.001",
        str(big**3),
        str(-big - 1),
        "0." + "0" * 89 + "1",
    ]


@pytest.mark.parametrize(
    "numbers, total",
    [
        (["0.1"] * 10000, "1000"),
        (["9" * 18] * 10000, str(int("9" * 18) * 10000)),
        ([str(2**126)] * 9, str(9 * 2**126)),
        (["1e300", "1e-300", "-1e300"], "0." + "0" * 299 + "1"),
        (["9" * 18, "0." + "0" * 17 + "1"] * 3000, "2" + "9" * 17 + "7000." + "0" * 14 + "3"),
    ],
    ids=range(5),
)
def test_sums_neither_round_nor_overflow(mpjoin, numbers, total):
    write("t.csv", "n,x\n" + "".join(f"0,{number}\n" for number in numbers))
    assert mpjoin("aggregate t.csv --agg 'sum(x)'").out == total + "\n"


def test_division_rounds_half_to_even_at_15_digits(values):
    assert values("x / y", "2,3", "-1,7", "1,8", "2000000000000010,2", "2000000000000030,2", "1,3e20") == [
        "0.666666666666667",
        "-0.142857142857143",
        "0.125",
        "1000000000000000",
        "1000000000000020",
        "0." + "0" * 20 + "3" * 15,
    ]


def test_decimals_round_half_away_from_zero(values):
    assert values(
        "x * 1", "0.125", "-0.125", "0.124", "9.995", "-0.001", "7", "NA", options=["--decimals", 2]
    ) == ["0.13", "-0.13", "0.12", "10.00", "0.00", "7.00", ""]


def test_decimals_leave_counts_and_copied_fields(mpjoin):
    write("t.csv", "g,x\n1.234,5\n")
    assert mpjoin("aggregate t.csv --by g --agg 'count(x), sum(x)' --decimals 1").rows == [
        ["1.234", "1", "5.0"]
    ]


def test_missing_words(values):
    words = ["", "NA", "na", "N/A", "null", "NaN", "\\N"]
    assert values("x + 1", *words) == [""] * 7
    assert values("coalesce(x, y)", *(f"{word},other" for word in words), "none,other") == ["other"] * 7 + [
        "none"
    ]


# ---- Dates ----


def test_spellings_of_dates(values):
    dates = ["20000229", "2000-02-29", "2000/2/29", "2000-02-29 23:59", "2000-02-29T01:02:03.5+01:00"]
    for function, value in {"year": "2000", "year_month": "2000-02", "date": "2000-02-29"}.items():
        assert values(f"{function}(x)", *dates, "NA") == [value] * 5 + [""]


@pytest.mark.parametrize(
    "text",
    [
        "1900-02-29",
        "2024-04-31",
        "2024-13-01",
        "2024-00-10",
        "240131",
        "2024",
        "2024-01",
        "2024-01-011",
        "2024-01-01x",
        "soon",
    ],
)
def test_what_is_no_date(values, text):
    assert values("year(x)", "20240101", text, status=1).startswith(
        f'mpjoin: t.csv:3: x: "{text}" is not a date'
    )


def test_a_column_compared_with_a_date_is_a_date(kept):
    dates = ["20240930", "2024/10/1", "2024-10-01 18:00:00", "2024/10/02", "NULL"]
    assert kept("x = '2024-10-01'", *dates) == dates[1:3]
    assert kept("'2024-10-01' >= x", *dates) == dates[:3]
    assert kept("year(x) = 2024", *dates) == dates[:4]
    assert kept("year_month(x) = '2024-10'", *dates) == dates[1:4]


@pytest.mark.parametrize(
    "condition, complaint",
    [
        ("year_month(x) = 2024-10", "2024-10 would be a subtraction"),
        ("x >= 2024-03", "2024-03 would be a subtraction"),
        ("year_month(x) = '2024-3'", "'2024-3' must be written like '2017-07'"),
        ("'2024-03-01' <= year_month(x)", "must be written like '2017-07'"),
        ("date(x) = '20240301'", "must be written like '2017-07-10'"),
        ("x > '01/02/2024'", "would be compared as text"),
    ],
)
def test_a_date_is_not_compared_as_something_else(values, condition, complaint):
    assert complaint in values(condition, "20240301", status=2)


def test_what_only_resembles_a_misspelled_date(kept):
    assert kept("date(x) >= '2024-03'", "20240229", "20240301") == ["20240301"]
    assert kept("x = '01/02/2024'", "01/02/2024", "02/01/2024") == ["01/02/2024"]
    assert kept("x = 1000-10", "990", "1000") == ["990"]
    assert kept("coalesce(year(x), 'none') = 'none'", "NA", "20240301") == ["NA"]


def test_a_date_where_a_number_is_needed(values):
    assert "write date(COLUMN)" in values("x > 20240101", "2024-03-01", status=1)


# ---- Depth ----


def nest(form, core, depth):
    """`core` within so many copies of `form`, each in the place of the next one's @."""
    for _ in range(depth):
        core = form.replace("@", core)
    return core


@pytest.mark.parametrize(
    "form, value",
    {
        "coalesce(x + 1, @ is null)": "3",
        "coalesce(x + 1, @ > 0)": "3",
        "coalesce(@ + 0, x > 0) + coalesce(0, y)": "2",
        "coalesce(date(y), @)": "2024-01-31",
        "coalesce(year(y), @) = year(y)": "true",
    }.items(),
)
def test_deep_expressions(values, form, value):
    core = "y" if "date" in form else "x"
    assert values(nest(form, core, 63), "2,20240131") == [value]


def test_a_deep_filter_and_total_over_a_lookup(mpjoin):
    write("t.csv", "k,d,x\na,20240131,2\na,NA,3\n")
    write("p.csv", "k,price\na,5\n")
    where = nest("(coalesce(1, @ is null) = 1 and date(d) <> '2024-01')", "x", 31)
    total = f"sum({nest('coalesce(x + 0, @ > 0)', 'x', 62)} * price)"
    job = ["aggregate", "t.csv", "--join", "p.csv", "--on", "k", "--where", where, "--agg", total]
    assert mpjoin(*job).out == "10\n"


def test_deeply_nested_aggregates_are_refused(mpjoin):
    write("t.csv", "n,x\n0,20240131\n")
    total = nest("min(@)", "date(x)", 63) + " > '2024-01-01'"
    assert "cannot stand here" in mpjoin("aggregate", "t.csv", "--agg", total, status=2).error


def test_the_limits_of_an_expression(values):
    assert values(nest("(@)", "x", 64), "7") == ["7"]
    assert "64 deep" in values(nest("(@)", "x", 65), "7", status=2)
    assert values("coalesce(x + 0" + ", y" * 998 + ")", "NA,7") == ["7"]
    assert "1000 terms" in values("x" + " + 1" * 1000, "7", status=2)


# ---- Awkward names, and habits from SQL ----


def test_a_name_may_have_dots(mpjoin):
    write("t.txt", "Sepal.Kind\tuser.home.city\nwide\tOslo\nwide\tOslo\nthin\tZug\n")
    job = "aggregate t.txt --by 'sepal.kind, input.user.home.city' --top 1 --per sepal.kind"
    assert mpjoin(job).out == "thin\tZug\t1\nwide\tOslo\t2\n"
    assert mpjoin("convert t.txt --select user.home.city").out == "Oslo\nOslo\nZug\n"


def test_a_year_as_a_name_is_not_totalled_as_a_constant(mpjoin):
    write("t.csv", "region,2024\nx,7\nx,1\n")
    assert "double quotes" in mpjoin("aggregate t.csv --by region --agg 'sum(2024)'", status=2).error
    assert mpjoin("aggregate", "t.csv", "--by", "region", "--agg", 'sum("2024"), sum(1)').out == "x\t8\t2\n"


@pytest.mark.parametrize(
    "option, text, hint",
    [
        ("--where", "k = tools", "single quotes: 'tools'"),
        ("--where", "k = null", "is null"),
        ("--where", "k in (tools)", "single quotes: 'tools'"),
        ("--where", "k in 'a'", "needs parentheses"),
        ("--where", "k in (select k from t)", "only in a query"),
        ("--by", "rank() over ()", "only in a query"),
        ("--where", "v > 1 && v < 3", "joined with and"),
        ("--agg", "summ(v)", "Did you mean sum?"),
        ("--by", "Price (EUR)", "needs double quotes"),
        ("--by", "2024", "is a position"),
        ("--by", "Unit Price (EUR)", "needs double quotes"),
        ("--where", "k = a@b.org", "text in single quotes"),
    ],
)
def test_hints(mpjoin, option, text, hint):
    write("t.csv", "k,v\na,1\n")
    assert hint in mpjoin("aggregate", "t.csv", "--header", "yes", option, text, status=2).err


@pytest.mark.parametrize("text", ["v + * 2", "v)", "sum(v, k)", "v,,k", "rund(v)", "k = 'a' 'b'", "v %"])
def test_no_hint_on_quotes_where_they_would_not_help(mpjoin, text):
    write("t.csv", "k,v\na,1\n")
    assert "quotes" not in mpjoin("convert", "t.csv", "--select", text, status=2).err
