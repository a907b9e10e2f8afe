"""Rules neither probe a sensitive column, nor go on showing one that has become so."""

from dataclasses import replace

import pytest
from django.utils import timezone

from apps.catalog.models import Column, Grant, Table
from apps.checks.models import BackgroundQuery, Result, Rule
from apps.etl.imports.storage import store
from apps.sensitivity import reads
from apps.sensitivity.decisions import decide
from apps.sensitivity.policy import DataPolicy
from apps.warehouses.session import Description, ExecutionError
from lineage import model
from lineage.repository import read
from quality.masking import masked_name
from tests.checks.conftest import either, shop  # noqa: F401
from tests.checks.test_guard import register
from tests.sensitivity.test_pages import PHONE, steward  # noqa: F401


def imported(client, rule, table="ods_user"):
    text = f"table: shop.{table}\nrules:\n- {{{rule}, count: {{max: 0}}}}"
    return client.post("/rules/import/", {"text": text}).text


def confirm(name):
    decide(Column.objects.filter(name=name), "sensitive", None, timezone.now())


@pytest.mark.parametrize(
    ("table", "rule", "allowed"),
    [
        (
            "ods_user",
            "columns: [phone], other: codes, other_columns: [code], other_where: code = '138'",
            False,
        ),
        ("ods_user", "columns: [phone], other: codes, other_columns: [code]", False),
        ("codes", "columns: [code], other: ods_user, other_columns: [phone], where: code = '138'", False),
        ("codes", "columns: [id], other: ods_user, other_where: phone like '1%'", False),
        ("ods_user", "columns: [phone], other: ods_user, other_where: id = 7", False),
        ("ods_user", "columns: [phone], other: ods_user", True),
        ("ods_user", "columns: [id], other: codes, other_where: code = '138'", True),
    ],
)
def test_a_reference_cannot_compare_a_guess_with_a_value(steward, shop, client, table, rule, allowed):  # noqa: F811
    shop.create("codes", "id int, code string")
    answer = imported(client, f"name: n, kind: references, {rule}", table)
    assert ("is sensitive" in answer, Rule.objects.exists()) == (not allowed, allowed)


def test_a_probe_is_refused_by_api_by_trial_and_by_a_date_column(steward, shop, client):  # noqa: F811
    probe = {"name": "n", "kind": "row_count", "where": "phone like '1%'"}
    written = {"table": "ods_user", "definition": {**probe, "count": {"min": 1}}}
    assert "is sensitive" in client.post("/api/v1/rules/", written, content_type="application/json").text
    trial = f"/rules/trial/{shop.table('ods_user').pk}/"
    for shape in [{"low": "1"}, {"shape": "list", "values": "1"}, {"shape": "pattern", "pattern": "1.*"}]:
        form = {"kind": "value_range", "columns": "phone", "shape": "range", "count_min": "1", **shape}
        assert "is sensitive" in client.post(trial, form).text
    shop.create("staff", "id int, born string", dated=False)
    shop.rules("staff", "name: any, kind: row_count, count: {min: 1}", head="date_column: born")
    confirm("born")
    assert "is sensitive" in imported(client, "name: n, kind: row_count, where: id = 7", "staff")
    assert "is sensitive" in imported(client, "name: n, kind: cross_table, other: staff, other_where: id = 7")
    assert (Rule.objects.count(), BackgroundQuery.objects.count()) == (1, 0)


def test_hidden_text_survives_every_way_of_editing(steward, shop, client):  # noqa: F811
    shop.rules("ods_user", "name: in Wuxi, kind: row_count, where: town = 'Wuxi', count: {min: 1}")
    shop.rules("ods_user", "name: any, kind: row_count, count: {min: 1}")
    confirm("town")
    rule = Rule.objects.first()
    address, plain = f"/api/v1/rules/{rule.pk}/", {"name": "x", "kind": "row_count"}

    exported, given = client.get("/rules/export/").text, client.get(address).json()["definition"]
    assert exported.startswith("# “in •••” of shop.ods_user is left out.")
    assert client.post("/rules/import/", {"text": exported}).status_code == 302
    assert given == {"name": "in •••", "kind": "row_count", "where": "•••", "count": {"min": 1}}
    for definition in (given, {**plain, "count": {"min": 2}}):
        assert client.put(address, {"definition": definition}, "application/json").status_code == 400
    assert "You cannot change this rule" in imported(client, "name: in Wuxi, kind: row_count")
    page = client.post(f"/rules/{rule.pk}/edit/", {**plain, "count_min": "2"}, follow=True).text
    assert ("You cannot change this rule" in page, "Wuxi" in page) == (True, False)
    assert list(client.get("/rules/?q=Wux").context["rows"]) == []
    assert Rule.objects.get(pk=rule.pk).written == rule.written

    Grant.objects.create(user=steward, sensitive=True)
    assert "town = 'Wuxi'" in client.get("/rules/export/").text
    assert len(client.get("/rules/?q=Wux").context["rows"]) == 1


@pytest.mark.parametrize(
    "rule",
    [
        "kind: value_range, columns: [town], must: $1 <> 'Wuxi'",
        "kind: sql, query: select id from ods_user where town = 'Wuxi'",
        "kind: metric, value: count(case when town = 'Wuxi' then 1 end)",
        "kind: references, columns: [town], other: codes, other_columns: [code], other_where: code <> 'Wuxi'",
    ],
)
def test_a_result_keeps_its_old_text_hidden_after_an_edit(steward, shop, client, rule):  # noqa: F811
    shop.create("codes", "code string")
    shop.rules(
        "ods_user", f"name: n, {rule}, count: {{max: 0}}", "name: any, kind: row_count, count: {min: 1}"
    )
    shop.check("ods_user", 1)
    addresses = [each.get_absolute_url() for each in Result.objects.all()] + ["/api/v1/results/"]
    assert "Wuxi" in client.get("/api/v1/results/").text
    shop.rules("ods_user", "name: n, kind: row_count, count: {min: 1}")
    confirm("town")
    assert [each for each in addresses if "Wuxi" in client.get(each).text] == []


@pytest.mark.parametrize(
    ("name", "must", "masked"),
    [
        ("not 张三 or 13800001111", "$1 not in ('张三', 13800001111)", "not ••• or •••"),
        ("排除13800001111的", "$1 <> '13800001111'", "排除•••的"),
        ("starts with 138", "$1 like '138%'", "starts with •••"),
        ("valid mail", "$1 rlike '[a-z]+@'", "valid mail"),
    ],
)
def test_a_name_loses_only_the_values(name, must, masked):
    assert masked_name(name, {"must": must}) == masked


def test_rules_and_previews_go_by_a_views_present_definition(either, admin_client):  # noqa: F811
    either.create("users", "id int, phone string, town string", dated=False)
    either.load("users", None, [(None, PHONE, "Wuxi")])
    view = register(f"{either.database}.v", "id", "place", kind="view")
    either.rules(
        "v",
        "name: probe, kind: row_count, where: place like 'W%', count: {min: 1}",
        "name: ids, kind: nulls, columns: [id], count: {max: 0}",
    )
    for place, probe, value in [("town", ("passed", 1), "Wuxi"), ("concat('W', phone)", ("error", None), "")]:
        either.session.execute("drop view if exists v")
        either.session.execute(f"create view v as select id, {place} as place from users")
        assert either.check("v", 1) == {"probe": probe, "ids": ("failed", 1)}
        sample = f"{Result.objects.current().get(rule__name='ids').get_absolute_url()}sample/"
        for page in (admin_client.post(each).text for each in (sample, f"/preview/{view}/")):
            assert ("NULL" in page, value in page, PHONE in page) == (True, True, False)


def test_a_figure_is_hidden_once_the_column_behind_its_view_is_sensitive(steward, shop, client):  # noqa: F811
    shop.create("pay", "fee int")
    shop.load("pay", 1, [(987,)])
    shop.session.execute("create view v as select fee as n from pay")
    register("shop.v", "n", kind="view")
    shop.rules("v", "name: top, kind: metric, value: max(n), count: {max: 1}")
    shop.check("v", 1)
    assert client.get("/api/v1/results/").json()["results"][0]["count"] == 987
    confirm("fee")
    assert client.get("/api/v1/results/").json()["results"][0]["count"] is None


def test_masked_holds_only_while_the_view_is_the_one_in_the_catalog(steward, shop, admin_client, tmp_path):  # noqa: F811
    create = "create view v as select id, {} as contact from ods_user"
    ddl = "create table ods_user (id int, phone string, town string) partitioned by (dt string);"
    (tmp_path / "v.sql").write_text(ddl + create.format("substr(phone, 1, 5)"))
    shop.session.execute(create.format("substr(phone, 1, 5)"))
    store(read(tmp_path, "shop"), "etl")
    decide(Table.objects.get(name="shop.v").columns.filter(name="contact"), "masked", steward, timezone.now())
    assert PHONE[:5] in admin_client.post("/preview/shop.v/").text
    shop.session.execute("drop view v")
    shop.session.execute(create.format("phone"))
    assert PHONE[:5] not in admin_client.post("/preview/shop.v/").text


HIVES = "select `ods_user`.`id`, {} as `contact` from `shop`.`ods_user`"  # as Hive rewrites a view


@pytest.mark.parametrize(
    ("inner", "outer", "outcome"),
    [
        (
            HIVES.format("SUBSTR(`ods_user`.`phone`, 1, 5)") + " where `ods_user`.`id` > 0",
            "contact",
            "passed",
        ),
        (HIVES.format("substr(`ods_user`.`phone`, 1, 11)") + " where id > 0", "contact", "error"),
        (HIVES.format("substr(`ods_user`.`phone`, 1, 5)") + " where id > 1", "contact", "error"),
        (
            HIVES.format("substr(`ods_user`.`phone`, 1, 5)") + " where id > 0",
            "concat(contact, phone)",
            "error",
        ),
    ],
)
def test_masked_outlasts_a_rewriting_of_the_views_text(steward, shop, tmp_path, inner, outer, outcome):  # noqa: F811
    (tmp_path / "v.sql").write_text("""
        create table ods_user (id int, phone string, town string) partitioned by (dt string);
        create view v as select id, substr(phone, 1, 5) contact from ods_user where id > 0;
        create view w as select contact from v join ods_user u on u.id = v.id""")
    store(read(tmp_path, "shop"), "etl")
    decide(shop.table("v").columns.filter(name="contact"), "masked", steward, timezone.now())
    shop.session.execute(f"create view v as {inner}")
    shop.session.execute(
        f"create view w as select {outer} as `contact` "
        "from `shop`.`v` join `shop`.`ods_user` `u` on `u`.`id` = `v`.`id`"
    )
    shop.rules("w", "name: probe, kind: row_count, where: contact <> '', count: {min: 0}")
    assert shop.check("w", 1)["probe"][0] == outcome


def test_an_error_while_a_rule_is_prepared_is_hidden_too(steward, shop, client, monkeypatch):  # noqa: F811
    def partitions(table):
        raise ExecutionError(f"For input string: {PHONE}")

    monkeypatch.setattr(shop, "partitions", partitions)
    shop.rules("ods_user", "name: any, kind: row_count, count: {min: 1}")
    assert shop.check("ods_user", 1) == {"any": ("error", None)}
    assert PHONE in Result.objects.get().evidence
    assert PHONE not in client.get(Result.objects.get().get_absolute_url()).text
    assert PHONE not in client.get("/api/v1/results/").text


def test_a_view_may_call_a_function_that_queries_may_not(steward, shop, monkeypatch):  # noqa: F811
    script = "create view v as select my_udf(phone) as a, my_udf(town) as b, count(*) as c from ods_user"
    script += " group by phone, town"
    described = Description([model.Column(name) for name in "abc"], view=script)
    describe = shop.session.describe
    monkeypatch.setattr(
        shop.session, "describe", lambda name: described if name == "shop.v" else describe(name)
    )
    view, policy = register("shop.v", "a", "b", "c", kind="view"), DataPolicy(None)
    assert ("shop.ods_user", "phone") in reads.record([view.name], policy, shop.session)
    assert [policy.sensitive(view, name) for name in "abc"] == [True, False, False]

    described, policy = replace(described, view="create view v as what?"), DataPolicy(None)
    assert policy.barred_in(reads.record([view.name], policy, shop.session))
    assert [policy.sensitive(view, name) for name in "abc"] == [True, True, True]
