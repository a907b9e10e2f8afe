"""A report's chart adds only what can be added."""

import datetime as dt

import pytest

from apps.catalog.models import Column, Table
from apps.etl.imports.storage import store
from apps.overview import grain, previews
from apps.overview.measures import Measures
from apps.sensitivity.decisions import decide
from apps.warehouses.models import Warehouse
from lineage.hours import Hour
from lineage.repository import read
from tests.checks.conftest import either, shop  # noqa: F401
from tests.checks.shop import day

FORMULAS = {
    "cast(nvl(sum(fee), 0) as decimal(9,2))": True,
    "sum(if(paid = 1, fee * items, 0))": True,
    "sum(case when paid = 1 then fee end)": True,
    "count(distinct buyer)": False,
    "count(*)": False,
    "sum(if(fee > 0, 1, 0))": False,
    "sum(distinct fee)": False,
    "round(100 * sum(paid) / count(*), 2)": False,
    "avg(fee)": False,
    "max(fee)": False,
    "sum(sum(fee)) over ()": False,
}


def test_only_sums_of_amounts_over_separate_rows_add_up(shop, tmp_path):  # noqa: F811
    names = [f"m{number}" for number in range(len(FORMULAS))]
    (tmp_path / "load.sql").write_text(f"""
        create table ods_order (town string, buyer int, fee double, items int, paid int);
        create table dws_town as select town, span, 'web' as channel,
          {", ".join(f"{sql} as {name}" for sql, name in zip(FORMULAS, names, strict=True))}
        from ods_order lateral view explode(array('week', 'month')) spans as span group by town, span;
        create table ads_town as select * from (select * from dws_town) towns;""")
    store(read(tmp_path, "shop"), "etl", Warehouse.objects.get())
    measures = Measures(Table.objects.get(name="shop.ads_town"))
    assert [measures.adds_up(name, ["town"]) for name in names] == list(FORMULAS.values())
    assert not measures.adds_up("m0", ["town", "span"])
    assert not measures.adds_up("m0", ["channel"])


@pytest.mark.parametrize("kind", ["table", "view"])
def test_rows_with_subtotals_are_never_added(shop, tmp_path, kind):  # noqa: F811
    groupings = ["", "with rollup", "with cube", "grouping sets (town, channel, ())"]
    sql = "create table ods_order (town string, channel string, fee int);"
    for number, grouping in enumerate(groupings):
        sql += f"""create {kind} dws_{number} as select nvl(town, 'all') as town, channel, sum(fee) as fee
            from ods_order group by town, channel {grouping};
            create table ads_{number} as select * from dws_{number};"""
    (tmp_path / "load.sql").write_text(sql)
    store(read(tmp_path, "shop"), "etl", Warehouse.objects.get())
    reports = Table.objects.filter(name__startswith="shop.ads_").order_by("name")
    assert [Measures(each).adds_up("fee", ["town", "channel"]) for each in reports] == [
        True,
        False,
        False,
        False,
    ]


def rows_of(types, *dated):
    return [
        (day(number), dict(zip(types, row, strict=True)))
        for number, rows in enumerate(dated, 1)
        for row in rows
    ]


def test_the_key_is_what_returns_each_date_and_reads_best():
    types = {"cohort": "string", "users": "int", "n": "int", "town_id": "int", "town": "string"}
    towns = [(1, "Wuxi"), (2, "Xian")]
    dated = [[(f"c{d - n}", d * n + t[0], n, *t) for n in (1, 7, 30) for t in towns] for d in (40, 41)]
    assert grain.key_of(rows_of(types, *dated), types) == ["n", "town"]
    assert grain.key_of(rows_of(types, dated[0][:1], dated[1][:1]), types) == []
    assert grain.key_of(rows_of(types, *dated), {"town": "string"}) is None


@pytest.mark.parametrize(
    ("kind", "values", "disjoint"),
    [("string", (1, 2, 4), True), ("string", (1, 2, 3), False), ("int", (1, 2, 4), False)],
)
def test_a_row_of_totals_or_a_windows_length_bars_a_sum(kind, values, disjoint):
    lines = {(label,): {day(1): value} for label, value in enumerate(values)}
    assert grain.disjoint(lines, ["span"], {"span": kind}) == disjoint


def test_windows_are_series_whose_names_pass_the_policy(either, admin_client, admin_user, monkeypatch):  # noqa: F811
    def drawn(**choice):
        answer = admin_client.post(f"/preview/{either.database}.ads_visits/", choice)
        return answer.text, {name: line[day(2)] for name, line in answer.context["preview"].series.items()}

    either.create("ads_visits", "span bigint, town string, rate double")
    for date in (1, 2):
        rows = [
            (span, town, span * date / size)
            for span in (1, 7, 30)
            for town, size in [("<b>", 1), ("Xian", 8)]
        ]
        either.load("ads_visits", date, rows)
    text, series = drawn(view="sum")
    assert list(series.items())[:3] == [("30 · <b>", 60), ("7 · <b>", 14), ("30 · Xian", 7.5)]
    assert (len(series), "<b>" in text) == (6, False)
    with monkeypatch.context() as patch:
        patch.setattr(previews, "CHARTED_ROWS", 9)
        assert drawn()[1] == {"Highest": 60, "Lowest": 0.25}
    decide(Column.objects.filter(name="town"), "sensitive", admin_user, dt.datetime.now(dt.UTC))
    text, series = drawn()
    assert (series, "Xian" in text) == ({"Highest": 60, "Lowest": 0.25}, False)


def test_an_hourly_report_is_drawn_by_the_hour(shop, admin_client):  # noqa: F811
    shop.session.execute("create table ads_hour (users int) partitioned by (dt string, hr string)")
    for hour in (5, 6):
        shop.session.execute(
            f"insert into ads_hour partition (dt='2024-03-01', hr='0{hour}') values ({hour})"
        )
    shop.rules("ads_hour", "name: any, kind: row_count, count: {min: 1}")
    Table.objects.update(date_keys={"dt": "%Y-%m-%d", "hr": "%H"})
    series = admin_client.post("/preview/shop.ads_hour/").context["preview"].series
    assert series == {"": {Hour(2024, 3, 1, hour): hour for hour in (5, 6)}}


def test_a_sum_is_offered_but_not_opened_on(shop, admin_client, tmp_path):  # noqa: F811
    (tmp_path / "load.sql").write_text("""
        create table ods_order (dt string, town string, fee int);
        create table ads_town as select dt, town, sum(fee) as fee from ods_order group by dt, town;""")
    store(read(tmp_path, "shop"), "etl", Warehouse.objects.get())
    shop.session.execute("create table ads_town (dt string, town string, fee int)")
    shop.load("ads_town", None, [(str(day(1)), "Wuxi", 2), (str(day(1)), "Xian", 5)])
    drawn = [admin_client.post("/preview/shop.ads_town/", {"view": view}) for view in ("", "sum")]
    assert [each.context["preview"].series for each in drawn] == [
        {"Xian": {day(1): 5}, "Wuxi": {day(1): 2}},
        {"": {day(1): 7}},
    ]
