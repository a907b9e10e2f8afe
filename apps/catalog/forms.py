from dataclasses import replace
from typing import Any

from django import forms
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from sqlglot import exp
from sqlglot.errors import SqlglotError

from apps.accounts.models import User
from apps.base.bulk import save_all
from apps.catalog import placement
from apps.catalog.curating import curate
from apps.catalog.defining import all_layers, lock_catalog, sort_into_layers
from apps.catalog.fields import AreaField, DatabaseField, MoveFromField, TagsField, code_box
from apps.catalog.models import Layer, Table
from apps.catalog.names import normalise
from apps.catalog.registering import NAME, read_pasted, register
from apps.warehouses.models import Warehouse
from lineage import model
from lineage.messages import InputError, Message
from lineage.sql.ddl import read_column

MAX_COLUMNS = 2000
MAX_DDL = 500_000
CLEAR = "-"  # where an empty field means no change


class ColumnForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=400)
    type = forms.CharField(label=_("Type"), max_length=10_000, required=False)
    description = forms.CharField(label=_("Description"), required=False)
    is_partition = forms.BooleanField(label=_("Partition key"), required=False)

    @property
    def typed(self) -> dict[str, Any]:
        """What the row shows."""
        values = {name: self[name].value() or "" for name in self.fields}
        return {**values, "comment": self.initial.get("comment", "")}

    # What an import gave passes as it is, so that any table can be described.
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


class BaseColumnForms(forms.BaseFormSet):
    @property
    def blank(self) -> list[ColumnForm]:
        return [self.empty_form]

    @property
    def kept(self) -> list[ColumnForm]:
        return [form for form in self.forms if form.cleaned_data and not form.cleaned_data["DELETE"]]


class TableForm(forms.Form):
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
        # Rows are matched with the stored columns by position, and an import may have changed those.
        if self.cleaned_data["shown_columns"] != self.initial["shown_columns"]:
            self.add_error(None, _("The columns changed while this page was open. Open it again."))

    def is_valid(self) -> bool:
        return super().is_valid() & self.columns.is_valid()

    @transaction.atomic
    def save(self) -> Table:
        data = self.cleaned_data
        lock_catalog()
        if self.table:
            self.table.refresh_from_db(fields=["warehouse"])
        table = self._save_definition()
        if new := data["warehouse"]:
            if table.warehouse_id not in (None, new.pk):
                placement.move([table], new, data["move_from"])
            table.warehouse = new
        table.layer_chosen = data["layer"] is not None
        table.layer = data["layer"]
        sort_into_layers([table])
        table.save(update_fields=["warehouse", "layer", "layer_chosen"])
        descriptions = {form.spec.name: form.cleaned_data["description"] for form in self.columns.kept}
        columns = list(table.columns.all())
        for column in columns:
            column.description = descriptions[column.name]
        save_all(columns, ["description"])
        said = {name: data[name] for name in ("description", "owner", "subject_area", "shape")}
        table.tags.all().delete()
        # Last, as it notes the columns' new words for search too.
        curate(Table.objects.filter(pk=table.pk), add_tags=data["tags"], **said)
        return table

    def _save_definition(self) -> Table:
        columns = sorted((form.spec for form in self.columns.kept), key=lambda column: column.is_partition)
        if not self.table:
            return register(model.Table(self.cleaned_data["name"], columns=columns))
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


class DdlForm(forms.Form):
    ddl = forms.CharField(
        label=_("CREATE TABLE statements"),
        help_text=_("They are read now. Only the embedded warehouse runs them, to create a missing table."),
        max_length=MAX_DDL,
        strip=False,
        widget=code_box(16),
    )
    database = DatabaseField()

    def __init__(self, data: Any, table: Table | None) -> None:
        initial = {"ddl": table.ddl, "database": table.name.partition(".")[0]} if table else {}
        super().__init__(data, initial=initial)
        self.table = table

    @transaction.atomic
    def save(self) -> list[Table]:
        specs = read_pasted(self.cleaned_data["ddl"], self.cleaned_data["database"])
        if tables := [self._register(spec) for spec in specs]:
            return tables
        raise InputError(Message("There is no CREATE TABLE statement here."))

    def _register(self, spec: model.Table) -> Table:
        if self.table and spec.name != self.table.name:
            raise InputError(
                Message("This creates {other}, and not {name}.", other=spec.name, name=self.table)
            )
        if not self.table and any(table.defined for table in Table.objects.filter(name=spec.name)):
            raise InputError(
                Message("{name} is already in the catalog. Edit it from its page.", name=spec.name)
            )
        return register(spec)


class BulkForm(forms.Form):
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
        self.tables, self.total = tables, tables.count()
        super().__init__(data)
        people = User.objects.filter(is_active=True).order_by("username").values_list("pk", "username")
        self.fields["owner"].choices = [("", _("No change")), (CLEAR, _("Nobody")), *people]  # type: ignore[attr-defined]

    def clean(self) -> None:
        if self.cleaned_data.get("count") != self.total:
            raise forms.ValidationError(_("Other tables match now. Check the list, and save again."))
        if not self.changes:
            raise forms.ValidationError(_("Fill in what should change."))

    @property
    def changes(self) -> list[str]:
        return [name for name in self.changed_data if name not in ("count", "overwrite")]

    @transaction.atomic
    def save(self) -> None:
        data = self.cleaned_data
        fields = {name: "" if data[name] == CLEAR else data[name] for name in self.changes}
        if "owner" in fields:
            fields["owner"] = fields["owner"] or None
        keys = list(self.tables.values_list("pk", flat=True))
        tables = Table.objects.filter(pk__in=keys)
        if "description" in fields:
            described = tables if data["overwrite"] else tables.filter(description="")
            curate(described, description=fields.pop("description"))
        curate(tables, **fields)
