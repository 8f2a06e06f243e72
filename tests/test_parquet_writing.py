"""Writing Parquet. Pages are checked by a decoder of their own, straight from the format's specification."""

import random
import struct
from itertools import accumulate, islice
from pathlib import Path

import pytest

from conftest import SOURCE, write
from parquet_support import (BYTE_ARRAY, DOUBLE, INT32, INT64, PLAIN, RLE_DICTIONARY, footer_of, plain,
                             read_thrift, read_varint, sample)
from test_parquet import DATA, SMALL_BLOCKS, first_chunk, rows_of

DELTAS = 5


def take(stream, size):
    return bytes(islice(stream, size))


def unpack(stream, count, width):
    bits = int.from_bytes(take(stream, count * width // 8), "little")
    return [bits >> k * width & 2**width - 1 for k in range(count)]


def read_hybrid(stream, count, width):
    values = []
    while len(values) < count:
        length, is_packed = divmod(read_varint(stream), 2)
        if is_packed:
            values += unpack(stream, 8 * length, width)
        else:
            values += [int.from_bytes(take(stream, (width + 7) // 8), "little")] * length
    return values[:count]


def read_deltas(stream):
    block, miniblocks, count = (read_varint(stream) for _ in range(3))
    steps = [read_thrift(stream, 6)]
    while len(steps) < count:
        least = read_thrift(stream, 6)
        for width in take(stream, miniblocks):
            steps += [least + rest for rest in unpack(stream, block // miniblocks, width)]
    return list(accumulate(steps[:count]))


def read_plain(stream, kind, count):
    if kind == BYTE_ARRAY:
        return [take(stream, int.from_bytes(take(stream, 4), "little")) for _ in range(count)]
    return struct.unpack(f"<{count}{'q' if kind == INT64 else 'd'}", take(stream, 8 * count))


def read_chunk(data, about):
    """The values of a chunk that is not compressed, and their encoding."""
    kind = about[1]
    pages, values = iter(data[about.get(11, about[9]):][:about[7]]), []
    while len(values) < about[5]:
        header = read_thrift(pages)
        body = iter(take(pages, header[3]))
        if 7 in header:
            entries = read_plain(body, kind, header[7][1])
            continue
        take(body, 4)
        levels, encoding = read_hybrid(body, header[5][1], 1), header[5][2]
        if encoding == RLE_DICTIONARY:
            present = iter([entries[k] for k in read_hybrid(body, sum(levels), next(body))])
        else:
            present = iter(read_plain(body, kind, sum(levels)) if encoding == PLAIN else read_deltas(body))
        values += [next(present) if level else None for level in levels]
    assert not list(pages)
    return values, encoding


@pytest.mark.parametrize("isa", ["scalar", ""])
def test_each_column_gets_a_fitting_encoding_and_true_statistics(mpjoin, isa):
    draw = random.Random(2)
    makers = [(DELTAS, lambda n, top=2**bits: draw.randrange(-top, top)) for bits in (11, 25, 32, 54)]
    makers += [
        (DELTAS, lambda n: 3 * n),
        (PLAIN, lambda n: {7: -(2**63), 8: 2**63 - 1}.get(n, n)),
        (RLE_DICTIONARY, lambda n: draw.randrange(-127, -120)),
        (RLE_DICTIONARY, lambda n: n // 100 * 10**15),
        (PLAIN, lambda n: draw.uniform(-1, 1) * 10.0 ** draw.randrange(-9, 9)),
        (RLE_DICTIONARY, lambda n: draw.choice([1e-20, -0.5, 1e20])),
        (RLE_DICTIONARY, lambda n: b"a prefix that they share %d" % draw.randrange(300)),
        (PLAIN, lambda n: b"k%d" % draw.getrandbits(20) * (1 + n // 1000)),
        (PLAIN, lambda n: b"%d" % n if n < 1400 else b"late%d" % n),
    ]
    columns = [[None if k % 2 and n % 97 > 80 else make(n) for n in range(1500)]
               for k, (_, make) in enumerate(makers)]
    spell = {bytes: bytes.decode, int: str, float: repr, type(None): lambda _: ""}
    rows = zip(*([f"n{k}", *(spell[type(v)](v) for v in values)] for k, values in enumerate(columns)))
    write("t.csv", "".join(",".join(row) + "\n" for row in rows))
    mpjoin("convert t.csv -o t.parquet --compression none", env={"MPJOIN_ISA": isa})
    data = Path("t.parquet").read_bytes()
    for chunk, values, (encoding, _) in zip(footer_of("t.parquet")[4][0][1], columns, makers, strict=True):
        about, present = chunk[3], [value for value in values if value is not None]
        assert read_chunk(data, about) == (values, encoding)
        limits = {5: plain(about[1], max(present)), 6: plain(about[1], min(present))}
        assert about[12] == {3: values.count(None), **limits}


def test_the_bytes_depend_on_neither_ranks_nor_memory(mpjoin):
    mpjoin("generate orders --rows 300000 --fractional --missing 0.1 --extra-columns 1 -o t.csv")
    job = "convert t.csv --where 'order_id % 1000 > 20 and order_id not between 9000 and 15000' -o "
    mpjoin(job + "one.parquet")
    assert [group[3] for group in footer_of("one.parquet")[4]] == [131072, 131072, 25682]
    mpjoin(job + "three.parquet", ranks=3, env={"MPJOIN_TEST_BLOCK": 150_000, "MPJOIN_TEST_BUDGET": 400_000})
    assert Path("three.parquet").read_bytes() == Path("one.parquet").read_bytes()
    mpjoin(job + "parts.parquet/", ranks=2, env={"MPJOIN_TEST_BLOCK": 1_000_000})
    wanted = mpjoin(job + "-").out.replace("NA", "")
    assert mpjoin("convert one.parquet").out == mpjoin("convert parts.parquet").out == wanted


def test_groups_that_are_written_a_round_late_find_their_place(mpjoin):
    write("t.csv", "n\n" + "".join(f"{n % 7}\n" for n in range(1001)) * 5000)
    mpjoin("convert t.csv -o one.parquet")
    assert len(footer_of("one.parquet")[4]) == 39
    mpjoin("convert t.csv -o two.parquet", ranks=2, env={"MPJOIN_TEST_BLOCK": 700_000})
    assert Path("two.parquet").read_bytes() == Path("one.parquet").read_bytes()


@pytest.mark.parametrize("isa", ["scalar", ""])
def test_doubles_keep_their_bits_however_they_are_staged(mpjoin, isa):
    draw = random.Random(3)
    columns = [[draw.randrange(1 - 2**31, 2**31) / 10**places for _ in range(1500)] for places in range(9)]
    for odd in (None, 0.0, 0.1 + 0.2, 5e-324, 2.0**31, -(2.0**31), 1e300):
        columns.append([odd if n in (0, 700, 1499) else n + 1.0 for n in range(1500)])
    rows = zip(*([f"n{k}", *("" if v is None else repr(v) for v in vs)] for k, vs in enumerate(columns)))
    write("t.csv", "".join(",".join(row) + "\n" for row in rows))
    casts = ", ".join(f"-(n{k}::double)" for k in range(len(columns)))
    mpjoin("sql", f"select {casts} from 't.csv'", "-o", "t.parquet", "--compression", "none",
           env={"MPJOIN_ISA": isa})
    data = Path("t.parquet").read_bytes()
    for chunk, values in zip(footer_of("t.parquet")[4][0][1], columns, strict=True):
        wanted = [repr(None if value is None else -value) for value in values]
        assert list(map(repr, read_chunk(data, chunk[3])[0])) == wanted


def test_long_texts_are_cut_into_pages(mpjoin):
    lines = "".join(f"{n}\t{chr(97 + n % 26) * (n * 9000 if n % 4 else n + 1)}\n" for n in range(50))
    write("t.tsv", "n\ttext\n" + lines)
    mpjoin("convert t.tsv -o t.parquet", env={"MPJOIN_TEST_BUDGET": 4_000_000})
    assert mpjoin("convert t.parquet").out == lines
    assert footer_of("t.parquet")[4][0][1][1][3][12] == {3: 0}  # the greatest is too long for the statistics


def test_a_copy_keeps_its_declared_type_where_the_values_fit(mpjoin):
    def types(path):
        return {field[4]: (field[1], field.get(10)) for field in footer_of(path)[2][1:]}

    source = DATA / "zstd.parquet"
    mpjoin("sql", f"select * exclude (huge, id, price) from '{source}' order by real", "-o", "t.parquet")
    assert types("t.parquet").items() <= types(source).items()
    mpjoin("sql", f"select small from '{source}' union all select 128", "-o", "u.parquet")
    assert types("u.parquet") == {b"small": (INT64, None)}


@pytest.mark.parametrize("ranks, codec", [(1, "snappy"), (3, "zstd"), (1, "none")])
def test_typed_values_come_back(mpjoin, ranks, codec):
    files = [DATA / "lz4.parquet"] * 5
    mpjoin("convert", *files, "-o", "t.parquet", "--compression", codec, ranks=ranks)
    assert mpjoin("convert t.parquet").rows == rows_of(sample()) * 5
    assert first_chunk(footer_of("t.parquet"))[4] == {"none": 0, "snappy": 1, "zstd": 6}[codec]


def test_text_gets_the_first_type_that_holds_it(mpjoin):
    header = "whole,price,noise,long,day,moment,zip,mixed,empty\n"
    usual = "1,1.5,0.1,1,2024-01-31,2024-01-31,10115,20240131,\n"
    last = f"NA,-19.99,1.25e-30,{'12345' * 6},,2024-02-01 00:00:01.5,01067,2024-01-31,\n"
    write("t.csv", header + usual * 600 + last)
    mpjoin("convert t.csv -o t.parquet", ranks=2, env={"MPJOIN_TEST_BLOCK": 9000})
    types = [(field[1], *field.get(10, ())) for field in footer_of("t.parquet")[2][1:]]
    assert types == [(INT64,), (INT64, 5), (DOUBLE,), (7, 5), (INT32, 6), (INT64, 8)] + [(BYTE_ARRAY, 1)] * 3
    assert mpjoin("convert t.parquet").rows[-1] == last.replace("NA", "").strip().split(",")


def test_printed_doubles_keep_their_text_if_the_column_proves_to_be_another_type(mpjoin):
    draw = random.Random(5)
    doubles = [repr(draw.uniform(-900, 900)) for _ in range(1100)]
    odd = ["", "0", "-0", "100", "1.50", "3.0", ".5", "5.", "+1.5", "1e-07", "1.25e-3", "0.00000001", "NA"]
    columns = {f"text{k}": [*doubles[:7], text, *doubles[8:], "end"] for k, text in enumerate(odd)}
    columns |= {"double": [*doubles, "0.5"], "decimal": [*doubles, "0.12345678901234567891"]}
    write("t.csv", "".join(",".join(row) + "\n" for row in [columns, *zip(*columns.values())]))
    mpjoin("convert t.csv -o t.parquet")
    assert [field[1] for field in footer_of("t.parquet")[2][1:]] == [BYTE_ARRAY] * len(odd) + [DOUBLE, 7]
    assert mpjoin("convert t.parquet").rows == list(map(list, zip(*columns.values())))


def test_numbers_are_read_with_their_columns_mark(mpjoin):
    write("comma.csv", "k;price;weight\na;1,25;1.234\nb;1.000,5;7\n")
    write("doubt.csv", "k;price;weight\nc;3;2.500\n")
    mpjoin("convert comma.csv -o comma.parquet")
    assert mpjoin("convert comma.parquet").out == "a\t1.25\t1234\nb\t1000.5\t7\n"
    mpjoin("convert doubt.csv -o doubt.parquet")
    assert mpjoin("convert doubt.parquet").out == "c\t3\t2.500\n"


def test_a_cast_or_the_first_rows_type_an_empty_result(mpjoin):
    write("t.csv", "n,day,name\n1,2024-01-31,a\n")
    query = "select *, n::decimal(12, 2) as fixed from 't.csv' where n > 1 order by name"
    mpjoin("sql", query, "-o", "t.parquet")
    fields = footer_of("t.parquet")[2][1:]
    assert [field[1] for field in fields] == [INT64, INT32, BYTE_ARRAY, INT64]
    assert fields[3][10] == {5: {1: 2, 2: 12}}


def test_names_are_made_unique(mpjoin):
    write("t.csv", "k,k_2\n1,2\n")
    mpjoin("convert t.csv --select 'k, k, k_2, k' -o t.parquet")
    assert [field[4] for field in footer_of("t.parquet")[2][1:]] == [b"k", b"k_2_2", b"k_2", b"k_4"]


def test_parts_hold_the_rows_in_order(mpjoin):
    lines = "".join(f"{n}\t{n // 40}\n" for n in range(2000))
    write("t.tsv", "a\tb\n" + lines)
    mpjoin("convert t.tsv --format parquet -o parts/", ranks=3, env=SMALL_BLOCKS)
    assert len(list(Path("parts").glob("part-r-*.parquet"))) == 3
    assert mpjoin("convert parts").out == lines
    mpjoin("convert t.tsv --where 'a < 0' -o parts/ --format parquet --overwrite", ranks=2)
    assert mpjoin("aggregate parts").out == "0\n"


def test_a_table_without_a_header_keeps_its_layout(mpjoin):
    order, product = SOURCE / "jobs/sample/order.txt", SOURCE / "jobs/sample/product.txt"
    mpjoin("convert", order, "-o", "order.parquet")
    mpjoin("convert", product, "-o", "product.parquet")
    assert mpjoin("sales order.parquet product.parquet").out == mpjoin("sales", order, product).out


def test_what_cannot_be_written_is_refused(mpjoin):
    write("times.csv", "at\n2024-01-31 10:00:00.123456789\n2300-01-01\n")
    assert "nanoseconds" in mpjoin("convert times.csv -o t.parquet", status=1).error
    write("old.csv", "name,n\nZoë,1\n".encode("latin-1"))
    assert "--encoding" in mpjoin("convert old.csv -o t.parquet", status=1).error
    assert not Path("t.parquet").exists()
    assert "regular file" in mpjoin("convert old.csv --format parquet", status=2).error
    assert "for Parquet" in mpjoin("convert old.csv -o t.csv --compression zstd", status=2).error
