"""Search over the names, comments and descriptions of tables, columns and metrics, and tags and areas.

Words are matched as substrings, since Chinese has no spaces between words.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Case, F, Q, QuerySet, Value, When
from django.db.models.functions import Coalesce, StrIndex
from django.db.models.lookups import GreaterThan

from apps.base.bulk import among, replace, values
from apps.catalog.models import Column, Layer, SearchIndex, Table
from apps.catalog.names import normalise

MAX_WORDS = 8
LONG_WORD = 6
NO_LAYER, OUTSIDE = "none", "outside"  # in addresses, in place of a layer's name
UNSET = "-"  # in addresses, in place of an owner, subject area or tag
# The value of an address's `layer` that selects a table.
PLACE = Case(
    When(kind__in=Table.OUTSIDE, then=Value(OUTSIDE)), default=Coalesce("layer__name", Value(NO_LAYER))
)

_FILTERS = {
    "owner": ("owner__username", Q(owner=None) | Q(owner__is_active=False)),
    "area": ("subject_area", Q(subject_area="")),
    "tag": ("tags__name", Q(tags=None)),
    "shape": ("shape", Q(shape=Table.Shape.OTHER)),
}


class Metric(NamedTuple):
    table: int
    key: int
    name: str
    description: str

    def says(self, word: str) -> bool:
        return word in self.name.lower() or word in self.description.lower()


# Gives the metrics that may have one of the words. Metrics are rules, which belong to a higher app.
MetricFinder = Callable[[list[str]], Iterable[Metric]]


def narrow(tables: QuerySet[Table], query: Mapping[str, Any], find_metrics: MetricFinder) -> QuerySet[Table]:
    """Filter the tables by an address's `q`, `owner`, `area`, `tag` and `shape`."""
    tables = tables.exclude(kind=Table.Kind.COMMAND)
    for name, (lookup, unset) in _FILTERS.items():
        if value := query.get(name, ""):
            tables = tables.filter(unset if value == UNSET else Q(**{lookup: value}))
    return search(tables, query.get("q", ""), find_metrics)


def in_layer(tables: QuerySet[Table], layer: str) -> QuerySet[Table]:
    return tables.alias(place=PLACE).filter(place__iexact=layer) if layer else tables


def search(tables: QuerySet[Table], text: str, find_metrics: MetricFinder) -> QuerySet[Table]:
    """The tables that hold every word: first those named by it, last those where only a column has it."""
    words = _words(text)
    if not words:
        return tables.alias(rank=Value(0))
    metrics = list(find_metrics(words))
    about = [_is_about(word, metrics) for word in words]
    rank = Case(
        When(Q(name=words[0]) | Q(name__endswith=f".{words[0]}"), then=0),
        When(Q(*(Q(name__contains=word) for word in words)), then=1),
        When(Q(*about), then=2),
        default=3,
    )
    return tables.filter(*map(_holds, words, about)).alias(rank=rank).order_by("rank", *tables.query.order_by)


def listed(found: QuerySet[Table], layers: Sequence[Layer]) -> list[tuple[int, str]]:
    """The key and `PLACE` of each table that `search` found, by rank, layer and name.

    They are sorted in Python: the database takes longer to join and sort them than to find them.
    """
    places = {layer.pk: (order, layer.name) for order, layer in enumerate(layers)}
    rows = []
    for rank, layer, kind, name, key in values(found, F("rank"), "layer", "kind", "name", "pk"):
        order, place = places.get(layer, (len(places), NO_LAYER))
        outside = kind in Table.OUTSIDE
        rows.append((rank, order, outside, name, key, OUTSIDE if outside else place))
    return [row[-2:] for row in sorted(rows)]


def matching_columns(text: str) -> QuerySet[Column]:
    """The columns that have one of the words. Those with the last word, which narrowed it, come first."""
    tests = [says(word.rpartition(".")[2] or word) for word in reversed(_words(text))]
    if not tests:
        return Column.objects.none()
    order = (Case(When(test, then=0), default=1) for test in tests)
    return Column.objects.filter(Q(*tests, _connector=Q.OR)).order_by(*order, "position")


def matching_metrics(
    tables: Collection[int], text: str, find_metrics: MetricFinder
) -> dict[int, list[Metric]]:
    """By table, the metrics that have one of the words."""
    found, words = defaultdict(list), _words(text)
    for metric in find_metrics(words) if words else ():
        if metric.table in tables and any(map(metric.says, words)):
            found[metric.table].append(metric)
    return found


def says(word: str) -> Q:
    """The condition that a column's name, comment or description has this lower-case word."""
    return Q(name__contains=word) | Q(comment__icontains=word) | Q(description__icontains=word)


def with_column(word: str) -> QuerySet:
    """The keys of the tables in which a column `says` it."""
    return SearchIndex.objects.filter(_within("columns", word)).values("table")


def update_index(tables: Collection[int]) -> None:
    """Call this when anything that is searched has changed in these tables or their columns."""
    keys = among(tables)
    own = Table.objects.filter(pk__in=keys).order_by()
    about = _gather(own.values_list("pk", "comment", "description"))
    labels = _gather(own.values_list("pk", "subject_area", "tags__name"))
    columns = Column.objects.filter(table__in=keys).order_by()
    said = _gather(columns.values_list("table", "name", "comment", "description"))
    rows = ((key, about[key], labels[key], said[key]) for key in about)
    replace(SearchIndex.objects.filter(table__in=keys), ["table", "about", "labels", "columns"], rows)


def _gather(rows: Iterable[tuple]) -> dict[int, str]:
    texts: dict[int, set[str]] = defaultdict(set)
    for row in rows:
        texts[row[0]].update(row[1:])
    return defaultdict(
        str, {key: " ".join(sorted(filter(None, each))).lower() for key, each in texts.items()}
    )


def _words(text: str) -> list[str]:
    return normalise(text).split()[:MAX_WORDS]


def _is_about(word: str, metrics: list[Metric]) -> Q:
    with_metric = {each.table for each in metrics if each.says(word)}
    return Q(name__contains=word) | Q(search_index__about__contains=word) | Q(pk__in=among(with_metric))


def _holds(word: str, about: Q) -> Q:
    """The condition that a table has the word anywhere. Columns are tested last, as they take longest."""
    found = about | Q(search_index__labels__contains=word) | _within("search_index__columns", word)
    table, _, column = word.rpartition(".")
    if table and column:  # as it is written in SQL, or in an alert
        found |= Q(name__contains=table) & _within("search_index__columns", column)
    return found


def _within(field: str, word: str) -> Q:
    """Whether a field contains the word. For a long word, PostgreSQL's STRPOS is faster than LIKE."""
    if len(word) < LONG_WORD or connection.vendor == "sqlite":
        return Q((f"{field}__contains", word))
    return Q(GreaterThan(StrIndex(field, Value(word)), 0))
