"""Draws tables and queries whose answer SQLite knows.

A query is written in both dialects at once: ‹this› is only for mpjoin, and «this» only for SQLite. Its result
never depends on how ties are broken, and a scalar subquery never has two rows.

Every choice is noted in a tree of Parts, and 0 is always the simplest. So a failing query is shrunk by
editing that tree and drawing again.
"""

import copy
import random
import re
from dataclasses import dataclass, field, replace
from functools import wraps

NUMBER, TEXT = "number", "text"
WORDS = ["ab", "b", "abc", "c d", "zz", "a word of more than 15 bytes", "a word of more than 15 letters"]
COLUMNS = {"id": NUMBER, "a": NUMBER, "b": NUMBER, "s": TEXT}
# A column without rows counts as numbers, so the empty table has no text.
SCHEMAS = {"t": COLUMNS, "u": COLUMNS, "v": COLUMNS, "e": {"id": NUMBER, "a": NUMBER, "b": NUMBER}}
COMPARISONS = ["=", "<", ">=", "<>", ">", "<=", "is distinct from", "is not distinct from"]


def draw_tables(seed):
    """An empty field of text would be '' and not NULL, so such NULLs come only from joins and expressions."""
    chance = random.Random(seed)

    def rows(count):
        missing, keys = chance.choice([0, 0.1, 0.3]), chance.choice([4, 9, max(30, count // 2)])
        hot = [3] * chance.choice([0, keys])

        def number(values):
            return None if chance.random() < missing else chance.choice(values)

        ids = chance.sample(range(count + 3), count)
        return [(i, number([*range(keys), *hot]), number(range(-2, 5)), chance.choice(WORDS)) for i in ids]

    sizes = {"t": [12, 40, 150, 2000], "u": [9, 25], "v": [1, 2, 5], "e": [0]}
    return {name: (list(SCHEMAS[name]), rows(chance.choice(sizes[name]))) for name in SCHEMAS}


def dialects(text):
    """The query for mpjoin, and the one for SQLite."""

    def keep(text, ours, theirs):
        count = 1
        while count:
            text, count = re.subn(f"{theirs[0]}[^{theirs}]*{theirs[1]}", "", text)
        return re.sub(f"[{ours}]", "", text)

    return keep(text, "‹›", "«»"), keep(text, "«»", "‹›")


@dataclass
class Part:
    """The choices of one call, and the Parts of the calls that it made, by their names."""

    choices: list = field(default_factory=list)
    parts: dict = field(default_factory=dict)

    def walk(self, path=()):
        yield path, self
        for name, parts in self.parts.items():
            for index, inner in enumerate(parts):
                yield from inner.walk((*path, (name, index)))

    def with_part(self, path, new):
        if not path:
            return new
        (name, index), changed = path[0], copy.copy(self)
        changed.parts = {**self.parts, name: list(self.parts[name])}
        changed.parts[name][index] = self.parts[name][index].with_part(path[1:], new)
        return changed

    def simpler(self):
        """Trees with one part left out, replaced by one of its own kind below it, or with a choice at 0."""
        for path, old in self.walk():
            yield self.with_part(path, Part())
            for below, inner in old.walk():
                if path and below and below[-1][0] == path[-1][0]:
                    yield self.with_part(path, inner)
            for index in (index for index, choice in enumerate(old.choices) if choice):
                choices = [*old.choices[:index], 0, *old.choices[index + 1:]]
                yield self.with_part(path, Part(choices, old.parts))


def part(method):
    @wraps(method)
    def call(self, *arguments, **options):
        outer = self.made, self.given
        siblings = self.made.parts.setdefault(method.__name__, [])
        given = self.given.parts.get(method.__name__, [])[len(siblings):]
        self.made, self.given = Part(), given[0] if given else Part()
        siblings.append(self.made)
        text = method(self, *arguments, **options)
        self.made, self.given = outer
        return text

    return call


@dataclass(frozen=True)
class Scope:
    """Columns are pairs of a text and a type."""

    columns: tuple = ()
    outer: tuple = ()  # the columns of enclosing queries
    tables: tuple = ()  # from `with`: pairs of a name and a schema
    depth: int = 2  # of the queries that may still be nested
    rows: "Scope" = None  # in a query with groups: what the aggregates see

    def inside(self):
        """For a subquery, which uses only qualified names of this one."""
        plain = tuple(column for column in self.columns if re.fullmatch(r"\w+\.\w+", column[0]))
        return Scope(outer=plain + self.outer, tables=self.tables, depth=self.depth - 1)

    def flat(self):
        """With neither subqueries nor outer columns."""
        return replace(self, outer=(), depth=0)


class Queries:
    """Draws from `chance`, or else repeats the choices in `given`."""

    def __init__(self, chance=None, given=None):
        self.chance, self.given, self.made, self.names = chance, given or Part(), Part(), 0

    def draw(self):
        """The query in both dialects, and the Part that gives it again."""
        text = self.statement()
        return *dialects(text), self.made

    def number(self, weights):
        given = self.given.choices[len(self.made.choices):] or [0]
        choice = self.chance.choices(range(len(weights)), weights)[0] if self.chance else given[0]
        choice = choice if choice < len(weights) and weights[choice] else 0
        self.made.choices.append(choice)
        return choice

    def pick(self, options):
        return options[self.number([1] * len(options))]

    def maybe(self, probability):
        return self.number([1 - probability, probability])

    def one_of(self, *options):
        """Calls one of the functions, each of which follows its weight."""
        return options[1::2][self.number(options[::2])]()

    def name(self, letter):
        self.names += 1
        return f"{letter}{self.names}"

    # ---- Expressions ----

    @part
    def constant(self, kind):
        return str(self.pick([1, 0, 2, 3, 4, 7, 20])) if kind == NUMBER else f"'{self.pick(WORDS)}'"

    @part
    def column(self, columns, kind):
        names = [name for name, its_kind in columns if its_kind == kind]
        return self.pick(names) if names else self.constant(kind)

    def kind(self):
        return TEXT if self.maybe(0.2) else NUMBER

    @part
    def value(self, scope, kind, size=2):
        def inner(kind=kind):
            return self.value(scope, kind, size - 1)

        def test():
            return self.condition(scope, size - 1)

        more, numeric = size > 0, size > 0 and kind == NUMBER
        return self.one_of(
            14, lambda: self.column(scope.columns, kind),
            1, lambda: self.constant(kind),
            2 * bool(scope.outer), lambda: self.column(scope.outer, kind),
            20 * bool(scope.rows), lambda: self.aggregate(scope.rows, kind),
            2 * (scope.depth > 0), lambda: self.scalar(scope.inside(), kind),
            more, lambda: f"coalesce({inner()}, {inner()})",
            more / 2, lambda: f"nullif({inner()}, {self.constant(kind)})",
            more, lambda: f"case when {test()} then {inner()}{f' else {inner()}' * self.maybe(0.6)} end",
            3 * numeric, lambda: f"({inner()} {self.pick('+-*')} {inner()})",
            numeric, lambda: f"({inner()} {self.pick(['%', '/‹/›'])} {self.pick([2, 3])})",
            numeric / 2, lambda: self.pick(["abs({})", "(- {})"]).format(inner()),
            numeric / 2, lambda: f"length({inner(TEXT)})",
            numeric, lambda: f"cast({test()} as integer)",
            more - numeric, lambda: f"({inner()} || {inner()})",
            more - numeric, lambda: f"substr({inner()}, 1, {self.pick([1, 2])})",
        )

    @part
    def condition(self, scope, size=2):
        kind, more, nests = self.kind(), size > 0, scope.depth > 0

        def inner():
            return self.condition(scope, size - 1)

        def value(kind=kind):
            return self.value(scope, kind, size - 1)

        def negation():
            return "not " * self.maybe(0.4)

        def constants():
            return f"{self.constant(kind)}, {self.constant(kind)}{', null' * self.maybe(0.2)}"

        return self.one_of(
            4, lambda: f"({value()} {self.pick(COMPARISONS)} {self.constant(kind)})",
            3, lambda: f"({value()} {self.pick(COMPARISONS)} {value()})",
            1.5, lambda: f"({value()} is {negation()}null)",
            1, lambda: f"({value()} {negation()}in ({constants()}))",
            0.5, lambda: f"({value(NUMBER)} {negation()}between {value(NUMBER)} and {value(NUMBER)})",
            0.5, lambda: f"({value(TEXT)} {negation()}like '{self.pick(['a%', '%b%', '_b'])}')",
            3 * more, lambda: f"({inner()} {self.pick(['and', 'or'])} {inner()})",
            more, lambda: f"(not {inner()})",
            3 * nests, lambda: f"({negation()}exists ({self.query(scope.inside(), [NUMBER])}))",
            3 * nests, lambda: f"({value()} {negation()}in ({self.query(scope.inside(), [kind])}))",
            nests / 2, lambda: f"({value(NUMBER)} > {self.total(scope.inside(), NUMBER, 'avg')})",
        )

    @part
    def link(self, left, right):
        """A comparison of a column from each side, which is mostly an equality."""
        kind = self.kind()
        operator = self.pick(COMPARISONS) if self.maybe(0.3) else "="
        shift = " + 1" * (kind == NUMBER and self.maybe(0.15))
        return f"{self.column(left, kind)} {operator} {self.column(right, kind)}{shift}"

    @part
    def argument(self, scope, kind):
        """It uses a column of its own query. Else an aggregate of it would belong to an enclosing one."""
        own = self.column(scope.columns, kind)
        if "." not in own:
            scope = scope.flat()
        if not self.maybe(0.25):
            return own
        return f"coalesce({own}, {self.value(replace(scope, depth=0), kind, 1)})"

    @part
    def aggregate(self, scope, kind, function=None):
        function = function or self.pick(["count", "sum", "min", "max"][2 * (kind == TEXT):])
        counts_rows = function == "count" and not self.maybe(0.5)
        argument = "*" if counts_rows else "distinct " * self.maybe(0.2) + self.argument(scope, kind)
        only = f" filter (where {self.condition(scope.flat(), 0)})" if self.maybe(0.12) else ""
        return f"{function}({argument}){only}"

    @part
    def direction(self):
        return self.pick(["« nulls last»", " desc« nulls last»", " nulls first", " desc nulls first"])

    @part
    def window(self, scope, kind, breaks_ties):
        """Rows that tie on all columns cannot be told apart, as long as only one window numbers them."""
        scope = replace(scope, depth=0)
        columns = [name for name, _ in scope.columns]
        partition = f"partition by {self.pick(columns)} " if self.maybe(0.6) else ""
        order = f"order by {self.pick(columns)}{self.direction()}"
        argument = self.value(scope, kind, 0)
        totals = [f"{name}({argument})" for name in ["count", "sum", "min", "max"][2 * (kind == TEXT):]]
        if not breaks_ties or self.maybe(0.4):
            function = self.pick(totals + ["rank()", "dense_rank()"] * (kind == NUMBER))
            return f"{function} over ({partition}{order * ('rank' in function or self.maybe(0.6))})"
        order += "".join(f", {name}« nulls last»" for name in columns)
        framed = [*totals, f"first_value({argument})", f"last_value({argument})"]
        others = [f"lag({argument})", f"lead({argument}, 2)", f"lag({argument}, 3, {self.constant(kind)})"]
        function = self.pick(["row_number()", "ntile(3)"] * (kind == NUMBER) + framed + others)
        bounds = ["unbounded preceding", "3 preceding", "1 preceding", "current row", "2 following",
                  "unbounded following"]
        first = self.number([1] * 5)
        frame = f" rows between {bounds[first]} and {self.pick(bounds[max(first, 1):])}"
        return f"{function} over ({partition}{order}{frame * (function in framed and self.maybe(0.8))})"

    @part
    def total(self, scope, kind, function=None):
        source, rows = self.source(scope)
        return f"(select {self.aggregate(rows, kind, function)}{source})"

    @part
    def scalar(self, scope, kind):
        def offset():
            return " offset 1" * self.maybe(0.2)

        def by_id():
            alias = self.name("x")
            value = self.column([(f"{alias}.{name}", its) for name, its in COLUMNS.items()], kind)
            table, key = self.pick("tuv"), self.column(scope.outer, NUMBER)
            return f"(select {value} from {table} {alias} where {alias}.id = {key})"

        return self.one_of(
            3, lambda: self.total(scope, kind),
            1, by_id,
            2, lambda: f"({self.body(scope, [kind])} order by {self.order(1)} limit 1{offset()})",
        )

    # ---- Tables ----

    @part
    def values(self, alias):
        rows = [(self.constant(NUMBER), self.constant(TEXT)) for _ in range(1 + self.number([1, 1, 1]))]
        rows += [("null", "null")] * self.maybe(0.3)
        ours = ", ".join(f"({number}, {text})" for number, text in rows)
        theirs = " union all ".join(f"select {self.items(row)}" for row in rows)
        columns = (f"{alias}.r0", NUMBER), (f"{alias}.r1", TEXT)
        return f"(‹values {ours}›«{theirs}») {alias}‹(r0, r1)›", columns

    @part
    def table(self, scope):
        """Its text and its columns."""
        alias = self.name("x")
        if scope.depth > 0 and self.maybe(0.25):
            kinds = self.kinds()
            text, schema = f"({self.query(replace(scope, depth=scope.depth - 1), kinds)})", self.schema(kinds)
        elif self.maybe(0.04):
            return self.values(alias)
        elif scope.tables and self.maybe(0.6):
            text, schema = self.pick(scope.tables)
        else:
            text = "vtue"[self.number([4, 5, 6, 1])]
            schema = SCHEMAS[text]
            if self.maybe(0.08):
                rows = replace(scope, columns=tuple((f"{alias}.{n}", kind) for n, kind in schema.items()))
                text = f"(select {'distinct ' * self.maybe(0.3)}* from {text} {alias}"
                text += f" where {self.condition(rows, 1)})"
        return f"{text} {alias}", tuple((f"{alias}.{name}", kind) for name, kind in schema.items())

    @part
    def on(self, scope, left, right, how):
        """Only in an inner join may a subquery read both sides."""
        depth = scope.depth * self.maybe(0.15)
        columns = self.pick([left, right]) if depth > 0 and how != "join" else left + right
        scope = replace(scope, columns=columns, depth=depth)
        return self.one_of(
            6, lambda: self.link(left, right),
            3, lambda: f"{self.link(left, right)} and {self.condition(scope, 1)}",
            2, lambda: f"{self.link(left, right)} {self.pick(['and', 'or'])} {self.link(left, right)}",
            1, lambda: self.condition(scope, 1),
        )

    @part
    def joins(self, scope, most):
        text, columns = self.table(scope)
        for index in range(self.number([5, 4, 1.5, 0.4][:most])):
            nested = most > 2 and self.maybe(0.1)
            right, added = self.joins(scope, 2) if nested else self.table(scope)
            right = f"({right})" if nested and len({name.split(".")[0] for name, _ in added}) > 1 else right
            how = self.pick(["join", "left join", "left join", "right join", "full join"])
            shared = [name for name, kind in self.bare(added) if (name, kind) in self.bare(columns)]
            if shared and not index and not nested and self.maybe(0.25):
                text += f" {how} {right} using ({self.pick(shared)})"
            elif self.maybe(0.05):
                text += f" cross join {right}"
            else:
                text += f" {how} {right} on {self.on(scope, columns, added, how)}"
            columns += added
        return text, columns

    @staticmethod
    def bare(columns):
        return [(name.split(".")[1], kind) for name, kind in columns]

    @part
    def source(self, scope):
        """`from` and `where`, and the scope of their rows."""
        text, columns = self.joins(scope, 4 if scope.depth > 0 else 2)
        conditions, semi = [], ""
        if self.maybe(0.08):
            (right, added), (how, test) = self.table(scope), self.pick([("semi", ""), ("anti", "not ")])
            on = self.on(scope, columns, added, how)
            text += f"‹ {how} join {right} on {on}›"
            semi = f"{test}exists (select 1 from {right} where {on})"
        for _ in range(self.number([12, 2, 1])):
            right, added = self.table(scope)
            conditions += [self.link(columns, added)] * (not self.maybe(0.15))
            text, columns = f"{text}, {right}", columns + added
        merged = re.fullmatch(r"\w \w+ [\w ]*join \w \w+ using \((\w+)\)", text)
        if merged:  # only there can the bare name mean nothing else
            columns += ((merged[1], COLUMNS[merged[1]]),) * 3
        scope = replace(scope, columns=columns)
        if scope.outer and self.maybe(0.7):
            conditions.append(self.link(columns, scope.outer))
        if self.maybe(0.45):
            conditions.append(self.condition(scope))
        where = f" where {' and '.join(conditions)}" if conditions else ""
        return f" from {text}{where}" + f"« {'and' if where else 'where'} {semi}»" * bool(semi), scope

    # ---- Queries ----

    @part
    def kinds(self):
        return [NUMBER] + [self.kind() for _ in range(self.number([2, 4, 3]))]

    @staticmethod
    def schema(kinds):
        return {f"r{index}": kind for index, kind in enumerate(kinds)}

    @staticmethod
    def items(values):
        return ", ".join(f"{value} as r{index}" for index, value in enumerate(values))

    @part
    def groups(self, rows):
        """`group by` and `having`, and the scope of the groups."""
        keys = []
        for _ in range(self.number([2, 5, 2])):
            name, kind = self.pick(rows.columns)
            keys.append((f"({name} % 3)" if kind == NUMBER and self.maybe(0.15) else name, kind))
        scope = replace(rows, columns=tuple(keys), rows=rows)
        having = f" having {self.condition(scope, 1)}" if self.maybe(0.3) else ""
        return f" group by {', '.join(name for name, _ in keys)}" * bool(keys) + having, scope

    @part
    def select(self, scope, kinds):
        source, scope = self.source(scope)
        groups, scope = self.groups(scope) if self.maybe(0.3) else ("", scope)
        values = [self.value(scope, kind) for kind in kinds]
        if not scope.columns:
            values[0] = self.aggregate(scope.rows, kinds[0])
        windows = self.number([12, 2, 1, 1]) if scope.columns else 0
        for index in range(min(windows % 3, len(kinds))):
            values[-1 - index] = self.window(scope, kinds[-1 - index], breaks_ties=not index)
        items = self.items(values)
        select = "select " + "distinct " * self.maybe(0.15)
        if windows < 3:
            return f"{select}{items}{source}{groups}"
        window, test = self.window(scope, NUMBER, breaks_ties=True), self.pick(["<= 2", "= 1", "> 1"])
        return (f"{select}«{', '.join(self.schema(kinds))} from (select »{items}«, {window} as q»"
                f"{source}{groups}‹ qualify {window}›«) where q» {test}")

    @part
    def body(self, scope, kinds):
        if not self.maybe(0.15):
            return self.select(scope, kinds)
        operator = self.pick(["union all", "union", "intersect", "except"])
        left = self.select(scope, kinds)
        if scope.depth > 0 and self.maybe(0.2):
            right = self.query(replace(scope, depth=scope.depth - 1), kinds)
            return f"{left} {operator} «select * from »({right})"
        return f"{left} {operator} {self.select(scope, kinds)}"

    @part
    def order(self, count):
        first = self.number([1] * count)
        return ", ".join(f"{(first + i) % count + 1}{self.direction()}" for i in range(count))

    @part
    def limit(self):
        return f" limit {self.pick([3, 1, 0, 10])}{' offset 2' * self.maybe(0.3)}"

    @part
    def first_rows(self, scope, kinds):
        """They are sorted by a column that need not be selected."""
        source, scope = self.source(scope)
        items = self.items([self.value(scope, kind) for kind in kinds])
        key = self.pick(scope.columns)[0] + self.direction()
        return f"select {items}{source} order by {key}, {self.order(len(kinds))}{self.limit()}"

    @part
    def query(self, scope, kinds, may_sort=False):
        text = ""
        for _ in range(self.number([12, 2, 1]) if scope.depth > 0 else 0):
            name, its_kinds = self.name("w"), self.kinds()
            outer = scope.outer * self.maybe(0.3)
            query = self.query(replace(scope, outer=outer, depth=scope.depth - 1), its_kinds)
            text += f"{',' if text else 'with'} {name} as ({query}) "
            scope = replace(scope, tables=(*scope.tables, (name, self.schema(its_kinds))))
        if self.maybe(0.05):
            return text + self.first_rows(scope, kinds)
        text += self.body(scope, kinds)
        if self.maybe(0.15):
            return f"{text} order by {self.order(len(kinds))}{self.limit()}"
        return f"{text} order by {self.order(len(kinds))}" if may_sort and self.maybe(0.3) else text

    @part
    def statement(self):
        return self.query(Scope(depth=self.number([2, 5, 3, 1])), self.kinds(), may_sort=True)
