import pytest
from playwright.sync_api import expect

from apps.accounts.models import User
from apps.queries import lifecycle
from tests.processes import log_in

pytestmark = pytest.mark.services


def test_a_query_is_completed_confirmed_run_and_found_again(page, live_server, orders):
    User.objects.create_superuser("admin", password="password")
    log_in(page, live_server.url, "admin", "password")
    page.get_by_role("link", name="Query", exact=True).click()
    editor, offers = page.locator(".CodeMirror"), page.locator(".CodeMirror-hint .offer-name")

    def complete(typed, offered):
        page.keyboard.type(typed)
        expect(offers).to_have_text(offered)
        page.keyboard.press("Enter")

    editor.click()
    complete("select  from ord", ["orders"])
    page.keyboard.type(" o")
    page.keyboard.press("Escape")
    page.keyboard.press("Home")
    for _letter in "select ":
        page.keyboard.press("ArrowRight")
    complete("o.am", ["amount"])
    page.reload()  # what was typed stays
    expect(editor).to_contain_text("select o.amount from orders o")

    editor.click()
    page.keyboard.press("Control+Enter")
    page.get_by_role("button", name="Run anyway").click()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    lifecycle.run_next()
    expect(page.get_by_role("cell", name="-1.5")).to_be_visible()

    editor.click()
    page.keyboard.type(" where dt = '2024-03-01' ")
    page.keyboard.press("Control+Enter")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("It was cancelled.")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("cell", name="-1.5")).to_be_visible()
    expect(editor).not_to_contain_text("where")
