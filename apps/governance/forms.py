"""The filter of the health page."""

import datetime as dt

from django import forms
from django.utils import timezone

from apps.checks.measurements.readiness import FIRST_DATE


class HealthFilterForm(forms.Form):
    date = forms.DateField(required=False)
    layer = forms.CharField(required=False)

    def clean_date(self) -> dt.date | None:
        date = self.cleaned_data["date"]
        return date if date and FIRST_DATE <= date <= timezone.localdate() else None
