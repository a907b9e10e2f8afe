"""What a warehouse's nights leave behind: plans, runs, results, incidents and the audit log."""

import datetime as dt
import functools
import uuid
from random import Random
from typing import Any

from apps.accounts.models import AuditEntry, User, Verb, Via
from apps.alerts.models import Channel, Delivery, Entry, Incident
from apps.catalog.models import Table
from apps.checks.models import Result, Rule
from apps.etl.models import Job
from apps.runs.models import Attempt, Checkpoint, Dependency, Plan, Readiness, Run, Timing, Version
from apps.warehouses.models import Warehouse
from benchmarks.scale.rows import Rows
from lineage import model
from lineage.messages import Message
from quality import rules, verdicts

DAY, MINUTE = dt.timedelta(1), dt.timedelta(minutes=1)
OPEN_DAYS = 3  # nobody has yet mended the faults of these last dates
VOLUME = {"name": "数据量", "kind": "row_count", "count": {"min": 1}, "day_over_day": {"min": -30, "max": 50}}
NULLS = {"name": "has user", "kind": "nulls", "columns": ["user_id"], "count": {"max": 0}}
RULES = [rules.define({**VOLUME, "blocking": True}), rules.define(NULLS)]
NEW = Message("It has not been loaded for this date.")
ERROR = "FAILED: Execution Error, return code 2 from org.apache.hadoop.hive.ql.exec.mr.MapRedTask"


class History:
    """Each night one job in 200 fails a rule, and a run fails. A rerun mends that run in the morning."""

    def __init__(
        self, warehouse: Warehouse, jobs: dict[str, model.Job], users: list[User], random: Random
    ) -> None:
        self.warehouse, self.jobs, self.users, self.random = warehouse, jobs, users, random
        self.rows = Rows()
        self.tables = dict(Table.objects.values_list("name", "pk"))
        self.job_keys = dict(Job.objects.values_list("name", "pk"))
        self.rules = {name: [self.rule(name, each) for each in RULES] for name in jobs}
        self.promised = [name for name in jobs if name.startswith("ads.")][::3]
        # It hears of nothing new, so that nothing is ever sent.
        self.channel = Channel.objects.create(
            name="值班群", url="https://alerts.invalid/", hears=Channel.Hears.ESCALATIONS
        )

    def rule(self, table: str, rule: rules.RuleDefinition) -> int:
        fields = {"name": rule.name, "kind": rule.kind, "blocking": rule.blocking, "written": rule.written()}
        return self.rows.add(Rule, table=self.tables[table], **fields)

    def write(self, days: int, now: dt.datetime) -> None:
        for back in range(days, 0, -1):
            self.night((now - back * DAY).date(), now - (back - 0.75) * DAY, back)
            self.rows.save()
        for name in self.promised:
            Timing.objects.create(table_id=self.tables[name], sla_time=dt.time(8), judged_until=now + DAY)
        undated = Table.objects.filter(warehouse=self.warehouse, date_keys={})
        undated.update(loaded_through=(now - DAY).date())

    def night(self, date: dt.date, at: dt.datetime, back: int) -> None:
        names = list(self.jobs)
        mended = back > OPEN_DAYS
        # What is still broken is a report, as a table that others read would stop the nights after it.
        broken = self.random.choice([n for n in names if n.startswith("dwd.")] if mended else names[-3:])
        faulty = set(self.random.sample(names, 1 + len(names) // 200))
        skipped = self.load(self.plan(date, at), names, date, at, faulty, mended, broken)
        if mended:
            later = at + 180 * MINUTE
            self.load(self.plan(date, later, broken), skipped, date, later, faulty, mended)
        for name in self.promised:
            times = {"due_at": at + 360 * MINUTE, "ready_at": at + 240 * MINUTE}
            self.rows.add(Readiness, table=self.tables[name], date=date, on_time=True, **times)
        for name in names:
            if back <= 8 and not self.jobs[name].writes[0].mode.dated:
                copy = f"tierline_checkpoints.t{self.tables[name]}_{date:%Y%m%d}"
                fields = {"table": self.tables[name], "date": date, "copy": copy, "rows": 10**6}
                self.rows.add(Checkpoint, warehouse=self.warehouse.pk, state=Checkpoint.State.KEPT, **fields)
        for user in self.users:
            fields = {"who": user.username, "via": Via.PAGE, "verb": Verb.LOGIN, "address": "10.0.0.7"}
            self.rows.add(
                AuditEntry, at=at, what=Message("Logged in"), wording="logged in\n登录成功", **fields
            )

    def plan(self, date: dt.date, at: dt.datetime, table: str | None = None) -> int:
        return self.rows.add(
            Plan,
            warehouse=self.warehouse.pk,
            kind=Plan.Kind.RERUN if table else Plan.Kind.LOAD,
            table=self.tables[table] if table else None,
            first=date,
            last=date,
            key=uuid.UUID(int=self.random.getrandbits(128)),
            started_by=self.random.choice(self.users).pk if table else None,
            started_at=at,
        )

    def load(
        self,
        plan: int,
        names: list[str],
        date: dt.date,
        at: dt.datetime,
        faulty: set[str],
        mended: bool,
        broken: str = "",
    ) -> list[str]:
        """Returns the tables that were not loaded."""
        add, times = self.rows.add, [at + n * MINUTE for n in range(180)]
        runs: dict[str, int] = {}
        left: dict[str, None] = {}
        incident = None
        for n, name in enumerate(names):
            job, table = self.jobs[name], self.tables[name]
            step = 150 * n // len(names)
            start, end = times[step], times[step + 1 + table % 20]
            outcome: dict[str, Any] = {"state": Run.State.SUCCEEDED, "written": True}
            if name == broken:
                title = Message("{table} failed to load for {date}", table=name, date=date)
                incident = self.incident(Incident.Kind.RUN, name, date, end, title, mended, evidence=ERROR)
                outcome = {"state": Run.State.FAILED, "incident": incident, "note": title}
            elif any(read.table in left for read in job.reads):
                outcome = {"state": Run.State.SKIPPED, "incident": incident}
            else:
                outcome["failed_rules"] = self.check(name, date, end, name in faulty, mended)
                add(Version, table=table, date=date, loaded_at=end)
            if outcome["state"] != Run.State.SKIPPED:
                outcome |= {"tries": 1, "started_at": start}
            if outcome["state"] != Run.State.SUCCEEDED:
                left[name] = None
                if not mended:
                    add(Version, table=table, date=date, stale_in=plan)
            fields = {"job": self.job_keys[job.name], "table": table, "date": date, "ended_at": end}
            run = runs[name] = add(Run, plan=plan, action=Run.Action.LOAD, reason=NEW, **fields, **outcome)
            for read in job.reads:
                if read.table in runs:
                    add(Dependency, run=run, earlier=runs[read.table], needed=True)
            if "tries" in outcome:
                log = f"02:00:00 {job.file}:3\n02:00:00 > {job.statements[0].sql[:500]}\n"
                add(Attempt, run=run, number=1, worker="etl1:4021", log=log, started_at=start, ended_at=end)
        return list(left)

    def check(self, name: str, date: dt.date, at: dt.datetime, faulty: bool, mended: bool) -> int:
        """Returns how many rules failed."""
        volume, nulls = self.rules[name]
        rows, before = (10 ** (3 + volume % 5) + 20 * day.weekday() for day in (date, date - DAY))
        sql = (
            "select\n  count(1) as n1,\n  count(case when `user_id` is null then 1 end) as n2\n"
            f"from {name}\nwhere `dt` = '{date}'"
        )
        add = functools.partial(self.rows.add, Result, date=date, sql=sql, checked_at=at)
        add(rule=volume, **_judged(0, rows, rows, before))
        if not faulty:
            add(rule=nulls, **_judged(1, 0, rows))
            return 0
        title = Message("{table} failed the rule “{rule}”", table=name, rule=RULES[1].name)
        warning = dict.fromkeys(["severity", "own_severity"], Incident.Severity.WARNING)
        incident = self.incident(Incident.Kind.RULE, name, date, at, title, mended, rules=[nulls], **warning)
        replaced_at = at + 60 * MINUTE if mended else None
        add(rule=nulls, incident=incident, replaced_at=replaced_at, **_judged(1, 17, rows))
        if mended:
            add(rule=nulls, incident=incident, **_judged(1, 0, rows))
        return 1

    def incident(
        self, kind: str, name: str, date: dt.date, at: dt.datetime, title: Message, mended: bool, **more: Any
    ) -> int:
        table, user, end = self.tables[name], self.random.choice(self.users).pk, at + 60 * MINUTE
        cause = f"{'rules' if kind == Incident.Kind.RULE else 'load'}:{table}:{date}"
        more |= dict.fromkeys(["opened_at", "since", "seen_at"], at)
        if mended:
            more |= {"state": Incident.State.RESOLVED, "resolved_at": end, "assignee": user}
            more |= {"acknowledged_at": at, "acknowledged_by": user}
        key = self.rows.add(Incident, cause=cause, kind=kind, table=table, date=date, title=title, **more)
        self.rows.add(
            Entry, incident=key, at=at, user=user, what=Message("Comment"), text="上游延迟，等待补数。"
        )
        if mended:
            self.rows.add(Entry, incident=key, at=end, what=Message("Resolved: the cause has passed"))
            for event, when in ((Delivery.Event.OPENED, at), (Delivery.Event.RESOLVED, end)):
                sent = {"event": event, "state": Delivery.State.SENT, "due_at": when, "attempts": 1}
                self.rows.add(Delivery, incident=key, channel=self.channel.pk, **sent)
        return key


@functools.cache
def _judged(which: int, count: int, rows: int, before: int | None = None) -> dict[str, Any]:
    rule = RULES[which]
    earlier = {} if before is None else {"day_over_day": before}
    outcome, message = verdicts.judge(verdicts.compare(rule.bounds, count, rows, earlier, None))
    measured = {"count": count, "rows": rows, "earlier": earlier, "bounds": rule.bounds}
    return {
        "outcome": outcome,
        "message": message,
        "counted": {**rule.counted, "date_column": ""},
        **measured,
    }
