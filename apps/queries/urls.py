from django.urls import path

from apps.queries import views

urlpatterns = [
    path("queries/", views.editor, name="editor"),
    path("queries/history/", views.history, name="history"),
    path("queries/names/", views.completions, name="names"),
    path("queries/of-table/<path:name>/", views.of_table, name="of_table"),
    path("queries/of-result/<int:pk>/", views.of_result, name="of_result"),
    path("queries/<int:pk>/", views.query, name="query"),
    path("queries/<int:pk>/cancel/", views.cancel, name="cancel"),
    path("queries/<int:pk>/csv/", views.download, name="download"),
]
