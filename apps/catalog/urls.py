from django.urls import path

from apps.catalog import bulk_views, views

urlpatterns = [
    path("table-names/", views.table_names, name="table_names"),
    path("tables/", views.tables, name="tables"),
    path("tables/layers/", views.layers, name="layers"),
    path("tables/edit/", bulk_views.edit_many, name="edit_many"),
    path("tables/dictionary.xlsx", bulk_views.export_dictionary, name="dictionary"),
    path("tables/new/", views.edit, name="register"),
    path("tables/new/ddl/", views.paste, name="register_ddl"),
    path("tables/<path:name>/edit/", views.edit, name="edit"),
    path("tables/<path:name>/ddl/", views.paste, name="edit_ddl"),
    path("tables/<path:name>/", views.table, name="table"),
]
