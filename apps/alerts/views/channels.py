"""The pages of alert channels."""

from collections import Counter

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from apps.accounts import audit
from apps.accounts.permissions import Permission, needs
from apps.alerts import senders
from apps.alerts.delivery import dispatcher, outbox
from apps.alerts.forms import ChannelForm
from apps.alerts.models import Channel, Delivery
from apps.base.forms import post_locks
from apps.base.pagination import page_of
from apps.base.template_tags import say
from apps.base.views.removals import if_gone
from lineage.messages import Message


def channels(request: HttpRequest) -> HttpResponse:
    failing = Counter(Delivery.objects.failing().values_list("channel", flat=True))
    rows = Channel.objects.select_related("escalate_to").prefetch_related("layers", "owners")
    context = {"channels": [(each, failing[each.pk]) for each in rows], "kinds": senders.KINDS}
    return render(request, "alerts/channels.html", context)


def channel(request: HttpRequest, pk: int) -> HttpResponse:
    channel = get_object_or_404(Channel, pk=pk)
    failing = channel.deliveries.failing()
    rows = failing if "failing" in request.GET else channel.deliveries.all()
    context = {
        "channel": channel,
        "failing": failing.count(),
        "last_failure": failing.last(),
        "page": page_of(request, rows.select_related("incident", "table").order_by("-id")),
    }
    return render(request, "alerts/channel.html", context)


@needs(Permission.ADMINISTER)
def add_channel(request: HttpRequest, kind: str) -> HttpResponse:
    if kind not in senders.SENDERS:
        raise Http404
    return _edit(request, Channel(kind=kind))


@needs(Permission.ADMINISTER)
@post_locks(Channel, "pk")
def edit_channel(request: HttpRequest, pk: int) -> HttpResponse:
    return _edit(request, get_object_or_404(Channel, pk=pk))


def _edit(request: HttpRequest, channel: Channel) -> HttpResponse:
    form = ChannelForm(request.POST if request.method == "POST" else None, channel)
    if form.is_valid():
        messages.success(request, _("Saved {name}. Send a test to check it.").format(name=form.save()))
        what = Message("Saved the alert channel {name}", name=channel)
        audit.record_changes(request, what, form.changes, channel.get_absolute_url())
        return redirect(channel)
    return render(request, "alerts/channel_form.html", {"form": form, "channel": channel})


@needs(Permission.RESPOND)
@require_POST
def send_test(request: HttpRequest, pk: int) -> HttpResponse:
    channel = get_object_or_404(Channel, pk=pk)
    what = Message("Tested the alert channel {name}", name=channel)
    audit.record(request, audit.Verb.RAN, what, channel.get_absolute_url())
    if error := dispatcher.send_test(pk, timezone.now):
        messages.error(request, _("The test was not sent. {error}").format(error=say(error)))
    else:
        messages.success(request, _("The test was sent."))
    return redirect(channel)


@needs(Permission.RESPOND)
@require_POST
def retry(request: HttpRequest, pk: int) -> HttpResponse:
    channel = get_object_or_404(Channel, pk=pk)
    count = outbox.retry(channel, timezone.now())
    what = Message("Retried the failed alerts of {name}", name=channel)
    audit.record(request, audit.Verb.RAN, what, channel.get_absolute_url())
    said = ngettext("{count} message will be tried again.", "{count} messages will be tried again.", count)
    messages.success(request, said.format(count=count))
    return redirect(channel)


@needs(Permission.ADMINISTER)
@require_POST
def discard(request: HttpRequest, pk: int) -> HttpResponse:
    channel = get_object_or_404(Channel, pk=pk)
    if outbox.discard(channel):
        what = Message("Discarded the failed alerts of {name}", name=channel)
        audit.record(request, audit.Verb.SILENCED, what, channel.get_absolute_url())
    return redirect(channel)


@needs(Permission.ADMINISTER)
@require_POST
@if_gone("alerts:channels")
def delete_channel(request: HttpRequest, pk: int) -> HttpResponse:
    channel = get_object_or_404(Channel, pk=pk)
    channel.delete()
    audit.record(request, audit.Verb.CHANGED, Message("Deleted the alert channel {name}", name=channel))
    return redirect("alerts:channels")
