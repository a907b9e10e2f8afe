"""Writes random inserts whose edges are known from how they were put together.

The same few names serve as tables, aliases, CTEs, columns and struct members, to try how each is looked up.
Hive refuses some of the statements, such as those with a lateral view beside a join.
"""

from dataclasses import dataclass, field

DDL = [
    "create database if not exists far",
    "create table a (id string, x string, y string) partitioned by (dt string)",
    "create table b (id string, x string, a string, tags array<string>)",
    "create table c (y string, id string, s struct<x:string,id:string>)",
    "create table far.a (y string, b string, id string)",
    "create table spare (n int)",
    "create table result (id string, x string) partitioned by (dt string)",
]
TABLES = {"a": "id x y dt", "b": "id x a tags", "c": "y id s", "far.a": "y b id"}
TYPES = {"tags": "array", "s": "struct"}
NAMES = ["id", "x", "y", "a", "b", "dt", "t"]
ALIASES = ["a", "b", "c", "t", "x", "y", "id", "dt", "tags"]
INSERTS = [
    (["id", "x"], "overwrite table result partition (dt = '1')"),
    (["id", "x", "dt"], "overwrite table default.result partition (dt)"),
    (["x", "id"], "into result partition (dt = '1') (x, id)"),
]
JOINS = ["join", "left join", "right outer join", "full join", "left semi join", "cross join", "inner join"]
SUBQUERIES = ["where {0} in (select {1} from {2})", "where not exists (select 1 from {2} where {0} = {1})"]
GROUPINGS = ["group by {0}", "group by {0} with rollup", "group by {0} grouping sets (({0}), ())"]
ENDINGS = [
    " order by {0} limit 9",
    " order by {0}",
    " distribute by {0} sort by {0}",
    " cluster by {0}",
    " limit 9",
]
FUNCTIONS = [
    "nvl({}, {})",
    "concat_ws('from a; --', {}, {})",
    "case when {} = 'x' then {} else null end",
    "case {} when 'y' then {} end",
    "if({} rlike '\\\\d', {}, 'b.x')",
    "cast({} + 1 as string)",
    "split({}, ',')[0]",
    "get_json_object({}, '$.id')",
    "map('id', {})[{}]",
    "({} -- a.y\n)",
]
WINDOWS = [
    "max({}) over (partition by {})",
    "cast(row_number() over (partition by {} order by {}) as string)",
]


@dataclass(frozen=True)
class Value:
    text: str  # an expression, or an output's name
    sources: frozenset = frozenset()
    type: str = "string"


@dataclass
class Query:
    sql: str
    outputs: list[Value]
    conditions: frozenset = frozenset()


@dataclass
class From:
    sql: str = ""
    columns: list[tuple[str, Value]] = field(default_factory=list)  # each with its table's alias
    conditions: frozenset = frozenset()

    def plus(self, sql, alias, query):
        columns = self.columns + [(alias, each) for each in query.outputs]
        return From(f"{self.sql} {sql}", columns, self.conditions | query.conditions)


def of(form, *values):
    return Value(
        form.format(*(each.text for each in values)), frozenset().union(*(v.sources for v in values))
    )


class Writer:
    def __init__(self, rng):
        self.rng, self.ctes, self.hidden = rng, {}, rng.sample(["b", "c", "t"], rng.choice([0, 0, 1, 2]))

    def insert(self):
        """The statement, the direct sources of each column, and the indirect sources."""
        rng = self.rng
        for name in self.hidden:
            self.ctes[name] = self.query(1, rng.randint(1, 3))
        head = ", ".join(f"{self.spelt(name)} as ({query.sql})" for name, query in self.ctes.items())
        targets, into = rng.choice(INSERTS)
        if rng.random() < 0.2:
            query = self.select(rng.randint(0, 2), len(targets), form=f"from {{2}} insert {into} {{0}} {{1}}")
            sql = query.sql + rng.choice(["", " insert overwrite table spare select 1"])
        else:
            query = self.query(rng.randint(0, 3), len(targets))
            sql = f"insert {into} {query.sql}"
        direct = {name: each.sources for name, each in zip(targets, query.outputs, strict=True)}
        return f"{head and 'with'} {head} {sql}", direct, query.conditions

    def query(self, depth, width):
        rng = self.rng
        if depth == 0 or rng.random() < 0.8:
            query = self.select(depth, width)
        else:
            branches = [self.select(depth - 1, width) for _ in range(rng.randint(2, 3))]
            columns = zip(*(each.outputs for each in branches), strict=True)
            query = Query(
                rng.choice(["\nunion all ", " union "]).join(each.sql for each in branches),
                [of(column[0].text, *column) for column in columns],
                frozenset().union(*(each.conditions for each in branches)),
            )
        if rng.random() < 0.2:
            key, ending = rng.choice(query.outputs), rng.choice(ENDINGS)
            query.sql += ending.format(key.text)
            query.conditions |= key.sources if "by {0} limit" in ending else frozenset()
        return query

    def select(self, depth, width, form="{0}\nfrom {2} {1}"):
        rng, scope, tail = self.rng, self.sources(depth), []
        if rng.random() < 0.4:
            tail.append(of("where {} > {}", self.value(scope), self.value(scope)))
        elif rng.random() < 0.15:
            tail.append(self.subquery(scope))
        if rng.random() < 0.25:
            key = self.column(scope)
            values = [rng.choice([key, of("max({})", self.value(scope))]) for _ in range(width)]
            tail.append(of(rng.choice(GROUPINGS), key))
            if rng.random() < 0.4:
                tail.append(of("having min({}) > ''", self.column(scope, qualified=True)))
        else:
            values = [self.item(scope) for _ in range(width)]
        pairs = list(zip(values, rng.sample(NAMES, width), strict=True))
        items = ", ".join(
            f"{value.text} {rng.choice(['', 'as '])}{self.spelt(name)}" for value, name in pairs
        )
        return Query(
            form.format(f"select {items}", " ".join(each.text for each in tail), scope.sql),
            [Value(name, value.sources) for value, name in pairs],
            scope.conditions.union(*(each.sources for each in tail)),
        )

    def subquery(self, scope):
        inner = From().plus(*self.source(1, "q"))
        keys = (self.column(each, qualified=True) for each in (scope, inner))
        return of(self.rng.choice(SUBQUERIES), *keys, Value(inner.sql, inner.conditions))

    def starred(self, depth):
        scope = self.sources(depth)
        names = [each.text for _, each in scope.columns]
        if len(set(names)) == len(names):
            return Query(f"select * from {scope.sql}", [each for _, each in scope.columns], scope.conditions)
        chosen = self.rng.choice(scope.columns)[0]
        outputs = [each for alias, each in scope.columns if alias == chosen]
        return Query(f"select {self.spelt(chosen)}.* from {scope.sql}", outputs, scope.conditions)

    def sources(self, depth):
        rng, aliases = self.rng, self.rng.sample(ALIASES, len(ALIASES))
        scope = self.viewed(depth, aliases)
        for _ in range(rng.choice([0, 0, 1, 1, 2])):
            join, right = rng.choice(JOINS), self.viewed(depth, aliases)
            keys = (self.column(each, qualified=True) for each in (scope, right))
            on = Value("") if join in ("cross join", "inner join") else of("on {} = {}", *keys)
            scope = From(
                f"{scope.sql} {join} {right.sql} {on.text}",
                scope.columns + ([] if "semi" in join else right.columns),
                scope.conditions | right.conditions | on.sources,
            )
        return scope

    def viewed(self, depth, aliases):
        """One source, with its lateral views."""
        scope = From().plus(*self.source(depth, aliases.pop()))
        for _ in range(self.rng.choice([0] * 8 + [1, 2])):
            scope = self.lateral(scope, aliases.pop())
        return scope

    def source(self, depth, alias):
        rng = self.rng
        if depth and rng.random() < 0.7:
            query = (
                self.starred(depth - 1) if rng.random() < 0.3 else self.query(depth - 1, rng.randint(1, 3))
            )
            return f"({query.sql}) {self.spelt(alias)}", alias, query
        if self.ctes and rng.random() < 0.5:
            name = rng.choice(list(self.ctes))
            return f"{self.spelt(name)} {self.spelt(alias)}", alias, self.ctes[name]
        name = rng.choice(list(TABLES))
        outputs = [Value(c, frozenset([f"{name}.{c}"]), TYPES.get(c, "string")) for c in TABLES[name].split()]
        written = f"default.{name}" if name in self.hidden else name
        return f"{written} {self.spelt(alias)}", alias, Query("", outputs)

    def lateral(self, scope, alias):
        form, count = self.rng.choice([("explode(split({}, ','))", 1), ("json_tuple({}, 'x', 'y')", 2)])
        call, names = of(form, self.column(scope)), self.rng.sample(NAMES, count)
        sql = f"lateral view {self.rng.choice(['', 'outer '])}{call.text} {alias} as {', '.join(names)}"
        return scope.plus(sql, alias, Query("", [Value(name, call.sources) for name in names]))

    def item(self, scope):
        if self.rng.random() < 0.05:
            return of(self.rng.choice(WINDOWS), self.column(scope), self.column(scope))
        return Value("'a.id'") if self.rng.random() < 0.05 else self.value(scope)

    def value(self, scope):
        if self.rng.random() < 0.6:
            return self.column(scope)
        form = self.rng.choice(FUNCTIONS)
        return of(form, *(self.value(scope) for _ in range(form.count("{}"))))

    def column(self, scope, qualified=False):
        alias, column = self.rng.choice(scope.columns)
        alone = sum(each.text == column.text for _, each in scope.columns) == 1
        bare = alone and not qualified and self.rng.random() < 0.5
        text = self.spelt(column.text) if bare else f"{self.spelt(alias)}.{self.spelt(column.text)}"
        part = {"array": "[0]", "struct": self.rng.choice([".x", ".id"])}.get(column.type, "")
        return Value(text + part, column.sources)

    def spelt(self, name):
        return self.rng.choice([name] * 6 + [name.upper(), f"`{name}`"])
