from django.urls import path

from apps.governance.views import bus_matrix, checks, health

urlpatterns = [
    path("governance/", checks.checks, name="checks"),
    path("governance/matrix/", bus_matrix.matrix, name="matrix"),
    path("governance/<slug:key>/", checks.checks, name="check"),
    path("health/", health.health, name="health"),
    path("health/of-table/<path:name>/", health.table_health, name="table_health"),
]
