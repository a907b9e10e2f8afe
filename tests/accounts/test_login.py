import contextlib
import datetime as dt
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.sessions.models import Session
from django.core.management import call_command
from django.db import connection
from django.db.models import F
from django.test import Client
from django.utils import timezone

from apps.accounts import attempts, tasks
from apps.accounts.models import AuditEntry, LoginAttempt
from tests.accounts.people import person

PASSWORD = "a long way to the warehouse"


@pytest.fixture(autouse=True)
def mei(db):
    user = person("on-call", username="mei")
    user.set_password(PASSWORD)
    user.save()
    return user


def log_in(password=PASSWORD, address="10.0.0.1", name="mei", browser=None):
    form = {"username": name, "password": password}
    return (browser or Client()).post("/login/", form, REMOTE_ADDR=address).status_code


def test_wrong_passwords_shut_one_address_out_for_a_while():
    assert [log_in("wrong", name=name) for name in ["mei", "MEI", " mei", "ｍei", "mei"]] == [200] * 5
    assert {log_in() for _ in range(attempts.FOR_NAME)} == {429}
    assert log_in(address="10.0.0.2") == 302
    LoginAttempt.objects.update(at=F("at") - attempts.WINDOW + dt.timedelta(minutes=1))
    assert log_in() == 429
    LoginAttempt.objects.update(at=F("at") - dt.timedelta(minutes=1))
    assert log_in() == 302


@pytest.mark.django_db(transaction=True)
def test_tries_at_the_same_moment_do_not_pass_the_limit():
    def guess(_):
        with contextlib.closing(connection):
            return log_in("wrong")

    with ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(guess, range(12)))
    assert set(answers) <= {200, 429}
    assert answers.count(200) <= attempts.FOR_NAME_AT_ADDRESS


@pytest.mark.parametrize("way", ["own", "admin", "command"])
def test_a_new_password_ends_a_lock_out(way, mei, client, admin_client, monkeypatch):
    new = "another long phrase"
    log_in(browser=client)
    assert [log_in("wrong") for _ in range(6)][-1] == 429
    if way == "own":
        client.post(
            "/account/password/", {"old_password": PASSWORD, "new_password1": new, "new_password2": new}
        )
    elif way == "admin":
        admin_client.post(
            mei.get_absolute_url(), {"roles": "on-call", "is_active": "on", "new_password": new}
        )
    else:
        monkeypatch.setattr("getpass.getpass", lambda prompt: new)
        call_command("changepassword", "mei")
    assert log_in(new) == 302
    assert [log_in("wrong") for _ in range(6)][-2:] == [200, 429]


def test_right_passwords_are_not_counted():
    assert {log_in() for _ in range(7)} == {302}


def test_many_addresses_cannot_shut_out_a_browser_that_has_logged_in():
    phone = Client()
    log_in(browser=phone)
    phone.post("/logout/")
    for number in range(attempts.FOR_NAME):
        log_in("wrong", f"10.0.1.{number}")
    assert log_in() == 429
    assert log_in(browser=phone) == 302


def test_a_known_browser_has_a_limit_too_and_is_known_for_one_name():
    phone = Client()
    log_in(browser=phone)
    assert [log_in("wrong", name="root", browser=phone) for _ in range(6)][-2:] == [200, 429]
    assert [log_in("wrong", browser=phone) for _ in range(11)][-2:] == [200, 429]


def test_one_address_cannot_try_every_name(monkeypatch):
    monkeypatch.setattr(attempts, "FOR_ADDRESS", 3)
    assert [log_in(name=name) for name in "abcd"] == [200, 200, 200, 429]


def test_a_password_typed_as_a_name_is_not_logged():
    log_in("x", name=PASSWORD), log_in("wrong"), log_in()
    said = [str(entry.what) for entry in AuditEntry.objects.all()]
    assert said == ["Logged in", "Failed to log in as mei", "Failed to log in"]


def test_changing_a_password_needs_the_old_one_and_logs_other_browsers_out(client):
    def change(old, new):
        return client.post(
            "/account/password/", {"old_password": old, "new_password1": new, "new_password2": new}
        )

    other = Client()
    log_in(browser=client), log_in(browser=other)
    assert "entered incorrectly" in change("wrong", "another long phrase").text
    assert "too common" in change(PASSWORD, "password123").text
    assert change(PASSWORD, "another long phrase").status_code == 302
    assert (client.get("/account/").status_code, other.get("/account/").status_code) == (200, 302)
    assert (log_in(), log_in("another long phrase")) == (200, 302)


def test_old_sessions_and_tries_are_cleared_and_the_audit_log_is_kept():
    log_in(), log_in("wrong")
    long_ago = timezone.now() - dt.timedelta(days=5000)
    Session.objects.update(expire_date=long_ago)
    AuditEntry.objects.update(at=long_ago)
    log_in()
    LoginAttempt.objects.update(at=long_ago)
    tasks.expire()
    assert (Session.objects.count(), LoginAttempt.objects.count(), AuditEntry.objects.count()) == (1, 0, 3)
