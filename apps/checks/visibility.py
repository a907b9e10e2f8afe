"""Copies of rules and results with what the reader may not see taken out.

Pages and the API show these copies. Never save one.
"""

import copy
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from django import template
from django.db.models import Q

from apps.catalog.models import Table
from apps.catalog.search import Metric
from apps.checks.models import BackgroundQuery, Result, Rule
from apps.sensitivity import redaction
from apps.sensitivity.policy import DataPolicy
from apps.sensitivity.rules import first_barred
from lineage.messages import UNKNOWN, InputError, Message, Reads
from lineage.sql.relation import Ref
from quality import masking
from quality.rules import RuleError

register = template.Library()
_SCANNED = re.compile(r"(?:from|join) `(\w+)`\.`(\w+)`")


def rules(found: Iterable[Rule], policy: DataPolicy) -> list[Rule]:
    found = list(found)
    reads = _reads_of(found, policy)
    return [_rule(each, reads[each.pk], policy) for each in found]


def rule(one: Rule, policy: DataPolicy) -> Rule:
    return rules([one], policy)[0]


def results(found: Iterable[Result], policy: DataPolicy) -> list[Result]:
    found = list(found)
    reads = _reads_of({each.rule for each in found}, policy)
    policy.load(name for each in found for name, _ in each.reads)
    shown = {each: _rule(each, reads[each.pk], policy) for each in {each.rule for each in found}}
    return [
        _result(each, shown[each.rule], each.reads or _inferred(each, reads[each.rule_id], policy), policy)
        for each in found
    ]


def result(one: Result, policy: DataPolicy) -> Result:
    return results([one], policy)[0]


def check_editable(stored: Rule, policy: DataPolicy) -> None:
    """Refuse an edit by someone who cannot see the rule's text, and would overwrite it unread."""
    if stored.pk and (hidden := rule(stored, policy).hidden):
        raise RuleError("name", Message("You cannot change this rule. {reason}", reason=hidden))


def check_shown(stored: Result, policy: DataPolicy) -> None:
    """Refuse a result whose text is hidden from the reader. Call it before making SQL from that text."""
    if hidden := result(stored, policy).hidden:
        raise InputError(hidden)


def hidden_trial(background_query: BackgroundQuery, policy: DataPolicy) -> Message | None:
    """Why the reader may not see a trial, which someone with more grants may have made."""
    if background_query.kind != BackgroundQuery.Kind.TRIAL:
        return None
    written, table = background_query.question["rule"], background_query.table.name
    reads = background_query.reads or _tables([table, written.get("other", "")])
    uses = [Ref(*each) for each in background_query.uses]
    if date_column := background_query.question["date_column"]:  # the trial's dates end at its latest value
        uses.append(Ref(table, date_column))
    return _why(first_barred(written, table, reads, policy, uses))


@register.filter
def error_for(background_query: BackgroundQuery, request: Any) -> str:
    policy = DataPolicy.of(request)
    return redaction.say(
        hidden_trial(background_query, policy) or background_query.error, policy, needs_grant=True
    )


def find_metrics(words: list[str]) -> Iterator[Metric]:
    """Metrics for the table search.

    It matches only what everyone may see, or a match would reveal the rest.
    """
    said = (Q(name__icontains=word) | Q(written__description__icontains=word) for word in words)
    found = Rule.objects.filter(Q(*said, _connector=Q.OR), kind="metric").select_related("table")
    for each in rules(found.defer("table__ddl"), DataPolicy(None)):
        yield Metric(each.table_id, each.pk, each.name, each.written.get("description", ""))


def _reads_of(found: Iterable[Rule], policy: DataPolicy) -> dict[int, Reads]:
    """The tables that each rule names now."""
    names = {each.pk: [each.table.name, each.written.get("other", "")] for each in found}
    queried = defaultdict(list)
    if keys := [each.pk for each in found if each.kind == "sql"]:
        for key, name in Rule.reads.through.objects.filter(rule__in=keys).values_list("rule", "table__name"):
            queried[key].append(name)
    reads = {key: _tables([*names[key], *queried[key]]) for key in names}
    policy.load(name for each in reads.values() for name, _ in each)
    return reads


def _inferred(old: Result, present: Reads, policy: DataPolicy) -> Reads:
    """What an old result may have read, which it did not record.

    A view or an edited query may read anything.
    """
    named = _tables([old.rule.table.name, old.counted.get("other", "")])
    reads = [*named, *(present if "query" in old.counted else ())]
    through_view = not old.measured and any(policy.table(name).kind == Table.Kind.VIEW for name, _ in reads)
    return [*reads, *UNKNOWN] if old.query_was_edited or through_view else reads


def _rule(stored: Rule, reads: Reads, policy: DataPolicy) -> Rule:
    shown = copy.copy(stored)
    if why := _why(first_barred(stored.written, stored.table.name, reads, policy)):
        shown.hidden, shown.written = why, masking.masked(stored.written)
        shown.name = shown.written["name"]
    return shown


def _result(stored: Result, rule: Rule, reads: Reads, policy: DataPolicy) -> Result:
    shown, deferred = copy.copy(stored), stored.get_deferred_fields()
    shown.rule = rule
    sql, evidence = ("" if name in deferred else getattr(stored, name) for name in ("sql", "evidence"))
    shown.sql = "" if _names_barred(sql, reads, policy) else sql
    shown.evidence = redaction.redact(evidence, reads, policy, needs_grant=True)
    uses = [Ref(*each) for each in stored.uses]
    if not (why := _why(first_barred(stored.counted, rule.table.name, reads, policy, uses))):
        return shown
    shown.hidden, shown.sql, shown.counted = why, "", masking.masked(stored.counted)
    shown.rule = copy.copy(rule)
    shown.rule.name = masking.masked_name(rule.name, {**stored.counted, **stored.bounds})
    if stored.counted.get("kind") in masking.SHOW_VALUES:
        shown.count = shown.rows = shown.other_count = None
        shown.earlier, shown.bounds, shown.message = {}, {}, why
    elif stored.outcome == Result.Outcome.ERROR and not stored.unreachable:  # an error may repeat the SQL
        shown.message = why
    return shown


def _names_barred(sql: str, reads: Reads, policy: DataPolicy) -> bool:
    """A table's rules share one scan, so a result's SQL holds the conditions of the others too."""
    scanned = _tables(".".join(each) for each in _SCANNED.findall(sql))
    barred = policy.barred_in([*reads, *scanned]) if sql else set()
    return bool(barred and {ref.column for ref in barred} & {"", *masking.words(sql)})


def _tables(names: Iterable[str]) -> Reads:
    return [Ref(name) for name in names if name]


def _why(column: str) -> Message | None:
    if not column:
        return None
    return Message("It uses {column}, which is sensitive, so its text and values are hidden.", column=column)
