import re

import pytest
from django.test import Client
from django.utils import timezone

from apps.accounts import tokens
from apps.accounts.models import AuditEntry, Token, User
from apps.accounts.permissions import Permission
from tests.accounts.people import person

NEW = {"username": "mei", "roles": ["on-call", "steward"], "is_active": "on", "new_password": "a long phrase"}


def call(secret, url="/api/v1/tables/", method="GET"):
    return Client(enforce_csrf_checks=True).generic(
        method, url, headers={"Authorization": f"Bearer {secret}"}
    )


def test_an_admin_adds_a_user_who_can_log_in(admin_client):
    assert "too short" in admin_client.post("/users/new/", {**NEW, "new_password": "x7#k"}).text
    assert "has this name" in admin_client.post("/users/new/", {**NEW, "username": "ADMIN"}).text
    assert "On-call" in admin_client.post("/users/new/", NEW, follow=True).text
    assert Client().login(username="mei", password="a long phrase")
    assert User.objects.get(username="mei").permissions == set(Permission) - {
        Permission.CHANGE_SQL,
        Permission.ADMINISTER,
    }
    assert str(AuditEntry.objects.last().what) == "Saved the user mei with the roles: Steward, On-call"


@pytest.mark.parametrize("form", [{"roles": ["viewer"], "is_active": "on"}, {"roles": ["admin"]}])
def test_the_last_admin_cannot_be_removed(admin_client, admin_user, form):
    person("admin", username="gone", is_active=False)
    assert "is the last admin" in admin_client.post(admin_user.get_absolute_url(), form).text
    assert User.objects.get(username="admin").is_admin
    person("admin", username="second")
    admin_client.post(admin_user.get_absolute_url(), form)
    assert not User.objects.get(username="admin").is_admin


def test_saving_a_user_keeps_their_password_and_the_editor_logged_in(admin_client):
    admin_client.post("/users/new/", NEW)
    page = User.objects.get(username="mei").get_absolute_url()
    admin_client.post(page, {**NEW, "new_password": "", "may_change_sql": "on"})
    assert Client().login(username="mei", password="a long phrase")
    admin_client.post(page, {**NEW, "new_password": "a longer phrase"})
    assert admin_client.get(page).status_code == 200


def test_a_refusal_names_the_right(client, db):
    client.force_login(person("steward"))
    answer = client.get("/jobs/new/")
    assert (answer.status_code, "needs the permission “Change SQL”" in answer.text) == (403, True)
    assert "/jobs/new/" not in client.get("/jobs/").text


def test_a_token_is_shown_once_and_stored_hashed(client, db):
    client.force_login(person("viewer"))
    answer = client.post("/account/", {"name": "ci", "days": 30})
    (secret,) = re.findall(r"tl_[\w-]+", answer.text)
    assert "no-store" in answer["Cache-Control"]
    assert secret not in f"{client.get('/account/').text}{list(Token.objects.values())}"
    assert call(secret).status_code == 200
    client.post(f"/tokens/{Token.objects.get().pk}/revoke/")
    assert call(secret).status_code == 401


def test_a_token_ends_with_its_date_or_its_user(db):
    secret = tokens.issue(person("viewer"), "ci")
    User.objects.update(is_active=False)
    assert call(secret).status_code == 401
    User.objects.update(is_active=True)
    Token.objects.update(expires_at=timezone.now())
    assert call(secret).json()["detail"] == "This token has expired."


@pytest.mark.parametrize("by", ["page", "code"])
def test_on_again_revives_no_session_or_token(admin_client, by):
    user, other = person("viewer"), person("steward")
    browsers, secrets = [Client(), Client()], [tokens.issue(each, "ci") for each in (user, other)]
    browsers[0].force_login(user)
    browsers[1].force_login(other)
    for user.is_active in (False, True):
        if by == "page":
            admin_client.post(user.get_absolute_url(), {"roles": ["viewer"], "is_active": user.is_active})
        else:
            user.save(update_fields=["is_active"])
        assert User.objects.get(pk=user.pk).is_active == user.is_active
    admin_client.post(other.get_absolute_url(), {"roles": ["on-call"], "is_active": "on"})
    assert [browser.get("/account/").status_code for browser in browsers] == [302, 200]
    assert [call(secret).status_code for secret in secrets] == [401, 200]
    browsers[0].force_login(user)
    assert browsers[0].get("/account/").status_code == 200


def test_a_token_may_do_only_what_both_it_and_its_user_may(db):
    def acknowledge(secret):
        return call(secret, "/api/v1/incidents/9/acknowledge/", "POST").status_code

    user = person("on-call")
    whole, reading = tokens.issue(user, "whole"), tokens.issue(user, "reading", [])
    assert (acknowledge(whole), acknowledge(reading)) == (404, 403)
    User.objects.update(roles=["viewer"])
    assert acknowledge(whole) == 403


def test_only_an_admin_revokes_the_token_of_another(client, admin_client):
    tokens.issue(person("viewer"), "ci")
    url = f"/tokens/{Token.objects.get().pk}/revoke/"
    client.force_login(person("steward"))
    assert (client.post(url).status_code, Token.objects.count()) == (403, 1)
    assert (admin_client.post(url).status_code, Token.objects.count()) == (302, 0)
