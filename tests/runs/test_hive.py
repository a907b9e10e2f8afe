import pytest

from apps.runs import storage
from apps.runs.versions import checkpoints
from apps.warehouses.connections import connect
from tests.runs.shop import D1, D2, Shop

pytestmark = [pytest.mark.services, pytest.mark.django_db(transaction=True)]


def test_a_restore_gives_an_external_table_exactly_its_old_partitions(hive_url, database_name):
    shop = Shop(hive_url, database_name, jobs=[])
    shop.deliver(D1, ("ann", 1))
    table = shop.table("ods_order")
    with connect(shop.warehouse) as session:
        checkpoints.keep(checkpoints.make(session, shop.warehouse, table, D1))
        assert table.checkpoints.filter(size__gt=0, rows=1).exists()
        shop.deliver(D2, ("bo", 2))
        shop.sql(f"alter table ods_order drop partition (dt='{D1}')")  # its files stay

        checkpoints.restore(session, table, D1)

        assert storage.dates_of(session, table.name, table.date_keys) == {D1}
    shop.sql(f"alter table ods_order add partition (dt='{D2}')")
    assert shop.rows("ods_order") == [("ann", 1, str(D1))]
