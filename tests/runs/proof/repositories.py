"""Writes small ETL repositories, with jobs of every shape, as DDL and shell scripts."""

import datetime as dt
import re
from dataclasses import dataclass, field
from typing import NamedTuple

PLAIN = ""
DATED = " partitioned by (dt string)"
# In these two, something else loads the kind `theirs`.
SHARED = " partitioned by (dt string, kind string)"
KINDS = " partitioned by (kind string)"


class Shape(NamedTuple):
    """In its SQL, {t} is its table, {u} a second one, and {rows} a query of earlier tables."""

    tables: tuple[str | None, ...]  # how each is partitioned; None if the script makes it
    sql: str
    garbage: str | None = None  # the partition in which a date's wrong rows may be put


TODAY = "partition (dt='$d')"
TOTALS = "select who, sum(fee) as fee from ({} union all {{rows}}) x group by who"
DYNAMIC = "set hive.exec.dynamic.partition.mode=nonstrict; insert overwrite table {t} partition (dt) "
SOURCES = {
    "outside": Shape((DATED,), ""),
    "load": Shape((DATED,), "load data inpath '{inbox}/{t}/$d' overwrite into table {t} " + TODAY),
    "load_into": Shape((DATED,), "load data inpath '{inbox}/{t}/$d' into table {t} " + TODAY),
    "attach": Shape((DATED,), "alter table {t} add if not exists " + TODAY + " location '{inbox}/{t}/$d'"),
    "attach_once": Shape((DATED,), "alter table {t} add " + TODAY + " location '{inbox}/{t}/$d'"),
    "constant": Shape((PLAIN,), ""),
}
AWAITED = ("outside", "load", "load_into")  # the sources without which a date cannot be loaded
JOBS = {
    "overwrite": Shape((DATED,), "insert overwrite table {t} " + TODAY + " {rows}", TODAY),
    "append": Shape((DATED,), "insert into table {t} " + TODAY + " {rows}", TODAY),
    "carried": Shape(
        (DATED,),
        "insert overwrite table {t} " + TODAY + " " + TOTALS.format("select who, fee from {t} where dt='$y'"),
        TODAY,
    ),
    "own_past": Shape(
        (DATED,), "insert overwrite table {t} " + TODAY + " " + TOTALS.format("select who, fee from {t}")
    ),
    "shared": Shape(
        (SHARED,),
        "insert into table {t} partition (dt='$d', kind='ours') {rows}",
        "partition (dt='$d', kind='ours')",
    ),
    "kinds": Shape(
        (KINDS,), "insert into table {t} partition (kind='ours') {rows}", "partition (kind='ours')"
    ),
    "snapshot": Shape((PLAIN,), "insert overwrite table {t} {rows}", ""),
    "recreated": Shape((None,), "drop table if exists {t}; create table {t} as {rows}", ""),
    "totals": Shape((PLAIN,), "insert overwrite table {t} " + TOTALS.format("select who, fee from {t}"), ""),
    "growing": Shape((PLAIN,), "insert into table {t} {rows}", ""),
    "zipper": Shape(
        (PLAIN, PLAIN),
        "insert overwrite table {u} "
        + TOTALS.format("select who, fee from {t}")
        + "; insert overwrite table {t} select who, fee from {u}",
        "",
    ),
    "open_ended": Shape(
        (DATED,),
        DYNAMIC + "select who, fee, dt from (select who, fee, '$y' as dt from {t} where dt='9999-12-31' "
        "union all select who, fee, '9999-12-31' as dt from ({rows}) r) x",
        "partition (dt='9999-12-31')",
    ),
    "dynamic": Shape((DATED,), DYNAMIC + "select who, fee, if(fee % 2 = 0, '$d', '$y') from ({rows}) x"),
    "dynamic_day": Shape((DATED,), DYNAMIC + "select who, fee, '$d' from ({rows}) x", TODAY),
    "expiring": Shape(
        (DATED,),
        "insert overwrite table {t} " + TODAY + " {rows}; alter table {t} drop if exists partition (dt='$y')",
        TODAY,
    ),
    "multi": Shape(
        (DATED, PLAIN),
        "from ({rows}) x insert overwrite table {t} " + TODAY + " select who, fee where fee % 2 = 0 "
        "insert into table {u} select who, fee + 1",
        TODAY,
    ),
    "scratch": Shape(
        (DATED,),
        "drop table if exists tmp_work; create table tmp_work as {rows}; "
        "insert overwrite table {t} " + TODAY + " select who, fee from tmp_work; drop table tmp_work",
        TODAY,
    ),
    "read_first": Shape(
        (DATED, PLAIN),
        "insert overwrite table {t} " + TODAY + " select who, fee from {u}; "
        "insert overwrite table {u} {rows}",
        TODAY,
    ),
}
# Other ways in which scripts spell those jobs.
VARIANTS = {
    "added_first": Shape(
        (DATED,), "alter table {t} add " + TODAY + "; insert overwrite table {t} " + TODAY + " {rows}", TODAY
    ),
    "dropped_first": Shape(
        (DATED,),
        "alter table {t} drop if exists " + TODAY + "; insert into table {t} " + TODAY + " {rows}",
        TODAY,
    ),
    "reworked": Shape(
        (DATED,),
        "insert into table {t} " + TODAY + " {rows}; insert overwrite table {t} " + TODAY + " "
        "select who, fee + 1 from {t} where dt='$d'",
        TODAY,
    ),
    "twice": Shape((PLAIN,), "insert overwrite table {t} {rows}; insert into table {t} {rows}", ""),
    "temporary": Shape(
        (PLAIN,),
        "create temporary table work as {rows}; insert into table {t} select who, fee from work; "
        "drop table work",
        "",
    ),
    "with": Shape(
        (DATED,), "with w as ({rows}) insert overwrite table {t} " + TODAY + " select * from w", TODAY
    ),
    "day_before": Shape(  # with no write of `$d`, the importer would take `$y` for the script's date
        (DATED,),
        "insert overwrite table {t} " + TODAY + " {rows}; insert into table {t} partition (dt='$y') {rows}",
    ),
    "swapped": Shape(
        (PLAIN,),
        "drop table if exists {t}_new; create table {t}_new as "
        + TOTALS.format("select who, fee from {t}")
        + "; drop table {t}; alter table {t}_new rename to {t}",
        "",
    ),
}
# Scripts that hold their table's DDL.
REMAKES = {
    "remade": Shape(
        (DATED,),
        "drop table if exists {t}; create table {t} (who string, fee bigint)" + DATED + "; "
        "insert overwrite table {t} " + TODAY + " {rows}",
    ),
    "external_remade": Shape(
        (PLAIN,),
        "drop table if exists {t}; create external table {t} (who string, fee bigint); "
        "insert into {t} {rows}",
    ),
    "made_once": Shape(
        (None,), "create table if not exists {t} as {rows}; insert overwrite table {t} {rows}", ""
    ),
}
SHAPES = SOURCES | JOBS | VARIANTS | REMAKES
WINDOWS = {
    "day": " where dt='$d'",
    "yesterday": " where dt='$y'",
    "window": " where dt between date_sub('$d', 2) and '$d'",
    "since": " where dt >= '$y'",
    "until": " where dt <= '$d'",
    "month": " where date_format(dt, 'yyyy-MM') = date_format('$d', 'yyyy-MM')",
    "latest": " where dt in (select max(m.dt) from {t} m)",
    "all": "",
}
UNAWAITED = re.compile(r"constant|view|read_first|dt='\$y'")  # reads that may not need their date's data


@dataclass
class Repository:
    database: str
    inbox: str  # the folder that files are delivered to
    ddl: list[str] = field(default_factory=list)
    scripts: dict[str, str] = field(default_factory=dict)  # writers before readers
    shapes: dict[str, str] = field(default_factory=dict)  # of each script's or source's first table
    tables: dict[str, bool] = field(default_factory=dict)  # whether each has a `dt`
    views: dict[str, bool] = field(default_factory=dict)
    needs_nothing: bool = False  # some job could load a date for which nothing came

    def add(self, shape, rows=""):
        name = f"{shape}_{len(self.shapes)}"
        self.shapes[name] = shape
        second = f"{name}_tmp" if shape == "zipper" else f"{name}_b"
        for table, keys in zip([name, second], SHAPES[shape].tables, strict=False):
            self.tables[table] = keys in (DATED, SHARED)
            if keys is not None:
                external = (
                    "external " if len(self.tables) % 2 or shape.startswith(("attach", "external")) else ""
                )
                self.ddl.append(f"create {external}table {table} (who string, fee bigint){keys}")
        if sql := SHAPES[shape].sql:
            self.scripts[name] = sql.format(t=name, u=second, rows=rows, inbox=self.inbox)
        return name

    def view(self, table):
        name = f"view_{len(self.views)}"
        self.views[name] = dated = self.tables[table]
        self.ddl.append(f"create view {name} as select who, fee + 1 as fee{', dt' * dated} from {table}")
        return name

    def read(self, table, window="day"):
        where = WINDOWS[window].format(t=table) if (self.tables | self.views)[table] else ""
        return f"select who, fee from {table}{where}"

    def files(self):
        head = '#!/bin/bash\nd=$1\ny=$(date -d "$d -1 day" +%F)\n'
        use = f"use {self.database};\n"
        scripts = {f"{name}.sh": f'{head}hive -e "\n{use}{sql};\n"\n' for name, sql in self.scripts.items()}
        return scripts | {"tables.sql": use + "".join(f"{each};\n" for each in self.ddl)}

    def statements(self, date):
        """What the scripts send for the date."""
        return [each for sql in self.scripts.values() for each in fill(sql, date).split("; ")]


def fill(sql, date):
    return sql.replace("$d", str(date)).replace("$y", str(date - dt.timedelta(days=1)))


def random_repository(rng):
    repository = Repository("shop", "/in")
    repository.add(rng.choice(["outside", "outside", "load", "load_into", "attach", "attach_once"]))
    if rng.random() < 0.4:
        repository.add(rng.choice(list(SOURCES)))
    for _ in range(rng.randint(2, 4)):
        reads = [_random_read(rng, repository) for _ in range(rng.choice([1, 1, 2]))]
        some = rng.choice(["", "", " where fee % 3 > 0", " where fee % 3 = 0"])  # so that some days are empty
        rows = f"select who, sum(fee) as fee from ({' union all '.join(reads)}) s{some} group by who"
        repository.add(rng.choice([*JOBS, *JOBS, *VARIANTS]), rows)
        repository.needs_nothing |= all(UNAWAITED.search(read) for read in reads)
    repository.needs_nothing |= any(shape.startswith("attach") for shape in repository.shapes.values())
    return repository


def _random_read(rng, repository):
    # Nothing can say what another loader's undated rows were on an earlier date.
    tables = [table for table in repository.tables if not table.startswith("kinds")]
    table = rng.choice([*tables, *tables[-2:]])
    viewed = rng.random() < 0.2 and not table.startswith("recreated")  # a view needs its table from the start
    return repository.read(repository.view(table) if viewed else table, rng.choice(["day", "day", *WINDOWS]))
