from django.apps import AppConfig


class RunsConfig(AppConfig):
    name = "apps.runs"

    def ready(self) -> None:
        from apps.catalog import placement
        from apps.runs import moves

        placement.moving.connect(moves.leave)
