import pytest

from apps.etl.imports.storage import store
from lineage.repository import read

SHOP = """
create table ods_order (id string, buyer string comment '买家', fee int, s struct<a:int>) comment '订单';
create table dim_user_info (id string, name string);
create table dim_goods (sku_id string);
create table dim_date (date_id string);
create table dim_store (id string);
create table dwd_order (id string, buyer string, fee int, gift_sku_id string) partitioned by (dt string);
create table dws_buyer (who string, fee int) partitioned by (dt string);
create table dwt_total (who string);
create table ads_sales (who string, fee int);
create table notes (id string);
create table tmp_notes (id string);
"""
LOADS = """
insert overwrite table dwd_order partition (dt='${hiveconf:day}') select id, buyer, fee, '' from ods_order;
insert overwrite table dws_buyer partition (dt='${hiveconf:day}')
select o.buyer, sum(o.fee) from dwd_order o join dim_user_info u on o.buyer = u.id group by o.buyer;
insert overwrite table ads_sales select who, fee from dws_buyer;
insert overwrite table dwt_total select who from dwt_total union select who from dws_buyer;
"""


@pytest.fixture
def load(db, tmp_path):
    def load(loads=LOADS, ddl=SHOP):
        folder = tmp_path / "etl"
        folder.mkdir(exist_ok=True)
        (folder / "ddl.sql").write_text(ddl, encoding="utf-8")
        (folder / "load.sql").write_text(loads, encoding="utf-8")
        store(read(folder, "shop", {"day": "${date}"}), "shop")

    return load


@pytest.fixture
def shop(load):
    load()
