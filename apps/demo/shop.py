"""Builds the example shop, through the same functions that a team's own warehouse goes through."""

import contextlib
import datetime as dt
from collections.abc import Callable
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from apps.catalog.models import Table
from apps.checks.rules.files import import_rules
from apps.demo import old_scheduler, stewardship, stories
from apps.demo.sources import deliveries
from apps.demo.sources.assortment import Tables
from apps.etl.imports.storage import store
from apps.etl.models import Job
from apps.runs import plans, proposals
from apps.runs.executor import embedded_tables
from apps.runs.external import late_inputs
from apps.runs.models import Plan, Run
from apps.runs.plans import foreground
from apps.runs.versions import takeover
from apps.warehouses.embedded import EmbeddedSession, folder_of, put_file
from apps.warehouses.models import Warehouse
from lineage import repository

HERE = Path(__file__).parent
NAME = "shop"
HISTORY_SHARE = 0.6  # of the time that a build takes, roughly

Rows = dict[dt.date, Tables]
Progress = Callable[[float], object]  # gets the share that is done, wherever a build can stop


def build(warehouse: Warehouse, rows: Rows, progress: Progress) -> None:
    """Load the dates, the last ones with their faults. An interrupted build is resumed."""
    if not warehouse.plans.exists():
        install(warehouse)
        early = dict(list(rows.items())[: -stories.OWN_DATES])
        load_history(warehouse, early, lambda share: progress(share * HISTORY_SHARE))
        _take_over(max(early))
    _load_own(warehouse, stories.with_faults(rows), progress)
    deliver(warehouse, stories.corrections(rows))
    late_inputs.watch(warehouse, timezone.now())


@transaction.atomic
def install(warehouse: Warehouse) -> None:
    if not Job.objects.exists():
        store(repository.read(HERE / "etl", variables={"LANDING": deliveries.LANDING}), NAME, warehouse)
        import_rules({"rules.yaml": stewardship.rules()})
        stewardship.apply(timezone.now())


def load_history(warehouse: Warehouse, rows: Rows, progress: Progress) -> None:
    jobs = list(Job.objects.filter(active=True))
    specs = [job.spec for job in jobs]
    for path, content in deliveries.files_sent_once().items():
        put_file(warehouse, path, content)
    with contextlib.closing(EmbeddedSession(folder_of(warehouse))) as session:
        with session.store.transaction():
            for job in jobs:
                embedded_tables.create_missing(session, job)
        for done, date in enumerate(rows):
            progress(done / len(rows))
            if not old_scheduler.is_loaded(session, date):
                deliver(warehouse, {date: rows[date]})
                old_scheduler.load(session, specs, date)


def deliver(warehouse: Warehouse, rows: Rows) -> None:
    for date, tables in rows.items():
        for path, content in deliveries.files(date, tables).items():
            put_file(warehouse, path, content)


def _take_over(date: dt.date) -> None:
    Job.objects.update(scheduled_by=[])  # the shop has stopped its old scheduler
    for table in Table.objects.filter(writers__active=True, layer__isnull=False).distinct():
        if takeover.is_cumulative(table):
            takeover.confirm(table, date, None)


def _load_own(warehouse: Warehouse, sent: Rows, progress: Progress) -> None:
    def tell(run: Run) -> None:
        runs = Run.objects.filter(plan=run.plan_id)
        progress(1 - (1 - HISTORY_SHARE) * runs.unfinished().count() / runs.count())

    # One open session saves each run from opening the file, but would lock out a worker in another process.
    with contextlib.nullcontext() if settings.REDIS_URL else EmbeddedSession(folder_of(warehouse)):
        foreground.drive(warehouse.plans.first() or _start(warehouse, sent), tell)


def _start(warehouse: Warehouse, sent: Rows) -> Plan:
    deliver(warehouse, sent)
    request = proposals.PlanRequest(min(sent), max(sent))
    return plans.start(proposals.read_warehouse(warehouse, request, timezone.now()), request, timezone.now())[
        0
    ]
