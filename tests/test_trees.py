"""Any operator can feed any other: drawn trees give the model's rows, however they are run.

A tree is a list of steps for the program in trees/. Rows are pairs of a text and a number, which may be None.
"""

import random
from collections import Counter, defaultdict

import pytest
from conftest import BUILD, SEEDS, quick_start, read, run, write

JOINS = {"inner": 1, "left": 2, "right": 3, "full": 4, "semi": 5, "anti": 6}


def by_key(rows):
    groups = defaultdict(list)
    for k, v in rows:
        groups[k].append(v)
    return sorted(groups.items())


def best(rows, count):
    return sorted(rows, key=lambda row: (row[1] is None, -(row[1] or 0)))[:count]


def total(values):
    numbers = [v for v in values if v is not None]
    return sum(numbers) if numbers else None


def show(v):
    return "" if v is None else str(v)


CHANGES = {
    "above": lambda rows, n: [(k, v) for k, v in rows if v is not None and v > n],
    "project": lambda rows, _: rows,
    "rekey": lambda rows, _: [(show(v), v) for _, v in rows],
    "words": lambda rows, _: [(word, v) for k, v in rows for word in k.split()],
    "total": lambda rows, _: [(k, total(values)) for k, values in by_key(rows)],
    "last": lambda rows, _: [(k, values[-1]) for k, values in by_key(rows)],
    "best": lambda rows, n: best(rows, 20 * n),
    "each": lambda rows, n: [row for k, values in by_key(rows) for row in best([(k, v) for v in values], n)],
}


def join(left, right, how):
    def pair(k, a, b):
        return k, (1 if a is None else a) - (2 if b is None else b)

    matches = {k: values for k, values in by_key(right) if k}
    if how in ("semi", "anti"):
        return [row for row in left if (row[0] in matches) == (how == "semi")]
    alone = [None] * (how in ("left", "full"))
    rows = [pair(k, a, b) for k, a in left for b in matches.get(k, alone)]
    known = {k for k, _ in left if k}
    return rows + [pair(k, None, b) for k, b in right if k not in known and how in ("right", "full")]


class Tree(random.Random):
    tables = 0

    def scan(self):
        keys = [self.choice([str(n), f"{n} {n % 7}", f"a key of many bytes {n}"]) for n in range(150)] + [""]
        rows = [
            (self.choice(keys), self.choice([None, *range(-9, 60)])) for _ in range(self.choice([40, 1500]))
        ]
        write(f"{self.tables}.csv", "k,v\n" + "".join(f"{k},{'NA' if v is None else v}\n" for k, v in rows))
        self.tables += 1
        return ["scan", self.tables - 1], rows

    def change(self, steps, rows, names):
        name, n = self.choice(names), self.randint(1, 6)
        return [*steps, name, 20 * n if name == "best" else n], CHANGES[name](rows, n)

    def other_side(self, rows, depth):
        kind, count = self.random(), self.choice([0, 2, 700])
        if kind < 0.25:
            return self.change(["twice", 0], rows, list(CHANGES))
        if kind < 0.35:
            return ["values", count], [(str(n), n % 9) for n in range(count)]
        return self.draw(depth - 1)

    def draw(self, depth):
        steps, rows = self.scan()
        for _ in range(self.randint(depth, 2 * depth + 1)):
            if not depth or self.tables > 8 or self.random() < 0.55:
                steps, rows = self.change(steps, rows, list(CHANGES))
                continue
            more, right = self.other_side(rows, depth)
            if self.random() < 0.3:
                steps, rows = [*steps, *more, "union", 0], rows + right
                continue
            how = self.choice(list(JOINS))
            sizes = Counter(k for k, _ in right)
            if sum(sizes[k] for k, _ in rows) > 20_000:
                how = "semi"
            steps, rows = [*steps, *more, "join", JOINS[how]], join(rows, right, how)
        return steps, rows


@pytest.mark.parametrize("seed", sorted({*SEEDS, 22}))  # that one has a right join after another
def test_a_drawn_tree(seed):
    tree = Tree(seed)
    steps, rows = tree.draw(2)
    pause = tree.choice([0, 20, 100, 400])
    want = [f"{k}\t{show(v)}" for k, v in rows]
    for ranks, strategy, block, memory in (
        (1, 0, 0, 0),
        (1, 2, 512, 100_000),
        (3, tree.randrange(3), 512, 100_000),
    ):
        command = [BUILD / "run_tree", strategy, block, memory, pause, tree.tables, *steps]
        run(command, ranks=ranks, env=quick_start(ranks))
        assert read("out.txt").split("\n")[:-1] == want, (ranks, strategy, pause, " ".join(map(str, steps)))
