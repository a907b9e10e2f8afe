from django.urls import path

from apps.sync.views import syncs, table

urlpatterns = [
    path("sync/", syncs.overview, name="syncs"),
    path("sync/warehouses/<slug:name>/", syncs.sync, name="sync"),
    path("sync/warehouses/<slug:name>/start/", syncs.start, name="start"),
    path("sync/warehouses/<slug:name>/progress/", syncs.progress, name="progress"),
    path("sync/of-table/<path:name>/", table.table_sync, name="table_sync"),
    path("sync/accept/<path:name>/drift/", table.accept_drift, name="accept_drift"),
    path("sync/accept/<path:name>/", table.accept, name="accept"),
]
