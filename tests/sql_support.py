"""Runs many queries in one start of MPI, and compares their rows with a model's.

    tables = {"t": (["k", "v"], [("a", 1), ("a", None), ("b", 3)])}
    write_tables(tables)
    check({"select k, sum(v) from t group by k order by k": [("a", 1), ("b", 3)]})
    check_with_sqlite(tables, ["select count(*) from t a join t b using (k)"])
    assert "nope" in answers(["select nope from t"])[0].message

Each file in the folder db/ is a table. Both checks run every query in several settings, and also demand the
same bytes from each. The program that runs the queries is in sql/.
"""

import csv
import json
import math
import re
import sqlite3
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import groupby
from pathlib import Path

import pytest
from conftest import BUILD, TIMEOUT, quick_start, run, to_text, write
from parquet_support import parquet

STRATEGIES = ["auto", "broadcast", "repartition"]
FOLDER = "db"


@dataclass(frozen=True)
class Setting:
    """Settings that follow one another with the same ranks share a start. 0 is the default of a size."""

    ranks: int = 1
    strategy: str = "auto"
    block: int = 0
    memory: int = 0


PLAIN = Setting()
SPILLING = Setting(1, "repartition", 512, 100_000)
SETTINGS = (PLAIN, SPILLING, Setting(3, "broadcast", 512), Setting(3, "repartition", 512, 100_000))


@dataclass
class Answer:
    rows: list  # of tuples of texts, in which NULL is empty
    status: int
    message: str
    hint: str
    plan: str = field(compare=False)
    spilled: int = field(compare=False)  # bytes


class Crash(AssertionError):
    """The program ended in the middle of a query."""

    def __init__(self, setting, query, result):
        super().__init__(f"status {result.status} in {setting}: {query}\n{result.err}")
        self.query = query


def write_tables(tables, folder=FOLDER):
    """Writes {name: (columns, rows)} as CSV. None is an empty field."""
    Path(folder).mkdir(exist_ok=True)
    for name, (columns, rows) in tables.items():
        with open(f"{folder}/{name}.csv", "w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([columns, *rows])


def write_parquet(tables, folder=FOLDER):
    """Likewise as Parquet, but as CSV if some column has no value that shows its type."""
    Path(folder).mkdir(exist_ok=True)
    for name, (columns, rows) in tables.items():
        values = [[v.encode() if isinstance(v, str) else v for v in column] for column in zip(*rows)]
        if rows and all(set(column) != {None} for column in values):
            write(f"{folder}/{name}.parquet", parquet(dict(zip(columns, values)), group_rows=1000))
        else:
            write_tables({name: (columns, rows)}, folder)


def parse_answer(line):
    def text(latin):
        return to_text(latin.encode("latin-1"))

    found = json.loads(line)
    rows = [tuple(map(text, row)) for row in found["rows"]]
    message, hint, plan = (text(found[name]) for name in ("message", "hint", "plan"))
    return Answer(rows, found["status"], message, hint, plan, found["spilled"])


def running(cases):
    """The case in which the program stopped."""
    return cases[min(Path("answers.json").read_text().count("\n"), len(cases) - 1)]


def run_batch(cases, folder=FOLDER, env=None, timeout=TIMEOUT):
    """The answers to pairs of a setting and a query, which all have the same ranks."""
    ranks = cases[0][0].ranks
    Path(folder).mkdir(exist_ok=True)
    records = [f"{STRATEGIES.index(s.strategy)} {s.block} {s.memory} {folder} {sql}\0" for s, sql in cases]
    command = [BUILD / "run_queries", write("queries.txt", "".join(records)), write("answers.json", "")]
    env = {**quick_start(ranks), **(env or {})}
    try:
        result = run(command, status=None, ranks=ranks, env=env, timeout=timeout)
    except pytest.fail.Exception as failure:
        pytest.fail(f"{failure}\nin {running(cases)}")
    if result.status:
        raise Crash(*running(cases), result)
    lines = Path("answers.json").read_text().splitlines()
    return [parse_answer(line) for line in lines]


def answers(queries, setting=PLAIN, **options):
    """An Answer for each query, failed or not. The options are run_batch()'s."""
    return run_batch([(setting, query) for query in queries], **options)


def answers_by_setting(queries, settings=SETTINGS, **options):
    """For each query, {setting: Answer}."""
    found = [{} for _ in queries]
    for _, group in groupby(settings, key=lambda setting: setting.ranks):
        cases = [(setting, query) for setting in group for query in queries]
        for index, answer in enumerate(run_batch(cases, **options)):
            found[index % len(queries)][cases[index][0]] = answer
    return found


def same_answers(queries, settings=SETTINGS, **options):
    """An Answer for each query, which must be the same in all settings."""
    found = answers_by_setting(queries, settings, **options)
    for query, by_setting in zip(queries, found):
        for setting, answer in by_setting.items():
            assert answer == by_setting[settings[0]], f"{query}\ndiffers in {setting}"
    return [by_setting[settings[0]] for by_setting in found]


def show(value):
    """As mpjoin prints a value."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Decimal):
        return format(value.normalize(), "f")
    return "" if value is None else str(value)


def matches(text, value):
    """A float matches to nine digits, and any other value exactly."""
    if isinstance(value, float) and re.fullmatch(r"-?([\d.]+(e[-+]?\d+)?|inf)", text):
        return math.isclose(float(text), value, rel_tol=1e-9, abs_tol=1e-12)
    return text == show(value)


def sort_key(row):
    def key(value):
        try:
            return 0, float(f"{float(value):.7g}"), ""
        except (TypeError, ValueError):
            return 1, 0, show(value)

    return [key(show(value)) for value in row]


def difference(got, want, ordered=True):
    """What is wrong with mpjoin's rows, or "" if they are the model's."""
    if not ordered:
        got, want = sorted(got, key=sort_key), sorted(want, key=sort_key)
    for index, (mine, theirs) in enumerate(zip(got, want)):
        if len(mine) != len(theirs) or not all(map(matches, mine, theirs)):
            return f"row {index + 1} is {mine}, not {tuple(theirs)} ({len(got)} and {len(want)} rows)"
    return "" if len(got) == len(want) else f"{len(got)} rows, not {len(want)}"


def is_ordered(query):
    """Whether the outermost query has an `order by`."""
    count = 1
    while count:
        query, count = re.subn(r"\([^()]*\)", "", query)
    return bool(re.search(r"\border\s+by\b", query, re.I))


def check(expected, settings=SETTINGS, **options):
    """Checks {query: rows}. The order counts if the query has an `order by`, which must leave no ties."""
    for (query, want), answer in zip(expected.items(), same_answers(list(expected), settings, **options)):
        assert not answer.status, f"{query}\n{answer.message}\n{answer.hint}"
        wrong = difference(answer.rows, want, is_ordered(query))
        assert not wrong, f"{query}\n{wrong}"


def sqlite_with(tables):
    database = sqlite3.connect(":memory:")
    for name, (columns, rows) in tables.items():
        database.execute(f"create table {name} ({', '.join(columns)})")
        database.executemany(f"insert into {name} values ({', '.join('?' * len(columns))})", rows)
    return database


def check_with_sqlite(tables, queries, settings=SETTINGS, **options):
    """Writes the tables. SQLite sorts NULL first and divides whole numbers as such, so say what is meant."""
    write_tables(tables, options.get("folder", FOLDER))
    database = sqlite_with(tables)
    check({query: database.execute(query).fetchall() for query in queries}, settings, **options)
