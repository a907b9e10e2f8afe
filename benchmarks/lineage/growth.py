"""Reads generated repositories whole, at two sizes, to show that time grows no faster than the input."""

import gc
import time
from collections.abc import Callable

from lineage.files import Files
from lineage.periods import DATE
from lineage.repository import read_files

REPEATS = 3
INSERT = "insert overwrite table t0"


def _tables(count: int) -> str:
    return "".join(f"create table t{n} (id int, x int);\n" for n in range(count))


def statements(size: int) -> str:
    load = "insert overwrite table t{} select id, sum(x) from t{} where x > 0 group by id;\n"
    return _tables(size + 1) + "".join(load.format(n + 1, n) for n in range(size))


def columns(size: int) -> str:
    names = [f"c{n}" for n in range(size)]
    ddl = f"create table a ({', '.join(f'{name} int' for name in names)}); create table b like a;"
    return ddl + "insert overwrite table b select " + ",\n".join(f"nvl({n}, 0)" for n in names) + " from a"


def joins(size: int) -> str:
    joined = "".join(f"\njoin t{n} on t{n}.id = t{n - 1}.id" for n in range(2, size + 1))
    return f"{_tables(size + 1)} {INSERT} select t1.id, t{size}.x from t1 {joined}"


def dated_joins(size: int) -> str:
    ddl = "".join(f"create table t{n} (id int, x int) partitioned by (dt string);" for n in range(size + 1))
    numbers = range(2, size + 1)
    joined = "".join(f"\njoin t{n} on t{n}.id = t1.id and t{n}.dt = t1.dt" for n in numbers)
    query = f"select {', '.join(f't{n}.x x{n}' for n in numbers)} from t1 {joined} where t1.dt = '${{day}}'"
    return f"{ddl} create table wide as {query}"


def union_branches(size: int) -> str:
    branches = (f" select id, x from t{n + 1} where x > 0\n" for n in range(size))
    return _tables(size + 1) + INSERT + "union all".join(branches)


def diamond_ctes(size: int) -> str:
    """Each reads the one before it twice, so there are 2 ** size paths through them."""
    step = ",\nc{} as (select a.id, a.x + b.x x from c{before} a join c{before} b on a.id = b.id)"
    steps = "".join(step.format(n + 1, before=n) for n in range(size))
    return f"{_tables(2)} with c0 as (select * from t1) {steps} {INSERT} select * from c{size}"


def nested_ctes(size: int) -> str:
    query = "select * from t1"
    for _ in range(size):
        query = f"with c as ({query})\nselect a.id, a.x + b.x x from c a join c b on a.id = b.id"
    return f"{_tables(2)} {INSERT} {query}"


SHAPES: dict[Callable[[int], str], int] = {
    statements: 100,
    columns: 300,
    joins: 80,
    dated_joins: 80,
    union_branches: 80,
    diamond_ctes: 80,
    nested_ctes: 9,
}


def report() -> None:
    print("Ten times the input")
    for shape, size in SHAPES.items():
        small, large = (min(_seconds(shape(n)) for _ in range(REPEATS)) for n in (size, size * 10))
        times = f"{size:4}: {small:.4f} s {size * 10:5}: {large:.4f} s"
        print(f"  {shape.__name__:16} {times} {large / small:5.1f}x")


def _seconds(sql: str) -> float:
    gc.disable()
    start = time.process_time()
    repository = read_files(Files.of({"load.sql": sql}), variables={"day": DATE})
    seconds = time.process_time() - start
    gc.enable()
    assert repository.edges
    assert not [each for each in repository.findings if each.severity == "error"]
    return seconds
