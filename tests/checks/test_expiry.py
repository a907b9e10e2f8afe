import datetime as dt

import pytest
from django.utils import timezone

from apps.alerts import actions, incidents
from apps.alerts.models import Channel, Delivery, Entry, Incident
from apps.checks import tasks
from apps.checks.models import Result
from apps.checks.results.expiry import expire
from lineage.messages import Message
from tests.checks.shop import day

LATER = timezone.now() + dt.timedelta(500)


@pytest.fixture
def shop(shop):
    shop.create("t")
    return shop


def check(shop, rows_by_day):
    """Each partition is dropped afterwards, so only its result can be a baseline."""
    for number, rows in rows_by_day.items():
        shop.load("t", number, rows)
        verdicts = shop.check("t", number)
        shop.session.execute(f"alter table t drop partition (dt='{day(number)}')")
    return verdicts


def kept():
    return sorted((date - day(0)).days for date in Result.objects.values_list("date", flat=True))


def test_old_results_go_as_the_setting_says(shop, settings):
    shop.rules("t", "name: r, kind: row_count, count: {min: 1}")
    check(shop, {1: 1, 43: 1, 44: 1, 100: 1})
    check(shop, {100: 2})
    tasks.expire()
    settings.KEEP_DAYS = 0
    expire(LATER)
    assert kept() == [1, 43, 44, 100, 100]
    settings.KEEP_DAYS = 400
    expire(LATER)
    assert (kept(), Result.objects.first().count) == ([44, 100], 2)


def test_the_next_date_keeps_its_baselines(shop):
    shop.rules("t", "name: r, kind: row_count, learned: true")
    check(shop, dict.fromkeys([1, 51, 58, 65, 72, 106], 20))
    expire(LATER)
    assert 1 not in kept()
    assert check(shop, {107: 1}) == {"r": ("failed", 1)}


def test_a_failure_keeps_its_hold_its_incident_and_its_baseline(shop):
    shop.rules("t", "name: r, kind: row_count, day_over_day: {min: -10}, blocking: true")
    check(shop, {1: 9, 2: 1, 10: 1, 100: 1})
    check(shop, {2: 2})
    incident = Incident.objects.values().get()
    expire(LATER)
    assert (kept(), Incident.objects.values().get()) == ([1, 2, 2, 100], incident)
    assert Result.objects.holding().get().date == day(2)
    assert check(shop, {2: 2}) == {"r": ("failed", 2)}


def test_an_old_date_that_was_rerun_lately_keeps_its_baseline(shop):
    shop.rules("t", "name: r, kind: row_count, day_over_day: {min: -10}")
    check(shop, {1: 9, 2: 9, 10: 1, 100: 1})
    Result.objects.filter(date=day(2)).update(checked_at=LATER)
    expire(LATER)
    assert kept() == [1, 2, 100]


def test_a_mended_failure_goes_with_its_incident_once_its_alerts_have_left(shop):
    Channel.objects.create(name="on-call")
    shop.rules("t", "name: r, kind: row_count, count: {min: 2}")
    check(shop, {1: 1})
    check(shop, {1: 2, 100: 2})
    expire(LATER)
    assert kept() == [1, 1, 100]
    Delivery.objects.update(state="sent")
    expire(LATER)
    assert kept() == [100]
    assert [model.objects.count() for model in (Incident, Entry, Delivery)] == [0, 0, 0]


@pytest.mark.parametrize(("passed", "left"), [("a", "ab"), ("b", "ab"), ("ab", "")])
def test_a_root_and_its_related_incident_stay_while_either_is_open(shop, passed, left):
    for number, cause in enumerate("ab", 1):
        incidents.open_incident(cause, shop.table("t"), day(number), Message("x"), "", timezone.now())
    for cause in passed:
        incidents.resolve_incident(cause, timezone.now())
    expire(LATER)
    assert sorted(Incident.objects.values_list("cause", flat=True)) == list(left)


def test_what_was_resolved_by_hand_stays(shop, admin_user):
    incident = incidents.open_incident("a", shop.table("t"), day(1), Message("x"), "", timezone.now())
    actions.resolve(incident, admin_user, timezone.now(), "it will never come")
    expire(LATER)
    assert Incident.objects.get().dismissed
