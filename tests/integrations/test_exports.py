import json

from openlineage.client import event_v2 as event
from openlineage.client.facet_v2 import column_lineage_dataset as columns
from openlineage.client.facet_v2 import schema_dataset, sql_job
from openlineage.client.serde import Serde
from prometheus_client.parser import text_string_to_metric_families

from apps.etl.imports.storage import store
from apps.runs import tasks
from apps.runs.plans import foreground
from apps.warehouses.models import Warehouse
from lineage.repository import read
from tests.api.conftest import api, command, new_shop, shop  # noqa: F401
from tests.runs.shop import D1

SQL = """
create table s.a (id int, fee int, kind string);
create table s.b (total int);
create view s.v as select total from s.b;
insert overwrite table s.b select sum(fee) from s.a where kind = 'x';
"""
PRODUCER = "urn:tierline"


def official(written):
    """The event built again from the client's own classes, which refuse a key that they do not know."""

    def inputs(some):
        ways = [[columns.Transformation(**way) for way in each["transformations"]] for each in some]
        return [
            columns.InputField(**each | {"transformations": w}) for each, w in zip(some, ways, strict=True)
        ]

    def dataset(kind, each):
        schema = each["facets"]["schema"]["fields"]
        fields = [schema_dataset.SchemaDatasetFacetFields(**field, fields=None) for field in schema]
        facets = {"schema": schema_dataset.SchemaDatasetFacet(fields, producer=PRODUCER)}
        if lineage := each["facets"].get("columnLineage"):
            direct = {name: columns.Fields(inputs(f["inputFields"])) for name, f in lineage["fields"].items()}
            indirect = inputs(lineage["dataset"])
            facets["columnLineage"] = columns.ColumnLineageDatasetFacet(direct, indirect, producer=PRODUCER)
        return kind(each["namespace"], each["name"], None, facets=facets)

    sql = sql_job.SQLJobFacet(written["job"]["facets"]["sql"]["query"], producer=PRODUCER)
    return event.JobEvent(
        eventTime=written["eventTime"],
        producer=PRODUCER,
        job=event.Job(**written["job"] | {"facets": {"sql": sql}}),
        inputs=[dataset(event.InputDataset, each) for each in written["inputs"]],
        outputs=[dataset(event.OutputDataset, each) for each in written["outputs"]],
    )


def test_openlineage_is_what_the_official_client_writes(api, command, tmp_path):  # noqa: F811
    (tmp_path / "load.sql").write_text(SQL)
    store(read(tmp_path), "etl", Warehouse.objects.create(name="w", url="hive://me:pw@db:10000/s?auth=ldap"))

    job, view = (json.loads(line) for line in command("export_openlineage")[1].splitlines())

    [output] = job["outputs"]
    lineage = output["facets"]["columnLineage"]
    [direct], [indirect] = lineage["fields"]["total"]["inputFields"], lineage["dataset"]
    assert (output["namespace"], output["name"], view["inputs"][0]["name"]) == (
        "hive://db:10000",
        "s.b",
        "s.b",
    )
    assert (direct["name"], direct["field"], direct["transformations"][0]["type"]) == ("s.a", "fee", "DIRECT")
    assert (indirect["field"], indirect["transformations"][0]["type"]) == ("kind", "INDIRECT")
    assert json.loads(Serde.to_json(official(job))) == job
    page = api.get("/api/v1/lineage/openlineage/?page_size=1&page=2").json()
    assert (page["count"], page["results"][0]["outputs"]) == (2, view["outputs"])


def test_metrics(shop, api, client, django_assert_max_num_queries):  # noqa: F811
    shop.rule("dwd_order", "{name: volume, kind: row_count, count: {min: 5}}")
    shop.deliver_days(D1)
    foreground.load(D1)
    tasks.review_tables()
    name = 'a "b"\\\nc'
    Warehouse.objects.update(name=name)

    with django_assert_max_num_queries(10):
        text = api.get("/metrics", HTTP_ACCEPT="text/plain;version=0.0.4;q=0.5,*/*;q=0.1").text

    families = text_string_to_metric_families(text)
    found = {(s.name, *sorted(s.labels.values())): s.value for family in families for s in family.samples}
    assert (found["tierline_runs", name, "succeeded"], found["tierline_runs", name, "failed"]) == (5, 0)
    assert found["tierline_rules", "failed"] == found["tierline_open_incidents", "warning"] == 1
    assert found["tierline_last_sweep_age_seconds",] < 60
    assert client.get("/metrics").status_code == 401
