import secrets
from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from apps.base.fields import SecretField, Unreadable
from apps.warehouses.address import EMBEDDED, HIVE, SPARK, hive_address
from apps.warehouses.sources.address import SourceAddress, source_address
from apps.warehouses.trino.address import TRINO, trino_address

URL_FIELDS = {HIVE: "url", SPARK: "spark_url", TRINO: "trino_url"}


class Warehouse(models.Model):
    name = models.SlugField(_("name"), unique=True)
    # Of its files, if it is embedded and that is not its name. Renaming moves no files, as they may be open.
    folder = models.CharField(max_length=60, blank=True, default="", db_default="", editable=False)
    url = SecretField(_("address"), blank=True)
    spark_url = SecretField(_("Spark address"), blank=True)
    trino_url = SecretField(_("Trino address"), blank=True)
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

    def save(self, **options: Any) -> None:
        # A new warehouse may take a renamed one's old name, but not its files.
        if self._state.adding and Warehouse.objects.filter(folder__iexact=self.name).exists():
            self.folder = f"{self.name}-{secrets.token_hex(3)}"
        super().save(**options)

    @property
    def lasting_name(self) -> str:
        """A rename does not change it, and a later warehouse that takes the old name has another."""
        return self.folder or self.name

    @property
    def embedded(self) -> bool:
        return self.url.startswith("embedded:")

    @property
    def own_client(self) -> str:
        """The engine for Tierline's own statements: rules, partition lists and checkpoints."""
        return HIVE if self.url else SPARK

    @property
    def urls(self) -> dict[str, str]:
        """The Hive and Spark addresses that are set, by client. No job runs on Trino."""
        return {client: url for client in (HIVE, SPARK) if (url := self.url_for(client))}

    @property
    def addresses(self) -> dict[str, str | None]:
        """`urls` without passwords. An address that was saved with another secret key is None."""
        return {client: _shown(client, url) for client, url in self.urls.items()}

    @property
    def all_addresses(self) -> dict[str, str | None]:
        """`addresses`, with Trino's too."""
        return {client: _shown(client, url) for client in URL_FIELDS if (url := self.url_for(client))}

    @property
    def dialects(self) -> list[str]:
        """The dialects that a person can write a query in, the fastest first."""
        return [TRINO, HIVE] if self.trino_url else [HIVE]

    @property
    def trino_catalog(self) -> str:
        """Trino's name for this warehouse."""
        url = self.trino_url
        return trino_address(url).catalog if url and not isinstance(url, Unreadable) else ""

    def url_for(self, client: str) -> str:
        return getattr(self, URL_FIELDS[client]) if client in URL_FIELDS else ""

    def set_url(self, client: str, url: str) -> None:
        setattr(self, URL_FIELDS[client], url)


def _shown(client: str, url: str) -> str | None:
    if isinstance(url, Unreadable):
        return None
    return url if url == EMBEDDED else str(trino_address(url) if client == TRINO else hive_address(url))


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
