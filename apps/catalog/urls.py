from django.urls import path

from apps.catalog.views import edit, layers, names

urlpatterns = [
    path("table-names/", names.table_names, name="table_names"),
    path("tables/layers/", layers.layers, name="layers"),
    path("tables/new/", edit.edit, name="register"),
    path("tables/new/ddl/", edit.paste, name="register_ddl"),
    path("tables/<path:name>/edit/", edit.edit, name="edit"),
    path("tables/<path:name>/ddl/", edit.paste, name="edit_ddl"),
]
