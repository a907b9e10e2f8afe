"""Masked and Dismissed hold only for the code that was approved."""

import re

import pytest

from apps.accounts.models import AuditEntry
from apps.catalog.models import Column, Table
from apps.etl.graph import manual_edges
from apps.etl.jobs import written_jobs
from apps.sensitivity.models import Decision
from tests.sensitivity.code import DDL, decide, load, put, steward, tagged

pytestmark = pytest.mark.django_db

INSERT = "insert overwrite table t select"
DIRECT = f"{DDL}{INSERT} VALUE, id from u;"
PLACES = {
    "itself": DIRECT,
    "cte": f"{DDL}with c as (select VALUE p from u), d as (select * from c) {INSERT} p, 1 from d;",
    "scratch": f"{DDL}create temporary table s as select VALUE p from u; {INSERT} p, 1 from s;",
    "view": f"{DDL}create view v as select VALUE p from u; {INSERT} p, 1 from v;",
    "job": f"{DDL}create table m as select VALUE p from u; {INSERT} p, 1 from m;",
    "union": f"{DDL}{INSERT} md5(phone), 1 from u union all select VALUE, 2 from u;",
    "statement": f"{DDL}{INSERT} md5(phone), 1 from u; insert into t select VALUE, 2 from u;",
    "argument": f"{DDL}{INSERT} concat(x, y), 1 from (select VALUE x, md5(phone) y from u) s;",
    "untraced": f"{DDL}{INSERT} VALUE, 1, 2 from u;",
}
HASHED, PLAIN = (DIRECT.replace("VALUE", value) for value in ("md5(phone)", "phone"))


def mask(sql=HASHED):
    assert "t.a" in load(sql)
    decide("t", "a", "masked")
    assert "t.a" not in tagged()


@pytest.mark.slow
@pytest.mark.parametrize("place", PLACES)
def test_masked_lapses_with_a_change_anywhere_on_the_way(place):
    mask(sql := PLACES[place].replace("VALUE", "md5(phone)"))
    assert "t.a" not in load("\n-- moved\n" + sql.replace("md5(phone)", "MD5( /* why */\n phone )"))
    assert "t.a" in load(PLACES[place].replace("VALUE", "phone"))


@pytest.mark.parametrize("first", ["", f"{INSERT} md5(phone), 1 from u;"])
def test_masked_lapses_with_sql_that_does_not_parse(first):
    mask()
    assert {"t.a", "t.b"} <= load(f"{DDL}{first} insert into t select phone, phone from `u` new syntax here")


@pytest.mark.parametrize("value", ["substr(phone, 1, 11)", "substr(phone, 3, 1)", "substr(phone, 1)"])
def test_every_argument_counts(value):
    mask(DIRECT.replace("VALUE", "substr(phone, 1, 3)"))
    assert "t.a" in load(DIRECT.replace("VALUE", value))


def test_aliases_filters_and_other_columns_do_not_count():
    mask()
    query = "h, id + 1 from (select (md5(x.`PHONE`)) as h, id from u x where id > 0) s"
    assert "t.a" not in load(f"{DDL}{INSERT} {query};")


PAIRS = f"""{DDL}create table kv (id int, k string, v string, dt string);
    create table keys (id int, k string); create table p as select v phone from kv where k = 'phone';"""
PICKS = {
    "where": f"{INSERT} upper(v), 1 from kv where id > 0 and k = 'KEY'",
    "having": f"{INSERT} max(v), 1 from kv group by id, k having k = 'KEY'",
    "left join": f"{INSERT} v, 1 from u left join kv on u.id = kv.id and k = 'KEY'",
    "dictionary": f"{INSERT} v, 1 from kv join (select id from keys where k = 'KEY') d on d.id = kv.id",
    "subquery": f"{INSERT} v, 1 from kv where id in (select id from keys where k = 'KEY')",
    "self-join": f"{INSERT} KEY.v, 1 from kv town, kv phone where town.k = 'town' and phone.k = 'phone'",
    "scratch": f"create temporary table s as select * from kv where k = 'KEY'; {INSERT} v, 1 from s",
    "view": f"create view s as select * from kv where k = 'KEY'; {INSERT} v, 1 from s",
    "shared from": f"from u join kv on k = 'KEY' {INSERT} v, 1",
}


@pytest.mark.slow
@pytest.mark.parametrize("pick", PICKS)
def test_masked_lapses_when_other_rows_are_picked(pick):
    mask(sql := PAIRS + PICKS[pick].replace("KEY", "town"))
    assert "t.a" not in load(sql.replace(" k = ", "\n K="))
    assert "t.a" in load(PAIRS + PICKS[pick].replace("KEY", "phone"))


def test_dates_and_a_left_join_pick_no_other_values():
    mask(f"{PAIRS}{INSERT} v, 1 from kv where k = 'town'")
    source = "kv x left join u on u.id = x.id and u.id > 0 where dt = '$(date +%F)' and (x.k = 'town')"
    assert load(f'hive -e "{PAIRS}{INSERT} v, u.id from {source}"', suffix="sh") == {
        "u.phone",
        "p.phone",
        "kv.v",
    }


@pytest.mark.parametrize(
    "rows", ['--table kv --columns tel --where "{}"', '--query "select tel from kv where {}"']
)
def test_masked_lapses_with_the_filter_of_an_import(rows):
    def sqoop(where):
        command = "sqoop import --connect jdbc:mysql://db/shop --hive-import --hive-table t "
        return load(command + rows.format(where), suffix="sh")

    sqoop("k = 1")
    decide("t", "tel", "masked")
    assert "t.tel" not in sqoop("K=1 and day = '$(date +%F)'")
    assert "t.tel" in sqoop("k = 2")


def test_a_second_job_and_a_written_job_and_a_persons_edge():
    mask()
    assert "t.a" in load(f"{INSERT} phone, 1 from u;", "other")
    decide("t", "a", "masked")
    written_jobs.save(
        written_jobs.draft("w", f"{INSERT} upper(phone), 1 from u", "default", "hive"),
        "default",
        steward(),
        0,
    )
    assert "t.a" in tagged()
    u, t = (Table.objects.get(name=f"default.{name}") for name in "ut")
    for source, target in [("phone", "a"), ("", "")]:
        decide("t", "a", "masked")
        assert "t.a" not in tagged()
        manual_edges.add(u, source, t, target, "", steward())
        assert "t.a" in tagged()


def test_going_back_does_not_revive_it_and_a_new_decision_covers_no_old_code():
    mask()
    put(PLAIN)
    assert "t.a" in load(HASHED)
    decide("t", "a", "masked")
    assert "t.a" not in tagged()
    put(PLAIN)
    assert "t.a" in load(HASHED)


def test_dismissed_lapses_too_and_confirmed_does_not():
    sql = "create table log (line string); create table t (mail string, b string);"
    sql += f"{INSERT} get_json_object(line, '$.KEY'), 'KEY' from log;"
    put(sql.replace("KEY", "shop"))
    decide("t", "mail", "dismissed")
    decide("t", "b", "sensitive")
    assert tagged() == {"t.b"}
    assert load(sql.replace("KEY", "user")) == {"t.mail", "t.b", "log.line"}


@pytest.mark.parametrize("later", ["phone", "substr(phone, 1, 11)"])
def test_masked_lapses_with_the_query_of_an_import(later):
    def sqoop(value):
        query = f"select h a, id b from (select {value} h, id from users) s where \\$CONDITIONS"
        command = (
            f'sqoop import --connect jdbc:mysql://db/shop --hive-import --hive-table t --query "{query}"'
        )
        return load(command, suffix="sh")

    assert "t.a" in sqoop("md5(phone)")
    decide("t", "a", "masked")
    assert "t.a" not in sqoop("MD5( phone )")
    assert "t.a" in sqoop(later)


def opened(client):
    page = client.get("/sensitive/?show=all").text
    fields = dict(re.findall(r'name="(opened|last_edge)" value="([^"]+)"', page))
    return {**fields, "columns": [Column.objects.get(name="a").pk], "verdict": "masked"}


def test_the_page_says_why_it_lapsed_until_it_is_decided_again(client):
    client.force_login(steward())
    mask()
    put(DIRECT.replace("VALUE", "concat(phone, '<b>')"))
    for address in ("/sensitive/", "/sensitive/of/default.t/"):
        page = client.get(address).text
        assert "default.t.a is now loaded from default.u.phone in a way that was not approved" in page
        assert "concat(phone, &#x27;&lt;b&gt;&#x27;)" in page
    for _ in range(2):
        client.post("/sensitive/", opened(client))
    assert "Decision lapsed" not in client.get("/sensitive/?show=all").text
    assert AuditEntry.objects.filter(verb="changed").count() == 1


@pytest.mark.slow
@pytest.mark.parametrize("place", ["itself", "job"])
def test_the_page_tells_of_plain_rows_before_a_column_is_masked(client, place):
    client.force_login(steward())
    address = "/sensitive/?show=all&table=default.t"
    put(hashed := PLACES[place].replace("VALUE", "md5(phone)"))
    put("\n" + hashed)
    assert "Old rows" not in client.get(address).text
    put(PLACES[place].replace("VALUE", "trim(phone)"))
    put(hashed)
    page = client.get(address).text
    assert "Before you mark it Masked, reload or delete those rows" in page
    assert "trim(phone)" in page


@pytest.mark.parametrize("job", [f"{INSERT} phone, 1, 2 from u", f"{INSERT} phone, 1 from u where ("])
def test_a_page_that_did_not_show_an_untraced_load_decides_nothing(client, job):
    client.force_login(steward())
    put(HASHED)
    form = opened(client)
    put(job, "other")
    assert "changed after you opened" in client.post("/sensitive/", form, follow=True).text


def test_a_page_that_is_out_of_date_decides_nothing(client):
    client.force_login(steward())
    put(HASHED)
    form = opened(client)
    put(PLAIN)
    assert "changed after you opened" in client.post("/sensitive/", form, follow=True).text
    form = opened(client)
    decide("t", "a", "sensitive")
    assert "Someone decided on default.t.a" in client.post("/sensitive/", form, follow=True).text
    assert Decision.objects.get().verdict == "sensitive"
