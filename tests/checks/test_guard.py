"""The guard with a catalog and a warehouse."""

import random

import pytest
from django.utils import timezone

from apps.catalog.defining import define
from apps.catalog.models import Table
from apps.etl.models import Edge
from apps.sensitivity import decisions, guard
from apps.warehouses.embedded.session import EmbeddedSession
from apps.warehouses.models import Warehouse
from lineage import model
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
    "select city, count(distinct id), count(*) from users group by city with rollup",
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


class Writer:
    """Writes a query of the two columns `a` and `b`, and notes whether it used a sensitive one."""

    def __init__(self, seed):
        self.random, self.sensitive, self.names = random.Random(seed), False, iter(range(999))

    def column(self, ordinary, secret):
        if secret and self.random.random() < 0.15:
            self.sensitive = True
            return secret
        return self.random.choice(ordinary)

    def query(self, depth):
        t = f"t{next(self.names)}"
        if depth and self.random.random() < 0.5:
            source, ordinary, secret = f"({self.query(depth - 1)}) {t}", ["a", "b"], ""
        else:
            table, secret = self.random.choice([("users", "phone"), ("v", "extra")])
            source, ordinary = f"{table} {t}", ["id", "city"]

        def c():
            return f"{t}.{self.column(ordinary, secret)}"

        def star():
            self.sensitive |= bool(secret)
            return f"(select * from {source}) {t}"

        forms = [
            lambda: f"select {c()} a, concat({c()}, 'x') b from {source} where {c()} > '2'",
            lambda: f"select {c()} a, {c()} b from {star()}",
            lambda: f"select max({c()}) a, min({c()}) b from {source} group by {c()} having max({c()}) > '1'",
            lambda: f"select {c()} a, cast(rank() over (order by {c()}) as string) b from {source}",
            lambda: f"select {c()} a, x b from {source} lateral view explode(split({c()}, '0')) e as x",
        ]
        nested = [
            lambda: f"select {c()} a, j.b from {source} left join ({self.query(depth - 1)}) j on {c()} = j.a",
            lambda: f"select {c()} a, {c()} b from {source} union all {self.query(depth - 1)}",
            lambda: (
                f"select {c()} a, 'x' b from {source} "
                f"where {c()} in (select s.a from ({self.query(depth - 1)}) s)"
            ),
        ]
        return self.random.choice(forms + nested * bool(depth))()

    def statement(self):
        if self.random.random() < 0.3:
            return f"with one as ({self.query(1)}), unused as ({self.query(0)}) select * from one"
        return self.query(2)


def test_answers_do_not_depend_on_sensitive_values(shop, tmp_path):
    register("shop.users", "id", "city", "phone")
    register("shop.v", "id", "city", "extra", kind="view")
    with EmbeddedSession(tmp_path / "other") as other:
        for session, phones in [(shop.session, ["1", "203", "3"]), (other, ["909", "1", "1"])]:
            rows = ", ".join(f"('{n}', '{n % 2 + 2}', '{phone}')" for n, phone in enumerate(phones, 1))
            session.execute("create database if not exists shop")
            session.execute("use shop")
            session.execute("create table users (id string, city string, phone string)")
            session.execute("create view v as select id, city, trim(phone) as extra from users")
            session.execute(f"insert into users values {rows}")
        let_through = differing = 0
        for writer in map(Writer, range(80)):
            sql = writer.statement()
            if writer.sensitive:
                with pytest.raises(Forbidden):
                    check(shop, sql)
            else:
                sql = check(shop, sql).sql
            here, there = (sorted(map(repr, each.execute(sql))) for each in (shop.session, other))
            assert writer.sensitive or here == there, sql
            let_through += not writer.sensitive
            differing += here != there
    assert let_through > 15
    assert differing > 15  # so the two warehouses would have told a leak
