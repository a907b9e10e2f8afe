"""The forms that define and describe one table: field by field, or by pasted DDL."""

from dataclasses import replace
from typing import Any

from django import forms
from django.db import transaction
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from sqlglot import exp
from sqlglot.errors import SqlglotError

from apps.accounts.models import User
from apps.base.bulk import save_all
from apps.base.changes import compare, describe
from apps.base.forms import EditForm, EditFormSet, RowForm
from apps.catalog import placement
from apps.catalog.audit_fields import table_fields
from apps.catalog.curation import curate
from apps.catalog.definitions import all_layers, lock_catalog
from apps.catalog.forms.fields import AreaField, DatabaseField, MoveFromField, TagsField, code_box
from apps.catalog.layers import set_layer
from apps.catalog.models import Layer, Table
from apps.catalog.names import normalise
from apps.catalog.registration import NAME, read_pasted, register
from apps.catalog.search import update_index
from apps.warehouses.models import Warehouse
from lineage import model
from lineage.messages import InputError, Message
from lineage.sql.ddl import read_column
from lineage.sql.names import database_of

MAX_COLUMNS = 2000
MAX_DDL = 500_000


class ColumnForm(RowForm):
    name = forms.CharField(label=_("Name"), max_length=400)
    type = forms.CharField(label=_("Type"), max_length=10_000, required=False)
    description = forms.CharField(label=_("Description"), required=False)
    is_partition = forms.BooleanField(label=_("Partition key"), required=False)

    @property
    def typed(self) -> dict[str, Any]:
        """What the row shows."""
        values = {name: self[name].value() or "" for name in self.fields}
        return {**values, "comment": self.initial.get("comment", "")}

    # An unchanged name or type is not validated, so that any imported table can be described.
    def clean_name(self) -> str:
        name = normalise(self.cleaned_data["name"])
        if "name" in self.changed_data and not name.replace("_", "a").isalnum():
            raise forms.ValidationError(_("Use letters, digits and underscores."))
        return name

    def clean_type(self) -> str:
        text = self.cleaned_data["type"]
        if self.initial and "type" not in self.changed_data:
            return text
        try:
            exp.DataType.build(text, dialect="hive")
            return read_column(f"name {text}").type
        except (SqlglotError, InputError, RecursionError) as error:
            raise forms.ValidationError(_("Give a Hive type, such as string or decimal(16,2).")) from error

    @property
    def spec(self) -> model.Column:
        data = self.cleaned_data
        return model.Column(data["name"], data["type"], self.initial.get("comment", ""), data["is_partition"])


class BaseColumnForms(EditFormSet):
    key = "name"

    @property
    def blank(self) -> list[ColumnForm]:
        return [self.empty_form]

    @property
    def kept(self) -> list[ColumnForm]:
        return [form for form in self.forms if form.cleaned_data and not form.cleaned_data["DELETE"]]


class TableForm(EditForm):
    """What people say about a table, with a row for each of its columns."""

    name = forms.CharField(label=_("Name"), help_text=_("With its database, such as shop.dwd_order."))
    description = forms.CharField(label=_("Description"), required=False, widget=forms.Textarea({"rows": 3}))
    layer = forms.ModelChoiceField(
        Layer.objects.all(), label=_("Layer"), required=False, empty_label=_("Going by its name")
    )
    owner = forms.ModelChoiceField(
        User.objects.order_by("username"),
        label=_("Owner"),
        required=False,
        empty_label=_("Nobody"),
    )
    warehouse = forms.ModelChoiceField(
        Warehouse.objects.all(), label=_("Warehouse"), required=False, empty_label=_("Not chosen")
    )
    move_from = MoveFromField()
    subject_area = AreaField()
    tags = TagsField(_("Tags"))
    shape = forms.ChoiceField(
        label=_("Shape"), required=False, choices=[("", _("Derive it")), *Table.Shape.choices]
    )
    shown_columns = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: Any, table: Table | None) -> None:
        super().__init__(data, initial=_initial(table) if table else {"shown_columns": ""})
        all_layers()
        self.table = table
        self.fields["name"].disabled = bool(table)
        if table and table.outside:
            for name in ("layer", "warehouse", "shape"):
                self.fields[name].disabled = True
                self.fields[name].widget = forms.HiddenInput()
        if table and table.warehouse_id:
            self.fields["warehouse"].empty_label = None  # type: ignore[attr-defined]
        rows = list(table.columns.values()) if table else []
        factory = forms.formset_factory(
            ColumnForm, BaseColumnForms, extra=0 if rows else 4, can_delete=True, max_num=MAX_COLUMNS
        )
        self.columns: Any = factory(data, initial=rows, prefix="columns")

    def clean_name(self) -> str:
        if self.table:
            return self.table.name
        name = normalise(self.cleaned_data["name"])
        if not NAME.fullmatch(name):
            raise forms.ValidationError(_("Write it as database.table, in letters, digits and underscores."))
        if Table.objects.filter(name=name).exists():
            raise forms.ValidationError(gettext("{name} is already in the catalog.").format(name=name))
        return name

    def clean_shown_columns(self) -> None:
        # With no baseline, rows are matched with columns by position, and an import may have moved those.
        if self.cleaned_data["shown_columns"] != self.initial["shown_columns"]:
            self.add_error(None, _("The columns changed while this page was open. Open it again."))

    @property
    def conflict_list(self) -> list[tuple[Any, Message | None]]:
        return super().conflict_list + self.columns.conflict_list

    def is_valid(self) -> bool:
        return super().is_valid() & self.columns.is_valid()

    @transaction.atomic
    def save(self, user: User) -> Table:
        data, changed = self.cleaned_data, self.changed_data
        lock_catalog()
        if self.table:
            self.table.refresh_from_db(fields=["warehouse"])
        table = self._save_definition(user)
        if "layer" in changed:  # before the warehouse, whose check must go by the new layer's grants
            set_layer(table, data["layer"], user)
        if "warehouse" in changed and data["warehouse"]:
            placement.set_warehouse(table, data["warehouse"], data["move_from"], user)
        self._save_descriptions(table)
        said = {"description", "owner", "subject_area", "tags", "shape"}.intersection(changed)
        curate(Table.objects.filter(pk=table.pk), **{name: data[name] for name in said})
        return table

    def _save_descriptions(self, table: Table) -> None:
        descriptions = {
            form.spec.name: form.cleaned_data["description"]
            for form in self.columns.kept
            if {"name", "description"}.intersection(form.changed_data)
        }
        if columns := [column for column in table.columns.all() if column.name in descriptions]:
            for column in columns:
                column.description = descriptions[column.name]
            save_all(columns, ["description"])
            update_index([table.pk])

    def _save_definition(self, user: User) -> Table:
        columns = sorted((form.spec for form in self.columns.kept), key=lambda column: column.is_partition)
        if not self.table:
            return register(
                model.Table(self.cleaned_data["name"], columns=columns), placement.may_widen(user)
            )
        spec = self.table.spec
        if columns == spec.columns:
            return self.table
        if spec.kind == Table.Kind.VIEW:
            raise InputError(Message("A view's columns come from its query. Change that and import again."))
        return register(replace(spec, columns=columns, ddl="", file="", line=0))


def _initial(table: Table) -> dict[str, Any]:
    return {
        "name": table.name,
        "description": table.description,
        "layer": table.layer_id if table.layer_chosen else None,
        "owner": table.owner_id,
        "warehouse": table.warehouse_id,
        "subject_area": table.subject_area,
        "tags": ", ".join(tag.name for tag in table.tags.all()),
        "shape": table.shape if table.shape_chosen else "",
        "shown_columns": ",".join(column.name for column in table.columns.all()),
    }


class DdlForm(EditForm):
    ddl = forms.CharField(
        label=_("CREATE TABLE statements"),
        help_text=_("They are read now. Only the embedded warehouse runs them, to create a missing table."),
        max_length=MAX_DDL,
        strip=False,
        widget=code_box(16),
    )
    database = DatabaseField()

    def __init__(self, data: Any, table: Table | None) -> None:
        initial = {"ddl": table.ddl, "database": database_of(table.name)} if table else {}
        super().__init__(data, initial=initial)
        self.table = table

    def unshown(self) -> dict[str, Any]:
        return {"ddl": self.table.spec.columns} if self.table else {}  # they may come from `TableForm`

    def their_value(self, name: str) -> Message | None:
        if name == "ddl" and self.table and not self.table.ddl:
            return describe([f"{column.name} {column.type}" for column in self.table.spec.columns])
        return super().their_value(name)

    @transaction.atomic
    def save(self, user: User) -> list[tuple[Table, list[Message]]]:
        """Each table, with what changed in it."""
        if self.table and not self.table.retired and not self.has_changed():
            return [(self.table, [])]
        specs = read_pasted(self.cleaned_data["ddl"], self.cleaned_data["database"])
        if tables := [self._register(spec, user) for spec in specs]:
            return tables
        raise InputError(Message("There is no CREATE TABLE statement here."))

    def _register(self, spec: model.Table, user: User) -> tuple[Table, list[Message]]:
        if self.table and spec.name != self.table.name:
            raise InputError(
                Message("This creates {other}, and not {name}.", other=spec.name, name=self.table)
            )
        if not self.table and any(table.defined for table in Table.objects.filter(name=spec.name)):
            raise InputError(
                Message("{name} is already in the catalog. Edit it from its page.", name=spec.name)
            )
        before = table_fields(spec.name)  # a table that jobs only mention is there already
        return register(spec, placement.may_widen(user)), compare(before, table_fields(spec.name))
