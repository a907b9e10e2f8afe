from django.urls import include, path

from apps.governance.reports import views as reports
from apps.governance.setup import views as setup
from apps.governance.stewardship import views as stewardship
from apps.governance.views import health, home

urlpatterns = [
    path("sync/", include("apps.governance.sync.urls")),
    path("", home.home, name="home"),
    path("healthz", home.healthz, name="healthz"),
    path("setup/", setup.first_admin, name="setup"),
    path("setup/skip/<slug:key>/", setup.skip, name="skip_step"),
    path("governance/", stewardship.governance, name="governance"),
    path("governance/matrix/", stewardship.matrix, name="matrix"),
    path("governance/<slug:key>/", stewardship.governance, name="chore"),
    path("preview/<path:name>/", reports.preview, name="preview"),
    path("health/", health.health, name="health"),
    path("health/of-table/<path:name>/", health.table_health, name="table_health"),
]
