"""A drawn table, saved in a drawn dialect, gives the clean result or a refusal, and never another result.
With the options that describe the dialect, it always gives the clean result."""

import datetime
from dataclasses import dataclass
from decimal import Decimal

import pytest
from conftest import SEEDS, write
from draw import Draw

FILES_PER_SEED = 8
TEXTS = [
    "fig",
    "C2",
    "A100",
    "Ek, Jo",
    "a;b",
    "x|y",
    "two words",
    '5" nail',
    '"so"',
    "line\nbreak",
    "é",
    "NA",
]
NAMES = [["item", "amount", "day"], ["Item Name", "Net (EUR)", "Due"], ["größe", "q1", "when"]]
SEPARATORS = [",", ",", ";", "\t", "|", "\x01", "::"]
DATES = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%B %d, %Y", "%d/%m/%Y", "%m/%d/%Y"]
MARKS = [(".", ""), (".", ""), (".", ","), (",", ""), (",", "."), (",", " ")]  # decimal, thousands


@dataclass
class Dialect:
    separator: str
    quote_all: bool
    backslash: bool
    names: list
    titles: list
    footer: bool
    marks: tuple
    dates: str
    encoding: str
    line_end: str

    def field(self, text):
        if not self.quote_all and not any(part in text for part in (self.separator, '"', "\n")):
            return text
        return '"' + text.replace('"', '\\"' if self.backslash else '""') + '"'

    def line(self, fields):
        return self.separator.join(map(self.field, fields))

    def number(self, value):
        return f"{value:,}".translate(str.maketrans(dict(zip(".,", self.marks))))

    def save(self, rows):
        lines = [
            self.line([text, self.number(amount), day.strftime(self.dates)]) for text, amount, day in rows
        ]
        if self.names:
            lines[:0] = self.titles + [self.line(self.names)]
        if self.footer:
            lines.append(self.line(["Total", self.number(sum(row[1] for row in rows)), ""]))
        return "".join(line + self.line_end for line in lines).encode(self.encoding)

    def options(self):
        return [
            f"--delimiter={self.separator}",
            "--quote=yes",
            f"--escape={'backslash' if self.backslash else 'double'}",
            f"--header={'yes' if self.names else 'no'}",
            f"--skip={len(self.titles)}",
            f"--footer={int(self.footer)}",
            f"--decimal={'point' if self.marks[0] == '.' else 'comma'}",
            f"--dates={'mdy' if self.dates.startswith('%m') else 'dmy'}",
        ]


def draw_dialect(draw):
    names = draw.choice(NAMES) if draw.chance(0.7) else None
    return Dialect(
        separator=draw.choice(SEPARATORS),
        quote_all=draw.chance(0.25),
        backslash=draw.chance(0.2),
        names=names,
        titles=(
            draw.choice([[], [], ["Sales report"], ["Sales report", "Made in March", ""]]) if names else []
        ),
        footer=bool(names) and draw.chance(0.15),
        marks=draw.choice(MARKS),
        dates=draw.choice(DATES),
        encoding=draw.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"]),
        line_end=draw.choice(["\n", "\n", "\r\n"]),
    )


def draw_rows(draw):
    texts = draw.some(TEXTS, 1, 4)
    places, largest = draw.choice([0, 1, 2, 2, 3]), draw.choice([99, 99999, 10**9])
    return [
        (
            draw.choice(texts),
            Decimal(draw.randint(-largest // 9, largest)).scaleb(-places),
            datetime.date(2020, 1, 1) + datetime.timedelta(draw.randrange(2000)),
        )
        for _ in range(draw.choice([2, 3, 10, 40, 250]))
    ]


def clean_result(rows):
    return [[text.replace("\n", "\\n"), f"{amount.normalize():f}", str(day)] for text, amount, day in rows]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_table_in_any_dialect_is_read_rightly_or_refused(mpjoin, seed):
    draw = Draw(seed)
    answered = 0
    for number in range(FILES_PER_SEED):
        rows, dialect = draw_rows(draw), draw_dialect(draw)
        if dialect.separator != ";" and not rows[0][1].as_tuple().exponent and dialect.marks[1] == ".":
            dialect.marks = (",", " ")  # 1.250 is then a clean file's spelling of another number
        usual_name = {",": ".csv", ";": ".csv", "\t": ".tsv"}.get(dialect.separator, ".dat")
        path = write(f"{number}{draw.choice([usual_name, '.txt'])}", dialect.save(rows))
        job = ["convert", path, "--select", "c1, c2 + 0, date(c3)"]
        assert mpjoin(*job, *dialect.options()).rows == clean_result(rows), dialect
        detected = mpjoin(*job, status=None)
        if detected.status == 0:
            assert detected.rows == clean_result(rows), (path, dialect)
            answered += 1
        else:
            assert detected.status in (1, 2) and path in detected.error and " --" in detected.err, (
                path,
                dialect,
            )
    assert answered, "refusing every file is no way to pass"
