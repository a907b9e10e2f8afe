from django.contrib.auth.decorators import login_not_required
from django.urls import include, path
from django.views.generic import TemplateView
from django.views.i18n import JavaScriptCatalog, set_language
from drf_spectacular.views import SpectacularAPIView

from apps.governance.api import metrics

# Sensitivity is before the catalog, whose address for a table would also match that of its partitions.
PAGES = [
    "accounts",
    "warehouses",
    "sensitivity",
    "catalog",
    "etl",
    "alerts",
    "checks",
    "runs",
    "queries",
    "governance",
    "demo",
]
APIS = ["catalog", "etl", "alerts", "checks", "runs", "queries", "governance"]

urlpatterns = [
    *(path("", include((f"apps.{app}.urls", app))) for app in PAGES),
    *(path("api/v1/", include(f"apps.{app}.api")) for app in APIS),
    path("api/v1/schema/", SpectacularAPIView.as_view(), name="schema"),
    path("api/v1/docs/", TemplateView.as_view(template_name="api.html"), name="api"),
    path("metrics", metrics),
    path("login/language/", login_not_required(set_language), name="language"),
    path("translations.js", JavaScriptCatalog.as_view(), name="translations"),
]
handler403 = "apps.accounts.guard.refused"
handler404 = "apps.base.api.not_found"
