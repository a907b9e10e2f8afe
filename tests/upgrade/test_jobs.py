"""The first release's job definitions: stored, planned, and in an import that waits to be confirmed."""

import subprocess
import sys

import pytest

from tests.processes import ROOT
from tests.upgrade.test_release_1 import env, release  # noqa: F401

pytestmark = pytest.mark.slow

SCRIPT = """
hadoop fs -rm -r /user/hive/warehouse/shop.db/dwd/dt=$1
hive -e "use shop;
create table if not exists ods (id int) partitioned by (dt string);
create table if not exists dwd (id int) partitioned by (dt string, kind string);
load data inpath '/in/$1' overwrite into table ods partition (dt = '$1');
insert overwrite table dwd partition (dt = '$1', kind = 'a') select id from ods where dt = '$1'"
"""
PASTED = "use shop; insert overwrite table top select max(id) from dwd where dt = '${date}'"
START = """
import json, sys, django
django.setup()
from console import database
database.prepare()
from django.core.management import call_command
from django.utils import timezone
from apps.etl.models import Import, Job, JobVersion
from apps.runs.proposals.drafts import shape_of
def load():
    call_command("import_etl", sys.argv[1], stdout=sys.stderr)
"""
BEFORE = """
from apps.etl import uploads
load()
row = Import(origin="pasted", database="default")
uploads.receive(row, sys.argv[2].encode(), {}, timezone.now())
uploads.read(row.pk)
print(*(shape_of(job.spec) for job in Job.objects.all()))
"""
AFTER = """
from apps.etl.imports import uploads
upgraded = [(job.definition["version"], job.spec) for job in Job.objects.all()]
print(*(shape_of(job.spec) for job in Job.objects.all()))
print(*(step["type"] + ":" + step["kind"] for step in Job.objects.get(name="load:ods").definition["steps"]))
load()
assert [(job.definition["version"], job.spec) for job in Job.objects.all()] == upgraded
assert JobVersion.objects.count() == Job.objects.count() == 2
row = Import.objects.get()
assert [job["version"] for job in json.loads(row.reading)["repository"]["jobs"]] == [upgraded[0][0]]
for _try in range(2):  # the first may only bring the preview up to date
    row.refresh_from_db()
    uploads.confirm(row.pk, json.loads(row.preview)["digest"], None)
print(*(step.kind for step in Job.objects.get(writes__name="shop.top").spec.steps))
"""


def test_the_same_code_gives_the_same_jobs_after_the_upgrade(release, env, tmp_path):  # noqa: F811
    def run(script, code):
        variables = env | {"PYTHONPATH": str(code), "DJANGO_SETTINGS_MODULE": "console.settings"}
        command = [sys.executable, "-c", START + script, tmp_path / "etl", PASTED]
        return subprocess.check_output(command, env=variables, cwd=code, text=True).splitlines()

    (tmp_path / "etl").mkdir()
    (tmp_path / "etl/load.sh").write_text(SCRIPT)
    [shapes] = run(BEFORE, release)
    assert run(AFTER, ROOT) == [shapes, "sql:use sql:create file_load:load", "use insert"]
