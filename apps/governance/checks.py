"""Governance checks, which find the tables that need a steward's work. Each is one query, and only reads."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from django.template.defaultfilters import filesizeformat
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from apps.accounts.permissions import Permission
from apps.catalog.definitions import layer_patterns
from apps.catalog.models import Layer, Table
from apps.checks.models import Rule
from apps.etl.models import Edge, Job, Transfer
from lineage.dimensional.layers import layer_of
from lineage.dimensional.shapes import HELPER
from lineage.sql.names import database_of

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

SMALL_FILE = 16 * 2**20  # an eighth of an HDFS block
MANY_FILES = 20
FILES_A_PARTITION = 2
STORED = Q(kind=Table.Kind.TABLE)  # a view has no files or partitions

Tables = QuerySet[Table]


@dataclass(frozen=True)
class GovernanceCheck:
    key: str
    title: "StrOrPromise"
    advice: "StrOrPromise"
    tables: Tables  # those that fail the check
    action: "StrOrPromise"
    link: Callable[[Table], str]
    permission: Permission = Permission.VIEW  # needed to follow the link
    detail: Callable[[Table], str] = lambda table: table.description or table.comment
    applies: Q = field(default_factory=Q)  # to which tables
    known: Q = field(default_factory=Q)  # the tables of which sync has read what the check goes by


@dataclass(frozen=True)
class Coverage:
    """How many tables a check applies to, and how many of them it knows enough about."""

    tables: int
    known: int

    @property
    def unknown(self) -> int:
        return self.tables - self.known


def governance_checks(today: dt.date) -> list[GovernanceCheck]:
    tables = _governed()
    return [*_of_catalog(tables), *_of_use(tables), *_of_storage(tables, today)]


def coverage(checks: list[GovernanceCheck]) -> dict[str, Coverage]:
    """By each check's key, from one query."""
    counts = _governed().aggregate(
        **{f"{each.key}_tables": Count("pk", filter=each.applies) for each in checks},
        **{f"{each.key}_known": Count("pk", filter=each.applies & each.known) for each in checks},
    )
    return {each.key: Coverage(counts[f"{each.key}_tables"], counts[f"{each.key}_known"]) for each in checks}


def _governed() -> Tables:
    return Table.objects.filter(retired=False).exclude(kind__in=Table.OUTSIDE)


def _of_catalog(tables: Tables) -> list[GovernanceCheck]:
    return [
        GovernanceCheck(
            "names",
            _("Names that break their layer's convention"),
            _("Rename the table in its repository, or add a pattern to its layer."),
            _misnamed(tables),
            _("Edit the patterns"),
            lambda table: reverse("catalog:layers"),
            Permission.EDIT_CATALOG,
            _naming_fault,
        ),
        GovernanceCheck(
            "owners",
            _("No owner"),
            _("Incidents on these tables name nobody to call."),
            tables.filter(Q(owner=None) | Q(owner__is_active=False)),
            _("Name an owner"),
            _edit,
            Permission.EDIT_CATALOG,
        ),
        GovernanceCheck(
            "descriptions",
            _("No description"),
            _("These have neither a description nor a comment in their DDL."),
            tables.filter(description="", comment=""),
            _("Describe it"),
            _edit,
            Permission.EDIT_CATALOG,
        ),
    ]


def _of_use(tables: Tables) -> list[GovernanceCheck]:
    return [
        GovernanceCheck(
            "rules",
            _("No rule"),
            _("Nothing checks the data in these tables."),
            tables.filter(~Exists(Rule.objects.filter(table=OuterRef("pk"))), kind=Table.Kind.TABLE),
            _("Suggest rules"),
            lambda table: reverse("checks:table_suggestions", args=[table.name]),
            Permission.EDIT_RULES,
        ),
        GovernanceCheck(
            "unread",
            _("Nothing reads them"),
            _("No job, view or export here reads these. Ask who queries them before you stop loading them."),
            _unread(tables),
            _("See its lineage"),
            lambda table: f"{reverse('etl:lineage')}?{urlencode({'table': table.name})}",
        ),
    ]


def _of_storage(tables: Tables, today: dt.date) -> list[GovernanceCheck]:
    return [
        GovernanceCheck(
            "retention",
            _("Partitions past retention"),
            _("Drop the old partitions, or keep more days. A rerun cannot read what is dropped."),
            _overdue(tables, today),
            _("See its partitions"),
            lambda table: f"{table.get_absolute_url()}#partitions",
            detail=_age,
            applies=STORED & Q(layer__retention_days__isnull=False),
            # Partitions that are not named by a date have no known age.
            known=Q(synced__oldest__isnull=False)
            | Q(synced__partitions=0)
            | Q(synced__missing=False, synced__partitions=None),
        ),
        GovernanceCheck(
            "files",
            _("Too many small files"),
            _("Set hive.merge.mapfiles and hive.merge.mapredfiles in the job, or write with fewer reducers."),
            _fragmented(tables),
            _("See its job"),
            Table.get_absolute_url,
            detail=_files,
            applies=STORED,
            known=Q(synced__files__isnull=False, synced__size__isnull=False),
        ),
    ]


def _edit(table: Table) -> str:
    return reverse("catalog:edit", args=[table.name])


def _misnamed(tables: Tables) -> Tables:
    """Tables in no layer, in a layer that their name does not match, or in another layer's database."""
    patterns = layer_patterns()
    by_database = {name: [each for each in own if each.endswith(".*")] for name, own in patterns.items()}
    layer_of_database = cache(lambda database: layer_of(f"{database}.", by_database))
    placed = tables.exclude(layer=None).order_by().values_list("pk", "name", "layer__name", "layer_chosen")
    wrong = [
        key
        for key, name, layer, chosen in placed
        if layer_of_database(database_of(name)) not in (None, layer)
        or (chosen and layer_of(name, patterns) != layer)
    ]
    return tables.filter(Q(pk__in=wrong) | Q(layer=None) & ~Q(name__regex=HELPER))


def _naming_fault(table: Table) -> str:
    if not table.layer:
        return gettext("Its name fits no layer's patterns.")
    text = gettext("It is in {layer}, but its name or its database's says otherwise.")
    return text.format(layer=table.layer)


def _unread(tables: Tables) -> Tables:
    """Tables that only their own job reads, if any does. Reports are left out, because people read them."""
    this = OuterRef("pk")
    loads_it = Job.writes.through.objects.filter(job=OuterRef("job"), table=OuterRef("table"))
    return tables.filter(
        ~Exists(Job.reads.through.objects.filter(~Exists(loads_it), table=this)),
        ~Exists(Edge.objects.filter(source_table=this).exclude(target_table=F("source_table"))),
        ~Exists(Transfer.objects.filter(source=this)),
    ).exclude(layer__in=Layer.of_reports())


def _overdue(tables: Tables, today: dt.date) -> Tables:
    late = Q(pk__in=[])
    for layer, days in Layer.objects.values_list("pk", "retention_days"):
        if days is not None and days < today.toordinal():  # no date is older than year 1
            late |= Q(layer=layer, synced__oldest__lt=today - dt.timedelta(days))
    return tables.filter(late).order_by("synced__oldest", "name")


def _age(table: Table) -> str:
    text = gettext("Its oldest partition is {date}, and its layer keeps {days} days.")
    return text.format(date=table.synced.oldest, days=table.layer and table.layer.retention_days)


def _fragmented(tables: Tables) -> Tables:
    """Tables with many small files. One or two files a partition pass, since merging would not help."""
    return tables.filter(
        Q(synced__files__gte=MANY_FILES),
        synced__files__gt=Coalesce("synced__partitions", 1) * FILES_A_PARTITION,
        synced__size__lt=F("synced__files") * SMALL_FILE,
    ).order_by("-synced__files", "name")


def _files(table: Table) -> str:
    files, size = table.synced.files or 1, table.synced.size or 0
    return gettext("{files} files, of {size} on average.").format(
        files=files, size=filesizeformat(size / files)
    )
