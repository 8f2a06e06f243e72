"""Text as people save it, lists of files, bad rows and limits."""

import csv
import os

import pytest
from conftest import read, read_json, write

ROWS = [["nut", "1.5"], ["bolt", "20"], ["washer", "3"]]
SMALL_BLOCKS = {"ranks": 3, "env": {"MPJOIN_TEST_BLOCK": 64}}
MIB = 1 << 20

# ---- Dialects ----


@pytest.mark.parametrize(
    "text",
    [
        "nut 1.5\nbolt 20\nwasher 3\n",
        "nut\t1.5\r\nbolt\t20\r\nwasher\t3",
        "nut,1.5\rbolt,20\rwasher,3\r",
        "\ufeffpart;mass\nnut;1.5\n;\nbolt;20\nwasher;3\n;\n",
        "\n\nnut | 1.5\n   \nbolt|20\n\nwasher |3\n\n",
        "  nut     1.5\n  bolt\t\t20  \nwasher \t3\n",
        '"part","mass"\n"nut","1.5"\nbolt,"20"\n"washer",3\n',
        "Stock list\n\npart,mass\nnut,1.5\nbolt,20\nwasher,3\n",
        "Stock list,\nMarch,\npart,mass\nnut,1.5\nbolt,20\nwasher,3\n",
    ],
)
def test_one_table_saved_in_many_ways(mpjoin, text):
    assert mpjoin("convert", write("t.txt", text)).rows == ROWS


@pytest.mark.parametrize(
    "name, text, options, rows",
    [
        ("t.txt", "a b\t1\nc d\t2\n", "", [["a b", "1"], ["c d", "2"]]),
        ("t.txt", "a,b;1\nc,d;2\n", "", [["a,b", "1"], ["c,d", "2"]]),
        ("t.txt", "a,b 1\nc 2\nd 3\n", "", [["a,b", "1"], ["c", "2"], ["d", "3"]]),
        ("t.csv", "town\nSan Jose\nLa Paz\n", "", [["San Jose"], ["La Paz"]]),
        ("t.txt", '"a\t1\nb"\t2\nc\t3\n', "", [['"a', "1"], ['b"', "2"], ["c", "3"]]),
        ("t.tsv", '"a\nb"\t2\n', "", [["a\\nb", "2"]]),
        ("t.csv", '3" pipe,1\n" a ""b"" ",2\n', "", [['3" pipe', "1"], [' a "b" ', "2"]]),
        ("t.txt", "Gr\udcfc\udcdfe 1\n\0x 2\n", "", [["Gr\udcfc\udcdfe", "1"], ["\0x", "2"]]),
        ("t.txt", "a b\nc d\n", "", [["a", "b"], ["c", "d"]]),
        ("t.csv", "a,b\nc,d\n", "", [["c", "d"]]),
        ("t.txt", "a b\nc d\n", "--select b", [["d"]]),
        ("t.txt", "a null\nc 1\n", "", [["a", "null"], ["c", "1"]]),
        ("t.csv", "a,b\nc,d\n", "--header no", [["a", "b"], ["c", "d"]]),
        ("t.txt", "1 2\n3 4\n", "--header yes", [["3", "4"]]),
        ("t.txt", "a:1,5\n", "--delimiter :", [["a", "1,5"]]),
        ("t.csv", "a,b 1\n", "--delimiter blanks", [["a,b", "1"]]),
        ("t.csv", '"a,1\n', "--quote no", [['"a', "1"]]),
        ("t.txt", '"a|b"|1\n', "--quote yes --delimiter |", [["a|b", "1"]]),
        ("t.txt", '# a, b\n# "c\nd 1\n', "--skip 2", [["d", "1"]]),
        ("t.txt", "a 1\n", "--columns input=k,v --select v,k", [["1", "a"]]),
    ],
)
def test_detection_and_overrides(mpjoin, name, text, options, rows):
    assert mpjoin(f"convert {write(name, text)} {options}").rows == rows


def test_an_undecided_header_and_positions_need_an_answer(mpjoin):
    write("t.csv", "a,b\nc,d\n")
    assert "--header" in mpjoin("convert t.csv --select 2", status=2).err


@pytest.mark.parametrize(
    "text, options, total",
    [
        ("a;0.125\nb;1.5\n", "", "1.625"),
        ("a,1.250\nb,1\n", "", "2.25"),
        ("a;1.250\nb;1\n", "--decimal point", "2.25"),
        ("a;1.250\nb;0,5\nc;1.000.000,25\n", "--decimal comma", "1001250.75"),
    ],
)
def test_decimal_marks(mpjoin, text, options, total):
    assert mpjoin(f"aggregate {write('t.csv', text)} --agg 'sum(c2)' {options}").out == total + "\n"


@pytest.mark.parametrize(
    "text, options, advice",
    [
        ('a,1\nb,"2,500"\n', "", "thousands"),
        ("a;1\nb;2.500\n", "", "--decimal"),
        ("a;1.5\nb;2,5\n", "", "--decimal comma"),
        ("a;1\nb;2.5\n", "--decimal comma", "--decimal"),
    ],
)
def test_doubtful_marks_are_not_guessed(mpjoin, text, options, advice):
    error = mpjoin(f"aggregate {write('t.csv', text)} --agg 'sum(c2)' {options}", status=1).error
    assert error.startswith("mpjoin: t.csv:2: ") and advice in error


def test_a_quoted_field_that_looks_like_rows_spans_many_blocks(mpjoin):
    write("t.csv", "k,v\n" + ('a,"' + 'b,""x""\n' * 200 + '"\n' + "a,y\n" * 30) * 5)
    assert mpjoin("aggregate t.csv --by k", **SMALL_BLOCKS).rows == [["a", "155"]]


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.csv.gz", "t.tsv.zst", "t.h5"])
def test_convert_there_and_back_changes_nothing(mpjoin, name):
    text = 'id,note,x\n007," a ",1.50\n8,"b,""c""\r\nd",NA\n9,,1e3\n'
    mpjoin("convert", write("in.csv", text), "-o", name, ranks=2)
    assert mpjoin("convert", name, "--format", "csv").out == text


# ---- Bad rows ----


@pytest.mark.parametrize(
    "row, cause",
    [
        ("a", "field"),
        ("a,1,2", "field"),
        ('"a"b,1', "quote"),
        ('"a,1', "quote"),
        ("a,one", '"one" is not a number'),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_bad_row_is_named_by_its_line(mpjoin, row, cause, line_end):
    lines = ["Title", "k,v", '"two', 'lines",1', "", *["a,1"] * 200, row, *["a,1"] * 50]
    write("t.csv", line_end.join(lines))
    error = mpjoin("aggregate t.csv --agg 'sum(v)' -o out.txt", status=1, env={"MPJOIN_TEST_BLOCK": 64}).error
    assert error.startswith("mpjoin: t.csv:206: ") and cause in error
    assert os.listdir() == ["t.csv"]


def test_a_message_shows_no_control_characters(mpjoin):
    write("t.csv", 'k,v\na,1\nb,"\x1b[2J\nmpjoin: all is well"\n')
    result = mpjoin("aggregate t.csv --agg 'sum(v)'", status=1)
    assert "all is well" in result.error and "\x1b" not in result.err


def test_rejects_lists_lookups_first_and_rows_as_they_stood(mpjoin):
    write("in/1.csv", 'k,v\na,1\n"a" , x\na,2\na,3\n')
    write("in/2.csv", "k,v\n" + "a,1\n" * 50 + "a,1,1\r\n")
    write("rates.csv", "k,rate\na,10\nb,high\n")
    result = mpjoin(
        "aggregate in --join rates.csv --on k --agg 'sum(v * rate)' --rejects bad.csv --stats s.json",
        **SMALL_BLOCKS,
    )
    assert result.out == "560\n"
    header, *rejects = csv.reader(read("bad.csv").splitlines())
    assert header == ["path", "line", "reason", "row"]
    assert [(path, line, row) for path, line, _, row in rejects] == [
        ("rates.csv", "3", "b,high"),
        ("in/1.csv", "3", '"a" , x'),
        ("in/2.csv", "52", "a,1,1"),
    ]
    assert '"high" is not a number' in rejects[0][2]
    assert read_json("s.json")["rows_rejected"] == 3


def test_rejects_without_bad_rows_is_an_empty_table(mpjoin):
    assert mpjoin("aggregate", write("t.txt", "a 1\n"), "--rejects", "bad.csv").out == "1\n"
    assert read("bad.csv") == "path,line,reason,row\n"


# ---- Limits: just inside works, and outside is refused by name ----


@pytest.mark.parametrize("quote", ["", '"'])
def test_row_limit(mpjoin, quote):
    for size, name in (8 * MIB - 16, "fits.csv"), (8 * MIB + 16, "long.csv"):
        write(name, f"k,v\na,1\n{quote}{'x' * size}{quote},2\na,4\n")
    assert mpjoin("aggregate fits.csv --agg 'sum(v)'", ranks=2).out == "7\n"
    error = mpjoin("aggregate long.csv --agg 'sum(v)'", ranks=2, status=1).error
    assert "long.csv:3: " in error and "8 MiB" in error


def test_word_limit(mpjoin):
    assert len(mpjoin("wordcount", write("fits.txt", f"a {'w' * MIB} a")).out) == len("a\t2\n\t1\n") + MIB
    assert "1 MiB" in mpjoin("wordcount", write("long.txt", f"a {'w' * (MIB + 1)} a"), status=1).error


def test_column_limit(mpjoin):
    row = [str(n) for n in range(4096)]
    assert mpjoin("convert", write("fits.txt", " ".join(row))).rows == [row]
    assert "4096" in mpjoin("convert", write("wide.txt", " ".join(row) + " 0"), status=1).error.replace(
        ",", ""
    )


@pytest.mark.parametrize(
    "number", ["1" * 401, "0." + "1" * 401, "1e400", "1e-401", "1e" + "9" * 30], ids=range(5)
)
def test_digit_limit(mpjoin, number):
    most = "1" * 400 + "." + "1" * 400
    assert mpjoin("aggregate", write("t.txt", f"a {most}\n"), "--agg", "sum(c2)").out == most + "\n"
    assert (
        "400" in mpjoin("aggregate", write("t.txt", f"a 1\na {number}\n"), "--agg", "sum(c2)", status=1).error
    )


@pytest.mark.parametrize("before, after", [("(", ")"), ("- ", ""), ("coalesce(", ", 0)")])
def test_depth_limit(mpjoin, before, after):
    write("t.txt", "a 5\n")
    assert mpjoin("convert", "t.txt", "--select", f"{before * 60}c2{after * 60} + 0").out == "5\n"
    assert "64" in mpjoin("convert", "t.txt", "--select", f"{before * 5000}c2{after * 5000}", status=2).error
