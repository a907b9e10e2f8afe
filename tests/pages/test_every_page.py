"""Every page in Chromium: accessible, no wider than the window, with search, and asking no other host."""

import re
from pathlib import Path

import pytest
from django.conf import settings
from django.test.signals import template_rendered
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from apps.accounts.models import User
from apps.alerts.models import Channel
from apps.catalog.models import Table
from apps.checks.models import BackgroundQuery
from apps.diffs.lifecycle import run_here
from apps.etl.imports import uploads
from apps.etl.imports.storage import store
from apps.etl.models import Import, Job
from apps.queries import lifecycle
from apps.queries.models import Query
from apps.runs.models import ExportTask, Plan, Version
from apps.setup.models import Setup
from apps.warehouses.models import Warehouse
from lineage import repository
from tests.demo import corner
from tests.pages import test_errors, tour
from tests.processes import log_in

pytestmark = pytest.mark.services

TEMPLATES = Path(settings.ASSETS, "templates")
PAGES = {
    file.relative_to(TEMPLATES).as_posix()
    for file in TEMPLATES.rglob("*.html")
    if re.search(r"{% extends ", file.read_text())
}
TABLE = f"{corner.DATABASE}.dwt_user_topic"
EXPORT = f"""sqoop export --connect jdbc:mysql://db/report --table orders \\
  --hcatalog-database {corner.DATABASE} --hcatalog-table ads_order_day
"""
UNLINKED = [
    "/nowhere/",
    "/crash/",
    "/tables/?q=%00",
    "/tables/corner.nowhere/",
    "/lineage/impact/?table=corner.nowhere",
    f"/tables/edit/?table={TABLE}",
    f"/runs/checkpoints/{TABLE}/",
    f"/runs/take-over/{TABLE}/",
    "/runs/skip/",
    "/runs/exports/",
    "/runs/warehouses/second/missing-tables/",
    "/rules/new/",
]


@pytest.fixture
def drawn():
    names = set()

    def note(template, **details):
        names.add(template.name)

    template_rendered.connect(note)
    yield names
    template_rendered.disconnect(note)


@pytest.fixture
def site(live_server, tmp_path, settings):
    settings.ROOT_URLCONF = test_errors.__name__
    corner.build_embedded(tmp_path / "etl")
    (script := tmp_path / "export.sh").write_text(EXPORT)
    store(repository.read(script), "exports", Warehouse.objects.get())
    return live_server.url


def add_what_the_corner_lacks():
    """Returns the paths of those that nothing links to."""
    now = timezone.now()
    Channel.objects.create(name="on-call", url="http://127.0.0.1/")
    pasted = Import(origin="pasted", database=corner.DATABASE)
    uploads.receive(pasted, b"create table ads_new as select id from ods_order_line", {}, now)
    uploads.read(pasted.pk)
    background_query = BackgroundQuery.objects.create(
        kind="check", table=Table.objects.get(name=TABLE), asked_at=now, seen_at=now
    )
    query = Query.objects.create(
        user=User.objects.get(),
        warehouse=Warehouse.objects.get(),
        dialect="hive",
        sql=f"select * from {corner.DATABASE}.ads_order_day",
        created_at=now,
        seen_at=now,
    )
    lifecycle.run_next()
    report = Table.objects.get(name=f"{corner.DATABASE}.ads_order_day")
    run_here(Version.objects.last_loaded_date(report), [report.name])
    export = Job.objects.get(repository__name="exports")
    ExportTask.objects.create(job=export, date=corner.DATES[1])
    return [
        reverse("runs:declare", args=[export.pk]),
        background_query.get_absolute_url(),
        query.get_absolute_url(),
        reverse("runs:discard_plan", args=[Plan.objects.earliest("pk").pk]),
    ]


def as_a_newcomer(page, site):
    """Makes the admin, who is then shown the set-up guide."""
    User.objects.all().delete()
    Setup.objects.create(pk=1, token="printed")
    page.goto(f"{site}/login/")
    yield "log in"
    page.goto(f"{site}/setup/?token=printed")
    yield "make the admin"
    for name, text in {"username": "ada", "password1": "a long phrase", "password2": "a long phrase"}.items():
        page.fill(f"[name={name}]", text)
    page.press("[name=password2]", "Enter")
    page.wait_for_url(f"{site}/")


def as_the_admin(page, site):
    unlinked = UNLINKED + add_what_the_corner_lacks()
    yield from tour.pages(page, site, ["/"])
    Warehouse.objects.create(name="second", url="embedded://")  # with one, /sync/ leads straight to it
    for path in [*unlinked, "/sync/"]:
        tour.visit(page, site + path)
        yield path


def when_refused(page, site):
    User.objects.update(roles=["viewer"])
    page.goto(f"{site}/users/")
    yield "without the permission"
    page.context.clear_cookies(name=settings.CSRF_COOKIE_NAME)
    with page.expect_navigation():
        page.evaluate("document.querySelector('form[method=post]').submit()")
    yield "a stale form"


@pytest.mark.parametrize(("language", "size"), [("en", tour.DESKTOP), ("zh-hans", tour.PHONE)])
def test_every_page(page, site, drawn, language, size):
    asked = set()
    page.on("request", lambda request: asked.add(request.url))
    page.context.add_cookies([{"name": settings.LANGUAGE_COOKIE_NAME, "value": language, "url": site}])
    page.set_viewport_size(size)
    faults = []
    for walk in (as_a_newcomer, as_the_admin, when_refused):
        faults += [(where, fault) for where in walk(page, site) for fault in tour.faults(page)]
    expect(page.locator("html")).to_have_attribute("lang", language)
    faults += [(url, "another host") for url in asked if not url.startswith((f"{site}/", "data:"))]
    faults += [(name, "never opened") for name in PAGES - drawn]
    assert faults == []


def test_the_diagram_keeps_its_table_in_sight_when_a_phone_is_turned(page, site):
    log_in(page, site, "admin", "password")
    tour.visit(page, f"{site}/lineage/?table={TABLE}")
    card = page.locator("#stage").get_by_role("link", name="register_date")
    expect(card).to_be_in_viewport()
    page.set_viewport_size(tour.PHONE)
    expect(card).to_be_in_viewport()


def test_a_live_page_says_when_its_server_is_gone(page, site):
    log_in(page, site, "admin", "password")
    page.get_by_role("link", name="one row a line").click()
    expect(page.locator("#stale")).to_be_hidden()
    page.context.set_offline(True)
    expect(page.locator("#stale")).to_be_visible(timeout=30_000)
    page.context.set_offline(False)
    expect(page.locator("#stale")).to_be_hidden(timeout=30_000)
