"""The API's tables. They are here, and not in the catalog, because their search also finds metrics."""

from django.db import transaction
from django.db.models import QuerySet
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts import audit
from apps.accounts.models import User
from apps.accounts.permissions import Permission, changes_need
from apps.base.api import DayField, HourField, read_exactly
from apps.base.changes import compare
from apps.catalog.audit_fields import curated_fields
from apps.catalog.curation import curate
from apps.catalog.definitions import lock_catalog
from apps.catalog.forms.fields import TagsField
from apps.catalog.models import Column, Table
from apps.catalog.search import search
from apps.checks.visibility import find_metrics
from lineage.messages import Message


class ColumnSerializer(serializers.ModelSerializer):
    class Meta:
        model = Column
        fields = ["name", "type", "comment", "description", "is_partition"]


class TableSerializer(serializers.ModelSerializer):
    layer = serializers.CharField(source="layer.name", allow_null=True)
    owner = serializers.CharField(source="owner.username", allow_null=True)
    warehouse = serializers.CharField(source="warehouse.name", allow_null=True)
    tags: serializers.Field = serializers.SlugRelatedField(slug_field="name", many=True, read_only=True)
    stands_at = DayField(source="loaded_through", allow_null=True, required=False)
    stands_at_hour = HourField(source="loaded_through")
    columns = ColumnSerializer(many=True)

    class Meta:
        model = Table
        fields = [
            *("name", "kind", "layer", "warehouse", "owner", "comment", "description"),
            *("subject_area", "tags", "shape", "date_keys", "period", "stands_at", "stands_at_hour"),
            *("file", "line", "retired", "columns"),
        ]


class TableChangeSerializer(serializers.Serializer):
    owner = serializers.SlugRelatedField(
        slug_field="username", queryset=User.objects.filter(is_active=True), allow_null=True
    )
    description = serializers.CharField(allow_blank=True)
    subject_area = serializers.CharField(allow_blank=True, max_length=100)
    shape = serializers.ChoiceField(Table.Shape.choices, allow_blank=True, help_text="Empty, to derive it.")
    tags = serializers.ListField(child=serializers.CharField(), help_text="They replace the table's tags.")

    def validate_tags(self, tags: list[str]) -> list[str]:
        return TagsField("tags").clean(",".join(tags))


class TableFilterSet(filters.FilterSet):
    q = filters.CharFilter(method="search")
    layer = filters.CharFilter("layer__name", "iexact")
    owner = filters.CharFilter("owner__username")
    tag = filters.CharFilter("tags__name", "iexact")

    class Meta:
        model = Table
        fields = ["kind", "subject_area", "shape", "retired"]

    def search(self, tables: QuerySet[Table], name: str, text: str) -> QuerySet[Table]:
        return search(tables, text, find_metrics)


@changes_need(Permission.EDIT_CATALOG)
class TableViewSet(viewsets.ReadOnlyModelViewSet):
    queryset = (
        Table.objects.exclude(kind=Table.Kind.COMMAND)
        .select_related("layer", "owner", "warehouse")
        .prefetch_related("columns", "tags")
        .order_by("name")
    )
    serializer_class = TableSerializer
    filterset_class = TableFilterSet
    lookup_field = "name"
    lookup_value_regex = "[^/]+"

    @extend_schema(request=TableChangeSerializer, responses=TableSerializer)
    def partial_update(self, request: Request, name: str) -> Response:
        table = self.get_object()
        given = read_exactly(TableChangeSerializer, request.data, partial=True)
        row = Table.objects.filter(pk=table.pk)
        with transaction.atomic():
            lock_catalog()
            before = curated_fields(row)[table.name]
            curate(row, **given)
            changes = compare(before, curated_fields(row)[table.name])
            what = Message("Edited the table {table}", table=table)
            audit.record_changes(request, what, changes, table.get_absolute_url())
        return self.retrieve(request)
