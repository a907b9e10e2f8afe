"""The API's OpenLineage events, and /metrics."""

from django.http import HttpResponse
from django.urls import path
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from rest_framework import generics, serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from apps.integrations import openlineage
from apps.integrations.prometheus import Metrics


class JobEventSerializer(serializers.Serializer):
    eventTime = serializers.DateTimeField()
    producer = serializers.CharField()
    schemaURL = serializers.CharField()
    job = serializers.DictField()
    inputs = serializers.ListField(child=serializers.DictField())
    outputs = serializers.ListField(child=serializers.DictField())


class OpenLineage(generics.GenericAPIView):
    serializer_class = JobEventSerializer
    filter_backends = ()

    @extend_schema(operation_id="lineage_openlineage_list", responses=JobEventSerializer(many=True))
    def get(self, request: Request) -> Response:
        """An OpenLineage job event for each active job, view and transfer, with its column lineage."""
        page = self.paginate_queryset(openlineage.subjects()) or []
        return self.get_paginated_response(openlineage.events(page, timezone.now()))


@extend_schema(exclude=True)
@api_view()
def metrics(request: Request) -> HttpResponse:
    return HttpResponse(generate_latest(Metrics(timezone.now())), content_type=CONTENT_TYPE_PLAIN_0_0_4)


urlpatterns = [path("lineage/openlineage/", OpenLineage.as_view())]
