"""Celery tasks that run queries, and delete old ones."""

from celery import shared_task
from django.utils import timezone

from apps.base import work
from apps.queries import lifecycle


@shared_task
def run_queries() -> None:
    while lifecycle.run_next():
        pass


@shared_task
def sweep() -> None:
    if lifecycle.recover(timezone.now()):
        wake()


def wake() -> None:
    work.wake(run_queries)
