from django.urls import path

from apps.overview.views import home, incident, job, jobs, moving_over, preview, table, tables, warehouse

urlpatterns = [
    path("", home.home, name="home"),
    path("tables/", tables.tables, name="tables"),
    path("tables/edit/", tables.edit_many, name="edit_many"),
    path("tables/dictionary.xlsx", tables.export_dictionary, name="dictionary"),
    path("tables/<path:name>/", table.table, name="table"),
    path("jobs/", jobs.jobs, name="jobs"),
    path("jobs/<int:pk>/", job.job, name="job"),
    path("incidents/<int:pk>/", incident.incident, name="incident"),
    path("runs/moving-over/", moving_over.moving_over, name="moving_over"),
    path("runs/moving-over/<int:pk>/", moving_over.chain, name="chain"),
    path("warehouses/<slug:name>/rename/", warehouse.rename, name="rename_warehouse"),
    path("warehouses/<slug:name>/remove/", warehouse.remove, name="remove_warehouse"),
    path("preview/<path:name>/", preview.preview, name="preview"),
]
