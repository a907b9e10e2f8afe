import random

import networkx as nx
import pytest

from apps.accounts.models import User
from apps.etl.imports.storage import store
from apps.etl.models import Job
from apps.runs.moving_over import chains
from apps.warehouses.models import Warehouse
from lineage.messages import Message
from lineage.repository import read


def grouped(*lines):
    links = [pair for line in lines for pair in nx.utils.pairwise(line.split())]
    names = sorted({name for link in links for name in link})
    found = chains.group(range(len(names)), [(names.index(a), names.index(b)) for a, b in links])
    return {names[head]: {names[job] for job in jobs} for head, jobs in found}


def test_a_shared_dimension_does_not_join_the_chains_that_read_it():
    assert grouped(
        "ods_user dim_user orders order_totals top_buyers",
        "ods_order orders",
        "dim_user top_buyers",
        "ods_log visits daily_visits",
        "dim_user visits",
    ) == {
        "ods_user": {"ods_user", "dim_user"},
        "orders": {"ods_order", "orders", "order_totals", "top_buyers"},
        "visits": {"ods_log", "visits", "daily_visits"},
    }


def test_a_job_that_imports_many_tables_does_not_join_their_chains():
    assert chains.group(range(4), [(3, 0), (3, 1), (1, 2)], bulk={3}) == [(3, [3]), (0, [0]), (1, [1, 2])]


def test_each_job_is_in_one_chain_and_no_chain_waits_for_a_later_one():
    for seed in range(50):
        rng = random.Random(seed)
        links = [(rng.randrange(30), rng.randrange(30)) for _ in range(rng.randrange(50))]
        found = chains.group(range(30), links)
        assert sorted(job for chain in found for job in chain.jobs) == list(range(30))
        place = {job: number for number, chain in enumerate(found) for job in chain.jobs}
        assert all(place[writer] <= place[reader] for writer, reader in links)


@pytest.mark.slow
def test_the_pages_say_what_stays_external_and_which_node_must_keep_running(new_shop, client):
    shop = new_shop()
    shop.jobs["ads_top"].missing = Message("It calls a program.")
    shop.store()
    for node, names in {"early": ["dwd_order"], "late": ["dwt_total", "ads_top"]}.items():
        nodes = [{"flow": "night", "name": node, "file": "night.flow", "line": 1}]
        Job.objects.filter(name__in=names).update(scheduled_by=nodes)
    client.force_login(User.objects.create(username="sam", roles=["steward"]))

    overview = client.get("/runs/moving-over/?q=ADS_TOP")
    assert "Tierline can run 4 of 5 active jobs" in overview.text
    page = client.get(overview.context["page"][0].get_absolute_url())

    assert "It calls a program." in page.text
    staying = {node.name: [job.name for job in node.staying] for node in page.context["nodes"]}
    assert staying == {"early": [], "late": ["ads_top"]}
    assert page.text.count("night.flow:1") == 2
    line = {"flow": "crontab:7", "name": "crontab:7", "file": "crontab", "line": 7}
    Job.objects.update(scheduled_by=[line])
    assert client.get(page.request["PATH_INFO"]).text.count("crontab:7") == 1
    (listed,) = client.get("/api/v1/chains/").json()["results"]
    assert [job["name"] for job in listed["jobs"] if job["run_by"] == "external"] == ["ads_top"]


def test_before_the_first_move_the_pages_say_what_is_not_in_place(db, tmp_path, client):
    (tmp_path / "ddl.sql").write_text("create table s.a (x int) location '/w/a'; create table s.b (x int);")
    for name in "ab":
        sql = f"insert overwrite table s.{name} select '$(date -d '-1 day' +%F)'"
        (tmp_path / f"{name}.sh").write_text(f'hive -e "{sql}"\n')
    (tmp_path / "out.sh").write_text(
        "#!/bin/bash\nsqoop export --connect jdbc:mysql://db/bi --table a --export-dir /w/a\n"
    )
    store(read(tmp_path), "etl", Warehouse.objects.create(name="main", url="embedded://"))
    client.force_login(User.objects.create(username="sam", roles=["steward"]))
    job = Job.objects.get(writes__name="s.a").pk

    page = client.get(chains.chain_of(job, chains.all_chains()).get_absolute_url())

    assert "the import made 2 jobs its own" in page.text
    assert "No worker has the files of 1 command job" in page.text
    assert "The schedule of main is off" in page.text
    given = {"jobs": page.context["first_move"], "action": "leave", "back": "list"}
    assert "its own" not in client.post(f"/runs/of-job/{job}/run-by/", given, follow=True).text
    assert not Job.objects.internal()
