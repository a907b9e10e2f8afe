import pytest

from apps.runs import job_effects
from lineage.jobs.steps import read_step
from lineage.model import Job


@pytest.mark.parametrize(
    ("sql", "changes", "overwrites"),
    [
        ("insert overwrite table t partition (dt='x') select * from u", True, True),
        ("with a as (select 1) INSERT OVERWRITE TABLE`shop`.`t` select * from a", True, True),
        ("insert overwrite table `shop.t` select 1", True, True),
        ("from u insert overwrite table v select 1 insert into t select 2", True, False),
        ("insert overwrite table t partition (dt='x') if not exists select 1", True, False),
        ("load data inpath '/in' overwrite into table t", True, True),
        ("alter table t drop partition (dt='x')", True, False),
        ("create table if not exists t as select 1", True, False),
        ("insert into table u select * from t", False, True),
        ("load data inpath '/in/t' into table u -- not t", False, True),
        ("create table if not exists t (x int)", False, True),
        ("analyze table t compute statistics", False, True),
    ],
)
def test_what_a_statement_does_to_a_table(sql, changes, overwrites):
    job = Job("job", "job.sh", 1, steps=[read_step(sql, "job.sh", 1)])
    assert bool(job_effects.changing(job, "shop.t")) == changes
    assert job_effects.only_overwrites(job, "shop.t") == overwrites
