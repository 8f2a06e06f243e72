"""mpjoin report: the figures on the page, and files that are no statistics."""

import json
import os
import re
from html.parser import HTMLParser

import pytest
from conftest import SOURCE, read, write


def stats(name, ranks, rows, seconds, **changes):
    even = {key: [1] * ranks for key in ("rows_read", "bytes_received", "peak_memory", "busy_seconds")}
    run = dict(
        format_version=1, job="sales", command="mpjoin sales", ranks=ranks, nodes=1, cores=4, isa="avx2",
        strategy="broadcast", rows_read=rows, bytes_read=rows * 20, bytes_shuffled=0, bytes_spilled=0,
        messages=0, peak_memory=1 << 20, seconds=seconds,
        phases={"scan": {"min": seconds / 4, "mean": seconds / 2, "max": seconds}},
        per_rank={**even, **changes.pop("shares", {})},
    )
    return write(name, json.dumps({**run, **changes}))


class Page(HTMLParser):
    """`sections` maps each heading to its tables' rows, as lists of the cells' text."""

    def __init__(self, path):
        super().__init__()
        self.source, self.tags, self.sections, self.text = read(path), set(), {}, ""
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "tr":
            self.rows.append([])
        if tag in ("h2", "th", "td"):
            self.text = ""

    def handle_data(self, data):
        self.text += data

    def handle_endtag(self, tag):
        if tag == "h2":
            self.rows = self.sections[self.text] = []
        if tag in ("th", "td"):
            self.rows[-1].append(self.text)

    def column(self, section, title):
        titles, *rows = self.sections[section]
        return [row[titles.index(title)] for row in rows]


@pytest.fixture
def report(mpjoin):
    def make(*files):
        mpjoin("report", *files, "-o", "report.html")
        return Page("report.html")

    return make


def test_strong_and_weak_series_share_a_first_run(report):
    page = report(
        stats("s8", 8, 1000, 4), stats("s2", 2, 1000, 5), stats("one", 1, 1000, 8), stats("slow", 2, 1000, 7),
        stats("w4", 4, 4000, 10), stats("other", 4, 1000, 1, job="topn"),
    )
    assert [title for title in page.sections if "scaling" in title] == [
        "Strong scaling: sales",
        "Weak scaling: sales",
    ]
    assert page.column("Strong scaling: sales", "Run") == ["one", "s2", "s8"]
    assert page.column("Strong scaling: sales", "Ranks") == ["1", "2", "8\xa0○"]
    assert page.column("Strong scaling: sales", "Speed-up") == ["1.00×", "1.60×", "2.00×"]
    assert page.column("Strong scaling: sales", "Efficiency") == ["100%", "80%", "25%"]
    assert page.column("Weak scaling: sales", "Speed-up") == ["1.00×", "3.20×"]
    assert page.column("Weak scaling: sales", "Efficiency") == ["100%", "80%"]
    assert page.source.count("<circle class='crowded'") == 2
    assert len(page.column("Work done", "Run")) == 6


def test_perfect_scaling_lies_on_the_ideal_line(report):
    page = report(stats("a", 2, 10, 8), stats("b", 4, 10, 4), stats("c", 16, 10, 1))
    lines = re.findall(r"<polyline class='\w+' points='([^']*)'", page.source)
    assert len(lines) == 4 and lines[0] == lines[1] != lines[2] == lines[3]


def test_balance_is_largest_over_mean(report):
    page = report(stats("a", 4, 10, 1, shares={"busy_seconds": [1, 1, 1, 5], "bytes_received": [0] * 4}))
    assert page.sections["Balance across ranks"][1] == ["a", "4", "2.50", "1.00", "1.00", "1.00"]


def test_extreme_runs_stay_within_their_plots(report):
    page = report(stats("a", 1, 10, 1), stats("b", 2, 10, 0), stats("c", 4096, 10, 9e5), stats("d", 1, 0, 0))
    assert not re.search(r"\b(nan|inf)\b", page.source)
    points = re.findall(r"cx='(.*?)' cy='(.*?)'", page.source)
    assert len(points) == 6 and all(0 < float(x) < 480 and 0 < float(y) < 280 for x, y in points)


def test_text_stays_text(report):
    text = "<script>'\"&amp;"
    fields = dict(job=text, command=text, isa=text, strategy=text, phases={text: dict(min=0, mean=1, max=1)})
    page = report(stats(text, 1, 10, 1, **fields), stats("b", 2, 10, 1, **fields))
    assert "script" not in page.tags
    assert page.column("Set-up", "Command") == [text, text]
    assert page.column(f"Strong scaling: {text}", "Run") == [text, "b"]


def test_real_runs(mpjoin, report):
    sample = SOURCE / "jobs/sample"
    for ranks in (1, 2):
        mpjoin("sales", sample / "order.txt", sample / "product.txt", "--stats", f"{ranks}.json", ranks=ranks)
    page = report("2.json", "1.json")
    assert page.column("Strong scaling: sales", "Rows") == ["12", "12"]
    assert not re.search(r"src=|href=|url\(|@import", page.source)
    mpjoin("report 1.json 2.json -o again.html", ranks=3)
    assert read("again.html") == page.source


@pytest.mark.parametrize(
    "make, words",
    [
        (lambda: None, "s.json: No such file"),
        (lambda: write("s.json", "{\n\n oops"), "s.json:3: not JSON"),
        (lambda: write("s.json", "[]"), '"format_version"'),
        (lambda: stats("s.json", 1, 1, 1, format_version=2), "version 2"),
        (lambda: stats("s.json", 0, 1, 1), '"ranks"'),
        (lambda: stats("s.json", 1, 1, -1), '"seconds"'),
        (lambda: stats("s.json", 2, 1, 1, shares={"rows_read": [1]}), '"per_rank"'),
    ],
)
def test_bad_statistics(mpjoin, make, words):
    make()
    assert words in mpjoin("report s.json -o report.html", status=1).error
    assert set(os.listdir()) <= {"s.json"}


def test_files_are_not_replaced_by_accident(mpjoin):
    before = read(stats("s.json", 1, 1, 1))
    write("old.html", "old")
    assert "--overwrite" in mpjoin("report s.json -o old.html", status=None).error
    assert "s.json" in mpjoin("report s.json -o ./s.json --overwrite", status=None).error
    assert (read("old.html"), read("s.json")) == ("old", before)
    mpjoin("report s.json -o old.html --overwrite")
    assert read("old.html").startswith("<!DOCTYPE html>")
