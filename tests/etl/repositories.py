"""Small repositories, as the reader would give them."""

from lineage.jobs.steps import read_step
from lineage.model import Column, Edge, Job, Mode, Read, Repository, Table, Write


def table(name, *columns, **more):
    columns = [Column(column, "string") for column in columns or ["id"]]
    return Table(
        name,
        columns=[*columns, Column("dt", "string", is_partition=True)],
        date_keys={"dt": "%Y-%m-%d"},
        **{"ddl": f"create table {name} (…)", "file": "ddl.sql", "line": 1, **more},
    )


def job(name, source, *targets, **more):
    file = f"{name}.sh"
    return Job(
        name,
        file,
        3,
        steps=[read_step(f"insert overwrite table {targets[0]}\nselect id from {source}", file, 5)],
        reads=[Read(source, 0, 0)],
        writes=[Write(target, Mode.PARTITION) for target in targets],
        **more,
    )


def repository(tables, jobs=(), findings=()):
    edges = [
        Edge(read.table, "id", write.table, "id", "direct", each.file, 6, "id", each.name)
        for each in jobs
        for read in each.reads
        for write in each.writes
    ]
    return Repository({each.name: each for each in tables}, list(jobs), edges, list(findings))


def shop():
    return repository(
        [table("shop.ods_order", "id", "fee"), table("shop.dwd_order", "id", "fee"), table("shop.ads_sales")],
        [job("dwd", "shop.ods_order", "shop.dwd_order"), job("ads", "shop.dwd_order", "shop.ads_sales")],
    )
