import socket

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from apps.warehouses import connections
from apps.warehouses.address import hive_address
from apps.warehouses.models import Warehouse
from tests.services import free_port

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("name", "url"),
    [
        ("a", "mysql://u:s3cret@host/d"),
        ("a", "hive://u:s3cret@host:99999/d"),
        ("a", "hive://u:s3cret/x@host/d"),
        ("a", "hive://u:s3cret@/d"),
        ("a", "hive://u:s3cret?x@host/d"),
        ("a", "hive://u:1?principal=s3cret@host/d"),
        ("a", "hive://u@host/d?password=s3cret"),
        ("a", "hive://u@host/d?auth=s3cret"),
        ("a", "hive://u@host/d?auth=ldap"),
        ("a", "hive://u:s3cret@host/d?auth=kerberos"),
        ("a", "hive://u:s3cret@host/d?ca=/ca.pem"),
        ("a", "hive://u:s3cret@a,,b/d"),
        ("a", "hive://u@host/d?fs.s3a.secret.key=s3cret"),
        ("a", "jdbc:hive2://host/d;password=a;s3cret"),
        ("a", "jdbc:hive2://host/d;password=a;s3cret=b"),
        ("a", "jdbc:hive2://host/d;password=a#s3cret=b"),
        ("a", "jdbc:hive2://host/d?user=u;password=s3cret"),
        ("a", "jdbc:hive2://u:s3cret@host/d"),
        ("a", "jdbc:hive2://host/d;ssl=true;sslTrustStore=/a.jks;trustStorePassword=s3cret"),
        ("../a", "embedded://"),
        ("MAIN", "embedded://"),
    ],
)
def test_a_bad_warehouse_exits_with_2(name, url):
    call_command("add_warehouse", "main", "embedded://")
    with pytest.raises(CommandError) as caught:
        call_command("add_warehouse", name, url)
    assert caught.value.returncode == 2
    assert "s3cret" not in str(caught.value)
    assert Warehouse.objects.count() == 1


def test_a_warehouse_has_an_address_for_each_client():
    hive = "hive://etl%40CORP@h:10001/d?auth=kerberos&transport=http&principal=hive/_HOST%40CORP"
    typed = "HIVE://etl@CORP@h/d?principal=hive/_HOST@CORP&auth=KERBEROS&transport=http"
    call_command("add_warehouse", "main", "spark-sql://u:s3cret@h:10016/d", typed)
    assert Warehouse.objects.get().addresses == {"hive": hive, "spark-sql": "spark-sql://u@h:10016/d"}
    with pytest.raises(CommandError, match="one address for each"):
        call_command("add_warehouse", "other", hive, hive)


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("hive://u@a,[::1]:2/d?tez.queue.name=a%20b", "hive://u@a:10000,[::1]:2/d?tez.queue.name=a%20b"),
        ("jdbc:hive2://h:1", "hive://tierline@h:1/default"),
        (
            "jdbc:hive2://a,b:2/;serviceDiscoveryMode=zooKeeper;zooKeeperNamespace=hs2?tez.queue.name=q#v=1",
            "hive://tierline@a:2181,b:2/default?zookeeper=hs2&tez.queue.name=q&hivevar%3Av=1",
        ),
        (
            "jdbc:hive2://h/d;user=u;password=s3cret/@%;ssl=true;transportMode=http;httpPath=gw/hive",
            "hive://u@h:10001/d?auth=ldap&transport=http&tls=true&path=gw/hive",
        ),
        (
            "jdbc:hive2://h/d;principal=hive/_HOST@X;saslQop=auth-conf",
            "hive://tierline@h:10000/d?auth=kerberos&principal=hive/_HOST%40X",
        ),
    ],
)
def test_several_servers_settings_and_jdbc_addresses(typed, shown, admin_client):
    call_command("add_warehouse", "main", typed)
    before = saved()
    assert (str(before), before.password) == (shown, "s3cret/@%" if "s3cret" in typed else "")
    form = admin_client.get(EDIT).context["form"]
    unchanged = {field.name: field.value() or "" for field in form} | {"engine": "hive"}
    assert admin_client.post(EDIT, unchanged).status_code == 302
    assert saved() == before


def test_a_pasted_address_takes_the_forms_login_and_is_never_sent_back(admin_client):
    pasted = FORM | {"host": "", "jdbc": "jdbc:hive2://h/d?tez.queue.name=q"}
    admin_client.post("/warehouses/new/", pasted)
    assert (str(saved()), saved().password) == (
        "hive://u@h:10000/d?auth=ldap&tez.queue.name=q",
        FORM["password"],
    )
    for field in ("jdbc", "host"):
        page = admin_client.post("/warehouses/new/", pasted | {field: "jdbc:hive2://h/d;password=s3cret"})
        assert page.status_code == 200
        assert "s3cret" not in page.text


FORM = {
    "name": "main",
    "engine": "hive",
    "host": "127.0.0.1",
    "database": "d",
    "auth": "ldap",
    "user": "u",
    "password": "s3cret/?#@ %41",
    "transport": "binary",
    "tls": "true",
}
EDIT = "/warehouses/main/addresses/hive/"


@pytest.fixture
def form(admin_client):
    """What was typed to add the warehouse `main`."""
    form = {**FORM, "port": free_port()}
    admin_client.post("/warehouses/new/", form)
    return form


def saved():
    return hive_address(Warehouse.objects.get().url)


def test_a_password_is_kept_as_typed_encrypted_and_never_shown(admin_client, form):
    assert saved().password == form["password"]
    pages = [
        admin_client.get("/warehouses/"),
        admin_client.get(EDIT),
        admin_client.post("/warehouses/new/", form),
    ]
    assert f"hive://u@127.0.0.1:{form['port']}/d?auth=ldap&amp;tls=true" in pages[0].text
    with connection.cursor() as cursor:
        cursor.execute("select url from warehouses_warehouse")
        assert "s3cret" not in cursor.fetchone()[0] + "".join(page.text for page in pages)


@pytest.mark.parametrize(
    "change", [{"host": "localhost"}, {"port": ""}, {"tls": "false"}, {"tls": "unverified"}, {"user": "v"}]
)
@pytest.mark.parametrize("button", [{}, {"test": "1"}])
def test_a_saved_password_goes_nowhere_new(admin_client, form, change, button):
    before = saved()
    assert (
        "Type the password again" in admin_client.post(EDIT, form | change | button | {"password": ""}).text
    )
    assert saved() == before


def test_a_saved_password_outlasts_a_change_of_database(admin_client, form):
    admin_client.post(EDIT, form | {"password": "", "database": "other"})
    assert (saved().database, saved().password) == ("other", form["password"])


def test_the_last_address_cannot_be_removed(admin_client, form):
    spark = "/warehouses/main/addresses/spark-sql/"
    admin_client.post(spark, form | {"engine": "spark-sql"})
    for page in (EDIT, spark):
        admin_client.post(page, {"remove": ""})
    assert list(Warehouse.objects.get().urls) == ["spark-sql"]


def test_a_test_says_what_is_wrong(admin_client, form, monkeypatch):
    admin_client.post("/warehouses/new/", form | {"name": "trial", "engine": "embedded", "host": ""})
    assert "Connected" in admin_client.post("/warehouses/trial/addresses/hive/check/").text
    assert "Nothing is listening" in admin_client.post(f"{EDIT}check/").text
    monkeypatch.setattr(connections, "TEST_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for transport in ("binary", "http"):
            for tls in ("true", "false"):
                asked = {"port": silent.getsockname()[1], "transport": transport, "tls": tls, "test": "1"}
                assert "did not answer in time" in admin_client.post(EDIT, form | asked).text


def test_another_secret_key_loses_nothing_and_the_address_can_be_entered_again(
    admin_client, admin_user, form, settings
):
    before, key = saved(), settings.SECRET_KEY
    settings.SECRET_KEY = "another"
    admin_client.force_login(admin_user)
    assert "another secret key" in admin_client.get("/warehouses/").text
    assert "another secret key" in admin_client.post(f"{EDIT}check/").text
    Warehouse.objects.get().save()
    settings.SECRET_KEY = key
    assert saved() == before
    settings.SECRET_KEY = "another"
    admin_client.post(EDIT, form)
    assert saved() == before
