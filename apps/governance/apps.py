from django.apps import AppConfig


class GovernanceConfig(AppConfig):
    name = "apps.governance"

    def ready(self) -> None:
        from apps.catalog import placement
        from apps.governance import moves

        placement.moving.connect(moves.leave)
