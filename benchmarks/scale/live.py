"""A small warehouse beside the large ones, whose loads and rules really run."""

import datetime as dt
import tempfile
from pathlib import Path

from apps.checks.rules.files import import_rules
from apps.etl.imports.storage import store
from apps.warehouses.embedded import put_file
from apps.warehouses.models import Warehouse
from lineage import repository

NAME = "live"
CHAINS = 5  # of four jobs each
TABLES = """hive -e "
use live;
create table if not exists ods_sale{n} (id bigint, user_id bigint, amount bigint) partitioned by (dt string)
row format delimited fields terminated by ',';
create table if not exists dwd_sale{n} (id bigint, user_id bigint, amount bigint) partitioned by (dt string);
create table if not exists dws_sale{n} (user_id bigint, amount bigint) partitioned by (dt string);
create table if not exists ads_sale{n} (dt string, amount bigint);
"
"""
LOADS = """day=$(date -d '-1 day' +%F)
hive -e "
use live;
load data inpath '/landing/sale{n}/$day' overwrite into table ods_sale{n} partition (dt = '$day');
insert overwrite table dwd_sale{n} partition (dt = '$day')
select id, user_id, amount from ods_sale{n} where dt = '$day';
insert overwrite table dws_sale{n} partition (dt = '$day')
select user_id, sum(amount) from dwd_sale{n} where dt = '$day' group by user_id;
insert into table ads_sale{n} select '$day', sum(amount) from dws_sale{n} where dt = '$day';
"
"""
RULES = """table: live.{layer}_sale{n}
rules:
  - {{name: volume, kind: row_count, count: {{min: 1}}, blocking: true}}
  - {{name: has user, kind: nulls, columns: [user_id], count: {{max: 0}}}}
"""


def install() -> None:
    warehouse = Warehouse.objects.create(name=NAME, url="embedded://")
    with tempfile.TemporaryDirectory() as folder:
        for n in range(CHAINS):
            Path(folder, f"create{n}.sh").write_text(TABLES.format(n=n))
            Path(folder, f"load{n}.sh").write_text(LOADS.format(n=n))
        store(repository.read(Path(folder)), NAME, warehouse)
    rules = [RULES.format(layer=layer, n=n) for layer in ("ods", "dwd", "dws") for n in range(CHAINS)]
    import_rules({"rules.yaml": "---\n".join(rules).encode()})


def deliver(date: dt.date) -> None:
    content = "".join(f"{row},{row % 100},{row % 37}\n" for row in range(1000)).encode()
    for n in range(CHAINS):
        put_file(Warehouse.objects.get(name=NAME), f"/landing/sale{n}/{date}/part-0", content)
