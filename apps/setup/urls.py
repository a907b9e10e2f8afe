from django.urls import path

from apps.setup.views import first_admin, guide

urlpatterns = [
    path("setup/", first_admin.first_admin, name="first_admin"),
    path("setup/skip/<slug:key>/", guide.skip, name="skip_step"),
]
