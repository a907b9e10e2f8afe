from celery import shared_task
from django.utils import timezone

from apps.base import work
from apps.etl.imports import uploads


@shared_task
def read_import(pk: int) -> None:
    uploads.read(pk)


@shared_task
def sweep() -> None:
    for pk in uploads.recover(timezone.now()):
        work.wake(read_import, pk)
