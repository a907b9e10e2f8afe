import pytest

from tests.processes import log_in

pytestmark = pytest.mark.services


def test_the_proposed_count_follows_the_kind_and_gives_way(shop, live_server, page, admin_user):
    def count():
        return page.input_value("[name=count_min]"), page.input_value("[name=count_max]")

    shop.create("t")
    log_in(page, f"{live_server.url}/rules/new/?table=shop.t", admin_user.username, "password")
    page.wait_for_selector("#rule-form pre")
    assert count() == ("1", "")
    page.fill("[name=percent_max]", "5")
    assert count() == ("", "")
    page.select_option("[name=kind]", "nulls")
    assert count() == ("", "")
    page.fill("[name=percent_max]", "")
    assert count() == ("", "0")
    page.check("[name=learned]")
    assert count() == ("", "")
    page.uncheck("[name=learned]")
    page.select_option("[name=kind]", "metric")
    assert count() == ("", "")
    page.fill("[name=count_max]", "7")
    page.fill("[name=percent_max]", "5")
    page.select_option("[name=kind]", "sql")
    assert count() == ("", "7")
