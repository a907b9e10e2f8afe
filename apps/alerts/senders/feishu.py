"""A Feishu or Lark group's custom bot."""

import datetime as dt

from apps.alerts.senders.base import Notice
from apps.alerts.senders.http import MINUTE, signature, tell_bot

SIZE = 9_900  # the body may have 20 KB, and JSON's escapes can double the text
GAP = dt.timedelta(seconds=0.65)  # 100 a minute, and 5 a second
TOO_FAST = {11232: MINUTE}


def send(url: str, secret: str, notice: Notice, now: dt.datetime) -> None:
    stamp = str(int(now.timestamp()))
    signed = {"timestamp": stamp, "sign": signature(f"{stamp}\n{secret}", "")} if secret else {}
    body = {**signed, "msg_type": "text", "content": {"text": notice.within(SIZE)}}
    tell_bot(url, body, ("code", "msg"), TOO_FAST)
