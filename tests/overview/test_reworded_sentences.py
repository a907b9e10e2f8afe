"""The migration of stored sentences. tests/upgrade/ has it run on a home that 0.1.0 left."""

import json
from importlib import import_module
from string import Formatter

import pytest
from django.apps import apps
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone, translation

from apps.accounts.models import AuditEntry
from apps.catalog.models import Table
from apps.checks.models import BackgroundQuery
from apps.etl.models import Import, Job
from lineage import model
from lineage.messages import UNKNOWN, Message, Quote

migration = import_module("apps.overview.migrations.0001_reworded_sentences")

OLD = "{table} has no dates of its own, and stands at {date}."
NEW = "{table} has no dates of its own, and is loaded through {date}."


def fields(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name}


def sentence(template, others=""):
    known = {"table": "shop.订单", "date": "2024-03-01"}
    return Message(template, **dict.fromkeys(sorted(fields(template)), others) | known)


def migrate():
    migration.reword_all(apps, None)


def logged(*messages):
    AuditEntry.objects.bulk_create(AuditEntry(what=each) for each in messages)


def log():
    return list(AuditEntry.objects.order_by("pk").values_list("what", flat=True))


@pytest.mark.parametrize(("old", "new"), migration.REWORDED.items())
def test_a_new_template_has_the_same_fields_and_is_translated(old, new):
    assert fields(old) == fields(new)
    with translation.override("zh-hans"):
        assert translation.gettext(new) != new


def test_a_sentence_is_reworded_at_any_depth_and_keeps_its_values(db):
    def nested(template):
        inner = Message("{job} cannot be run: {reason}", job="j", reason=sentence(template))
        return Message("{a}\n{b}", a=inner, b=Quote("13800000000", UNKNOWN, "•"))

    logged(sentence(OLD), nested(OLD))
    migrate()
    assert log() == [sentence(NEW), nested(NEW)]
    assert log()[1].reads == [["", ""]]
    assert AuditEntry.objects.filter(what__contains="订单").count() == 2


def test_other_sentences_and_peoples_own_text_stay(db):
    kept = [
        *(sentence(each.template) for each in migration.RETIRED),
        sentence("Changed the user {name}", OLD),
        None,
    ]
    logged(*kept)
    migrate()
    assert log() == kept


def test_a_job_equals_one_that_is_stored_today(db):
    old, fresh = Job(), Job()
    old.spec, fresh.spec = (model.Job("j", "j.sql", 1, missing=sentence(each)) for each in (OLD, NEW))
    Job.objects.bulk_create([old, fresh])
    migrate()
    assert Job.objects.get(pk=old.pk).definition == Job.objects.get(pk=fresh.pk).definition


def test_answers_and_pending_imports_are_reworded(db):
    def document(template):
        named = {"template": template, "values": [["table", "订单"], ["date", "2024-03-01"]]}
        return {"results": [{"numbers": [0.1, None], "message": sentence(template).dump()}], "why": named}

    now, text = timezone.now(), json.dumps(document(OLD), separators=(",", ":"))
    table = Table.objects.create(name="shop.t")
    BackgroundQuery.objects.create(table=table, answer=document(OLD), asked_at=now, seen_at=now)
    Import.objects.create(reading=text, preview=text, created_at=now, seen_at=now)
    migrate()
    assert BackgroundQuery.objects.get().answer == document(NEW)
    assert [*map(json.loads, Import.objects.values_list("reading", "preview").get())] == [document(NEW)] * 2


def test_it_takes_two_queries_for_each_batch_of_outdated_rows(db, monkeypatch):
    monkeypatch.setattr(migration, "BATCH", 10)
    with CaptureQueriesContext(connection) as empty:
        migrate()
    logged(*[sentence(OLD)] * 25, *[sentence(NEW)] * 100)
    with CaptureQueriesContext(connection) as filled:
        migrate()
    assert len(filled) - len(empty) == 6
    assert log() == [sentence(NEW)] * 125
