import pytest

from apps.catalog.models import Table
from apps.etl.graph import manual_edges
from apps.sensitivity import tags
from tests.accounts.people import person
from tests.sensitivity.code import DDL, decide, load, tagged

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("query", "reached"),
    [
        ("select md5(phone), id from u where phone > ''", "a"),
        ("select count(distinct phone), count(*) from u", ""),
        ("select count(*), 1 from u", ""),
        ("select concat(count(phone), max(phone)), count(phone) + 1 from u", "a"),
        ("select n * 2, concat(n, p) from (select count(phone) n, max(phone) p from u) s", "b"),
        ("select count(phone), max(phone) from u union all select phone, 1 from u", "a b"),
        ("select (select count(phone) from u), count(1) over (partition by phone) from u", ""),
        ("select count(phone), 1 from u; insert into t select phone, 1 from u", "a"),
        ("select id, phone, 3 from u", "a b"),
        ("select id, misspelt from u", "b"),
    ],
)
def test_only_a_count_stops_it_and_doubt_does_not(query, reached):
    assert load(f"{DDL}insert overwrite table t {query};") == {
        "u.phone",
        *(f"t.{c}" for c in reached.split()),
    }


def test_decisions_act_at_once_and_outlast_imports():
    sql = f"{DDL}create view v as select phone p from u; insert overwrite table t select p, 1 from v;"
    assert load(sql) == {"u.phone", "v.p", "t.a"}
    assert [step[1] for step in tags.refresh_and_read().get(column="a").path] == ["p", "phone"]
    decide("t", "a", "dismissed")
    assert "t.a" in tagged()
    decide("v", "p", "masked")
    assert load("create table other (id int);") <= {"u.phone"}
    assert load(sql) == {"u.phone"}
    decide("u", "phone", "dismissed")
    assert tagged() == set()


def test_a_suggested_column_that_is_also_derived_has_its_path():
    load(f"{DDL}create view v as select phone mobile from u;")
    tag = tags.refresh_and_read().get(column="mobile")
    assert (tag.reason, tag.path) == ("suggested", [["default.u", "phone", False]])


def test_a_raw_line_is_sensitive_but_not_its_other_fields():
    assert load(
        """create table log (line string); create table kept (raw string);
        create table event (mail string, os string);
        insert overwrite table kept select line from log;
        insert overwrite table event
        select get_json_object(line, '$.m'), get_json_object(line, '$.o') from log;"""
    ) == {"event.mail", "log.line", "kept.raw"}


def test_a_persons_edge_between_tables_reaches_every_column():
    load(DDL)
    edge = manual_edges.add(
        Table.objects.get(name="default.u"),
        "",
        Table.objects.get(name="default.t"),
        "",
        "",
        person("steward"),
    )
    assert tagged() == {"u.phone", "t.a", "t.b"}
    manual_edges.remove(edge)
    assert tagged() == {"u.phone", "t.a", "t.b"}
