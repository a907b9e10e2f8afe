import uuid

from apps.accounts.models import AuditEntry
from apps.checks.models import Rule
from apps.runs.models import Plan
from apps.runs.plans import foreground
from tests.runs.shop import D1, D2

VOLUME = {"name": "volume", "kind": "row_count", "count": {"min": 1}}


def test_a_table_changes_only_in_the_fields_given(shop, api):
    address = "/api/v1/tables/shop.dwd_order/"
    api.patch(address, {"owner": "steward", "description": "订单", "tags": ["Core", "old"]})

    table = api.patch(address, {"tags": ["core", "new"]}).json()

    assert (table["owner"], table["description"], table["tags"]) == ("steward", "订单", ["core", "new"])
    assert api.get("/api/v1/tables/?tag=new").json()["results"] == [table]
    assert list(api.patch(address, {"owner": "nobody", "tags": ["x" * 51]}).data["fields"]) == [
        "owner",
        "tags",
    ]


def test_a_rule_is_made_changed_and_deleted(shop, api):
    made = api.post("/api/v1/rules/", {"table": "dwd_order", "definition": VOLUME})
    address = f"/api/v1/rules/{made.data['id']}/"
    assert (made.status_code, made.data["definition"]) == (201, VOLUME)
    assert "name" in api.post("/api/v1/rules/", {"table": "dwd_order", "definition": VOLUME}).data["fields"]

    assert api.put(address, {"definition": VOLUME | {"blocking": True}}).data["blocking"]
    assert "where" in api.put(address, {"definition": VOLUME | {"where": "feee > 0"}}).data["fields"]

    assert (api.delete(address).status_code, Rule.objects.count()) == (204, 0)
    assert AuditEntry.objects.filter(via="api").count() == 3


def test_a_previewed_plan_starts_once_and_can_be_cancelled(shop, api):
    shop.deliver_days(D1, D2)
    foreground.load(D1, D2)
    ask = {"table": "ods_order", "date": D2}
    preview = api.get("/api/v1/plans/preview/", ask).json()
    assert "restore" in {step["action"] for step in preview["steps"]}
    assert api.post("/api/v1/plans/", ask | {"fingerprint": "another"}).status_code == 409

    ask |= {"fingerprint": preview["fingerprint"], "key": uuid.uuid4()}
    plan, again = (api.post("/api/v1/plans/", ask).json() for _ in range(2))

    assert (plan, Plan.objects.count()) == (again, 2)
    assert api.get("/api/v1/runs/", {"plan": plan["id"]}).data["count"] == len(preview["steps"])
    assert api.post(f"/api/v1/plans/{plan['id']}/cancel/").data["state"] == "cancelled"


def test_a_refused_plan_starts_only_as_its_safe_part(shop, api):
    shop.deliver_days(D1)
    shop.sql(shop.tables["dwt_total"].ddl, "insert into table dwt_total select 'old', 5")

    refused = api.post("/api/v1/plans/", {"date": D1})

    assert (refused.status_code, "which date it is loaded through" in refused.data["detail"]) == (409, True)
    assert "shop.dwt_total" in api.post("/api/v1/plans/", {"date": D1, "safe_part": True}).data["left_wrong"]


def test_a_mistyped_year_does_not_load_every_date_since(shop, api):
    shop.deliver_days(D1)
    foreground.load(D1)

    refused = api.post("/api/v1/plans/", {"date": D1.replace(year=2022), "safe_part": True})

    assert (refused.status_code, Plan.objects.count()) == (400, 1)
    assert "never loaded" in refused.data["detail"]
