"""Opens one incident for the jobs that the upgrade made inactive, or not runnable."""

import datetime as dt

from django.db import migrations
from django.utils import timezone

from lineage.messages import Message


def message(stored):
    values = {name: each if isinstance(each, str) else message(each) for name, each in stored["values"]}
    return Message(stored["template"], **values)


def line(job, is_inactive):
    if is_inactive:
        reason = message(job.definition["why_inactive"])
        return Message("{job} is not active: {reason}", job=job.name, reason=reason)
    return Message("{job} cannot be run: {reason}", job=job.name, reason=message(job.definition["missing"]))


def tell(apps, schema_editor):
    jobs = list(apps.get_model("etl", "Job").objects.filter(definition__has_key="upgrade").order_by("name"))
    inactive = [job for job in jobs if job.definition.pop("upgrade") == "inactive"]
    for job in jobs:
        job.save(update_fields=["definition"])
    if not jobs:
        return
    now = timezone.now()
    incident = apps.get_model("alerts", "Incident").objects.create(
        cause="upgrade:inactive-jobs",
        kind="schedule",
        table=jobs[0].writes.first(),
        date=timezone.localdate(now),
        title=Message("The upgrade stopped jobs, and someone who may change SQL must decide on each ({count})", count=len(jobs)),
        evidence="\n".join(f"{job.name}  {job.definition['file']}" for job in jobs),
        opened_at=now,
    )
    advice = Message(
        "Their tables are no longer loaded. Open each under Jobs, where its page says what to do, "
        "and then resolve this incident."
    )
    for what in [advice, *(line(job, job in inactive) for job in jobs)]:
        incident.entries.create(at=now, what=what)
    # The jobs may be in any layer and anybody's, so a channel's narrowing does not apply.
    channels = apps.get_model("alerts", "Channel").objects.exclude(hears="escalations")
    escalations = {}
    for channel, to, minutes in channels.order_by("-escalate_after").values_list("pk", "escalate_to", "escalate_after"):
        incident.deliveries.create(channel_id=channel, event="opened", due_at=now)
        if to:
            escalations[to] = now + dt.timedelta(minutes=minutes)
    for channel, due_at in escalations.items():
        incident.deliveries.create(channel_id=channel, event="escalated", due_at=due_at)


class Migration(migrations.Migration):
    dependencies = [("alerts", "0001_initial"), ("etl", "0004_protect_stored_jobs")]

    operations = [migrations.RunPython(tell, migrations.RunPython.noop)]
