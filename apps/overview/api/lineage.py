"""The parts of the lineage API that need runs or rules: states, the warehouse in groups, and search."""

import datetime as dt
from typing import Any

from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from apps.base.api import DayField, HourField, read
from apps.checks.visibility import find_metrics
from apps.etl.api.lineage import LineageColumn, LineageLayer, LineageTable, names
from apps.etl.graph.groups import grouped_warehouse
from apps.etl.graph.search import matches
from apps.runs.presentation.day_rows import latest_date
from apps.runs.presentation.table_states import has_runs, table_states
from apps.runs.proposals import YEARS
from lineage.hours import day_of

TOTAL = "X-Total-Count"


class StatesQuery(serializers.Serializer):
    date = DayField(default=None, help_text="By default, the latest business date that has runs.")

    def validate_date(self, date: dt.date | None) -> dt.date | None:
        if date and date.year not in YEARS:
            text = _("Give a date from {first} to {last}.")
            raise ValidationError(text.format(first=YEARS[0], last=YEARS[-1]))
        return day_of(date) if date else latest_date()


class GroupsQuery(StatesQuery):
    open = names("The keys of groups to open.")
    fold = names("The keys of groups to close. All start open if all are small.")
    listed = serializers.BooleanField(default=False, help_text="Gives an open group whole, and no lines.")


class SearchQuery(serializers.Serializer):
    q = serializers.CharField(max_length=400)
    limit = serializers.IntegerField(default=8, min_value=1, max_value=500, help_text="Of each kind.")


class TableStateSerializer(serializers.Serializer):
    table = serializers.CharField()
    state = serializers.CharField(help_text="`failed`, `rules_failed`, `held`, `stale`, `late` or `waiting`.")
    hour = HourField(source="date")
    url = serializers.CharField(help_text="The page of its run or incident.")


class DayStatesSerializer(serializers.Serializer):
    date = serializers.DateField(allow_null=True, help_text="Null if nothing has run.")
    has_runs = serializers.BooleanField()
    states = TableStateSerializer(many=True)


class MemberSerializer(serializers.Serializer):
    name = serializers.CharField()
    comment = serializers.CharField()


class GroupSerializer(serializers.Serializer):
    key = serializers.CharField()
    kind = serializers.CharField(help_text="`source` or `export` for other systems, or else `table`.")
    layer = LineageLayer(allow_null=True)
    name = serializers.CharField(help_text="Empty if it is the whole layer.")
    count = serializers.IntegerField()
    open = serializers.BooleanField()
    tables = MemberSerializer(many=True, help_text="Some or all: those with a state, then the most read.")
    troubled = serializers.ListField(child=serializers.CharField(), help_text="All that have a state.")


class GroupLineSerializer(serializers.Serializer):
    source_group = serializers.CharField()
    source_table = serializers.CharField(help_text="Empty unless an open group gives it.")
    target_group = serializers.CharField()
    target_table = serializers.CharField()
    pairs = serializers.IntegerField(help_text="How many pairs of tables it stands for.")


class GroupsSerializer(serializers.Serializer):
    groups = GroupSerializer(many=True)
    lines = GroupLineSerializer(many=True)
    left_out = serializers.IntegerField(help_text="Lines that are not given.")
    day = DayStatesSerializer()


class MatchSerializer(serializers.Serializer):
    table = LineageTable()
    column = LineageColumn(allow_null=True)


def _day(date: dt.date | None) -> dict[str, Any]:
    if not date:
        return {"date": None, "has_runs": False, "states": []}
    return {"date": date, "has_runs": has_runs(date), "states": table_states(date)}


@extend_schema(parameters=[StatesQuery], responses=DayStatesSerializer)
@api_view()
def states(request: Request) -> Response:
    """The tables that are failed, held, stale, late or waiting for a date, the most urgent first."""
    return Response(DayStatesSerializer(_day(read(StatesQuery, request.query_params)["date"])).data)


@extend_schema(parameters=[GroupsQuery], responses=GroupsSerializer)
@api_view()
def groups(request: Request) -> Response:
    """The warehouse by layer and subject. A line means that a table of one group feeds a table of another."""
    query = read(GroupsQuery, request.query_params)
    day = _day(query["date"])
    troubled = [each.table for each in day["states"]]
    found = grouped_warehouse(query["open"], query["fold"], troubled, query["listed"])
    return Response(GroupsSerializer({**found._asdict(), "day": day}).data)


@extend_schema(
    parameters=[
        SearchQuery,
        OpenApiParameter(TOTAL, int, "header", description="All matches.", response=True),
    ],
    responses=MatchSerializer(many=True),
)
@api_view()
def find(request: Request) -> Response:
    """The first tables that the catalog's search finds, and the first columns that it finds them by."""
    query = read(SearchQuery, request.query_params)
    found, total = matches(query["q"], query["limit"], find_metrics)
    return Response(MatchSerializer(found, many=True).data, headers={TOTAL: str(total)})
