"""A message only says "look at run N". One that is lost or doubled changes nothing."""

from celery import shared_task
from django.utils import timezone

from apps.alerts import incidents
from apps.base import shutdown, work
from apps.runs import expiry, repairs, rewound
from apps.runs.executor import orphans, queue, worker
from apps.runs.models import Pulse, Run, RunQuerySet
from apps.warehouses.models import Warehouse


@shared_task
def look_at(number: int) -> None:
    if not shutdown.event.is_set() and worker.look_at(number):
        wake(Run.objects.filter(waits__earlier=number))


@shared_task
def sweep() -> None:
    """Finds what no message told of: a dead worker, a hold that has lifted, another process's plan."""
    while queue.recover_next(timezone.now()):
        pass
    wake(Run.objects.all())
    orphans.stop_next(timezone.now())


@shared_task
def review_tables() -> None:
    for warehouse in Warehouse.objects.all():
        rewound.review(warehouse, timezone.now())
    repairs.review(timezone.now())
    incidents.review(timezone.now())
    Pulse.objects.update_or_create(pk=1, defaults={"at": timezone.now()})


@shared_task
def expire_logs() -> None:
    expiry.expire(timezone.now())


def wake(runs: RunQuerySet) -> None:
    for number in queue.take_to_send(runs, timezone.now()):
        if not work.wake(look_at, number):
            break
