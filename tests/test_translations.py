"""The Chinese is whole and compiled, nothing is left unmarked, and the language changes only words."""

import datetime as dt
import re
import shutil
import subprocess
import sys
import zoneinfo
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

import polib
import pytest
from django import forms
from django.contrib.auth.password_validation import validate_password
from django.template import Context, Template
from django.urls import resolve
from django.utils import translation

from apps.base.fields import MessageField
from lineage import cli
from lineage.messages import CATALOGUES, Message
from tests.demo import corner

ROOT = Path(__file__).parent.parent
FILES = sorted(CATALOGUES.rglob("*.po"))
CHINESE = re.compile(r"[一-鿿]")
MARKS = re.compile(r"\$?\{[^{}]*\}|%\(\w+\)[sd]|%[d%]|</?[a-z]+\b[^>]*>|(?<!\w)--[a-z-]+|TIERLINE_\w+")
NAMES = {"Tierline", "API", "SQL", "DDL", "YAML", "CSV", "NULL", "Hive", "Spark"}  # the same in Chinese

each_catalogue = pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)


def entries(catalogue):
    return {
        (each.msgctxt or "", each.msgid, each.msgid_plural): each.msgstr_plural.get(0, each.msgstr)
        for each in catalogue
    }


@each_catalogue
def test_the_compiled_catalogue_is_up_to_date(file):
    assert entries(polib.mofile(file.with_suffix(".mo"))) == entries(polib.pofile(file)), (
        "run `make messages`"
    )


@each_catalogue
def test_every_string_is_translated(file):
    assert [each.msgid for each in polib.pofile(file) if not each.translated()] == []  # nor fuzzy or obsolete


@each_catalogue
def test_a_translation_keeps_placeholders_markup_and_options(file):
    for (_context, one, many), chinese in entries(polib.pofile(file)).items():
        assert set(MARKS.findall(chinese)) == set(MARKS.findall(many or one)), one


@each_catalogue
def test_chinese_has_its_own_punctuation(file):
    assert [
        text for text in entries(polib.pofile(file)).values() if re.search(r"[一-鿿][,;:?!(]", text)
    ] == []


@pytest.mark.services
def test_the_catalogues_hold_the_strings_of_the_source_and_no_others(tmp_path):
    for name in ["apps", "console", "emulator", "lineage", "quality", "static", "templates"]:
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("vendor"))
    for name in ["Makefile", "manage.py"]:
        shutil.copy(ROOT / name, tmp_path)
    make = ["make", "messages", "--old-file=.venv/installed", f"BIN={Path(sys.executable).parent}"]
    subprocess.run(["env", "-u", "DJANGO_SETTINGS_MODULE", *make], cwd=tmp_path, check=True)
    for file in FILES:
        extracted = polib.pofile(tmp_path / file.relative_to(ROOT))
        assert entries(extracted) == entries(polib.pofile(file)), "run `make messages`"


class Prose(HTMLParser):
    """The text of a page that people read, less its code, and the addresses that it leads to."""

    CODE = {"code", "pre", "kbd", "script", "style", "textarea"}
    READ = {"title", "alt", "placeholder", "aria-label", "hx-confirm"}

    def __init__(self, html):
        super().__init__()
        self.texts, self.links, self.depth = [], [], 0
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.depth += tag in self.CODE
        self.texts += [value for name, value in attrs if name in self.READ and value]
        self.links += [value for name, value in attrs if (tag, name) == ("a", "href") or name == "hx-get"]

    def handle_endtag(self, tag):
        self.depth -= tag in self.CODE

    def handle_data(self, data):
        if not self.depth:
            self.texts.append(data)


def test_no_template_holds_unmarked_english():
    tags = re.compile(r"\{% blocktranslate.*?endblocktranslate %}|\{%.*?%}|\{\{.*?}}|\{#.*?#}", re.DOTALL)
    unmarked = {
        file.name: words
        for file in (ROOT / "templates").rglob("*.html")
        if (
            words := set(re.findall(r"[A-Za-z]{2,}", " ".join(Prose(tags.sub(" ", file.read_text())).texts)))
            - NAMES
        )
    }
    assert unmarked == {}


def pages(client):
    """One page or fragment of each view that links lead to."""
    waiting, seen = ["/"], set()
    while waiting:
        address = waiting.pop(0)
        if (view := resolve(unquote(urlsplit(address).path)).func) in seen:
            continue
        seen.add(view)
        answer = client.get(address, follow=True, headers={"Accept-Language": "zh-CN"})
        if answer["Content-Type"].startswith("text/html"):
            prose = Prose(answer.text)
            waiting += [urljoin(address, link) for link in prose.links if not urlsplit(link).netloc]
            yield address, prose.texts


@pytest.mark.slow
def test_no_page_in_chinese_holds_english(client, db, tmp_path):
    """English is a run of words, or one with a capital, that neither the user nor the translator wrote."""
    corner.build_embedded(tmp_path / "etl")
    client.login(username="admin", password="password")
    written = [file.read_text() for file in (tmp_path / "etl").rglob("*.*")]
    names = [*NAMES, "English", "Spark Thrift Server", *zoneinfo.available_timezones()]
    known = " ".join([*written, corner.RULES, *names, *entries(polib.pofile(FILES[0])).values()])
    english = re.compile(r"\b[A-Za-z][a-z]+(?: [a-z]+\b)+|\b[A-Z][a-z]+\b")
    seen = dict(pages(client))
    found = {
        (address, words) for address in seen for text in seen[address] for words in english.findall(text)
    }
    assert len(seen) > 40
    assert sorted((address, words) for address, words in found if words not in known) == []


@pytest.mark.parametrize(
    ("default", "browser", "language"),
    [
        ("en", "zh-CN,zh;q=0.9,en;q=0.8", "zh-hans"),
        ("en", "zh", "zh-hans"),
        ("en", "zh-TW,en;q=0.8", "zh-hans"),
        ("en", "zh-Hant-HK", "zh-hans"),
        ("en", "fr", "en"),
        ("zh-hans", "fr", "zh-hans"),
        ("zh-hans", "en-GB,zh;q=0.5", "en"),
    ],
)
def test_the_browser_decides_before_the_default(client, db, settings, default, browser, language):
    settings.LANGUAGE_CODE = default
    page = client.get("/login/", headers={"Accept-Language": browser}).text
    assert f'<html lang="{language}"' in page
    assert ("登录" in page, "Log in" in page) == (language != "en", language == "en")


def test_the_switch_beats_the_browser_and_needs_no_login(client, db):
    here = "http://testserver/login/?next=/runs/"
    assert 'value="zh-hans"' in client.get(here).text
    assert client.post("/login/language/", {"language": "zh-hans"}, headers={"Referer": here}).url == here
    page = client.get(here, headers={"Accept-Language": "en"}).text
    assert "登录" in page
    assert ">English<" in page


def test_javascript_gets_its_strings(admin_client):
    script = admin_client.get("/translations.js", headers={"Accept-Language": "zh-CN"}).text
    assert "上游".encode("unicode_escape").decode() in script


def test_dates_and_numbers_stay_as_fields_and_addresses_need_them():
    date = dt.date(2024, 3, 1)
    with translation.override("zh-hans"):
        drawn = Template("{{ date }} {{ number }}").render(Context({"date": date, "number": 1234567.5}))
        assert drawn == "2024-03-01 1234567.5"
        assert 'value="2024-03-01"' in forms.DateInput({"type": "date"}).render("date", date)
        assert forms.DateField().clean("2024年3月1日") == date


def test_djangos_own_gaps_are_filled():
    with translation.override("zh-hans"), pytest.raises(forms.ValidationError) as refusal:
        validate_password("123456")
    assert [bool(CHINESE.search(message)) for message in refusal.value.messages] == [True] * 3


def test_a_stored_message_is_english_and_is_read_in_either_language():
    message = Message(
        "{file}:{line}: {cause}", file="a.sql", line=3, cause=Message("A bracket is never closed.")
    )
    with translation.override("zh-hans"):
        stored = MessageField().get_prep_value(message)
        read = MessageField().from_db_value(stored, None, None)
        assert read.say(translation.gettext) == "a.sql:3: 括号未闭合。"
    assert stored.isascii()
    assert str(read) == "a.sql:3: A bracket is never closed."


@pytest.fixture
def lineage(tmp_path, monkeypatch, capsys):
    (tmp_path / "a.sql").write_text("create table a (x int); insert into table a select x, y from b;")

    def run(language, *options):
        monkeypatch.setenv("TIERLINE_LANGUAGE", language)
        return cli.main([str(tmp_path), "--fail-on", "error", *options]), capsys.readouterr().out

    return run


@pytest.mark.parametrize("language", ["zh", "zh-hans", "zh_CN.UTF-8"])
def test_the_lineage_command_follows_the_default_language(lineage, language):
    assert "插入了 2 个值，但 default.a 需要 1 个" in lineage(language)[1]
    assert not CHINESE.search(lineage("en")[1])


@pytest.mark.parametrize("form", ["tsv", "json"])
def test_what_programs_read_does_not(lineage, form):
    assert lineage("zh", "--format", form) == lineage("en", "--format", form)
