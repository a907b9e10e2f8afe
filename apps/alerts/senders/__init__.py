"""The kinds of alert channel. To add one, write a module with a `send` function, and list it here."""

from django.utils.translation import gettext_lazy as _

from apps.alerts.senders import apprise_services, dingtalk, feishu, webhook, wecom
from apps.alerts.senders.base import Sender

SENDERS = {
    "dingtalk": Sender(
        _("DingTalk"),
        dingtalk.send,
        example="https://oapi.dingtalk.com/robot/send?access_token=…",
        secret_help=_("From the robot's security settings. It starts with SEC."),
        gap=dingtalk.GAP,
    ),
    "wecom": Sender(
        _("WeCom"),
        wecom.send,
        example="https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=…",
        gap=wecom.GAP,
    ),
    "feishu": Sender(
        _("Feishu"),
        feishu.send,
        example="https://open.feishu.cn/open-apis/bot/v2/hook/…",
        secret_help=_("From the bot's security settings, if it checks signatures."),
        gap=feishu.GAP,
    ),
    "apprise": Sender(
        _("Mail, Slack and others"),
        apprise_services.send,
        example="mailtos://user:password@mail.example.com?to=oncall@example.com",
    ),
    "webhook": Sender(
        _("Webhook"),
        webhook.send,
        example="https://alerts.example.com/hook",
        secret_help=_("Any long random text. With it, the receiver can check who sent a message."),
        digests=False,
    ),
}
KINDS = [(name, sender.label) for name, sender in SENDERS.items()]
APPRISE = "apprise"  # the one kind whose address is not a web address
