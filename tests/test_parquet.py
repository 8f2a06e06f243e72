"""Reading Parquet. The files come from pyarrow (tests/data/parquet/) or from parquet_support.py."""

import gzip
import random
import struct
from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest

from conftest import SANITIZED, SOURCE, read, read_json, write
from parquet_support import (BYTE_ARRAY, DOUBLE, FIXED_BYTE_ARRAY, GZIP, HADOOP_LZ4, I64, INT32, LZ4, SNAPPY,
                             lz4_block, parquet, sample, snappy_copy, snappy_literal, varint)

DATA = SOURCE / "tests/data/parquet"
CODECS = ("snappy", "gzip", "zstd", "lz4", "brotli")
SMALL_BLOCKS = {"MPJOIN_TEST_BLOCK": 1000}


def printed(value):
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, (float, Decimal, datetime)):
        text = f"{value:f}" if isinstance(value, Decimal) else str(value)
        return text.rstrip("0").rstrip(".") if "." in text else text
    return "" if value is None else str(value)


def rows_of(columns):
    return [list(map(printed, row)) for row in zip(*columns.values())]


def first_chunk(footer):
    return footer[4][0][1][0][3]


@pytest.mark.parametrize("ranks", [1, 3])
def test_every_type_codec_and_encoding(mpjoin, ranks):
    files = [DATA / f"{codec}.parquet" for codec in CODECS]
    assert mpjoin("convert", *files, ranks=ranks, env=SMALL_BLOCKS).rows == rows_of(sample()) * len(CODECS)


def test_null_is_neither_the_empty_text_nor_a_missing_word(mpjoin):
    words = sample()["word"]
    query = f"select word is null, word, count(*) from '{DATA}/zstd.parquet' group by word order by word"
    wanted = [[printed(w is None), printed(w), str(words.count(w))] for w in ("", "NA", "x", "小米", None)]
    assert mpjoin("sql", query).rows == wanted


@pytest.mark.parametrize("isa", ["scalar", ""])
def test_indices_of_every_width(mpjoin, isa):
    draw = random.Random(1)
    widths = {f"w{width}": width for width in range(33)}
    columns = {
        name: [draw.getrandbits(min(width, 9)) - 7 if draw.random() < 0.9 else None for _ in range(1500)]
        for name, width in widths.items()
    }
    write("t.parquet", parquet(columns, widths=widths, old_levels=bool(isa)))
    assert mpjoin("convert t.parquet", env={"MPJOIN_ISA": isa}).rows == rows_of(columns)


def test_ranks_share_one_row_group(mpjoin):
    columns = {"n": list(range(5000)), "s": [b"v%d" % (n % 90) if n % 7 else None for n in range(5000)]}
    write("no-name", parquet(columns, widths={"s": 7}))
    assert mpjoin("convert no-name --stats s.json", ranks=3, env=SMALL_BLOCKS).rows == rows_of(columns)
    assert min(read_json("s.json")["per_rank"]["rows_read"]) > 1000


def test_a_nested_column_matters_only_when_used(mpjoin):
    assert mpjoin("convert", DATA / "nested.parquet", "--select", "b, a").out == "x\t1\ny\t2\n"
    assert '"tags" is nested' in mpjoin("convert", DATA / "nested.parquet", status=1).error


def test_files_are_matched_by_name(mpjoin):
    write("in/1.parquet", parquet({"k": [b"a"], "v": [1], "odd": [1]}))
    write("in/2.parquet", parquet({"odd": [b"x"], "V": [2.5], "k": [b"b"], "late": [7]}))
    assert mpjoin("convert in --select 'k, v * 2'").out == "a\t2\nb\t5\n"
    assert mpjoin("convert in --select 'k, late + 1' --missing-columns null").out == "a\t\nb\t8\n"
    assert 'in/1.parquet has no column "late"' in mpjoin("convert in --select late", status=1).error
    assert '"odd" is text, but a number' in mpjoin("convert in --select odd", status=1).error
    write("in/3.parquet", "k,v\nc,3\n")
    assert "cannot mix" in mpjoin("convert in", status=1).error


def test_text_joins_with_the_fields_of_a_text_file(mpjoin):
    write("t.parquet", parquet({"k": [b"a", b"b", None], "n": [1, 2, 3]}))
    write("u.csv", "k,name\nb,bee\na,ant\n")
    assert mpjoin("join t.parquet u.csv --on k").out == "a\t1\tant\nb\t2\tbee\n"


def test_two_columns_of_text_compare_as_null_with_null(mpjoin):
    write("t.parquet", parquet({"a": [b"a", b"a", None, b"", b""], "b": [b"b", None, None, None, b""]}))
    result = mpjoin("sql", "select a = b, a < b, a is distinct from b from 't.parquet'")
    assert result.out.replace("\t", ",").split() == [
        "false,true,true", ",,true", ",,false", ",,true", "true,false,false"]


def test_only_null_is_a_key_without_a_match(mpjoin):
    write("t.parquet", parquet({"k": [b"", b"NA", None, b"\\N"], "n": [1, 2, 4, 8]}))
    assert mpjoin("sql", "select sum(a.n) from 't.parquet' a join 't.parquet' b using (k)").out == "11\n"
    write("u.parquet", parquet({"k": [None, b"\\N", b"", b"NA"]}))
    assert mpjoin("join t.parquet u.parquet --on k --select n").out == "1\n2\n8\n"


def test_a_bad_row_is_listed_whole(mpjoin):
    write("t.parquet", parquet({"day": [20240131, 5, 20240301], "s": [b"a", b"b", b"c"]}))
    assert mpjoin("convert t.parquet --select 'year(day)' --rejects bad.csv").out == "2024\n2024\n"
    assert "5\tb" in read("bad.csv")


def test_a_text_that_is_no_date_is_a_bad_row(mpjoin):
    write("t.parquet", parquet({"day": [b"2024-01-31", b"soon", None, b"2024-03-01 10:00"]}))
    assert mpjoin("convert t.parquet --select 'day, month(day)' --rejects bad.csv").rows == [
        ["2024-01-31", "1"], ["", ""], ["2024-03-01 10:00", "3"]]
    assert "soon" in read("bad.csv")
    grouped = "select sum(hour(day)) from (select day from 't.parquet' group by day)"
    assert mpjoin("sql", grouped, "--rejects", "worse.csv").out == "10\n"
    assert 'row 2: day: "soon" is not a' in mpjoin("sql", grouped, status=1).error


@pytest.mark.parametrize("isa", ["scalar", ""])
def test_dates_and_decimals_to_their_limits(mpjoin, isa):
    def annotate(footer):
        footer[2][1].update({6: 6})
        for field, size in zip(footer[2][2:], sizes):
            field.update({2: size, 6: 5, 7: 2})

    draw, sizes = random.Random(2), (1, 5, 8, 9, 16)
    days = [date.min, date.max, *(date(1896, 1, 1) + timedelta(n * 23) for n in range(1998))]
    stored, wanted = {"day": [(day - date(1970, 1, 1)).days for day in days]}, {"day": days}
    for size in sizes:
        bits = [8 * size if row > 1500 else min(8 * size, 63) for row in range(2000)]
        values = [draw.getrandbits(n) - 2 ** (n - 1) for n in bits[1:]] + [-(2 ** (8 * size - 1))]
        stored[f"d{size}"] = [value.to_bytes(size, "big", signed=True) for value in values]
        wanted[f"d{size}"] = [Decimal(f"{value}e-2") for value in values]
    kinds = {**dict.fromkeys(stored, FIXED_BYTE_ARRAY), "day": INT32}
    write("t.parquet", parquet(stored, kinds=kinds, widths={"d9": 11}, edit=annotate))
    assert mpjoin("convert t.parquet", env={"MPJOIN_ISA": isa}).rows == rows_of(wanted)


def test_files_and_row_groups_without_rows(mpjoin):
    def add_empty_groups(footer):
        empty = {**footer[4][0], 3: I64(0)}
        footer[4] = [empty, footer[4][0], empty, footer[4][1], empty]

    write("in/1.parquet", parquet({"n": []}, kinds={"n": INT32}))
    write("in/2.parquet", parquet({"n": [None, None, 3]}, 2, widths={"n": 0}, edit=add_empty_groups))
    assert mpjoin("sql", "select count(*), sum(n + 1) from 'in'").out == "3\t4\n"
    assert mpjoin("sql", "select count(*), sum(n) from 'in/1.parquet'").out == "0\t\n"


def test_a_file_without_rows_does_not_count_for_types(mpjoin):
    write("in/1.parquet", parquet({"n": [], "s": []}, kinds={"n": DOUBLE, "s": DOUBLE}))
    write("in/2.parquet", parquet({"n": [2**60 + 1], "s": [b"a"]}))
    write("in/3.parquet", parquet({"n": [], "s": []}, kinds={"n": BYTE_ARRAY, "s": INT32}))
    assert mpjoin("sql", "select n + 1, upper(s) from 'in'").out == f"{2**60 + 2}\tA\n"


# ---- Codecs ----


def test_lz4_with_and_without_the_frames_of_hadoop(mpjoin):
    def frame(*parts):
        blocks = b"".join(struct.pack(">I", len(lz4_block(part))) + lz4_block(part) for part in parts)
        return struct.pack(">I", sum(map(len, parts))) + blocks

    def two_frames(body):
        return frame(body[:9], body[9:90]) + frame(body[90:])

    write("in/1.parquet", numbers(codec=(HADOOP_LZ4, two_frames)))
    write("in/2.parquet", numbers(codec=(HADOOP_LZ4, lz4_block)))
    assert mpjoin("convert in").out.split() == list(map(str, range(1000, 1100))) * 2


# ---- Memory ----


def test_every_encoding_when_all_pages_spill(mpjoin):
    files = [DATA / f"{codec}.parquet" for codec in CODECS]
    done = mpjoin("convert", *files, "--stats", "s.json", env={"MPJOIN_TEST_BUDGET": 2000})
    assert done.rows == rows_of(sample()) * len(CODECS) and read_json("s.json")["bytes_spilled"]


def test_large_pages_spill_in_steps(mpjoin):
    def snappy(body):
        copies, rest = divmod(len(body) - 200, 64)
        return varint(len(body)) + snappy_literal(body[:200 + rest]) + snappy_copy(2, 64, 100) * copies

    codecs = (SNAPPY, snappy), (GZIP, gzip.compress), (LZ4, lambda body: lz4_block(body, 100, 50))
    columns = {"s": [b"0123456789ab" * 8] * 25_000}
    for codec in codecs:
        write(f"in/{codec[0]}.parquet", parquet(columns, page_rows=10**9, codec=codec))
    done = mpjoin("aggregate in --by s", env={"MPJOIN_TEST_BUDGET": 10**6, "MPJOIN_TEST_BLOCK": 30_000})
    assert done.rows == [["0123456789ab" * 8, "75000"]]


@pytest.mark.skipif(SANITIZED, reason="a sanitizer's own memory hides the peak")
def test_the_budget_holds_for_many_large_pages(mpjoin):
    def repeat_column(footer):
        footer[2] = [{4: b"", 5: 40}, *({**footer[2][1], 4: b"s%d" % n} for n in range(40))]
        footer[4][0][1] *= 40
        footer[7] *= 40

    write("t.parquet", parquet({"s": [b"x" * 4000] * 1000}, page_rows=10**9, edit=repeat_column))
    lengths = ", ".join(f"sum(length(s{n}))" for n in range(40))
    done = mpjoin("sql", f"select {lengths} from 't.parquet'", "--memory", "64M", "--stats", "s.json")
    assert done.rows == [["4000000"] * 40] and read_json("s.json")["peak_memory"] < 128 << 20


# ---- Damage ----


def numbers(**options):
    return parquet({"n": list(range(1000, 1100))}, **options)


DAMAGE = {
    "cut short": numbers()[:-9],
    "footer": numbers()[:-8] + b"\xff\xff\xff\x7fPAR1",
    "encrypted": numbers()[:-1] + b"E",
    "checksum": numbers().replace(I64(1050).to_bytes(8, "little"), bytes(8)),
    "LZO": numbers(edit=lambda footer: first_chunk(footer).update({4: 3})),
    "cannot be decompressed": numbers(edit=lambda footer: first_chunk(footer).update({4: 1})),
    "is missing": numbers(edit=lambda footer: first_chunk(footer).update({9: I64(2**60)})),
    "cannot be decoded": numbers(edit=lambda footer: footer[2][1].update({1: BYTE_ARRAY})),
    "outside the years": parquet({"n": [2932897]}, kinds={"n": INT32}, edit=lambda f: f[2][1].update({6: 6})),
    "years 0 to 9999": parquet({"n": [2**62]}, edit=lambda footer: footer[2][1].update({6: 9})),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_damage_gets_one_message(mpjoin, cause):
    error = mpjoin("convert", write("t.parquet", DAMAGE[cause]), status=1).error
    assert "t.parquet" in error and cause in error


def test_statistics_say_nothing_of_a_joined_tables_column(mpjoin):
    write("f.parquet", parquet({"a": list(range(5000)), "z": list(range(10**6, 10**6 + 5000))}))
    write("g.parquet", parquet({"a": list(range(200)), "y": [0, 1] * 100}))
    write("i.parquet", parquet({"y": [0, 1], "w": [0, 1]}))
    joins = "'f.parquet' f join 'g.parquet' g using (a) semi join 'i.parquet' i on i.y = g.y and i.w < f.z"
    assert mpjoin("sql", f"select count(*) from {joins}").out == "200\n"
