from django.test import Client
from django.urls import path

from console import urls


def crash(request):
    raise ZeroDivisionError("a secret")


urlpatterns = [*urls.urlpatterns, path("crash/", crash)]
handler403 = urls.handler403


def test_an_unknown_address_keeps_the_search(admin_client):
    answer = admin_client.get("/nowhere/")
    assert answer.status_code == 404
    assert 'id="search"' in answer.text


def test_a_crash_points_to_the_log_and_says_no_more(admin_client, settings):
    settings.ROOT_URLCONF, admin_client.raise_request_exception = __name__, False
    answer = admin_client.get("/crash/")
    assert answer.status_code == 500
    assert "log says why" in answer.text
    assert "a secret" not in answer.text


def test_a_stale_form_says_what_to_do(db):
    answer = Client(enforce_csrf_checks=True).post("/login/")
    assert answer.status_code == 403
    assert "reload the page" in answer.text
