"""Walks every address and method, as a stranger and as each role, against who_may.txt."""

import re
from itertools import product
from pathlib import Path

import pytest
from django.http import HttpResponse
from django.urls import URLResolver, get_resolver, path, resolve
from rest_framework.decorators import api_view

from apps.accounts import tokens
from tests.accounts.people import person

LOOKING = ["GET", "HEAD", "OPTIONS"]
CHANGING = ["POST", "PUT", "PATCH", "DELETE"]
ROLES = {"viewer", "on-call", "steward", "sql", "admin"}
ALLOWED = {
    "anyone": {"stranger", *ROLES},
    "viewer": ROLES,
    "on-call": {"on-call", "steward", "admin"},
    "steward": {"steward", "admin"},
    "sql": {"sql", "admin"},
    "admin": {"admin"},
    "nobody": set(),
}
LINES = Path(__file__).with_name("who_may.txt").read_text().splitlines()
TABLE = {row[0]: row[1:] for line in LINES if (row := line.partition("#")[0].split())}


def addresses(patterns, prefix="/"):
    for each in patterns:
        address = prefix + re.sub(r"\(\?P<\w+>[^)]*\)|<[^>]*>", "*", str(each.pattern)).strip("^$")
        if isinstance(each, URLResolver):
            yield from addresses(each.url_patterns, address)
        else:
            yield address, each.callback


def test_the_table_has_every_address_and_no_other():
    assert sorted(TABLE) == sorted({address for address, _ in addresses(get_resolver().url_patterns)})


def implements(view, method):
    method = "GET" if method == "HEAD" else method
    if hasattr(view, "actions"):
        return method == "OPTIONS" or method.lower() in view.actions
    return not hasattr(view, "cls") or hasattr(view.cls, method.lower())


def outcome(answer):
    if answer.status_code in (401, 403) or answer.get("Location", "").startswith("/login/?next="):
        return "refused"
    return "broken" if answer.status_code >= 500 else "let in"


@pytest.mark.slow
@pytest.mark.parametrize("who", ["stranger", *sorted(ROLES)])
def test_who_may_do_what(client, db, settings, home, who):
    home.mkdir()  # /healthz writes there
    settings.SESSION_ENGINE = "django.contrib.sessions.backends.signed_cookies"  # a query fewer each time
    user = person("viewer", may_change_sql=True) if who == "sql" else who != "stranger" and person(who)
    headers = {"HX-Request": "true"} if user else {}  # a refusal is then a sentence, with no page to draw
    wrong, url = [], "/logout/"
    for (address, view), method in product(addresses(get_resolver().url_patterns), LOOKING + CHANGING):
        if user and url == "/logout/":
            client.force_login(user)
        url = address.replace("*", "9999")
        assert resolve(url).func is view, f"{url} reaches another view"
        answer = client.generic(method, url, headers=headers)
        if not implements(view, method):
            right = answer.status_code in ((403, 405) if user else (401,))
        else:
            may = who in ALLOWED[TABLE[address][method in CHANGING]]
            right = outcome(answer) == ("let in" if may else "refused")
        if not right:
            wrong.append((method, address, answer.status_code))
    assert wrong == []


def test_a_token_opens_no_page(client, db):
    secret = tokens.issue(person("admin"), "ci")
    assert client.get("/users/", headers={"Authorization": f"Bearer {secret}"}).status_code == 302


def undeclared(request):
    return HttpResponse()


urlpatterns = [
    path("page/", undeclared),
    path("api/", api_view(["GET", "POST"])(undeclared)),
]


@pytest.mark.urls(__name__)
@pytest.mark.parametrize("url", ["/page/", "/api/"])
def test_a_view_that_declares_nothing_refuses_changes(admin_client, url):
    assert admin_client.get(url).status_code == 200
    assert admin_client.post(url).status_code == 403
