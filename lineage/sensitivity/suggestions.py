"""The kind of personal data that a column's name and comment suggest, in English, Chinese or pinyin."""

import re
from enum import StrEnum
from functools import lru_cache

from lineage.model import Column
from lineage.sql.names import short_name


class PersonalData(StrEnum):
    PHONE = "phone"
    ID_NUMBER = "id_number"
    EMAIL = "email"
    NAME = "name"
    ADDRESS = "address"


def _words(pattern: str) -> re.Pattern[str]:
    """Latin words must stand alone, so that `hotel` holds no `tel`. Chinese has no spaces to go by."""
    return re.compile(rf"(?<![a-z])(?:{pattern})(?![a-z])", re.X)


_PERSON = r"""user|usr|customer|cust|client|member|buyer|employee|emp|staff|person|people|contact|receiver
    |recipient|consignee|sender|payer|payee|holder|cardholder|driver|rider|courier|passenger|guest|patient
    |doctor|student|teacher|author|owner|manager|applicant|borrower|spouse"""
_PERSON_ZH = "用户|客户|会员|顾客|买家|员工|学生|教师|患者|医生|司机|骑手|乘客|人"
_OWNED = rf"(?:{_PERSON}|home|work|bind|login|reg|ship|billing|delivery)?"  # as in `userphone`
_LATIN = {
    PersonalData.ID_NUMBER: rf"""{_OWNED}(?:id\ ?(?:card|no|num|number)(?:no|num)?
        |identity\ ?(?:card|no|num|number))
        |(?:national|citizen|resident)\ ?id|cert(?:ificate)?\ ?(?:no|num|number)|passport(?:no)?|ssn
        |social\ security|driver\ ?s?\ ?licen[cs]e|sfz(?:hm?|jh)?|zjhm
        |shen\ ?fen\ ?zheng(?:hao)?|zheng\ ?jian\ ?hao""",
    PersonalData.EMAIL: rf"{_OWNED}e?mails?(?:box|addr|address)?|(?:dianzi)?you\ ?xiang|dzyx|dzyj",
    PersonalData.PHONE: rf"""{_OWNED}(?:(?:tele?|cell|mobile)?phones?|mobiles?|tel|msisdn)(?:no|num|number)?
        |contact\ (?:no|number)|sjhm?|lxdh|dhhm|lxfs
        |shou\ ?ji(?:hao(?:ma)?)?|(?:lianxi)?dian\ ?hua(?:haoma)?""",
    PersonalData.ADDRESS: rf"""{_OWNED}(?:address(?:es)?|addr)|street|(?:shouhuo|jiating)?(?:di|zhu)\ ?zhi
        |shdz|jtdz|jtzz|lxdz|xxdz|txdz""",
    PersonalData.NAME: rf"""(?:{_PERSON}|real|true|full|first|last|middle
        |given|family|sur|nick|login|legal)\ ?(?:name|nm)s?
        |name\ of\ (?:the\ )?(?:{_PERSON})|nick|(?:consignee|linkman|contact\ person)$
        |xing\ ?ming|(?:kh|yh|zs)?xm$|ni\ ?cheng|(?:lxr|shr|lianxiren|shouhuoren)$""",
}
_CHINESE = {
    PersonalData.ID_NUMBER: "身份证|身份證|证件号|證件號|护照|護照|社保号|驾驶证号|驾照号",
    PersonalData.EMAIL: "邮箱|郵箱|电子邮件|電子郵件|邮件地址|电邮",
    PersonalData.PHONE: r"手机号|手機號|(?:手机|手機)(?!\w)|电话|電話|联系方式|座机",
    PersonalData.ADDRESS: "地址|住址|居住地|门牌",
    PersonalData.NAME: rf"姓名|昵称|暱稱|真名|(?:{_PERSON_ZH})(?:名称|名字|名(?!\w))"
    r"|(?:收货|收件|联系|寄件)人(?!\w)",
}
_PATTERNS = {kind: re.compile(f"{_words(_LATIN[kind]).pattern}|{_CHINESE[kind]}", re.X) for kind in _LATIN}

# What follows the word, or opens the text, and makes it a fact about the thing: `phone_brand`, `has_email`.
_ABOUT = re.compile(
    r"""\ (?:ids?|count|cnt|type|flag|status|verified|brand|model|os|version|rate|ratio|time|date|length|len
        |amount|fee|price|sales|orders?|users?|app|province|city|country|subject|template)\b
    |[码的]?\ ?(?:id|编号|数|个数|次数|人数|类型|状态|标识|品牌|型号|归属地|时长|时间)(?![a-z据])""",
    re.X,
)
_FLAG = re.compile(r"(?:is|has|if|whether|number\ of|count\ of|num\ of)\ |是否|有无")
_MACHINE = re.compile(
    _words(
        r"ip|ipv|mac|url|uri|link|web|website|host|server|remote|img|image|pic|picture|icon|logo|avatar|video"
        r"|file|page|api|contract|memory|download"
    ).pattern
    + "|图片|图标|头像|封面|视频|链接|网址|网页|页面"
    + "|网络|文件|下载|跳转|接口|服务器|来源地址|请求|物理地址|资源",
    re.X,
)
_PEOPLE = _words(rf"(?:{_PERSON})s?")
_THINGS = _words("level|grade|tag|label|group|role|type|address|order|coupon|goods|sku|product|category")
_NO_TEXT = re.compile(r"boolean|tinyint|smallint|date|timestamp|float")


def suggest(table: str, column: Column) -> PersonalData | None:
    """A struct is suggested for its members too. A bare `name` is a person's only in a table of people."""
    if _NO_TEXT.match(column.type.lower()):
        return None
    name, comment = _spaced(column.name), _spaced(column.comment[:500])
    members = map(_spaced, re.findall(r"(\w+)`?\s*:", column.type))
    if _FLAG.match(name):
        return None
    for kind in filter(None, map(_kind_of, [name, comment, *members])):
        if kind is not PersonalData.ADDRESS or not _MACHINE.search(f"{name} {comment}"):
            return kind
    subject = _spaced(short_name(table))
    if name == "name" and _PEOPLE.search(subject) and not _THINGS.search(subject):
        return PersonalData.NAME
    return None


@lru_cache(maxsize=65536)
def _spaced(text: str) -> str:
    """Lower-case words with one space between them, whether written `a_b`, `aB` or `a2`."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text).lower().replace("e-mail", "email")
    return re.sub(r"[\s_\d'-]+", " ", text).strip()


@lru_cache(maxsize=65536)  # the same names recur in every layer
def _kind_of(text: str) -> PersonalData | None:
    if _FLAG.match(text):
        return None
    for kind, pattern in _PATTERNS.items():
        if any(not _ABOUT.match(text, found.end()) for found in pattern.finditer(text)):
            return kind
    return None
