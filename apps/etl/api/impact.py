"""The API for impact analysis."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from apps.base.api import Paging, read
from apps.etl.api.lineage import LineageTable, LowerCaseName, impact_named
from apps.etl.graph.impact import entries, narrowed, reached_tables, summary


class ImpactQuery(serializers.Serializer):
    table = LowerCaseName()
    column = LowerCaseName(default="", help_text="Without one, the whole table.")
    only = serializers.ChoiceField(["direct", "indirect", "report", "export"], default="", allow_blank=True)
    owner = serializers.CharField(default="", allow_blank=True, help_text="Only this user's tables.")
    page = serializers.IntegerField(default=1, min_value=1)


class ImpactOwner(serializers.Serializer):
    name = serializers.CharField()
    tables = serializers.IntegerField()


class ImpactSummary(serializers.Serializer):
    tables = serializers.IntegerField()
    direct_tables = serializers.IntegerField()
    indirect_tables = serializers.IntegerField()
    direct_columns = serializers.IntegerField()
    indirect_columns = serializers.IntegerField()
    reports = serializers.IntegerField()
    exports = serializers.IntegerField()
    unowned = serializers.IntegerField(help_text="Tables with no owner.")
    owners = ImpactOwner(many=True)


class ColumnName(serializers.CharField):
    def to_representation(self, value: Any) -> str:
        return value.name


class ImpactEntry(serializers.Serializer):
    table = LineageTable()
    hop = serializers.IntegerField()
    kind = serializers.CharField(help_text="direct if any of its columns is, or else indirect.")
    role = serializers.CharField(help_text="report, export or table.")
    rows = serializers.BooleanField(help_text="Whether the subject decides which rows it has.")
    direct = serializers.ListField(child=ColumnName())
    indirect = serializers.ListField(child=ColumnName())


class ImpactSerializer(serializers.Serializer):
    summary = ImpactSummary(help_text="Of the whole impact, however it is narrowed.")
    count = serializers.IntegerField()
    next = serializers.URLField(allow_null=True)
    previous = serializers.URLField(allow_null=True)
    results = ImpactEntry(many=True)


@extend_schema(parameters=[ImpactQuery], responses=ImpactSerializer)
@api_view()
def impact(request: Request) -> Response:
    """Every table that a table or column reaches, nearest first, with its direct and indirect columns."""
    query = read(ImpactQuery, request.query_params)
    found = impact_named(query["table"], query["column"])
    tables = reached_tables(found)
    pages = Paging()
    page = pages.paginate_queryset(narrowed(tables, query["only"], query["owner"]), request)
    body = pages.get_paginated_response(entries(found, page or [])).data
    return Response(ImpactSerializer({"summary": summary(found, tables), **body}).data)
