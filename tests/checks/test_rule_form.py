import pytest

from apps.checks import tasks
from apps.checks.models import BackgroundQuery, Result, Rule

pytestmark = pytest.mark.usefixtures("lost_messages")
RULE = {"name": "r", "kind": "value_range", "count_max": "0"}
TEXTS = ["it's", "a\\b", "$1", "') or ('1'='1", "-- 01;", "1", "12", "x12"]
PLAIN = [
    ({"columns": "id", "shape": "range", "low": "2", "high": "4.5"}, 5),
    ({"columns": "id", "shape": "range", "low": "", "high": "-1"}, 8),
    ({"columns": "id", "shape": "list", "values": "1\n2"}, 6),
    ({"columns": "word", "shape": "range", "low": "a\\", "high": "it's"}, 6),
    ({"columns": "word", "shape": "list", "values": "\n".join(TEXTS[:6])}, 2),
    ({"columns": "word", "shape": "pattern", "pattern": r"\d{2}|it's"}, 6),
    ({"columns": "word", "shape": "condition", "must": "$1 in ('1') or id = 0"}, 6),
]


def new(table):
    return f"/rules/new/?table={table.name}"


def test_plain_forms_keep_text_as_text_and_come_back(either, admin_client):
    table = either.create("t", "id int, word string")
    either.load("t", 1, list(enumerate(TEXTS)))
    for number, (typed, _) in enumerate(PLAIN):
        address = admin_client.post(new(table), {**RULE, **typed, "name": number}).url
        assert admin_client.get(f"{address}edit/").context["form"].initial.items() >= typed.items()
    assert [count for _, count in either.check("t", 1).values()] == [count for _, count in PLAIN]


@pytest.mark.parametrize(
    ("typed", "field"),
    [
        ({"shape": "range"}, "low"),
        ({"shape": "range", "low": "10", "high": "9"}, "low"),
        ({"shape": "range", "low": "0 or true"}, "low"),
        ({"shape": "list", "values": "one"}, "values"),
        ({"shape": "pattern", "pattern": "a)|(b"}, "pattern"),
        ({"shape": "condition", "must": "$1 = '${env:HOME}'"}, "must"),
        ({"shape": "list", "values": "1", "columns": "id, dt"}, "columns"),
        ({"kind": "references", "other": "t", "other_columns": "none"}, "other_columns"),
    ],
)
def test_a_mistake_is_shown_at_its_field(shop, admin_client, typed, field):
    form = admin_client.post(new(shop.create("t")), {**RULE, "columns": "id", **typed}).context["form"]
    assert list(form.errors) == [field]


@pytest.mark.parametrize(
    "rule",
    [
        "kind: references, columns: [id], other: u, other_columns: [ref], other_where: ref > 0, learned: on",
        "kind: cross_sum, columns: [id], other: t, percent: {min: -0.5, max: 0.5}, learned: {min: -9}",
        "kind: value_range, columns: [id], must: '$1 in (1,2)', allow_null: true, count: {max: 0}",
    ],
)
def test_saving_an_untouched_form_changes_nothing(shop, admin_client, rule):
    shop.create("t")
    shop.create("u", "ref int")
    shop.rules("t", f"name: r, {rule}")
    before = Rule.objects.get()
    address = f"{before.get_absolute_url()}edit/"
    form = admin_client.get(address).context["form"]
    data = {
        field.name: bool(field.value()) if field.widget_type == "checkbox" else field.value()
        for field in form
    }
    assert admin_client.post(address, {key: value for key, value in data.items() if value is not None}).url
    assert Rule.objects.get().written == before.written


def test_the_preview_has_sql_and_the_other_columns_before_a_name_or_bound(shop, admin_client):
    address = f"/rules/preview/{shop.create('t').pk}/"
    shop.create("u", "ref int")
    typed = {"kind": "references", "columns": "id", "other": "u"}
    unfinished = admin_client.post(address, typed).text
    assert 'data-column="ref"' in unfinished
    assert "no column id" in unfinished
    assert shop.session.execute(admin_client.post(address, {**typed, "other_columns": "ref"}).context["sql"])


def test_a_trial_covers_the_last_14_dates_and_saves_nothing(shop, admin_client):
    table = shop.create("t")
    for number, rows in [(1, 1), (3, 2), (16, 1)]:
        shop.load("t", number, rows)
    address = admin_client.post(f"/rules/trial/{table.pk}/", {"kind": "row_count", "count_min": "1"}).url
    tasks.run_background_queries()
    points = admin_client.get(address).context["chart"].points
    assert [(point.value, point.low, point.mark) for point in points] == [
        (2, 1, ""),
        *[(0, 1, "bad")] * 12,
        (1, 1, ""),
    ]
    assert not Rule.objects.exists()
    assert not Result.objects.exists()


def test_a_result_has_its_history_and_a_sample(shop, client, admin_client):
    shop.create("t", "id int, word string")
    shop.rules("t", "name: r, kind: nulls, columns: [id], percent: {max: 50}")
    for number, rows in [(1, [(1, "a"), (2, "b")]), (2, [(None, "<b>")] * 30)]:
        shop.load("t", number, rows)
        shop.check("t", number)
    address = Result.objects.first().get_absolute_url()
    points = admin_client.get(address).context["chart"].points
    assert [(point.value, point.high, point.chosen) for point in points] == [(0, 1, False), (30, 15, True)]
    sample = admin_client.post(f"{address}sample/")
    assert sample.text.count("&lt;b&gt;") == 20
    assert "no-store" in sample["Cache-Control"]
    assert not BackgroundQuery.objects.exists()
    assert client.post(f"{address}sample/").status_code in (302, 401, 403)
