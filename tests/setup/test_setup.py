import contextlib
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import call_command
from django.db import connection
from django.test import Client
from playwright.sync_api import expect

from apps.accounts.models import User
from apps.setup.forms import AdminForm
from apps.setup.tokens import issue_token
from apps.warehouses.address import hive_address
from tests.accounts.people import person
from tests.processes import ROOT, environment, serving

PASSWORD = "a long way to the warehouse"


def filled(token, username="mei"):
    return {"token": token, "username": username, "password1": PASSWORD, "password2": PASSWORD}


def test_only_the_printed_token_makes_the_admin_and_only_once(client, db):
    client.post("/setup/", filled(""))  # before any was printed
    token = issue_token()
    assert issue_token() == token  # for a second process, or the next start
    assert token not in client.get("/setup/").text
    assert "/setup/" in client.get("/login/").text
    for wrong in ("", " ", token[:-1], "口令"):
        assert client.post("/setup/", filled(wrong)).status_code == 200
    assert not User.objects.exists()

    assert "Connect Hive" in client.post("/setup/", filled(token), follow=True).text

    assert "already has an admin" in Client().post("/setup/", filled(token, "bo"), follow=True).text
    assert User.objects.get().is_admin
    User.objects.update(roles=["viewer"])
    assert issue_token() == ""


def test_the_token_ends_when_a_command_makes_the_admin(client, db):
    token = issue_token()
    call_command("createsuperuser", username="root", interactive=False)
    client.post("/setup/", filled(token))
    assert [user.username for user in User.objects.all()] == ["root"]
    assert "/setup/" not in client.get("/login/").text


def test_someone_from_the_directory_is_not_taken_for_an_admin(db):
    person("viewer", from_ldap=True)
    assert issue_token()


@pytest.mark.django_db(transaction=True)
def test_of_two_browsers_at_once_one_makes_the_admin():
    together = threading.Barrier(2, timeout=60)

    def race(name):
        with contextlib.closing(connection):
            together.wait()
            form = AdminForm(filled(issue_token(), name))
            assert form.is_valid()
            together.wait()
            return form.make_admin()

    with ThreadPoolExecutor(2) as pool:
        made = list(filter(None, pool.map(race, ["mei", "bo"])))
    assert made == [User.objects.get()]


def test_the_next_step_follows_the_data_and_what_was_skipped(admin_client, client):
    def next_step():
        step = admin_client.get("/").context["setup"]["next"]
        return step and step.key

    issue_token()
    assert next_step() == "warehouse"
    assert admin_client.post("/setup/skip/warehouse/").url == "/imports/"
    assert next_step() == "import"
    call_command("import_etl", str(ROOT / "apps/demo/etl/ddl/dwt.sql"))
    assert next_step() == "rules"
    client.force_login(person("steward"))
    assert "First set-up" not in client.get("/").text
    admin_client.post("/setup/skip/rules/")
    assert next_step() is None
    admin_client.post("/setup/skip/closing/")
    assert "First set-up" not in admin_client.get("/").text


@pytest.mark.services
def test_the_first_start_leads_from_the_terminal_to_a_first_rule(home, page, hive_url, tmp_path):
    def press(name):
        page.get_by_role("button", name=name).first.click()

    def follow(step):
        page.get_by_label("First set-up").get_by_role("link", name=step).last.click()

    page.set_default_timeout(120_000)
    with serving(environment(home)) as (address, process):
        process.stdout.readline()
        page.goto(process.stdout.readline().split()[-1])
        page.get_by_label("Username").fill("mei")
        page.get_by_label("Password", exact=True).fill(PASSWORD)
        page.get_by_label("Password confirmation").fill(PASSWORD)
        press("Make the admin")

        follow("Connect Hive")
        hive = hive_address(hive_url)
        for name, value in {"name": "prod", "host": hive.host, "port": hive.port, "user": hive.user}.items():
            page.fill(f"main [name={name}]", str(value))
        press("Test connection")
        page.get_by_text("Connected").wait_for()
        press("Save")

        follow("Import a repository")
        archive = shutil.make_archive(tmp_path / "etl", "zip", ROOT / "apps/demo/etl")
        page.set_input_files("[type=file]", archive)
        press("Preview the changes")
        page.get_by_role("button", name="Confirm the import").wait_for()
        page.goto(address)  # someone who leaves comes back to the preview
        follow("Import a repository")
        press("Confirm the import")

        follow("Accept suggested rules")
        press("Accept all")
        press("Finish")
        expect(page.get_by_role("heading", name="Overview")).to_be_visible(timeout=60_000)
        expect(page.get_by_label("First set-up")).to_have_count(0)
