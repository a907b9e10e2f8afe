import pytest


@pytest.mark.parametrize(
    "address", ["/tables/?q=a%00", "/jobs/?q=%00", "/findings/?code=%00", "/runs/take-over/a%00/"]
)
def test_an_address_with_a_nul_is_not_found_on_either_database(admin_client, client, address):
    assert admin_client.get(address.replace("%00", "")).status_code == (404 if "over" in address else 200)
    assert admin_client.get(address).status_code == 404
    assert client.get(address).status_code == 302
