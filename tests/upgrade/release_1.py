"""Run by the first release, in its own checkout: it fills a home, and is killed in the middle of a rerun.

Its arguments are an alert channel's address and secret. It prints an admin's token.
"""

import contextlib
import datetime as dt
import os
import sys
from pathlib import Path

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "console.settings"
django.setup()

from django.core.management import CommandError, call_command  # noqa: I001 (some modules are gone today)

from apps.accounts import audit, tokens
from apps.accounts.models import User
from apps.alerts.models import Channel
from apps.warehouses.connections import connect
from apps.warehouses.embedded.files import put_file
from apps.warehouses.embedded.session import EmbeddedSession
from apps.warehouses.models import Warehouse
from console import database
from lineage.messages import Message

HERE = Path(__file__).parent


def tierline(*words):
    call_command(*map(str, words), stdout=sys.stderr)


def deliver(day, fee):
    put_file(
        Warehouse.objects.get(), f"/in/{dt.date(2024, 3, day)}/rows", f"ann\x01{fee}\nbo\x011\n".encode()
    )


def execute_and_die(session, sql, *rest, execute=EmbeddedSession.execute):
    rows = execute(session, sql, *rest)
    if sql.startswith("insert overwrite table shop.dwt_total"):
        os._exit(0)
    return rows


database.prepare()
print(tokens.issue(User.objects.create(username="ann", roles=["admin"]), "checks"), flush=True)
tierline("add_warehouse", "main", "embedded://")
tierline("import_etl", HERE / "etl")
tierline("import_rules", HERE / "rules.yaml")
for day, fee in {1: 10, 2: 9999, 3: 30}.items():
    deliver(day, fee)
tierline("run_jobs", "--date", "2024-03-01", "--to", "2024-03-03")
with connect(Warehouse.objects.get()) as session:
    session.execute("insert into table shop.dwd_customer_his select 'ann', '2020-01-01', '9999-99-99'")
Channel.objects.create(name="on-call", url=sys.argv[1], secret=sys.argv[2])
reworded_since = Message("Changed the ready-by time or deadline of {table}", table="shop.ads_top")
audit.record(None, audit.Verb.CHANGED, reworded_since)

deliver(2, 20)
EmbeddedSession.execute = execute_and_die
with contextlib.suppress(CommandError):
    tierline("rerun", "shop.ods_order", "--date", "2024-03-02", "--yes")
sys.exit("The rerun never reached the running total.")
