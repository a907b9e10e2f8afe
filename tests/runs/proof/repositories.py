"""Writes small ETL repositories, with jobs of every shape, as DDL, shell scripts and a crontab."""

import re
from dataclasses import dataclass, field

from tests.runs.proof import cron
from tests.runs.proof.cron import DAILY, HOURLY, MONTHLY
from tests.runs.proof.shapes import (
    ANY_PERIOD,
    BY_DAY,
    BY_DAY_AND_HOUR,
    BY_HOUR,
    BY_MONTH,
    DATED,
    EXPORTS,
    IMPORTS,
    JOBS,
    PROGRAMS,
    SHAPES,
    SHARED,
    SOURCES,
    TODAY,
    VARIANTS,
    WINDOWS,
    Keys,
)

UNAWAITED = re.compile(r"constant|view|read_first|dt='\$y'")  # reads that may not need their date's data


@dataclass
class Repository:
    database: str
    inbox: str  # the folder that files are delivered to
    ddl: list[str] = field(default_factory=list)
    scripts: dict[str, str] = field(default_factory=dict)  # the SQL of each; writers before readers
    commands: dict[str, str] = field(default_factory=dict)  # what a script runs before its SQL
    inputs: dict[str, str] = field(default_factory=dict)  # the table that a script's commands read
    shapes: dict[str, str] = field(default_factory=dict)  # of each script's or source's first table
    lines: dict[str, str] = field(default_factory=dict)  # the schedule of each script, source and table
    tables: dict[str, Keys | None] = field(default_factory=dict)
    views: dict[str, Keys | None] = field(default_factory=dict)
    needs_nothing: bool = False  # some job could load a date for which nothing came
    has_crontab: bool = False

    @property
    def home(self):
        return f"/user/hive/warehouse/{self.database}.db"

    def add(self, shape, rows="", line=DAILY, keys=BY_DAY, reads="", folder=""):
        name = f"{shape}_{len(self.shapes)}"
        self.shapes[name], self.lines[name] = shape, line
        second = f"{name}_tmp" if shape == "zipper" else f"{name}_b"
        for table, ddl in zip([name, second], SHAPES[shape].tables, strict=False):
            self.tables[table], self.lines[table] = keys if ddl in (DATED, SHARED) else None, line
            if ddl is not None or line != DAILY:  # a reader may run before this script first makes it
                external = len(self.tables) % 2 and ddl is not None
                external = external or re.match("attach|external|imported_in_place", shape)
                self.ddl.append(
                    f"create {'external ' * bool(external)}table {table} (who string, fee bigint)"
                    + (keys.ddl if ddl == DATED else ddl or "")
                )
        sql, commands = (
            text.replace(TODAY, keys.partition)
            .replace("{t}/$d", "{t}/$w")
            .replace("made='$d'", "made='$w'")
            .format(t=name, u=second, rows=rows, inbox=self.inbox, home=self.home, folder=folder)
            for text in (SHAPES[shape].sql, SHAPES[shape].commands)
        )
        if sql or commands:
            self.scripts[name], self.commands[name] = sql, commands
        if reads:
            self.inputs[name] = reads
        return name

    def view(self, table):
        name = f"view_{len(self.views)}"
        self.views[name] = keys = self.tables[table]
        columns = "".join(f", {key}" for key in re.findall(r"(\w+)=", keys.values)) if keys else ""
        self.ddl.append(f"create view {name} as select who, fee + 1 as fee{columns} from {table}")
        return name

    def read(self, table, window="day"):
        keys = (self.tables | self.views)[table]
        where = (keys.windows | keys.hour_windows)[window].format(t=table) if keys else ""
        return f"select who, fee from {table}{where}"

    def files(self, without=None):
        use = f"use {self.database};\n"
        names = [name for name in self.scripts if name != without]
        files = {"tables.sql": use + "".join(f"{each};\n" for each in self.ddl)}
        for name in names:
            sql = self.scripts[name] and f'hive -e "\n{use}{self.scripts[name]};\n"\n'
            files[f"{name}.sh"] = f"{cron.head(self.lines.get(name))}{self.commands.get(name, '')}\n{sql}"
        if self.has_crontab:
            files["crontab"] = "".join(f"{self.lines[name]} /opt/etl/{name}.sh\n" for name in names)
        return files


def daily_repository(rng):
    """Only daily SQL."""
    repository = Repository("shop", "/in")
    _add_sources(rng, repository)
    for _ in range(rng.randint(2, 4)):
        _add_sql(rng, repository, DAILY)
    return repository


def mixed_repository(rng, hourly):
    repository = Repository("shop", "/in", has_crontab=True)
    if hourly:
        shape = rng.choice(["outside", "outside", "load", "attach", "imported", "imported_in_place"])
        repository.add(shape, line=HOURLY, keys=_keys(rng, HOURLY))
    if not hourly or rng.random() < 0.5:
        _add_sources(rng, repository, IMPORTS)
    lines = [rng.choice([DAILY] * 10 + [MONTHLY] * 3 + cron.SOME_DAYS) for _ in range(rng.randint(2, 3))]
    if hourly:
        lines = [HOURLY, *rng.sample([*lines[:2], rng.choice([HOURLY, DAILY])], rng.randint(1, 3))]
    for number, line in enumerate(lines):
        is_program = rng.random() < 0.15 and (number or not hourly)
        (_add_program if is_program else _add_sql)(rng, repository, line)
    for _ in range(rng.choice([0, 1, 1, 1, 2])):
        _add_export(rng, repository)
    # Many of these read no source on some dates, and an import finds its rows for any date.
    repository.needs_nothing |= set(repository.lines.values()) != {DAILY} or any(repository.commands.values())
    return repository


def _add_sources(rng, repository, imports=()):
    repository.add(rng.choice(["outside", "outside", "load", "load_into", "attach", "attach_once", *imports]))
    if rng.random() < 0.4:
        repository.add(rng.choice(list(SOURCES)))
    repository.needs_nothing |= any(shape.startswith("attach") for shape in repository.shapes.values())


def _keys(rng, line):
    choices = {HOURLY: [BY_DAY_AND_HOUR, BY_DAY_AND_HOUR, BY_HOUR], MONTHLY: [BY_DAY, BY_MONTH]}
    return rng.choice(choices.get(line, [BY_DAY]))


def _add_sql(rng, repository, line):
    reads = [_random_read(rng, repository, line) for _ in range(rng.choice([1, 1, 2]))]
    if line == HOURLY and not any(repository.lines[name] == HOURLY for name in repository.scripts):
        reads.append(repository.read("outside_0", "hour"))  # nothing else shows that this table is hourly
    some = rng.choice(["", "", " where fee % 3 > 0", " where fee % 3 = 0"])  # so that some days are empty
    # Totals of totals would soon overflow.
    rows = f"select who, sum(fee) % 9973 as fee from ({' union all '.join(reads)}) s{some} group by who"
    keys = _keys(rng, line)
    shapes = [shape for shape in [*JOBS, *JOBS, *VARIANTS] if keys is BY_DAY or shape in ANY_PERIOD]
    repository.add(rng.choice(shapes), rows, line, keys)
    repository.needs_nothing |= all(UNAWAITED.search(read) for read in reads)


def _readable(repository):
    # Nothing can say what another loader's undated rows were on an earlier date.
    return [table for table in repository.tables if not table.startswith("kinds")]


def _random_read(rng, repository, line):
    tables = _readable(repository)
    table = rng.choice([*tables, *tables[-2:]])
    keys, windows = repository.tables[table], list(WINDOWS)
    if keys:
        windows = ["day", "day", *keys.windows, *[*keys.hour_windows] * 4 * (line == HOURLY)]
    if line == HOURLY and keys is BY_DAY and table not in repository.scripts:
        windows = ["yesterday"]  # or it is taken for a log, whose day grows by the hour
    viewed = rng.random() < 0.2 and not table.startswith("recreated")  # a view needs its table from the start
    return repository.read(repository.view(table) if viewed else table, rng.choice(windows))


def _add_program(rng, repository, line):
    """Nothing can be hidden from a program, so it reads an undated table, or its own hour or day."""
    tables = [
        table
        for table in _readable(repository)
        if not repository.tables[table] or (repository.lines[table] == line != HOURLY)
    ]
    if not tables:
        return _add_sql(rng, repository, line)
    table = rng.choice(tables)
    shape, keys = rng.choice(list(PROGRAMS)), _keys(rng, line)
    return repository.add(shape, "", line, keys, table, _folder(repository, table))


def _add_export(rng, repository):
    table = rng.choice([name for name in _readable(repository) if "_tmp" not in name][-3:])
    keys, line, shape = repository.tables[table], repository.lines[table], rng.choice(list(EXPORTS))
    folder = _folder(repository, table)
    if not keys:
        line = rng.choice([line, line, DAILY, *cron.SOME_DAYS[2:4]])
        # An export of a running total sends every date, so only its latest run is repeated.
        shape = shape if repository.shapes.get(table) in ("snapshot", "recreated", "twice") else "emptied"
    elif keys is BY_DAY_AND_HOUR and rng.random() < 0.6 and "$w" not in folder:  # it has no folder by day
        line, folder = DAILY, folder.rpartition("/")[0]
    elif shape == "emptied" and rng.random() < 0.5:
        folder = f"{repository.home}/{table}"
    repository.add(shape, "", line, reads=table, folder=folder)


def _folder(repository, table):
    keys = repository.tables[table]
    if table.startswith(("attach", "imported_in_place")):
        return f"{repository.inbox}/{table}/$w"
    return f"{repository.home}/{table}" + (f"/{keys.folder}" if keys else "")
