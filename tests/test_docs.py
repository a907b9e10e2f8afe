import re
from pathlib import Path

import polib
import pytest

ROOT = Path(__file__).parent.parent


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


@pytest.mark.parametrize(("name", "side"), [("walkthrough.md", "msgid"), ("walkthrough.zh.md", "msgstr")])
def test_the_walkthrough_names_only_what_the_console_shows(name, side):
    shown = {
        getattr(each, side) for each in polib.pofile(ROOT / "lineage/locale/zh_Hans/LC_MESSAGES/django.po")
    }
    bold = re.findall(r"\*\*(.+?)\*\*", (ROOT / "docs" / name).read_text(), re.S)
    named = {label for each in bold for label in " ".join(each.split()).split(" → ")}
    assert named
    assert named - shown == set()
