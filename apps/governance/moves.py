"""What a table's move to another warehouse means for sync."""

from django.db.models import QuerySet

from apps.catalog.models import Table
from apps.governance.models import Stored


def leave(tables: QuerySet[Table], **signal: object) -> None:
    """Its size, partitions and drift were the old warehouse's. The next sync reads the new one's."""
    Stored.objects.filter(table__in=tables).delete()
