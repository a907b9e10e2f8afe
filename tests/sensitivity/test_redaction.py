"""A warehouse's words are shown by the record of what it read."""

import json
import logging
from importlib import import_module

import pytest
from django.apps import apps
from django.utils import timezone

from apps.alerts.incidents import open_incident
from apps.base.template_tags import say
from apps.catalog.changes import outdate
from apps.catalog.models import Column, Grant
from apps.checks import background_queries, tasks
from apps.runs.models import Attempt, Run, Schedule
from apps.runs.plans import foreground
from apps.sensitivity import reads, redaction
from apps.sensitivity.decisions import decide
from apps.sensitivity.policy import DataPolicy
from apps.warehouses.embedded import EmbeddedSession
from apps.warehouses.hive.errors import error_of
from apps.warehouses.session import CannotConnect, ExecutionError, Unreachable
from lineage.jobs.steps import read_step
from lineage.messages import UNKNOWN, InputError, Message
from lineage.model import Read
from tests.checks.conftest import shop  # noqa: F401
from tests.runs.conftest import new_shop  # noqa: F401
from tests.runs.shop import D1
from tests.sensitivity.test_pages import PHONE, steward  # noqa: F401

ERROR = f"For input string: {PHONE}"
COMPILING = "Error while compiling statement: FAILED: "


def shown(user, read, text=ERROR):
    return redaction.redact(text, json.loads(json.dumps(read)), DataPolicy(user))


def test_it_needs_the_grant_on_each_sensitive_column_that_was_read(steward, shop):  # noqa: F811
    read = reads.record(["shop.ods_user"], DataPolicy(None))
    assert "shop.ods_user.phone, which is sensitive" in shown(steward, read)
    Grant.objects.create(user=steward, table=shop.table("ods_user"), column="phone", sensitive=True)
    assert shown(steward, read) == ERROR
    decide(Column.objects.filter(name="town"), "sensitive", steward, timezone.now())
    assert PHONE not in shown(steward, read)


def test_a_dismissed_guess_opens_old_words(steward):  # noqa: F811
    read = reads.record(["shop.ods_user"], DataPolicy(None))
    decide(Column.objects.filter(name="phone"), "dismissed", steward, timezone.now())
    assert shown(steward, read) == ERROR


@pytest.mark.parametrize("gone", ["column", "table", "table, made again", "record"])
def test_what_has_gone_exposes_nothing(steward, shop, gone):  # noqa: F811
    read = UNKNOWN if gone == "record" else reads.record(["shop.ods_user"], DataPolicy(None))
    (Column.objects.get(name="phone") if gone == "column" else shop.table("ods_user")).delete()
    outdate()
    if gone == "table, made again":
        shop.session.execute("drop table ods_user")
        shop.create("ods_user", "id int")
    assert PHONE not in shown(steward, read)
    Grant.objects.create(user=steward, sensitive=True)
    assert shown(steward, read) == ERROR


def test_a_quoted_row_is_cut_for_someone_with_no_grant(steward, shop):  # noqa: F811
    table = shop.create("ods_pay", "id int, fee int")
    log, read = 'Map 50%\nError while processing row (tag=0) {"fee":77}\nFAILED', [(table.name, "")]
    Grant.objects.create(user=steward, table=table, column="id")
    assert shown(steward, read, log) == "Map 50%\nError while processing row •••\nFAILED"
    Grant.objects.create(user=steward, table=table)
    assert shown(steward, read, log) == log


@pytest.mark.parametrize(
    ("error", "is_shown"),
    [
        (error_of(f"{COMPILING}SemanticException [Error 10004]: Invalid column reference 'x'"), True),
        (Unreachable("Cannot reach Hive"), True),
        (CannotConnect("The login was refused"), True),
        (error_of(f"{COMPILING}Execution Error, return code 2. {ERROR}"), False),  # as Hive 4 begins it
        (error_of(f"java.io.IOException: {ERROR}"), False),
        (error_of(f"java.io.IOException: Permission denied for {PHONE}"), False),
        (error_of(f"Error while processing row {PHONE}: Session does not exist"), False),
        (ValueError(ERROR), False),
    ],
)
def test_only_an_error_that_cannot_hold_a_row_is_shown_without_a_policy(error, is_shown):
    inner = Message("{reason}", reason=redaction.quote(error, UNKNOWN))
    stored = Message.load(json.loads(json.dumps(Message("{reason}", reason=inner).dump())))
    assert say(stored) == (str(error) if is_shown else "•••")
    assert str(stored) == str(InputError(stored)) == say(stored)
    assert PHONE not in repr(stored)
    assert stored.say_all(str) == str(error)


@pytest.mark.parametrize(
    ("error", "cause", "is_shown"),
    [
        (RuntimeError("Could not clean up"), ExecutionError(f"Failed\n{ERROR}"), False),
        (ExecutionError(ERROR), OSError(f"The driver says: {ERROR}"), False),
        (ValueError(ERROR), None, False),
        (KeyError(PHONE), None, False),
        (CannotConnect(f"No login on port {PHONE}"), None, True),
        (OSError(f"No space for {PHONE} bytes"), None, True),
    ],
)
def test_the_servers_log_gets_no_quoted_row(error, cause, is_shown):
    error.__cause__ = cause
    record = logging.makeLogRecord({"msg": "Raised %r", "args": (error,), "exc_info": (None, error, None)})
    handler = next(each for each in logging.getLogger().handlers if each.name == "stderr")
    assert (PHONE in handler.format(record)) == is_shown
    assert f"{type(error).__name__}: " in handler.format(record)


def test_a_log_is_hidden_by_the_views_that_its_attempt_read(new_shop, admin_client, monkeypatch):  # noqa: F811
    shop = new_shop(jobs=["dwd_order"])  # noqa: F811
    Schedule.objects.create(warehouse=shop.warehouse, retries=0)
    shop.add_copies("dim_staff")
    shop.jobs.pop("dim_staff")
    shop.store()
    decide(shop.table("dim_staff").columns.filter(name="who"), "sensitive", None, timezone.now())
    shop.deliver_days(D1)
    shop.jobs["dwd_order"].reads.append(Read("shop.ads_top"))
    shop.store()
    shop.sql("create view ads_top as select who, fee from dim_staff")  # the catalog takes it for a table

    def execute(session, sql, watch=None, execute=EmbeddedSession.execute):
        if sql.startswith("insert into table dwd_order"):
            watch([ERROR])
            raise ExecutionError(ERROR)
        return execute(session, sql, watch)

    monkeypatch.setattr(EmbeddedSession, "execute", execute)
    run = foreground.load(D1)[0].runs.get()
    shop.change("dwd_order")

    assert PHONE in run.attempts.get().log
    pages = [admin_client.get(each.get_absolute_url()).text for each in (run, run.incident)]
    assert [PHONE in each for each in pages] == [False, False]
    assert all("they may quote shop.dim_staff.who" in each for each in pages)
    assert "dwd_order.sh:1" in pages[0]


def test_the_upgrade_opens_only_the_logs_whose_inputs_are_certain(new_shop, admin_client):  # noqa: F811
    shop = new_shop(jobs=["dwd_order"])  # noqa: F811
    shop.add_copies("dws_same", "dws_edited", "dws_compared")
    shop.deliver_days(D1)
    shop.rule(
        "dws_same", f"{{name: not {PHONE}, kind: row_count, where: who <> '{PHONE}', count: {{min: 9}}}}"
    )
    runs = {run.table.short_name: run for run in foreground.load(D1)[0].runs.all()}
    shop.jobs["dws_edited"].steps[0] = read_step(
        shop.jobs["dws_edited"].statements[0].sql + " limit 9", "a.sh", 1
    )
    shop.store()
    said = Message("The warehouse said: {reason}", reason="For input string: 4242")
    Attempt.objects.update(log=f"03:00:00 {said}\n", outline="", reads=UNKNOWN)
    runs["dws_compared"].attempts.update(log=f"03:00:00 > select 1 from `shop`.`gone`\n03:00:00 {said}\n")
    Run.objects.exclude(pk=runs["dws_compared"].pk).update(state="failed", note=said)
    title = Message("{table} failed the rule “{rule}”", table="shop.dws_same", rule=f"not {PHONE}")
    incident = open_incident("old", shop.table("dws_same"), D1, title, str(said), timezone.now())

    migration = import_module("apps.runs.migrations.0009_record_reads")
    migration.record_reads(apps, None)
    migration.quote_rule_names(apps, None)

    def count(page, text):
        return admin_client.get(page.get_absolute_url()).text.count(text)

    times = {name: count(runs[name], "string: 4242") for name in ("dws_same", "dws_edited", "dws_compared")}
    assert times == {"dws_same": 2, "dws_edited": 0, "dws_compared": 0}  # in the log, and in the note
    assert (count(incident, "string: 4242"), count(incident, PHONE) > 0) == (1, True)
    decide(shop.table("dws_same").columns.filter(name="who"), "sensitive", None, timezone.now())
    assert [
        count(runs["dws_same"], "string: 4242"),
        count(incident, "string: 4242"),
        count(incident, PHONE),
    ] == [0, 0, 0]


def test_a_trial_says_that_a_sensitive_table_is_missing(steward, shop, client):  # noqa: F811
    shop.session.execute("drop table ods_user")
    question = {"rule": {"name": "n", "kind": "row_count", "count": {"min": 1}}, "date_column": ""}
    address = background_queries.enqueue(
        "trial", shop.table("ods_user"), question, timezone.now()
    ).get_absolute_url()
    tasks.run_background_queries()
    assert "The warehouse has no table shop.ods_user." in client.get(address).text
