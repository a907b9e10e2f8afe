"""Rows of forms, which others may have added to or removed from since the page was opened."""

from collections import defaultdict
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from apps.base.forms import EditForm

Row = dict[str, Any]  # what was posted for one form, without its prefix


class RowForm(EditForm):
    """It has a `name`."""

    @property
    def row_name(self) -> str:
        return self["name"].value()

    def contested(self, mine: set[str], theirs: set[str]) -> set[str]:
        return set(self.fields) if "DELETE" in mine else super().contested(mine, theirs)


class EditFormSet(forms.BaseFormSet):
    """Lines up the posted rows with those stored now. Its forms then merge their own fields."""

    key: str  # the field that tells rows apart
    form: type[RowForm]

    def __init__(self, data: Any = None, **kwargs: Any) -> None:
        super().__init__(data, **kwargs)
        self.revived: list[int] = []  # rows that the user edited and someone else removed
        if self.is_bound and self.add_prefix("0-baseline") in data and self.management_form.is_valid():
            self.data = self._lined_up(type(self)(**kwargs).initial_forms)
            del self.management_form

    @property
    def conflict_list(self) -> list[tuple[Any, Any]]:
        return [
            (f"{form.row_name} · {label}", value)
            for form in self.forms
            for label, value in form.conflict_list
        ]

    def clean(self) -> None:
        if self.revived:
            text = _("Someone else removed {names} while the page was open. Saving again adds it back.")
            names = ", ".join(self.forms[number].row_name for number in self.revived)
            raise forms.ValidationError(text.format(names=names))
        super().clean()

    def _should_delete_form(self, form: EditForm) -> bool:
        """Not until the user has seen what someone else changed in it."""
        return not form.conflicts and super()._should_delete_form(form)  # type: ignore[misc]

    def _lined_up(self, stored: list[EditForm]) -> dict[str, Any]:
        posted = self._posted_rows()
        count = self.initial_form_count()
        shown = [self.form(data=row) for row in posted[:count]]
        by_key = {(form.opened_with or {}).get(self.key): form for form in shown}
        rows = []
        for form in stored:
            seen = by_key.pop(form.digests[self.key], None)
            rows.append(dict(seen.data) if seen else {"baseline": "", self.key: form[self.key].value()})
        for form in by_key.values():
            if form.touched and not form.data.get("DELETE"):
                self.revived.append(len(rows))
                rows.append({name: form.data.get(name) for name in form.fields})
        rows += posted[count:]
        counts = {"TOTAL_FORMS": len(rows), "INITIAL_FORMS": len(stored)}
        values = {f"{number}-{name}": value for number, row in enumerate(rows) for name, value in row.items()}
        return {self.add_prefix(name): value for name, value in (counts | values).items()}

    def _posted_rows(self) -> list[Row]:
        rows: dict[str, Row] = defaultdict(dict)
        for key, value in self.data.items():
            prefix, _dash, name = key.rpartition("-")
            rows[prefix][name] = value
        return [rows[self.add_prefix(number)] for number in range(self.total_form_count())]
