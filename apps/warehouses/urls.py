from django.urls import path

from apps.warehouses import views
from apps.warehouses.sources import views as sources

urlpatterns = [
    path("warehouses/", views.warehouses, name="list"),
    path("warehouses/new/", views.add, name="add"),
    path("warehouses/<slug:name>/addresses/<slug:client>/", views.edit, name="edit"),
    path("warehouses/<slug:name>/addresses/<slug:client>/check/", views.check, name="check"),
    path("sources/", sources.sources, name="sources"),
    path("sources/new/", sources.edit, name="add_source"),
    path("sources/<int:pk>/", sources.edit, name="edit_source"),
    path("sources/<int:pk>/check/", sources.check, name="check_source"),
    path("sources/<int:pk>/remove/", sources.remove, name="remove_source"),
]
