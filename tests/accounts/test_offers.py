"""No page offers a link or a form that its reader would be refused."""

import re
from urllib.parse import urljoin, urlsplit

import pytest
from django.urls import resolve
from django.utils import timezone

from apps.warehouses.models import Warehouse
from benchmarks.scale import database
from tests.accounts.people import person
from tests.accounts.test_who_may import ALLOWED, TABLE
from tests.test_query_counts import PINNED, SMALL, subjects

LOOKS = re.compile(r'(?:<a [^>]*\bhref|hx-get)="([/?][^"]*)"')
CHANGES = re.compile(r'(?:method="post" action|formaction|hx-post)="([/?][^"]*)"')
NEEDS = {resolve(address.replace("*", "9999")).route: needs for address, needs in TABLE.items()}


def may(who, address, changing=False):
    return who in ALLOWED[NEEDS[resolve(urlsplit(address).path).route][changing]]


def offers(client, page):
    text = client.get(page).getvalue().decode(errors="replace")  # a spreadsheet is among them
    return [
        (urljoin(page, address), pattern is CHANGES)
        for pattern in (LOOKS, CHANGES)
        for address in pattern.findall(text)
    ]


@pytest.mark.slow
def test_a_page_offers_only_what_its_reader_may_do(client, db):
    now = timezone.now()
    database.fill(SMALL, now)
    Warehouse.objects.create(name="hive", url="hive://t@hive.invalid:10000/default")
    names = subjects(now)
    pages = [each.format_map(names) for each in PINNED if not each.startswith("/api/")]
    readers = {role: person(role) for role in ("viewer", "on-call", "steward")}
    offered = set()
    for who, user in {**readers, "sql": person("viewer", username="sql", may_change_sql=True)}.items():
        client.force_login(user)
        offered |= {(who, page, each) for page in pages if may(who, page) for each in offers(client, page)}
    assert len(offered) > 1000
    refused = [f"{who}: {page} offers {each[0]}" for who, page, each in offered if not may(who, *each)]
    assert not refused, "\n".join(sorted(refused))
