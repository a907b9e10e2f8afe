"""Layers, tables and columns, with their tags, data grants and search index."""

import datetime as dt

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from apps.base.dates import BusinessDateField
from apps.base.fields import MessageField
from apps.warehouses.models import Warehouse
from lineage import model
from lineage.calendars import Calendar, calendar_of, date_at, instant
from lineage.hours import DAY, day_of, first_hour
from lineage.sql.names import short_name


class Layer(models.Model):
    name = models.CharField(_("name"), max_length=20, unique=True)
    position = models.PositiveSmallIntegerField(_("position"))
    patterns = models.TextField(
        _("patterns"), blank=True
    )  # as in `lineage.dimensional.layers`, with spaces between
    retention_days = models.PositiveSmallIntegerField(_("days kept"), null=True, blank=True)  # None: for ever

    class Meta:
        ordering = ["position", "pk"]  # of two equal patterns the first wins, so the order must not vary

    def __str__(self) -> str:
        return self.name

    @classmethod
    def of_reports(cls) -> models.QuerySet["Layer"]:
        """The layer of reports, as a subquery: ADS or, if no table is in ADS, the last layer."""
        in_use = models.Exists(Table.objects.filter(layer=models.OuterRef("pk")))
        ads_first = models.Case(models.When(in_use, name__iexact="ADS", then=0), default=1)
        return cls.objects.order_by(ads_first, "-position")[:1]


class Table(models.Model):
    class Kind(models.TextChoices):
        TABLE = "table", _("Table")
        VIEW = "view", _("View")
        SOURCE = "source", _("Source system")
        EXPORT = "export", _("Export")
        COMMAND = "command", _("Command")  # stands for a command job that has no table of its own

    class Shape(models.TextChoices):
        DIMENSION = "dimension", _("Dimension")
        ZIPPER = "zipper", _("Zipper")
        TRANSACTION = "transaction", _("Transaction fact")
        PERIODIC = "periodic", _("Periodic snapshot")
        ACCUMULATING = "accumulating", _("Accumulating snapshot")
        OTHER = "other", _("Neither fact nor dimension")

    DIMENSIONS = (Shape.DIMENSION, Shape.ZIPPER)
    FACTS = (Shape.TRANSACTION, Shape.PERIODIC, Shape.ACCUMULATING)
    OUTSIDE = (Kind.SOURCE, Kind.EXPORT, Kind.COMMAND)

    name = models.CharField(_("name"), max_length=400, unique=True)  # lower-case database.table
    kind = models.CharField(_("kind"), max_length=20, choices=Kind, default=Kind.TABLE, db_index=True)
    warehouse = models.ForeignKey(Warehouse, models.SET_NULL, null=True, blank=True, related_name="tables")
    layer = models.ForeignKey(Layer, models.SET_NULL, null=True, blank=True, related_name="tables")
    layer_chosen = models.BooleanField(default=False)  # by a steward, so the name no longer decides
    # Someone other than an admin brought it into a layer with grants. They apply once an admin agrees.
    awaits_admin = models.BooleanField(default=False)
    comment = models.TextField(_("comment"), blank=True)  # from the DDL
    description = models.TextField(_("description"), blank=True)  # from people
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True)
    subject_area = models.CharField(_("subject area"), max_length=100, blank=True, db_index=True)
    shape = models.CharField(_("shape"), max_length=20, choices=Shape, default=Shape.OTHER)
    shape_chosen = models.BooleanField(default=False)  # by a steward, so it is no longer derived
    shape_reason = MessageField(blank=True)
    loading = models.CharField(max_length=20, blank=True)  # a `lineage.dimensional.shapes.Loading`
    date_keys = models.JSONField(default=dict, blank=True)  # as in `lineage.model.Table`
    # Its active job's `lineage.model.Period`. With no job it is daily.
    period = models.CharField(max_length=10, default=model.Period.DAY.value)
    fires_on = models.JSONField(default=list, blank=True)  # that job's, if it is weekly or monthly
    location = models.TextField(blank=True)
    ddl = models.TextField(blank=True)
    storage_changes = models.JSONField(default=list, blank=True)
    file = models.TextField(blank=True)
    line = models.PositiveIntegerField(default=0)
    registered = models.BooleanField(default=False)  # a person gave its columns
    retired = models.BooleanField(default=False)  # gone from its repository; its rules and notes are kept
    # The last date that is loaded into an undated table. None while it is being written, or not known.
    loaded_through = BusinessDateField(null=True, blank=True)

    class Meta:
        ordering = ["name"]
        # Rows are wide because of their DDL, so queries over all tables are answered from these indexes.
        indexes = [
            models.Index(fields=["layer", "name", "id", "kind"]),
            models.Index(fields=["loaded_through", "id"], name="tables_by_loaded_through"),
            models.Index(fields=["period"], name="tables_by_period"),
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("overview:table", args=[self.name])

    @property
    def short_name(self) -> str:
        return short_name(self.name)

    @property
    def outside(self) -> bool:
        """Whether it is in another system, and so has no layer, warehouse, partitions, rules or runs."""
        return self.kind in self.OUTSIDE

    @property
    def granted_layer_id(self) -> int | None:
        """The layer whose grants apply to the table."""
        return None if self.awaits_admin else self.layer_id

    @property
    def defined(self) -> bool:
        """Whether its columns are all known, and not only those seen in use."""
        return bool(self.ddl) or self.registered

    @property
    def spec(self) -> model.Table:
        """For many tables, prefetch `columns`."""
        return model.Table(
            name=self.name,
            kind=self.kind,
            columns=[column.spec for column in self.columns.all()],
            comment=self.comment,
            location=self.location,
            date_keys=self.date_keys,
            ddl=self.ddl,
            file=self.file,
            line=self.line,
            storage_changes=self.storage_changes,
        )

    @property
    def calendar(self) -> Calendar:
        return calendar_of(model.Period(self.period), tuple(self.fires_on))

    def is_due(self, date: dt.date) -> bool:
        """Whether this day or hour is one of the table's periods."""
        return instant(date) in self.calendar

    def last_due(self, date: dt.date) -> dt.date:
        """Its last period by the end of this day or hour."""
        return date_at(self.calendar.latest(instant(date)))

    def next_due(self, date: dt.date) -> dt.date:
        """Its first period that ends in or after this day or hour."""
        date = first_hour(date) if self.period == model.Period.HOUR else day_of(date)
        while not self.is_due(date):
            date += DAY
        return date

    def find_warehouse(self) -> Warehouse | None:
        """Its own warehouse or, for a table imported without one, the only one there is."""
        if self.warehouse or self.outside:
            return self.warehouse
        candidates = list(Warehouse.objects.all()[:2])
        return candidates[0] if len(candidates) == 1 else None


class Tag(models.Model):
    table = models.ForeignKey(Table, models.CASCADE, related_name="tags")
    name = models.CharField(_("name"), max_length=50, db_index=True)  # lower-case

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["table", "name"], name="one_tag_a_name")]

    def __str__(self) -> str:
        return self.name


class CurrentColumns(models.Manager["Column"]):
    def get_queryset(self) -> models.QuerySet["Column"]:
        return super().get_queryset().filter(retired=False)


class Column(models.Model):
    table = models.ForeignKey(Table, models.CASCADE, related_name="columns")
    name = models.CharField(_("name"), max_length=400)
    position = models.PositiveIntegerField()
    type = models.TextField(_("type"), blank=True)
    comment = models.TextField(_("comment"), blank=True)
    description = models.TextField(_("description"), blank=True)
    # The one column whose values it takes unchanged.
    copy_of = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="+")
    is_partition = models.BooleanField(_("partition key"), default=False)
    # The kind of personal data that its name, type or comment suggests, or once suggested.
    suggested = models.CharField(max_length=10, blank=True)
    retired = models.BooleanField(default=False)  # dropped; its description is kept in case it returns
    renamed_from = models.CharField(max_length=400, blank=True, default="")  # the column whose place it took

    objects = CurrentColumns()
    with_retired = models.Manager()  # noqa: DJ012  (ruff takes it for a field)

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["table", "name"], name="one_column_a_name")]
        indexes = [models.Index(fields=["table", "retired"])]  # covers counting a table's columns

    def __str__(self) -> str:
        return f"{self.table.name}.{self.name}"

    @property
    def spec(self) -> model.Column:
        return model.Column(self.name, self.type, self.comment, self.is_partition)


class ChangedTable(models.Model):
    """A table whose columns or edges changed after the sensitivity tags were last computed."""

    table = models.CharField(max_length=400, blank=True)  # empty for all


class SearchIndex(models.Model):
    """A table's searchable text, in lower case. One row a table is quicker to search than one a column."""

    table = models.OneToOneField(Table, models.CASCADE, primary_key=True, related_name="search_index")
    about = models.TextField()  # its comment and description
    labels = models.TextField()  # its subject area and tags
    columns = models.TextField()  # their names, comments and descriptions


class Grant(models.Model):
    """Permission to see values: of a layer, a table or a column or, with none of them, of every table."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="grants")
    layer = models.ForeignKey(Layer, models.CASCADE, null=True, related_name="grants")
    table = models.ForeignKey(Table, models.CASCADE, null=True, related_name="grants")
    column = models.CharField(max_length=400, blank=True)
    sensitive = models.BooleanField(default=False)  # sensitive values too

    class Meta:
        ordering = ["user__username", "pk"]

    @property
    def scope(self) -> str:
        return f"{self.table}.{self.column}" if self.column else str(self.table or self.layer or "*")
