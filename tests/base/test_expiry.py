import datetime as dt

from apps.base import expiry
from apps.catalog.models import Table

NOW = dt.datetime(2024, 3, 11, tzinfo=dt.UTC)


def test_zero_days_keeps_everything(settings):
    settings.KEEP_DAYS = 10
    assert expiry.cutoff(NOW) == dt.datetime(2024, 3, 1, tzinfo=dt.UTC)
    settings.KEEP_DAYS = 0
    assert expiry.cutoff(NOW) is None


def test_batches_cover_the_rows_and_spare_one_that_has_changed(db, monkeypatch):
    monkeypatch.setattr(expiry, "BATCH", 2)
    Table.objects.bulk_create(Table(name=f"a.t{number}", retired=number != 3) for number in range(7))
    for batch in expiry.batches(Table.objects.filter(retired=True)):
        Table.objects.filter(name="a.t0").update(retired=False)
        assert batch.count() <= 2
        batch.delete()
    assert sorted(Table.objects.values_list("name", flat=True)) == ["a.t0", "a.t3"]
