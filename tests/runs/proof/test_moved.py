"""Scripts that move a partition into place, or point a table at the date's folder, repaired on real Hive."""

import pytest

from apps.runs.plans import foreground
from tests.runs.proof.repositories import Repository
from tests.runs.proof.sites import Site
from tests.runs.proof.test_every_shape import D1, D2, assert_succeeded

SCRIPT = """
drop table if exists stage;
create external table stage (who string) location '{folder}/$d';
insert overwrite table staged partition (dt='$d') select who from stage;
insert overwrite table renamed partition (dt='new') select who from staged where dt='$d';
alter table renamed drop if exists partition (dt='$d');
alter table renamed partition (dt='new') rename to partition (dt='$d')
"""


@pytest.mark.slow
@pytest.mark.services
@pytest.mark.django_db(transaction=True)
def test_each_date_gets_its_own_folders_rows(hive_url, database_name, tmp_path):
    def deliver(date, who):
        (tmp_path / str(date)).mkdir(exist_ok=True)
        (tmp_path / str(date) / "rows").write_text(who)

    tables = ["staged", "renamed"]
    ddl = [f"create table {name} (who string) partitioned by (dt string)" for name in tables]
    repository = Repository(database_name, "", ddl, {"load": SCRIPT.format(folder=tmp_path)})
    with Site(repository, "main", hive_url) as site:
        site.import_repository()
        deliver(D1, "wrong")
        deliver(D2, "bo")
        assert_succeeded(*foreground.load(D1, D2))

        deliver(D1, "ann")
        assert_succeeded(foreground.rerun(site.table("staged"), D1))

        for table in tables:
            assert sorted(site.session.execute(f"select * from {table}")) == [
                ("ann", str(D1)),
                ("bo", str(D2)),
            ]
