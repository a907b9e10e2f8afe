"""What a session must know before it sends a statement: whether it writes, returns rows or is a setting."""

import re

COMMENTS = r"(?:\s|--[^\n]*\n|/\*.*?\*/|(?!))*+"
QUERY = re.compile(
    COMMENTS + r"(?:select|show|desc|describe|explain|(?:with|from)(?!.*\binsert\b))\b", re.I | re.S
)
COMMAND = re.compile(
    COMMENTS + r"(?:set|reset|use|refresh|add|dfs\s+-(?:ls|test)|create\s+temporary\s+(?:function|macro))\b",
    re.I | re.S,
)
SET = re.compile(COMMENTS + r"set\s+(?:hiveconf:)?([^\s=:]+)\s*=(.*)", re.I | re.S)
# Settings for where and how fast a query runs, how its files are packed, and what a terminal shows.
CHANGE_NO_ROWS = re.compile(
    r"hive\.(?:cli|session\.silent|query\.name|exec\.(?:parallel|reducers|compress|mode\.local|max)|merge"
    r"|auto\.convert|mapjoin|smalltable|vectorized|stats|cbo|tez|spark|llap|map\.aggr|optimize\.(?:sort|skew))\b.*"
    r"|(?:mapred|mapreduce|tez|yarn|spark)\..*(?:\bname|queue|queuename|priority|tags|memory|memoryoverhead"
    r"|\bmb|cores|instances|java\.opts|\btasks|\bmaps|\breduces|speculative|timeout|\bsplit|compress"
    r"|compression|\bjvm|\bsort|shuffle|grouping|dynamicallocation|ubertask)\b.*"
    r"|io\.(?:sort\..*|file\.buffer\.size)|dfs\.(?:replication|block\.?size)|(?:parquet|orc)\.compress(?:ion)?",
    re.I,
)


def is_query(sql: str) -> bool:
    return bool(QUERY.match(sql))


def writes(sql: str) -> bool:
    """Whether it may change a table."""
    return not (is_query(sql) or COMMAND.match(sql))


def setting_in(sql: str) -> tuple[str, str] | None:
    """The key and value, if it sets one. Variables are not settings."""
    return (found[1], found[2].strip()) if (found := SET.match(sql)) else None


def may_change_rows(key: str) -> bool:
    return not CHANGE_NO_ROWS.fullmatch(key)
