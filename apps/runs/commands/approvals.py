"""The holds that only a person can lift. Each asks a question, and `approve` is the answer."""

import datetime as dt
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts.models import User
from apps.alerts import incidents
from apps.alerts.models import Incident
from apps.runs import job_effects
from apps.runs.commands import guardian, process
from apps.runs.executor.queue import Hold
from apps.runs.locks import locked
from apps.runs.models import Approval, CommandStart, Plan, Run, Schedule, Version
from lineage import model
from lineage.calendars import calendar_of, date_at, instant
from lineage.hours import HOUR, within
from lineage.messages import InputError, Message

CAUSE = "approval:"


class Question(NamedTuple):
    text: Message
    answer: str  # the button's label


def hold_on(run: Run) -> Hold | None:
    """End what earlier attempts left running here, and hold the run if a person must decide."""
    for start in _in_the_way_of(run):
        here = start.machine and start.machine == process.machine()
        if here and guardian.kill(start.marker) and not start.cluster:
            CommandStart.objects.filter(pk=start.pk).update(ended=True)
    now = timezone.now()
    if not (question := question_of(run, now)):
        return None
    title = Message("{table} waits for a person's decision on {date}", table=run.table, date=run.date)
    date = run.date or run.plan.first
    incident = incidents.open_incident(
        _cause(run), run.table, date, title, question.text, now, reads=(), holds=True
    )
    note = Message(
        "{question} Then approve it on its page, or with `tierline approve {number}`.",
        question=question.text,
        number=run.pk,
    )
    return Hold(note, incident)


def question_of(run: Run, now: dt.datetime) -> Question | None:
    if start := next(iter(_in_the_way_of(run)), None):
        text = Message(
            "A command of run {number} may still be running. Look for it on {worker} and in the cluster, "
            "and end it or let it finish.",
            number=start.attempt.run_id,
            worker=start.attempt.worker,
        )
        return Question(text, _("It has ended, so go on"))
    if not (run.job and run.date and run.has_commands) or Approval.objects.filter(run=run).exists():
        return None
    spec, earlier = run.job.spec, starts_of(run)
    if _imports_too_late(run, spec, now):
        text = Message(
            "It imports a whole table, so it would store today's rows under {date}. Decide whether they will "
            "do for that date.",
            date=run.date,
        )
        return Question(text, _("Import today's rows"))
    if job_effects.appends_to_target(spec):
        sent = Version.objects.loaded().filter(table__name__in=run.outputs, date=run.date).exists()
        agreed = run.job.export_tasks.filter(date=run.date, approved=True).exists()
        if (sent or not may_repeat(run)) and not agreed:
            text = Message(
                "It appends to {target}, which may already have rows of {date}. Delete those first.",
                target=", ".join(each.target for each in spec.exports),
                date=run.date,
            )
            return Question(text, _("They are deleted, so export"))
    elif (last := earlier.order_by("at").last()) and not (may_repeat(run) or _asked_since(run, last.at)):
        text = Message(
            "Its command was started in run {number}, and the job did not succeed. A command cannot be "
            "undone, so check that it is safe to repeat.",
            number=last.attempt.run_id,
        )
        return Question(text, _("Run it again"))
    return None


def may_repeat(run: Run) -> bool:
    """Whether Tierline may start the job again by itself. An export that appends would repeat rows."""
    if not (run.job and run.has_commands and (earlier := list(starts_of(run)))):
        return True
    is_harmless = run.job.repeatable and not job_effects.appends_to_target(run.job.spec)
    return is_harmless and all(each.ended for each in earlier)


def waiting(runs: QuerySet[Run]) -> QuerySet[Run]:
    """Those of the runs that are held for a person's answer."""
    return runs.filter(state=Run.State.HELD, incident__cause__startswith=CAUSE)


def check_waiting(run: Run, now: dt.datetime) -> None:
    run.refresh_from_db()
    if run.state not in Run.STARTABLE or not question_of(run, now):
        raise InputError(Message("Run {number} is not waiting for a decision.", number=run.pk))


def approve(run: Run, user: User | None, now: dt.datetime) -> None:
    """Answer the run's question. Raises `InputError` if it has none, as when someone else has answered."""
    with locked(run.plan.warehouse):
        check_waiting(run, now)
        in_the_way = [each.pk for each in _in_the_way_of(run)]
        CommandStart.objects.filter(pk__in=in_the_way).update(ended=True)
        # If only that was asked, a question about the rows is still to come.
        spec = run.job.spec if in_the_way and run.job and run.date else None
        if not (spec and (job_effects.appends_to_target(spec) or _imports_too_late(run, spec, now))):
            Approval.objects.get_or_create(run=run)
        Run.objects.filter(pk=run.pk).update(state=Run.State.WAITING, note=None, incident=None, look_at=None)
        if incident := Incident.objects.unresolved().filter(cause=_cause(run)).first():
            incidents.note(incident, audit_message(run), now, user)
            incidents.resolve_incident(incident.cause, now)
            incident.runs.filter(state=Run.State.HELD).update(look_at=None)


def audit_message(run: Run) -> Message:
    return Message("Approved run {number}", number=run.pk)


def review(now: dt.datetime) -> None:
    """Resolve the incidents whose runs have gone on, or were cancelled or skipped."""
    for incident in Incident.objects.unresolved().filter(cause__startswith=CAUSE):
        runs = Run.objects.filter(table=incident.table, date=incident.date, state__in=Run.STARTABLE)
        if not (runs.exists() or incident.runs.filter(state=Run.State.HELD).exists()):
            incidents.resolve_incident(incident.cause, now)


def starts_of(run: Run) -> QuerySet[CommandStart]:
    """The commands started for the run's job and date since the job last succeeded for it."""
    return CommandStart.objects.filter(attempt__run__job=run.job_id, attempt__run__date=run.date)


def is_newest(run: Run, spec: model.Job, now: dt.datetime) -> bool:
    """Whether no later period of the job is due."""
    assert run.date
    clock = Schedule.of(run.plan.warehouse).clock
    now -= dt.timedelta(seconds=spec.delay)
    last = clock.hour_at(now) - HOUR if spec.period == model.Period.HOUR else clock.date_of(now)
    return run.date >= date_at(calendar_of(spec.period, spec.fires_on).latest(instant(last)))


def _imports_too_late(run: Run, spec: model.Job, now: dt.datetime) -> bool:
    return any(each.whole for each in spec.imports) and not is_newest(run, spec, now)


def _in_the_way_of(run: Run) -> list[CommandStart]:
    """The commands of ended attempts that are not known to be dead, and write what this run writes."""
    left = CommandStart.objects.filter(ended=False, attempt__ended_at__isnull=False)
    if not left.exists():  # as nearly always, and the query below is slow to build
        return []
    found = left.select_related("attempt__run__job", "attempt__run__table").order_by("pk")
    return [each for each in found if _collides(each.attempt.run, run)]


def _collides(earlier: Run, run: Run) -> bool:
    assert earlier.job
    shared = set(earlier.outputs) & set(run.outputs)
    if earlier.date != run.date:
        spec = earlier.job.spec
        own_date = (model.ExportMode.APPEND, model.ExportMode.REPLACE_DATE)
        shared &= job_effects.undated(spec) | {e.target for e in spec.exports if e.mode not in own_date}
    return bool(shared)


def _asked_since(run: Run, moment: dt.datetime) -> bool:
    """Whether a person asked for this work afterwards. A load of another date only inherits it."""
    plan = run.plan
    assert run.date
    asked = within(run.date, plan.first, dt.date.max if plan.kind == Plan.Kind.RERUN else plan.last)
    return asked and run.priority != Run.Priority.SCHEDULED and plan.started_at > moment


def _cause(run: Run) -> str:
    return f"{CAUSE}{run.table_id}:{run.date}"
