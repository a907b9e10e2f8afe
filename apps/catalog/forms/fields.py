"""Form fields for tables, columns, databases and tags, which other apps use too."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from apps.catalog.models import Table
from apps.catalog.names import normalise
from apps.warehouses.models import Warehouse
from lineage.messages import InputError

MAX_TAGS, MAX_TAG_LENGTH = 20, 50


@contextmanager
def as_field_error() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise forms.ValidationError(error.message.say(gettext)) from error


def code_box(rows: int) -> forms.Textarea:
    return forms.Textarea({"rows": rows, "class": "font-monospace", "spellcheck": "false"})


class DatabaseField(forms.RegexField):
    def __init__(self) -> None:
        help_text = _("For table names that do not say their own.")
        super().__init__(r"^\w+$", label=_("Database"), help_text=help_text, initial="default", strip=True)

    def clean(self, value: Any) -> str:
        return super().clean(value).lower()


class TableField(forms.CharField):
    """Cleans a typed name to the table that `find` returns. The page's datalist `tables` offers names."""

    def __init__(self, find: Callable[[str], Table], **options: Any) -> None:
        super().__init__(widget=forms.TextInput({"list": "tables"}), **options)
        self.find = find

    def clean(self, value: Any) -> Table | None:
        with as_field_error():
            return self.find(typed) if (typed := super().clean(value)) else None


class ColumnField(forms.CharField):
    def __init__(self, label: Any) -> None:
        super().__init__(label=label, required=False)

    def clean(self, value: Any) -> str:
        return normalise(super().clean(value))


class TagsField(forms.CharField):
    def __init__(self, label: Any) -> None:
        super().__init__(label=label, required=False, help_text=_("With commas between."))

    def clean(self, value: Any) -> list[str]:
        parts = re.split("[,\uff0c\u3001]", super().clean(value).lower())
        names = sorted({" ".join(part.split()) for part in parts} - {""})
        if len(names) > MAX_TAGS or any(len(name) > MAX_TAG_LENGTH for name in names):
            text = _("Give at most {count} tags, of at most {length} characters each.")
            raise forms.ValidationError(text.format(count=MAX_TAGS, length=MAX_TAG_LENGTH))
        return names


class AreaField(forms.CharField):
    def __init__(self, help_text: Any = "") -> None:
        widget = forms.TextInput({"list": "subject-areas"})
        super().__init__(
            label=_("Subject area"), max_length=100, required=False, widget=widget, help_text=help_text
        )


class MoveFromField(forms.ModelChoiceField):
    def __init__(self) -> None:
        super().__init__(
            Warehouse.objects.all(),
            label=_("Move from"),
            help_text=_("To change a table's warehouse, name the one it leaves. No rows are copied."),
            required=False,
            empty_label=_("Move nothing"),
        )
