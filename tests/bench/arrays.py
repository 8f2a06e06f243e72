"""Totals of NumPy arrays, by mpjoin's Python package, DuckDB or Polars. Only the query is timed.

    arrays.py mpjoin|DuckDB|Polars ROWS ROUNDS CASE...

prints each case's best seconds and values, as JSON. Under a launcher, each of mpjoin's ranks makes
its share of the same arrays.
"""

import json
import sys
import time

# By name: the title, the SQL, and what Polars does to a lazy frame.
CASES = {
    "numpy-sum": ("one sum of floats", "select sum(price) from t", "select(c.price.sum())"),
    "numpy-totals": (
        "five totals",
        "select sum(quantity * price), sum(quantity), avg(price), min(price), max(price) from t",
        "select((c.quantity * c.price).sum(), q=c.quantity.sum(), a=c.price.mean(), b=c.price.min(),"
        " z=c.price.max())"),
    "numpy-groups": (
        "totals in 1,000 groups",
        "select k, count(*), sum(quantity), sum(price) from t group by k order by k",
        "group_by('k').agg(pl.len(), c.quantity.sum(), c.price.sum()).sort('k')"),
}


def make_arrays(first, end):
    import numpy as np
    scrambled = np.arange(first, end) * 2654435761 % 2**32
    return {"k": scrambled % 1000, "quantity": scrambled % 19 + 1, "price": scrambled / 7919}


def prepare(who, rows):
    """Functions that give a case's answer as columns. The fastest counts."""
    if who == "mpjoin":
        import mpjoin
        rank, size = mpjoin.rank(), mpjoin.size()
        mine = make_arrays(rows * rank // size, rows * (rank + 1) // size)
        return [lambda query, _: mpjoin.sql(query, {"t": mine}).to_numpy().values()]
    if who == "DuckDB":
        import duckdb
        import pyarrow
        t = make_arrays(0, rows)
        forms = [duckdb.connect(), duckdb.connect()]
        forms[0].register("t", t)
        forms[1].register("t", pyarrow.table(t))
        return [lambda query, _, form=form: form.sql(query).fetchnumpy().values() for form in forms]
    import polars as pl
    names = {"t": pl.LazyFrame(make_arrays(0, rows)), "pl": pl, "c": pl.col}
    return [lambda _, steps, engine=engine: [column.to_numpy()
                                             for column in eval(f"t.{steps}", names).collect(engine=engine)]
            for engine in ("in-memory", "streaming")]


def measure(forms, case):
    times = []
    for answer in forms:
        start = time.perf_counter()
        columns = answer(*CASES[case][1:])
        times.append(time.perf_counter() - start)
    return min(times), [float(value) for column in columns for value in column]


def main(who, rows, rounds, *cases):
    forms = prepare(who, int(rows)) * (int(rounds) + 1)  # the first round warms up
    results = {case: measure(forms, case) for case in cases}
    if results[cases[0]][1]:  # of mpjoin's ranks, only the first has values
        print(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
