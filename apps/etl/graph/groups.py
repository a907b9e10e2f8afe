"""The whole warehouse as groups of tables, by layer and subject, and the lines between them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from django.utils.translation import gettext as _

from apps.catalog.models import Layer, Table
from apps.etl.models import Edge

UNGROUPED = 40  # a warehouse with no more tables is drawn table by table
ROWS = 26  # the tables that an open group shows
PREVIEW = 8  # the tables that a closed group names
MOST_GROUPS = 10  # in a layer; the smallest are joined
MOST_LINES = 70  # between closed groups
MOST_TABLE_LINES = 250  # to and from the tables of open groups
OTHERS = "*"  # in a group's key, in place of a subject


class Member(NamedTuple):
    key: int
    name: str
    comment: str
    subject_area: str


@dataclass
class Group:
    key: str
    kind: str
    layer: Layer | None
    name: str
    members: list[Member]
    open: bool = False
    tables: list[Member] = field(default_factory=list)  # the members on show
    troubled: list[str] = field(default_factory=list)

    @property
    def count(self) -> int:
        return len(self.members)


class GroupLine(NamedTuple):
    """An end with no table stands for the tables that its group does not show."""

    source_group: str
    source_table: str
    target_group: str
    target_table: str
    pairs: int


class GroupedWarehouse(NamedTuple):
    groups: list[Group]
    lines: list[GroupLine]
    left_out: int  # lines


def grouped_warehouse(
    opened: Collection[str], folded: Collection[str], troubled: Sequence[str], listed: bool
) -> GroupedWarehouse:
    """A group shows its `troubled` tables first, in that order, and then those that the most tables read."""
    groups = _groups()
    pairs = list(Edge.objects.values_list("source_table", "target_table").distinct())  # read from an index
    readers = Counter(source for source, target in pairs if source != target)
    urgency = {name: rank for rank, name in enumerate(dict.fromkeys(troubled))}
    all_small = all(group.count <= ROWS and not group.name for group in groups)
    for group in groups:
        group.members.sort(key=lambda each: (urgency.get(each.name, len(urgency)), -readers[each.key]))
        group.open = group.key in opened or (all_small and group.kind == "table" and group.key not in folded)
        group.tables = group.members[: PREVIEW if not group.open else None if listed else ROWS]
        group.troubled = [each.name for each in group.members if each.name in urgency]
    lines = [] if listed else _lines(groups, pairs)
    drawn = _heaviest([each for each in lines if each.source_table or each.target_table], MOST_TABLE_LINES)
    drawn += _heaviest([each for each in lines if not (each.source_table or each.target_table)], MOST_LINES)
    return GroupedWarehouse(groups, sorted(drawn), len(lines) - len(drawn))


def _groups() -> list[Group]:
    places: dict[tuple[str, int | None], list[Member]] = defaultdict(list)
    rows = Table.objects.filter(retired=False).order_by()
    for row in rows.values_list("kind", "layer", "pk", "name", "comment", "subject_area"):
        kind, layer = row[:2]
        outside = kind in (Table.Kind.SOURCE, Table.Kind.EXPORT)
        places[(kind, None) if outside else ("table", layer)].append(Member(*row[2:]))
    layers = Layer.objects.in_bulk()
    groups = []
    for (kind, key), members in places.items():
        members.sort(key=lambda each: each.name)
        # With no layers, the warehouse's tables have the whole width, and so room for more groups.
        alone = kind == "table" and not any(used for _kind, used in places)
        subjects = _by_subject(members, MOST_GROUPS * (3 if alone else 1))
        for subject, some in subjects.items():
            name = "" if len(subjects) == 1 and not subject else _name_of(subject)
            groups.append(Group(f"{key or kind}/{subject}".lower(), kind, layers.get(key or 0), name, some))
    return sorted(groups, key=lambda group: group.key)


def _name_of(subject: str) -> str:
    return {"": _("No subject area"), OTHERS: _("Other tables")}.get(subject, subject)


def _by_subject(members: list[Member], most: int) -> dict[str, list[Member]]:
    """By subject area. Where none is set and the tables are too many to show, their names stand in for it."""
    subjects = [each.subject_area for each in members]
    if not any(subjects) and len(members) > ROWS:
        subjects = _name_patterns([each.name for each in members])
    spellings = {subject.lower(): subject for subject in subjects}  # keys ignore letter case
    subjects = [spellings[subject.lower()] for subject in subjects]
    sizes = Counter(subjects)
    kept = sizes if len(sizes) <= most else dict(sizes.most_common(most - 1))
    found = defaultdict(list)
    for member, subject in zip(members, subjects, strict=True):
        found[subject if subject in kept else OTHERS].append(member)
    return found


def _name_patterns(names: list[str]) -> list[str]:
    """How each name begins: with its database, and as many words as it takes to part most of the names."""
    starts = [name[: name.find(".") + 1] for name in names]
    while True:
        [(commonest, count)] = Counter(starts).most_common(1)
        longer = [
            name[: name.find("_", len(start)) + 1] if start == commonest and ":" not in start else ""
            for name, start in zip(names, starts, strict=True)
        ]
        shared = {start for start, size in Counter(longer).items() if start and size > 1}
        if count <= len(names) / 2 or not shared:
            break
        starts = [new if new in shared else old for old, new in zip(starts, longer, strict=True)]
    sizes = Counter(starts)
    patterns = [_pattern(start) if start and sizes[start] > 1 else OTHERS for start in starts]
    return patterns if len(set(patterns)) > 1 else [""] * len(names)


def _pattern(start: str) -> str:
    database, _dot, words = start.partition(".")
    return f"{words}*" if words else database


def _lines(groups: list[Group], pairs: list[tuple[int, int]]) -> list[GroupLine]:
    """Inside a group, only the tables on show are joined."""
    ends = {each.key: (group.key, "") for group in groups for each in group.members}
    ends |= {each.key: (group.key, each.name) for group in groups if group.open for each in group.tables}
    counts = Counter((ends[a], ends[b]) for a, b in pairs if a != b and a in ends and b in ends)
    return [
        GroupLine(*source, *target, count)
        for (source, target), count in counts.items()
        if source[0] != target[0] or (source[1] and target[1])
    ]


def _heaviest(lines: list[GroupLine], most: int) -> list[GroupLine]:
    """The heaviest line into and out of each end comes first, so that nothing seems to stand alone."""
    by_weight = sorted(lines, key=lambda line: (-line.pairs, line))
    leaving = {line[:2]: line for line in reversed(by_weight)}
    arriving = {line[2:4]: line for line in reversed(by_weight)}
    first = {*leaving.values(), *arriving.values()}
    return sorted(by_weight, key=lambda line: line not in first)[: max(most, len(first))]
