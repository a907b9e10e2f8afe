"""Regular expressions must match alike on every Python that Tierline supports."""

import re
from pathlib import Path

from apps.warehouses.statements import COMMENTS

ROOT = Path(__file__).parent.parent
UNGUARDED = re.compile(r"(?<!\|\(\?!\))\)(?:[*+?]|\{[\d,]+\})\+")


def test_a_possessive_group_ends_with_a_branch_that_never_matches():
    """Debian 12's Python 3.11.2 keeps what a group's failed last try has read. `|(?!)` gives that back."""
    assert [
        f"{file.relative_to(ROOT)}: {line.strip()}"
        for package in ("apps", "console", "emulator", "lineage", "quality")
        for file in (ROOT / package).rglob("*.py")
        for line in file.read_text().splitlines()
        if UNGUARDED.search(line)
    ] == []


def test_a_comment_that_never_ends_is_no_comment():
    assert re.match(COMMENTS, " /* a select")[0] == " "
