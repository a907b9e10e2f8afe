"""The lineage API, from which the diagram is drawn: diagrams, and upstream and downstream tables."""

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.exceptions import NotFound, ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from apps.base.api import read
from apps.catalog.models import Column, Layer, Table
from apps.etl.graph import traversal
from apps.etl.graph.diagram import around, impact_diagram, path_diagram, whole_is_legible, whole_warehouse
from apps.etl.graph.impact import Impact, impact_of
from apps.etl.graph.traversal import Direction
from apps.etl.models import Job


class LowerCaseName(serializers.CharField):
    """Hive's names ignore letter case, and are stored in lower case."""

    def to_internal_value(self, data: str) -> str:
        return super().to_internal_value(data).lower()


def names(help_text: str) -> serializers.ListField:
    return serializers.ListField(child=LowerCaseName(), default=list, max_length=100, help_text=help_text)


class DiagramQuery(serializers.Serializer):
    table = LowerCaseName(default="", help_text="Without one, the whole warehouse, if it is small.")
    column = LowerCaseName(
        default="", help_text="Gives this column's path instead of the table's neighbours."
    )
    up = names("Tables to show more sources of. Repeat a name for more still.")
    down = names("Tables to show more readers of. Repeat a name for more still.")
    open = names("Tables to give every column of.")
    conditions = serializers.BooleanField(default=False, help_text="Adds the indirect edges upstream.")
    impact = serializers.BooleanField(default=False, help_text="Gives all that it reaches, and no sources.")
    limit = serializers.IntegerField(default=60, min_value=3, max_value=500, help_text="Tables on a path.")


class ReachQuery(serializers.Serializer):
    table = LowerCaseName()


class LineageLayer(serializers.ModelSerializer):
    class Meta:
        model = Layer
        fields = ["name", "position"]


class LineageTable(serializers.ModelSerializer):
    layer = LineageLayer(allow_null=True)
    owner = serializers.CharField(allow_null=True)
    url = serializers.CharField(source="get_absolute_url")

    class Meta:
        model = Table
        fields = ["name", "kind", "comment", "layer", "owner", "url"]


class LineageColumn(serializers.ModelSerializer):
    class Meta:
        model = Column
        fields = ["name", "type", "comment", "is_partition"]


class LineageJob(serializers.ModelSerializer):
    url = serializers.CharField(source="get_absolute_url")

    class Meta:
        model = Job
        fields = ["name", "active", "url"]


class CardSerializer(serializers.Serializer):
    table = LineageTable()
    column_count = serializers.IntegerField()
    columns = LineageColumn(many=True)
    hidden_upstream = serializers.IntegerField()
    hidden_downstream = serializers.IntegerField()


class LineSerializer(serializers.Serializer):
    source_table = serializers.CharField()
    source_column = serializers.CharField()
    target_table = serializers.CharField()
    target_column = serializers.CharField()
    kind = serializers.CharField()
    manual = serializers.BooleanField(help_text="Only a person's edges stand behind it.")
    observed = serializers.BooleanField(help_text="A run reported it, and no code shows it.")


class StepSerializer(serializers.Serializer):
    direction = serializers.CharField()
    hop = serializers.IntegerField()
    kind = serializers.CharField(
        help_text="`direct` or `indirect`; `count`, of its source tables' rows; "
        "or `date` or `constant`, whose line has no source table."
    )
    expression = serializers.CharField()
    star = serializers.CharField(
        help_text="The `*` or `t.*` that selects the column in `expression`, if any."
    )
    file = serializers.CharField()
    line = serializers.IntegerField()
    job = LineageJob(allow_null=True)
    manual = serializers.BooleanField(help_text="Added by a person.")
    observed = serializers.BooleanField(help_text="Reported by a run.")
    observed_in = serializers.CharField(help_text="That run's OpenLineage job, as `namespace/name`.")
    lines = LineSerializer(many=True)


class DiagramSerializer(serializers.Serializer):
    cards = CardSerializer(many=True)
    lines = LineSerializer(many=True)
    steps = StepSerializer(many=True)
    left_out = serializers.IntegerField()


class ReachedSerializer(serializers.Serializer):
    table = LineageTable()
    hop = serializers.IntegerField()


class ReachSerializer(serializers.Serializer):
    upstream = ReachedSerializer(many=True)
    downstream = ReachedSerializer(many=True)


def table_named(name: str) -> Table:
    if table := Table.objects.filter(name=name).first():
        return table
    raise NotFound(_("There is no table named {table}.").format(table=name))


def column_named(table: Table, name: str) -> Column:
    if column := table.columns.filter(name=name).first():
        return column
    raise NotFound(_("{table} has no column named {column}.").format(table=table.name, column=name))


def impact_named(table_name: str, column_name: str) -> Impact:
    table = table_named(table_name)
    return impact_of(table, column_named(table, column_name) if column_name else None)


@extend_schema(parameters=[DiagramQuery], responses=DiagramSerializer)
@api_view()
def diagram(request: Request) -> Response:
    """The tables around a table, a column's whole path with its steps, or the impact of either."""
    query = read(DiagramQuery, request.query_params)
    if query["table"] and query["impact"]:
        found = impact_diagram(impact_named(query["table"], query["column"]), query["open"], query["limit"])
    elif query["table"] and query["column"]:
        column = column_named(table_named(query["table"]), query["column"])
        found = path_diagram(column, query["open"], query["limit"], query["conditions"])
    elif query["table"]:
        expanded = [(name, Direction.UPSTREAM) for name in query["up"]]
        expanded += [(name, Direction.DOWNSTREAM) for name in query["down"]]
        found = around(table_named(query["table"]), expanded, query["open"])
    elif whole_is_legible():
        found = whole_warehouse(query["open"])
    else:
        raise ValidationError({"table": [_("There are too many tables to draw at once. Choose one.")]})
    return Response(DiagramSerializer(found).data)


@extend_schema(parameters=[ReachQuery], responses=ReachSerializer)
@api_view()
def reach(request: Request) -> Response:
    """Every table upstream and downstream of a table, nearest first."""
    table = table_named(read(ReachQuery, request.query_params)["table"])
    sides = {
        side.name.lower(): [
            {"table": other, "hop": hop} for other, hop in traversal.reach(table, side).items()
        ]
        for side in Direction
    }
    return Response(ReachSerializer(sides).data)
