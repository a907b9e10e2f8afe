"""HTTP for the senders: a JSON post, and the check of a chat bot's answer."""

import base64
import contextlib
import datetime as dt
import hmac
import json
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

import requests

from apps.alerts.senders.base import TIMEOUT, NotSent
from lineage.messages import Message

MINUTE = dt.timedelta(minutes=1)


def encode(body: Mapping[str, Any]) -> bytes:
    return json.dumps(body, ensure_ascii=False).encode()  # escapes would double the size of Chinese


def signature(key: str, message: str) -> str:
    return base64.b64encode(hmac.digest(key.encode(), message.encode(), "sha256")).decode()


@contextlib.contextmanager
def post(
    url: str, body: bytes, headers: Mapping[str, str] = {}, query: Mapping[str, str] = {}
) -> Iterator[requests.Response]:
    """The answer, with its body still unread."""
    headers = {"Content-Type": "application/json; charset=utf-8", **headers}
    try:
        with requests.post(
            url, body, params=query, headers=headers, timeout=TIMEOUT, allow_redirects=False, stream=True
        ) as response:
            yield response
    except requests.RequestException as error:
        host, cause = urlsplit(url).hostname, type(error).__name__
        raise NotSent(Message("No answer from {host}: {cause}", host=host, cause=cause)) from None


def check_status(response: requests.Response) -> None:
    status = response.status_code
    if not 200 <= status < 300:
        reason = Message("{host} answered HTTP {status}", host=urlsplit(response.url).hostname, status=status)
        raise NotSent(reason, MINUTE if status == 429 else dt.timedelta())


def tell_bot(
    url: str,
    body: Mapping[str, Any],
    fields: tuple[str, str],
    pauses: Mapping[int, dt.timedelta],
    query: Mapping[str, str] = {},
) -> None:
    """Bots answer HTTP 200 to what they refuse. `fields` name the code and the words in their answer."""
    host = urlsplit(url).hostname
    with post(url, encode(body), query=query) as response:
        try:
            answer = json.loads(b"".join(islice(response.iter_content(100), 100)))  # a bot says little
            code, words = int(answer[fields[0]]), str(answer.get(fields[1], ""))
        except (ValueError, KeyError, TypeError):
            check_status(response)
            raise NotSent(Message("{host} did not answer as this kind of bot does", host=host)) from None
    if code:
        reason = Message("{host} refused it: {words} ({code})", host=host, words=_hide(url, words), code=code)
        raise NotSent(reason, pauses.get(code, dt.timedelta()))


def _hide(url: str, words: str) -> str:
    """The bot's words without the address's token, which some errors repeat."""
    parts = urlsplit(url)
    for token in [*re.findall(r"=([^&]+)", parts.query), *re.findall(r"[^/]{8,}", parts.path)]:
        words = words.replace(token, "…")
    return "".join(filter(str.isprintable, words[:300]))
