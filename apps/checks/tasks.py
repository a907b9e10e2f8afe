from celery import shared_task
from django.utils import timezone

from apps.base import work
from apps.checks import errands, expiry, exports
from apps.checks.fetching import FETCHERS


@shared_task
def run_errands() -> None:
    while errands.run_next(FETCHERS):
        pass


@shared_task
def sweep() -> None:
    exports.ask_for_comparisons(timezone.now())
    if errands.recover(timezone.now()):
        wake()


@shared_task
def expire() -> None:
    expiry.expire(timezone.now())


def wake() -> None:
    work.wake(run_errands)
