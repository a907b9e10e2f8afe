"""Reads a script given as text, and runs the same text through bash to compare."""

import os
import subprocess
from datetime import date

from lineage import periods
from lineage.files import Files
from lineage.readers.shell import read_script

DAY = date(2024, 3, 31)
RECORDER = """#!/bin/bash
case $1 in
  -e) printf %s "$2" ;;
  -f) cat "$2" ;;
  *) cat ;;
esac >> "$RECORD"
printf '\\0' >> "$RECORD"
"""


def read(text, others=None, variables=None, arguments=None):
    return read_script("load.sh", Files.of({"load.sh": text, **(others or {})}), variables or {}, arguments)


def sql(text, others=None, **options):
    return [call.sql.text for call in read(text, others, **options).calls]


def codes(script):
    return [finding.code for finding in script.findings]


def assert_same_as_bash(folder, text, others=None, day=DAY):
    for name, content in {"load.sh": text, "bin/hive": RECORDER, "record": "", **(others or {})}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
        (folder / name).chmod(0o755)
    environment = {
        "PATH": f"{folder}/bin:{os.environ['PATH']}",
        "RECORD": str(folder / "record"),
        "TMPDIR": str(folder),
        "LC_ALL": "C.UTF-8",
        "TZ": "UTC",
    }
    command = ["bash", "load.sh", str(day)]
    subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, timeout=60, check=False)
    sent = [each for each in (folder / "record").read_text().split("\0") if each.strip()]
    calls = read(text, others, arguments=[periods.DATE]).calls
    assert sent
    got = [periods.render(call.sql.text, day) for call in calls]
    assert got == sent, f"{got} but bash sent {sent}"
    assert not any(call.doubt for call in calls)
