from django.urls import path

from apps.runs.capabilities.views import warehouse_test
from apps.runs.schedules import views as schedules
from apps.runs.views import copies, day, incident, job, plan, proposal, run, skip, table

urlpatterns = [
    path("runs/", day.day, name="day"),
    path("runs/load/", proposal.load, name="load"),
    path("runs/rerun/", proposal.rerun, name="rerun"),
    path("runs/skip/", skip.skip, name="skip"),
    path("runs/<int:pk>/skip/", skip.skip_for_run, name="skip_for_run"),
    path("runs/<int:pk>/", run.run, name="run"),
    path("runs/<int:pk>/orphaned-queries/<int:query>/ended/", run.confirm_ended, name="confirm_ended"),
    path("runs/plans/<int:pk>/", plan.plan, name="plan"),
    path("runs/plans/<int:pk>/cancel/", plan.cancel, name="cancel_plan"),
    path("runs/plans/<int:pk>/discard/", plan.discard, name="discard_plan"),
    path("runs/plans/<int:pk>/resume/", proposal.resume, name="resume"),
    path("runs/checkpoints/", copies.costs, name="checkpoints"),
    path("runs/checkpoints/<path:name>/", copies.of_table, name="table_checkpoints"),
    path("runs/backups/<int:pk>/drop/", copies.drop, name="drop_copy"),
    path("runs/backups/<int:pk>/abandon/", copies.abandon, name="abandon_backup"),
    path("runs/of-job/<int:pk>/accept/", job.accept, name="accept"),
    path("runs/take-over/<path:name>/", table.take_over, name="take_over"),
    path("runs/of-table/<path:name>/", table.table_runs, name="table_runs"),
    path("runs/of-job/<int:pk>/", job.job_runs, name="job_runs"),
    path("runs/of-incident/<int:pk>/", incident.incident_runs, name="incident_runs"),
    path("runs/schedules/<slug:name>/", schedules.schedule, name="schedule"),
    path("runs/warehouses/<slug:name>/test/", warehouse_test, name="warehouse_test"),
    path("runs/timing/<path:name>/", schedules.timing, name="timing"),
]
