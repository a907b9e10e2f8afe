"""The guard with a catalog and a warehouse."""

import pytest
from django.utils import timezone

from apps.catalog.definitions import define
from apps.catalog.models import Table
from apps.etl.models import Edge
from apps.sensitivity import decisions, guard
from apps.warehouses.models import Warehouse
from lineage import model
from quality.expressions.functions import QUERY_FUNCTIONS
from quality.guard import Forbidden, Refused


def register(name, *columns, kind="table"):
    table = Table(name=name, kind=kind)
    ddl = "" if table.outside else "create"
    define([(table, model.Table(name, kind=kind, columns=list(map(model.Column, columns)), ddl=ddl))])
    return table


def check(shop, sql, session=None):
    return guard.check_query(sql, shop.database, Warehouse.objects.get(), session or shop.session)


@pytest.fixture
def users(shop):
    return shop.create("users", "id int, city string, phone string", dated=False)


def test_a_view_is_read_as_the_warehouse_has_it_now(either):
    either.create("users", "id int, city string, phone string", dated=False)
    either.session.execute("create view v (id, place) as select id, upper(city) from users")
    view = register(f"{either.database}.v", "id", "place", kind="view")
    assert check(either, "select place from v").tables == {view.name, f"{either.database}.users"}
    either.session.execute("drop view v")
    either.session.execute("create view v as select id, phone as place from users")
    assert check(either, "select id from v")
    with pytest.raises(Forbidden, match=r"users\.phone is sensitive"):
        check(either, "select place from v")
    with pytest.raises(Forbidden, match=r"users\.phone is sensitive"):
        guard.check_aggregate("max(length(place))", view, either.session)


def test_only_the_catalogs_tables_are_read(shop, users):
    shop.session.execute("create table unlisted (id int)")
    register("tierline_checkpoints.users", "id")
    for name in ("unlisted", "tierline_checkpoints.users"):
        with pytest.raises(Refused, match="catalog has no table"):
            check(shop, f"select count(*) from {name}")


@pytest.mark.parametrize("saved", [True, False])
def test_a_metric_uses_no_sensitive_column(shop, users, saved):
    session = None if saved else shop.session
    guard.check_aggregate("count(distinct city) / count(*)", users, session, "(id > 0)")
    for value, where in [("max(phone)", ""), ("count(*)", "(phone like '1%')")]:
        with pytest.raises(Forbidden, match="phone"):
            guard.check_aggregate(value, users, session, where)


def test_a_source_column_is_as_sensitive_as_its_copy(shop):
    copy = shop.create("people", "id int, secret string, at string", dated=False)
    source = register("mysql:shop.people", kind="source")
    Edge.objects.create(source_table=source, target_table=copy, kind="indirect", partial=True)
    decisions.decide([copy.columns.get(name="secret")], "sensitive", None, timezone.now())
    assert guard.check_source_filter("at > '2024'", source, "mysql") == "(`at` > '2024')"
    for name in ("SECRET", "renamed_on_the_way", "mobile"):
        with pytest.raises(Forbidden):
            guard.check_source_filter(f"{name} like '1%'", source, "mysql")
    with pytest.raises(Refused, match="no column people"):
        guard.check_source_filter("people::text like '%138%'", source, "postgresql")


def test_an_export_with_no_listed_columns_goes_by_the_table_that_it_copies(shop):
    report, export = shop.create("report"), register("mysql:bi.report", kind="export")
    Edge.objects.create(source_table=report, target_table=export, kind="indirect")
    assert guard.check_source_filter("day = '2024-03-01' and report = 1", export, "mysql")
    with pytest.raises(Forbidden):
        guard.check_source_columns(["mobile"], export)


AS_TYPED = [
    r"""select '\d', '\\d', 'it\'s', "it's", 'a' 'b', '\u0041', 'a;b -- c', 'a1' rlike '\\d'""",
    "select 1.5BD, 10L, 1e3, 7 div 2, 7 % 4, 7 / 2, 1 - -1, 2 + 3 * 4, (2 + 3) * 4, 6 & 3, 1 <=> null",
    "select date_format('2024-12-30', 'yyyy-MM-dd'), date_sub('2024-03-01', 1), datediff('2024-03-01', "
    "'2024-02-01'), instr('abcb', 'b'), split('a.b', '[.]')[1], nvl(null, 1), if(1 > 2, 1, 2)",
    "select cast('1.256' as decimal(5,2)), cast('x' as int), date '2024-03-01', named_struct('a', 1).a",
    "select id not in (1), not id between 1 and 2, city is not null, city not like 'a%', city not rlike 'a', "
    "case id when 1 then 'x' else 'y' end from users",
    "select id, sum(id) over (order by id desc rows between 1 preceding and current row), "
    "rank() over w from users window w as (partition by city order by id)",
    "select id, rank() over (order by city nulls last), rank() over (order by city nulls first) from users",
    "select id from users a where exists (select * from users b where b.city = a.city)",
    "select (id > 1) = (city is null), (id > 1) is null from users",
    "select id, c from users lateral view outer explode(split(city, ',')) t as c order by id desc, c limit 2",
    "select city, grouping__id, count(distinct id), count(*) from users group by city with rollup",
    "with a as (select id from users) select a.id from a left semi join users u on a.id = u.id "
    "union all select 1",
]


def test_what_is_sent_means_what_was_typed(either):
    either.create("users", "id int, city string", dated=False)
    either.load("users", None, [(1, "a,b"), (2, None), (3, "c")])
    for sql in AS_TYPED:
        typed, sent = (either.session.execute(each) for each in (sql, check(either, sql).sql))
        assert sorted(map(repr, sent)) == sorted(map(repr, typed)), sql
    sql = "with a as (select id from users) select a.id, u.id, 1 + 1 from a join users u on a.id = u.id"
    assert either.session.execute(check(either, sql).wrapped("count(1)")) == [(3,)]
    for items in ("*", "a.*, b.id"):
        sql = f"select {items} from users a left join users b on a.id = b.id + 1"
        typed, sent = (either.session.execute(each) for each in (sql, check(either, sql).wrapped("*")))
        assert sorted(map(repr, sent)) == sorted(map(repr, typed)), sql


def test_sparks_functions_are_sent_in_hives_words(either):
    either.create("users", "id int, city string", dated=False)
    either.load("users", None, [(1, "北京市"), (2, None)])
    sql = """select ifnull(city, '?'), nvl2(city, id, -id), left(city, 2), right(city, 2), right(city, 9),
        right(city, 0), now() is null from users"""
    assert either.session.execute(check(either, sql).sql) == [
        ("北京市", 1, "北京", "京市", "北京市", "", False),
        ("?", -2, None, None, None, None, False),
    ]


def test_a_row_limit_keeps_the_order_and_a_smaller_limit(shop):
    shop.create("users", dated=False)
    shop.load("users", None, 4)
    for sql, rows in {
        "select id from users order by id desc": [(3,), (2,)],
        "(select id from users order by id limit 3)": [(0,), (1,)],
        "select id from users order by id limit 1": [(0,)],
        "select id from users union all select 9 id order by id desc": [(9,), (3,)],
    }.items():
        assert shop.session.execute(check(shop, sql).limited(2)) == rows, sql


@pytest.mark.services
@pytest.mark.parametrize("either", ["hive"], indirect=True)
def test_what_only_real_hive_runs_is_sent_as_typed(either):
    syntax = "cast extract bigint binary boolean date double float int smallint string timestamp tinyint"
    assert QUERY_FUNCTIONS - {name for (name,) in either.session.execute("show functions")} <= {
        *syntax.split()
    }
    sql = """select cast('abc' as varchar(2)), cast('a' as char(3)), cast('1.5' as double precision),
        int('7'), date '2024-03-01' + interval '1-2' year to month, mask('Ab1'), 1 `占比(%)`"""
    assert either.session.execute(check(either, sql).sql) == either.session.execute(sql)
