"""The Celery application: `celery -A console worker` and `celery -A console beat`."""

import gc
import os
import sys
from typing import Any

import django
from celery import Celery, signals

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "console.settings")

app = Celery("tierline")
# Celery has just put the current folder first, where another project's `apps` would be taken for ours.
sys.path.sort(key=lambda folder: folder == os.getcwd())
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
app.set_default()  # the current app is per thread, and pages send tasks from many


@signals.celeryd_init.connect
@signals.beat_init.connect
def prepare_database(**details: Any) -> None:
    """A worker or beat may be the first process to meet a new database."""
    django.setup()
    gc.freeze()
    from console import database

    database.prepare()
