from django.db import models

from apps.catalog.models import Table
from apps.warehouses.models import Warehouse


class SetAside(models.Model):
    """Rows that a file load replaced. They may be the only copy, so only a person drops them."""

    warehouse = models.ForeignKey(Warehouse, models.CASCADE, related_name="set_aside")
    table = models.ForeignKey(Table, models.PROTECT, related_name="set_aside")
    date = models.DateField()
    copy = models.TextField()  # database.table

    class Meta:
        ordering = ["-pk"]
