from django.urls import path

from apps.integrations import api
from apps.integrations.views import healthz

urlpatterns = [
    path("healthz", healthz.healthz, name="healthz"),
    path("metrics", api.metrics),
]
