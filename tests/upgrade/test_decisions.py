"""The first release's decisions and grants, and its edges, which have no formulas."""

import subprocess
import sys

import pytest

from tests.processes import ROOT
from tests.upgrade.test_release_1 import env, release  # noqa: F401

pytestmark = pytest.mark.slow

SQL = """
create table u (id int, phone string, hotel_phone string); create table log (line string);
create table t (same string, changed string, viewed string) partitioned by (dt string);
create table e (mail string, os string);
create view v as select md5(phone) p, id from u;
create temporary table s as select id, md5(phone) a, sha1(phone) b from u;
insert overwrite table t partition (dt = '${date}')
select concat(a, '${date}'), b, p from s join v on s.id = v.id;
insert overwrite table e select get_json_object(line, '$.m'), get_json_object(line, '$.os') from log;
"""
START = """
import json, sys, django
django.setup()
from console import database
database.prepare()
from django.utils import timezone
from apps.accounts.models import User
from apps.catalog.models import Column
from lineage.files import Files
def put(sql):
    store(Code.typed("etl.sql", sql, "default", {}).read("etl").repository, "etl")
    sqoop = "sqoop import --connect jdbc:mysql://db/shop --hive-import --hive-table i --query "
    sqoop += "'select md5(tel) imported from users where id > 0 and $CONDITIONS'"
    store(Code("in", Files.of({"in.sh": sqoop})).read("in").repository, "in")
def datax(value):
    source = {"jdbcUrl": ["jdbc:mysql://db/shop"], "querySql": [f"select {value} from people"]}
    reader = {"name": "mysqlreader", "parameter": {"connection": [source]}}
    writer = {"name": "hdfswriter", "parameter": {"path": "/d", "column": [{"name": "copied"}]}}
    job = json.dumps({"job": {"content": [{"reader": reader, "writer": writer}]}})
    ddl = "create external table d (copied string) location '/d'"
    files = Files.of({"d.json": job, "d.sh": "python datax.py d.json", "d.sql": ddl})
    store(Code("datax", files).read("datax").repository, "datax")
sql = sys.stdin.read()
"""
BEFORE = """
from apps.etl.importing import store
from apps.etl.reading import Code
from apps.catalog.sensitivity import marks
put(sql)
datax("md5(mobile)")
ann = User.objects.create(username="ann")
ann.grants.create(sensitive=True, table=Column.objects.get(name="os").table, column="os")
masked = Column.objects.filter(name__in=["same", "changed", "viewed", "imported", "copied"])
marks.decide(masked, "masked", ann, timezone.now())
marks.decide(Column.objects.filter(name="hotel_phone"), "dismissed", ann, timezone.now())
marks.current()
"""
AFTER = """
from apps.etl.imports.storage import store
from apps.etl.imports.code import Code
from apps.sensitivity import tags
from apps.catalog.models import Grant
from apps.sensitivity.models import Decision
print(*(f"{each.user.username} {each.scope} {each.sensitive}" for each in Grant.objects.all()))
print(Decision.objects.filter(user__username="ann").count())
for text in ("", sql, sql.replace("sha1(phone)", "phone")):
    if text:
        put(text)
    print(*sorted(tags.refresh_and_read().values_list("column", flat=True)))
datax("mobile")
print(tags.refresh_and_read().filter(column="copied").count())
"""


def test_decisions_hold_for_the_code_at_the_upgrade(release, env):  # noqa: F811
    def run(script, code):
        variables = env | {"PYTHONPATH": str(code), "DJANGO_SETTINGS_MODULE": "console.settings"}
        command = [sys.executable, "-c", START + script]
        return subprocess.check_output(command, input=SQL, env=variables, cwd=code, text=True)

    run(BEFORE, release)
    tagged = "line mail mobile p phone tel"
    assert run(AFTER, ROOT).splitlines() == [
        "ann default.e.os True",
        "6",
        tagged,
        tagged,
        f"changed {tagged}",
        "1",
    ]
