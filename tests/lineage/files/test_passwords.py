import pytest

from lineage.files.passwords import MASK, mask


@pytest.mark.parametrize(
    "template",
    [
        "SET fs.s3a.secret.key = {};\nselect 1",
        "use a; set hivevar:token={}",
        "-- set fs.oss.accessKeySecret={};",
        "/* keys */ set my.password={};",
        "sqoop import --password {} --table t",
        "sqoop import --password '{}' \\\n",
        "mysql -h db -uroot -p{} shop",
        "beeline -n etl -p {}",
        "jdbc:mysql://db/shop?user=etl&password={}&ssl=true",
        "mysql://etl:{}@db/shop",
        '"password": "{}"',
        "tblproperties ('hive.sql.dbcp.password'='{}')",
        "using jdbc options (url 'jdbc:x', password '{}')",
        "create user etl identified by '{}'",
    ],
)
def test_masks(template):
    assert mask(template.format("s3cr3t!")) == template.format(MASK)


@pytest.mark.parametrize(
    "text",
    [
        "select password, token from users where password = 'x'",
        "create table t (id int,\n password string comment 'login', --password hash of the user\n x int)",
        "select case when kind = 'token' then 'a' end, map('password', 'x')",
        "update users\nset password = md5(x) where id = 1",
        "set hive.exec.dynamic.partition=true; set hive.optimize.bypass=1; set mapreduce.tokenizer=x",
        "set hive.map.aggr.pass.through=true",
        "set hadoop.security.credential.provider.path=jceks://hdfs/a",
        "set my.password=${env:PASSWORD}",
    ],
)
def test_keeps(text):
    assert mask(text) == text
