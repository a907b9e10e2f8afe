"""Seeded queries over `users(id, city, phone)`, `orders(id, city, note)` and a view of the first.

Names collide on purpose: a harmless output may be called `phone`, and a bare name may be an outer query's.
"""

import itertools
import random
from dataclasses import dataclass

TABLES = {"users": ("id city", "phone"), "orders": ("id city note", ""), "v": ("id city", "extra")}
NAMES = ["a", "b", "id", "city", "phone", "extra"]
CONSTRUCTS = {"cte", "union", "window", "lateral", "star", "subquery", "join", "group", "view"}


@dataclass
class Source:
    sql: str
    alias: str
    ordinary: list[str]
    secret: str = ""


class Writer:
    """Writes one query of strings. It notes its constructs, and whether it used a sensitive column."""

    def __init__(self, seed, dialect):
        self.random, self.is_trino = random.Random(seed), dialect == "trino"
        self.aliases = (f"t{number}" for number in itertools.count())
        self.sensitive, self.constructs, self.ctes = False, set(), {}
        # At most one place is sensitive, so that no other use hides the one that the guard overlooks.
        self.until_secret = self.random.randrange(5) if seed % 3 else -1
        self.sql = self.statement()

    def statement(self):
        ctes = []
        for _ in range(self.random.choice([0, 0, 1, 2])):
            # One may hide the table that it is named after, and one may never be used.
            name, outputs = "orders" if self.chance(0.2) and not ctes else next(self.aliases), self.outputs()
            ctes.append(f"{name} as ({self.query(outputs, 0, name)})")
            self.ctes[name] = outputs
        return (f"with {', '.join(ctes)} " if ctes else "") + self.query(self.outputs(), 2)

    def chance(self, share):
        return self.random.random() < share

    def outputs(self):
        return self.random.sample(NAMES, 2)

    def is_time_for_secret(self, source):
        self.until_secret -= bool(source.secret)
        found = bool(source.secret) and self.until_secret == -1
        self.sensitive |= found
        return found

    def column(self, source, bare=False):
        name = source.secret if self.is_time_for_secret(source) else self.random.choice(source.ordinary)
        quote = '"' if self.is_trino else "`"
        name = self.random.choice([name, name, name.upper(), f"{quote}{name}{quote}"])
        return name if bare and self.chance(0.5) else f"{source.alias}.{name}"

    def value(self, source, bare=False):
        forms = ["{}", "{}", "concat({}, '')", "case when {} > '2' then '3' else '1' end", "substr({}, 1, 1)"]
        if self.is_trino:
            forms += ["transform(array['1'], x -> {})[1]", "transform(array[{}], phone -> phone)[1]"]
        else:
            forms += ["nvl2({}, '1', '2')", "named_struct('phone', {}).phone"]
        return self.random.choice(forms).format(self.column(source, bare))

    def source(self, depth, without):
        alias = next(self.aliases)
        if depth and self.chance(0.35):
            self.constructs.add("subquery")
            outputs = self.outputs()
            return Source(f"({self.query(outputs, depth - 1, without)}) {alias}", alias, outputs)
        name = self.random.choice(
            [each for each in ("users", *TABLES, *self.ctes, *self.ctes) if each != without]
        )
        if name in self.ctes:
            self.constructs.add("cte")
            source = Source(f"{name} {alias}", alias, self.ctes[name])
        else:
            self.constructs |= {"view"} if name == "v" else set()
            source = Source(f"{name} {alias}", alias, TABLES[name][0].split(), TABLES[name][1])
        if self.chance(0.3) and (not source.secret or self.is_time_for_secret(source)):
            self.constructs.add("star")
            source.sql = f"(select {self.random.choice(['*', f'{alias}.*'])} from {source.sql}) {alias}"
        return source

    def query(self, outputs, depth, without=""):
        """`without` is the CTE that is being defined."""
        forms = [self.plain, self.grouped, self.window, self.lateral]
        form = self.random.choice(forms + [self.join, self.exists, self.within, self.union] * bool(depth))
        return form(self.source(depth, without), *outputs, depth - 1)

    def plain(self, t, a, b, depth):
        items = f"{self.random.choice(['', 'distinct '])}{self.value(t, True)} {a}, {self.value(t, True)} {b}"
        return f"select {items} from {t.sql} where {self.value(t, True)} < '4'"

    def grouped(self, t, a, b, depth):
        self.constructs.add("group")
        items = f"max({self.value(t, True)}) {a}, min({self.value(t)}) {b}"
        return f"select {items} from {t.sql} group by {self.column(t)} having min({self.column(t)}) < '3'"

    def window(self, t, a, b, depth):
        self.constructs.add("window")
        spec = f"(partition by {self.column(t)} order by {self.column(t)})"
        over, named = ("w", f" window w as {spec}") if self.chance(0.5) else (spec, "")
        text = "varchar" if self.is_trino else "string"
        return f"select {self.value(t)} {a}, cast(rank() over {over} as {text}) {b} from {t.sql}{named}"

    def lateral(self, t, a, b, depth):
        self.constructs.add("lateral")
        items, alias = f"split({self.column(t, True)}, '0')", next(self.aliases)
        if self.is_trino:
            view = f"{self.random.choice([',', 'cross join'])} unnest({items}) {alias}(piece)"
        else:
            view = f"lateral view {self.random.choice(['', 'outer '])}explode({items}) {alias} as piece"
        return (
            f"select {self.value(t)} {a}, {self.random.choice(['piece', repr('1')])} {b} from {t.sql} {view}"
        )

    def join(self, t, a, b, depth):
        self.constructs.add("join")
        other, side = self.source(depth, ""), self.random.choice(["", "left", "full"])
        on = f"{self.column(t)} = {self.column(other)}"
        items = f"{self.value(t)} {a}, {self.value(other)} {b}"
        return f"select {items} from {t.sql} {side} join {other.sql} on {on}"

    def exists(self, t, a, b, depth):
        self.constructs.add("subquery")
        inner = self.source(0, "")
        is_unshadowed = not {*t.ordinary, t.secret} & {*inner.ordinary, inner.secret}
        test = f"{self.column(inner, True)} = {self.column(t, is_unshadowed)}"
        test = f"{self.random.choice(['', 'not '])}exists (select * from {inner.sql} where {test})"
        return f"select {self.value(t)} {a}, '1' {b} from {t.sql} where {test}"

    def within(self, t, a, b, depth):
        self.constructs.add("subquery")
        inner = self.source(depth, "")
        test = f"{self.column(t)} in (select {self.column(inner, True)} from {inner.sql})"
        return f"select {self.value(t)} {a}, '1' {b} from {t.sql} where {test}"

    def union(self, t, a, b, depth):
        self.constructs.add("union")
        word = self.random.choice(["union all", "union", *["except", "intersect"] * self.is_trino])
        return f"{self.plain(t, a, b, depth)} {word} {self.query([a, b], depth)}"
