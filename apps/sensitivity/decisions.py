"""Stewards' decisions on columns. Masked and Dismissed hold only for the code that the steward approved."""

import datetime as dt
from collections.abc import Collection, Container, Iterable
from typing import Any, NamedTuple

from django.db import transaction

from apps.accounts.models import User
from apps.base import bulk
from apps.catalog.changes import outdate
from apps.catalog.definitions import lock_catalog
from apps.catalog.models import Column, Table
from apps.etl.models import Edge, FormerEdge, JobVersion
from apps.sensitivity.flows import StoredFlows, last_number
from apps.sensitivity.models import Decision
from lineage.messages import InputError, Message
from lineage.sensitivity import tags
from lineage.sensitivity.flows import Flow, Flows, approve, unapproved, upstream
from lineage.sensitivity.tags import Verdict
from lineage.sql.relation import Ref

CLEARING = (Verdict.MASKED, Verdict.DISMISSED)


class Seen(NamedTuple):
    """When a steward's page was opened, so that a decision made on an outdated page can be refused."""

    at: dt.datetime
    last_edge: int  # the highest primary key of an edge at that time


@transaction.atomic
def decide(
    columns: Collection[Column], verdict: str, user: User, now: dt.datetime, seen: Seen | None = None
) -> dict[Column, str]:
    """Store a verdict on the columns. An empty verdict removes their decisions.

    Returns each column's earlier verdict, which is empty if the same verdict now approves newer code.
    """
    lock_catalog()
    names = dict(Table.objects.filter(pk__in={each.table_id for each in columns}).values_list("pk", "name"))
    refs = {column: Ref(names[column.table_id], column.name) for column in columns}
    flows = StoredFlows()
    if seen and verdict in CLEARING:
        _check_code(refs.values(), flows.arriving, seen)
    said = {"verdict": verdict, "user": user, "at": now, "since": last_number(FormerEdge), "lapse": None}
    earlier = {}
    for column, ref in refs.items():
        key: dict[str, Any] = {"table_id": column.table_id, "column": column.name}
        old = Decision.objects.filter(**key).first()
        if old and seen and old.at > seen.at and old.verdict != verdict:
            text = Message(
                "Someone decided on {column} after you opened this page. Check it, and decide again.",
                column=column,
            )
            raise InputError(text)
        is_renewed = old and old.verdict == verdict and (old.lapse or old.since != said["since"])
        earlier[column] = old.verdict if old and not is_renewed else ""
        if verdict:
            approved = approve(ref, flows.arriving, flows.leaving) if verdict in CLEARING else []
            Decision.objects.update_or_create(**key, defaults={**said, "approved": approved})
        elif old:
            old.delete()
    outdate(*names.values())
    return earlier


def _check_code(refs: Iterable[Ref], arriving: Flows, seen: Seen) -> None:
    """Refuse if the code upstream of the columns has changed since the page was opened."""
    # An untraced load has no number, and may have no edge at all.
    changed = {
        *Edge.objects.filter(pk__gt=seen.last_edge).values_list("target_table__name", flat=True),
        *JobVersion.objects.filter(saved_at__gt=seen.at).values_list("job__writes__name", flat=True),
    }
    for flow in upstream(refs, arriving):
        if flow.number > seen.last_edge or (not flow.source.column and flow.target.table in changed):
            text = Message(
                "The code behind {column} changed after you opened this page. Check it, and decide again.",
                column=".".join(flow.target),
            )
            raise InputError(text)


def recheck(flows: StoredFlows) -> dict[Ref, tags.StewardDecision]:
    """Return the decisions that still hold. For each of the others, store the flow that was not approved."""
    fields = "pk", "table__name", "column", "verdict", "approved", "since", "lapse"
    stored = list(Decision.objects.order_by("pk").values_list(*fields))
    _prefetch((Ref(*row[1:3]) for row in stored if row[3] in CLEARING), flows)
    holding, changed = {}, []
    for key, table, column, verdict, approved, since, old in stored:
        ref = Ref(table, column)
        flow = unapproved(ref, set(approved), since, flows.arriving) if verdict in CLEARING else None
        if not flow:
            holding[ref] = tags.StewardDecision(Verdict(verdict), since, frozenset(approved))
        if (lapse := _lapse(flow) if flow else None) != old:
            changed.append((lapse, key))
    bulk.update(Decision, ["lapse"], changed)
    return holding


def earlier_loads(refs: Collection[Ref], tagged: Container[Ref]) -> dict[Ref, list[Flow]]:
    """For each column, the flows of sensitive values that earlier code had and today's code has not."""
    flows = StoredFlows()
    _prefetch(refs, flows)
    found = {}
    for ref in refs:
        ways = list(
            upstream([ref], flows.arriving, lambda flow: not flow.source.column or flow.source in tagged)
        )
        present = {_way(flow) for flow in ways if not flow.former}
        found[ref] = list({_way(flow): flow for flow in ways if _way(flow) not in present}.values())
    return found


def _way(flow: Flow) -> tuple[Ref, Ref, str]:
    return flow.source, flow.target, flow.digest


def _prefetch(refs: Iterable[Ref], flows: StoredFlows) -> None:
    """Load the flows upstream of all the columns together, to save a few queries for each column."""
    for _flow in upstream(refs, flows.arriving, lambda flow: True):
        pass


def _lapse(flow: Flow) -> dict[str, object]:
    source, target = (".".join(filter(None, end)) for end in (flow.source, flow.target))
    return {"source": source, "target": target, "expression": flow.expression, "former": flow.former}
