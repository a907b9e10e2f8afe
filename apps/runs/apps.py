from django.apps import AppConfig


class RunsConfig(AppConfig):
    name = "apps.runs"

    def ready(self) -> None:
        from apps.catalog import placement
        from apps.checks.suggestions.backtests import LoadHistory
        from apps.runs.models import Version
        from apps.runs.versions import warehouse_moves

        placement.moving.connect(warehouse_moves.leave)
        LoadHistory.last_date = Version.objects.last_loaded_date
