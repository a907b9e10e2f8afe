"""The comparisons that are suggested for imports and exports."""

import pytest
from django.core.management import call_command

from apps.catalog.models import Table
from apps.checks.models import DateColumn
from apps.checks.suggestions import transfers
from apps.etl.imports.storage import store
from tests.lineage.commands.test_row_counts import CONNECT, INTO, REPLACE, UPSERT, read

pytestmark = pytest.mark.django_db


def suggested(script=""):
    if script:
        store(read(script), "etl")
        call_command("add_source", "shop", "mysql://u@127.0.0.1/shop")
    return [each.written for found in transfers.suggestions(Table.objects.all()).values() for each in found]


@pytest.mark.parametrize(
    ("where", "bounds"),
    [
        ("date(created) = '$d'", {"count": {"min": 0, "max": 0}}),
        ("created >= '$d' AND created <= '$d 23:59:59'", {"count": {"min": 0, "max": 0}}),
        ("date(updated_at) = '$d'", {"count": {"min": 0}}),
        ("'$d' IN (date(created), date(paid))", {"count": {"min": 0}}),
        ("date(created) = '$d' AND deleted = 0", {"percent": {"min": -1, "max": 1}}),
        ("", {"percent": {"min": -1, "max": 1}}),
    ],
)
def test_the_bounds_allow_for_what_changes_in_the_source(where, bounds):
    other_where = {"other_where": where.replace("$d", "${date}")} if where else {}
    assert suggested(f'sqoop import {CONNECT} --table o --where "{where}" {INTO}') == [
        {"kind": "cross_table", "other": "mysql:shop.o", **other_where, **bounds}
    ]


def test_nothing_is_offered_until_the_source_has_an_address():
    store(read(f"sqoop import {CONNECT} --table o {INTO}"), "etl")
    assert (suggested(), transfers.missing_sources(Table.objects.all())) == ([], ["shop"])


def test_a_filter_that_the_guard_refuses_is_not_offered():
    assert not suggested(f'sqoop import {CONNECT} --table o --where "our_own(id) = 1" {INTO}')


def test_an_upsert_of_one_date_is_compared_once_the_table_has_a_date_column():
    export = f"sqoop export {CONNECT} --table r --export-dir /wh/report {UPSERT} day"
    assert not suggested(f"{REPLACE}\n{export}")
    DateColumn.objects.create(table=Table.objects.get(name="default.report"), name="day")
    assert [each["other_where"] for each in suggested()] == ["cast(day as date) = '${date}'"]
