from django.urls import path
from rest_framework import routers

from apps.etl.api import impact, imports, jobs, lineage

router = routers.SimpleRouter()
router.register("jobs", jobs.Jobs)
router.register("findings", jobs.Findings)
router.register("imports", imports.Imports)

urlpatterns = [
    *router.urls,
    path("lineage/", lineage.diagram, name="lineage-api"),
    path("lineage/reach/", lineage.reach),
    path("lineage/impact/", impact.impact),
]
