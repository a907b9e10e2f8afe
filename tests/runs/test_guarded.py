"""A team's first days, by command, on a Hive with SQL-standard authorization and strict mode."""

import pytest

from apps.checks.models import Result
from apps.runs.capabilities import results
from apps.warehouses.connections import connect
from apps.warehouses.models import Warehouse
from tests.runs.hive3 import empty_overwrites_do_nothing
from tests.runs.shop import D1, D2

pytestmark = [pytest.mark.services, pytest.mark.django_db(transaction=True)]

DDL = """
create database {db};
create external table {db}.ods_order (who string, fee bigint) partitioned by (dt string)
  row format delimited fields terminated by ',';
create external table {db}.dwd_order (who string, fee bigint) partitioned by (dt string);
create external table {db}.dwt_total (who string, fee bigint)
"""
SCRIPT = """day=$1
hive -e "use {db};
load data inpath '{inbox}/$day' overwrite into table ods_order partition (dt='$day');
insert into table dwd_order partition (dt='$day') select who, fee from ods_order where dt='$day' and fee > 0;
insert overwrite table dwt_total select who, sum(fee) from
  (select who, fee from dwt_total union all select who, fee from dwd_order where dt='$day') t group by who"
"""
RULES = """
table: {db}.dwd_order
rules:
  - {{name: no doubles, kind: duplicates, columns: [who], count: {{max: 0}}, blocking: true}}
  - {{name: nothing lost, kind: cross_table, other: {db}.ods_order, count: {{min: 0, max: 0}}}}
"""


def test_files_an_append_a_total_and_rules_are_loaded_and_rerun(
    guarded_hive_url, database_name, tmp_path, command
):
    """It also loses empty overwrites, as Hive 3.1 does, and the first plan has to find that out."""
    db, inbox, etl = database_name, tmp_path / "in", tmp_path / "etl"
    etl.mkdir()
    (etl / "tables.sql").write_text(DDL.format(db=db))
    (etl / "load.sh").write_text(SCRIPT.format(db=db, inbox=inbox))
    (tmp_path / "rules.yaml").write_text(RULES.format(db=db))

    def deliver(date, text):
        (inbox / str(date)).mkdir(parents=True, exist_ok=True)
        (inbox / str(date) / "orders").write_text(text)

    def succeeds(*words):
        status, output = command(*words)
        assert status == 0, output

    def sql(statement):
        with connect(Warehouse.objects.get()) as session:
            return sorted(session.execute(statement))

    succeeds("add_warehouse", "main", guarded_hive_url)
    for statement in DDL.format(db=db).split(";"):
        sql(statement)
    succeeds("import_etl", etl)
    succeeds("import_rules", tmp_path / "rules.yaml")
    deliver(D1, "ann,999\nbo,10\n")
    deliver(D2, "ann,2\n")

    with empty_overwrites_do_nothing():
        succeeds("run_jobs", "--date", D1, "--to", D2)
        assert results.result_of(Warehouse.objects.get()).safe
        assert sql(f"select * from {db}.dwt_total") == [("ann", 1001), ("bo", 10)]

        deliver(D1, "ann,1\n")
        succeeds("rerun", f"{db}.ods_order", "--date", D1, "--yes")

    assert sql(f"select * from {db}.dwd_order") == [("ann", 1, str(D1)), ("ann", 2, str(D2))]
    assert sql(f"select * from {db}.dwt_total") == [("ann", 3)]
    assert list(Result.objects.filter(replaced_at=None).values_list("outcome", flat=True)) == ["passed"] * 4
