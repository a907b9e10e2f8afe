import contextlib
import datetime as dt

import pytest
from django.utils import timezone

from apps.accounts.models import User
from apps.alerts.delivery import dispatcher
from apps.alerts.incidents import open_incident
from apps.alerts.models import Channel
from apps.catalog.models import Table
from apps.etl.imports.storage import store
from lineage.messages import Message
from lineage.repository import read
from tests.alerts.delivery.standins import KINDS, SECRET

DATE = dt.date(2024, 3, 1)


class Clock:
    def __init__(self):
        self.now = timezone.now()

    def __call__(self):
        return self.now

    def run(self, seconds=30, step=5):
        """Let the time pass, with senders that take every turn they can get."""
        for _ in range(round(seconds / step)):
            self.now += dt.timedelta(seconds=step)
            for channel in dispatcher.ready(self.now):
                while dispatcher.send_next(channel.pk, self):
                    pass


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def add(db, clock, settings):
    """Makes a channel, and returns the server behind it."""
    settings.SITE_URL = "https://tierline.example"
    with contextlib.ExitStack() as servers:

        def add(kind="webhook", name="", **fields):
            server = servers.enter_context(KINDS[kind](clock))
            fields = {"url": server.url, "secret": SECRET, **fields}
            server.channel = Channel.objects.create(name=name or kind, kind=kind, **fields)
            return server

        yield add


@pytest.fixture
def fail(db, clock, tmp_path):
    """Opens an incident in ods_a → dwd_b → ads_c → an export, beside which stands ods_z."""
    etl = tmp_path / "etl"
    etl.mkdir()
    (etl / "etl.sql").write_text(
        "".join(f"create table s.{name} (x int);" for name in ["ods_a", "dwd_b", "ods_z"])
        + "create table s.ads_c (x int) location '/w/ads_c';"
        "insert overwrite table s.dwd_b select x from s.ods_a;"
        "insert overwrite table s.ads_c select x from s.dwd_b;"
    )
    (etl / "out.sh").write_text(
        "sqoop export --connect jdbc:mysql://db/bi --table daily_gmv --export-dir /w/ads_c\n"
    )
    store(read(etl), "etl")
    Table.objects.filter(name="s.ads_c").update(owner=User.objects.create(username="analyst"))

    def fail(cause="run:1", table="s.ods_a", date=DATE, title="", **options):
        said = Message("{table} failed", table=title or table)
        root = Table.objects.get(name=table)
        return open_incident(cause, root, date, said, "row 13800000000", clock(), **options)

    return fail
