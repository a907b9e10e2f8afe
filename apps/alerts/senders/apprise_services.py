"""Mail, Slack and the rest, through Apprise."""

import datetime as dt
import re
from dataclasses import replace
from urllib.parse import unquote

import apprise

from apps.alerts.senders.base import TIMEOUT, Notice, NotSent
from lineage.messages import InputError, Message

# The services that act on the machine that Apprise runs on, or on its printers.
LOCAL = {"blink1", "cups", "cupss", "ipp", "ipps", "syslog", "macosx", "windows"}
LOCAL |= {"dbus", "kde", "qt", "glib", "gio", "gnome"}
# Apprise takes these bots' errors for success.
BOTS = {"NotifyDingTalk", "NotifyFeishu", "NotifyLark", "NotifyWeComBot"}
# Options that make Apprise read a file or fetch another address.
READS_FILE = re.compile(r"[?&;]\s*(template|keyfile|subfile|pgp(?:key|pub|prv))\s*=", re.IGNORECASE)


def service_at(url: str) -> apprise.NotifyBase:
    # Before Apprise sees the address, because some services act as soon as they are made.
    scheme = re.match(r"(\w+)://", url.lower())
    if scheme and scheme[1] in LOCAL:
        raise InputError(Message("This address would act on the server itself. Choose another service."))
    if option := READS_FILE.search(unquote(url)):
        raise InputError(Message("“{option}” would read a file on the server.", option=option[1]))
    asset = apprise.AppriseAsset(app_id="Tierline", app_desc="Tierline")
    service = apprise.Apprise.instantiate(url, asset) if scheme else None
    if service is None:
        raise InputError(Message("Apprise cannot use this address. Check its scheme and its parts."))
    if type(service).__name__ in BOTS:
        raise InputError(
            Message("Add this bot as a DingTalk, WeCom or Feishu channel, with its web address.")
        )
    return service


def send(url: str, secret: str, notice: Notice, now: dt.datetime) -> None:
    try:
        service = service_at(url)
    except InputError as error:
        raise NotSent(error.message) from None
    title = notice.heading[: service.title_maxlen]
    # The body repeats a heading that the title cannot hold.
    whole = notice if title != notice.heading else replace(notice, heading="")
    body = whole.within(service.body_maxlen).strip()
    result = apprise.Apprise(service).notify(body, title, body_format="text", timeout=3 * TIMEOUT)
    if not result:
        words = _hide(url, " ".join(entry.message for entry in result.logs())) or result.status.name
        raise NotSent(Message("{service} failed: {words}", service=service.service_name, words=words))


def _hide(url: str, words: str) -> str:
    """Apprise's words without any part of the address: each service keeps its token somewhere else."""
    parts = re.split(r"[:/@?&=,#]", url.partition("://")[2])
    for part in sorted({*parts, *map(unquote, parts)} - {""}, key=len, reverse=True):
        words = re.sub(rf"(?<![^\W_]){re.escape(part)}(?![^\W_])", "…", words)
    return "".join(filter(str.isprintable, words[:300]))
