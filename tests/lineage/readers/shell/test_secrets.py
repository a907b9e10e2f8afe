"""No password in a script survives reading it, and nothing else is taken for one."""

import pytest

from tests.lineage.readers.shell.reading import read, sql


@pytest.mark.parametrize(
    "line",
    [
        "sqoop import --password s3cr3t --table t",
        "sqoop import --password='s3cr3t x'",
        "x=s3cr3t; mysql -uroot -p$x",
        "DB_PWD='s3cr3t'; tool $DB_PWD; hive -e \"select '$DB_PWD'\"",
        "f() { beeline -p $1 -e A; }; f s3cr3t",
        "tool jdbc:mysql://h/db?user=a\\&password=s3cr3t",
        "curl https://etl:s3cr3t@h/x",
        "curl -u etl:s3cr3t h",
        "datax.py -p '-Dpassword=s3cr3t -Da=b' job.json",
        'tool \'{"password": "s3cr3t"}\'',
        "hive -e 'set fs.s3a.secret.key=s3cr3t; select 1'",
        "hive --hiveconf javax.jdo.option.ConnectionPassword=s3cr3t -e A",
        "# mysql -uroot -ps3cr3t",
        "x=s3cr3t; tool $x; hive -d k=$x -e \"select '$x'\"; mysql -p$x",
        "x=s3cr3t; $MYSQL -h mysql -p$x; tool a=$x,b",
        "dbPass=s3cr3t; tool $dbPass",
        "PW=${PW:-s3cr3t}; tool $PW",
        "export 'PGPASSWORD=s3cr3t'; psql $PGPASSWORD",
        "read -r user password <<< 'etl s3cr3t'; tool $password",
        "passwords=(s3cr3t); tool ${passwords[0]}",
        "tool ${DB_PASSWORD:-s3cr3t}",
        "sshpass -p s3cr3t ssh -p 22 edge hive -e A",
        "sqlplus -s etl/s3cr3t@orcl",
        "sqlcmd -U etl -P s3cr3t",
        "lftp -u etl,s3cr3t ftp://h",
        "curl https://chat.example/cgi-bin/webhook/send?key=s3cr3t",
        "beeline -e '!connect jdbc:hive2://h etl s3cr3t'",
        "if [ -e /in ]; then DB_PASSWORD=s3cr3t; fi",
    ],
)
def test_no_password_survives(line):
    result = read("\n" + line)
    assert "s3cr3t" not in repr(result)
    assert [(finding.code, finding.line) for finding in result.findings] == [("password", 2)]


def test_what_is_no_password_is_kept():
    result = read("pwd=/opt; mkdir -p $pwd/x; sqoop --password-file /p --password $PW; mysql -p -P3306")
    assert "*" not in repr(result.commands)
    assert not result.findings


@pytest.mark.parametrize(
    "line",
    [
        "mkdir -pv /data/mysql",
        "mysql -e 'select 1'; mkdir -pv x",
        "datax.py -p'-Ddt=1' mysql2hive.json",
        "docker run -p3306:3306 mysql",
        "sshpass -e ssh -p 22 edge tool",
        "sqoop import --password '' -m 1; sqoop import -P --table t",
        "sqoop import --password $UNSET -m 1",
        "beeline -n etl -p '' -w /p -e A",
        "password=; password=$(cat /etc/p); read -s -p Password: password; mysql -p$password",
        "pass_rate=0.9; token_type=1; tool $pass_rate $token_type",
    ],
)
def test_no_false_alarm_of_a_password(line):
    result = read(line)
    assert "*" not in repr(result)
    assert not result.findings


def test_a_password_that_is_also_a_name_leaves_the_sql_alone():
    assert sql("db=hive\nbeeline -n hive -p hive -e \"select 'hive' from $db.t\"") == [
        "select 'hive' from hive.t"
    ]


def test_a_password_from_the_environment_is_masked():
    assert sql('hive -e "$DB_PASSWORD"', variables={"DB_PASSWORD": "s3cr3t"}) == ["***hidden***"]
