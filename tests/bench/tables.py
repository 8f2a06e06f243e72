"""The benchmark's input files, and the shell commands that make them.

A command runs in the data folder and writes $OUT. It may call `parallel_mpjoin`, which is the program on all
cores, `duckdb`, and `science_file`, which is science.py.
"""

from dataclasses import dataclass, field

K, M = 1000, 1_000_000


@dataclass(frozen=True)
class Table:
    name: str
    command: str
    columns: dict[str, str] = field(default_factory=dict)  # for the peers: a key of peers.TYPES each
    sources: tuple["Table", ...] = ()
    quoted: bool = False
    missing: bool = False

    def __str__(self) -> str:
        return self.name


def derived(name: str, source: Table, command: str, quoted: bool = False) -> Table:
    return Table(name, command.replace("$IN", source.name), source.columns, (source,), quoted)


def converted(name: str, source: Table, select: str, **columns: str) -> Table:
    return Table(name, f"parallel_mpjoin convert {source} --select '{select}' -o $OUT", columns, (source,))


def in_parquet(source: Table) -> Table:
    return derived(source.name.replace(".csv", ".parquet"), source, "parallel_mpjoin convert $IN -o $OUT")


class Tables:
    """Describes tables whose numbers of rows and keys are multiplied by `scale`."""

    def __init__(self, scale: float) -> None:
        self.scale = scale

    def count(self, number: int) -> int:
        return max(round(number * self.scale), min(number, 100))

    def generated(self, name: str, kind: str, rows: int, keys: int, options: str) -> str:
        sizes = f"--rows {self.count(rows)} --keys {self.count(keys)}"
        return " ".join(f"parallel_mpjoin generate {kind} {sizes} {options} -o {name}".split())

    def orders(self, name: str, rows: int, keys: int, options: str = "", key: str = "number",
               extra: int = 0) -> Table:
        columns = {"order_id": "long", "date": "int", "product_id": "int" if key == "number" else "text",
                   "quantity": "decimal" if "--fractional" in options else "int"}
        columns |= {f"x{n}": "text" if n % 2 else "int" for n in range(1, extra + 1)}
        options += f" --key-kind {key}" + (f" --extra-columns {extra}" if extra else "")
        command = self.generated("$OUT", "orders", rows, keys, options)
        return Table(f"orders-{name}.csv", command, columns, missing="--missing" in options)

    def products(self, keys: int, key: str = "number") -> Table:
        columns = {"product_id": "int" if key == "number" else "text", "name": "text", "price": "decimal"}
        command = self.generated("$OUT", "products", keys, keys, f"--key-kind {key}")
        return Table(f"products-{keys}-{key}.csv", command, columns)

    def text(self, name: str, lines: int, words: int, options: str = "--skew 1") -> Table:
        return Table(f"{name}.txt", self.generated("$OUT", "text", lines, words, options), {"line": "text"})

    def columnar_orders(self, rows: int, keys: int) -> tuple[Table, Table]:
        """The same rows as HDF5 and as Parquet, with only the columns that sales reads."""
        hdf5 = Table("orders-columns.h5", self.generated("whole.h5 --overwrite", "orders", rows, keys, "")
                     + "; parallel_mpjoin convert whole.h5 --select product_id,quantity -o $OUT; rm whole.h5")
        return hdf5, derived(
            "orders-columns.parquet", hdf5,
            "parallel_mpjoin convert $IN -o whole.csv --overwrite; duckdb -c \"COPY (FROM read_csv("
            "'whole.csv', types=['INTEGER', 'INTEGER'])) TO '$OUT'\"; rm whole.csv")

    def scientific(self, layout: str, rows: int) -> Table:
        return Table(f"{layout}-{rows}.h5", f"science_file {layout} {self.count(rows)} $OUT")

    def lake(self, files: int) -> Table:
        """Copies of a Parquet file of 2,000 orders, in folders such as month=3/day=7/."""
        return Table("orders-lake", f"""
            parallel_mpjoin generate orders --rows 2000 --keys 1000 -o part.csv --overwrite
            parallel_mpjoin convert part.csv -o part.parquet --overwrite
            for month in $(seq {-(-self.count(files) // 100)}); do
                mkdir -p $OUT/month=$month/day={{1..100}}
                tee $OUT/month=$month/day={{1..100}}/part.parquet <part.parquet >/dev/null
            done
            rm part.csv part.parquet""")

    def small_files(self, source: Table, rows: int, files: int) -> Table:
        each = -(-self.count(rows) // self.count(files))
        return derived("orders-files", source, f"""mkdir $OUT; awk -v folder=$OUT '
            NR == 1 {{ header = $0; next }}
            (NR - 2) % {each} == 0 {{
                close(file); file = sprintf("%s/%05d.csv", folder, n++); print header > file
            }}
            {{ print > file }}' $IN""")
