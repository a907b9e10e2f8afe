import stat
import zipfile

import pytest

from lineage.files import archive
from lineage.messages import InputError
from tests.etl.browsing import zipped


def link(name):
    entry = zipfile.ZipInfo(name)
    entry.external_attr = stat.S_IFLNK << 16
    return entry


@pytest.mark.parametrize("encoding", ["gbk", "utf-8"])
def test_names_are_read_in_the_encoding_they_were_written_in(encoding):
    name = "数仓\\脚本/订单.sql".encode(encoding)
    data = zipped({"x" * len(name): "select 1"}).replace(b"x" * len(name), name)
    assert archive.unpack(data).read("脚本/订单.sql") == "select 1"


def test_wrappers_and_the_leavings_of_macos_are_left_out():
    names = ["etl-main/", "etl-main/bin/a.sh", "etl-main/._b.sql", "__MACOSX/etl-main/._a.sh", ".DS_Store"]
    assert list(archive.unpack(zipped(dict.fromkeys(names, "")))) == ["bin/a.sh"]


def test_a_link_reaches_only_files_in_the_zip(tmp_path):
    (tmp_path / "own.sql").write_text("outside")
    data = zipped({"a.sql": "inside", link("b.sql"): "a.sql", link("c.sql"): str(tmp_path / "own.sql")})
    files = archive.unpack(data)
    assert {path: files.read(path) for path in files} == {"a.sql": "inside", "b.sql": "inside"}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"Rar!", "not a zip"),
        (zipped({"a.sql": "select 1"}, zipfile.ZIP_STORED).replace(b"select", b"delete"), "damaged"),
        (zipped({"a/../../b.sql": ""}), "outside"),
        (zipped({"/b.sql": ""}), "outside"),
        (zipped({"a/" * 41 + "b.sql": ""}), "40 deep"),
        (zipped({"a.sql": " " * 1_000_001}), "expands to more than 1 MB"),
        (zipped(dict.fromkeys("abcd", "")), "more than 3 files"),
        (zipped({"a.sql": ""}, zipfile.ZIP_BZIP2), "compression"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_their_cause(monkeypatch, data, cause):
    monkeypatch.setattr(archive, "MAX_EXPANDED_MB", 1)
    monkeypatch.setattr(archive, "MAX_ENTRIES", 3)
    with pytest.raises(InputError, match=cause):
        archive.unpack(data)
