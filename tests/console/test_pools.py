import threading

import pytest
from django.utils import timezone

from apps.alerts.incidents import open_incident
from apps.alerts.models import Channel, Delivery
from apps.catalog.models import Table
from apps.runs import tasks
from apps.runs.executor import worker
from console.server import working
from lineage.messages import Message
from tests.alerts.delivery.standins import KINDS, SECRET
from tests.runs.shop import D1
from tests.services import until


@pytest.mark.django_db(transaction=True)
def test_an_alert_is_sent_while_runs_take_every_thread_and_more_wait(monkeypatch, settings):
    busy, over = [], threading.Event()
    monkeypatch.setattr(worker, "look_at", lambda number: busy.append(number) or not over.wait(60))
    table = Table.objects.create(name="shop.dwd_order")
    with KINDS["webhook"](timezone.now) as server, working():
        try:
            for number in range(5 * settings.CELERY_WORKER_CONCURRENCY):
                tasks.look_at.delay(number)
            until(lambda: len(busy) == settings.CELERY_WORKER_CONCURRENCY)

            Channel.objects.create(name="on-call", url=server.url, secret=SECRET)
            open_incident("load", table, D1, Message("It failed"), "", timezone.now())
            Delivery.objects.update(due_at=timezone.now())

            assert "It failed" in until(lambda: server.texts, patience=20)[0]
            assert len(busy) == settings.CELERY_WORKER_CONCURRENCY
        finally:
            over.set()
