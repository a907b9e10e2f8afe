"""The stored test of what works on a warehouse."""

from django.db import models
from django.utils.translation import gettext

from apps.base import work
from apps.warehouses.models import Warehouse


class WarehouseTest(work.Work):
    """One trial of each operation that Tierline relies on. It applies only to the addresses tested."""

    State = work.WorkState  # `succeeded` means that it finished, even if some operations failed

    warehouse = models.ForeignKey(Warehouse, models.CASCADE, related_name="tests")
    addresses = models.CharField(max_length=64)  # a digest
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    outcomes = models.JSONField(default=list)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-pk"]

    @property
    def progress(self) -> work.Progress:
        return work.Progress(gettext("Testing what works on this warehouse. It takes about a minute."))
