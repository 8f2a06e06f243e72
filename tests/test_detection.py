"""An ordinary file gives the result of a clean one, and a doubtful one a question whose answer works."""

import re
import shlex

import pytest
from conftest import read_json, write

SMALL_BLOCKS = {"ranks": 3, "env": {"MPJOIN_TEST_BLOCK": 64}}
FILLER = "a,1\n" * 300  # more rows than detection looks at


def table(mpjoin, name, text, options=""):
    return mpjoin(f"convert {write(name, text)} --format csv {options}").out


def offered(result):
    """The options that a message tells the user to pass."""
    return re.findall(r"pass (--[\w-]+ [^\s)]*[^\s).])", result.err)


CLEAR = {
    # Headers and titles
    "a value like a position": ("t.txt", "7\tC1\n8\tC3\n", "--select c2", "c2\nC1\nC3\n"),
    "a value like a given name": ("t.txt", "fig\t4\nyew\t6\n", "--columns fig,n", "fig,n\nfig,4\nyew,6\n"),
    "given names as the header": ("t.txt", "k v\nx y\n", "--columns k,v", "k,v\nx,y\n"),
    "a date in the first row": ("t.csv", "3/5/2020,x\n3/6/2020,y\n", "", "c1,c2\n3/5/2020,x\n3/6/2020,y\n"),
    "15 bytes, c first": ("t.csv", "cardamom 250 gr,1\ny,2\n", "", "c1,c2\ncardamom 250 gr,1\ny,2\n"),
    "a missing word first": ("t.csv", "x,NA\ny,2\n", "", "c1,c2\nx,NA\ny,2\n"),
    "a price with its sign": ("t.csv", "x,€9\ny,2\n", "", "c1,c2\nx,€9\ny,2\n"),
    "a word among numbers": ("t.csv", "1,lost\n2,5\n", "", "c1,c2\n1,lost\n2,5\n"),
    "a name above dates": ("t.txt", "day who\n2020-03-05 x\n", "", "day,who\n2020-03-05,x\n"),
    "dates as names": ("t.csv", "k,3/5/2020\nx,4\n", "", "k,3/5/2020\nx,4\n"),
    "a year among names": ("t.csv", "k,2020,all\nx,4,5\ny,6,7\n", "", "k,2020,all\nx,4,5\ny,6,7\n"),
    "years that the job names": ("t.csv", "k,2020,2021\nx,4,5\n", "--select k", "k\nx\n"),
    "years as values": ("t.csv", "x,2020,2021\ny,1990,1999\n", "--select c1", "c1\nx\ny\n"),
    "a row number sign": ("t.csv", "#,k\n1,x\n2,y\n", "", "#,k\n1,x\n2,y\n"),
    "an index from pandas": ("t.csv", ",k\n0,x\n1,y\n", "", "c1,k\n0,x\n1,y\n"),
    "titles of two fields": ("t.csv", "By:,Kim\n\nk,v,w\nx,1,2\ny,3,4\n", "", "k,v,w\nx,1,2\ny,3,4\n"),
    "padded titles": ("t.csv", "By:,Kim,\nk,v,w\nx,1,2\n", "--select v", "v\n1\n"),
    "a title like a name": ("t.csv", "V,\nk,v\nx,1\n", "--select v", "v\n1\n"),
    "a title above blanks": ("t.txt", "Stock list\nk\tv\nx y\t1\nz\t2\n", "", "k,v\nx y,1\nz,2\n"),
    "unnamed at the right": ("t.csv", "k,v,,,\nx,0,1,2,3\n", "", "k,v,c3,c4,c5\nx,0,1,2,3\n"),
    "a sparse first row": ("t.txt", "x\t\t\ny\tlost\tq\nz\t1\tq\n", "--select 1", "c1\nx\ny\nz\n"),
    "numbered columns from pandas": ("t.csv", ",0,1\n0,15,22\n1,47,51\n", "", "c1,0,1\n0,15,22\n1,47,51\n"),
    "small numbers first": ("t.csv", "1,2,3\n10,20,30\n", "--select c1", "c1\n1\n10\n"),
    "a price like a year": ("t.txt", "P1 1999\nP2 599\nP3 25\n", "--select 1", "c1\nP1\nP2\nP3\n"),
    "addresses": ("t.csv", "jo@a.se,x\nmo@b.org,y\n", "", "c1,c2\njo@a.se,x\nmo@b.org,y\n"),
    "a name above dashes": ("t.txt", "k v\nx -\ny 5\n", "", "k,v\nx,-\ny,5\n"),
    "an underlined header": ("t.txt", " k | v\n---+---\n x | 1\n y | 2\n", "", "k,v\nx,1\ny,2\n"),
    "a Markdown table": ("t.txt", "| k | v |\n|---|--:|\n| x | 1 |\n", "--select k", "k\nx\n"),
    "dashes as data": ("t.csv", "k,v\nx,1\n---,---\n", "", "k,v\nx,1\n---,---\n"),
    "Excel's separator line": ("t.csv", "sep=;\r\nk;w\r\nx;y\r\n", "", "k,w\nx,y\n"),
    "many titles": ("t.csv", '"A:";"x"\n"B:";"y"\n"C:";"z"\n\nk;v;w\nx;1;2\n', "", "k,v,w\nx,1,2\n"),
    "a title as wide as the table": ("t.csv", "Account,123\n\nk,v\nx,1\n", "--select v", "v\n1\n"),
    # Comments
    "comments above a header": ("t.tsv", "##v4\n## a\tb\n#k\tv\nx\t1\n", "", "#k,v\nx,1\n"),
    "comments without a header": ("t.txt", "# two words too many\n#\n1 2\n", "", "c1,c2\n1,2\n"),
    "a header in a comment": ("t.csv", "# run 3\n# t,y\n0.5,2\n# t,y\n1,3\n", "", "t,y\n0.5,2\n1,3\n"),
    "comments anywhere": ("t.csv", 'k,v\n%"x\n"a\n%b",1\n%,2\n', "--comment %", 'k,v\n"a\n%b",1\n'),
    # Separators and quotes
    "control A": ("t", "1\x01a,b\x012\n", "", 'c1,c2,c3\n1,"a,b",2\n'),
    "colons around an empty field": ("t.dat", "1::::a:b\n2::x::c\n", "", "c1,c2,c3\n1,,a:b\n2,x,c\n"),
    "a string with blanks": ("t", '1 - a-b - "c - d"\n', "--delimiter ' - '", "c1,c2,c3\n1,a-b,c - d\n"),
    "an octal code": ("t", "a\x1fb\n", r"--delimiter '\037'", "c1,c2\na,b\n"),
    "commas in names": ("t.txt", "Ek, Jo|Lund\nAl, Mo|Oslo\n", "--select 2", "c2\nLund\nOslo\n"),
    "lists in a column": ("t.txt", "1,a;b,5\n2,c;d,6\n", "--select 3", "c3\n5\n6\n"),
    "lists between tabs": ("t.txt", "1\t4,5,6\n2\t7,8,9\n", "--select 1", "c1\n1\n2\n"),
    "tabs that pad": ("t.txt", "x,\t1\ny,\t2\n", "", "c1,c2\nx,1\ny,2\n"),
    "decimal commas between blanks": (
        "t.txt",
        "k v\nx 1,5\ny 2,5\n",
        "--select 'v + 0 as v'",
        "v\n1.5\n2.5\n",
    ),
    "one column of decimal commas": ("t.csv", "v\n7,5\n2,25\n", "--select 'v + 0 as v'", "v\n7.5\n2.25\n"),
    "quoted between blanks": ("t.txt", '1 "a b" 2\n3 "c" 4\n', "", "c1,c2,c3\n1,a b,2\n3,c,4\n"),
    "quoted where needed": ("t.txt", 'x\t1\n"y\tz"\t2\nw\t3\n', "--select 2", "c2\n1\n2\n3\n"),
    "quotes that enclose nothing": ("t.tsv", 'k\tv\n"A" frame\t1\n', "", 'k,v\n"""A"" frame",1\n'),
    "backslash escapes": ("t.csv", 'k,v\n"3\\" \\\\",1\nx\\y,2\n', "", 'k,v\n"3"" \\",1\nx\\y,2\n'),
    "a path that ends a field": ("t.csv", 'k,v\n"E:\\",1\n"F:\\",2\n', "", "k,v\nE:\\,1\nF:\\,2\n"),
    "a separator after each row": ("t.csv", "k,v\n1,5,\n2,6,\n", "", "k,v,c3\n1,5,\n2,6,\n"),
    "a separator after the header": ("t.csv", "k,v,\nx,5\ny,6\n", "", "k,v\nx,5\ny,6\n"),
    "row names from R": ("t.txt", "k v\n1 x 5\n2 y 6\n", "", "c1,k,v\n1,x,5\n2,y,6\n"),
    "one row from R": ("t.txt", '"k" "v"\n"1" "x" 5\n', "", "c1,k,v\n1,x,5\n"),
    "two files from R": ("t.txt", '"k" "v"\n"1" "x" 5\n"2" "y" 6\n' * 2, "--select v", "v\n5\n6\n5\n6\n"),
    "Excel's quotes between tabs": ("t.txt", 'k\tv\n"x, y"\t1\nz\t2\n', "", 'k,v\n"x, y",1\nz,2\n'),
    "decimal commas with units": ("t.csv", "x;1,5 €\ny;2,5%\n", "--select 1", "c1\nx\ny\n"),
    # The end
    "a total that is not last": ("t.csv", "k,v\nTotal,1\nx,2\n", "", "k,v\nTotal,1\nx,2\n"),
    "a word that begins like total": ("t.csv", "k,v\nx,1\nSumatra,2\n", "", "k,v\nx,1\nSumatra,2\n"),
    "a total without a header": ("t.txt", "x 1\ntotal 2\n", "", "c1,c2\nx,1\ntotal,2\n"),
}


@pytest.mark.parametrize("case", CLEAR)
def test_a_clear_file_is_read(mpjoin, case):
    *arguments, wanted = CLEAR[case]
    assert table(mpjoin, *arguments) == wanted


# The last item has each option that the message must offer, with the first column that it then gives.
DOUBTFUL = {
    "an id with a letter": (
        "t.txt",
        "R1001 x\n1002 y\n",
        {"header input=yes": "1002", "header input=no": "R1001 1002"},
    ),
    "years": ("t.csv", "k,2019,2020\nx,1,2\n", {"header input=yes": "x", "header input=no": "k x"}),
    "one year": ("t.csv", "k,2019\nx,1\ny,2\n", {"header input=yes": "x y", "header input=no": "k x y"}),
    "quarters": ("t.txt", "k 2020Q1\nx 1\n", {"header input=yes": "x", "header input=no": "k x"}),
    "names from pandas": ("t.csv", "0,1\nx,2.5\n", {"header input=yes": "x", "header input=no": "0 x"}),
    "months": ("t.csv", "k,1,2,3\nx,1.5,20,30\n", {"header input=yes": "x", "header input=no": "k x"}),
    "periods": ("t.csv", "k,202401,202402\nx,1,2\n", {"header input=yes": "x", "header input=no": "k x"}),
    "ranges": ("t.csv", "k,0-14,15+\nx,1,2\n", {"header input=yes": "x", "header input=no": "k x"}),
    "an amount": ("t.csv", "k,USD 12\nx,1\n", {"header input=yes": "x", "header input=no": "k x"}),
    "a name above ids": ("t.txt", "k w\nP01 x\n", {"header input=yes": "P01", "header input=no": "k P01"}),
    "a title above quotes": ("t.csv", 'Staff\n"k","w"\n"x","y"\n"z","y"\n', {"skip input=1": "x z"}),
    "two tables": ("t.csv", "k,v\na,1\nb,2\n\nk,v,w\nx,4,5\n", {"skip input=4": "x"}),
    "a comment between rows": ("t.txt", "x 1\n# second block\ny 2\n", {"comment input='#'": "x y"}),
    "a total above an average": ("t.csv", "k,v\nx,1\nTotal,1\nAverage,1\n", {"footer input=2": "x"}),
    "a numbered total": ("t.csv", "n,k,v\n1,x,5\n2,Total,5\n", {"footer input=1": "1"}),
    "psql's count": ("t.csv", "k\nx\n(1 row)\n", {"footer input=1": "x"}),
    "a value that recurs": ("t.csv", "x,Rome\ny,Rome\n", {"header input=yes": "y", "header input=no": "x y"}),
    "a title above text": ("t.csv", "Staff,\nk,v\nx,y\n", {"header input=yes": "k x", "skip input=1": "x"}),
    "a narrow title above text": ("t.csv", "Staff\nk,v,w\nx,y,z\n", {"skip input=1": "x"}),
    "commas in one column": ("t.csv", "k\nx, a\ny, b\n", {"delimiter tab": "x, a y, b"}),
    "a comment that fits": (
        "t.txt",
        "# 1\t5\nx\t6\n",
        {"comment input='#'": "x", "comment input=none": "# 1 x"},
    ),
    "two separators": (
        "t.txt",
        "1,2|3\n4,x|6\n",
        {"delimiter input=,": "1 4", "delimiter input='|'": "1,2 4,x"},
    ),
    "a comma after blanks": (
        "t.txt",
        "x 1,5\ny 2,5\n",
        {"delimiter input=,": "x 1 y 2", "delimiter input=blanks": "x y"},
    ),
    "inches": (
        "t.tsv",
        "k\tv\n" + "x\t1\n" * 200 + '"y\t2\nz"\t3\n',
        {"quote input=no": "x " * 200 + '"y z"', "quote input=yes": "x " * 200 + "y\\t2\\nz"},
    ),
    "a late escape": (
        "t.csv",
        "k,v\n" + FILLER + '"b\\"c",2\n',
        {"escape input=backslash": "a " * 300 + 'b"c'},
    ),
    "a late quote": ("t.txt", "k|v\n" + "a|1\n" * 300 + '"b|c"|2\n', {"quote input=yes": "a " * 300 + "b|c"}),
    "a late comment": ("t.csv", "k,v\nx,1\n# fin\ny,2\n", {"comment input='#'": "x y"}),
    "a total": (
        "t.csv",
        "k,v\nx,1\nGrand Total:,1\n",
        {"footer input=1": "x", "footer input=0": "x Grand Total:"},
    ),
    "a total above notes": ("t.csv", "k,v,w\nx,1,2\n,合计,2\n,,\nAudited,,\n", {"footer input=2": "x"}),
    "a note at the end": ("t.csv", "k,v\nx,1\ny,2\n(2 rows)\n", {"footer input=1": "x y"}),
    "short rows": ("t.txt", "k\tv\tw\nx\t1\ny\t2\tq\nz\t3\tr\n", {"short-rows input=pad": "x y z"}),
}


@pytest.mark.parametrize("case", DOUBTFUL)
def test_a_doubtful_file_gets_a_question_whose_answers_work(mpjoin, case):
    name, text, answers = DOUBTFUL[case]
    result = mpjoin("convert", write(name, text), status=None)
    assert result.status in (1, 2) and result.error.startswith(f"mpjoin: {name}:")
    for option, wanted in answers.items():
        assert f"--{option}" in offered(result)
        assert " ".join(row[0] for row in mpjoin("convert", name, *shlex.split(f"--{option}")).rows) == wanted


@pytest.mark.parametrize("text", ["k,v\nx,1\nTotal,1\n", 'k,v\nx,"1,000"\n'])
def test_a_question_is_not_passed_over_as_a_bad_row(mpjoin, text):
    result = mpjoin(f"aggregate {write('t.csv', text)} --agg 'sum(v)' --rejects bad.csv", status=1)
    assert offered(result) and "--rejects" not in result.err


@pytest.mark.parametrize(
    "label, encoding",
    [("Sub-total", "utf8"), ("Total(3)", "utf8"), ("合 计", "utf8"), ("合计", "gbk"), ("Итого", "cp1251")],
)
def test_labels_of_totals(mpjoin, label, encoding):
    write("t.csv", f"k,v\nx,1\n{label},1\n".encode(encoding))
    assert "--footer input=1" in offered(mpjoin("aggregate t.csv", status=1))


def test_a_stray_separator_is_not_blamed_on_quotes(mpjoin):
    error = mpjoin("convert", write("t.csv", "k,v\nx,1,\ny,2\n"), status=1).error
    assert "ends with a separator" in error and "quote" not in error


def test_one_field_too_many_is_not_blamed_on_quotes(mpjoin):
    error = mpjoin("convert", write("t.csv", '"k","v"\nx,1\n"y",2,3\nz,4\n'), status=1).error
    assert "t.csv:3: 3 fields" in error and "--quote" not in error


# ---- Rows that are no data, anywhere in a file ----


@pytest.mark.parametrize("name", ["t.csv", "-"])
def test_repeated_headers_comments_and_footers_are_dropped_and_counted(mpjoin, name):
    parts = ["k,v\n", "k,v\r\n", "\ufeffk,v\n", '"k","v"\n', '# say "k\n', "k,1\n"]
    text = "".join(part + FILLER for part in parts) + '"by\nhand",\n\nTotal,1801\n# end\n'
    write("t.csv", text)
    job = f"aggregate {name} --by k --agg 'sum(v)' --comment '#' --footer 2 --stats s.json --overwrite"
    for way in {}, SMALL_BLOCKS:
        result = mpjoin(job, stdin=text if name == "-" else None, **way)
        assert result.rows == [["a", "1800"], ["k", "1"]]
        assert "3 repeated headers, 4 comment or footer rows" in result.err
        assert [read_json("s.json")[key] for key in ("rows_read", "headers_repeated", "rows_dropped")] == [
            1801,
            3,
            4,
        ]


def test_a_total_is_found_on_any_ranks(mpjoin):
    write("t.csv", "k,v\n" + FILLER + "Total,1\n" + FILLER + "Subtotal,600\nTotal,600\n" + ",\n" * 3000)
    errors = {mpjoin("aggregate t.csv", status=1, **way).error for way in ({}, SMALL_BLOCKS)}
    assert len(errors) == 1 and re.match(r"mpjoin: t.csv:603: .*--footer input=2", errors.pop())


def test_one_column_may_hold_its_own_name(mpjoin):
    assert mpjoin("aggregate", write("t.csv", "word\nword\nx\n"), "--by", "word").out == "word\t1\nx\t1\n"


# ---- Several files ----


def test_files_are_matched_by_name(mpjoin):
    write("in/1.csv", "k,v\na,1\n")
    write("in/2.csv", "March\n\nnote,V,k\n" + "x,2,b\n" * 50)
    write("in/3.csv", "# again\nv,k\n3,c,\n4,c,\n")
    write("in/4.csv", "k\n")
    totals = [["a", "1"], ["b", "100"], ["c", "7"]]
    assert mpjoin("aggregate in --by 1 --agg 'sum(v)'", **SMALL_BLOCKS).rows == totals
    for job in "convert in", "aggregate in --by note":
        error = mpjoin(job, status=1, ranks=2).error
        assert "in/1.csv has no column note" in error and "--missing-columns input=null" in error
    lines = mpjoin("convert in --missing-columns null --format csv", ranks=2).out.splitlines()
    assert lines[:3] + lines[-1:] == ["k,v,note,c4", "a,1,,", "b,2,x,", "c,4,,"]


def test_a_file_without_the_header_is_not_guessed_at(mpjoin):
    write("in/1.csv", "k,v\na,1\n")
    write("in/2.csv", "k,2\nb,3\n")
    assert "in/2.csv has no header" in mpjoin("aggregate in --missing-columns null", status=1).error


@pytest.mark.parametrize(
    "first, second, cause",
    [
        ("a,1\n", "k,v\nb,2\n", "in/2.txt:1: this row seems to be a header"),
        ("k,v\na,1\n", "k;v\nb;2\n", "in/2.txt has another separator"),
        ("k,v\na,1\n", "k,v\nb,2\nTotal,2\n", "dropped from every file"),
    ],
    ids=range(3),
)
def test_files_that_differ_in_form(mpjoin, first, second, cause):
    write("in/1.txt", first)
    write("in/2.txt", second)
    for ranks in 1, 3:
        assert cause in mpjoin("aggregate in", status=1, ranks=ranks).error


# ---- Numbers and dates ----


@pytest.mark.parametrize(
    "rows, options, total",
    [
        ("x;1,25\ny;2.000", "", "2001.25"),
        ("x;1.234,5\ny;1,000", "", "1235.5"),
        ("x;1.000.000\ny;2.000", "", "1002000"),
        ('x;"1,234.50"\ny;2,000', "", "3234.5"),
        ("0,5;1.000\n1,5;2", "", "1002"),
        ("1.2.3;1,5\n1.5;2", "", "3.5"),
        ("x;1 234,5\ny;2\u00a0000\nz;1\u202f000", "", "4234.5"),
        ("x;1'234.5\ny;#N/A", "", "1234.5"),
        ("x;(1.50)\ny;2-\nz;\u22123\nw;１０．５", "", "4"),
        ("x;1,000", "--decimal point", "1000"),
        ("x;1,000", "--decimal comma", "1"),
    ],
)
def test_numbers_as_the_first_rows_prove_them(mpjoin, rows, options, total):
    write("t.csv", f"k;v\n{rows}\n")
    assert mpjoin(f"aggregate t.csv --agg 'sum(v)' {options}").out == total + "\n"


def test_a_no_break_space_in_latin_1(mpjoin):
    write("t.csv", b"k;v\nx;1\xa0234,5\n")
    assert mpjoin("aggregate t.csv --agg 'sum(v)'").out == "1234.5\n"


@pytest.mark.parametrize("value", ["12,34", "1,2345", "1,234,56", "0,123", "1 23", "1,234 567", "(1", "-1-"])
def test_thousands_come_in_threes(mpjoin, value):
    write("t.csv", f"k;v\nx;{value}\n")
    assert "t.csv:2: " in mpjoin("aggregate t.csv --agg 'sum(v)' --decimal point", status=1).error


def test_advice_on_a_mark_names_its_table(mpjoin):
    write("o.csv", "sku;qty\nx;2.000\n")
    write("p.csv", "sku,name,price\nx,pen,1.5\n")
    assert "--decimal orders=comma" in mpjoin("sales o.csv p.csv", status=1).error
    assert mpjoin("sales o.csv p.csv --decimal orders=comma").out == "pen\t3000\n"


def test_dates_that_can_mean_one_thing(mpjoin):
    spellings = (
        "05.03.2024|5.3.2024 7:15|2024.03.05|5 Mar 2024|05-MAR-2024|March 5, 2024|Mar. 5th 2024|05MAR2024"
    )
    spellings += (
        "|Tue, 05 Mar 2024 10:00:00 GMT|05/Mar/2024:10:00:00 +0100|2024-Mar-05|2024年3月5日|5. March 2024"
    )
    spellings += (
        "|2024. 3. 5.|2024년 3월 5일|2024/3/5 下午 3:00|5th of March 2024|Tue Mar  5 10:00:00 CET 2024"
    )
    spellings += "|2024-03-05T10:00+01:00[Europe/Paris]"
    write("t.tsv", "d\tn\n" + "".join(f"{date}\t1\n" for date in spellings.split("|")))
    assert mpjoin("aggregate t.tsv --by 'date(d)'").rows == [["2024-03-05", "19"]]
    assert mpjoin("aggregate", "t.tsv", "--where", "d > '29.02.2024' and d < '6 Mar 2024'").out == "19\n"


@pytest.mark.parametrize(
    "rows, options, wanted",
    [
        ("3/5/2024,\n3/25/2024,", "", "2024-03-05"),
        ("3-5-2024,\n25-3-2024,", "", "2024-05-03"),
        ("3/5/2024,25/3/2024", "", "2024-05-03"),
        ("3/3/2024,", "", "2024-03-03"),
        ("3/5/2024,", "--dates mdy", "2024-03-05"),
        ("3.5.2024,", "--dates mdy", "2024-03-05"),
    ],
)
def test_the_order_of_day_and_month(mpjoin, rows, options, wanted):
    write("t.csv", f"d,e\n{rows}\n")
    assert mpjoin(f"convert t.csv --select 'date(d)' {options}").rows[0] == [wanted]


@pytest.mark.parametrize(
    "dates, cause",
    [
        ("3/5/2024", "--dates dmy or --dates mdy"),
        ("25/3/2024\n3/25/2024", "--dates dmy or --dates mdy"),
        ("25/3/2024\n" * 100 + "3/25/2024", "--dates mdy"),
        ("5-Mar-24", "four digits"),
        ("30.02.2024", "no such day"),
    ],
    ids=range(5),
)
def test_other_dates_stop_the_job(mpjoin, dates, cause):
    assert cause in mpjoin("convert", write("t.tsv", f"d\n{dates}\n"), "--select", "date(d)", status=1).error
