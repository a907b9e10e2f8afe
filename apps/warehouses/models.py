from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from apps.base.fields import SecretField, Unreadable
from apps.warehouses.address import EMBEDDED, HIVE, SPARK, hive_address
from apps.warehouses.sources.address import SourceAddress, source_address

URL_FIELDS = {HIVE: "url", SPARK: "spark_url"}


class Warehouse(models.Model):
    name = models.SlugField(_("name"), unique=True)
    url = SecretField(_("address"), blank=True)
    spark_url = SecretField(_("Spark address"), blank=True)
    max_queries = models.PositiveSmallIntegerField(
        _("queries at once"), default=4, validators=[MinValueValidator(1), MaxValueValidator(100)]
    )
    timeout_minutes = models.PositiveIntegerField(
        _("time-out of a run, in minutes"),
        default=240,
        validators=[MinValueValidator(1), MaxValueValidator(7 * 24 * 60)],
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def embedded(self) -> bool:
        return self.url.startswith("embedded:")

    @property
    def own_client(self) -> str:
        """Where rules, partition lists and checkpoints run."""
        return HIVE if self.url else SPARK

    @property
    def urls(self) -> dict[str, str]:
        """By client, for those that have one."""
        return {client: url for client, field in URL_FIELDS.items() if (url := getattr(self, field))}

    @property
    def addresses(self) -> dict[str, str | None]:
        """The same without passwords. One that was saved with another secret key is None."""
        return {
            client: None
            if isinstance(url, Unreadable)
            else url
            if url == EMBEDDED
            else str(hive_address(url))
            for client, url in self.urls.items()
        }

    def set_url(self, client: str, url: str) -> None:
        setattr(self, URL_FIELDS[client], url)


class SourceDatabase(models.Model):
    """A MySQL or PostgreSQL database that rules compare with."""

    name = models.SlugField(_("name"), unique=True, max_length=64, allow_unicode=True)
    url = SecretField(_("address"))
    timeout_seconds = models.PositiveIntegerField(
        _("time-out of a query, in seconds"),
        default=300,
        validators=[MinValueValidator(1), MaxValueValidator(3600)],
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def address(self) -> SourceAddress | None:
        """None if it was saved with another secret key."""
        return None if isinstance(self.url, Unreadable) else source_address(self.url)


class KeyProof(models.Model):
    """One row, which only a machine with the database's secret key can read."""

    text = SecretField(default="tierline")
