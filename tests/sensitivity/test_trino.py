"""The guard on a real Trino."""

import json

import pytest
from trino.dbapi import connect

from apps.sensitivity import guard
from apps.warehouses.connections import connect_for_queries
from apps.warehouses.models import Warehouse
from quality.expressions.functions import TRINO_FUNCTIONS
from quality.guard import Forbidden, Refused
from tests.checks.test_guard import register
from tests.quality.test_guard_on_trino import EVERYDAY

pytestmark = pytest.mark.trino


@pytest.fixture
def trino(db, trino_url, database_name):
    warehouse = Warehouse.objects.create(name="main", url="hive://127.0.0.1/default", trino_url=trino_url)
    with connect_for_queries(warehouse, "trino") as session:
        session.execute(f"create schema {database_name}")
        session.execute(
            f"""create table {database_name}.u as select * from (values (1, '北京', '138'), (2, null, '139'),
            (3, 'a,b', null)) t(id, city, phone)"""
        )
        session.execute(
            f"""create table {database_name}.o with (partitioned_by = array['dt']) as
            select id, uid, amount, tags, cast(row(id, 'x') as row(n int, s varchar)) info, dt from (values
            (1, 1, 10.50, array['a', 'b'], '2024-03-01'), (2, 1, 0.25, array['c'], '2024-03-01'),
            (4, 3, null, null, '2024-03-02')) t(id, uid, amount, tags, dt)"""
        )
        register(f"{database_name}.u", "id", "city", "phone")
        register(f"{database_name}.o", "id", "uid", "amount", "tags", "info", "dt")
        session.check = lambda sql: guard.check_query(sql, database_name, warehouse, session)
        session.cursor = lambda schema=database_name, catalog="hive": _cursor(session, catalog, schema)
        yield session
        session.execute(f"drop schema {database_name} cascade")


def _cursor(session, catalog, schema):
    """Someone else's, with a schema of its own."""
    address = session.address
    options = {"catalog": catalog, "schema": schema, "legacy_primitive_types": True}
    return connect(address.host, address.port, "someone", **options).cursor()


def answer(cursor, sql):
    rows = cursor.execute(sql).fetchall()
    columns = [(each.name.lower(), each.type_code) for each in cursor.description]
    return columns, sorted(map(repr, rows))


def test_what_is_sent_means_what_was_typed(trino):
    cursor = trino.cursor()
    for sql in EVERYDAY:
        checked, typed = trino.check(sql), answer(cursor, sql)
        assert answer(cursor, checked.limited(100)) == typed, sql
        assert checked.names == [name for name, _type in typed[0]], sql


def test_each_of_them_can_be_a_view(trino, database_name):
    """Trino stores a view in its own spelling."""
    for number, sql in enumerate(EVERYDAY):
        names = [f"c{place}" for place, _name in enumerate(trino.check(sql).names)]
        query = f"select * from ({sql}) t({', '.join(names)})"
        if "as a view" not in sql:
            trino.cursor().execute(f"create view v{number} comment 'it''s AS so' as {query}").fetchall()
            register(f"{database_name}.v{number}", *names, kind="view")
            assert trino.check(f"select * from v{number}").columns >= trino.check(sql).columns, sql


def test_the_allowed_functions_are_trinos_own(trino):
    listed = {name for name, *_rest in trino.execute("show functions")}
    syntax = {"coalesce", "format", "grouping", "if", "nullif", "row", "try"}
    assert TRINO_FUNCTIONS - listed <= syntax


def test_a_view_is_read_as_trino_has_it_now(trino, database_name):
    def define(query, **place):
        trino.cursor(**place).execute(f"create or replace view hive.{database_name}.v as {query}").fetchall()

    register(f"{database_name}.v", "id", "place", kind="view")
    define("select id, upper(city) place from u")
    assert trino.check("select place from v").tables == {f"{database_name}.v", f"{database_name}.u"}
    define("select id, phone place from u")
    assert sorted(trino.execute(trino.check("select id from v").sql)) == [(1,), (2,), (3,)]
    with pytest.raises(Forbidden, match=r"u\.phone is sensitive"):
        trino.check("select place from v")
    for catalog, cause in [("hive", "catalog has no table"), ("other", "another catalog")]:
        elsewhere = f"{database_name}_2" if catalog == "hive" else database_name
        trino.execute(f"create schema {catalog}.{elsewhere}")
        trino.execute(f"create table {catalog}.{elsewhere}.u as select id, phone city from {database_name}.u")
        define("select id, city place from u", catalog=catalog, schema=elsewhere)
        with pytest.raises(Refused, match=cause):
            trino.check("select place from v")


def test_a_view_that_hive_made_is_read_as_trino_translates_it(trino, trino_server, database_name):
    query = f"""select `u`.`id`, nvl(`t`.`c`, '?') as `place`, substr(`u`.`phone`, 1, 2) as `area`
        from `{database_name}`.`u` lateral view explode(split(`u`.`city`, ',')) `t` as `c`"""
    types = {"id": "int", "place": "string", "area": "string"}
    stored = {
        **{"writerVersion": "434-dirty", "owner": "hive", "tableType": "VIRTUAL_VIEW"},
        **{"viewOriginalText": query, "viewExpandedText": query, "partitionColumns": []},
        "dataColumns": [{"name": name, "type": type_, "properties": {}} for name, type_ in types.items()],
        **{key: {} for key in ("parameters", "serdeParameters", "columnStatistics")},
    }
    folder = trino_server[2] / "metastore" / database_name / "by_hive"
    folder.mkdir()
    (folder / ".trinoSchema").write_text(json.dumps(stored))
    register(f"{database_name}.by_hive", *types, kind="view")
    assert sorted(trino.execute(trino.check("select id, place from by_hive").sql)) == [
        (1, "北京"),
        (3, "a"),
        (3, "b"),
    ]
    with pytest.raises(Forbidden, match=r"u\.phone is sensitive"):
        trino.check("select area from by_hive")


def test_a_table_that_is_gone_is_named(trino, database_name):
    for name in (f"{database_name}.gone", "nowhere.gone"):
        register(name, "id")
        with pytest.raises(Refused, match=f"warehouse has no table {name}"):
            trino.check(f"select id from {name}")
