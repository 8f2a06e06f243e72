"""What is measured: races against the peers, and pairs of mpjoin's own runs."""

import os
import re
import shlex
from dataclasses import dataclass, replace

import peers
from peers import Query
from tables import K, M, Table, Tables, converted, derived, in_parquet

CORES = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Run:
    arguments: str
    output: str = "txt"
    ranks: int | None = None  # None: one a core; 0: no launcher
    program: str = "mpjoin"
    isa: str = ""


@dataclass(frozen=True)
class Race:
    name: str
    title: str
    run: Run
    query: Query
    bound: str = ""  # what limits every program's speed, if not the processor's work on the rows
    own_tables: tuple[Table, ...] = ()  # if mpjoin does not read the peers' files
    headline: bool = False

    @property
    def tables(self) -> tuple[Table, ...]:
        return self.own_tables or self.query.tables


@dataclass(frozen=True)
class Pair:
    """Two ways to the same answer, or the same job on two kinds of input."""
    name: str
    title: str
    first: Run
    second: Run
    tables: tuple[Table, ...] = ()
    without_start: bool = False
    same_answer: bool = True


Job = tuple[Run, Query]


def sales(orders: Table, products: Table, also_join_first: bool = False) -> Job:
    return Run(f"sales {orders} {products}"), peers.sales(orders, products, also_join_first)


def join(orders: Table, products: Table, how: str = "inner") -> Job:
    return Run(f"join {orders} {products} --on product_id --how {how}"), peers.join(orders, products, how)


def monthly_revenue(orders: Table, products: Table) -> Job:
    return (Run(f"aggregate {orders} --join {products} --on product_id --where 'quantity >= 5'"
                " --by 'year_month(date)' --agg 'sum(quantity * price)'"),
            peers.monthly_revenue(orders, products))


def quantities(orders: Table, keys: str, functions: str) -> Job:
    totals = ",".join(f"{function}(quantity)" for function in functions.split())
    return (Run(f"aggregate {orders} --by {keys} --agg {totals}"),
            peers.quantities(orders, keys.split(","), functions.split()))


def wordcount(text: Table) -> Job:
    return Run(f"wordcount {text}"), peers.wordcount(text)


def top(table: Table, order: str, other: str, count: int) -> Job:
    return (Run(f"topn {table} --order {order} --top {count} --select {order},{other}"),
            peers.top(table, order, other, count))


def top_per_product(table: Table, order: str, other: str, count: int) -> Job:
    options = f"--per product_id --order {order} --top {count} --select product_id,{order},{other}"
    return Run(f"topn {table} {options}"), peers.top_per_product(table, order, other, count)


def copy(table: Table, output: str) -> Job:
    return Run(f"convert {table}", output), peers.copy(table)


def sql(text: str, query: Query) -> Job:
    """The peers' tables are named orders and products."""
    tables = " ".join(f"--table {name}={table}" for name, table in zip(("orders", "products"), query.tables))
    return Run(f"sql {shlex.quote(text)} {tables}"), query


def sales_in_sql(orders: Table, products: Table) -> Job:
    return sql("select name, sum(quantity * price) from orders join products using (product_id)"
               " group by name order by name", peers.sales(orders, products, also_join_first=True))


def query(orders: Table, text: str, *steps: str, columns: int = 2) -> Job:
    """A query on one table. The steps are its forms in Polars, of which the fastest counts."""
    ordered = "order by" in re.sub(r"\(.*\)", "", text)
    return sql(text, peers.as_written(orders, text, steps, columns, ordered))


def per_group(orders: Table, key: str, total: str, expression: str) -> Job:
    return query(orders, f"select {key}, {total} from orders group by 1 order by 1",
                 f"t.group_by('{key}').agg({expression}).sort('{key}')")


def window(orders: Table, call: str, expression: str) -> Job:
    return query(orders, f"select order_id, {call} from orders", f"t.select('order_id', {expression})")


def zonal_means(grid: Table) -> tuple[Run, Query, str, tuple[Table]]:
    """The peers cannot read NetCDF, and get the two columns as Parquet."""
    cells = converted(f"{grid}.parquet", grid, "lat, t2m")
    _, theirs = per_group(cells, "lat", "round(avg(t2m), 3)", "c.t2m.mean().round(3)")
    return (Run(f"sql 'select lat, round(avg(t2m), 3) from t group by 1 order by 1' --table t={grid}"),
            theirs, "", (grid,))


def rounded_sums(table: Table, total: str, expression: str) -> Job:
    """Rounded, as the peers add in floating point."""
    return per_group(table, "product_id", f"round(sum({total}))", f"({expression}).sum().round()")


def varied(job: Job, options: str = "", output: str = "txt", ranks: int | None = None, isa: str = "") -> Job:
    return Run(f"{job[0].arguments} {options}", output, ranks, isa=isa), job[1]


def api(arguments: str) -> Run:
    return Run(arguments, program="tests/bench/bench_api")


def streamed(name: str, title: str, lines: Table, key: str = "", ranks: int | None = None) -> Pair:
    return Pair(name, f"{title}: LC_ALL=C sort --parallel / stream, cat for both commands",
                Run(f"{key} {lines}", program="sort"),
                Run(f"stream {lines} --mapper cat --reducer cat --reducers {CORES}", ranks=ranks), (lines,))


def everything(scale: float) -> tuple[list[Race], list[Pair]]:
    make = Tables(scale)
    p1k, p100k, p500k, p1m = (make.products(keys) for keys in (K, 100 * K, 500 * K, M))
    p10m = make.products(10 * M, "short")
    plain = make.orders("1k", 70 * M, K)
    plain_parquet = in_parquet(plain)
    uniform = make.orders("1m", 10 * M, M)
    uniform_parquet = in_parquet(uniform)
    joined = make.orders("joined", 8 * M, M, "--skew 1")
    many = make.orders("10m", 10 * M, 10 * M, key="short")
    fractional = make.orders("fractional", 30 * M, K, "--fractional")
    half = make.orders("half", 20 * M, K)
    small = make.orders("small", 100 * K, K)
    quoted = derived("orders-quoted.csv", half, """sed 's/,/","/g; s/^/"/; s/$/"/' $IN >$OUT""", quoted=True)
    mixed = make.orders("mixed", 15 * M, 100 * K, "--fractional", key="short", extra=4)
    measures = converted("measures.parquet", uniform, "order_id, product_id % 1000 as product_id,"
                         " (order_id * quantity)::double / 7919 as v",
                         order_id="long", product_id="int", v="double")
    hdf5, parquet = make.columnar_orders(100 * M, K)
    scores = converted("scores.csv", fractional, "product_id, order_id, date * quantity * 100 as score",
                       product_id="int", order_id="long", score="long")
    digits = converted("digits.csv", half, "product_id, (order_id::double / 7919)::decimal as v",
                       product_id="int", v="double")
    exponents = derived("exponents.csv", digits,
                        """awk -F, 'NR == 1 || ($0 = sprintf("%s,%e", $1, $2))' $IN >$OUT""")
    stamps = converted("stamps.csv", half, "order_id, 17e17 + order_id * 7919 % 1e8 * 1e9 + date as stamp",
                       order_id="long", stamp="long")
    spans = converted("spans.parquet", half, "product_id, to_timestamp(1e9 + order_id) as opened,"
                      " to_timestamp(1e9 + order_id + quantity * 1e6) as closed")
    spaced = derived("orders-spaced.csv", half, "sed G $IN >$OUT")
    text = make.text("text", 4 * M, M)
    scripts = make.text("scripts", 3 * M, 100 * K, "--skew 1 --non-ascii")
    keyed = make.text("keyed", 2 * M, 100 * K, "--skew 1 --groups 30")
    array_rows = make.count(100 * M)

    headline = [
        Race("sales", "1,000 products", *sales(plain, p1k, also_join_first=True)),
        Race("join", "1 million products, Zipf", *join(joined, p1m)),
        Race("aggregate", "lookup, filter, revenue by month", *monthly_revenue(plain, p1k)),
        Race("wordcount", "1 million words, Zipf", *wordcount(text)),
        Race("topn", "top 10 in 1,000 groups", *top_per_product(scores, "score", "order_id", 10)),
    ]
    races = [replace(race, headline=True) for race in headline] + [
        Race("sales-1m", "1 million products, uniform", *sales(uniform, p1m)),
        Race("sales-10m", "10 million products, 8-byte keys", *sales(many, p10m)),
        Race("sales-uuid", "100,000 UUID keys",
             *sales(make.orders("uuid", 12 * M, 100 * K, key="uuid"), make.products(100 * K, "uuid"))),
        Race("sales-quoted", "every field quoted", *sales(quoted, p1k)),
        Race("sales-wide", "50 columns", *sales(make.orders("wide", 4 * M, K, extra=46), p1k)),
        Race("sales-files", "10,000 small files", *sales(make.small_files(half, 20 * M, 10 * K), p1k)),
        Race("aggregate-lake", "10,000 small Parquet files in key=value folders",
             *quantities(make.lake(10 * K), "month", "count sum")),
        Race("sales-gzip", "one gzip file",
             *sales(derived("orders.csv.gz", half, "gzip <$IN >$OUT"), p1k), bound="decompressor"),
        Race("sales-zstd", "one zstd file",
             *sales(derived("orders.csv.zst", half, "zstd <$IN >$OUT"), p1k), bound="decompressor"),
        Race("sales-bgzf", "one BGZF file",
             *sales(derived("blocks.csv.gz", half, "parallel_mpjoin convert $IN -o $OUT"), p1k),
             bound="decompressor"),
        Race("sales-hdf5", "from HDF5; peers from Parquet", Run(f"sales {hdf5} {p1k}"),
             peers.sales(parquet, p1k, also_join_first=True), own_tables=(hdf5, p1k)),
        Race("sales-parquet", "from Parquet", *sales(plain_parquet, p1k, also_join_first=True)),
        Race("sales-avx2", "AVX2 only", *varied(sales(half, p1k), isa="avx2")),
        Race("join-full", "full, half of the keys unknown", *join(joined, p500k, "full")),
        Race("join-anti", "anti, 100,000 known keys", *join(uniform, p100k, "anti")),
        Race("join-large", "two tables of 20 million rows",
             *join(make.orders("20m", 20 * M, 20 * M), make.products(20 * M))),
        Race("join-repartition", "forced repartition", *varied(join(joined, p1m), "--strategy repartition")),
        Race("join-hdf5", "to HDF5; peers to Parquet", *varied(join(joined, p1m), output="h5")),
        Race("convert-gzip", "to gzip", *copy(make.orders("packed", 4 * M, K), "csv.gz"), bound="compressor"),
        Race("convert-zstd", "to zstd", *copy(joined, "csv.zst"), bound="compressor"),
        Race("convert-to-parquet", "CSV to Parquet", *copy(mixed, "parquet")),
        Race("convert-from-parquet", "Parquet to CSV", *copy(in_parquet(mixed), "csv")),
        Race("convert-doubles-to-text", "Parquet with doubles of 17 digits to CSV", *copy(measures, "csv")),
        Race("convert-doubles-to-parquet", "CSV with doubles of 17 digits to Parquet",
             *copy(derived("measures.csv", measures, "parallel_mpjoin convert $IN -o $OUT"), "parquet")),
        Race("aggregate-missing", "a tenth of the values missing",
             *quantities(make.orders("missing", 30 * M, K, "--missing 0.1"), "product_id", "count sum")),
        Race("aggregate-several", "two keys, four aggregates",
             *quantities(make.orders("100", 20 * M, 100), "date,product_id", "count sum min max")),
        Race("text-digits", "sums of 17-digit numbers", *rounded_sums(digits, "v", "c.v")),
        Race("text-exponents", "sums of numbers with exponents", *rounded_sums(exponents, "v", "c.v")),
        Race("text-quotients", "sums of quotients",
             *rounded_sums(half, "date / quantity", "c.date / c.quantity")),
        Race("text-blank-lines", "sales, with an empty line after each row", *sales(spaced, p1k)),
        Race("text-stamps", "top 100 of 19-digit numbers", *top(stamps, "stamp", "order_id", 100)),
        Race("wordcount-letters", "non-ASCII, --split letters --lowercase",
             Run(f"wordcount {scripts} --split letters --lowercase"), peers.letters_wordcount(scripts)),
        Race("wordcount-keyed", "--keyed, 30 groups", Run(f"wordcount {keyed} --keyed"),
             peers.keyed_wordcount(keyed)),
        Race("topn-global", "top 100", *top(scores, "score", "order_id", 100)),
        Race("topn-ascending-groups", "top 10 in 1,000 groups, ascending input",
             *top_per_product(half, "order_id", "quantity", 10)),
        Race("topn-1m-groups", "top 3 in 1 million groups",
             *top_per_product(uniform, "quantity", "order_id", 3)),
        Race("sql-sort", "all rows, by two numbers",
             *query(uniform, "select * from orders order by product_id, order_id",
                    "t.sort('product_id', 'order_id')", columns=4)),
        Race("sql-all-groups", "every row is its own group",
             *query(uniform, "select order_id, product_id, sum(quantity) from orders group by 1, 2",
                    "t.group_by('order_id', 'product_id').agg(c.quantity.sum())", columns=3)),
        Race("sql-clustered-groups", "the largest total of four neighbouring rows",
             *query(uniform, "select max(total) from (select sum(quantity) as total from orders"
                    " group by order_id // 4)",
                    "t.group_by(c.order_id // 4).agg(c.quantity.sum()).select(c.quantity.max())", columns=1)),
        Race("sql-distinct", "distinct products of each day",
             *per_group(uniform, "date", "count(distinct product_id)", "c.product_id.n_unique()")),
        Race("sql-median", "in 1,000 groups",
             *per_group(half, "product_id", "median(order_id)", "c.order_id.median()")),
        Race("sql-arg-max", "the last order's quantity in 1,000 groups",
             *per_group(half, "product_id", "arg_max(quantity, order_id)", "c.quantity.max_by('order_id')")),
        Race("sql-except", "pairs that only small orders have",
             *query(uniform, "select product_id, date // 100 from orders where quantity < 10"
                    " except select product_id, date // 100 from orders where quantity >= 10",
                    "t.filter(c.quantity < 10).select('product_id', c.date // 100).unique().join("
                    "t.filter(c.quantity >= 10), left_on=['product_id', 'date'],"
                    " right_on=['product_id', c.date // 100], how='anti')")),
        Race("sql-intersect", "pairs that both small and large orders have",
             *query(uniform, "select product_id, date // 100 from orders where quantity < 50"
                    " intersect select product_id, date // 100 from orders where quantity >= 50",
                    "t.filter(c.quantity < 50).select('product_id', c.date // 100).unique().join("
                    "t.filter(c.quantity >= 50), left_on=['product_id', 'date'],"
                    " right_on=['product_id', c.date // 100], how='semi')")),
        Race("sql-string-agg", "the quantities of each of 1 million products, in order",
             *per_group(uniform, "product_id", "string_agg(quantity::text, ' ' order by order_id)",
                        "c.quantity.sort_by('order_id').cast(pl.String).str.join(' ')")),
        Race("sql-logarithms", "sums of logarithms, from Parquet",
             *rounded_sums(plain_parquet, "ln(order_id)", "c.order_id.log()")),
        Race("sql-quotients", "sums of exact quotients, from Parquet",
             *rounded_sums(in_parquet(half), "date / quantity", "c.date / c.quantity")),
        Race("sql-date-diff", "sums of months between two timestamps, from Parquet",
             *per_group(spans, "product_id", "sum(date_diff('month', opened, closed))",
                        "((c.closed.dt.year() - c.opened.dt.year()) * 12"
                        " + c.closed.dt.month() - c.opened.dt.month()).sum()")),
        Race("sql-window", "running totals in 1 million partitions",
             *window(uniform, "sum(quantity) over (partition by product_id order by order_id)",
                     "c.quantity.cum_sum().over('product_id', order_by='order_id')")),
        Race("sql-window-moving", "moving sums of 10 doubles in 1,000 partitions, from Parquet",
             *window(measures,
                     "round(sum(v) over (partition by product_id order by order_id rows 9 preceding))",
                     "c.v.rolling_sum(10, min_samples=1).over('product_id', order_by='order_id').round()")),
        Race("sql-window-top", "the last 2 orders in 1 million partitions",
             *query(uniform, "select product_id, order_id from orders"
                    " qualify row_number() over (partition by product_id order by order_id desc) <= 2",
                    "t.group_by('product_id').agg(c.order_id.top_k(2)).explode('order_id')")),
        Race("sql-window-totals", "each order beside its product's total, 1,000 products",
             *window(half, "sum(quantity) over (partition by product_id)",
                     "c.quantity.sum().over('product_id')")),
        Race("sql-subquery", "orders above their product's mean",
             *sql("select count(*), sum(quantity) from orders o where quantity >"
                  " (select avg(quantity) from orders where product_id = o.product_id)",
                  peers.above_average(half))),
        Race("sql-self-join", "pairs of orders with the same product and day",
             *query(uniform, "select count(*), sum(a.quantity * b.quantity) from orders a"
                    " join (select * from orders) b using (product_id, date)",
                    "t.join(t, on=['product_id', 'date'])"
                    ".select(pl.len(), (c.quantity * c.quantity_right).cast(pl.Int64).sum())")),
        Race("sql-filtered-join", "Parquet orders of the products whose name is like a pattern",
             *sql("select count(*), sum(quantity) from orders join products using (product_id)"
                  " where name like '%77%'",
                  peers.filtered_join(uniform_parquet, p1m)), bound="launcher"),
        Race("sql-distinct-join", "distinct days of each product, by two of its texts",
             *sql("select name, right(name, 1), count(distinct date) from orders join products"
                  " using (product_id) group by 1, 2 order by 1",
                  peers.distinct_after_join(uniform, p1m))),
        Race("sql-filtered-scan", "Parquet orders, filtered and totalled by a dictionary's entries",
             *query(uniform_parquet, "select quantity % 7, sum(order_id) from orders"
                    " where quantity in (3, 14, 15, 92) and product_id > 1000 group by 1 order by 1",
                    "t.filter(c.quantity.is_in([3, 14, 15, 92]), c.product_id > 1000)"
                    ".group_by(c.quantity % 7).agg(c.order_id.cast(pl.Int64).sum()).sort('quantity')"),
             bound="launcher"),
        Race("sql-netcdf", "means by latitude of a packed grid; peers from Parquet",
             *zonal_means(make.scientific("grid", 30 * M))),
        Race("api-words", "C API: WordCount, a map of words", api(f"words {text}"), peers.wordcount(text)),
        Race("api-arrays", "C API: fill arrays and total them", api(f"arrays {array_rows}"),
             peers.array_totals(array_rows)),
        Race("small-mpirun", "sales, 100,000 rows, under mpirun", *sales(small, p1k), bound="launcher"),
    ]
    races += [replace(race, title=f"{race.title}; no mpirun", run=replace(race.run, ranks=0)) for race in (
        Race("small-sales", "100,000 rows", *sales(small, p1k)),
        Race("small-join", "100,000 rows", *join(small, p1k)),
        Race("small-aggregate", "100,000 rows", *monthly_revenue(small, p1k)),
        Race("small-wordcount", "100,000 words", *wordcount(make.text("small", 10 * K, 10 * K))),
        Race("small-topn", "100,000 rows", *top_per_product(small, "quantity", "order_id", 10)),
        Race("small-sql", "100,000 rows", *sales_in_sql(small, p1k)),
        Race("small-to-parquet", "100,000 rows", *copy(small, "parquet")),
        Race("small-parquet", "100,000 rows", *sales(in_parquet(small), p1k)),
        Race("small-netcdf", "64,800 cells; peers from Parquet",
             *zonal_means(make.scientific("grid", 100 * K))),
    )]

    rare = make.text("rare", 3 * M, 40 * M, "")
    joined_hdf5 = derived("orders-joined.h5", joined, "parallel_mpjoin convert $IN -o $OUT")
    doubles = converted("doubles.h5", plain, "product_id, cast(order_id as double) / 7919 as v")
    integers = converted("integers.h5", plain, "product_id, order_id as v")
    keyed_lines = derived("keyed-lines.txt", many, r"""awk -F, '{print $3 "\t" $1, $2, $4}' $IN >$OUT""")
    one_key = derived("one-key.txt", uniform, r"""awk '{print "key\t" $0}' $IN >$OUT""")
    matrix, columns = (make.scientific(layout, 30 * M) for layout in ("matrix", "columns"))
    histogram = "--by 'floor({0} / 5), floor({1} / 5)' --agg 'avg({2})'"
    to_text = Run(f"convert {joined}", "csv")
    sample = "sales sample/order.txt sample/product.txt"

    def spilled(name: str, title: str, arguments: str, *tables: Table) -> Pair:
        return Pair(name, f"{title}: --memory 64M (spills to disk) / in memory",
                    Run(f"{arguments} --memory 64M --tmp ."), Run(arguments), tables)

    pairs = [
        spilled("spill-wordcount", "20 million distinct words", f"wordcount {rare}", rare),
        spilled("spill-sales", "10 million products", f"sales {many} {p10m}", many, p10m),
        Pair("to-hdf5", "text to HDF5 / text to text", replace(to_text, output="h5"), to_text, (joined,)),
        Pair("from-hdf5", "HDF5 to text / text to text", Run(f"convert {joined_hdf5}", "csv"), to_text,
             (joined_hdf5, joined)),
        Pair("doubles-hdf5", "totals from HDF5, 1,000 groups: doubles of 17 digits / integers",
             Run(f"aggregate {doubles} --by product_id --agg sum(v)"),
             Run(f"aggregate {integers} --by product_id --agg sum(v)"), (doubles, integers), True, False),
        Pair("matrix-hdf5", "a histogram of float32 particles: from a matrix / from three datasets",
             Run(f"aggregate {matrix} " + histogram.format("p[0]", "p[1]", "p[2]")),
             Run(f"aggregate {columns} " + histogram.format(*"xyz")), (matrix, columns), True),
        Pair("user-lines", "WordCount: a user's map of lines / built in", api(f"lines {text}"),
             wordcount(text)[0], (text,), True),
        Pair("sales-as-sql", "sales: in SQL / the job", sales_in_sql(plain, p1k)[0], sales(plain, p1k)[0],
             (plain, p1k)),
        streamed("stream-keys", "10 million keys with values", keyed_lines, "-s -t '\t' -k 1,1"),
        streamed("stream-lines", "lines of words", make.text("lines", 10 * M, M)),
        streamed("stream-one-key", "sorted lines, all with one key", one_key, "-s -t '\t' -k 1,1"),
        streamed("stream-small", "100,000 lines, no mpirun", make.text("few-lines", 100 * K, M), ranks=0),
        Pair("two-cores", "sales: one core / two", varied(sales(plain, p1k), ranks=1)[0],
             varied(sales(plain, p1k), ranks=2)[0], (plain, p1k), True),
        Pair("sample", "the sample: two ranks / alone", Run(sample, ranks=2), Run(sample, ranks=0)),
    ]
    return races, pairs
