from django.urls import path

from apps.etl.views import edges, findings, git_sources, imports, job_editor, jobs, lineage

urlpatterns = [
    path("jobs/<int:pk>/choose/", jobs.choose_job, name="choose_job"),
    path("jobs/<int:pk>/withdraw/", jobs.withdraw_job, name="withdraw_job"),
    path("jobs/<int:pk>/overrule/", jobs.overrule_findings, name="overrule_findings"),
    path("jobs/<int:pk>/period/", jobs.job_period, name="job_period"),
    path("jobs/new/", job_editor.write_job, name="new_job"),
    path("jobs/<int:pk>/edit/", job_editor.write_job, name="edit_job"),
    path("jobs/<int:pk>/retire/", job_editor.retire_job, name="retire_job"),
    path("edges/new/", edges.add_edge, name="add_edge"),
    path("edges/<int:pk>/remove/", edges.remove_edge, name="remove_edge"),
    path("edges/of/<path:name>/", edges.table_flows, name="table_flows"),
    path("imports/", imports.start, name="import_zip"),
    path("imports/paste/", imports.start, {"pasted": True}, name="import_sql"),
    path("imports/repository/<int:pk>/remove/", imports.remove, name="remove_repository"),
    path("imports/git/", git_sources.git_source, name="new_git_source"),
    path("imports/git/<int:pk>/", git_sources.git_source, name="git_source"),
    path("imports/git/<int:pk>/stop/", git_sources.stop_polling, name="stop_polling"),
    path("imports/<int:pk>/", imports.show, name="import"),
    path("imports/<int:pk>/progress/", imports.progress, name="import_progress"),
    path("imports/<int:pk>/confirm/", imports.confirm, name="confirm_import"),
    path("imports/<int:pk>/discard/", imports.discard, name="discard_import"),
    path("jobs/of/<path:name>/", jobs.table_jobs, name="table_jobs"),
    path("findings/", findings.findings, name="findings"),
    path("repositories/<int:pk>/", findings.repository, name="repository"),
    path("lineage/", lineage.lineage, name="lineage"),
    path("lineage/impact/", lineage.impact, name="impact"),
]
