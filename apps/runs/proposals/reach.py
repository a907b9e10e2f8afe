"""The warehouse's state for a request. Only the tables in the request's reach are asked about."""

import datetime as dt

from apps.catalog.models import Table
from apps.runs import planner
from apps.runs.models import Plan, Schedule
from apps.runs.proposals import proposal, warehouse_state
from apps.runs.proposals.requests import PlanRequest, refuse_future
from apps.runs.proposals.warehouse_state import WarehouseState
from apps.warehouses.connections import connect
from apps.warehouses.models import Warehouse
from lineage.hours import Hour
from lineage.messages import InputError, Message


def read_warehouse(warehouse: Warehouse, request: PlanRequest | None, now: dt.datetime) -> WarehouseState:
    """Ask the warehouse all that planning needs to know. This is the slow half of planning."""
    if not request or (request.resumes and request.kind != Plan.Kind.LOAD):
        return warehouse_state.gather(warehouse, set(), None, now)
    refuse_future(request, now)
    clock = Schedule.of(warehouse).clock
    if isinstance(request.last, Hour) and request.last >= clock.hour_at(now):
        raise InputError(
            Message("The hour {date} has not ended yet in {zone}.", date=request.last, zone=clock.zone.key)
        )
    if request.table and request.table.kind == Table.Kind.VIEW:
        raise InputError(Message("{table} is a view. Rerun the table behind it.", table=request.table))
    named = {request.table.name} if request.table else request.chosen[0]
    if not named:
        return warehouse_state.gather(warehouse, set(request.dates), None, now)
    with connect(warehouse) as session:
        found = warehouse_state.from_records(session, warehouse, now)
        everything = set(found.tables)
        reach = planner.reach_of_tables(*proposal.planner_input(found, request), named | found.converted)
        asked: set[str] = set()
        while fresh := reach - asked:
            asked |= fresh
            warehouse_state.look_at(session, found, fresh, set(request.dates), request.table)
            reach = set() if asked >= everything else _reach(found, request)
    return found


def _reach(found: WarehouseState, request: PlanRequest) -> set[str]:
    try:
        return planner.reach_of_plan(*proposal.planner_input(found, request))
    except InputError:  # too many dates seem to be missing, but some table may yet have them
        return set(found.tables)
