from django.urls import path

from apps.queries.views import editor

urlpatterns = [
    path("queries/", editor.editor, name="editor"),
    path("queries/history/", editor.history, name="history"),
    path("queries/names/", editor.names, name="names"),
    path("queries/of-table/<path:name>/", editor.of_table, name="of_table"),
    path("queries/of-result/<int:pk>/", editor.of_result, name="of_result"),
    path("queries/<int:pk>/", editor.query, name="query"),
    path("queries/<int:pk>/cancel/", editor.cancel, name="cancel"),
    path("queries/<int:pk>/csv/", editor.download, name="download"),
]
