"""Small tables with one row a date, and queries over them, for running on DuckDB and on Hive."""

from datetime import date, timedelta

from lineage import periods
from lineage.jobs.steps import read_step
from lineage.model import Column, Job, Table
from lineage.windows.future_filter import filtered_steps

D = "'${date}'"
KEYS = {
    "a": {"dt": "%Y-%m-%d"},
    "b": {"dt": "%Y-%m-%d"},
    "compact": {"ds": "%Y%m%d"},
    "parts": {"y": "%Y", "m": "%-m", "d": "%-d"},
}
VIEWS = {
    "plain": "as select id, dt from a -- every date\n",
    "listed": "(ref, since) as select x.id, x.dt from plain x",
}


def catalog(database):
    tables = [
        Table(
            f"{database}.{name}",
            columns=[Column("id", "int"), *(Column(key, "string", is_partition=True) for key in keys)],
            date_keys=keys,
            ddl="create table …",
        )
        for name, keys in KEYS.items()
    ]
    tables += (Table(f"{database}.{name}", "view", ddl=f"create view {name} {VIEWS[name]}") for name in VIEWS)
    return {table.name: table for table in tables}


def span(first, count):
    return [date.fromisoformat(first) + timedelta(days=number) for number in range(count)]


def future_filtered(queries, names, database, when, **options):
    job = Job("job", "", 1, database=database, steps=[read_step(each, "", 1) for each in queries], **options)
    statements = filtered_steps(job, [f"{database}.{name}" for name in names], catalog(database))
    return [periods.render(statement.sql, when) for statement in statements]
