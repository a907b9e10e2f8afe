"""The API for a user's own queries."""

from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.decorators import method_decorator
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import exceptions, routers, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.permissions import Permission, needs
from apps.base import work
from apps.base.api import ServiceUnavailable, read_exactly
from apps.base.template_tags import say
from apps.queries import full_scans, lifecycle, results, tasks
from apps.queries.engines import database_named_in, find_engine, find_warehouse, warehouse_named_in
from apps.queries.models import Query
from apps.sensitivity.policy import DataPolicy
from apps.warehouses.session import WarehouseError
from quality.guard import Forbidden


class NewQuerySerializer(serializers.Serializer):
    sql = serializers.CharField(help_text="One SELECT.")
    warehouse = serializers.CharField(default="", help_text="By default, that of the tables in the SQL.")
    dialect = serializers.CharField(
        default="", help_text="`hive` or, by default where there is one, `trino`."
    )
    database = serializers.CharField(
        default="",
        max_length=400,
        help_text="Of tables named without one. By default, the one that has them.",
    )


class QuerySummarySerializer(serializers.ModelSerializer):
    warehouse = serializers.CharField(source="warehouse.name")
    tables = serializers.SerializerMethodField()
    warnings = serializers.SerializerMethodField()
    error = serializers.SerializerMethodField()

    class Meta:
        model = Query
        fields = [
            *["id", "state", "sql", "warehouse", "dialect", "database", "tables", "warnings", "error"],
            *["row_count", "cut_by", "created_at", "started_at", "finished_at"],
        ]

    def get_tables(self, query: Query) -> list[str]:
        return sorted(query.reads)

    def get_warnings(self, query: Query) -> list[str]:
        return [say(each) for each in full_scans.warnings(query.full_scans)]

    def get_error(self, query: Query) -> str:
        return say(query.error)


class QuerySerializer(QuerySummarySerializer):
    columns = serializers.ListField(child=serializers.CharField())
    rows = serializers.SerializerMethodField(help_text="Null until it succeeds, and once they have expired.")

    class Meta:
        model = Query
        fields = [*QuerySummarySerializer.Meta.fields, "columns", "rows"]

    def get_error(self, query: Query) -> str:
        evidence = results.evidence(query, DataPolicy(query.user), timezone.now())
        return f"{say(query.error)} {evidence}".strip()

    @extend_schema_field({"type": "array", "items": {"type": "array", "items": {}}, "nullable": True})
    def get_rows(self, query: Query) -> list[list[results.Cell]] | None:
        result = results.read(query, DataPolicy(query.user), timezone.now())
        return result.rows if result else None


@needs(Permission.VIEW)
@method_decorator(never_cache, name="dispatch")
class Queries(viewsets.ReadOnlyModelViewSet):
    """Your own queries. Nobody else's can be listed or opened."""

    queryset = Query.objects.select_related("warehouse").defer("result", "evidence")
    filterset_fields = ["state"]

    def get_queryset(self) -> QuerySet[Query]:
        return super().get_queryset().filter(user=self.request.user.pk)

    def get_serializer_class(self) -> type[serializers.BaseSerializer]:
        return QuerySummarySerializer if self.action == "list" else QuerySerializer

    @extend_schema(request=NewQuerySerializer, responses={201: QuerySerializer})
    def create(self, request: Request) -> Response:
        """Start a query. Then ask for it until its state is `succeeded` or `failed`."""
        given = read_exactly(NewQuerySerializer, request.data)
        warehouse = find_warehouse(given["warehouse"] or warehouse_named_in(given["sql"]))
        database = given["database"].lower() or database_named_in(given["sql"], warehouse)
        query = lifecycle.prepare(request, find_engine(warehouse, given["dialect"]), database, given["sql"])
        lifecycle.start(request, query, timezone.now())
        tasks.wake()
        return Response(QuerySerializer(query).data, status=201)

    @extend_schema(request=None, responses=QuerySummarySerializer)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        """Stop it in the warehouse. Its state becomes `failed`, unless it has already ended."""
        work.cancel(Query.objects.filter(pk=self.get_object().pk))
        return Response(QuerySummarySerializer(self.get_object()).data)

    def handle_exception(self, error: Exception) -> Any:
        if isinstance(error, Forbidden):
            error = exceptions.PermissionDenied(say(error.message))
        elif isinstance(error, lifecycle.TooMany):
            error = exceptions.Throttled(detail=say(error.message))
        elif isinstance(error, WarehouseError):
            error = ServiceUnavailable(_("The warehouse failed: {reason}").format(reason=error))
        return super().handle_exception(error)


router = routers.SimpleRouter()
router.register("queries", Queries)
urlpatterns = router.urls
