"""A job's shape: what a plan that was made for it relies on."""

import hashlib

from apps.runs.external import commands
from lineage import model
from lineage.messages import Message

JOB_CHANGED = Message(
    "The job changed after this plan was made. To plan it afresh, open the plan, cancel "
    "it if it has not stopped, and press “Resume…”."
)


def fits(spec: model.Job, shape: str) -> bool:
    """Whether a run that was planned with this shape can still run the job."""
    return spec.active and spec.runnable and shape_of(spec) == shape


def shape_of(spec: model.Job) -> str:
    """A digest of the job that changes whenever a plan made for it would no longer fit it.

    Runs store it, so the text below must stay the same when a class or a field is renamed.
    """
    reads = ", ".join(
        f"Read(table={each.table!r}, first={each.first}, last={each.last}, before_write={each.before_write})"
        for each in spec.reads
    )
    writes = ", ".join(
        f"Write(table={each.table!r}, mode=<Mode.{each.mode.upper()}: '{each.mode}'>, path={each.path!r}, "
        f"local={each.local}, adds={each.adds}, parts={each.static_partitions})"
        for each in spec.writes
    )
    text = f"([{reads}], [{writes}], {spec.scratch}, {commands.digest(spec)!r})"
    units = [str(unit) for each in spec.reads for unit in (each.first_unit, each.last_unit)]
    if {spec.period, *units} != {model.Period.DAY}:
        text += f" {spec.period} {spec.fires_on} {units}"
    return hashlib.sha256(text.encode()).hexdigest()
