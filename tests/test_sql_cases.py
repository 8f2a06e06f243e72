"""Queries on files as people have them, and the mistakes that people make in queries."""

from conftest import write
from sql_support import PLAIN, SPILLING, Setting, answers, check, write_tables

SETTINGS = (PLAIN, SPILLING, Setting(2, "repartition", 512))
TABLES = {
    "p": (["id", "name", "day"], [(1, "ann", "2024-02-29"), (2, "bob", "2024-03-05"), (3, "cy", None)]),
    "q": (["id", "w"], [(1, 10), (2, 9), (2, 11), (None, 4)]),
    "none": (["id", "name", "day"], []),
}


def test_files_with_other_notations():
    write_tables({"us": (["id", "amount", "day"], [(7, "1,000.5", "3/25/2024"), (9, "2.5", "3/5/2024")])})
    write("db/de.csv", "id;amount;day\n007;1.234,5;13/1/2023\n7;NA;NA\n8;2,5;1/2/2023\n")
    write("db/void.csv", "")
    both = "from de full join us using (id)"
    check(
        {
            "select cast(coalesce(amount, 1.125) as decimal) from de": [(1234.5,), (1.125,), (2.5,)],
            "select sum(x) from (select distinct if(id = '8', amount, 1.125) x from de)": [(3.625,)],
            "select lag(amount, 1, 1.125) over (order by day) * 2 from de": [(2.25,), (2469,), (5,)],
            "select coalesce(amount, 0) from de": [("1.234,5",), (0,), ("2,5",)],
            f"select sum(x) from (select distinct coalesce(us.amount, de.amount) x {both})": [(2237.5,)],
            f"select max(x) from (select distinct coalesce(de.day, us.day) x {both})": [("2024-03-25",)],
            "select id from de union select id from us": [("007",), (7,), (8,), (9,)],
            "select id from de union all select id from void": [("007",), (7,), (8,)],
        },
        SETTINGS,
    )


def test_columns_without_values_take_any_type():
    write_tables(TABLES)
    check(
        {
            "select max(day) + 1 from (select day from p union all select day from none)": [("2024-03-06",)],
            "select max(day) + 1 from (select day from none union all select day from p)": [("2024-03-06",)],
            "select max(coalesce(none.day, p.day)) from p left join none using (id)": [("2024-03-05",)],
            "select count(*) from p join none on p.name < none.name": [(0,)],
            "select null union select null union select true": [(None,), (True,)],
            "values (null) union all select 'x'": [(None,), ("x",)],
        },
        SETTINGS,
    )


def test_subqueries_in_from_read_the_tables_before_them():
    write_tables({**TABLES, "loose": (["Na me"], [("dee",)])})
    partners = "from q where q.id = p.id"
    best = f"select name, w {partners} order by w desc limit 1"
    check(
        {
            f"select id, w from p, (select w {partners})": [(1, 10), (2, 9), (2, 11)],
            f"select id, n from p, lateral (select count(*) n {partners})": [(1, 1), (2, 2), (3, 0)],
            f"select n from p left join (select count(*) n {partners}) on n > 1": [(None,), (2,), (None,)],
            f"select x.* from p left join ({best}) x on true": [("ann", 10), ("bob", 11), (None, None)],
            "select name, a.w from p, q a join q b on a.w = b.w and b.id = p.id - 1 where a.w > 9": [
                ("bob", 10),
                ("cy", 11),
            ],
            "select distinct x.* from p, (select name from loose) x": [("dee",)],
            "select (select count(k) from q left join (select p.id k) on w > 9) from p": [(2,), (2,), (2,)],
        },
        SETTINGS,
    )


def test_a_product_with_no_rows_has_no_groups():
    write_tables({"many": (["k"], [(k,) for k in range(40)]), "one": (["x"], [("a",)])})
    rows = "from many, one where k < 0"
    check({f"select x, count(*) {rows} group by x": [], f"select max(x) {rows}": [(None,)]}, SETTINGS)


def test_group_by_all_looks_through_aliases():
    write_tables(TABLES)
    query = "select id % 2 as k, k + 1, count(*) as n, n * 2 from p group by all"
    check({query: [(0, 1, 1, 2), (1, 2, 2, 4)]}, [PLAIN])


def test_a_choice_among_fields_and_numbers_meets_a_small_float():
    write_tables(TABLES)
    check({"select w from q where coalesce(id, w + 1) > 2.5::real": [(4,)]}, [PLAIN])


def test_a_position_may_stand_in_parentheses():
    write_tables(TABLES)
    check({"select id from p group by (1) order by (1) desc": [(3,), (2,), (1,)]}, [PLAIN])


def test_mistakes_are_named():
    write_tables(TABLES)
    messages = {
        "select * from p where 1 < id < 3": "cannot be chained",
        "select * from p order by 'id'": "without single quotes",
        "select * exclude (id, w) from q": "leaves no column",
        "select * from p sort by id": "sort by is not supported",
        "select id from p minus select id from q": "minus is not supported",
        "select id div 2 from p": "div is not supported",
        "select id <=> 1 from p": "<=> is not supported",
        "select * from p lateral view explode(name) t": "lateral view is not supported",
    }
    for message, answer in zip(messages.values(), answers(list(messages))):
        assert answer.status == 2 and message in answer.message


def test_a_with_table_reads_a_pipe_once(mpjoin):
    query = "with t as (select * from '-') select count(*) from t, t u"
    assert mpjoin("sql", query, stdin="a,b\n1,2\n3,4\n").out == "4\n"


def test_decimals_apply_to_a_union_of_counts_and_other_numbers(mpjoin):
    assert mpjoin("sql", "select count(*) union all select 1 / 3", "--decimals", "1").out == "1.0\n0.3\n"


def test_a_union_copies_fields_whose_files_prove_different_things():
    write_tables({"whole": (["v"], [("007",)]), "points": (["v"], [("1.50",), ("1,000.5",), ("2,000",)])})
    both = "select v from whole union all select v from points"
    check(
        {both: [("007",), ("1.50",), ("1,000.5",), ("2,000",)], f"select sum(v) from ({both})": [(3009,)]},
        [PLAIN],
    )


def test_a_cast_guards_a_key_that_is_a_cast():
    write_tables({"t": (["id", "s"], [(1, 5), (30, "x")]), "u": (["w"], [(5,), (6,), (7,)])})
    check({"select id from t, u where cast(id as int) < 20 and cast(s as int) = w": [(1,)]}, [PLAIN])


def test_a_constant_among_decimal_commas_keeps_its_point_in_an_option(mpjoin):
    write("in.csv", "k;v\na;1,25\nb;\n")
    assert mpjoin("convert in.csv --select 'cast(coalesce(v, 1.125) as decimal)'").out == "1.25\n1.125\n"
