"""The peers' side: each job in the fastest form known for DuckDB and for Polars, and digests of answers.

The peers are told the columns' types, total before they join, and stream. They sort only totals, whose order
is part of the answer. Polars computes in floating point, which is faster and not exact.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tables import Table

TYPES = {
    "int": ("INTEGER", "pl.Int32"),
    "long": ("BIGINT", "pl.Int64"),
    "decimal": ("DECIMAL(9,2)", "pl.Float64"),
    "double": ("DOUBLE", "pl.Float64"),
    "text": ("VARCHAR", "pl.String"),
}

# By mpjoin's output name: the peers' name, DuckDB's options and Polars' call, at mpjoin's compression levels.
OUTPUTS = {
    "txt": ("txt", "DELIMITER '\t', HEADER false", "sink_csv(path, separator='\\t', include_header=False"),
    "csv": ("csv", "HEADER", "sink_csv(path"),
    "csv.gz": ("csv.gz", "HEADER", "sink_csv(path, compression='gzip', compression_level=1"),
    "csv.zst": ("csv.zst", "HEADER", "sink_csv(path, compression='zstd', compression_level=3"),
    "parquet": ("parquet", "COMPRESSION snappy", "sink_parquet(path, compression='snappy'"),
    "h5": ("parquet", "COMPRESSION uncompressed", "sink_parquet(path, compression='uncompressed'"),
}


@dataclass(frozen=True)
class Query:
    tables: tuple[Table, ...]
    sql: str
    polars: tuple[str, ...]  # the fastest counts
    columns: int  # so many leading columns are compared; a top N may break ties in the others differently
    ordered: bool = True


class Digest(NamedTuple):
    rows: int
    first_column: int
    all_columns: int


def sql(table: Table) -> str:
    if table.name.endswith("-lake"):
        return f"'{table}/**/*.parquet'"
    if table.name.endswith(".parquet"):
        return f"'{table}'"
    columns = ", ".join(f"{name}: '{TYPES[kind][0]}'" for name, kind in table.columns.items())
    options = "delim='\t', header=false" if table.name.endswith(".txt") else "header=true"
    options += "" if table.quoted else ", quote='', escape=''"
    options += ", nullstr='NA'" if table.missing else ""
    options += ", parallel=false" if "-spaced" in table.name else ""  # or it may refuse the empty lines
    return f"read_csv('{pattern(table)}', auto_detect=false, {options}, columns={{{columns}}})"


def frame(table: Table) -> str:
    if table.name.endswith((".parquet", "-lake")):
        return f"pl.scan_parquet('{table}')"
    columns = ", ".join(f"{name}={TYPES[kind][1]}" for name, kind in table.columns.items())
    options = ", separator='\\t', has_header=False" if table.name.endswith(".txt") else ""
    options += "" if table.quoted else ", quote_char=None"
    options += ", null_values='NA'" if table.missing else ""
    return f"pl.scan_csv('{pattern(table)}', schema=dict({columns}){options})"


def pattern(table: Table) -> str:
    return table.name if "." in table.name else f"{table}/*.csv"


def sales(orders: Table, products: Table, also_join_first: bool = False) -> Query:
    fractional = orders.columns.get("quantity") == "decimal"
    total = "sum(quantity)::" + ("DECIMAL(18,2)" if fractional else "BIGINT")
    finish = (f".join({frame(products)}, on='product_id')"
              ".group_by('name').agg((c.quantity * c.price).sum()).sort('name')")
    return Query(
        (orders, products),
        f"SELECT name, sum(q * price) FROM (SELECT product_id, {total} q FROM {sql(orders)} GROUP BY ALL)"
        f" JOIN {sql(products)} USING (product_id) GROUP BY name ORDER BY name",
        (f"{frame(orders)}.group_by('product_id').agg(c.quantity.sum()){finish}",
         *([frame(orders) + finish] if also_join_first else [])),
        columns=2)


def join(orders: Table, products: Table, how: str = "inner") -> Query:
    return Query(
        (orders, products),
        f"SELECT * FROM {sql(orders)} o {how} JOIN {sql(products)} p USING (product_id)",
        (f"{frame(orders)}.join({frame(products)}, on='product_id', how='{how}', coalesce=True)",),
        columns=4 if how == "anti" else 6, ordered=False)


def monthly_revenue(orders: Table, products: Table) -> Query:
    return Query(
        (orders, products),
        "SELECT printf('%d-%02d', m // 100, m % 100), r FROM (SELECT date // 100 m, sum(quantity * price) r"
        f" FROM {sql(orders)} o JOIN {sql(products)} p USING (product_id) WHERE quantity >= 5 GROUP BY m)"
        " ORDER BY 1",
        (f"{frame(orders)}.filter(c.quantity >= 5).join({frame(products)}, on='product_id')"
         ".group_by(m=c.date // 100).agg((c.quantity * c.price).sum()).sort('m').with_columns("
         "m=pl.format('{}-{}', c.m // 100, (c.m % 100).cast(pl.String).str.zfill(2)))",),
        columns=2)


def quantities(orders: Table, keys: list[str], functions: list[str]) -> Query:
    totals = ", ".join(f"{function}(quantity)" for function in functions)
    named = ", ".join(f"{function}=c.quantity.{function}()" for function in functions)
    return Query(
        (orders,),
        f"SELECT {', '.join(keys)}, {totals} FROM {sql(orders)} GROUP BY {', '.join(keys)}"
        f" ORDER BY {', '.join(key + '::VARCHAR' for key in keys)}",
        (f"{frame(orders)}.group_by({keys}).agg({named}).sort([c(key).cast(pl.String) for key in {keys}])",),
        columns=len(keys) + len(functions))


def wordcount(text: Table) -> Query:
    groups = [name for name in text.columns if name != "line"]
    keys = [*groups, "w"]
    return Query(
        (text,),
        f"SELECT *, count(*) FROM (SELECT {''.join(name + ', ' for name in groups)}"
        f" unnest(string_split(line, ' ')) w FROM {sql(text)}) GROUP BY ALL ORDER BY {', '.join(keys)}",
        (f"{frame(text)}.select(*{groups}, w=c.line.str.split(' ')).explode('w')"
         f".group_by({keys}).len().sort({keys})",),
        columns=len(keys) + 1)


def keyed_wordcount(text: Table) -> Query:
    return Query(
        (text,),
        "SELECT g, w, count(*) FROM (SELECT s[1] g, unnest(s[2:]) w FROM"
        f" (SELECT string_split(line, ' ') s FROM {sql(text)})) GROUP BY ALL ORDER BY g, w",
        (f"{frame(text)}.select(s=c.line.str.split(' ')).select(g=c.s.list.first(), w=c.s.list.slice(1))"
         ".explode('w').group_by('g', 'w').len().sort('g', 'w')",),
        columns=3)


def letters_wordcount(text: Table) -> Query:
    """Counts what stands between spaces first, so that the pattern sees each spelling once."""
    word = r"[\p{L}\p{M}\p{N}]+"
    return Query(
        (text,),
        f"SELECT w, sum(n) FROM (SELECT unnest(regexp_extract_all(lower(t), '{word}')) w, n FROM"
        f" (SELECT t, count(*) n FROM (SELECT unnest(string_split(line, ' ')) t FROM {sql(text)})"
        " GROUP BY t)) GROUP BY w ORDER BY w",
        (f"{frame(text)}.select(w=c.line.str.split(' ')).explode('w').group_by('w').len()"
         f".with_columns(c.w.str.to_lowercase().str.extract_all(r'{word}')).explode('w')"
         ".group_by('w').agg(c('len').sum()).sort('w')",),
        columns=2)


def top(table: Table, order: str, other: str, count: int) -> Query:
    return Query(
        (table,),
        f"SELECT {order}, {other} FROM {sql(table)} ORDER BY {order} DESC LIMIT {count}",
        (f"{frame(table)}.select('{order}', '{other}').top_k({count}, by='{order}')",),
        columns=1, ordered=False)


def top_per_product(table: Table, order: str, other: str, count: int) -> Query:
    return Query(
        (table,),
        f"SELECT product_id, unnest(max({order}, {count})), unnest(max_by({other}, {order}, {count}))"
        f" FROM {sql(table)} GROUP BY product_id",
        (f"{frame(table)}.group_by('product_id').agg(c.{order}.top_k({count}),"
         f" c.{other}.top_k_by('{order}', {count})).explode('{order}', '{other}')",),
        columns=2, ordered=False)


def as_written(table: Table, text: str, steps: tuple[str, ...], columns: int, ordered: bool) -> Query:
    """DuckDB runs mpjoin's own query on `orders`. The steps are expressions of Polars on the frame `t`."""
    return Query((table,), text.replace("from orders", f"from {sql(table)}"),
                 tuple(f"t = {frame(table)}; {step}" for step in steps), columns, ordered)


def above_average(orders: Table) -> Query:
    means = f"{frame(orders)}.group_by('product_id').agg(m=c.quantity.mean())"
    return Query(
        (orders,),
        f"SELECT count(*), sum(quantity) FROM {sql(orders)} JOIN (SELECT product_id, avg(quantity) m"
        f" FROM {sql(orders)} GROUP BY 1) USING (product_id) WHERE quantity > m",
        (f"{frame(orders)}.join({means}, on='product_id').filter(c.quantity > c.m)"
         ".select(pl.len(), c.quantity.cast(pl.Int64).sum())",),
        columns=2)


def filtered_join(orders: Table, products: Table) -> Query:
    return Query(
        (orders, products),
        f"SELECT count(*), sum(quantity) FROM {sql(orders)} JOIN {sql(products)} USING (product_id)"
        " WHERE name LIKE '%77%'",
        (f"{frame(orders)}.join({frame(products)}.filter(c.name.str.contains('77', literal=True)),"
         " on='product_id').select(pl.len(), c.quantity.cast(pl.Int64).sum())",),
        columns=2)


def distinct_after_join(orders: Table, products: Table) -> Query:
    return Query(
        (orders, products),
        f"SELECT name, right(name, 1), count(DISTINCT date) FROM {sql(orders)} JOIN {sql(products)}"
        " USING (product_id) GROUP BY 1, 2 ORDER BY 1",
        (f"{frame(orders)}.join({frame(products)}, on='product_id')"
         ".group_by('name', last=c.name.str.tail(1)).agg(c.date.n_unique()).sort('name')",),
        columns=3)


def copy(table: Table) -> Query:
    return Query((table,), f"FROM {sql(table)}", (frame(table),), len(table.columns), ordered=False)


def array_totals(rows: int) -> Query:
    """The arrays of api.c, which the peers too must hold in memory."""
    return Query(
        (),
        f"WITH t AS MATERIALIZED (SELECT (i * 40503) & 4095 k, i & 1023 v FROM range({rows}) r(i))"
        " SELECT k, count(*), sum(v) FROM t GROUP BY k ORDER BY k::VARCHAR",
        (f"pl.select(i=pl.int_range({rows})).select(k=(c.i * 40503) & 4095, v=c.i & 1023).lazy()"
         ".group_by('k').agg(pl.len(), c.v.sum()).sort(c.k.cast(pl.String))",),
        columns=3)


def commands(folder: Path, query: Query, output: str) -> list[tuple[str, list[str], str]]:
    """Each formulation's peer, command and output, which is in the folder out/."""
    suffix, options, sink = OUTPUTS[output]
    path = f"out/peer.{suffix}"
    statement = f"SET preserve_insertion_order = false; COPY ({query.sql}) TO '{path}' ({options})"
    start = f"import polars as pl; c = pl.col; path = '{path}'"
    unordered = "" if query.ordered else ", maintain_order=False"
    scripts = [f"{start}; {lazy}.{sink}{unordered}, engine='streaming')" for lazy in query.polars]
    return [("DuckDB", [str(folder / "bin/duckdb"), "-c", statement], path),
            *(("Polars", [str(folder / "bin/python"), "-c", script], path) for script in scripts)]


def digest_command(folder: Path, query: Query, path: str) -> list[str]:
    """Prints a Digest as CSV. Zeros at the end of a fraction do not count, nor does the header."""
    source = f"'{path}'" if path.endswith(".parquet") else (
        f"read_csv('{path}', all_varchar=true, quote='', escape='', "
        + ("delim='\t', header=false)" if path.endswith(".txt") else "delim=',', header=true)"))
    names = [f"v{n}" for n in range(query.columns)]
    values = [f"if(contains({name}::VARCHAR, '.'), rtrim(rtrim({name}::VARCHAR, '0'), '.'), {name}::VARCHAR)"
              for name in names]
    position = "row_number() OVER ()" if query.ordered else "0"
    return [str(folder / "bin/duckdb"), "-csv", "-noheader", "-c",
            f"SELECT count(*), sum(hash(n || ' ' || {values[0]})),"
            f" sum(hash(concat(n, ' ', {', chr(9), '.join(values)})))"
            f" FROM (SELECT {position} n, * FROM {source} t({', '.join(names)}))"]
