"""JSON for another program, signed over its time and body."""

import datetime as dt
import hmac

from apps.alerts.senders.base import Notice
from apps.alerts.senders.http import check_status, encode, post


def send(url: str, secret: str, notice: Notice, now: dt.datetime) -> None:
    body = encode({**notice.facts, "url": notice.link, "text": notice.text})
    stamp = str(int(now.timestamp()))
    digest = hmac.digest(secret.encode(), f"{stamp}.".encode() + body, "sha256").hex()
    headers = {"X-Tierline-Timestamp": stamp, "X-Tierline-Signature": f"sha256={digest}"}
    with post(url, body, headers if secret else {}) as response:
        check_status(response)
