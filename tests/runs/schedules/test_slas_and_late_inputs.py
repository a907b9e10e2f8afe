import datetime as dt

import pytest
from django.utils import timezone

from apps.alerts.models import Incident
from apps.runs import plans
from apps.runs.external import late_inputs
from apps.runs.models import Readiness, Timing
from apps.runs.plans import foreground
from apps.runs.presentation.table_states import table_states
from apps.runs.schedules import slas
from apps.warehouses.embedded import put_file
from lineage.model import Mode
from tests.runs.schedules.conftest import at, start_due, unresolved
from tests.runs.shop import D1

pytestmark = pytest.mark.slow


@pytest.fixture
def watch(shop, schedule, monkeypatch):
    """Moves the clock, and checks late inputs and SLAs as the periodic task would."""

    def watch(now):
        monkeypatch.setattr(timezone, "now", lambda: now)
        late_inputs.watch(shop.warehouse, now)
        slas.watch(shop.warehouse, now)
        return unresolved()

    watch(at(2, 2))
    return watch


def expect(shop, *names):
    for name in names:
        Timing.objects.create(table=shop.table(name), sla_time=dt.time(6), judged_until=at(1, 12))


def on_time():
    return list(Readiness.objects.order_by("pk").values_list("on_time", flat=True))


def test_a_late_partition_has_one_incident_until_it_arrives(shop, watch):
    expect(shop, "ods_order", "ads_top")
    plan = foreground.drive(start_due(at(2, 2)))
    assert watch(at(2, 3, 59)) == []
    assert watch(at(2, 4)) == watch(at(2, 7)) == ["shop.ods_order has not arrived for 2024-03-01"]
    assert shop.latest("dwd_order", D1).incident == Incident.objects.get()
    foreground.drive(plan)
    assert shop.latest("dwd_order", D1).incident == Incident.objects.get()
    late = {each.table: each.url for each in table_states(D1) if each.state == "late"}
    assert late == dict.fromkeys(
        ["shop.ads_top", "shop.ods_order"], Incident.objects.get().get_absolute_url()
    )
    assert late_inputs.late_on(D1) == [("shop.ods_order", D1, Incident.objects.get().pk)]

    shop.deliver_days(D1)
    assert watch(at(2, 8)) == []
    foreground.drive(plan)

    assert watch(at(2, 9)) == []
    assert on_time() == [False, False]
    assert Incident.objects.count() == 1


def test_a_tables_own_deadline_holds_and_outlives_a_cancel(shop, watch):
    Timing.objects.create(table=shop.table("ods_order"), deadline=10, judged_until=at(1, 12))
    plan = foreground.drive(start_due(at(2, 2)))
    assert len(watch(at(2, 2, 10))) == 1
    plans.cancel(plan, None, at(2, 3))
    assert len(watch(at(2, 3))) == 1
    shop.deliver_days(D1)
    assert watch(at(2, 4)) == []


def test_tables_ready_in_time_are_recorded_so(shop, watch):
    expect(shop, "ods_order", "dwd_order", "ads_top")
    shop.rule("dwd_order")
    shop.deliver_days(D1)
    foreground.drive(start_due(at(2, 2)))
    assert watch(at(2, 6)) == []
    assert on_time() == [True, True, True]


def test_of_a_slow_chain_only_the_first_late_table_has_an_incident(shop, watch):
    expect(shop, "ads_top", "dwt_total")
    shop.deliver_days(D1)
    plan = start_due(at(2, 2))
    assert watch(at(2, 5, 59)) == []
    assert watch(at(2, 6)) == ["shop.dwt_total missed its SLA for 2024-03-01"]
    foreground.drive(plan)
    assert watch(at(2, 7)) == []
    assert on_time() == [False, False]


@pytest.mark.parametrize("fault", ["rule", "sql"])
def test_tables_behind_a_fault_share_its_incident(shop, watch, fault):
    expect(shop, "dwd_order", "ads_top")
    shop.deliver(D1, ("ann", 1), ("ann", 1))
    shop.rule("dwd_order") if fault == "rule" else shop.change("dwd_order", "select nothing from nowhere")
    foreground.drive(start_due(at(2, 2)))

    assert len(watch(at(2, 6))) == 1
    assert {record.incident for record in Readiness.objects.all()} == {Incident.objects.get()}
    assert on_time() == [False, False]


def test_a_table_that_stays_unloaded_has_one_incident(shop, watch):
    expect(shop, "ads_top")
    assert len(watch(at(4, 7))) == 1
    assert on_time() == [False] * 3
    slas.stop_expecting(Timing.objects.get(), at(4, 8))
    assert not unresolved()


def test_late_files_have_an_incident_until_they_are_loaded(shop, watch):
    path = "/origin/orders/${date}"
    load = f"load data inpath '{path}' overwrite into table ods_order partition (dt='${{date}}')"
    shop.jobs = {"ods_order": shop.job("ods_order", Mode.FILES, {}, load, path=path)}
    shop.store()
    plan = foreground.drive(start_due(at(2, 2)))
    assert watch(at(2, 4)) == ["shop.ods_order has not arrived for 2024-03-01"]

    put_file(shop.warehouse, f"/origin/orders/{D1}/orders", b"ann\x011\n")
    foreground.drive(plan)

    assert watch(at(2, 5)) == []
