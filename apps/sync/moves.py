"""What a table's move to another warehouse means for sync."""

from django.db.models import QuerySet

from apps.catalog.models import Table
from apps.sync.models import SyncedTable


def leave(tables: QuerySet[Table], **signal: object) -> None:
    """Forget the size, partitions and drift that were read from the old warehouse."""
    SyncedTable.objects.filter(table__in=tables).delete()
