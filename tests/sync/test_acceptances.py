import pytest

from apps.accounts.models import AuditEntry
from apps.alerts.models import Incident
from apps.checks.results.samples import SampleColumns
from apps.sensitivity.policy import DataPolicy
from apps.sync import reviews, tasks
from tests.sync.test_syncs import DWD, LOAD, ODS, titles

CODE = f"{ODS}\n{DWD}\n{LOAD}"


@pytest.fixture
def card(scene, admin_client):
    scene.imports(CODE)
    scene.remake("ods", "id int, fee decimal, spare string")
    scene.remake("dwd", "id int, fee decimal")
    scene.sync()
    return lambda table="ods": admin_client.get(f"/sync/of-table/shop.{table}/")


def accept(page, table="ods"):
    shown = {"shown": page.context["digest"]}
    return page.client.post(f"/sync/accept/shop.{table}/drift/", shown, follow=False)


def accepted(scene, table="ods"):
    return [(each.kind, each.column) for each in reviews.accepted(scene.table(table).synced)]


def test_the_ddl_that_is_offered_ends_the_drift(scene, card):
    scene.sql(
        "drop table ods",
        r"create table ods (id bigint comment '它\'s', `from` array<string>) partitioned by (dt string)",
    )
    scene.sync()
    page = card()
    assert (
        'href="/tables/shop.ods/#stored"' in page.client.get(Incident.objects.get().get_absolute_url()).text
    )
    assert "<code>load.sql:1</code>" in page.text
    assert page.context["places"] == ["load.sql:3"]
    scene.imports(f"create table ods {page.context['column_list']};")
    tasks.sweep()
    assert (scene.table("ods").synced.drift, titles()) == ([], [])
    assert scene.table("ods").columns.first().comment == "它's"


def test_an_acceptance_lasts_until_it_is_undone_or_the_difference_changes(scene, card, admin_client):
    scene.remake("ods", "id int, fee string, spare string")
    scene.sync()
    accept(seen := card())
    assert "shop.ods.fee is string in the warehouse" in str(AuditEntry.objects.latest("pk").what)
    scene.imports(CODE)
    scene.sync()
    assert (accepted(scene), titles()) == ([("retyped", "fee")], [])
    assert scene.edges("dwd") == [("fee", "fee"), ("id", "id")]

    admin_client.post("/sync/accept/shop.ods/drift/", {"undo": ""})
    assert "Undid" in str(AuditEntry.objects.latest("pk").what)
    assert (accepted(scene), len(titles())) == ([], 1)

    accept(card())
    scene.remake("ods", "id int, fee date, spare string")
    scene.sync()
    accept(seen)
    assert (accepted(scene), titles()) == ([], ["shop.ods.fee is date in the warehouse, not decimal"])


def test_an_acceptance_lapses_when_something_begins_to_read_the_column(scene, card):
    scene.remake("ods", "id int, fee decimal")
    scene.sync()
    accept(card())
    scene.imports(CODE.replace("select id", "select spare"))
    tasks.sweep()
    assert (accepted(scene), titles()) == ([], ["shop.ods.spare is not in the warehouse"])


def test_a_table_that_was_dropped_on_purpose_alerts_only_if_it_returns_and_goes_again(scene, card):
    scene.sql("drop table ods")
    scene.sync()
    accept(card())
    scene.sync()
    assert (accepted(scene), titles()) == ([("missing", "")], [])
    scene.remake("ods", "id int, fee decimal, spare string")
    scene.sync()
    scene.sql("drop table ods")
    scene.sync()
    assert titles() == ["shop.ods is not in the warehouse"]


def test_an_accepted_new_column_stays_hidden_and_is_not_called_sensitive(scene, card, admin_user):
    scene.remake("dwd", "id int, fee decimal, extra string")
    scene.sync()
    accept(card("dwd"), "dwd")
    assert accepted(scene, "dwd") == [("added", "extra")]
    columns = SampleColumns.of(scene.table("dwd"), ["id", "extra"], DataPolicy(admin_user))
    assert columns == SampleColumns(["id"], [], [], unknown=["extra"])


def test_an_order_that_makes_edges_wrong_is_never_accepted(scene, card):
    scene.remake("dwd", "fee decimal, id int")
    scene.remake("ods", "fee decimal, id int, spare string")
    scene.sync()
    for table in ("ods", "dwd"):
        accept(card(table), table)
    assert (accepted(scene), accepted(scene, "dwd")) == ([("order", "")], [])
    assert "cannot be accepted" in card("dwd").text
    scene.imports(f"{CODE}; create table c (a int, b int, c string); insert into c select * from ods")
    tasks.sweep()
    assert accepted(scene) == []
