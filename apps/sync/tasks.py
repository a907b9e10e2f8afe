from celery import shared_task
from django.utils import timezone

from apps.base import work
from apps.sync import reviews, syncs


@shared_task
def run_sync(pk: int) -> None:
    syncs.run(pk)


@shared_task
def sweep() -> None:
    now = timezone.now()
    syncs.request_due(now)
    for pk in syncs.recover(now):
        work.wake(run_sync, pk)
    reviews.review_changed(now)
