import pytest

from apps.catalog.models import Table
from apps.etl.imports.storage import store
from apps.etl.jobs import descriptions
from apps.etl.models import Job
from lineage.jobs.steps import read_step
from lineage.messages import Message
from lineage.model import Finding, Read
from tests.etl.repositories import job, repository, shop

ONE_LINE = "insert overwrite table t select " + ", ".join(f"column_{n}" for n in range(20)) + " from s"


@pytest.fixture(autouse=True)
def imported(db):
    read = shop()
    missing = Message("{name} has no value.", name="REGION")
    read.jobs.append(job("first", "shop.ods_order", "shop.dwd_order", active=False, missing=missing))
    read.jobs[-1].steps.append(read_step(ONE_LINE, "more.sql", 9))
    read.findings = [
        Finding("password", "warning", "a.sh", 1, Message("A password")),
        Finding("unknown-column", "error", "first.sh", 6, Message("No column {name}", name="<fee>")),
    ]
    store(read, "shop")


def listed(client, address, **query):
    return list(client.get(address, query).context["page"])


def test_the_job_page_says_what_it_does_and_what_is_wrong(admin_client):
    html = admin_client.get(Job.objects.get(name="first").get_absolute_url()).text
    for part in [
        "REGION has no value",
        "No column &lt;fee&gt;",
        "The date&#x27;s partition",
        "more.sql:9",
        ONE_LINE,
    ]:
        assert part in html
    assert "column_0,\n" in html
    assert "A password" not in html


def test_a_retired_job_keeps_its_page_when_its_tables_are_gone(admin_client):
    store(repository([], [job("other", "s.a", "s.b")]), "shop")
    html = admin_client.get(Job.objects.get(name="ads").get_absolute_url()).text
    assert "no longer in its repository" in html
    assert [each["name"] for each in admin_client.get("/api/v1/jobs/").json()["results"]] == ["other"]
    assert admin_client.get("/api/v1/jobs/?retired=true").json()["count"] == 3


def test_choosing_a_job_names_the_tables_left_without_one(admin_client):
    both, one = job("both", "s.a", "s.b", "s.c"), job("one", "s.a", "s.b", active=False)
    store(repository([], [both, one]), "s")
    address = f"/jobs/{Job.objects.get(name='one').pk}/choose/"
    assert admin_client.get(address).status_code == 405
    assert "any more: s.c." in admin_client.post(address, follow=True).text
    assert [each.name for each in Job.objects.filter(repository__name="s", active=True)] == ["one"]
    admin_client.post(address.replace("choose", "withdraw"))
    assert [each.name for each in Job.objects.filter(repository__name="s", active=True)] == ["both"]


def test_a_tables_jobs(admin_client):
    context = admin_client.get("/jobs/of/shop.dwd_order/").context
    assert [[each.name for each in context[side]] for side in ("writers", "readers")] == [
        ["dwd", "first"],
        ["ads"],
    ]


@pytest.mark.parametrize(
    ("query", "codes"),
    [
        ({}, ["unknown-column", "password"]),
        ({"severity": "warning"}, ["password"]),
        ({"code": "unknown-column"}, ["unknown-column"]),
        ({"severity": "error", "code": "password"}, []),
    ],
)
def test_findings_come_worst_first_and_are_filtered(admin_client, query, codes):
    assert [each.code for each in listed(admin_client, "/findings/", **query)] == codes
    assert [each["code"] for each in admin_client.get("/api/v1/findings/", query).json()["results"]] == codes


def test_the_api_gives_a_job(admin_client):
    [found] = admin_client.get("/api/v1/jobs/", {"runnable": "false"}).json()["results"]
    assert (found["reads"], found["writes"]) == (["shop.ods_order"], ["shop.dwd_order"])
    assert (found["file"], found["line"], found["missing"]) == ("first.sh", 3, "REGION has no value.")
    statements = admin_client.get(f"/api/v1/jobs/{found['id']}/").json()["statements"]
    assert statements[1] == {"sql": ONE_LINE, "file": "more.sql", "line": 9}


@pytest.mark.parametrize("address", ["/jobs/of/s.a/", "/findings/", "/api/v1/jobs/", "/api/v1/findings/"])
def test_no_query_is_made_for_each_row(admin_client, django_assert_max_num_queries, address):
    findings = [Finding("x", "info", f"j{n}.sh", 5, Message("x")) for n in range(30)]
    store(repository([], [job(f"j{n}", "s.a", f"s.dwd_{n}") for n in range(30)], findings), "s")
    with django_assert_max_num_queries(9):
        assert admin_client.get(address).status_code == 200


@pytest.mark.parametrize(
    ("first", "last", "words"),
    [
        (-1, -1, "The partition of 1 day before"),
        (-6, 0, "From 6 days before to the date"),
        (None, 0, "Everything up to the date"),
        (1, None, "Everything from 1 day after on"),
        (None, None, "Any date"),
    ],
)
def test_windows_in_words(first, last, words):
    assert descriptions.describe_read(Read("s.a", first, last), Table(date_keys={"dt": "%Y-%m-%d"})) == words


def test_sql_too_deep_to_format_stays_as_written():
    assert descriptions.formatted("select " + "(" * 500 + "1" + ")" * 500) == ""
