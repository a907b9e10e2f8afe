"""Adding sources. What they answer is in tests/checks/test_sources.py."""

import datetime as dt

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from apps.accounts.models import AuditEntry
from apps.warehouses.models import SourceDatabase
from apps.warehouses.session import Unreachable, WarehouseError
from apps.warehouses.sources import queries
from apps.warehouses.sources.address import source_address
from lineage.messages import InputError
from tests.services import free_port

pytestmark = pytest.mark.django_db
PASSWORD = "s3cret/密码?#@ %"
DATE = dt.date(2024, 3, 1)


@pytest.mark.parametrize(
    ("name", "url"),
    [
        ("a", "oracle://u:s3cret@host/d"),
        ("a", "mysql://u:s3cret@host"),
        ("a", "mysql://u:s3cret/x@host/d"),
        ("a", "mysql://u:s3cret@host:99999/d"),
        ("a", "mysql://u:s3cret@host/d?local_infile=1"),
        ("a", "mysql://u:s3cret@host/d?tls=s3cret"),
        ("a", "mysql://u:s3cret@host/d?tls=false&ca=/ca.pem"),
        ("a", "postgresql://u@host/d?password=s3cret"),
        ("a", "postgresql://u:s3cret@host/d?options=-cdefault_transaction_read_only%3Doff"),
        ("a", "postgresql://u:s3cret@%2Ftmp/d"),
        ("a", "postgresql://u:s3cret@a,b/d"),
        ("a", "postgresql://u:s3cret%00@host/d"),
        ("mysql://u:s3cret@host/d", "a"),
        ("SHOP", "mysql://u@host/d"),
    ],
)
def test_a_bad_source_exits_with_2(name, url):
    call_command("add_source", "shop", "mysql://u@host/shop")
    with pytest.raises(CommandError) as caught:
        call_command("add_source", name, url)
    assert caught.value.returncode == 2
    assert "s3cret" not in str(caught.value)
    assert SourceDatabase.objects.count() == 1


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("MariaDB://u:p@[::1]/d?ssl-mode=REQUIRED", "mysql://u@[::1]:3306/d?tls=unverified"),
        ("mysql://u@h/d?ssl_ca=/ca.pem", "mysql://u@h:3306/d?tls=true&ca=/ca.pem"),
        ("postgres://u:p@h/D?sslmode=verify-full", "postgresql://u@h:5432/D?tls=true"),
    ],
)
def test_tls_options_may_have_the_databases_own_names(typed, shown):
    assert str(source_address(typed)) == shown


def test_a_table_finds_its_source_by_name_and_then_by_address():
    addresses = {"shop": "mysql://u@h/copy", "live": "mysql://u@h/shop", "people": "postgresql://u@h/crm"}
    sources = [SourceDatabase(name=name, url=url) for name, url in addresses.items()]
    tables = ["mysql:shop.o", "postgresql:crm.o", "postgresql:shop.o", "mysql:o"]
    assert [str(queries.source_of(table, sources)) for table in tables] == ["shop", "people", "None", "None"]


@pytest.mark.parametrize("system", ["mysql", "postgresql"])
def test_a_source_that_is_missing_or_down_says_what_to_do(system):
    with pytest.raises(WarehouseError, match="Add one named shop"):
        queries.measure(f"{system}:shop.orders", DATE)
    call_command("add_source", "shop", f"{system}://u:s3cret@127.0.0.1:{free_port()}/shop")
    with pytest.raises(WarehouseError, match=r"Cannot connect.*Sources page") as caught:
        queries.measure(f"{system}:shop.orders", DATE)
    assert "s3cret" not in str(caught.value)
    assert not isinstance(caught.value, Unreachable)


def test_other_systems_are_refused():
    with pytest.raises(InputError, match="Only MySQL and PostgreSQL"):
        queries.measure("oracle:shop.orders", DATE)


@pytest.fixture
def form(admin_client):
    address = f"mysql://u@127.0.0.1:{free_port()}/shop?tls=true"
    form = {"name": "shop", "address": address, "password": PASSWORD, "timeout_seconds": 60}
    admin_client.post("/sources/new/", form)
    return form


def edit():
    return f"/sources/{SourceDatabase.objects.get().pk}/"


def test_a_password_is_kept_as_typed_encrypted_and_never_shown(admin_client, form):
    assert SourceDatabase.objects.get().address.password == PASSWORD
    pages = [
        admin_client.get("/sources/"),
        admin_client.get(edit()),
        admin_client.post(f"{edit()}check/"),
        admin_client.post(edit(), form | {"test": "1"}),
        admin_client.post("/sources/new/", form | {"address": "mysql://u:s3cret@h/d"}),
        admin_client.post("/sources/new/", form | {"address": "mysql://u:s3cret/@h/d"}),
    ]
    assert all(form["address"] in page.text for page in pages[:2])
    with connection.cursor() as cursor:
        cursor.execute("select url from warehouses_sourcedatabase")
        assert "s3cret" not in cursor.fetchone()[0] + "".join(page.text for page in pages)


@pytest.mark.parametrize("change", [("127.0.0.1", "localhost"), ("true", "unverified"), ("u@", "v@")])
@pytest.mark.parametrize("button", [{}, {"test": "1"}])
def test_a_saved_password_goes_nowhere_new(admin_client, form, change, button):
    changed = form | button | {"address": form["address"].replace(*change), "password": ""}
    assert "Type the password again" in admin_client.post(edit(), changed).text
    assert str(SourceDatabase.objects.get().address) == form["address"]


def test_adding_changing_and_removing_are_audited(admin_client, form):
    admin_client.post(edit(), form | {"password": "", "timeout_seconds": 5})
    source = SourceDatabase.objects.get()
    assert (source.timeout_seconds, source.address.password) == (5, PASSWORD)
    admin_client.post(f"{edit()}remove/")
    assert not SourceDatabase.objects.exists()
    assert [str(entry.what) for entry in AuditEntry.objects.filter(verb="changed").order_by("pk")] == [
        f"Added the source shop at {form['address']}",
        "Changed the source shop\ntime-out of a query, in seconds: 60 → 5",
        "Removed the source shop",
    ]


def test_an_address_saved_with_another_key_can_be_entered_again(admin_client, admin_user, form, settings):
    settings.SECRET_KEY = "another"
    admin_client.force_login(admin_user)
    assert "another secret key" in admin_client.get("/sources/").text
    with pytest.raises(WarehouseError, match="another secret key"):
        queries.measure("mysql:shop.orders", DATE)
    admin_client.post(edit(), form)
    assert SourceDatabase.objects.get().address.password == PASSWORD
