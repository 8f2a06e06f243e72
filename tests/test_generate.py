"""generate: data that is seeded, has the shape asked for, and fits together."""

from collections import Counter
from fractions import Fraction

import pytest
from conftest import read


@pytest.mark.parametrize("kind", ["orders --rows 5000", "products --keys 5000", "text --rows 5000"])
def test_only_the_seed_changes_the_bytes(mpjoin, kind):
    first = mpjoin(f"generate {kind}").out
    assert first.count("\n") == 5000
    assert mpjoin(f"generate {kind}", ranks=3, env={"MPJOIN_TEST_BLOCK": 4096}).out == first
    assert mpjoin(f"generate {kind} --seed 2").out != first


@pytest.mark.parametrize("kind, size", [("number", 2), ("short", 8), ("uuid", 36), ("long", 56)])
def test_orders_fit_their_products(mpjoin, kind, size):
    for table in "orders", "products":
        mpjoin(f"generate {table} --rows 2000 --keys 50 --key-kind {kind} --fractional -o {table}.txt")
    orders, products = (
        [line.split() for line in read(name).splitlines()] for name in ("orders.txt", "products.txt")
    )
    assert max(len(key) for key, _, _ in products) == size
    want = {
        name: Fraction(price) * sum(Fraction(order[3]) for order in orders if order[2] == key)
        for key, name, price in products
    }
    assert {name: Fraction(total) for name, total in mpjoin("sales orders.txt products.txt").rows} == want


@pytest.mark.parametrize("skew", [0, 1, 2])
def test_skew_follows_zipfs_law(mpjoin, skew):
    counts = Counter(row[2] for row in mpjoin(f"generate orders --rows 40000 --keys 10 --skew {skew}").rows)
    weights = [rank**-skew for rank in range(1, 11)]
    want = [40000 * weight / sum(weights) for weight in weights]
    assert sorted(counts.values(), reverse=True) == pytest.approx(want, rel=0.2)


def test_sorted_missing_and_extra_columns(mpjoin):
    rows = mpjoin("generate orders --rows 4000 --keys 100 --sorted --missing 0.25 --extra-columns 3").rows
    keys = [int(row[2]) for row in rows]
    assert keys == sorted(keys) and len(set(keys)) == 100
    assert sum(row[3] == "NA" for row in rows) == pytest.approx(1000, rel=0.1)
    assert {len(row) for row in rows} == {7}


def test_text(mpjoin):
    lines = [
        line.split()
        for line in mpjoin("generate text --rows 900 --words 4 --keys 30 --groups 3").out.splitlines()
    ]
    assert {len(line) for line in lines} == {5}
    assert {line[0] for line in lines} == {"g1", "g2", "g3"}
    assert len({word for line in lines for word in line[1:]}) == 30


def test_no_rows(mpjoin):
    assert mpjoin("generate orders --rows 0 --format csv").out == "order_id,date,product_id,quantity\n"
