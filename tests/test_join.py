"""join: the six kinds, the order of the rows, and the result's columns."""

import os
import random

import pytest
from conftest import PROGRAM, read_json, run, write

MATCHES = "ann,7,sales\nann,7,support\ndan,7,sales\ndan,7,support\n"
ALL_LEFT = "ann,7,sales\nann,7,support\nbob,07,\ncat,,\ndan,7,sales\ndan,7,support\n"
RIGHT_ONLY = ",9,legal\n,,nowhere\n"


@pytest.fixture(params=["broadcast", "repartition"])
def join(request, mpjoin):
    write("staff.csv", "who,room\nann,7\nbob,07\ncat,\ndan,7\n")
    write("rooms.csv", "room,team\n9,legal\n7,sales\n,nowhere\n7,support\n")
    return lambda job, **options: mpjoin(f"join {job} --strategy {request.param} --format csv", **options)


@pytest.mark.parametrize(
    "how, result",
    {
        "inner": "who,room,team\n" + MATCHES,
        "left": "who,room,team\n" + ALL_LEFT,
        "right": "who,room,team\n" + MATCHES + RIGHT_ONLY,
        "full": "who,room,team\n" + ALL_LEFT + RIGHT_ONLY,
        "semi": "who,room\nann,7\ndan,7\n",
        "anti": "who,room\nbob,07\ncat,\n",
    }.items(),
    ids=lambda value: value if "," not in value else "",
)
def test_kinds(join, how, result):
    assert join(f"staff.csv rooms.csv --on room --how {how}").out == result


def test_where_applies_after_the_join(join):
    assert (
        join("staff.csv rooms.csv --on room --how left --where 'team is null' --select who").out
        == "who\nbob\ncat\n"
    )


def test_parts_of_a_key_do_not_run_together(join):
    write("l.csv", "a,b,n\n1,23,x\n12,3,y\n,123,z\n")
    write("r.csv", "c,d,m\n12,3,p\n,123,q\n")
    assert join("l.csv r.csv --on a=c,b=d").out == "a,b,n,m\n12,3,y,p\n"


def test_clashing_names(join):
    write("l.csv", "id,note\n1,a\n")
    write("r.csv", "ID,note\n1,b\n")
    assert join("l.csv r.csv --on id").out == "id,note,note_right\n1,a,b\n"
    assert join("l.csv r.csv --on id --select 'id, right.note as theirs'").out == "id,theirs\n1,b\n"
    assert "left.note" in join("l.csv r.csv --on id --select note", status=2).err


def test_empty_tables(join):
    write("none.csv", "room,team\n")
    assert join("staff.csv none.csv --on room").out == "who,room,team\n"
    assert join("staff.csv none.csv --on room --how anti --select who").out == "who\nann\nbob\ncat\ndan\n"
    assert join("none.csv staff.csv --on room --how right --select who").out == "who\nann\nbob\ncat\ndan\n"


def test_one_key_with_more_matches_than_fit_in_memory(join):
    write("l.csv", "n,k\n1,hot\n2,cold\n3,hot\n")
    write("r.csv", "k,m\n" + "".join(f"hot,{m}\n" for m in range(30000)))
    result = join("l.csv r.csv --on k", ranks=2, env={"MPJOIN_TEST_BUDGET": 65536})
    assert result.out.split() == ["n,k,m", *(f"{n},hot,{m}" for n in (1, 3) for m in range(30000))]


def test_ranks_fill_a_shared_table_in_the_order_of_its_rows(mpjoin):
    """Texts of each width that the table stores, and a key that has rows in every rank's blocks."""
    right = [(str(i if i % 97 else 0), "s" * (i % 8), "m" * (i % 12), "l" * (i % 40)) for i in range(40_000)]
    left = ["39999", "0", "", "07", "97", "12345", "1"]
    write("l.csv", "k,n\n" + "".join(f"{key},1\n" for key in left))
    write("r.csv", "k,s,m,l\n" + "".join(",".join(row) + "\n" for row in right))
    want = [",".join((key, "1", *row[1:])) for key in left for row in right if row[0] == key]
    got = mpjoin("join l.csv r.csv --on k --format csv", ranks=3, env={"MPJOIN_TEST_BLOCK": 50_000})
    assert got.out.splitlines()[1:] == want


@pytest.mark.parametrize("how", ["left", "semi"])
def test_left_rows_stay_on_their_rank_if_each_key_has_one_partner(mpjoin, how):
    """The budget makes each block take several turns. A semi join needs only one of a key's rows."""
    draw = random.Random(1)
    right = {f"k{i}" + "-" * (i % 20): f"v{i}" for i in range(1500)}
    keys = [*right, "", *(f"absent{i}" for i in range(1500))]
    left = [(key, "x" * 60) for key in draw.choices(keys, k=20_000)]
    write("l.csv", "k,wide\n" + "".join(f"{key},{wide}\n" for key, wide in left))
    write("r.csv", "k,v\n" + "".join(f"{k},{v}\n" for k, v in right.items()) * (1 + (how == "semi")))
    got = mpjoin(f"join l.csv r.csv --on k --how {how} --strategy repartition --format csv --stats s.json",
                 ranks=3, env={"MPJOIN_TEST_BLOCK": 200_000, "MPJOIN_TEST_BUDGET": 2_000_000})
    assert got.out.splitlines()[1:] == [f"{key},{wide}" + f",{right.get(key, '')}" * (how == "left")
                                        for key, wide in left if how == "left" or key in right]
    assert read_json("s.json")["bytes_shuffled"] < os.path.getsize("l.csv") / 2


def test_the_plan_says_when_the_sort_can_be_spared(mpjoin):
    write("t.csv", "k,v\n1,2\n")
    for how, is_spared in [("left", True), ("full", False)]:
        plan = mpjoin(f"join t.csv t.csv --on k --how {how} --strategy repartition --explain").out
        assert "sort the rows back" in plan
        assert ("only the keys" in plan) == ("only if whole rows were shuffled" in plan) == is_spared


def test_the_right_tables_bad_row_comes_first(join):
    write("l.csv", "k,a\n1\n2,2\n3,3\n")
    write("r.csv", "k,b\n1,1\n2,2\n3\n")
    assert join("l.csv r.csv --on k", status=1, ranks=2).error.startswith("mpjoin: r.csv:4: ")


@pytest.mark.parametrize("budget, strategy", [(1 << 28, "broadcast"), (65536, "repartition")])
def test_auto_chooses_by_size(mpjoin, budget, strategy):
    write("l.csv", "k,a\n" + "".join(f"{n},x\n" for n in range(0, 90000, 3)))
    write("r.csv", "k,b\n" + "".join(f"{n},y\n" for n in range(20000)))
    result = mpjoin("join l.csv r.csv --on k --stats s.json", ranks=2, env={"MPJOIN_TEST_BUDGET": budget})
    assert result.rows == [[str(n), "x", "y"] for n in range(0, 20000, 3)]
    assert read_json("s.json")["strategy"] == strategy


@pytest.mark.parametrize("how", ["inner", "left", "right", "full", "semi", "anti"])
def test_left_rows_without_a_match_are_counted(join, how):
    result = join(f"staff.csv rooms.csv --on room --how {how}", ranks=3 if how == "full" else 1)
    assert "4 read, 2 unmatched" in result.err


def test_a_right_name_gives_way_to_a_later_left_one(join):
    result = join("staff.csv staff.csv --on who --select 'right.room, left.room'")
    assert result.out.startswith("room_right,room\n")


def test_an_unknown_key_is_reported_with_its_table(join):
    assert join("staff.csv rooms.csv --on team", status=2).error.endswith("are left.who, left.room")
    assert "commas between" in join("staff.csv rooms.csv --on 'room and who'", status=2).error


@pytest.mark.parametrize("paths, ranks", [("- -", 1), ("- -", 2), ("- /dev/stdin", 1), ("/dev/fd/0 -", 1)])
def test_one_pipe_cannot_be_both_tables(mpjoin, paths, ranks):
    result = mpjoin(f"join {paths} --on k", stdin="k,v\na,1\n", ranks=ranks, status=2)
    assert "can be read only once" in result.error


def test_hives_null_matches_nothing(join, mpjoin):
    write("l.csv", "k,a\n\\N,1\nx,2\n")
    write("r.csv", "k,b\n\\N,3\n\\N,4\nx,5\n")
    assert join("l.csv r.csv --on k --how full").out == "k,a,b\n\\N,1,\nx,2,5\n\\N,,3\n\\N,,4\n"
    assert mpjoin("aggregate l.csv --join r.csv --on k --unmatched skip --agg sum(b)").out == "5\n"


@pytest.mark.parametrize("how", ["inner", "left", "right", "full", "semi"])
def test_no_pair_though_keys_agree_as_numbers(join, how):
    write("r.csv", "k,b\n7,x\n")
    failed = join(f"- r.csv --on k --how {how} -o out.csv", stdin="k,a\n,1\n7.0,2\n", status=1)
    assert '"7.0" and "7" agree as numbers' in failed.error and not os.path.exists("out.csv")


@pytest.mark.parametrize("odd, plain", [("l.csv", "r.csv"), ("r.csv", "l.csv")])
def test_such_keys_are_found_far_into_the_tables(join, odd, plain):
    write(odd, "k,a\n" + "".join(f"{n}.0,x\n" for n in range(30000)))
    write(plain, "k,b\n" + "".join(f"{n},y\n" for n in range(-9000, 0)) + "29999,y\n29998,y\n")
    tight = {"MPJOIN_TEST_BUDGET": 100_000, "MPJOIN_TEST_BLOCK": 20_000}
    ways = {}, {"ranks": 3, "env": tight}
    errors = {join("l.csv r.csv --on k", status=1, **way).complaint for way in ways}
    assert len(errors) == 1 and '"29998.0"' in errors.pop()


def test_the_advice_on_such_keys_works(join):
    write("my l.csv", "site,it's,a\nx,1.0,5\nx,,6\nx,2,7\n")
    write("r.csv", "site,it's,b\nx,1,Al\nx,002,Bo\n")
    advice = join("'my l.csv' r.csv --on 1,2", status=1).err.split("plain numbers: ")[1]
    run(["sh", "-c", advice], env={"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"})
    assert join("plain-left.csv plain-right.csv --on 1,2").out == "site,it's,a,b\nx,1,5,Al\nx,2,7,Bo\n"


def test_no_pair_is_no_fault_in_itself(join):
    write("l.csv", "k,a\n7.0,x\n")
    write("r.csv", "k,a\n7,y\n")
    assert join("l.csv r.csv --on k,a", ranks=2).out == "k,a\n"
    assert join("l.csv r.csv --on k --how anti").out == "k,a\n7.0,x\n"


def test_positions_pass_over_the_right_keys(join):
    write("l.csv", "a,b\n1,2\n")
    write("r.csv", "b,a,x,y\n2,1,3,4\n")
    assert join("l.csv r.csv --on a,b --select 4,3,2").out == "y,x,b\n4,3,2\n"
    assert "no column 5" in join("l.csv r.csv --on a,b --select 5", status=2).error
