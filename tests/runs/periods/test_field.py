import datetime as dt

from django.db.models import Max

from apps.catalog.models import Table
from apps.runs.models import Version
from apps.runs.proposals import history
from lineage.hours import DAY, hours_of
from tests.runs.periods.conftest import LEAP_DAY, hour


def test_the_database_orders_hours_and_days_as_python_does(db):
    table, hourly = (Table.objects.create(name=name) for name in ("w.mixed", "w.hourly"))
    clean = [LEAP_DAY - DAY, hour(0), hour(23), LEAP_DAY, hour(0) + DAY]
    hours = hours_of(hour(22), hour(1) + DAY)
    for each, dates in ((table, clean[::-1]), (hourly, hours)):
        for date in dates:
            Version.objects.create(table=each, date=date, loaded_at=dt.datetime.now(dt.UTC))
    stored = table.versions.order_by("date").values_list("date", flat=True)
    assert list(stored) == clean
    assert list(stored.filter(date__within=(LEAP_DAY, LEAP_DAY))) == clean[1:4]
    assert stored.filter(date__lt=LEAP_DAY).aggregate(last=Max("date")) == {"last": hour(23)}
    assert history.loaded([table, hourly]) == {table.pk: set(clean), hourly.pk: set(hours)}
