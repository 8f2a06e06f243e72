"""wordcount: what a word is, and groups."""

import pytest
from conftest import write


@pytest.mark.parametrize(
    "options, text, counts",
    [
        ("", "b a\tb\r\nB\v\fa,\rb", {"B": 1, "a": 1, "a,": 1, "b": 3}),
        ("", "\ufeffa a", {"a": 2}),
        ("", "a\u00a0b \udcff\udcfe", {"a\u00a0b": 1, "\udcff\udcfe": 1}),
        ("", " \n\n", {}),
        ("", "", {}),
        (
            "--split letters",
            "it's 'it' it’s a''b x-ray R2D2",
            {"R2D2": 1, "a": 1, "b": 1, "it": 1, "it's": 1, "it’s": 1, "ray": 1, "x": 1},
        ),
        ("--split letters", "ne\u0301e\u00a0Ελλάδα、東京", {"ne\u0301e": 1, "Ελλάδα": 1, "東京": 1}),
        ("--lowercase", "Öl, ÖL, İ ẞ Ⱥ", {"i": 1, "ß": 1, "öl,": 2, "ⱥ": 1}),
    ],
)
def test_words(mpjoin, options, text, counts):
    write("t.txt", text)
    assert mpjoin(f"wordcount t.txt {options}").rows == [[word, str(count)] for word, count in counts.items()]


@pytest.mark.parametrize("option", ["--split letters", "--lowercase"])
def test_unicode_options_need_valid_text(mpjoin, option):
    write("t.txt", b"fine\n" * 99 + b"caf\xe9 au lait\n")
    error = mpjoin(f"wordcount t.txt {option}", status=1, ranks=2, env={"MPJOIN_TEST_BLOCK": 64}).error
    assert error.startswith("mpjoin: t.txt:100: ") and "UTF-8" in error


def test_a_word_ends_with_its_file(mpjoin):
    assert mpjoin("wordcount", write("a.txt", "to"), write("b.txt", "day")).out == "day\t1\nto\t1\n"


def test_a_line_may_be_longer_than_a_row(mpjoin):
    write("t.txt", "g " + "tick tock " * 1_000_000)
    assert mpjoin("wordcount t.txt", ranks=2).out == "g\t1\ntick\t1000000\ntock\t1000000\n"
    assert mpjoin("wordcount t.txt --keyed", ranks=2).out == "g\ttick\t1000000\ng\ttock\t1000000\n"


def test_keyed(mpjoin):
    write("t.txt", "sea wave salt wave\n  hill sea\nempty\nsea salt fog\n")
    assert mpjoin("wordcount t.txt --keyed --format csv").out.split() == [
        "group,word,count",
        "hill,sea,1",
        "sea,fog,1",
        "sea,salt,2",
        "sea,wave,2",
    ]
    assert mpjoin("wordcount t.txt --keyed --top 1").out == "hill\tsea\t1\nsea\tsalt\t2\n"


def test_a_column_of_a_table(mpjoin):
    write("t.csv", 'day,text,stars\n2024-05-01,"good\ngood",5\n2023-01-01,bad,1\n2024-06-01,,3\n')
    assert mpjoin("wordcount t.csv --text text").out == "bad\t1\ngood\t2\n"
    result = mpjoin("wordcount t.csv --text text --by 'year(day) as y' --where 'stars > 1' --format csv")
    assert result.out == "y,word,count\n2024,good,2\n"
