"""What must hold as ranks and rows grow: the same bytes, balance, and bounded traffic and memory."""

import filecmp
import os
import shlex

import pytest
from conftest import MOST_RANKS, PROGRAM, SANITIZED, read_json, run, write

many_ranks = pytest.mark.skipif(
    MOST_RANKS < 64 or SANITIZED, reason="too many ranks for MPICH or the sanitizers"
)

JOBS = {
    "sales": "sales {0}/orders.csv {0}/products.csv --strategy repartition",
    "join": "join {0}/orders.csv {0}/products.csv --on product_id --how full --strategy repartition",
    "aggregate": "aggregate {0}/orders.csv --join {0}/products.csv --on product_id --top 3 --per month "
    "--by 'year_month(date) as month, name' --agg 'avg(quantity * price), count(*)'",
    "wordcount": "wordcount {0}/text.csv",
    "topn": "topn {0}/orders.csv --order quantity --per product_id --top 2",
    "convert": "convert {0}/orders.csv",
    "generate": "generate orders --rows 30000",
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    for kind in "orders", "products", "text":
        run(
            [
                PROGRAM,
                "generate",
                kind,
                "--rows",
                20000,
                "--keys",
                8000,
                "--skew",
                1,
                "-o",
                folder / f"{kind}.csv",
            ]
        )
    return shlex.quote(str(folder))


@many_ranks
@pytest.mark.parametrize("job", JOBS)
def test_64_ranks_give_the_bytes_of_one(mpjoin, data, job):
    mpjoin(JOBS[job].format(data) + " -o one.csv")
    mpjoin(JOBS[job].format(data) + " -o many.csv", ranks=64, env={"MPJOIN_TEST_BLOCK": 4096})
    assert os.path.getsize("one.csv") > 500 and filecmp.cmp("one.csv", "many.csv", shallow=False)


@pytest.mark.parametrize("job", ["sales", "join", "aggregate", "wordcount", "topn"])
def test_spilling_gives_the_same_bytes_and_leaves_nothing(mpjoin, data, job):
    os.mkdir("spill")
    mpjoin(JOBS[job].format(data) + " -o roomy.csv")
    mpjoin(
        JOBS[job].format(data) + " -o tight.csv --tmp spill --stats s.json",
        ranks=2,
        env={"MPJOIN_TEST_BUDGET": 65536},
    )
    assert read_json("s.json")["bytes_spilled"] > 0 and not os.listdir("spill")
    assert filecmp.cmp("roomy.csv", "tight.csv", shallow=False)


@many_ranks
def test_a_hot_key_does_not_unbalance_a_repartition_join(mpjoin):
    write("orders.txt", "".join(f"{n} {7 if n % 2 else n * 7919 // 2 % 50000} 1\n" for n in range(400000)))
    write("products.txt", "".join(f"{key} item{key} 5\n" for key in range(50000)))
    mpjoin(
        "join orders.txt products.txt --on 2=1 --strategy repartition -o out.txt --stats s.json",
        ranks=16,
        env={"MPJOIN_TEST_BLOCK": 65536},
    )
    stats = read_json("s.json")
    received = stats["per_rank"]["bytes_received"]
    assert stats["rows_written"] == 400000 and len(received) == 16
    assert 0 < max(received) <= 1.5 * sum(received) / 16


@many_ranks
def test_a_sample_that_several_ranks_sort_balances_a_query_and_all_traffic_counts(mpjoin):
    ranks, rows = 21, [(n, 7 if n % 2 else n * 7919 % 5000) for n in range(60_000)]
    write("t.csv", "id,k\n" + "".join(f"{n},{k}\n" for n, k in rows))
    query = """select id from 't.csv' left join (select k, max(id) as last from 't.csv' group by k) using (k)
               where last > id order by k, id desc"""
    result = mpjoin("sql", query, "--stats", "s.json", ranks=ranks, env={"MPJOIN_TEST_BLOCK": 16384})
    last = {k: n for n, k in rows}
    assert result.rows == [[str(-n)] for _, n in sorted((k, -n) for n, k in rows if last[k] > n)]
    stats = read_json("s.json")
    shares = stats["stages"][-1]["per_rank"]["rows"]
    assert max(shares) < 1.4 * sum(shares) / ranks
    joining = next(stage for stage in stats["stages"] if " join " in stage["description"])
    assert min(joining["per_rank"]["bytes_received"]) > 4 * len(last), "every rank gets the broadcast table"
    assert 0 < sum(stage["votes"] for stage in stats["stages"]) < stats["votes"] < 150
    assert stats["bytes_shuffled"] < stats["bytes_sent"] == sum(stats["per_rank"]["bytes_sent"])


@pytest.mark.parametrize("strategy", ["broadcast", "repartition"])
def test_traffic_does_not_grow_with_the_orders(mpjoin, strategy):
    mpjoin("generate products --keys 1000 -o products.txt")
    shuffled = []
    for rows in 100_000, 1_000_000:
        mpjoin(f"generate orders --keys 1000 --rows {rows} -o orders.txt --overwrite")
        mpjoin(
            f"sales orders.txt products.txt --strategy {strategy} --stats {rows}.json",
            ranks=3,
            env={"MPJOIN_TEST_BLOCK": 65536},
        )
        shuffled.append(read_json(f"{rows}.json")["bytes_shuffled"])
    assert 0 < shuffled[1] <= 1.1 * shuffled[0]


@pytest.mark.skipif(SANITIZED, reason="the sanitizers' own memory would count")
def test_a_rank_stays_under_64_mib_with_1000_products(mpjoin):
    mpjoin("generate products --keys 1000 -o products.txt")
    mpjoin("generate orders --keys 1000 --rows 1000000 -o orders.txt")
    for copy in range(20):
        os.link("orders.txt", f"orders-{copy}.txt")
    mpjoin("sales orders-*.txt products.txt --stats s.json", ranks=2)
    stats = read_json("s.json")
    assert stats["rows_read"] == 20_000_000 and 1 << 20 < stats["peak_memory"] < 64 << 20
