"""Celery tasks: running background queries, and deleting old results."""

from celery import shared_task
from django.utils import timezone

from apps.base import work
from apps.checks import background_queries
from apps.checks.background_queries import FETCHERS
from apps.checks.results import expiry


@shared_task
def run_background_queries() -> None:
    while background_queries.run_next(FETCHERS):
        pass


@shared_task
def sweep() -> None:
    background_queries.enqueue_export_comparisons(timezone.now())
    if background_queries.recover(timezone.now()):
        wake()


@shared_task
def expire() -> None:
    expiry.expire(timezone.now())


def wake() -> None:
    work.wake(run_background_queries)
