"""Logins, and the checks between them, against a real slapd."""

import contextlib
import datetime as dt

import ldap3
import pytest
from django.test import Client
from django.utils import timezone
from ldap3.core.exceptions import LDAPNoSuchObjectResult

from apps.accounts import tasks, tokens
from apps.accounts.ldap import check_users
from apps.accounts.ldap_client import is_disabled
from apps.accounts.models import AuditEntry, User
from apps.accounts.permissions import Permission
from console import environment
from tests.accounts.people import person
from tests.accounts.test_users import call
from tests.hive.secured import PASSWORD, certificate, slapd
from tests.services import free_port

pytestmark = [pytest.mark.services, pytest.mark.django_db]
ROOT, MEI, SECRET = "uid=etl,dc=test", "uid=mei,dc=test", "口令 p*ss"
NIGHT, DATA = "cn=night,dc=test", "cn=data,dc=test"
BO, DAY, BOSSES = "uid=bo,ou=staff,dc=test", "cn=day,dc=test", "cn=bosses,dc=test"
STAFF = {"BASE": "ou=staff,dc=test", "ON_CALL": DAY, "ADMINS": BOSSES}
READER = "uid=reader,dc=test"  # it sees groups, and not their `member`
INTEGER = "1.3.6.1.4.1.1466.115.121.1.27"


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    folder, secure = tmp_path_factory.mktemp("slapd"), f"ldaps://127.0.0.1:{free_port()}"
    certificate(folder)
    more = [
        *(f"include /etc/ldap/schema/{name}.schema" for name in ("cosine", "nis", "inetorgperson")),
        f"TLSCertificateFile {folder}/ca.pem\nTLSCertificateKeyFile {folder}/key.pem",
        f"attributetype ( 1.2.840.113556.1.4.8 NAME 'userAccountControl' SYNTAX {INTEGER} )",
        "allow bind_anon_dn",  # an empty password then succeeds, as in Active Directory
        f'access to attrs=member by dn.exact="{READER}" none by * read',
        "access to * by * read",
    ]
    with slapd(folder, "\n".join(more), secure) as url:
        root = ldap3.Connection(url, ROOT, PASSWORD, auto_bind=True, raise_exceptions=True)
        root.add("dc=test", "domain")
        for name in ("mei", "guest", "reader"):
            root.add(f"uid={name},dc=test", "inetOrgPerson", {"cn": "梅", "sn": "x", "userPassword": SECRET})
        root.add(NIGHT, "groupOfNames", {"member": MEI})
        root.add(DATA, "posixGroup", {"gidNumber": 1, "memberUid": "mei"})
        for unit in ("staff", "empty", "others"):
            root.add(f"ou={unit},dc=test", "organizationalUnit")
        for dn in ("uid=al,ou=staff,dc=test", "uid=cy,ou=others,dc=test"):
            root.add(dn, "inetOrgPerson", {"cn": "x", "sn": "x"})
        yield {"URL": url, "CA_FILE": str(folder / "ca.pem"), "secure": secure, "root": root}
        root.unbind()


@pytest.fixture
def configure(directory, settings):
    def configure(**changes):
        given = {"BASE": "dc=test", "BIND_DN": ROOT, "BIND_PASSWORD": PASSWORD, "ON_CALL": NIGHT}
        given |= directory | changes
        settings.LDAP = environment.ldap({f"TIERLINE_LDAP_{name}": value for name, value in given.items()})

    settings.AUTHENTICATION_BACKENDS = [*settings.AUTHENTICATION_BACKENDS, "apps.accounts.ldap.Backend"]
    configure()
    return configure


def log_in(name="mei", password=SECRET, browser=None):
    return (browser or Client()).post("/login/", {"username": name, "password": password})


def test_groups_give_the_roles_at_each_login(configure, directory, client):
    assert log_in("Mei", browser=client).status_code == 302
    user = User.objects.get()
    assert (user.username, str(user), user.roles, user.has_usable_password()) == (
        "mei",
        "梅 (mei)",
        ["on-call"],
        False,
    )
    configure(URL=directory["secure"], ON_CALL="", STEWARDS=f"cn=gone,dc=test; {DATA}", SQL=NIGHT)
    assert log_in().status_code == 302
    user = User.objects.get()
    assert (user.roles, user.can(Permission.CHANGE_SQL)) == (["steward"], True)
    assert client.get("/account/").status_code == 200
    configure(ON_CALL="cn=gone,dc=test")
    assert "in none of the directory" in log_in().text
    assert client.get("/account/").status_code == 302


@pytest.mark.parametrize(
    ("name", "password"),
    [("mei", "wrong"), ("mei", ""), ("m*", SECRET), ("mei)(uid=*", SECRET), ("guest", SECRET), ("x", SECRET)],
)
def test_who_is_refused(configure, client, name, password):
    assert not Client().login(username="mei", password="")
    assert log_in(name, password).status_code == 200
    assert not User.objects.exists()


@pytest.mark.parametrize("fields", [{}, {"from_ldap": True, "is_active": False}])
def test_the_directory_opens_no_local_or_disabled_account(configure, fields):
    person("admin", username="mei", **fields)
    assert log_in().status_code == 200


@pytest.mark.parametrize("address", ["URL", "secure"])
def test_a_certificate_must_be_trusted_and_name_the_host(configure, directory, address, caplog):
    url = directory[address]
    for changes in ({"URL": url, "CA_FILE": ""}, {"URL": url.replace("127.0.0.1", "localhost")}):
        caplog.clear()
        configure(**changes)
        assert "The directory cannot be asked" in log_in().text
        assert "CERTIFICATE_VERIFY_FAILED" in caplog.text


def test_local_users_log_in_while_the_directory_is_down(configure, admin_user):
    configure(URL=f"ldap://127.0.0.1:{free_port()}")
    assert "The directory cannot be asked" in log_in().text
    assert log_in("admin", "password").status_code == 302


class Bo:
    """An admin who is also on call, with a session and a token."""

    def __init__(self, root):
        self.root, self.browser = root, Client()
        self.join()
        assert log_in("bo", browser=self.browser).status_code == 302
        self.secret = tokens.issue(User.objects.get(username="bo"), "ci")

    def join(self):
        for dn in (BO, DAY, BOSSES, "uid=bo,ou=others,dc=test"):
            with contextlib.suppress(LDAPNoSuchObjectResult):
                self.root.delete(dn)
        about = {"cn": "Bo", "sn": "x", "userPassword": SECRET, "userAccountControl": 512}
        self.root.add(BO, ["inetOrgPerson", "extensibleObject"], about)
        self.root.add(DAY, "posixGroup", {"gidNumber": 2, "memberUid": "bo"})
        self.root.add(BOSSES, "groupOfNames", {"member": [BO, ROOT]})

    def set(self, dn, attribute, *values):
        self.root.modify(dn, {attribute: [(ldap3.MODIFY_REPLACE, list(values))]})

    def after_a_check(self):
        tasks.check_directory()
        return self.browser.get("/account/").status_code, call(self.secret).status_code


@pytest.fixture
def bo(configure, directory):
    configure(**STAFF)
    return Bo(directory["root"])


WORKING, REFUSED = (200, 200), (302, 401)
LEAVING = {
    "deleted": lambda bo: bo.root.delete(BO),
    "moved out": lambda bo: bo.root.modify_dn(BO, "uid=bo", new_superior="ou=others,dc=test"),
    "in no group": lambda bo: (bo.set(DAY, "memberUid"), bo.set(BOSSES, "member", ROOT)),
    "disabled": lambda bo: bo.set(BO, "userAccountControl", 514),
    "expired": lambda bo: bo.set(BO, "shadowExpire", 1),
}


@pytest.mark.parametrize("how", LEAVING)
def test_leaving_ends_sessions_and_tokens_for_good(bo, how):
    assert bo.after_a_check() == WORKING
    LEAVING[how](bo)
    tasks.check_directory()
    entry = AuditEntry.objects.first()
    assert (entry.via, "Ended the sessions and tokens of bo" in str(entry.what)) == ("directory", True)
    assert log_in("bo").status_code == 200
    bo.join()
    assert log_in("bo").status_code == 302
    assert bo.after_a_check() == REFUSED


def test_a_lost_role_goes_and_the_rest_stays(bo):
    entries = AuditEntry.objects.count()
    assert (bo.after_a_check(), AuditEntry.objects.count()) == (WORKING, entries)
    assert bo.browser.get("/users/").status_code == 200
    bo.set(BOSSES, "member", ROOT)
    assert bo.after_a_check() == WORKING
    assert bo.browser.get("/users/").status_code == 403
    assert str(AuditEntry.objects.first().what) == "Changed the user bo\nRoles: On-call, Admin → On-call"


@pytest.mark.parametrize(
    "fault",
    [
        {"URL": f"ldap://127.0.0.1:{free_port()}"},
        {"URL": ""},
        {"BIND_PASSWORD": "wrong"},
        {"BASE": "ou=typo,dc=test"},
        {"BASE": "ou=empty,dc=test"},
        {"BASE": "ou=others,dc=test"},
        {"NAME_ATTRIBUTE": "employeeNumber"},
        {"ON_CALL": "cn=typo,dc=test", "ADMINS": "cn=typo,dc=test"},
        {"BIND_DN": READER, "BIND_PASSWORD": SECRET, "ON_CALL": BOSSES},
    ],
    ids=lambda fault: next(iter(fault)),
)
def test_without_an_answer_access_lasts_a_day_and_then_waits(
    bo, configure, fault, admin_client, settings, caplog
):
    def last_confirmed(hours):
        User.objects.update(confirmed_at=timezone.now() - dt.timedelta(hours=hours))

    configure(**STAFF | fault)
    last_confirmed(23)
    if settings.LDAP:
        assert log_in("bo").status_code == 200
    assert bo.after_a_check() == WORKING
    assert "LDAP" in caplog.text
    assert "work for 24 hours from then" in admin_client.get("/users/").text
    last_confirmed(25)
    assert bo.after_a_check() == REFUSED
    assert "are refused until it does" in admin_client.get("/users/").text
    configure(**STAFF)
    assert bo.after_a_check() == WORKING


def test_a_group_that_hides_its_members_takes_no_role_away(bo, configure):
    configure(**STAFF, BIND_DN=READER, BIND_PASSWORD=SECRET)
    assert (bo.after_a_check(), User.objects.get().roles) == (WORKING, ["on-call", "admin"])


def test_the_last_member_of_the_only_group_can_leave(bo, configure):
    configure(**STAFF | {"ADMINS": ""})
    bo.set(DAY, "memberUid")
    assert bo.after_a_check() == REFUSED


def test_an_earlier_answer_does_not_undo_a_later_one(bo):
    bo.root.delete(BO)
    check_users([User.objects.get()], timezone.now() - dt.timedelta(minutes=1))
    assert call(bo.secret).status_code == 200


def test_the_directory_turns_nobody_on_and_leaves_local_users_alone(bo):
    secret = tokens.issue(person("viewer"), "ci")
    user = User.objects.get(username="bo")
    user.is_active = False
    user.save()
    assert (bo.after_a_check(), call(secret).status_code) == (REFUSED, 200)
    assert not User.objects.get(username="bo").is_active


@pytest.mark.parametrize(
    ("attribute", "disabled", "enabled"),
    [
        ("userAccountControl", ["514", "66050"], ["512", "528"]),
        ("accountExpires", ["133484976000000000"], ["0", "133486704000000000", "9223372036854775807"]),
        ("nsAccountLock", ["TRUE"], ["false"]),
        ("pwdAccountLockedTime", ["000001010000Z"], ["20231231235900Z"]),
        ("shadowExpire", ["1", "19723"], ["-1", "0", "19724"]),
    ],
)
def test_how_directories_say_disabled(attribute, disabled, enabled):
    now = dt.datetime(2024, 1, 1, 1, tzinfo=dt.UTC)
    assert [value for value in disabled + enabled if is_disabled({attribute: [value]}, now)] == disabled
