"""What each kind of errand asks of the warehouse, and the answer that is kept for the page."""

import datetime as dt
from typing import Any

from django.utils import timezone

from apps.catalog.models import Table
from apps.checks import editing, history, suggestion_trials, trying
from apps.checks.errands import Fetch
from apps.checks.models import Errand
from apps.checks.naming import Tables
from apps.checks.running import check_rules, check_table, tables_read
from apps.checks.scanning import Scanner
from apps.checks.suggesting import PROFILE
from apps.sensitivity import reads
from apps.sensitivity import rules as sensitive_rules
from apps.sensitivity.policy import DataPolicy
from apps.warehouses.session import Session, Watch
from lineage import partitions
from lineage.messages import InputError, Message
from lineage.model import Column
from lineage.sql.relation import Ref
from quality import profiles, rules
from quality.sources import Source

TRIAL_DATES = 14


def check(errand: Errand, session: Session, watch: Watch) -> dict[str, int]:
    """The new results, by rule."""
    date = dt.date.fromisoformat(errand.question["date"])
    errand.reads = reads.record(tables_read([errand.table]), DataPolicy(None), session)
    if only := errand.question.get("rules"):
        results = check_rules(errand.table, only, date, session, watch)
    else:
        results = check_table(errand.table, date, session, watch=watch)
    return {str(result.rule_id): result.pk for result in results}


def trial(errand: Errand, session: Session, watch: Watch) -> Any:
    asked = errand.question
    rule = editing.draft(errand.table, rules.define(asked["rule"]), Tables(), asked["date_column"])
    for table in (rule.table, rule.other):
        if table and not table.outside:
            _columns_of(table, session)
    source = _source(errand, rule.table, Scanner(session))
    last = _latest_date(rule.table, source, session, watch)
    dates = [last - dt.timedelta(back) for back in range(TRIAL_DATES if source.dated else 1)]
    first = min(source.listed, default=dt.date.min)
    results = trying.trial(rule, [date for date in dates if date >= first], session, watch)
    errand.reads = sorted({*errand.reads, *(Ref(*pair) for each in results for pair in each.reads)})
    errand.uses = sorted({Ref(*pair) for each in results for pair in each.uses})
    return [history.entry(result) for result in results]


def profile(errand: Errand, session: Session, watch: Watch) -> Any:
    table = errand.table
    found = _columns_of(table, session)
    scanner = Scanner(session, watch)
    source, policy = _source(errand, table, scanner), scanner.policy
    if dated_by := next((key for key in _dating(source) if policy.sensitive(table, key)), None):
        raise InputError(
            Message(
                "{table}.{column} is sensitive, and a profile would show its dates.",
                table=table,
                column=dated_by,
            )
        )
    notes = {column.name: f"{column.comment} {column.description}" for column in table.columns.all()}
    if not (columns := profiles.profiled(found, source, notes)):
        raise InputError(Message("{table} has no column of a simple type.", table=table.name))
    date = _latest_date(table, source, session, watch)
    sensitive = {each.name for each in columns if policy.sensitive(table, each.name)}
    errand.reads = reads.record([table.name, *suggestion_trials.compared(table)], policy, session)
    answer = session.execute(profiles.statement(source, [date], columns, sensitive), watch)
    profiled = profiles.read(date, columns, answer)
    for column in profiled.columns:
        column.sources = sorted(policy.sources(table, column.name))
    suggestion_trials.try_all(table, profiled, scanner)
    suggestion_trials.widen_lists(profiled, source, columns, session, watch)
    return PROFILE.dump_python(profiled, mode="json")


FETCHERS: dict[str, Fetch] = {
    Errand.Kind.CHECK: check,
    Errand.Kind.TRIAL: trial,
    Errand.Kind.PROFILE: profile,
}


def likely_date(table: Table) -> dt.date:
    """The date that people most likely mean, without asking the warehouse."""
    return table.loaded_through or timezone.localdate() - dt.timedelta(1)


def _source(errand: Errand, table: Table, scanner: Scanner) -> Source:
    """Finding the latest date reads rows, and shows a value of the date column."""
    errand.reads = reads.record([table.name], scanner.policy, scanner.session)
    source = scanner.source(table)
    for name in _dating(source):
        sensitive_rules.check_view_column(table, name, scanner.policy)
    return source


def _dating(source: Source) -> list[str]:
    return list(filter(None, [source.date_column, *source.date_keys]))


def _columns_of(table: Table, session: Session) -> list[Column]:
    """A missing table is told in our words, since the warehouse's may be hidden from the reader."""
    if not (found := session.columns(table.name)):
        raise InputError(Message("The warehouse has no table {table}.", table=table.name))
    return found


def _latest_date(table: Table, source: Source, session: Session, watch: Watch) -> dt.date:
    if source.listed:
        return max(source.listed)
    if not source.dated or (source.date_column and table.loaded_through):
        return likely_date(table)
    if source.date_column:
        ((digits,),) = session.execute(profiles.latest_date(source), watch)
        if date := partitions.date_of({"date": "%Y%m%d"}, {"date": digits or ""}):
            return date
    raise InputError(Message("{table} has no rows for any date yet.", table=table.name))
