"""The column that holds a business date or an hour."""

import datetime as dt
import functools
from typing import TYPE_CHECKING, Any

from django import forms
from django.db import migrations, models
from django.db.models.functions import Cast, Concat, Left
from django.db.models.lookups import Range
from django.utils.translation import gettext_lazy as _

from lineage.hours import Hour, day_of, first_hour, parse_date

if TYPE_CHECKING:
    FieldHoldingDate = models.Field[Any, Any]
else:
    FieldHoldingDate = models.Field

WHOLE_DAY = "T24"
NO_DATE = _("Give a date such as 2024-03-01, or an hour such as 2024-03-01T05.")


@functools.lru_cache(10_000)  # thousands of rows share a few dates
def _parse_stored(text: str) -> dt.date:
    return parse_date(text.removesuffix(WHOLE_DAY))


class BusinessDateField(FieldHoldingDate):
    """A `date` or an `Hour`, stored as `2024-03-01T24` or `2024-03-01T05`.

    So rows sort as the values do, in any collation: a day's hours come before the day. That makes `__gte` and
    `__range` leave out the hours of their first day. `__within=(first, last)` includes them.
    """

    def db_type(self, connection: Any) -> str:
        return "varchar(13)"

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> dt.date | None:
        return _parse_stored(value) if value else None

    def to_python(self, value: Any) -> Any:
        return parse_date(value.removesuffix(WHOLE_DAY)) if isinstance(value, str) else value

    def get_prep_value(self, value: Any) -> str | None:
        if isinstance(value, dt.datetime):
            raise TypeError(f"{value} is a time, and not a business date")
        when = self.to_python(value)
        return when and when.isoformat() + ("" if isinstance(when, Hour) else WHOLE_DAY)

    def formfield(self, *args: Any, **options: Any) -> Any:
        return super().formfield(**{"form_class": DateOrHourField, **options})


@BusinessDateField.register_lookup
class Within(Range):
    lookup_name = "within"

    def __init__(self, lhs: Any, rhs: tuple[dt.date, dt.date]) -> None:
        super().__init__(lhs, (first_hour(rhs[0]), rhs[1]))

    def get_rhs_op(self, connection: Any, rhs: Any) -> str:
        return f"BETWEEN {rhs[0]} AND {rhs[1]}"


def as_day(business_date: Any) -> Cast:
    """The day of a stored date or hour, as an SQL date."""
    return Cast(Left(business_date, 10), models.DateField())


def as_business_date(day: Any) -> Concat:
    """An SQL date, in the form that compares with a `BusinessDateField`."""
    return Concat(Cast(day, models.TextField()), models.Value(WHOLE_DAY), output_field=BusinessDateField())


def overlapping(date: dt.date) -> models.Q:
    """A filter for rows whose range, from `first` to `last`, has any of this day or hour."""
    return (models.Q(first__lte=date) | models.Q(first=day_of(date))) & models.Q(last__gte=first_hour(date))


class DateOrHourField(forms.DateField):
    default_error_messages = {"invalid": NO_DATE}

    def to_python(self, value: Any) -> dt.date | None:
        if isinstance(value, str) and "T" in value:
            try:
                return parse_date(value.strip())
            except ValueError:
                raise forms.ValidationError(self.error_messages["invalid"], code="invalid") from None
        return super().to_python(value)

    def prepare_value(self, value: Any) -> Any:
        return str(value) if isinstance(value, Hour) else value


class AlterToBusinessDate(migrations.AlterField):
    """Turns a `DateField` into a `BusinessDateField`, with its rows."""

    reversible = False

    def database_forwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        if schema_editor.connection.vendor == "postgresql":
            schema_editor.execute("SET LOCAL DateStyle = ISO")
            schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")  # pending checks bar the next ALTER
        super().database_forwards(app_label, schema_editor, from_state, to_state)
        rows = to_state.apps.get_model(app_label, self.model_name)._base_manager
        rows.filter(**{f"{self.name}__isnull": False}).update(**{self.name: as_business_date(self.name)})
