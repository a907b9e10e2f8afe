import pytest

from apps.base.bulk import among, values
from apps.catalog.models import Table

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("others", [0, 300_000])  # more than any SQLite takes as values of one query
def test_any_number_of_keys_go_in_one_query(others):
    wanted, _left = (Table.objects.create(name=name) for name in ("shop.a", "shop.b"))
    keys = [*range(2**40, 2**40 + others), wanted.pk]
    assert list(Table.objects.filter(pk__in=among(keys))) == [wanted]


def test_no_keys_match_nothing():
    Table.objects.create(name="shop.a")
    assert not Table.objects.filter(pk__in=among([])).exists()


def test_values_are_those_of_values_list():
    for name in ("shop.a", "007", '["x"]', 'a"\\\n%s 订单😀'):
        Table.objects.create(name=name, pk=2**60 + len(name))
    fields, some = ("pk", "layer", "name", "comment"), Table.objects.exclude(name__contains="%x")
    assert sorted(values(some, *fields)) == sorted(some.values_list(*fields))
    assert values(some.filter(name="other"), "pk") == values(some.filter(pk__in=[]), "pk") == []
