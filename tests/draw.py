"""Random tables, expressions and ways to run a job, weighted towards what is awkward."""

import gzip
import platform
import random
import re
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import model
from conftest import to_bytes, write

ODD_KEYS = [
    "",
    "0",
    "00",
    "1",
    "01",
    "001",
    "1.0",
    "-1",
    "+1",
    "1e3",
    "1000",
    "NA",
    "null",
    "a",
    "A",
    " a",
    "a ",
    "é",
    "日本",
    "\udcff",
    "a,b",
    'say "hi"',
    "two\nlines",
    "cr\r\nlf",
    '"\n"',
    "tab\there",
    "12345678",
    "123456789",
    "9" * 15,
    "9" * 16,
    "9" * 20,
    "k" * 15,
    "k" * 16,
    "k" * 16 + "x",
    "long" * 80,
]
EDGE_NUMBERS = [
    str(sign * 2**bits + step) for bits in (31, 32, 53, 63, 64, 127) for sign in (1, -1) for step in (-1, 0)
] + ["9" * 18, "9" * 19, "0." + "0" * 17 + "1", "1e40", "-1e-40", "1e18"]
ODD_NUMBERS = ["0", "-0", "0.0", "007", "+5", ".25", "-.5", "5.", "1.50", "1.5e3", "25E-1", "1e+2"]
MISSING = ["", "", "NA", "n/a", "#N/A", "NULL", "NaN", "\\N"]
WORDS = [
    "a",
    "A",
    "the",
    "The",
    "don't",
    "’tis",
    "o’clock",
    "'",
    "a''b",
    "x-ray",
    "end.",
    "(so)",
    "42",
    "4.2",
    "ÉCOLE",
    "école",
    "e\u0301",
    "ΟΔΟΣ",
    "İz",
    "Ⱥ",
    "straße",
    "日本語",
    "a\u00a0b",
    "🙂",
    "٣",
    "w" * 15,
    "w" * 16,
    "W" * 200,
    "a,b",
    '"q"',
]


def kernel_sets():
    if platform.machine() == "aarch64":
        return ["scalar", "neon"]
    flags = set(Path("/proc/cpuinfo").read_text().split())
    return ["scalar"] + [
        name for name, flag in [("avx2", "avx2"), ("avx512", "avx512_vbmi2")] if flag in flags
    ]


class Table(NamedTuple):
    columns: list
    rows: list


class Draw(random.Random):
    scale = 1  # multiplies the rows, and the larger sets of keys

    def chance(self, probability):
        return self.random() < probability

    def some(self, items, least, most):
        return self.sample(items, self.randint(least, min(most, len(items))))

    def size(self):
        return self.choice([0, 1, 7, 60, 60, 400, 400, 2500]) if self.scale == 1 else 1000 * self.scale

    # ---- Columns: each of these returns a function that gives the next field ----

    def key_set(self, count):
        """Distinct keys. Most sets are of one kind, because that is when fast paths are taken."""
        count *= self.scale if count > 200 else 1
        pattern = self.choice(["{}", "{}", "{:04}", "{}000000007", "K{}", "a-rather-long-key-{}", None, None])
        keys = [
            (pattern or self.choice(["{}", "{:03}", "k" * (n % 40) + "{}"])).format(n) for n in range(count)
        ]
        if pattern is None or self.chance(0.3):
            keys = self.some(ODD_KEYS, 1, 20) + keys
        keys = list(dict.fromkeys(keys))[:count]
        return self.sample(keys, len(keys)) if self.chance(0.7) else keys

    def keys(self, keys):
        hot = self.choice([0, 0, 0.5])
        return lambda: keys[0] if self.chance(hot) else self.choice(keys)

    def numbers(self, missing=True):
        def decimal(places):
            return f"{self.randint(-50, 999)}.{self.randrange(10**places):0{places}}"

        kinds = [
            lambda: str(self.randint(0, 9)),
            lambda: str(self.randint(-999, 99999)),
            lambda: decimal(2),
            lambda: decimal(self.randint(1, 12)),
            lambda: str(self.randrange(10 ** self.randint(1, 19))),
        ]
        rare = [ODD_NUMBERS, EDGE_NUMBERS] + [MISSING] * missing
        usual, rare, rate = self.choice(kinds), sum(self.some(rare, 1, 3), []), self.choice([0, 0.003, 0.3])
        return lambda: self.choice(rare) if self.chance(rate) else usual()

    def dates(self):
        patterns = self.some(
            [
                "{}{:02}{:02}",
                "{}-{:02}-{:02}",
                "{}/{}/{}",
                "{}-{:02}-{:02} 23:59:59",
                "{}-{:02}-{:02}T08:00:00Z",
                "NA",
            ],
            1,
            3,
        )
        return lambda: self.choice(patterns).format(
            self.randint(2023, 2024), self.choice([1, 2, 11, 12]), self.randint(1, 28)
        )

    def table(self, size, **columns):
        """A column is a function or a list. Each row has a serial number, so that none is blank."""
        (serial, _), *_ = columns.items()
        columns[serial] = [f"r{n}" for n in range(size)]
        rows = [
            {name: source() if callable(source) else source[n] for name, source in columns.items()}
            for n in range(size)
        ]
        return Table(list(columns), rows)

    def save(self, name, table):
        """Writes a table in some dialect, as a file or a folder. Returns its path, and each row's place."""
        rows = [table.columns, *(list(row.values()) for row in table.rows)]
        dialects = [("csv", ","), ("csv", ","), ("tsv", "\t")]
        if all(re.fullmatch(r"[\w./:+-]+", text) for row in rows for text in row):
            dialects += [("txt", " "), ("txt", " "), ("txt", "  \t"), ("tbl", "|")]
        suffix, separator = self.choice(dialects)
        quote_all = suffix in ("csv", "tsv") and self.chance(0.15)

        def field(text):
            quote = quote_all or text != text.strip() or re.search('[",\t\r\n]', text)
            return '"' + text.replace('"', '""') + '"' if quote else text

        header, *records = (separator.join(map(field, row)) for row in rows)
        if self.chance(0.7) or not records:
            return f"{name}.{suffix}", self.save_file(f"{name}.{suffix}", header, records)
        cuts = [0, *sorted(self.randint(1, len(records)) for _ in range(self.randint(1, 5))), len(records)]
        places = []
        for n, (begin, end) in enumerate(zip(cuts, cuts[1:])):
            path = f"{name}/{n}.{suffix}" + ".gz" * self.chance(0.3)
            places += self.save_file(path, header, records[begin:end])
        return name, places

    def save_file(self, path, header, records):
        line_end = self.choice(["\n", "\n", "\n", "\r\n", "\r"])
        text = "\ufeff" * self.chance(0.2) + line_end.join([header, *records]) + line_end * self.chance(0.7)
        write(path, gzip.compress(to_bytes(text)) if path.endswith(".gz") else text)
        lines = accumulate((1 + record.count("\n") for record in records), initial=2)
        return [[path, str(line)] for line in lines][:-1]

    def prose(self, words, gaps):
        vocabulary = WORDS + self.key_set(self.choice([5, 2000]))[20:]
        word = self.keys([word for word in vocabulary if word.isprintable() or word in WORDS])
        return "".join(word() + self.choice(gaps) for _ in range(words))

    # ---- Expressions over columns of numbers, text and dates ----

    def operand(self, numbers, depth):
        if depth and self.chance(0.6):
            return self.formula(numbers, depth)
        value = model.column(self.choice(numbers))
        return model.coalesce(value, self.constant()) if self.chance(0.15) else value

    def constant(self):
        return model.constant(self.choice(["0", "1", "2", "3", "-7", "0.5", "1.25", "100", "1e20", "0.001"]))

    def formula(self, numbers, depth=2):
        operands = [self.operand(numbers, depth - 1)]
        operands.insert(
            self.randint(0, 1), self.constant() if self.chance(0.3) else self.operand(numbers, depth - 1)
        )
        return model.arithmetic(self.choice("+-***/"), *operands)

    def two_columns(self, sign, numbers, texts, tables):
        """One column against another, of those whose kind is beyond doubt."""

        def home(name):
            return next(table for table in tables if name in table.columns)

        texts = [name for name in texts if model.surely_text([row[name] for row in home(name).rows[:200]])]
        equality = sign in ("=", "<>", "!=")
        a = self.choice(numbers + texts)
        b = self.choice(numbers + texts if equality else numbers if a in numbers else texts)
        as_numbers = a in numbers and b in numbers and (home(a) is home(b) or not equality)
        return model.compare_columns(sign, a, b, as_numbers)

    def condition(self, numbers, texts, dates, tables, depth=2):
        sign = self.choice(list(model.COMPARISONS))
        if depth and self.chance(0.5):
            a, b = (self.condition(numbers, texts, dates, tables, depth - 1) for _ in range(2))
            return (
                model.negation(a) if self.chance(0.25) else model.connective(self.choice(["and", "or"]), a, b)
            )
        return self.choice(
            [
                model.arithmetic(sign, self.operand(numbers, 1), self.constant()),
                model.arithmetic(sign, self.formula(numbers, 1), self.operand(numbers, 0)),
                self.two_columns(sign, numbers, texts, tables),
                model.compare_text(sign, self.choice(texts), self.choice(["", "a", "K3", "NA", "it's", "é"])),
                model.compare_date(sign, self.choice(dates), self.choice(["2023-11-05", "2024-02-01"])),
                model.is_null(model.column(self.choice(numbers + texts)), self.chance(0.7)),
            ]
        )

    def total(self, numbers):
        def one():
            function = self.choice(["sum", "sum", "sum", "avg", "min", "max", "count"])
            return (
                model.COUNT_ROWS if self.chance(0.1) else model.aggregate(function, self.operand(numbers, 2))
            )

        return model.arithmetic(self.choice("+-*/"), one(), one()) if self.chance(0.15) else one()

    # ---- Ways to run ----

    def settings(self, joins):
        """(options, ranks, environment): first the defaults, then some that must make no difference."""
        yield [], 1, {}
        for ranks in 1, 1, self.choice([2, 2, 3, 5]):
            environment = {"MPJOIN_ISA": self.choice(kernel_sets())}
            if self.chance(0.8):
                environment["MPJOIN_TEST_BLOCK"] = self.choice([64, 257, 4096]) * self.scale**2
            if self.chance(0.5):
                environment["MPJOIN_TEST_BUDGET"] = self.choice([65536, 262144])
            yield [
                "--strategy",
                self.choice(["broadcast", "repartition"]),
            ] if joins else [], ranks, environment
