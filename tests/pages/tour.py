"""Walks the console by its links, and says what is wrong with a page."""

from collections import deque
from urllib.parse import parse_qs, urlsplit

from axe_playwright_python.sync_playwright import Axe
from django.urls import resolve
from playwright.sync_api import expect

DESKTOP, PHONE = {"width": 1400, "height": 900}, {"width": 375, "height": 700}
LINKS = "links => links.map(link => link.getAttribute('href')).map(href => new URL(href, location).href)"
LOADING = ".htmx-request, [aria-busy=true]"


def kind(address):
    """Addresses of one view count as one page, unless only one of them is about a table or column."""
    parts = urlsplit(address)
    return resolve(parts.path).func, frozenset(parse_qs(parts.query)) & {"table", "column"}


def pages(page, site, starts):
    """Opens each kind of page that can be reached from these paths, and yields its address."""
    waiting = deque(site + path for path in starts)
    seen = set(map(kind, waiting))
    while waiting:
        address = waiting.popleft()
        answer = page.request.get(address)
        assert answer.status < 500, address
        if not answer.headers["content-type"].startswith("text/html"):
            continue
        visit(page, address)
        for link in page.eval_on_selector_all("a[href]", LINKS):
            if link.startswith(f"{site}/") and kind(link) not in seen:
                seen.add(kind(link))
                waiting.append(link)
        yield address


def visit(page, address):
    page.goto(address)
    expect(page.locator(LOADING)).to_have_count(0, timeout=60_000)


def faults(page):
    found = Axe().run(page).response["violations"]
    for violation in (each for each in found if each["impact"] in ("serious", "critical")):
        yield f"{violation['id']}: {violation['nodes'][0]['html'][:120]}"
    if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
        yield "wider than the window"
    if page.locator("header.top").count():
        page.evaluate("document.activeElement.blur()")
        page.keyboard.press("/")
        if page.evaluate("document.activeElement.id") != "search":
            yield "/ does not reach search"
