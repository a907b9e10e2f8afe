"""What every part of the REST API shares: its errors, its paging, and the input that it refuses."""

from collections.abc import Iterator, Mapping
from typing import Any

from django import forms
from django.db import DataError
from django.utils.translation import gettext as _
from django_filters import Filter
from drf_spectacular.utils import extend_schema_field
from rest_framework import exceptions, pagination, serializers, views
from rest_framework.response import Response

from lineage.messages import InputError


class Conflict(exceptions.APIException):
    status_code = 409


class ServiceUnavailable(exceptions.APIException):
    status_code = 503


class Paging(pagination.PageNumberPagination):
    page_size_query_param = "page_size"
    max_page_size = 500


@extend_schema_field(int)
class IdFilter(Filter):
    """Filters by key, within the range of integers that both SQLite and PostgreSQL accept."""

    field_class = forms.IntegerField

    def __init__(self, field_name: str | None = None, **options: Any) -> None:
        super().__init__(field_name, min_value=0, max_value=2**63 - 1, **options)


def read(form: type[serializers.Serializer], data: Any, **options: Any) -> dict[str, Any]:
    given = form(data=data, **options)
    given.is_valid(raise_exception=True)
    return given.validated_data


def read_exactly(form: type[serializers.Serializer], data: Any, **options: Any) -> dict[str, Any]:
    refuse_unknown(form, data)
    return read(form, data, **options)


def refuse_unknown(form: type[serializers.Serializer], data: Any) -> None:
    """Ignoring a misspelt key changes the request: without its `table`, a rerun is a load."""
    known = list(form().fields)
    for key in data if isinstance(data, Mapping) else ():
        if key not in known:
            text = _("Unknown key {key}. Use: {keys}.").format(key=key, keys=", ".join(known))
            raise exceptions.ValidationError({key: text})


def handle_error(error: Exception, context: dict[str, Any]) -> Response | None:
    """Every error has a sentence in `detail`. One about particular fields also has `fields`."""
    if isinstance(error, InputError):
        error = exceptions.ParseError(error.message.say(_))
    elif isinstance(error, DataError):  # PostgreSQL refuses a NUL character even in a search
        error = exceptions.ParseError(_("A value is one that the database cannot hold."))
    response = views.exception_handler(error, context)
    if response and isinstance(error, exceptions.ValidationError):
        found = error.detail if isinstance(error.detail, dict) else {"detail": error.detail}
        fields = {name: list(_texts(detail)) for name, detail in found.items()}
        general = fields.pop("detail", [])
        named = [f"{name}: {text}" for name, texts in fields.items() for text in texts]
        response.data = {"detail": " ".join([*general, *named]), "fields": fields}
    return response


def _texts(detail: Any) -> Iterator[str]:
    if isinstance(detail, str):
        yield detail
    else:
        for each in detail.values() if isinstance(detail, dict) else detail:
            yield from _texts(each)
