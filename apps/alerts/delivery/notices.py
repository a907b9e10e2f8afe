"""The text of alerts. It leaves out an incident's evidence, which may quote rows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

from django.db.models import Q
from django.urls import reverse
from django.utils.translation import gettext as _

from apps.alerts import reach
from apps.alerts.delivery import site
from apps.alerts.models import Channel, Delivery, Incident
from apps.alerts.senders.base import Notice
from apps.base.template_tags import say
from apps.catalog.models import Layer, Table
from apps.sensitivity import redaction
from apps.sensitivity.policy import DataPolicy
from lineage.hours import day_of, hour_of

NAMES = 8  # the most that are shown of each list, so that a message fits the smallest bot
DIGEST_LINES = 50
MARKUP = re.compile(
    r"""[@<>\[\]*`~|\\#&]
    | (?<![^\W_])_ | _(?![^\W_])  # but not inside a name, where it is no emphasis
    | (?<=[A-Za-z]):(?=\S)  # a scheme
    | /(?=/)""",
    re.VERBOSE,
)
# Chat and mail programs make a link of what looks like a domain or an IP address.
HOST_DOT = re.compile(r"(?<=\w)\.(?=[^\W\d_]{2,}\b|(?a:[A-Za-z]{2,}\b)|\d+\.\d+\.\d)")


class Repairs:
    """What alerts need from the runs app. That app is above this one, and sets it at start-up."""

    in_a_line: Callable[[Incident], str]  # what the incident's repair changed, if anything


def plain(text: str, longest: int = 100) -> str:
    """One line that no service takes for a mention, link or markup. Look-alikes keep it readable."""
    visible = (char for char in text if char.isspace() or unicodedata.category(char)[0] != "C")
    line = " ".join("".join(visible).split())
    line = line if len(line) <= longest else line[: longest - 1] + "…"
    return HOST_DOT.sub("\N{ONE DOT LEADER}", MARKUP.sub(_full_width, line))


def _full_width(match: re.Match[str]) -> str:
    return chr(ord(match[0]) - ord("!") + ord("！"))


def of_delivery(delivery: Delivery) -> Notice:
    if not (incident := delivery.incident):
        return _of_ready(delivery)
    tables = reach.reached(incident)
    exports = [table.name for table in tables if table.kind == Table.Kind.EXPORT]
    downstream = [table.name for table in reach.inside(tables)]
    layers = list(Layer.of_reports())
    reports = [table.name for table in tables if table.layer in layers]
    owners = reach.owners(incident, tables)
    change = Repairs.in_a_line(incident) if delivery.event == Delivery.Event.RESOLVED else ""
    facts = {
        "delivery": delivery.pk,
        "event": delivery.event,
        "incident": incident.pk,
        "severity": incident.severity,
        "title": _title(incident),
        "table": incident.table.name,
        "warehouse": incident.warehouse and incident.warehouse.name,
        "resolution": say(incident.resolution) or None,
        "date": day_of(incident.date).isoformat(),
        "hour": hour_of(incident.date),
        "downstream": downstream,
        "reports": reports,
        "exports": exports,
        "owners": [each.get_full_name() or each.username for each in owners],
    }
    root = (incident.outage or incident.subject).name
    lines = [_("Root: {name}, {date}").format(name=plain(root), date=incident.date.isoformat())]
    if delivery.event == Delivery.Event.RESOLVED:
        lines += [say(incident.resolution)] if incident.resolution else []
        lines += [plain(change, 300)] if change else []
    else:
        if delivery.event == Delivery.Event.HOLDING and (holding := _holding(incident)):
            lines.append(_("Jobs are held by: {names}").format(names=_some(holding)))
        if tables or not incident.warehouse:
            lines.append(_("Tables reached: {count}").format(count=len(downstream)))
        lists = {_("Reports: {names}"): reports, _("Exports: {names}"): exports}
        lists[_("Owners: {names}")] = list(map(str, owners))
        lines += [line.format(names=_some(names)) for line, names in lists.items() if names]
    return Notice(_heading(delivery), lines, site.link(incident.get_absolute_url()), facts)


def _of_ready(delivery: Delivery) -> Notice:
    table, date = delivery.table, delivery.date
    assert table
    assert date
    warehouse = table.find_warehouse()
    facts = {
        "delivery": delivery.pk,
        "event": delivery.event,
        "table": table.name,
        "warehouse": warehouse and warehouse.name,
        "period": table.period,
        "date": day_of(date).isoformat(),
        "hour": hour_of(date),
    }
    heading = _("Tierline · {table} is ready for {date}").format(table=plain(table.name), date=date)
    return Notice(heading, [], site.link(table.get_absolute_url()), facts)


def digest(deliveries: Sequence[Delivery]) -> Notice:
    """Many messages as one. What is still broken comes first, because the end may be cut."""
    ordered = sorted(deliveries, key=_urgency)
    counts = Counter(each.get_event_display() for each in ordered)
    lines = [
        " · ".join(f"{event} {count}" for event, count in counts.items()),
        *map(_heading, ordered[:DIGEST_LINES]),
        *(["…"] if ordered[DIGEST_LINES:] else []),
    ]
    heading = _("Tierline: {count} alerts at once").format(count=len(ordered))
    return Notice(heading, lines, site.link(reverse("alerts:incidents")))


def of_test(channel: Channel) -> Notice:
    heading = _("Tierline: a test of the channel {name}").format(name=plain(channel.name))
    link = site.link(channel.get_absolute_url())
    return Notice(heading, [_("Nothing is wrong.")], link, {"event": "test"})


def _heading(delivery: Delivery) -> str:
    incident = delivery.incident
    assert incident
    opened = delivery.event == Delivery.Event.OPENED
    news = incident.get_severity_display() if opened else delivery.get_event_display()
    return _("Tierline · {news}: {title}").format(news=news, title=plain(_title(incident), 200))


def _title(incident: Incident) -> str:
    """Anyone may read a channel, so the title is redacted as for a reader with no grants."""
    return redaction.say(incident.title, DataPolicy(None))


def _holding(root: Incident) -> list[str]:
    """The tables and dates of what holds or stops jobs, newest first."""
    stops = Q(holds=True) | Q(kind__in=[Incident.Kind.RUN, Incident.Kind.LATE])
    group = Incident.objects.failing().of_tables().filter(Q(pk=root.pk) | Q(root=root), stops)
    return [f"{table} {date}" for table, date in group.values_list("table__name", "date")]


def _urgency(delivery: Delivery) -> tuple[bool, bool]:
    incident = delivery.incident
    assert incident  # only webhooks hear that a table is ready, and they get no digests
    return bool(incident.resolved_at), incident.severity != Incident.Severity.CRITICAL


def _some(names: Sequence[str]) -> str:
    shown = ", ".join(map(plain, names[:NAMES]))
    more = len(names) - NAMES
    return _("{names} and {count} more").format(names=shown, count=more) if more > 0 else shown
