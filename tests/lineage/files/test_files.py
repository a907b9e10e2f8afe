import pytest

from lineage.files import Files, decode
from lineage.messages import InputError
from lineage.repository import read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "gb18030"])
def test_decode(encoding):
    assert decode("-- 订单明细\r\nselect 1".encode(encoding)) == "-- 订单明细\nselect 1"


def test_a_folder_is_not_left(tmp_path):
    root = tmp_path / "etl"
    (root / ".git").mkdir(parents=True)
    for path in (root / ".git/config", root / "a.sql", tmp_path / "outside.sql"):
        path.write_text("x")
    (root / "file.sql").symlink_to(tmp_path / "outside.sql")
    (root / "folder").symlink_to(tmp_path)
    files = Files.at(root)
    assert list(files) == list(Files.at(root / "a.sql")) == ["a.sql"]
    assert files.read("a.sql") == "x"
    with pytest.raises(InputError):
        files.read("../outside.sql")


def test_a_missing_folder_is_bad_input(tmp_path):
    with pytest.raises(InputError, match="no file or folder"):
        Files.at(tmp_path / "gone")


@pytest.mark.parametrize(
    ("written", "near", "found"),
    [
        ("/opt/etl/dwd/a.sql", "ods/run.sh", "dwd/a.sql"),
        ("/opt/etl/a.sql", "ods/run.sh", "ods/a.sql"),
        ("../dwd/a.sql", "ods/run.sh", "dwd/a.sql"),
        ("/opt/etl/a.sql", "run.sh", None),
        ("b.sql", "ods/run.sh", None),
    ],
)
def test_find(written, near, found):
    assert Files.of({"ods/a.sql": "", "dwd/a.sql": ""}).find(written, near) == found


@pytest.mark.parametrize("name", ["a.sql", "a.sh", "a.flow", "a.job"])
def test_utf_16_is_named_as_the_cause(name, tmp_path):
    (tmp_path / name).write_text("create table t (a int)", "utf-16")
    [finding] = read(tmp_path).findings
    assert str(finding.message) == f"{name} is in UTF-16. Save it as UTF-8."


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_a_datax_job_in_utf_16_is_reported_and_other_json_is_not(encoding, tmp_path):
    (tmp_path / "a.json").write_text('\ufeff{"job": {"content": []}}', encoding)
    (tmp_path / "b.json").write_text('\ufeff{"name": "b"}', encoding)
    assert [str(each.message) for each in read(tmp_path).findings] == [
        "a.json is in UTF-16. Save it as UTF-8."
    ]
