"""The stored form of a job. `released/jobs.json` is what the first release stored of `released/etl`."""

import json
from importlib import import_module
from pathlib import Path

import pytest
from django.apps import apps

from apps.etl import job_definitions
from apps.etl.models import Job
from lineage import model
from lineage.jobs.steps import read_step
from lineage.messages import InputError

ROWS = json.loads((Path(__file__).with_name("released") / "jobs.json").read_text("utf-8"))
SCRIPT = [
    "use `Shop`",
    "load data inpath '/in/${date}' into table t",
    "load data local inpath '/in' into table t",
]
OLD = {
    "name": "load:t",
    "file": "load.sh",
    "line": 1,
    "statements": [{"sql": sql, "file": "load.sh", "line": 2} for sql in SCRIPT],
    "writes": [{"table": "shop.t", "mode": "files", "parts": [{"kind": "a"}]}],
    "outside": [{"command": "hadoop fs -rm /t", "file": "load.sh", "line": 1, "changes": ["shop.t"]}],
}


def test_the_first_form_is_read_whole():
    job = job_definitions.load(OLD)
    assert job.steps == [read_step(sql, "load.sh", 2) for sql in SCRIPT]
    assert [step.type for step in job.steps] == ["sql", "file_load", "sql"]
    assert job.static_partitions_of("shop.t") == [{"kind": "a"}]
    assert job.commands == [model.ScriptCommand("hadoop fs -rm /t", "load.sh", 1, ("shop.t",))]
    assert job_definitions.load(json.loads(json.dumps(job_definitions.dump(job)))) == job


def test_a_newer_form_is_refused():
    job = Job(definition={**OLD, "version": job_definitions.VERSION + 1})
    with pytest.raises(InputError, match="load:t was stored by a newer Tierline"):
        _ = job.spec


def test_the_migration_changes_the_form_and_not_the_job(db):
    old = [OLD, *(row["definition"] for row in ROWS)]
    Job.objects.bulk_create(Job(name=each["name"], definition=each) for each in old)
    import_module("apps.etl.migrations.0007_job_steps").upgrade_definitions(apps, None)
    for job, before in zip(Job.objects.order_by("pk"), old, strict=True):
        assert job.definition["version"] == job_definitions.VERSION
        assert [step["sql"] for step in job.definition["steps"]] == [
            each["sql"] for each in before["statements"]
        ]
        assert job_definitions.load(job.definition) == job_definitions.load(before)
