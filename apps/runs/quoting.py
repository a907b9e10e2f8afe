"""A run's note, for one reader."""

from typing import Any

from django import template

from apps.base.tags import say
from apps.runs.models import Run
from apps.sensitivity.redaction import guarded
from lineage.messages import Message

register = template.Library()
SAID = Message("The warehouse said: {reason}")
UNEXPECTED = Message("Tierline met an unexpected error: {reason}")
RETRYING = Message("It failed while executing, and waits for retry {number} of {most}. {reason}")


@register.filter
def note_for(run: Run, user: Any) -> str:
    quotes = run.note and run.note.template in (SAID.template, UNEXPECTED.template, RETRYING.template)
    return guarded(say(run.note), run.table, user) if quotes else say(run.note)
