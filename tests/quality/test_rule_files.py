from pathlib import Path

import pytest

from lineage.messages import InputError
from quality import rule_files

SAMPLE = (Path(__file__).parent / "rules.yaml").read_text("utf-8")
HEAD = "table: shop.t\nrules:\n"


def read(data):
    documents = rule_files.read("r.yaml", data.encode() if isinstance(data, str) else data)
    return [(each.table, each.date_column, [rule for rule, _ in each.rules]) for each in documents]


def test_a_file_round_trips():
    tables = read(SAMPLE)
    assert [len(rules) for _, _, rules in tables] == [5, 4]
    assert tables[0][2][1].bounds == {"percent": {"max": 0.5}}
    assert read(rule_files.write(tables)) == tables


@pytest.mark.parametrize(
    "data",
    [
        SAMPLE.encode("gbk"),
        SAMPLE.replace("\n", "\r\n").encode("utf-8-sig"),
        f"---\n{SAMPLE}---\n",
        SAMPLE.replace("shop.dwd_order", "SHOP.DWD_Order").replace("[user_id]", "USER_ID"),
        SAMPLE.replace("kind: nulls", "Kind: NULLS").replace("{max: 0}", "{MAX: 0.0}").replace("1000", "1e3"),
    ],
    ids=["gbk", "bom and crlf", "empty documents", "names", "keys and numbers"],
)
def test_other_spellings_read_the_same(data):
    assert read(data) == read(SAMPLE)


def test_scalars_are_not_reinterpreted():
    tables = read(HEAD + "- {name: 2024-03-01, kind: nulls, columns: [no, 010], count: {max: 010}}")
    rule = tables[0][2][0]
    assert (rule.name, rule.columns, rule.bounds) == ("2024-03-01", ["no", "010"], {"count": {"max": 10}})
    assert read(rule_files.write(tables)) == tables


def test_a_rule_can_build_on_another():
    text = (
        HEAD + "- &a {name: a, kind: nulls, columns: [x], count: {max: 0}}\n- {<<: *a, name: b, columns: [y]}"
    )
    second = read(text)[0][2][1]
    assert (second.name, second.columns, second.bounds) == ("b", ["y"], {"count": {"max": 0}})


@pytest.mark.parametrize(
    ("text", "report"),
    [
        (HEAD + "- name: a\n  kind: row_count\n  cuont: {min: 1}", "r.yaml:5: Unknown key cuont"),
        (HEAD + "- name: a\n  kind: row_count\n  count: {least: 1}", "r.yaml:5: Unknown key least"),
        (HEAD + "- name: a\n  kind: row_count\n  must: x", "r.yaml:5: Unknown key must"),
        (HEAD + "- name: a\n  kind: rows", "r.yaml:4: Unknown kind “rows”"),
        (HEAD + "- name: a", "r.yaml:3: This rule needs a kind"),
        (HEAD + "- name: a\n  kind: row_count", "r.yaml:3: A rule needs at least one bound"),
        (HEAD + "- {kind: row_count, count: {min: 1}}", "r.yaml:3: This rule needs a value for name"),
        (HEAD + "- {name: a, kind: nulls, columns: [], count: {min: 1}}", "a value for columns"),
        (HEAD + "- {name: a, kind: row_count, learned: false}", "at least one bound"),
        (HEAD + "- {name: a, kind: cross_sum, columns: [a, b], other: u, learned: on}", "of one column"),
        (
            HEAD + "- {name: a, kind: references, columns: a, other: u, other_columns: a b, learned: on}",
            "as many",
        ),
        (HEAD + "- {name: a, kind: row_count, count: 5}", "A bound is written as"),
        (HEAD + "- {name: a, kind: row_count, count: {min: 2, max: 1}}", "min is above max"),
        (HEAD + "- {name: a, kind: row_count, count: {min: .nan}}", ".nan is not a number"),
        (HEAD + "- {name: a, kind: row_count, count: {min: 1,000}}", "without commas"),
        (HEAD + "- {name: a, kind: row_count, count: {min: 1}, blocking: maybe}", "true or false"),
        (HEAD + "- name: a\n  name: b", "r.yaml:4: The key name is given twice"),
        (HEAD + "- name: a\n  where: !deleted x", "r.yaml:4: Put quotes"),
        (HEAD + "- name: a\n\tkind: nulls", "r.yaml:4: This line has a tab"),
        ("table:\xa0shop.t\nrules: []", "r.yaml:1: This line has a tab, or an odd space or colon (U+00A0)"),
        (HEAD + "- name: a\n  kind：nulls\n  where: x", "r.yaml:4: This line has a tab, or an odd space"),
        (HEAD + "- {name: a", "r.yaml:3: This is not YAML"),
        ("# nothing\n", "r.yaml has no rules"),
        (HEAD + "- volume", "r.yaml:2: rules is a list"),
        (HEAD + "  []\nowner: x", "r.yaml:4: Unknown key owner"),
        ("table: a b\nrules: []", "r.yaml:1: a b is not a name"),
        ("- 1", "r.yaml:1: A document has"),
        ("a: 1\n\0", "r.yaml:2: This is not text"),
        ("a: &a [*a]", "nests more than"),
        ("a: " + "[" * 2000, "nests more than"),
        (
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 50}]\n" for n in range(6)),
            "aliases expand",
        ),
        ("#" * (rule_files.MAX_BYTES + 1), "larger than 2 MB"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_is_reported_where_it_stands(text, report):
    with pytest.raises(InputError) as refusal:
        read(text)
    assert report in str(refusal.value)
