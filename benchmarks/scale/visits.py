"""What is timed: for each kind of page, a varied list of visits that begins with the hardest."""

from dataclasses import dataclass
from random import Random
from urllib.parse import urlencode

from apps.catalog.models import Column, Table
from apps.etl.models import Edge
from apps.runs.models import Plan
from benchmarks.scale.repository import HUB, KEY, SOURCE, WIDE
from lineage.sql.names import short_name

Visit = list[str]  # a page, then the JSON that its script asks for
WORDS = [
    "id",
    "用户",
    "user_id",
    "订单 金额",
    "dws",
    "近7日",
    "核心",
    "refund amount",
    "财务",
    "no_such_word",
]
INCIDENT_FILTERS = ["", "state=resolved", "state=unacknowledged", "mine=1", "state=resolved&page=20"]


@dataclass(frozen=True)
class Kind:
    name: str
    target: float  # seconds, at the 95th percentile
    visits: list[Visit]


def kinds(count: int, random: Random) -> list[Kind]:
    """With `count` visits each, which is at least 10."""
    run = list(Table.objects.filter(warehouse__name="main").values_list("name", flat=True))
    every = list(Table.objects.values_list("name", flat=True))
    tables = [HUB, WIDE, SOURCE, *random.sample(run, count // 2), *random.sample(every, count)][:count]
    columns = [(SOURCE, KEY.name), (HUB, KEY.name)]
    columns += [(name, random.choice(_columns(name))) for name in tables[1:-1]]
    words = WORDS + [random.choice([short_name(table), column]) for table, column in columns[len(WORDS) :]]
    dates = list(Plan.objects.filter(warehouse__name="main", table=None).values_list("first", flat=True))
    days = ["", f"date={dates[0]}&state=failed", f"date={dates[0]}&page=5"]
    days += [f"date={date}" for date in random.choices(dates, k=count - len(days))]
    incidents = (INCIDENT_FILTERS * count)[:count]
    return [
        Kind("Search", 0.2, [[_address("/tables/", q=word)] for word in words]),
        Kind("A table page", 0.2, [[f"/tables/{name}/"] for name in tables]),
        Kind("Two hops of lineage", 0.2, [_two_hops(name) for name in tables]),
        Kind("The day's runs", 0.2, [[f"/runs/?{query}"] for query in days]),
        Kind("The incident list", 0.2, [[f"/incidents/?{query}"] for query in incidents]),
        Kind(
            "A column's full impact",
            1,
            [[_address("/lineage/impact/", table=t, column=c)] for t, c in columns],
        ),
    ]


def _columns(table: str) -> list[str]:
    return list(Column.objects.filter(table__name=table).values_list("name", flat=True))


def _two_hops(table: str) -> Visit:
    """The table's diagram, opened further at three of its sources and three of its readers."""
    up = Edge.objects.filter(target_table__name=table).values_list("source_table__name", flat=True)
    down = Edge.objects.filter(source_table__name=table).values_list("target_table__name", flat=True)
    query = {"table": table, "up": sorted(up.distinct())[:3], "down": sorted(down.distinct())[:3]}
    return [_address("/lineage/", **query), _address("/api/v1/lineage/", **query)]


def _address(path: str, **query: object) -> str:
    return f"{path}?{urlencode(query, doseq=True)}"
