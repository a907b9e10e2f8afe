"""The state of the first set-up."""

from django.db import models


class Setup(models.Model):
    """There is at most one row. Which steps are done is not stored: it is read from the data."""

    token = models.CharField(max_length=64, blank=True)  # makes the first admin; empty once there is one
    skipped = models.JSONField(default=list)  # the keys of steps
