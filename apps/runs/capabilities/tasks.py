from celery import shared_task
from django.utils import timezone

from apps.base import work
from apps.runs.capabilities import results


@shared_task
def run_test(pk: int) -> None:
    results.run(pk)


@shared_task
def sweep() -> None:
    for pk in results.recover(timezone.now()):
        work.wake(run_test, pk)
