"""sales: finding the columns, totalling, and refusing to guess."""

import shutil

import pytest
from conftest import SOURCE, read, read_json, write

MENU = "t tea 2.5\nc coffee 4\nj juice 3\n"


def cafe(orders, products=MENU):
    write("order.txt", orders)
    write("product.txt", products)


@pytest.mark.parametrize("ranks", [1, 16])
def test_sample(mpjoin, ranks):
    shutil.copytree(SOURCE / "jobs/sample", ".", dirs_exist_ok=True)
    result = mpjoin(ranks=ranks)
    assert result.out == "apple\t479920\nhuawei\t311922\nxiaomi\t455848\n"
    assert "1247690" in result.err.replace(",", "")


@pytest.mark.parametrize(
    "orders",
    ["1 20240301 t 2\n2 20240302 c 1\n3 20240302 t 1\n", "1 t 2\n2 c 1\n3 t 1\n", "1|t|2|\n2|c|1|\n3|t|1|\n"],
)
def test_layouts_without_a_header(mpjoin, orders):
    cafe(orders)
    assert mpjoin("sales --format csv").out == "name,revenue\ncoffee,4\ntea,7.5\n"


@pytest.mark.parametrize(
    "orders, products",
    [
        ("quantity,x,product_id", "price,name,product_id"),
        ("QTY,x,pid", "Unit Price,product-name,ID"),
        ("Qty,id,pro_id", "unitPrice,pname,SKU"),
    ],
)
def test_columns_are_found_by_name(mpjoin, orders, products):
    cafe(f"{orders}\n3,c,t\n", f"{products}\n2.5,tea,t\n4,coffee,c\n")
    assert mpjoin("sales --where 'quantity > 1 and price < 3'").rows == [["tea", "7.5"]]


def test_a_header_without_the_column_is_not_read_by_position(mpjoin):
    cafe("order,product_id,amount\n1,t,2\n")
    result = mpjoin("sales", status=2)
    assert "quantity" in result.error and "amount" in result.err


@pytest.mark.parametrize("orders", ["1 20240301 t 2 9\n", "t 2\nc 1\n", "1 77 t 2\n"])
def test_other_layouts_need_columns(mpjoin, orders):
    cafe(orders)
    assert "--columns" in mpjoin("sales", status=2).err


def test_columns_names_another_layout(mpjoin):
    cafe("t 2\nc 1\n")
    assert mpjoin("sales --columns orders=sku,qty").rows == [["coffee", "4"], ["tea", "5"]]


def test_two_prices_need_a_choice(mpjoin):
    cafe("sku,qty,unit_price\nt,2,1.9\n")
    assert "--revenue" in mpjoin("sales", status=2).err
    assert mpjoin("sales --revenue 'quantity * orders.price'").rows == [["tea", "3.8"]]
    assert mpjoin("sales --revenue 'quantity * products.price'").rows == [["tea", "5"]]


def test_on_replaces_the_key(mpjoin):
    cafe("article,qty\nT1,2\n", "code,name,price\nT1,tea,2.5\n")
    assert mpjoin("sales --on article=code").rows == [["tea", "5"]]


def test_one_name_is_one_product(mpjoin):
    cafe("1 7 1\n2 07 1\n", "7 tea 2\n07 tea 3\n")
    assert mpjoin("sales").rows == [["tea", "5"]]
    assert mpjoin("sales --by product_id,name").rows == [["07", "tea", "3"], ["7", "tea", "2"]]


def test_sales_that_cancel_still_have_a_row(mpjoin):
    cafe("1 t 2\n2 t -2\n3 j 0\n")
    assert mpjoin("sales").rows == [["juice", "0"], ["tea", "0"]]


@pytest.mark.parametrize("strategy", ["broadcast", "repartition"])
def test_unknown_products(mpjoin, strategy):
    cafe("1 t 2\n2 water 1\n3 beer 1\n4 water 5\n")
    job = f"sales --strategy {strategy}"
    result = mpjoin(job, status=1)
    assert (
        result.out == "" and result.error.index("beer") < result.error.index("water") and "3" in result.error
    )
    assert mpjoin(f"{job} --unmatched keep").rows == [["", ""], ["tea", "5"]]
    assert mpjoin(f"{job} --unmatched skip --stats s.json", ranks=2).rows == [["tea", "5"]]
    stats = read_json("s.json")
    assert [stats[f"rows_{what}"] for what in ("read", "unmatched", "rejected", "written")] == [4, 3, 0, 1]


@pytest.mark.parametrize("strategy", ["broadcast", "repartition"])
def test_a_missing_price_matters_only_when_it_is_used(mpjoin, strategy):
    job = f"sales --strategy {strategy}"
    cafe("1 t 2\n", MENU + "w9 water NULL\n")
    assert mpjoin(job).rows == [["tea", "5"]]
    write("order.txt", "1 t 2\n2 w9 3\n")
    assert "w9" in mpjoin(job, status=1).error
    assert mpjoin(f"{job} --revenue quantity").rows == [["tea", "2"], ["water", "3"]]


def test_a_missing_quantity_is_a_bad_row(mpjoin):
    cafe("sku,qty\nt,1\nt,\n")
    assert mpjoin("sales", status=1).error.startswith("mpjoin: order.txt:3: ")


def test_a_repeated_product_id_stops_the_job_even_if_never_ordered(mpjoin):
    cafe("1 t 2\n", MENU + "j jam 1\n")
    error = mpjoin("sales", status=1).error
    assert "product.txt" in error and '"j"' in error


def test_top_rows(mpjoin):
    cafe("1 t 8\n2 c 5\n3 j 1\n")
    assert mpjoin("sales --top 2").rows == [["coffee", "20"], ["tea", "20"]]
    assert mpjoin("sales --top 2 --ascending").rows == [["juice", "3"], ["coffee", "20"]]
    assert mpjoin("sales --top 1 --top-output best.csv", ranks=3).out == "coffee\t20\njuice\t3\ntea\t20\n"
    assert read("best.csv") == "name,revenue\ncoffee,20\n"


@pytest.mark.parametrize("orders", ["", "\n\n", "sku,qty\n"])
def test_no_orders(mpjoin, orders):
    cafe(orders)
    assert mpjoin("sales --format tsv").out == "name\trevenue\n"


def test_a_header_that_stands_twice_is_not_guessed(mpjoin):
    cafe("sku,qty,qty\nt,2,4\n")
    assert "may be any of orders.qty, orders.qty" in mpjoin(status=2).error
    assert mpjoin("sales --revenue 'orders.c3 * price'").out == "tea\t10\n"


def test_a_mistake_in_the_revenue_names_its_option(mpjoin):
    cafe("1 t 2\n")
    error = mpjoin("sales --revenue 'sum(quantity)'", status=2).error
    assert error == "mpjoin: --revenue: sum(quantity) is an aggregate, which cannot stand here"


def test_per_tells_two_columns_of_one_name_apart(mpjoin):
    cafe("name,sku,qty\nann,t,2\nann,c,1\nbob,t,4\n")
    result = mpjoin("sales --by 'orders.name, products.name' --top 1 --per products.name")
    assert result.out == "ann\tcoffee\t4\nbob\ttea\t10\n"


@pytest.mark.parametrize("ranks, strategy", [(1, "broadcast"), (3, "repartition")])
def test_the_latest_months(mpjoin, ranks, strategy):
    cafe("1 2024/9/30 t 2\n2 2024-10-01 t 4\n3 NA c 1\n4 20231231 c 9\n5 20241002 c 1\n")
    job = f"sales --by 'year_month(date) as month' --order month --strategy {strategy}"
    assert mpjoin(f"{job} --top 2", ranks=ranks).out == "2024-10\t14\n2024-09\t5\n"
    assert mpjoin(f"{job} --top 4 --ascending").out == "2023-12\t36\n2024-09\t5\n2024-10\t14\n\t4\n"
