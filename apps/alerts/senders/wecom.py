"""A WeCom group's robot. It has no signature: the key in its address is the secret."""

import datetime as dt

from apps.alerts.senders.base import Notice
from apps.alerts.senders.http import MINUTE, tell_bot

SIZE = 2048  # of the text
GAP = dt.timedelta(seconds=3.1)  # 20 a minute
TOO_FAST = {45009: MINUTE}


def send(url: str, secret: str, notice: Notice, now: dt.datetime) -> None:
    body = {"msgtype": "text", "text": {"content": notice.within(SIZE)}}
    tell_bot(url, body, ("errcode", "errmsg"), TOO_FAST)
