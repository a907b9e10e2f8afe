"""Rows outlast the code that loaded them, and so do their tags."""

import pytest

from apps.catalog.models import Table
from apps.etl.graph import manual_edges
from apps.etl.jobs import written_jobs
from apps.etl.models import FormerEdge
from tests.sensitivity.code import DDL, decide, load, put, steward, tagged

pytestmark = pytest.mark.django_db

T = "create table t (a string, b string);"
INSERT = "insert overwrite table t select"
READER = "create table r (a string, b string); insert overwrite table r select a, b from t;"
COPY = f"{DDL}{INSERT} phone, id from u;"
LATER = {
    "another expression": f"{DDL}{INSERT} id, id from u;",
    "a count": f"{DDL}{INSERT} count(phone), 1 from u;",
    "no job": DDL,
    "no source column": f"create table u (id int); {T}{INSERT} null, id from u;",
    "no source table": T,
}


@pytest.mark.slow
@pytest.mark.parametrize("later", LATER)
def test_a_tag_stays_until_a_steward_clears_it(later):
    put(COPY + READER)
    put(LATER[later] + READER)
    assert load(LATER[later] + READER) - {"u.phone"} == {"t.a", "r.a"}
    decide("t", "a", "dismissed")
    assert tagged() <= {"u.phone"}
    put(COPY + READER)
    assert {"t.a", "r.a"} <= load(LATER[later] + READER)


def test_a_dismissal_that_ended_nothing_does_not_start_to_when_the_edge_leaves():
    put(COPY)
    decide("t", "a", "dismissed")
    assert "t.a" in load(DDL)
    decide("t", "a", "dismissed")
    assert "t.a" not in tagged()


def test_the_page_says_why(client):
    put(COPY)
    put(T)
    assert not Table.objects.filter(name="default.u").exists()
    client.force_login(steward())
    page = client.get("/sensitive/").text
    assert "Loaded by earlier code" in page
    assert "default.u.phone" in page


def test_a_table_that_leaves_and_returns():
    put(COPY)
    put("create table other (id int);")
    assert load(T) - {"u.phone"} == {"t.a"}


@pytest.mark.parametrize(("source", "target"), [("phone", "a"), ("", "")])
def test_a_persons_edge_that_is_removed(source, target):
    put(DDL)
    u, t = (Table.objects.get(name=f"default.{name}") for name in "ut")
    manual_edges.remove(manual_edges.add(u, source, t, target, "", steward()))
    assert "t.a" in tagged()
    decide("t", "a", "dismissed")
    assert "t.a" not in tagged()


def test_a_retired_written_job():
    put(DDL)
    draft = written_jobs.draft("w", f"{INSERT} phone, id from u", "default", "hive")
    written_jobs.retire(written_jobs.save(draft, "default", steward(), 0).repository)
    assert tagged() == {"u.phone", "t.a"}


def test_a_source_column_that_another_repository_drops():
    put(DDL)
    put(f"{INSERT} phone, id from u;", "jobs")
    put(f"create table u (id int); {T}")
    put("create table other (id int);", "jobs")
    assert "t.a" in tagged()


def test_a_source_that_is_confirmed_or_dismissed_later():
    put(COPY)
    put(DDL)
    decide("u", "id", "sensitive")
    decide("u", "phone", "dismissed")
    assert tagged() == {"u.id", "t.b"}


def test_a_changed_view_is_clear_but_not_what_was_loaded_through_it():
    sql = f"{DDL}create view v as select X p from u; create view w as select p from v; {INSERT} p, 1 from w;"
    put(sql.replace("X", "phone"))
    assert load(sql.replace("X", "id")) == {"u.phone", "t.a"}


def test_a_raw_line_still_holds_a_field_that_is_no_longer_read():
    log = f"create table log (line string); {T}{INSERT} line, get_json_object(line, '$.os') from log;"
    put(f"{log} create table p as select get_json_object(line, '$.p') phone from log;")
    assert load(log) - {"p.phone"} == {"log.line", "t.a"}


def test_an_untraced_load_that_leaves():
    put(f"{DDL}{INSERT} id, phone, 3 from u;")
    assert load(T) - {"u.phone"} == {"t.a", "t.b"}


def test_a_load_that_becomes_traced_has_not_left():
    job = f"{INSERT} id, town from u;"
    assert "t.b" in load(DDL + job)
    assert load(DDL.replace("phone string", "phone string, town string") + job) == {"u.phone"}


def test_a_comment_that_goes_and_a_renamed_column():
    put("create table c (x string comment '手机号', y string);")
    put("create table c (x string, y string);")
    assert load("create table c (z string, y string);") == {"c.x", "c.z"}
    assert "c.y" not in load("create table c (y string);")


def test_moved_lines_leave_no_history():
    put(COPY)
    put("\n\n" + COPY.replace("select", "SELECT\n"))
    assert not FormerEdge.objects.exists()


def test_a_traced_statement_does_not_vouch_for_an_untraced_one_of_the_same_job():
    whole = "insert overwrite table t select id, id from u;"
    untraced = "insert into t select * from (select phone, id, id from u) three;"
    assert {"t.a", "t.b"} <= load(DDL + whole + untraced)
