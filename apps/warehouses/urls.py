from django.urls import path

from apps.warehouses.views import sources, warehouses

urlpatterns = [
    path("warehouses/", warehouses.warehouses, name="list"),
    path("warehouses/new/", warehouses.add, name="add"),
    path("warehouses/<slug:name>/addresses/<slug:client>/", warehouses.edit, name="edit"),
    path("warehouses/<slug:name>/addresses/<slug:client>/check/", warehouses.check, name="check"),
    path("sources/", sources.sources, name="sources"),
    path("sources/new/", sources.edit, name="add_source"),
    path("sources/<int:pk>/", sources.edit, name="edit_source"),
    path("sources/<int:pk>/check/", sources.check, name="check_source"),
    path("sources/<int:pk>/remove/", sources.remove, name="remove_source"),
]
