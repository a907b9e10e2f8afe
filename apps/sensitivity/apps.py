from django.apps import AppConfig


class SensitivityConfig(AppConfig):
    name = "apps.sensitivity"

    def ready(self) -> None:
        from apps.catalog import placement
        from apps.sensitivity import grants

        placement.finding_wider.connect(grants.find_wider)
        placement.finding_grants.connect(grants.find_on_layers)
