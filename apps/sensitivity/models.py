from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _

from lineage.sensitivity.suggestions import PersonalData
from lineage.sensitivity.tags import Reason, Verdict

KINDS = {
    PersonalData.PHONE.value: _("Phone"),
    PersonalData.ID_NUMBER.value: _("ID number"),
    PersonalData.EMAIL.value: _("E-mail"),
    PersonalData.NAME.value: _("Personal name"),
    PersonalData.ADDRESS.value: _("Address"),
}
VERDICTS = {
    Verdict.SENSITIVE.value: _("Confirmed"),
    Verdict.DISMISSED.value: _("Dismissed"),
    Verdict.MASKED.value: _("Masked"),
}
REASONS = {
    Reason.CONFIRMED.value: _("Confirmed"),
    Reason.SUGGESTED.value: _("Suggested"),
    Reason.DERIVED.value: _("Derived"),
    Reason.ORIGIN.value: _("Feeds a sensitive column"),
    Reason.UNTRACED.value: _("Lineage unknown"),
    Reason.RETAINED.value: _("Loaded by earlier code"),
}


class Decision(models.Model):
    """A steward's verdict on a column. It stores the name, so it survives if the column is dropped."""

    table = models.ForeignKey("catalog.Table", models.CASCADE, related_name="decisions")
    column = models.CharField(max_length=400)
    verdict = models.CharField(max_length=10, choices=VERDICTS)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    at = models.DateTimeField()
    approved = models.JSONField(default=list)  # the fingerprints of the flows to the column at that time
    since = models.BigIntegerField(default=0)  # the number of the last former edge at that time
    lapse = models.JSONField(null=True)  # the flow that was not approved, if there is one

    class Meta:
        constraints = [models.UniqueConstraint(fields=["table", "column"], name="one_decision_a_column")]


class SensitivityTag(models.Model):
    """A column that is sensitive now. With no foreign key, it does not stop a retired table being deleted."""

    table = models.CharField(max_length=400, db_index=True)
    column = models.CharField(max_length=400)
    key = models.BigIntegerField(null=True)  # the column's primary key, if it is in the catalog
    reason = models.CharField(max_length=10, choices=REASONS)
    kind = models.CharField(max_length=10, choices=KINDS, blank=True)
    # The path to the column that caused the tag: each hop's table and column, and whether it is downstream.
    path = models.JSONField(default=list)
