"""A module for each kind of channel. None of them knows about the database."""

from apps.alerts.senders import apprise_services, dingtalk, feishu, webhook, wecom
from apps.alerts.senders.base import Sender

SENDERS = {
    "dingtalk": Sender(dingtalk.send, gap=dingtalk.GAP),
    "wecom": Sender(wecom.send, gap=wecom.GAP),
    "feishu": Sender(feishu.send, gap=feishu.GAP),
    "webhook": Sender(webhook.send, digests=False),
    "apprise": Sender(apprise_services.send),
}
