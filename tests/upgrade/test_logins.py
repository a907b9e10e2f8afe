"""Sessions and tokens that the first release gave out."""

import subprocess
import sys

import pytest

from tests.processes import ROOT
from tests.upgrade.test_release_1 import env, release  # noqa: F401

pytestmark = pytest.mark.slow

START = """
import json, sys, django
django.setup()
from console import database
database.prepare()
from django.test import Client
from apps.accounts import tokens
from apps.accounts.models import User
"""
BEFORE = """
given = []
for name in ("stays", "off", "roleless", "directory"):
    user, browser = User.objects.create(username=name, from_ldap=name in ("roleless", "directory")), Client()
    browser.force_login(user)
    given.append((name, browser.cookies["sessionid"].value, tokens.issue(user, "ci")))
User.objects.filter(username="off").update(is_active=False)
User.objects.filter(username="roleless").update(roles=[])
print(json.dumps(given))
"""
AFTER = """
User.objects.update(is_active=True, roles=["viewer"])
for name, session, token in json.load(sys.stdin):
    page = Client().get("/account/", headers={"Cookie": f"sessionid={session}"})
    api = Client().get("/api/v1/tables/", headers={"Authorization": f"Bearer {token}"})
    print(name, page.status_code, api.status_code)
"""


def test_only_those_who_were_turned_off_lose_theirs(release, env):  # noqa: F811
    def run(script, code, given=""):
        variables = env | {"PYTHONPATH": str(code), "DJANGO_SETTINGS_MODULE": "console.settings"}
        command = [sys.executable, "-c", START + script]
        return subprocess.check_output(command, input=given, env=variables, cwd=code, text=True)

    answers = run(AFTER, ROOT, run(BEFORE, release)).splitlines()
    assert answers == ["stays 200 200", "off 302 401", "roleless 302 401", "directory 200 200"]
