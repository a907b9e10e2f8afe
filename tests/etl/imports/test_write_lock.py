"""An import holds the write lock only to write, and its preview never does."""

import re

import pytest
from django.core.management import CommandError
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.django import TestCase

from apps.catalog.models import Table
from apps.catalog.registration import register
from apps.etl import tasks
from apps.etl.graph import manual_edges
from apps.etl.imports import uploads
from apps.etl.imports.code import Code, ParsedCode
from apps.etl.imports.preview import caused_by, compare, stored
from apps.etl.imports.storage import store
from apps.etl.imports.tables import resolve
from apps.etl.jobs import active
from apps.etl.models import Import, Job, Repository
from apps.warehouses.models import Warehouse
from lineage import model
from lineage.messages import Message
from tests.etl.browsing import LOAD, SHOP, bring_in, confirm, preview, upload
from tests.etl.imports.test_import_etl import import_etl, write
from tests.etl.repositories import job, repository, table

pytestmark = pytest.mark.django_db
DOUBLED = {**SHOP, "bin/load.sh": LOAD.replace("id, fee", "id, fee * 2")}


@pytest.fixture(autouse=True)
def lose_messages(monkeypatch):
    monkeypatch.setattr(tasks.read_import, "delay", lambda pk: None)


def test_a_preview_only_reads_the_catalog(admin_client):
    bring_in(admin_client)
    row = upload(admin_client, DOUBLED)
    with CaptureQueriesContext(connection) as queries:
        uploads.read(row.pk)
    assert Import.objects.get(pk=row.pk).state == Import.State.READY
    allowed = re.compile(r'SELECT(?!.* FOR .*UPDATE)|UPDATE "etl_import"', re.S)
    assert [each["sql"] for each in queries if not allowed.match(each["sql"])] == []


def test_statements_do_not_grow_with_the_jobs():
    def statements(name, size, source):
        jobs = [job(f"j{n}", f"{name}.{source}_{n}", f"{name}.dwd_{n}") for n in range(size)]
        tables = [table(f"{name}.{layer}_{n}") for layer in ("ods", "dim", "dwd") for n in range(size)]
        findings = [model.Finding("append", "warning", each.file, 5, Message("Appends")) for each in jobs]
        with CaptureQueriesContext(connection) as queries:
            store(repository(tables, jobs, findings), name)
        return len(queries)

    statements("warm", 1, "ods")
    for source in ("ods", "dim"):  # for the first time, and again with every job changed
        assert statements("large", 300, source) == statements("small", 2, source)


def test_an_import_that_ends_during_a_confirmation_is_not_overwritten_unseen(admin_client, monkeypatch):
    bring_in(admin_client)
    page = preview(admin_client, upload(admin_client, DOUBLED))

    def overtaken(*args, **options):
        monkeypatch.setattr(uploads, "store", store)
        store(repository([table("shop.dwd_other")]), "shop")
        store(*args, **options)

    monkeypatch.setattr(uploads, "store", overtaken)
    assert "Here is a new one" in confirm(admin_client, page).text
    assert Table.objects.filter(name="shop.dwd_other", retired=False).exists()


def test_two_new_folders_of_one_name_do_not_replace_each_other(tmp_path, monkeypatch):
    def overtaken(*args):
        monkeypatch.undo()
        reading = Code.read_for_import(*args)
        import_etl(write(tmp_path / "other/etl", "user"))
        return reading

    monkeypatch.setattr(Code, "read_for_import", overtaken)
    with pytest.raises(CommandError, match="Another import"):
        import_etl(write(tmp_path / "team/etl", "order"))
    import_etl(tmp_path / "team/etl")
    assert Job.objects.filter(active=True).count() == 2


NAMES = st.sampled_from(["s.a", "s.b", "s.c", "s.d"])
COLUMNS = st.lists(st.sampled_from(["id", "fee", "who"]), min_size=1, unique=True)
JOBS = st.builds(job, st.sampled_from("pqr"), NAMES, NAMES, active=st.booleans())
FINDINGS = st.builds(
    model.Finding, *map(st.just, ["x", "info", "p.sh"]), st.integers(1, 5), st.just(Message("x"))
)
REPOSITORIES = st.builds(
    repository,
    st.lists(st.builds(lambda name, columns: table(name, *columns), NAMES, COLUMNS), max_size=3),
    st.lists(JOBS, max_size=3, unique_by=lambda each: each.name),
    st.lists(FINDINGS, max_size=2),
)


@pytest.mark.slow
class TestPreview(TestCase):
    @settings(max_examples=30)
    @given(
        st.lists(
            st.tuples(st.sampled_from(["one", "two"]), REPOSITORIES, st.booleans()), min_size=3, max_size=4
        )
    )
    def test_it_shows_just_what_the_import_then_does(self, imports):
        Warehouse.objects.create(name="main", url="embedded://")
        own = [register(table(name, "id", "fee", ddl="")) for name in ("s.a", "s.own")]
        manual_edges.add(own[0], "fee", own[1], "fee", "", None)
        for name, read, choose in imports:
            found = resolve(read, name, Repository.Origin.FILES)
            shown = caused_by(ParsedCode(name, read, {}), found)
            names = {
                *found.specs,
                *Table.objects.filter(repositories__name=name).values_list("name", flat=True),
            }
            before = stored(name, names)
            store(read, name)
            assert shown == compare(before, stored(name, names))
            if choose and (last := Job.objects.filter(retired=False).last()):
                active.choose(last, timezone.now())
