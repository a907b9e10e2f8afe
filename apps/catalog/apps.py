from django.apps import AppConfig
from django.db.models.signals import post_save


class CatalogConfig(AppConfig):
    name = "apps.catalog"

    def ready(self) -> None:
        from apps.catalog import placement

        post_save.connect(placement.place_on_first, "warehouses.Warehouse")
