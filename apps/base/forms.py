"""Forms that never undo a colleague's change, and Tabler's markup for every form.

An `EditForm`'s page carries a baseline: a digest of each field as it was when the page was opened. When it
is posted, a field that the user left alone takes the value that is stored now. One that both the user and
someone else changed is a conflict. Data with no baseline, as a script sends, is taken as it is.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import cached_property, wraps
from typing import Any
from urllib.parse import parse_qsl, urlencode

from django import forms
from django.db import models, transaction
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import salted_hmac
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from apps.base.changes import Withheld, compare, describe, untranslated
from apps.base.fields import LARGEST_KEY, SecretField
from lineage.messages import Message

DIGEST_LENGTH = 10

View = Callable[..., HttpResponse]


def post_locks(model: type[models.Model], *keys: str) -> Callable[[View], View]:
    """A POST to the view holds these rows from reading to saving, so that nobody writes in between.

    `keys` are the view's arguments that pick the row. With none, it holds all the model's rows.
    """

    def decorate(view: View) -> View:
        @wraps(view)
        def locking(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
            if request.method != "POST":
                return view(request, *args, **kwargs)
            rows = model._default_manager.filter(**{key: kwargs.get(key) for key in keys})
            with transaction.atomic():
                list(rows.select_for_update(no_key=True).order_by("pk").values("pk"))
                return view(request, *args, **kwargs)

        return locking

    return decorate


class EditForm(forms.Form):
    """Its `initial` is what is stored now. A page that lays out the fields includes `parts/baseline.html`."""

    baseline_name = "baseline"  # two forms on a page need two names
    # Fields that decide what others mean. A change to one conflicts with a change to any of those others.
    governs: Mapping[str, Collection[str]] = {}
    withheld: Collection[str] = ()  # the audit log does not quote these, nor any password field
    conflicts: Collection[str] = ()
    _merged = False

    def unshown(self) -> Mapping[str, Any]:
        """What a field overwrites without showing it, such as a saved secret."""
        return {}

    def contested(self, mine: set[str], theirs: set[str]) -> set[str]:
        """The fields that keep what was typed, given those that each side changed."""
        names = set(mine)
        for name, others in self.governs.items():
            if (name in mine and theirs & {*others}) or (name in theirs and mine & {*others}):
                names |= {name, *others}
        return names

    def clashes(self, name: str) -> bool:
        """Whether what was typed would replace what is stored with something else."""
        return self._differs(name) or (name in self._unshown and not self[name].data)

    def their_value(self, name: str) -> Message | None:
        """What a conflict shows, or None for a secret."""
        return None if self._is_secret(name) else describe(self._readable(name, self[name].initial))

    def label_of(self, name: str) -> Message:
        return untranslated(self[name].label)

    @property
    def baseline(self) -> str:
        """The digests for the page. A hidden value keeps its old digest until its conflict has been shown."""
        unseen = {
            name: digest
            for name, digest in (self.opened_with or {}).items()
            if name in self._unshown.keys() - self.conflicts
            and digest[:DIGEST_LENGTH] == self.digests.get(name, "")[:DIGEST_LENGTH]
        }
        return urlencode(self.digests | unseen)

    @property
    def conflict_list(self) -> list[tuple[Any, Message | None]]:
        return [(self[name].label, self.their_value(name)) for name in self.conflicts]

    @cached_property
    def opened_with(self) -> dict[str, str] | None:
        posted = self.data.get(self.add_prefix(self.baseline_name))
        return None if posted is None else dict(parse_qsl(posted))

    @cached_property
    def touched(self) -> set[str]:
        """The fields that the user changed since opening the page."""
        opened = self.opened_with or {}
        return {
            name
            for name in self.fields
            if (
                not opened[name].startswith(self._digest(name, self[name].data))
                if name in opened
                else self[name].html_name in self.data
            )
        }

    @cached_property
    def changed_data(self) -> list[str]:
        """The fields to save. Line ends and spaces that a browser alters do not count."""
        self._merge()
        return [name for name, field in self.fields.items() if not field.disabled and self._differs(name)]

    @property
    def changes(self) -> list[Message]:
        """For the audit log."""
        before, after = {}, {}
        for name in self.changed_data:
            label, old, new = self.label_of(name), self[name].initial, self.cleaned_data[name]
            if name in self.withheld or self._is_secret(name):
                before[label], after[label] = Withheld(self._unshown.get(name, old)), Withheld(new)
            else:
                before[label], after[label] = self._readable(name, old), self._readable(name, new)
        return compare(before, after)

    def full_clean(self) -> None:
        self._merge()
        super().full_clean()
        for name in self.conflicts:
            self.add_error(name, _("Someone else changed this while the page was open."))
        for name in self._unshown if self.conflicts else ():
            if name in self.touched and self._is_secret(name):
                self.add_error(name, _("Type it again."))

    def _merge(self) -> None:
        if self._merged or (opened := self.opened_with) is None:
            return
        self._merged = True
        names = [name for name, field in self.fields.items() if not field.disabled]
        theirs = {name for name in names if opened.get(name) != self.digests[name]}
        kept = self.contested(self.touched.intersection(names), theirs)
        self.conflicts = [name for name in names if name in kept and name in theirs and self.clashes(name)]
        if stored := {self[name].html_name: self._as_posted(name) for name in theirs - kept}:
            typed = {self[name].html_name: self[name].data for name in self.fields}
            self.data = typed | stored

    @cached_property
    def _unshown(self) -> Mapping[str, Any]:
        return self.unshown()

    @cached_property
    def digests(self) -> dict[str, str]:
        unshown = {name: _digest(name, value) for name, value in self._unshown.items()}
        return {name: self._digest(name, self[name].initial) + unshown.get(name, "") for name in self.fields}

    def _digest(self, name: str, value: Any) -> str:
        return _digest(name, _comparable(self.fields[name], value))

    def _differs(self, name: str) -> bool:
        field = self[name]
        return _comparable(field.field, field.data) != _comparable(field.field, field.initial)

    def _as_posted(self, name: str) -> Any:
        field = self.fields[name]
        value = field.prepare_value(self[name].initial)
        is_text = not isinstance(field.widget, forms.CheckboxInput | forms.widgets.ChoiceWidget)
        return field.widget.format_value(value) if is_text else value

    def _is_secret(self, name: str) -> bool:
        return isinstance(self.fields[name].widget, forms.PasswordInput)

    def _readable(self, name: str, value: Any) -> Any:
        """A choice by its label."""
        field = self.fields[name]
        if isinstance(field, forms.BooleanField):
            return bool(value)
        if not isinstance(field, forms.ChoiceField):
            return value
        keys = _comparable(field, value)
        labels = [getattr(key, "instance", label) for key, label in field.choices if str(key) in keys]  # type: ignore[union-attr,misc]
        return labels[0] if len(labels) == 1 else labels


class ModelEditForm(EditForm, forms.ModelForm):
    """Writes only the columns that differ from when it read its instance."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._read = self._columns()
        secrets = [each.name for each in self.instance._meta.fields if isinstance(each, SecretField)]
        self._secrets = {name: self.initial.pop(name) for name in secrets if name in self.initial}

    def unshown(self) -> Mapping[str, Any]:
        return {name: value for name, value in self._secrets.items() if name in self.fields}

    def label_of(self, name: str) -> Message:
        """A model's own labels are translated in lower case."""
        label = super().label_of(name)
        own = (untranslated(getattr(each, "verbose_name", "")) for each in self.instance._meta.get_fields())
        return next((each for each in own if capfirst(each.template) == label.template), label)

    def save(self, commit: bool = True) -> Any:
        if self.instance._state.adding or self.errors or not commit:
            return super().save(commit)
        changed = [name for name, value in self._columns().items() if value != self._read[name]]
        self.instance.save(update_fields=changed)
        for field in self.instance._meta.many_to_many:
            if field.name in self.changed_data:
                field.save_form_data(self.instance, self.cleaned_data[field.name])
        return self.instance

    def _columns(self) -> dict[str, Any]:
        return {each.attname: getattr(self.instance, each.attname) for each in self.instance._meta.fields}


def _comparable(field: forms.Field, value: Any) -> Any:
    """The same for a stored value as for what a browser sends back when it is left alone."""
    if isinstance(field, forms.BooleanField):
        return field.to_python(value)
    shown = field.widget.format_value(field.prepare_value(value))
    if isinstance(shown, list):
        return sorted(shown)
    line_end = "\n" if isinstance(field.widget, forms.Textarea) else ""
    text = re.sub(r"\r\n?|\n", line_end, shown or "")
    return text.strip() if getattr(field, "strip", True) else text


def _digest(name: str, value: Any) -> str:
    """A keyed hash, so that a page reveals nothing about a secret."""
    return salted_hmac(f"baseline:{name}", repr(value), algorithm="sha256").hexdigest()[:DIGEST_LENGTH]


class ManyKeysField(forms.ModelMultipleChoiceField):
    """Django's own would hand SQLite a key past 64 bits, and crash."""

    def clean(self, value: Any) -> Any:
        for key in value or ():
            forms.IntegerField(min_value=0, max_value=LARGEST_KEY).clean(key)
        return super().clean(value)


class StyledField(forms.BoundField):
    def build_widget_attrs(self, attrs: dict[str, Any], widget: forms.Widget | None = None) -> dict[str, Any]:
        match self.widget_type:
            case "checkbox" | "checkboxselectmultiple" | "radioselect":
                style = "form-check-input"
            case "select" | "selectmultiple":
                style = "form-select"
            case _:
                style = "form-control"
        own = self.field.widget.attrs.get("class", "")
        classes = f"{style} {own} {'is-invalid' if self.errors else ''}".strip()
        return {**super().build_widget_attrs(attrs, widget), "class": classes}


class Renderer(TemplatesSetting):
    form_template_name = "parts/form.html"
    field_template_name = "parts/field.html"
    bound_field_class = StyledField


PostedRow = dict[str, Any]  # what was posted for one form, without its prefix


class RowForm(EditForm):
    """One row of an `EditFormSet`. It must have a field called `name`."""

    @property
    def row_name(self) -> str:
        return self["name"].value()

    def contested(self, mine: set[str], theirs: set[str]) -> set[str]:
        return set(self.fields) if "DELETE" in mine else super().contested(mine, theirs)


class EditFormSet(forms.BaseFormSet):
    """Rows that others may have added to or removed since the page was opened.

    It lines up the posted rows with those stored now. Its forms then merge their own fields.
    """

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
        """A row is not deleted until the user has seen what someone else changed in it."""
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

    def _posted_rows(self) -> list[PostedRow]:
        rows: dict[str, PostedRow] = defaultdict(dict)
        for key, value in self.data.items():
            prefix, _dash, name = key.rpartition("-")
            rows[prefix][name] = value
        return [rows[self.add_prefix(number)] for number in range(self.total_form_count())]
