"""Tries extreme values in every address, form and API field, and presses every button twice."""

import contextlib
import os
import random
import re
import socket
import subprocess
from itertools import product
from urllib.parse import parse_qsl, urlsplit

import pytest
from django.core.management import CommandError, call_command
from django.db import transaction
from drf_spectacular.generators import SchemaGenerator

from apps.accounts import tokens
from apps.catalog.models import Layer
from apps.etl.models import GitSource, Job
from apps.runs.models import ExportTask
from apps.runs.plans import foreground
from apps.warehouses.connections import connect
from tests.accounts.test_who_may import TABLE
from tests.base.browsing import Tab
from tests.runs.shop import D1
from tests.sensitivity.test_everywhere import DDL, QUESTIONS, RULES, Reader, Shop, subjects

TRIES = int(os.environ.get("TIERLINE_TEST_TRIES", "40"))  # of several thousand
NUMBERS = ["999999", "-1", str(2**63 - 1), str(2**64), "1e400", "²"]
DATES = ["0001-01-01", "9999-12-31", "0001-01-01T00", "9999-12-31T23", "9999-12-31T23:59:59-23:00"]
TEXTS = ["长" * 20_000, "a\0b"]
IS_DATE = re.compile(r"date|^(to|first|last|until|opened|since)$|Time$")
REMOVES = re.compile(r"/(revoke|remove|delete|stop|drop|abandon|withdraw)/$")
READERS = ["/", "/governance/", "/runs/"]
USUAL = {"date": str(D1), "table": "shop.dws_town", "warehouse": "main", "user": "admin", "name": "other"}
USUAL |= {"username": "other", "password": "wrong", "reason": "why", "q": "user", "sql": "select 1"}
USUAL |= {"count_max": "5", "new_password": "a long way round", "run_by": "paused", "text": "select 1"}
USUAL |= {"jobs": [1], "results": [1], "tables": [USUAL["table"]], "job": {"namespace": "a", "name": "b"}}
COMMANDS = [
    *("run_jobs --date {}", f"run_jobs --date {D1} --to {{}}", "rerun dws_town --date {}"),
    *("skip ods_user --date {}", "take_over dws_town --date {}", "report_load ods_user --date {}"),
    *("run_rules --date {}", "data_diff --date {}", f"report_load {{}} --date {D1}"),
    *("approve {}", "discard_plan {}"),
]


def values_for(name, usual):
    if IS_DATE.search(name):
        return [*DATES, TEXTS[0]]
    return TEXTS if re.search("[a-z]", str(usual or "")) else [*NUMBERS, *TEXTS]


def path_of(address):
    return address.replace("*", "{}").format(
        *(subjects(word)[0] for word in re.findall(r"([\w-]+)/\*", address))
    )


class Page(Tab):
    """Every form and link of a page, as a method, a path and values."""

    def __init__(self, client, address):
        self.targets, self.links = [], []
        super().__init__(client, address)
        self.requests = self.links + [
            (*target, {name: value if any(value) else USUAL.get(name, "") for name, value in form.items()})
            for target, form in zip(self.targets, self.forms, strict=True)
        ]

    def handle_starttag(self, tag, attrs):
        super().handle_starttag(tag, attrs)
        attrs = dict(attrs)
        if attrs.get("type") == "checkbox" and attrs.get("value") and attrs.get("name") and self.forms:
            self.forms[-1].setdefault(attrs["name"], [attrs["value"]])
        link = urlsplit(next(filter(None, map(attrs.get, ["action", "hx-post", "hx-get", "href"])), ""))
        path = link.path or urlsplit(self.address).path
        if tag == "form" and ("hx-post" in attrs or attrs.get("method") == "post"):
            self.targets.append(("post", link.geturl() if link.path else self.address))
        elif tag == "form":
            self.targets.append(("get", path))
        elif link.query and not link.netloc:
            self.links.append(("get", path, dict(parse_qsl(link.query))))


def of_pages(client):
    for address in (each for each in TABLE if not each.startswith("/api/")):
        for question in QUESTIONS.get(address, [f"table={USUAL['table']}&date={D1}"]):
            if "html" in (answer := client.get(page := f"{path_of(address)}?{question}")).get(
                "Content-Type", ""
            ):
                yield "get", path_of(address), {"page": "1", **dict(parse_qsl(question))}
                yield from Page(client, page).requests if answer.status_code == 200 else ()


def of_api():
    schema = SchemaGenerator().get_schema(public=True)
    for address, methods in schema["paths"].items():
        for method, operation in methods.items():
            names = [each["name"] for each in operation.get("parameters", ()) if each["in"] == "query"]
            body = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
            if shape := body.get("schema", {}).get("$ref"):
                names = schema["components"]["schemas"][shape.split("/")[-1]].get("properties", ())
            yield method, path_of(re.sub(r"{\w+}", "*", address)), {name: USUAL.get(name) for name in names}


def tries(client):
    """Each field of each kind of request, with each extreme value, while the others keep a usual one."""
    fields = {}
    for method, path, usual in [*of_pages(client), *of_api()]:
        if "logout" not in path:
            for name in usual.keys() - {"csrfmiddlewaretoken"}:
                kind = re.sub(r"\d+|shop\.\w+", "*", f"{method} {urlsplit(path).path} {name}")
                fields.setdefault(kind, (method, path, usual, name))
    for _kind, (method, path, usual, name) in sorted(fields.items()):
        given = {key: value for key, value in usual.items() if value is not None}
        for value in values_for(name, usual[name]):
            yield method, path, given | {name: [value] if isinstance(usual[name], list) else value}, name
    for address in (each for each in TABLE if "*" in each):
        for method in ("get", "post"):
            yield from ((method, address.replace("*", each), {}, "") for each in (str(2**64), "%00"))


@contextlib.contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


@pytest.fixture
def admin(db, tmp_path, monkeypatch):
    def refuse(*args, **options):
        raise ConnectionRefusedError("This test reaches nothing")

    for owner, name in [(socket, "getaddrinfo"), (socket.socket, "connect"), (subprocess.Popen, "__init__")]:
        monkeypatch.setattr(owner, name, refuse)  # a number typed as a host is an address
    monkeypatch.setattr("celery.app.task.Task.apply_async", lambda *args, **options: None)
    shop, reader = Shop(tmp_path / "etl", monkeypatch), Reader("admin", sensitive=True)
    with connect(shop.warehouse):
        shop.take_in()
        shop.sql(f"create database shop; use shop; {DDL}")
        reader.client.post("/rules/import/", {"text": RULES})
        job = Job.objects.earliest("pk")
        GitSource.objects.create(repository=job.repository, address="https://127.0.0.1:9/etl")
        shop.deliver(D1)
        foreground.load(D1)
        ExportTask.objects.create(job=job, date=D1)
        tokens.issue(reader.user, "some")
        subjects.cache_clear()
        yield reader.client


@pytest.mark.slow
def test_nothing_crashes_and_removing_twice_is_no_error(admin):
    found, crashes = list(tries(admin)), {}
    assert len(found) > 3000
    for method, path, values, name in random.Random(0).sample(found, min(TRIES, len(found))):
        as_json = {"content_type": "application/json"} if "/api/" in path and method != "get" else {}
        with undone():
            try:
                answer = getattr(admin, method)(path, values, follow=True, **as_json)
                if method != "get" and answer.redirect_chain:  # it was saved, and other pages now read it
                    list(map(admin.get, READERS))
            except Exception as error:
                crashes[method, path[:60], name] = repr(error)
    assert crashes == {}

    for line, value in product(COMMANDS, [*DATES[:2], str(2**64), TEXTS[0]]):
        with undone(), pytest.raises(CommandError):
            call_command(*line.format(value).split())

    for address in filter(REMOVES.search, TABLE):
        with undone():
            answers = [admin.post(path_of(address), follow=True).status_code for _ in range(2)]
            assert answers == [200, 200], address


def test_a_layer_keeps_no_more_days_than_a_date_can_go_back(admin_client):
    Layer.objects.get_or_create(name="ODS", defaults={"position": 0})
    assert (
        "or equal to 32767"
        in Tab(admin_client, "/tables/layers/").save({"form-0-retention_days": 999_999}).text
    )
    assert not Layer.objects.filter(retention_days=999_999).exists()
