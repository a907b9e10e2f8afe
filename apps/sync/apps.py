from django.apps import AppConfig


class SyncConfig(AppConfig):
    name = "apps.sync"

    def ready(self) -> None:
        from apps.catalog import placement
        from apps.sync import moves

        placement.moving.connect(moves.leave)
