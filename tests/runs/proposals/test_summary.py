"""A rerun leaves other systems with the wrong rows, so it says which exports to repeat."""

import re

import pytest

from apps.accounts.models import User
from apps.etl.imports.storage import store
from apps.runs.plans import foreground
from apps.warehouses.models import Warehouse
from tests.lineage.reading import repository, script
from tests.runs.shop import D1

DDL = """
create table one (a string); create table two (a string); create table apart (a string);
create view near as select a from two; create view far as select a from near
"""
LOAD = "from (select 'x' as a) s insert overwrite table one select a insert overwrite table two select a"
EXPORTS = """
for t in one two far apart; do sqoop export --connect jdbc:mysql://db/bi --table $t --hcatalog-table $t; done
"""


@pytest.mark.django_db
def test_the_preview_and_the_plan_list_the_exports_of_every_table_that_changes(client):
    files = {"ddl.sql": DDL, "load.sh": script(LOAD), "export.sh": EXPORTS}
    store(repository(files), "etl", Warehouse.objects.create(name="main", url="embedded://"))
    client.force_login(User.objects.create(username="ann", roles=["admin"]))

    preview = client.get(f"/runs/load/?date={D1}").text
    [plan] = foreground.load(D1, D1)

    for page in (preview, client.get(plan.get_absolute_url()).text):
        assert sorted(re.findall(r"mysql:bi\.(\w+)", page)) == ["far", "one", "two"]
