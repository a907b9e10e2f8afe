import pytest


@pytest.mark.parametrize(
    "address", ["/tables/?q=a%00", "/jobs/?q=%00", "/findings/?code=%00", "/runs/take-over/a%00/"]
)
def test_an_address_with_a_nul_is_refused_on_either_database(admin_client, client, address):
    assert admin_client.get(address.replace("%00", "")).status_code == (404 if "over" in address else 200)
    assert admin_client.get(address).status_code == (404 if "over" in address else 400)
    assert client.get(address).status_code == 302


def test_an_overlong_search_is_refused_with_its_cause(admin_client):
    assert admin_client.get("/tables/", {"q": "😀" * 4000}).status_code == 200
    for address in ("/tables/", "/api/v1/tables/"):
        answer = admin_client.get(address, {"q": "a" * 50_000})
        assert (answer.status_code, "at most 4000 characters" in answer.text) == (400, True)
