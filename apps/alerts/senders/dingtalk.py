"""A DingTalk group's custom robot."""

import datetime as dt

from apps.alerts.senders.base import Notice
from apps.alerts.senders.http import MINUTE, signature, tell_bot

SIZE = 9_900  # the body may have 20,000 bytes, and JSON's escapes can double the text
GAP = dt.timedelta(seconds=3.1)  # 20 a minute
TOO_FAST = dict.fromkeys([130101, 410100, 660026], 10 * MINUTE)  # it then blocks the robot for that long


def send(url: str, secret: str, notice: Notice, now: dt.datetime) -> None:
    stamp = str(int(now.timestamp() * 1000))
    query = {"timestamp": stamp, "sign": signature(secret, f"{stamp}\n{secret}")} if secret else {}
    body = {"msgtype": "text", "text": {"content": notice.within(SIZE)}}
    tell_bot(url, body, ("errcode", "errmsg"), TOO_FAST, query)
