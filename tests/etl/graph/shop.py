"""A warehouse with every shape that the diagram must handle."""

from apps.etl.imports.storage import store
from lineage.model import Column, Edge, Job, Mode, Repository, Table, Write

MARKUP = "<img src=x onerror=alert(1)>"


def edge(source, target, expression="", line=1):
    """Ends are `table.column` or `table`. The job that loads a table is named after it."""
    (source_table, _, source_column), (table, _, column) = source.partition("."), target.partition(".")
    ends = f"shop.{source_table}", source_column, f"shop.{table}", column
    return Edge(*ends, "direct" if column else "indirect", f"{table}.sh", line, expression, table)


def store_edges(edges, tables=()):
    writes = {each.job: Write(each.target_table, Mode.PARTITION) for each in edges}
    jobs = [Job(name, f"{name}.sh", 1, writes=[write]) for name, write in writes.items()]
    store(Repository({table.name: table for table in tables}, jobs, edges), "shop")


def store_shop():
    columns = [
        Column("id", "bigint"),
        Column("fee", "decimal(10,2)", "实付金额"),
        Column("user_id", "bigint"),
    ]
    store_edges(
        [
            edge("ods_order.id", "dwd_order.id", "id", 4),
            edge("ods_order.price", "dwd_order.fee", "price - discount", 5),
            edge("ods_order.discount", "dwd_order.fee", "price - discount", 5),
            edge("ods_order.user_id", "dwd_order.user_id", "user_id", 6),
            edge("ods_user.is_test", "dwd_order", "not is_test", 9),
            edge("dwd_order.fee", "dws_sales.amount", "sum(fee)", 3),
            edge("dwd_order.user_id", "dws_sales.user_id", "user_id", 2),
            edge("dws_sales.amount", "dwt_user.total", "old.total + amount", 7),
            edge("dwt_user.total", "dwt_user.total", "old.total + amount", 7),
            edge("dwt_user.total", "ads_top.total", f"nvl(total, '{MARKUP}')", 2),
            edge("dwd_order.fee", "ads_large", "fee > 100", 8),
            edge("dwd_order.id", "ads_large.id", "id", 2),
        ],
        [Table("shop.dwd_order", columns=columns, comment=f"订单 {MARKUP}", ddl="create table …")],
    )
