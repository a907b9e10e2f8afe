from django.apps import AppConfig


class ChecksConfig(AppConfig):
    name = "apps.checks"

    def ready(self) -> None:
        from apps.catalog import search
        from apps.checks import visibility

        search.finding_metrics.connect(visibility.find_metrics)
