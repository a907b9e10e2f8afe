"""What a table's move to another warehouse means for sync."""

from django.db.models import QuerySet
from django.utils import timezone

from apps.alerts.incidents import resolve_incident
from apps.catalog.models import Table
from apps.sync.models import SyncedTable
from apps.sync.reviews import cause_of


def leave(tables: QuerySet[Table], **signal: object) -> None:
    """Forget the size, partitions and drift that were read from the old warehouse."""
    synced = SyncedTable.objects.filter(table__in=tables)
    for table in synced.exclude(drift=[]).values_list("table", flat=True):
        resolve_incident(cause_of(table), timezone.now())
    synced.delete()
