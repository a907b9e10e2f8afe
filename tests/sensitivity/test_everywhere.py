"""Plants markers in sensitive values, and looks for them at every address and in alerts, as each role."""

import re
from functools import cache
from itertools import product

import pytest
from django.apps import apps
from django.test import Client
from django.utils import timezone

from apps.alerts.delivery import notices
from apps.alerts.models import Channel, Delivery
from apps.catalog.models import Column, Grant, Table
from apps.checks import background_queries
from apps.checks.background_queries import FETCHERS
from apps.checks.measurements.table_checks import connect_and_check
from apps.checks.models import BackgroundQuery, Result
from apps.diffs.lifecycle import run_here
from apps.etl.imports.code import ParsedCode
from apps.etl.imports.storage import store
from apps.etl.models import GitSource, Job
from apps.queries import lifecycle, tasks
from apps.runs.executor import worker
from apps.runs.external import loads
from apps.runs.models import ExportTask, Run, Schedule
from apps.runs.plans import foreground
from apps.sensitivity.decisions import decide
from apps.warehouses.connections import connect
from apps.warehouses.embedded import EmbeddedSession
from apps.warehouses.hive.errors import error_of
from apps.warehouses.models import SourceDatabase, Warehouse
from lineage.repository import read
from tests.accounts.people import person
from tests.accounts.test_who_may import ALLOWED, TABLE
from tests.checks.conftest import lost_messages  # noqa: F401
from tests.etl.browsing import paste
from tests.runs.shop import D1, D2

PHONE, RAW, BADGE = MARKERS = "13800001111", "13900002222", "7654321"  # the badge becomes sensitive later
DDL = """
create table ods_user (id int, phone string, town string, badge bigint) partitioned by (dt string);
create table ods_log (line string) partitioned by (dt string);
create table ods_call (id int) partitioned by (mobile string);
create table dwd_visit (phone string, page string) partitioned by (dt string);
create table dws_town (town string, people bigint) partitioned by (dt string);
create view ads_people as select id, town as place, cast(id as bigint) as score, dt from ods_user;
"""
VISITS = """insert overwrite table dwd_visit partition (dt='$1')
select get_json_object(line, '$.user.phone'), get_json_object(line, '$.page') from ods_log where dt='$1'"""
TOWNS = """insert overwrite table dws_town partition (dt='$1')
select town, count(*) from ods_user where dt='$1' group by town"""
RULES = f"""
table: shop.ods_user
rules:
- {{name: nobody has {BADGE}, kind: value_range, columns: [badge], must: $1 <> {BADGE}, count: {{max: 0}}}}
- {{name: has a town, kind: nulls, columns: [town], count: {{max: 0}}}}
- {{name: top badge, kind: metric, value: max(badge), description: It is {BADGE}, count: {{max: 1}}}}
---
table: shop.dws_town
rules:
- {{name: not {BADGE}, kind: cross_table, other: ods_user, other_where: badge = {BADGE}, count: {{min: 9}},
   description: Badge {BADGE} is the director's, blocking: true}}
- {{name: few towns, kind: row_count, count: {{max: 0}}}}
---
table: shop.ads_people
date_column: dt
rules:
- {{name: placed, kind: nulls, columns: [id], count: {{max: 0}}}}
- {{name: top score, kind: metric, value: max(score), count: {{max: 0}}}}
"""
SELECTS = ["* from shop.ods_user", "line from shop.ods_log", "place, score from shop.ads_people"]
# What `*` stands for after each of these words. After any other, it is each table and each of their keys.
MODELS = {
    "checks.Result": "results of-result",
    "checks.BackgroundQuery": "errands",
    "checks.Rule": "rules",
    "alerts.Incident": "incidents of-incident",
    "alerts.Channel": "channels",
    "runs.Run": "runs",
    "runs.Plan": "plans",
    "etl.Job": "jobs job-settings of-job moving-over of-chain",
    "etl.Finding": "findings",
    "etl.Import": "imports of-import",
    "etl.Repository": "repository repositories",
    "etl.GitSource": "git",
    "warehouses.SourceDatabase": "sources",
    "etl.Edge": "edges",
    "catalog.Layer": "layer",
    "runs.ExportTask": "exports export-tasks",
    "accounts.User": "users tokens grants backups orphaned-queries",
    "queries.Query": "queries",
    "diffs.Diff": "diffs",
    "diffs.TableDiff": "differences",
}
NAMES = {
    "warehouses": ["main"],
    "schedules": ["main"],
    "addresses": ["hive"],
    "new": ["webhook"],
    "governance": ["rules"],
}
ON_TABLES = ["tables", "of", "of-table", "table", "metrics", "checkpoints", "timing", "take-over", "accept"]
QUESTIONS = {  # for the addresses that show little without one
    "/tables/": ["q=badge", f"q={BADGE[:4]}"],
    "/rules/": ["q=badge", f"q={BADGE[:4]}"],
    "/runs/": [f"date={D1}", f"date={D2}"],
    "/api/v1/missing-tables/": ["warehouse=main"],
    "/api/v1/figures/": [f"{kind}={number}" for kind in ("plan", "incident") for number in (1, 2, 3)],
    "/incidents/": ["state=resolved"],
    "/lineage/": ["table=shop.ods_user"],
    "/api/v1/lineage/": ["table=shop.ods_user"],
}
ROWS = {"/preview/*/", "/queries/*/", "/queries/*/csv/", "/api/v1/queries/*/"}
ERRORS = {"/runs/*/", "/runs/plans/*/", "/incidents/*/", "/api/v1/runs/"}
TELLING = {  # where someone with the grant sees each marker, which proves that the walk would find it
    RAW: ROWS | ERRORS,
    PHONE: ROWS | ERRORS | {"/tables/*/partitions/", "/rules/results/*/sample/", "/diffs/differences/*/"},
    BADGE: {
        "/rules/",
        "/rules/export/",
        "/rules/metrics/*/",
        "/rules/errands/*/",
        "/audit/",
        "/diffs/differences/*/",
        "/api/v1/rules/",
        "/api/v1/results/",
        "/api/v1/incidents/",
    },
}
POSTED = {"column": "town", "metric": "score", "view": "range"}  # for a breakdown and a report's chart


class Shop:
    def __init__(self, folder, monkeypatch):
        self.folder, self.monkeypatch = folder, monkeypatch
        self.warehouse = Warehouse.objects.create(name="main", url="embedded://")
        Schedule.objects.create(warehouse=self.warehouse, retries=0)
        Channel.objects.create(name="hook", kind="webhook", url="http://127.0.0.1:9/")  # never sent to
        SourceDatabase.objects.create(name="crm", url="mysql://reader@127.0.0.1:9/crm")  # never asked

    def take_in(self, ddl=DDL, towns=TOWNS):
        self.folder.mkdir(exist_ok=True)
        (self.folder / "ddl.sql").write_text(ddl)
        (self.folder / "visits.sh").write_text(f'hive -e "{VISITS}"\n'.replace("$.", r"\$."))
        (self.folder / "towns.sh").write_text(f'hive -e "{towns}"\n')
        (self.folder / "typo.sql").write_text("create table (")  # for a finding
        store(read(self.folder, "shop"), "etl", self.warehouse)

    def sql(self, script):
        with connect(self.warehouse) as session:
            for statement in filter(str.strip, script.split(";")):
                session.execute(statement)

    def deliver(self, date):
        users = ", ".join([f"(1, '{PHONE}', null, {BADGE})", *[f"(null, '{PHONE}', 'Wuxi', {BADGE})"] * 20])
        self.sql(f"""use shop; insert into ods_user partition (dt='{date}') values {users};
            insert into ods_log partition (dt='{date}')
            values ('{{"user": {{"phone": "{RAW}"}}, "page": "home"}}');
            insert into ods_call partition (mobile='{PHONE}') values (1)""")

    def check(self, date):
        for name in ("ods_user", "ads_people"):
            table = Table.objects.get(name=f"shop.{name}")
            connect_and_check(table, date)
            background_queries.enqueue(BackgroundQuery.Kind.PROFILE, table, {}, timezone.now())
            for rule in table.rules.filter(kind="metric"):
                question = {"rule": rule.written, "date_column": "dt"}
                background_queries.enqueue(BackgroundQuery.Kind.TRIAL, table, question, timezone.now())
        while background_queries.run_next(FETCHERS):
            pass

    def diff(self, date):
        """Only the changed code, which is never imported, puts the markers in the table of towns."""
        towns = TOWNS.replace("town, count(*)", "max(phone), max(badge)")
        (self.folder / "towns.sh").write_text(f'hive -e "{towns}"\n')
        run_here(date, code=ParsedCode("etl", read(self.folder, "shop"), {}))

    def fail(self, date):
        """Every statement that reads rows fails as on Hive 4, with the row in its log and its error."""

        def execute(session, sql, watch=None, execute=EmbeddedSession.execute):
            if not re.search(r"from \W*(shop\W+)?(ods_user|ods_log|ads_people)", sql) or sql.endswith(
                "limit 0"
            ):
                return execute(session, sql, watch)
            row = RAW if "ods_log" in sql else f"{PHONE} {BADGE}"
            if watch:
                watch([f"Caused by: java.lang.NumberFormatException: For input string: {row}"])
            raise error_of(f"Error while compiling statement: FAILED: Execution Error, return code 2: {row}")

        with self.monkeypatch.context() as patch:
            patch.setattr(EmbeddedSession, "execute", execute)
            foreground.load(date)
            self.check(date)
            report = loads.report(Table.objects.get(name="shop.ods_user"), date, None, timezone.now())
            worker.look_at(report.pk)


@cache
def subjects(word):
    tables = list(Table.objects.values_list("name", flat=True))
    keys = {
        each: list(apps.get_model(model).objects.order_by("pk").values_list("pk", flat=True))
        for model, words in MODELS.items()
        for each in words.split()
    }
    # One result of each outcome, as a rule's others are drawn the same way.
    keys["results"] = keys["of-result"] = [
        *{(each.rule_id, each.outcome): each.pk for each in Result.objects.all()}.values()
    ]
    keys["loads"] = list(Run.objects.external_loads().values_list("pk", flat=True))
    if word in ON_TABLES:
        return tables
    return (
        NAMES.get(word) or keys.get(word, [*tables, *{key for each in keys.values() for key in each}]) or [1]
    )


def requests_of(address, role):
    """A POST is made only where every viewer may, since there it reads and changes nothing."""
    may_look, may_change = TABLE[address]
    if role not in ALLOWED[may_look] or re.search("logout|login|revoke|cancel|docs|schema", address):
        return []
    words = re.findall(r"([\w-]+)/\*", address)
    paths = [address.replace("*", "{}").format(*each) for each in product(*map(subjects, words))]
    gets = [("get", path) for path in paths] + [("get", f"{address}?{q}") for q in QUESTIONS.get(address, ())]
    return gets + [("post", path) for path in paths if may_change == "viewer" and words]


class Reader:
    def __init__(self, role, name=None, **grant):
        self.role, self.client = role, Client()
        roles = {"sql": "viewer"}.get(role, role)
        self.user = person(roles, username=name or role, may_change_sql=role == "sql")
        if grant:
            Grant.objects.create(user=self.user, **grant)
        self.client.force_login(self.user)

    def query(self):
        """Gives the answers, which may be refusals."""
        sqls = [{"sql": f"select {each}"} for each in SELECTS]
        answers = [
            self.client.post("/api/v1/queries/", each, content_type="application/json") for each in sqls
        ]
        answers += [self.client.post("/queries/", each) for each in sqls[-1:]]
        while lifecycle.run_next():
            pass
        return answers

    def walk(self, markers, share=None, addresses=TABLE):
        """The addresses that show each marker. With a `share`, it tries only that subject of each."""
        found = {marker: set() for marker in markers}
        answers = [("/queries/", each) for each in self.query()]
        subjects.cache_clear()
        own = {str(key) for key in self.user.queries.order_by("-pk").values_list("pk", flat=True)[:3]}
        for address in addresses:
            asked = requests_of(address, self.role)
            if "/queries/*" in address:
                asked = [each for each in asked if own & set(each[1].split("/"))]
            for method, path in asked if share is None or not asked else [asked[share % len(asked)]]:
                answers.append(
                    (address, getattr(self.client, method)(path, POSTED if method == "post" else None))
                )
        found_at = {address for address, answer in answers if answer.status_code != 404}
        self.not_found = {address for address, _ in answers} - found_at
        for address, answer in answers:
            text = answer.getvalue().decode(errors="replace").replace(",", "")  # as in 7,654,321
            assert answer.status_code < 500, address
            for marker in (each for each in markers if each in text):
                found[marker].add(address)
        return {marker: addresses for marker, addresses in found.items() if addresses}


def alerts():
    deliveries = list(Delivery.objects.all())
    return repr([*map(notices.of_delivery, deliveries), notices.digest(deliveries)])


@pytest.mark.slow
def test_a_marker_is_shown_only_to_someone_with_the_grant(db, tmp_path, monkeypatch, settings, lost_messages):  # noqa: F811
    monkeypatch.setattr(tasks.run_queries, "delay", lambda: None)
    settings.SESSION_ENGINE = "django.contrib.sessions.backends.signed_cookies"
    shop = Shop(tmp_path / "etl", monkeypatch)
    admin, trusted = Reader("admin"), Reader("admin", "trusted", sensitive=True)
    others = [Reader("viewer"), *(Reader(role, sensitive=False) for role in ("on-call", "steward", "sql"))]

    def assert_hidden(*markers, roles=others, admins_share=None):
        # An admin may open every address and sees all ordinary values, so it is they who try every subject.
        assert admin.walk(markers, admins_share) == {}
        for share, reader in enumerate(roles):
            assert reader.walk(markers, share) == {}, reader.role
        assert [each for each in markers if each in alerts()] == []

    with connect(shop.warehouse):  # kept open, or each session would open the file again
        shop.take_in()
        shop.sql(f"create database shop; use shop; {DDL}")
        admin.client.post("/rules/import/", {"text": RULES})
        paste(admin.client, "create table ads_note (note string)")
        job = Job.objects.earliest("pk")
        GitSource.objects.create(repository=job.repository, address="https://127.0.0.1:9/etl")  # never polled
        shop.deliver(D1)
        foreground.load(D1)
        ExportTask.objects.create(job=job, date=D1)
        shop.check(D1)
        shop.diff(D1)
        assert BADGE in alerts()
        assert_hidden(PHONE, RAW, admins_share=len(others))

        decide(Column.objects.filter(name="badge"), "sensitive", admin.user, timezone.now())
        shop.deliver(D2)
        shop.fail(D2)
        shop.sql(
            "use shop; drop view ads_people; create view ads_people as "
            "select id, phone as place, cast(phone as bigint) as score, dt from ods_user"
        )
        shop.check(D1)
        assert_hidden(*MARKERS, roles=[])
        # An address with no subject would prove nothing. The embedded warehouse has no address to edit.
        assert admin.not_found == {"/warehouses/*/addresses/*/"}
        shown = trusted.walk(MARKERS, addresses=sorted(set().union(*TELLING.values())))
        assert [TELLING[marker] - shown[marker] for marker in MARKERS] == [set()] * 3

        # The job no longer reads the users, and the badge has left the code, though not the warehouse.
        shop.take_in(
            DDL.replace(", badge bigint", ""),
            TOWNS.replace("ods_user", "dwd_visit").replace("town,", "page,").replace("by town", "by page"),
        )
        assert_hidden(*MARKERS)
