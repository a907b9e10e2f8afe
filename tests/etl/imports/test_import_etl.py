import shutil
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from apps.catalog.models import Table
from apps.etl.models import Edge, Job, Repository
from apps.warehouses.models import Warehouse

pytestmark = pytest.mark.django_db

DDL = """
create table ods_{0} (id string comment '编号') partitioned by (dt string);
create table dwd_{0} (id string) partitioned by (dt string);
"""
SCRIPT = (
    """hive -e "insert overwrite table dwd_{0} partition (dt='$1') select id from ods_{0} where dt='$1'"\n"""
)


def write(folder, subject):
    (folder / "bin").mkdir(parents=True)
    (folder / "ddl.sql").write_text(DDL.format(subject), "gbk")
    (folder / "bin/load.sh").write_text(SCRIPT.format(subject))
    return folder


def import_etl(path, *options):
    call_command("import_etl", str(path), "--database", "shop", *options, stdout=(out := StringIO()))
    return out.getvalue()


def direct_edges():
    return sorted(f"{e.source_column} {e.target_column}" for e in Edge.objects.filter(kind="direct"))


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path / "team/etl", "order")


def test_a_folder_is_imported(folder):
    warehouse = Warehouse.objects.create(name="main", url="embedded://")
    assert "Tables: 2\nJobs: 1 (active: 1, not runnable: 0" in import_etl(folder, "--warehouse", "main")
    assert direct_edges() == ["shop.ods_order.id shop.dwd_order.id"]
    assert Table.objects.get(name="shop.ods_order", warehouse=warehouse).spec.columns[0].comment == "编号"


def test_a_job_whose_table_another_repository_loads_is_listed(folder):
    assert "not active" not in import_etl(folder)
    assert "is not active: Another job loads its tables" in import_etl(folder, "--name", "copy")


def test_a_variable_is_given_its_value(folder):
    (folder / "bin/load.sh").write_text(SCRIPT.format("${SUBJECT}"))
    import_etl(folder, "--var", "SUBJECT=order")
    assert direct_edges() == ["shop.ods_order.id shop.dwd_order.id"]


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_moved_or_cloned_folder_is_the_same_repository(folder, tmp_path, carry):
    import_etl(folder)
    before = list(Job.objects.values_list("pk", "active"))
    carry(folder, tmp_path / "elsewhere")
    import_etl(tmp_path / "elsewhere")
    assert list(Job.objects.values_list("pk", "active")) == before
    assert len(direct_edges()) == 1


def test_another_repository_of_the_same_name_stands_beside_it(folder, tmp_path):
    import_etl(folder)
    import_etl(write(tmp_path / "other/etl", "user"))
    assert [each.name for each in Repository.objects.all()] == ["etl", "etl-2"]
    assert len(direct_edges()) == Job.objects.filter(active=True).count() == 2


@pytest.mark.parametrize(
    ("path", "options", "says"),
    [
        ("no_such", [], "no_such"),
        ("../empty", [], "empty"),
        ("bin", [], "only a part"),
        (".", ["--warehouse", "typo"], "no warehouse typo"),
    ],
)
def test_bad_input_exits_with_2_and_loses_nothing(folder, path, options, says):
    import_etl(folder)
    (folder / "../empty").mkdir()
    with pytest.raises(CommandError, match=says) as error:
        import_etl(folder / path, *options)
    assert error.value.returncode == 2
    assert len(direct_edges()) == Job.objects.filter(active=True).count() == 1
