from collections import Counter
from itertools import chain
from random import Random

import pytest

from apps.catalog.models import Table
from apps.etl.graph.groups import MOST_GROUPS, MOST_LINES, ROWS, grouped_warehouse
from tests.etl.graph.shop import edge, store_edges, store_shop

pytestmark = pytest.mark.django_db


def grouped(opened=(), folded=(), troubled=(), listed=False):
    return grouped_warehouse(opened, folded, troubled, listed)


def sizes(found):
    return {(group.layer and group.layer.name, group.name): group.count for group in found.groups}


def test_small_layers_start_open_and_are_joined_table_to_table():
    store_shop()
    found = grouped()
    assert sizes(found) == {("ODS", ""): 2, ("DWD", ""): 1, ("DWS", ""): 1, ("DWT", ""): 1, ("ADS", ""): 2}
    assert len(found.lines) == 6  # a table that reads itself has none
    ods, dwd = (group.key for group in found.groups if group.layer.name in ("ODS", "DWD"))
    assert (ods, "", dwd, "shop.dwd_order", 2) in grouped(folded=[ods]).lines


def test_names_stand_in_for_subject_areas_until_one_is_set():
    names = [f"{word}_{n}" for word in ("raw", "mart") for n in range(15)]
    store_edges([edge("lookup.id", f"{name}.id") for name in names])
    Table.objects.filter(name__in=["shop.raw_0", "shop.raw_1"]).update(retired=True)
    assert sizes(grouped()) == {(None, "raw_*"): 13, (None, "mart_*"): 15, (None, "Other tables"): 1}

    Table.objects.filter(name="shop.raw_2").update(subject_area="Trade")
    Table.objects.filter(name="shop.raw_3").update(subject_area="trade")
    assert sizes(grouped()) == {(None, "trade"): 2, (None, "No subject area"): 27}


def test_an_open_group_shows_its_troubled_tables_and_then_the_most_read():
    store_edges([edge("ods_hub.id", f"dwd_{n}.id") for n in range(40)] + [edge("dwd_8.id", "ads_top.id")])
    [key] = (group.key for group in grouped().groups if group.count == 40)
    for listed, count in ((False, ROWS), (True, 40)):
        [group] = (each for each in grouped([key], (), ["shop.dwd_9"], listed).groups if each.open)
        assert [each.name for each in group.tables[:3]] == ["shop.dwd_9", "shop.dwd_8", "shop.dwd_0"]
        assert (len(group.tables), group.troubled) == (count, ["shop.dwd_9"])


def test_every_line_stands_for_just_the_pairs_of_tables_that_have_edges(django_assert_num_queries):
    random = Random(1)
    names = [f"{layer}_s{n % 12}_{n}" for layer in ("ods", "dwd", "ads") for n in range(40)]
    pairs = {tuple(random.sample(names, 2)) for _ in range(300)}
    store_edges([edge(f"{source}.id", f"{target}.id") for source, target in sorted(pairs)])
    with django_assert_num_queries(3):
        keys = [group.key for group in grouped().groups]
    found = grouped(opened=keys[:2])

    ends = {
        each.name.removeprefix("shop."): (group.key, each.name if group.open else "")
        for group in found.groups
        for each in group.members
    }
    real = Counter((*ends[one], *ends[other]) for one, other in pairs if ends[one] != ends[other])
    assert (len(keys), sorted(ends)) == (3 * MOST_GROUPS, sorted(set(chain(*pairs))))
    assert all(real[line[:4]] == line.pairs for line in found.lines)
    assert len(found.lines) + found.left_out == len(real)
    assert sum(not (line.source_table or line.target_table) for line in found.lines) == MOST_LINES
    assert {line[:2] for line in found.lines} == {each[:2] for each in real}
