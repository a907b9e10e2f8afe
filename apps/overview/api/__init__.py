from django.urls import path
from rest_framework import routers

from apps.overview.api import lineage
from apps.overview.api.tables import TableViewSet

router = routers.SimpleRouter()
router.register("tables", TableViewSet)

urlpatterns = [
    *router.urls,
    path("lineage/groups/", lineage.groups),
    path("lineage/search/", lineage.find),
    path("lineage/states/", lineage.states),
]
