from django.urls import path

from apps.checks.views import background_queries, incidents, metrics, rule_form, rules, suggestions

urlpatterns = [
    path("rules/", rules.rules, name="rules"),
    path("rules/new/", rule_form.new, name="new"),
    path("rules/preview/<int:table>/", rule_form.preview, name="preview"),
    path("rules/trial/<int:table>/", rule_form.trial, name="trial"),
    path("rules/import/", rules.import_rules, name="import"),
    path("rules/export/", rules.export_rules, name="export"),
    path("rules/<int:pk>/", rules.rule, name="rule"),
    path("rules/<int:pk>/edit/", rule_form.edit, name="edit"),
    path("rules/<int:pk>/delete/", rules.delete, name="delete"),
    path("rules/<int:pk>/check/", background_queries.check, name="check"),
    path("rules/errands/<int:pk>/", background_queries.background_query, name="background_query"),
    path("rules/errands/<int:pk>/cancel/", background_queries.cancel, name="cancel"),
    path("rules/results/<int:pk>/", rules.result, name="result"),
    path("rules/results/<int:pk>/sample/", background_queries.sample, name="sample"),
    path("rules/results/<int:pk>/columns/", metrics.breakdown_form, name="breakdown_form"),
    path("rules/results/<int:pk>/breakdown/", metrics.breakdown, name="breakdown"),
    path("rules/metrics/<path:name>/", metrics.table_metrics, name="table_metrics"),
    path("rules/suggestions/", suggestions.of_layer, name="suggestions"),
    path("rules/suggestions/layer/<int:pk>/", suggestions.of_layer, name="layer_suggestions"),
    path("rules/suggestions/table/<path:name>/", suggestions.of_table, name="table_suggestions"),
    path("rules/of-table/<path:name>/", rules.table_rules, name="table_rules"),
    path("rules/of-incident/<int:pk>/", incidents.incident_results, name="incident_results"),
    path("rules/of-incident/<int:pk>/let-through/", incidents.let_through, name="let_through"),
]
