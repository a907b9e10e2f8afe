"""Only an admin moves a table to where more grants reach it."""

import pytest
from django.test import Client
from django.utils import timezone

from apps.accounts import tokens
from apps.accounts.models import AuditEntry
from apps.catalog.definitions import define
from apps.catalog.models import Grant, Layer, Table
from apps.checks.rules.tables import TableFinder
from apps.etl.imports.storage import store
from apps.sensitivity.policy import DataPolicy
from apps.sync import syncs
from apps.warehouses.connections import connect
from apps.warehouses.models import Warehouse
from lineage import model
from lineage.messages import InputError
from tests.accounts.people import person
from tests.catalog.test_registration import paste, submit
from tests.etl.repositories import repository, table

pytestmark = pytest.mark.django_db
ORDERS, DETAIL = "shop.ods_order", "shop.dwd_order"
ID = [{"name": "id", "type": "int"}]


@pytest.fixture(autouse=True)
def warehouse(db):
    made = Warehouse.objects.create(name="main", url="embedded://")
    define(
        [
            (Table(name=name), model.Table(name, columns=[model.Column("id", "int")]))
            for name in (ORDERS, DETAIL)
        ]
    )
    return made


@pytest.fixture
def steward(client):
    user = person("steward")
    client.force_login(user)
    return user


def layer(name):
    return Layer.objects.get(name=name)


def grant(user, scope, column="", sensitive=False):
    where = (
        {"table": Table.objects.get(name=scope)}
        if "." in scope
        else {}
        if scope == "*"
        else {"layer": layer(scope)}
    )
    return Grant.objects.create(user=user, column=column, sensitive=sensitive, **where)


def sees(user, name):
    return DataPolicy(user).sees_some(Table.objects.get(name=name))


def edit(client, name, /, **changes):
    return submit(client, f"/tables/{name}/edit/", **changes)


def edit_layers(client, revoke=(), **changes):
    """`changes` has fields for each layer by its name, and for a new one under NEW."""
    forms = client.get("/tables/layers/").context["forms"]
    data = {field.html_name: field.value() for form in (forms.management_form, *forms) for field in form}
    for form in forms:
        data |= {
            form.add_prefix(key): value for key, value in changes.get(form.instance.name or "NEW", {}).items()
        }
    return client.post(
        "/tables/layers/",
        {key: value for key, value in data.items() if value is not None} | {"revoke": revoke},
    )


def stored():
    return [list(each.objects.values()) for each in (Layer, Table, Grant, AuditEntry)]


def both_match():
    """The table's name then says ODS and DWD equally, so their order decides."""
    Layer.objects.filter(name="DWD").update(patterns="dwd_* ods_*")


WAYS = {
    "form": (None, lambda client: edit(client, ORDERS, layer=layer("DWD").pk, description="x")),
    "pattern added": (None, lambda client: edit_layers(client, DWD={"patterns": "dwd_* ods_order"})),
    "pattern removed": (both_match, lambda client: edit_layers(client, ODS={"patterns": ""})),
    "order": (both_match, lambda client: edit_layers(client, ODS={"position": 9})),
    "layer deleted": (both_match, lambda client: edit_layers(client, ODS={"DELETE": "on"})),
}


@pytest.mark.parametrize("way", WAYS)
def test_only_an_admin_moves_a_table_into_a_granted_layer(client, steward, admin_client, way):
    prepare, move = WAYS[way]
    if prepare:
        prepare()
    grant(steward, "DWD")
    before = stored()
    assert f"Only an admin can move {ORDERS} to the layer DWD: its data grants" in move(client).text
    assert (stored(), sees(steward, ORDERS)) == (before, False)
    move(admin_client)
    assert sees(steward, ORDERS)


@pytest.mark.parametrize(
    "undo",
    [lambda client: edit(client, DETAIL, layer=""), lambda client: edit_layers(client, ADS={"DELETE": "on"})],
    ids=["cleared", "its layer deleted"],
)
def test_a_table_does_not_fall_back_into_a_granted_layer(client, steward, undo):
    Table.objects.filter(name=DETAIL).update(layer=layer("ADS"), layer_chosen=True)
    grant(steward, "DWD")
    assert f"Only an admin can move {DETAIL}" in undo(client).text
    assert not sees(steward, DETAIL)


@pytest.mark.parametrize(
    ("role", "grants", "allowed"),
    [
        ("viewer", [], True),
        ("viewer", [("ODS",)], True),
        ("viewer", [("DWD",)], False),
        ("viewer", [("DWD",), ("ODS",)], True),
        ("viewer", [("DWD",), ("*",)], True),
        ("viewer", [("DWD",), (ORDERS,)], True),
        ("viewer", [("DWD",), (ORDERS, "id")], False),
        ("viewer", [("DWD", "", True), ("*",)], False),
        ("viewer", [("DWD", "", True), ("ODS", "", True)], True),
        ("admin", [("DWD",)], True),
        ("admin", [("DWD", "", True)], False),
    ],
)
def test_a_steward_may_make_a_move_that_shows_nobody_more(client, steward, role, grants, allowed):
    grant(steward, "ODS", sensitive=True)  # which is no excuse for what another would gain
    other = person(role)
    for each in grants:
        grant(other, *each)
    edit(client, ORDERS, layer=layer("DWD").pk)
    assert Table.objects.get(name=ORDERS).layer.name == ("DWD" if allowed else "ODS")


def test_names_and_new_layers_carry_no_grants(client, steward):
    grant(steward, "DWD")
    assert "0 tables moved" in edit_layers(client, DWD={"name": "OLD", "retention_days": 9}).text
    assert "1 table moved" in edit_layers(client, NEW={"name": "DWD", "patterns": "ods_order"}).text
    assert (sees(steward, ORDERS), sees(steward, DETAIL)) == (False, True)


def test_a_steward_lays_no_pattern_in_wait(client, steward):
    grant(steward, "DWD")
    assert "could then land in DWD" in edit_layers(client, DWD={"patterns": "dwd_* pay_*"}).text
    assert "pay_*" not in layer("DWD").patterns
    assert "Saved." in edit_layers(client, DWD={"patterns": "dwd_*"}, ADS={"patterns": "pay_*"}).text


@pytest.mark.parametrize("change", [{"patterns": "ods_order"}, {"position": 9}, {"DELETE": "on"}])
def test_a_steward_does_not_steer_later_tables_into_a_granted_layer(client, steward, admin_client, change):
    Layer.objects.filter(name="ODS").update(patterns="ods_order pay_*")
    Layer.objects.filter(name="DWD").update(patterns="dwd_* pay_*")
    grant(steward, "DWD")
    before = stored()
    assert "could then land in DWD" in edit_layers(client, ODS=change).text
    assert stored() == before
    grant(steward, "*")
    assert "Saved." in edit_layers(client, ODS=change).text


def test_a_steward_may_change_patterns_that_cannot_meet_a_granted_layers(client, steward):
    Layer.objects.filter(name="ODS").update(patterns="ods_* stg_*")
    Layer.objects.filter(name="DWD").update(patterns="dwd_*")
    grant(steward, "DWD")
    assert "Saved." in edit_layers(client, ODS={"patterns": "ods_*", "position": 9}).text


def test_moves_are_logged_as_the_person_who_made_them(client, steward, warehouse):
    other = Warehouse.objects.create(name="other", url="embedded://")
    edit(client, DETAIL, warehouse=other.pk, move_from=warehouse.pk)
    edit_layers(client, ADS={"patterns": "ods_order"})
    assert [(each.via, each.who, str(each.what).splitlines()[-1]) for each in AuditEntry.objects.all()] == [
        ("page", "steward", f"Layer: ODS → ADS ({ORDERS})"),
        ("page", "steward", "Warehouse: main → other"),
    ]


def test_bulk_edit_and_the_api_move_nothing(client, steward):
    grant(steward, "DWD")
    client.post(f"/tables/edit/?table={ORDERS}", {"count": 1, "add_tags": "x", "layer": layer("DWD").pk})
    headers = {"Authorization": f"Bearer {tokens.issue(steward, 'ci')}"}
    for change in ({"layer": "DWD"}, {"warehouse": "other"}, {"name": "shop.dwd_x"}):
        answer = Client().patch(f"/api/v1/tables/{ORDERS}/", change, "application/json", headers=headers)
        assert answer.status_code == 400
    edit(client, DETAIL, name="hr.pay")
    assert (Table.objects.get(name=ORDERS).tags.count(), sees(steward, ORDERS)) == (1, False)
    assert not Table.objects.filter(name="hr.pay").exists()


@pytest.mark.parametrize("placed", [True, False])
@pytest.mark.parametrize(("scope", "allowed"), [("DWD", False), (DETAIL, False), ("*", True), ("ODS", True)])
def test_a_granted_table_is_not_pointed_at_another_warehouse(
    client, steward, warehouse, scope, allowed, placed
):
    other = Warehouse.objects.create(name="other", url="embedded://")
    if not placed:
        Table.objects.update(warehouse=None)
    grant(steward, scope)
    answer = edit(client, DETAIL, warehouse=other.pk, move_from=warehouse.pk)
    assert (Table.objects.get(name=DETAIL).warehouse == other) == allowed
    assert (f"Only an admin can move {DETAIL} to the warehouse other" in answer.text) != allowed


def test_an_import_moves_a_granted_table_only_for_an_admin(steward, warehouse, admin_user):
    other = Warehouse.objects.create(name="other", url="embedded://")
    grant(steward, "DWD")
    code = repository([table(DETAIL, "id")])
    with pytest.raises(InputError, match="Only an admin can move"):
        store(code, "etl", other, move_from=warehouse, author=person("viewer", may_change_sql=True))
    store(code, "etl", other, move_from=warehouse, author=admin_user)
    assert Table.objects.get(name=DETAIL).warehouse == other


def test_a_table_is_not_registered_into_a_granted_layer(client, steward):
    grant(steward, "DWD")
    assert (
        "Only an admin can move hr.pay"
        in submit(client, "/tables/new/", ID, name="hr.pay", layer=layer("DWD").pk).text
    )
    assert not Table.objects.filter(name="hr.pay").exists()


def by_sync(client, user):
    syncs.run(syncs.request(Warehouse.objects.get(), timezone.now(), ["hr"])[0].pk)


def by_rule(client, user):
    named = TableFinder()
    named.find("hr.dwd_pay")
    named.save()


ARRIVALS = {
    "form": lambda client, user: submit(client, "/tables/new/", ID, name="hr.dwd_pay"),
    "paste": lambda client, user: paste(client, "create table hr.dwd_pay (id int)"),
    "import": lambda client, user: store(repository([table("hr.dwd_pay", "id")]), "hr", author=user),
    "sync": by_sync,
    "rule": by_rule,
}


@pytest.mark.parametrize("way", ARRIVALS)
def test_a_new_table_in_a_granted_layer_awaits_an_admin(client, admin_client, warehouse, way):
    user = person("steward", may_change_sql=True)
    client.force_login(user)
    grant(user, "DWD")
    if way in ("sync", "rule"):
        with connect(warehouse) as session:
            session.execute("create database hr")
            session.execute("create table hr.dwd_pay (id int)")
    ARRIVALS[way](client, user)
    assert (Table.objects.get(name="hr.dwd_pay").layer.name, sees(user, "hr.dwd_pay")) == ("DWD", False)
    assert 'value="hr.dwd_pay"' in admin_client.get("/grants/").text
    admin_client.post("/grants/reach/", {"table": "hr.dwd_pay"})
    assert sees(user, "hr.dwd_pay")
    assert str(AuditEntry.objects.first().what) == "Let the grants of DWD reach hr.dwd_pay"


@pytest.mark.parametrize("way", ["form", "paste", "import"])
def test_an_admins_new_table_does_not_wait(admin_client, admin_user, steward, way):
    grant(steward, "DWD")
    ARRIVALS[way](admin_client, admin_user)
    assert sees(steward, "hr.dwd_pay")


def test_a_steward_cannot_end_the_wait(client, steward):
    grant(steward, "DWD")
    ARRIVALS["form"](client, steward)
    assert "until an admin lets them" in client.get("/tables/hr.dwd_pay/").text
    for chosen in (layer("DWD").pk, "", layer("ADS").pk, layer("DWD").pk, ""):
        edit(client, "hr.dwd_pay", layer=chosen)
        assert not sees(steward, "hr.dwd_pay")
    assert Table.objects.get(name="hr.dwd_pay").layer.name == "ADS"


def test_deleting_a_layer_says_which_grants_go(client, steward, admin_client):
    first, delete = grant(steward, "DWD"), {"DWD": {"DELETE": "on"}}
    assert "Only an admin can delete DWD" in edit_layers(client, [first.pk], **delete).text
    assert "<b>steward</b> · DWD" in edit_layers(admin_client, **delete).text
    second = grant(person("viewer"), "DWD")
    assert "<b>viewer</b> · DWD" in edit_layers(admin_client, [first.pk], **delete).text
    assert (Grant.objects.count(), AuditEntry.objects.count()) == (2, 0)
    edit_layers(admin_client, [first.pk, second.pk], **delete)
    assert not Layer.objects.filter(name="DWD").exists()
    assert {str(entry.what) for entry in AuditEntry.objects.all()} >= {
        f"Took back the grant of DWD from {name}" for name in ("steward", "viewer")
    }


def test_a_table_with_a_grant_is_not_cleared_away(steward):
    store(repository([table("hr.granted", "id"), table("hr.other", "id")]), "hr")
    grant(steward, "hr.granted")
    store(repository([]), "hr")
    assert [each.name for each in Table.objects.filter(name__startswith="hr.")] == ["hr.granted"]
    assert sees(steward, "hr.granted")


def test_a_grant_is_logged_only_when_it_changes(admin_client, steward):
    for sensitive in (False, False, True, True, False):
        admin_client.post("/grants/", {"user": "steward", "layer": "DWD", "sensitive": sensitive})
    assert (Grant.objects.get().sensitive, AuditEntry.objects.count()) == (False, 3)
