#!/usr/bin/env python3
"""Times mpjoin beside DuckDB and Polars, checks the answers, and prints Markdown tables.

The exit status is 1 if a run fails or an answer differs. See docs/testing.md.
"""

import argparse
import hashlib
import json
import math
import re
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import arrays
import chart
import peers
from cases import Pair, Race, api, everything
from peers import Digest
from workshop import CORES, Cost, Failure, Workshop, recipe

PEERS = ("DuckDB", "Polars")
ARRAY_ROWS = {"": 50_000_000, "-small": 100_000}  # by what ends the names


@dataclass
class Results:
    costs: dict[str, Cost] = field(default_factory=dict)
    digests: dict[str, Digest] = field(default_factory=dict)

    def add(self, who: str, cost: Cost) -> None:
        self.costs[who] = min(cost, self.costs.get(who, cost))

    def verdict(self) -> str:
        """DuckDB's answer is exact. Of Polars', only the rows and their first column can be compared."""
        if "DuckDB" not in self.digests:
            return "unchecked"
        if self.digests["mpjoin"] != self.digests["DuckDB"]:
            return "DIFFERS from DuckDB"
        return "same" if self.digests["Polars"][:2] == self.digests["DuckDB"][:2] else "DIFFERS from Polars"


def seconds(cost: Cost | None) -> str:
    return f"{cost.seconds:.{2 if cost.seconds >= 1 else 3}f}" if cost else "-"


def mebibytes(cost: Cost | None) -> str:
    return f"{cost.memory / 2**20:,.0f}" if cost else "-"


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_head(*figures: str) -> None:
    print()
    print_row("case", "what", *figures, "answer")
    print("|---|---|" + "--:|" * len(figures) + "---|")


def print_totals(name: str, title: str, results: dict[str, tuple[float, list[float]]]) -> bool:
    """The peers' sums of floats are not exact, so the answers need only be close."""
    ratio, answer = "-", "unchecked"
    if len(results) > 1:
        best, own = results["mpjoin"]
        ratio = f"**{min(results[who][0] for who in PEERS) / best:.1f}×**"
        same = all(len(other) == len(own) and all(map(math.isclose, other, own))
                   for _, other in results.values())
        answer = "same" if same else "DIFFERS"
    times = [f"{1000 * results[who][0]:.1f}" if who in results else "-" for who in ("mpjoin", *PEERS)]
    print_row(name, title, *times, ratio, answer)
    return answer != "DIFFERS"


class Benchmark:
    def __init__(self, shop: Workshop, rounds: int, keep: bool) -> None:
        self.shop, self.rounds, self.keep = shop, rounds, keep
        self.headline: dict[str, float] = {}

    def digest(self, race: Race, path: str) -> Digest:
        assert self.shop.peers
        _, printed = self.shop.execute(peers.digest_command(self.shop.peers, race.query, path))
        if printed.startswith("0,"):
            raise Failure(f"{path} has no rows")
        return Digest(*map(int, printed.split(",")))

    def compete(self, race: Race, rivals: list[tuple[str, list[str], str]], results: Results) -> None:
        for _ in range(self.rounds):
            for who, command, path in rivals:
                self.shop.clear()
                results.add(who, self.shop.execute(command)[0])
                if who not in results.digests:
                    results.digests[who] = self.digest(race, path)
            results.add("mpjoin", self.shop.measure(race.run))
        if self.shop.peers:
            results.digests["mpjoin"] = self.digest(race, self.shop.answer(race.run))

    def results_of(self, race: Race) -> Results:
        rivals = peers.commands(self.shop.peers, race.query, race.run.output) if self.shop.peers else []
        identity = [CORES, rivals, [recipe(table) for table in race.query.tables], race.query.columns]
        kept = self.shop.data / f"peers-{hashlib.sha1(repr(identity).encode()).hexdigest()[:16]}.json"
        results = Results()
        if rivals and self.keep and kept.exists():
            for who, (cost, digest) in json.loads(kept.read_text()).items():
                results.costs[who], results.digests[who] = Cost(*cost), Digest(*digest)
            rivals = []
        if rivals:
            self.shop.load(race.query.tables)
        self.compete(race, rivals, results)
        if rivals and self.keep:
            kept.write_text(json.dumps({who: (results.costs[who], results.digests[who]) for who in PEERS}))
        return results

    def race(self, race: Race) -> bool:
        size = self.shop.load(race.tables)
        results = self.results_of(race)
        costs = [results.costs.get(who) for who in ("mpjoin", *PEERS)]
        shown = "-"
        if self.shop.peers:
            ratio = min(results.costs[who].seconds for who in PEERS) / results.costs["mpjoin"].seconds
            shown = f"**{ratio:.1f}×**"
            if race.headline:
                self.headline[race.name] = ratio
        title = race.title + (f" (the {race.bound} binds)" if race.bound else "")
        print_row(race.name, title, f"{size / 1e6:,.0f}" if size else "-", *map(seconds, costs), shown,
                  *map(mebibytes, costs), results.verdict())
        return not results.verdict().startswith("DIFFERS")

    def pair(self, pair: Pair) -> bool:
        self.shop.load(pair.tables)
        results, checksums = Results(), set()
        for turn in range(self.rounds):
            for who, run in ("first", pair.first), ("second", pair.second):
                results.add(who, self.shop.measure(run, pair.without_start))
                if turn == 0:
                    checksums.add(self.shop.checksum(run))
        first, second = results.costs.values()
        answer = "unchecked" if not pair.same_answer else "same" if len(checksums) == 1 else "DIFFERS"
        print_row(pair.name, pair.title + (", start-up aside" if pair.without_start else ""),
                  seconds(first), seconds(second), f"**{first.seconds / second.seconds:.2f}**",
                  mebibytes(first), mebibytes(second), answer)
        return answer != "DIFFERS"

    def in_python(self, names: list[str], rows: int, suffix: str) -> bool:
        """One process of each program runs all cases, since making the arrays takes longest."""
        shop = self.shop
        pythons = {"mpjoin": [*shop.launcher, "-np", str(CORES), sys.executable]}
        pythons |= {who: [f"{shop.peers}/bin/python"] for who in PEERS if shop.peers}
        results = {}
        for who, python in pythons.items():
            command = [*python, "-B", arrays.__file__, who, str(rows), str(self.rounds), *names]
            results[who] = json.loads(shop.execute(command, PYTHONPATH=f"{shop.build}/python")[1])
        return all([print_totals(name + suffix, f"{rows:,} rows: {arrays.CASES[name][0]}",
                                 {who: results[who][name] for who in results}) for name in names])

    def attempt(self, case: Race | Pair) -> bool:
        try:
            return self.race(case) if isinstance(case, Race) else self.pair(case)
        except Failure as failure:
            print_row(case.name, "FAILED")
            print(failure, file=sys.stderr)
            return False


def absolute(path: str) -> Path:
    return Path(path).resolve()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    option, either = parser.add_argument, parser.add_mutually_exclusive_group(required=True).add_argument
    either("--peers", type=absolute, metavar="DIR", help="holds bin/duckdb, and a bin/python with Polars")
    either("--no-peers", action="store_true", help="time only mpjoin; the first table is then unchecked")
    option("--build", type=absolute, default="build", metavar="DIR", help="default: build")
    option("--data", type=absolute, metavar="DIR", help="keeps the inputs; default: bench-data in the build")
    option("--scale", type=float, default=1, help="multiplies the numbers of rows and keys")
    option("--rounds", type=int, default=3, help="the best of so many counts; default: 3")
    option("--only", type=re.compile, default="", metavar="PATTERN", help="a regular expression for names")
    option("--keep-peers", action="store_true", help="save the peers' times and digests, and reuse them")
    option("--chart", type=Path, metavar="FILE.svg", help="draw the ratios of the first rows, one a job")
    option("--launcher", default="mpirun", metavar="COMMAND", help="takes -np; default: mpirun")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or arguments.scale <= 0:
        parser.error("--rounds and --scale must be positive")
    needed = [arguments.build / "mpjoin", arguments.build / api("").program]
    needed += [arguments.peers / "bin" / name for name in ("duckdb", "python") if arguments.peers]
    for program in needed:
        if not program.exists():
            parser.error(f"there is no {program}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    has_avx2 = "avx2" in Path("/proc/cpuinfo").read_text()
    races, pairs = everything(arguments.scale)
    races = [race for race in races if arguments.only.search(race.name) and (has_avx2 or not race.run.isa)]
    pairs = [pair for pair in pairs if arguments.only.search(pair.name)]
    has_package = (arguments.build / "python/mpjoin").exists()
    totals = [name for name in arrays.CASES if arguments.only.search(name) and has_package]
    if not races and not pairs and not totals:
        sys.exit(f"no case matches {arguments.only.pattern}")
    if arguments.chart and not (arguments.peers and any(race.headline for race in races)):
        sys.exit("--chart needs the peers, and a case that is named after a job")

    data = (arguments.data or arguments.build / "bench-data") / f"scale-{arguments.scale:g}"
    with tempfile.TemporaryDirectory(prefix="mpjoin-bench-", dir="/dev/shm") as results:
        shop = Workshop(arguments.build, arguments.peers, data, Path(results), arguments.launcher)
        benchmark = Benchmark(shop, arguments.rounds, arguments.keep_peers)
        print(f"{CORES} cores, scale {arguments.scale:g}, best of {arguments.rounds}.")
        if races:
            names = ("mpjoin", *PEERS)
            print_head("input MB", *(f"{who} s" for who in names), "ratio", *(f"{who} MiB" for who in names))
        passed = [benchmark.attempt(race) for race in races]
        if pairs:
            print_head("first s", "second s", "ratio", "first MiB", "second MiB")
        passed += [benchmark.attempt(pair) for pair in pairs]
        if totals:
            print_head(*(f"{who} ms" for who in ("mpjoin", *PEERS)), "ratio")
            passed += [benchmark.in_python(totals, math.ceil(rows * arguments.scale), suffix)
                       for suffix, rows in ARRAY_ROWS.items()]
    if arguments.chart and all(passed):
        arguments.chart.write_text(chart.draw(benchmark.headline, CORES), encoding="utf-8")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
