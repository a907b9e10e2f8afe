"""The form that edits many tables at once."""

from collections import defaultdict
from functools import cached_property
from typing import Any, NamedTuple

from django import forms
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from apps.accounts.models import User
from apps.base.bulk import among
from apps.base.changes import Fields, describe, joined
from apps.base.forms import EditForm
from apps.catalog import audit_fields
from apps.catalog.curation import curate
from apps.catalog.forms.fields import AreaField, TagsField
from apps.catalog.models import Table
from lineage.messages import Message

NAMES_SHOWN = 10
CLEAR = "-"  # clears a value, since an empty field means no change


class BulkEdit(NamedTuple):
    """What a bulk edit did. The last four have the names of tables."""

    changes: list[Message]
    saved: list[str]
    same: list[str]  # they had these values already
    described: list[str]  # they kept a description of their own
    outside: list[str]  # they are in other systems, and so took no shape


class BulkForm(EditForm):
    OVERWRITES = {
        "owner": audit_fields.OWNER,
        "subject_area": audit_fields.AREA,
        "shape": audit_fields.SHAPE,
        "description": audit_fields.DESCRIPTION,
    }

    owner = forms.ChoiceField(label=_("Owner"), required=False)
    subject_area = AreaField(_("Type - to clear it."))
    add_tags = TagsField(_("Add tags"))
    remove_tags = TagsField(_("Remove tags"))
    shape = forms.ChoiceField(
        label=_("Shape"),
        required=False,
        choices=[("", _("No change")), (CLEAR, _("Derive it")), *Table.Shape.choices],
    )
    description = forms.CharField(label=_("Description"), required=False, widget=forms.Textarea({"rows": 2}))
    overwrite = forms.BooleanField(label=_("Also replace the descriptions that they have"), required=False)
    count = forms.IntegerField(widget=forms.HiddenInput)

    def __init__(self, data: Any, tables: QuerySet[Table]) -> None:
        # The tables are fixed by key, since the first change may alter what a search matches.
        keys = list(tables.values_list("pk", flat=True))
        self.tables, self.total = Table.objects.filter(pk__in=among(keys)), len(keys)
        super().__init__(data)
        people = [(each.pk, str(each)) for each in User.objects.filter(is_active=True).order_by("username")]
        self.fields["owner"].choices = [("", _("No change")), (CLEAR, _("Nobody")), *people]  # type: ignore[attr-defined]

    @cached_property
    def before(self) -> dict[str, Fields]:
        return audit_fields.curated_fields(self.tables)

    def unshown(self) -> dict[str, Any]:
        return {name: self._tables_by_value(label) for name, label in self.OVERWRITES.items()}

    def clashes(self, name: str) -> bool:
        return super().clashes(name) and (name != "description" or self["overwrite"].data)

    def their_value(self, name: str) -> Message | None:
        if name not in self.OVERWRITES:
            return super().their_value(name)
        lines = [
            Message("{change} ({names})", change=value, names=some(names))
            for value, names in self._tables_by_value(self.OVERWRITES[name]).items()
        ]
        return joined(lines, "\n")

    def _tables_by_value(self, label: Message) -> dict[Message, list[str]]:
        tables = defaultdict(list)
        for name, fields in self.before.items():
            tables[describe(fields[label])].append(name)
        return tables

    def clean(self) -> None:
        if self.cleaned_data.get("count") != self.total:
            raise forms.ValidationError(_("Other tables match now. Check the list, and save again."))
        if not self.filled:
            raise forms.ValidationError(_("Fill in what should change."))

    @property
    def filled(self) -> list[str]:
        return [name for name in self.changed_data if name not in ("count", "overwrite")]

    @transaction.atomic
    def save(self) -> BulkEdit:
        data, tables, before = self.cleaned_data, self.tables, self.before
        fields = {name: "" if data[name] == CLEAR else data[name] for name in self.filled}
        described = outside = tables.none()
        if "owner" in fields:
            fields["owner"] = fields["owner"] or None
        if "description" in fields:
            text = fields.pop("description")
            described = described if data["overwrite"] else tables.exclude(description__in=["", text])
            curate(tables.exclude(pk__in=described), description=text)
        if "shape" in fields:
            outside = tables.filter(kind__in=Table.OUTSIDE)
            curate(tables.exclude(pk__in=outside), shape=fields.pop("shape"))
        curate(tables, **fields)
        after = audit_fields.curated_fields(tables)
        saved = [name for name in after if after[name] != before[name]]
        kept = [list(each.values_list("name", flat=True)) for each in (described, outside)]
        same = sorted(set(after).difference(saved, *kept))
        return BulkEdit(audit_fields.compare_many(before, after), saved, same, *kept)


def some(names: list[str]) -> str:
    return ", ".join(names[:NAMES_SHOWN]) + ("…" if len(names) > NAMES_SHOWN else "")
