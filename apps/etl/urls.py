from django.urls import include, path

from apps.etl import edit_views, import_views, views

urlpatterns = [
    path("jobs/", views.jobs, name="jobs"),
    path("jobs/<int:pk>/", views.job, name="job"),
    path("jobs/<int:pk>/choose/", views.choose_job, name="choose_job"),
    path("jobs/<int:pk>/withdraw/", views.withdraw_job, name="withdraw_job"),
    path("jobs/<int:pk>/overrule/", views.overrule_findings, name="overrule_findings"),
    path("jobs/new/", edit_views.write_job, name="new_job"),
    path("jobs/<int:pk>/edit/", edit_views.write_job, name="edit_job"),
    path("jobs/<int:pk>/retire/", edit_views.retire_job, name="retire_job"),
    path("edges/new/", edit_views.add_edge, name="add_edge"),
    path("edges/<int:pk>/remove/", edit_views.remove_edge, name="remove_edge"),
    path("edges/of/<path:name>/", views.table_flows, name="table_flows"),
    path("imports/", import_views.start, name="import_zip"),
    path("imports/paste/", import_views.start, {"pasted": True}, name="import_sql"),
    path("imports/paste/<int:pk>/remove/", import_views.remove_paste, name="remove_paste"),
    path("imports/<int:pk>/", import_views.show, name="import"),
    path("imports/<int:pk>/progress/", import_views.progress, name="import_progress"),
    path("imports/<int:pk>/confirm/", import_views.confirm, name="confirm_import"),
    path("imports/<int:pk>/discard/", import_views.discard, name="discard_import"),
    path("jobs/of/<path:name>/", views.table_jobs, name="table_jobs"),
    path("findings/", views.findings, name="findings"),
    path("", include("apps.etl.diagram.urls")),
]
