import pytest
from django.core.management import call_command

from apps.catalog.models import Table

HUGE = "9" * 30


def test_options_are_answered(api):
    assert api.options("/api/v1/loads/").status_code == 200


def test_the_schema_is_valid_and_has_no_warning(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yaml")
    assert "/api/v1/loads/" in (tmp_path / "schema.yaml").read_text()


@pytest.mark.parametrize(
    "address",
    [
        "",
        "nothing/",
        "tables/a%00b/",
        "tables/?q=%00",
        f"runs/{HUGE}/",
        f"runs/?plan={HUGE}",
        "results/?incident=1e400",
        f"incidents/?root={HUGE}",
        f"jobs/?page={HUGE}",
        "plans/preview/?date=0001-01-01",
        "plans/preview/?date=2024-03-01&to=9999-12-31",
    ],
)
def test_a_bad_address_gets_a_sentence(api, address):
    response = api.get(f"/api/v1/{address}")
    assert response.status_code in (400, 404)
    assert isinstance(response.json()["detail"], str)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('{"table": "a\\u0000"}', "NUL"),
        ('{"table": "\\ud800"}', "half a character"),
        ('{"wait": 1e999}', "infinite"),
        ("[" * 100_000, "nested"),
        ("[]", "dictionary"),
        ('{"table": "a\\\\u0000", "date": "2024-03-01"}', "no table"),
    ],
    ids=range(6),
)
def test_bad_json_gets_its_cause(api, body, cause):
    response = api.post("/api/v1/loads/", body, content_type="application/json")
    assert (response.status_code, cause in response.json()["detail"]) == (400, True)


def test_a_write_without_its_slash_is_refused_and_a_read_is_led_on(api):
    assert "slash" in api.post("/api/v1/plans", {"date": "2024-03-01"}, follow=True).json()["detail"]
    assert api.get("/api/v1/plans", follow=True).status_code == 200


@pytest.mark.parametrize(
    ("method", "address"),
    [
        ("post", "plans/"),
        ("get", "plans/preview/"),
        ("post", "loads/"),
        ("post", "rules/"),
        ("patch", "tables/shop.a/"),
        ("post", "incidents/1/resolve/"),
    ],
)
def test_a_misspelt_key_is_refused(api, method, address):
    Table.objects.create(name="shop.a")
    response = getattr(api, method)(f"/api/v1/{address}", {"tabel": "shop.a"})
    assert response.status_code == 400
    assert "Unknown key tabel" in response.json()["fields"]["tabel"][0]
