from django.db import models


class Setup(models.Model):
    """One row, of what the first set-up cannot read from the data."""

    token = models.CharField(max_length=64, blank=True)  # makes the first admin; empty once there is one
    skipped = models.JSONField(default=list)  # the keys of steps
