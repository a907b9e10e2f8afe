"""The pages that register or edit one table, by form or by pasted DDL."""

from typing import cast

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from apps.accounts import audit
from apps.accounts.models import User
from apps.accounts.permissions import Permission, needs
from apps.base.changes import compare
from apps.base.forms import post_locks
from apps.catalog.audit_fields import table_fields
from apps.catalog.curation import subject_areas
from apps.catalog.forms.tables import DdlForm, TableForm
from apps.catalog.models import Layer, Table
from apps.catalog.registration import PastedError
from lineage.messages import InputError, Message

COMMON_TYPES = ["string", "bigint", "int", "decimal(16,2)", "double", "boolean", "date", "timestamp"]


@needs(Permission.EDIT_CATALOG)
@post_locks(Layer)
def edit(request: HttpRequest, name: str = "") -> HttpResponse:
    table = get_object_or_404(Table, name=name) if name else None
    form = TableForm(request.POST or None, table)
    if form.is_valid():
        before = table_fields(name)
        try:
            saved = form.save(cast(User, request.user))
        except InputError as error:
            form.add_error(None, error.message.say(_))
        else:
            messages.success(request, _("Saved {name}.").format(name=saved.name))
            what = Message("Edited the table {table}", table=saved)
            changes = compare(before, table_fields(saved.name))
            audit.record_changes(request, what, changes, saved.get_absolute_url())
            return redirect(saved)
    context = {"table": table, "form": form, "types": COMMON_TYPES, "areas": subject_areas()}
    return render(request, "catalog/edit.html", context)


@needs(Permission.CHANGE_SQL)  # the embedded warehouse creates a missing table from its DDL
@post_locks(Layer)
def paste(request: HttpRequest, name: str = "") -> HttpResponse:
    table = get_object_or_404(Table, name=name) if name else None
    form = DdlForm(request.POST or None, table)
    if form.is_valid():
        try:
            saved = form.save(cast(User, request.user))
        except PastedError as error:
            form.add_error(
                "ddl", _("Line {line}: {cause}").format(line=error.line, cause=error.message.say(_))
            )
        except InputError as error:
            form.add_error("ddl", error.message.say(_))
        else:
            for each, changes in saved:
                what = Message("Pasted the DDL of {table}", table=each)
                audit.record_changes(request, what, changes, each.get_absolute_url())
            text = ngettext("Saved {count} table.", "Saved {count} tables.", len(saved))
            messages.success(request, text.format(count=len(saved)))
            return redirect(saved[0][0] if len(saved) == 1 else "overview:tables")
    return render(request, "catalog/paste.html", {"table": table, "form": form})
