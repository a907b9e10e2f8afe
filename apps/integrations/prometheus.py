"""Prometheus metrics. All are read from the database, so every process reports the same values."""

import datetime as dt
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product

from django.db.models import Count, Max, Min, OuterRef, QuerySet, Subquery
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from apps.alerts.models import Delivery, Incident
from apps.checks.measurements.readiness import not_future
from apps.checks.models import Result, Rule
from apps.runs.models import Heartbeat, Run, Version
from apps.warehouses.models import Warehouse


@dataclass
class Metrics(Collector):
    now: dt.datetime

    def collect(self) -> Iterator[Metric]:
        yield _gauge("runs", "Runs, by state.", ["warehouse", "state"], _runs())

        unresolved = Incident.objects.needing_attention()
        incidents = _counts(unresolved, "severity", Incident.Severity.values)
        yield _gauge("open_incidents", "Incidents that need attention.", ["severity"], incidents)

        newest_first = Result.objects.current().filter(not_future(), rule=OuterRef("pk")).order_by("-date")
        latest = Rule.objects.values(result=Subquery(newest_first.values("pk")[:1]))
        outcomes = _counts(Result.objects.filter(pk__in=latest), "outcome", Result.Outcome.values)
        yield _gauge("rules", "Rules, by the outcome of their latest date.", ["outcome"], outcomes)

        failing = _counts(Delivery.objects.failing(), "channel__name")
        yield _gauge("failing_deliveries", "Alerts given up on or being retried.", ["channel"], failing)

        stale = Version.objects.filter(stale_in__isnull=False).count()
        yield _gauge("stale_versions", "Table dates that a plan has still to make.", [], {(): stale})

        running = Run.objects.filter(state=Run.State.RUNNING).aggregate(at=Min("started_at"))["at"]
        longest = (self.now - (running or self.now)).total_seconds()
        yield _gauge("longest_run_seconds", "How long the oldest running run has taken.", [], {(): longest})

        swept = Heartbeat.objects.aggregate(at=Max("at"))["at"]
        age = (self.now - swept).total_seconds() if swept else float("inf")
        yield _gauge("last_sweep_age_seconds", "Since a worker last did the periodic work.", [], {(): age})


def _runs() -> dict[tuple[str, ...], float]:
    """Runs by warehouse and state. They are first counted by plan, because an index covers that."""
    by_plan = Run.objects.order_by().values_list("plan", "state").annotate(number=Count("pk"))
    plans = list(Warehouse.objects.values_list("plans", "name"))
    warehouse_of, names = dict(plans), {name for _plan, name in plans}
    counts: dict[tuple[str, ...], float] = dict.fromkeys(product(sorted(names), Run.State.values), 0)
    for plan, state, number in by_plan:
        if plan in warehouse_of:  # a plan that started between the two queries is left out
            counts[warehouse_of[plan], state] += number
    return counts


def _counts(rows: QuerySet, field: str, expected: Iterable[str] = ()) -> dict[tuple[str, ...], float]:
    """Rows by a field's value. An expected value with no rows is 0, so that its series does not vanish."""
    found = dict.fromkeys(expected, 0) | dict(rows.order_by().values_list(field).annotate(Count("pk")))
    return {(value,): number for value, number in found.items()}


def _gauge(name: str, about: str, labels: list[str], values: dict[tuple[str, ...], float]) -> Metric:
    gauge = GaugeMetricFamily(f"tierline_{name}", about, labels=labels)
    for key, value in values.items():
        gauge.add_metric(key, value)
    return gauge
