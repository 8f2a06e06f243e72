"""The C interface, through the program in api/."""

import pytest
from conftest import BUILD, quick_start, run

SMALL_BLOCKS = {"MPJOIN_TEST_BLOCK": 8192}
TINY_BUDGET = {**SMALL_BLOCKS, "MPJOIN_TEST_BUDGET": 262144}
WAYS = {
    "alone": (1, [], {}),
    "alone-spilling": (1, [], TINY_BUDGET),
    "2-ranks": (2, [], {}),
    "3-ranks-spilling": (3, [], TINY_BUDGET),
    "split-into-3-and-2": (5, ["split"], SMALL_BLOCKS),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("cases", ["tables", "steps", "failures", "queries"])
def test_api(cases, way):
    ranks, arguments, env = WAYS[way]
    result = run([BUILD / "check_api", cases, *arguments], ranks=ranks, env={**env, **quick_start(ranks)})
    assert (result.out, result.err) == ("", ""), "the library prints nothing"
