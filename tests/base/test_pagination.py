import weakref

from apps.base.pagination import page_of


class Rows(list):
    pass


def test_a_page_knows_its_place_and_keeps_no_other_rows(rf):
    rows = Rows(range(120))
    kept = weakref.ref(rows)
    page = page_of(rf.get("/?page=2"), rows)
    del rows

    assert kept() is None
    assert list(page) == list(range(50, 100))
    assert (page.start_index(), page.end_index(), page.paginator.count) == (51, 100, 120)
    assert (page.previous_page_number(), page.next_page_number()) == (1, 3)
