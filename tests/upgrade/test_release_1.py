"""A home that the first release left, with checkpoints and an unfinished rerun, goes on in this version."""

import ast
import datetime as dt
import json
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import polib
import pytest
import requests
from django.utils import timezone

from apps.warehouses.connections import connect
from apps.warehouses.embedded import put_file
from apps.warehouses.models import Warehouse
from lineage.messages import CATALOGUES
from tests.alerts.delivery.standins import KINDS, SECRET
from tests.processes import ROOT, environment, manage, serving
from tests.services import until

pytestmark = pytest.mark.slow

RELEASE = "067b459"
HERE = Path(__file__).parent
WAREHOUSE = Warehouse(name="main", url="embedded://")


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", RELEASE])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.services)])
def env(request, home):
    database = {"DATABASE_URL": request.getfixturevalue("postgres_url")} if request.param != "sqlite" else {}
    return environment(home, TIERLINE_LEASE_SECONDS="6", **database)


def rows(table):
    with connect(WAREHOUSE) as session:
        return sorted(session.execute(f"select * from {table}"))


def deliver(day, fee):
    put_file(WAREHOUSE, f"/in/{dt.date(2024, 3, day)}/rows", f"ann\x01{fee}\nbo\x011\n".encode())


def assert_clean(*fees):
    """These are what ann paid on each day."""
    orders = [
        (who, fee if who == "ann" else 1, f"2024-03-0{day}")
        for day, fee in enumerate(fees, 1)
        for who in ("ann", "bo")
    ]
    for table in ("ods_order", "dwd_order", "dws_order"):
        assert rows(f"shop.{table}") == sorted(orders), table
    assert rows("shop.dwt_total") == [("ann", sum(fees)), ("bo", len(fees))]
    assert rows("shop.ads_top") == [(sum(fees),)]
    assert rows("shop.dwd_customer_his") == [("ann", "2020-01-01", "9999-99-99")]


def untranslated(templates):
    catalogue = polib.mofile(CATALOGUES / "zh_Hans/LC_MESSAGES/django.mo")
    return set(templates) - {entry.msgid for entry in catalogue}


def stored_templates(env):
    variables = env | {"DJANGO_SETTINGS_MODULE": "console.settings"}
    command = [sys.executable, "-m", "tests.upgrade.sentences"]
    return json.loads(subprocess.check_output(command, env=variables, cwd=ROOT))


def test_every_sentence_that_it_could_store_has_a_translation(release):
    """A sentence that is reworded or deleted needs an entry in a migration like this one."""
    reworded = import_module("apps.overview.migrations.0001_reworded_sentences").REWORDED
    only_shown = {release / "quality/suggestions.py", release / "apps/runs/checkpoints.py"}
    files = {file for top in ("apps", "lineage", "quality") for file in (release / top).rglob("*.py")}
    templates = {
        call.args[0].value
        for file in files - only_shown
        for call in ast.walk(ast.parse(file.read_text()))
        if isinstance(call, ast.Call)
        and getattr(call.func, "id", "") == "Message"
        and isinstance(call.args[0], ast.Constant)
    }
    assert len(templates) > 400
    assert untranslated(reworded.get(each, each) for each in templates) == set()


def test_the_home_opens_whole_and_its_plan_goes_on(release, env):
    with KINDS["webhook"](timezone.now) as channel:
        script = [sys.executable, HERE / "release_1.py", channel.url, SECRET]
        token = subprocess.check_output(
            script, env=env | {"PYTHONPATH": str(release)}, cwd=release, text=True
        )

        with serving(env) as (address, _process), requests.Session() as api:
            api.headers["Authorization"] = f"Bearer {token.strip()}"

            def get(path):
                return api.get(f"{address}/api/v1/{path}").json()["results"]

            assert [rule["definition"]["name"] for rule in get("rules/")] == ["no doubles"]
            assert len(get("results/")) >= 3
            until(lambda: get("plans/")[0]["state"] != "running")
            others = [(run["table"], run["state"]) for run in get("runs/") if run["state"] != "succeeded"]
            assert others == [("shop.dwd_customer_his", "cancelled")]
            assert [job["name"] for job in get("jobs/") if not job["active"]] == ["notes:dwd_customer_his"]
            assert len(get("incidents/?state=open")) == 1
            until(lambda: any("The upgrade stopped jobs" in text for text in channel.texts), patience=30)
    assert_clean(10, 20, 30)
    stored = stored_templates(env)
    assert {"Changed the SLA or deadline of {table}", "Imported rules from {files}: {count}"} <= set(stored)
    assert untranslated(stored) == set()

    deliver(4, 40)
    manage(env, "run_jobs", "--date", "2024-03-04")
    deliver(2, 21)
    assert "Restore shop.dwt_total 2024-03-01" in manage(
        env, "rerun", "ods_order", "--date", "2024-03-02", "--yes"
    )
    assert_clean(10, 21, 30, 40)

    # Read again, the dynamic insert is known to write only its date.
    manage(env, "import_etl", HERE / "etl")
    deliver(3, 31)
    assert "Restore shop.dwd_order" not in manage(env, "rerun", "ods_order", "--date", "2024-03-03", "--yes")
    assert_clean(10, 21, 31, 40)
