"""What a table is in a dimensional model, going by its name and how it is written."""

import re
from collections.abc import Collection
from enum import StrEnum

from lineage import periods
from lineage.messages import Message
from lineage.model import Job, Mode, Write


class Loading(StrEnum):
    """What a table's job does to it each day."""

    ADDED = "added"  # adds the date's rows
    PICTURED = "pictured"  # fills the date's partition from sources that are copied whole
    REPLACED = "replaced"
    MERGED = "merged"  # rewrites its own earlier rows


HELPER = r"(^|[._])(tmp|temp|bak|backup)[0-9]*([._]|$)"  # also used as a regex in database queries

# Each shape, with the words in a name or comment that state it. The first match decides.
_SAID = [
    ("zipper", r"_(zip|zipper|chain|scd2?)$", r"拉链|zipper"),
    ("accumulating", r"_(acc|accum|accumulating)(_snapshot)?$", r"累[积计]型?快照|accumulating snapshot"),
    ("periodic", r"_(snap|snapshot)$", r"周期型?快照|periodic snapshot"),
    ("transaction", r"_(txn|trans)$", r"事务型?事实|transaction fact"),
]
_VALIDITY = [
    re.compile(r"(^|_)((start|begin|eff|effective)_(date|dt|day)|(valid|effective)_from)$"),
    re.compile(r"(^|_)((end|exp|expiry|expire|expiration)_(date|dt|day)|(valid|effective)_to)$"),
]
_SQOOP_FOLDER = re.compile(r"--(?:target-dir|warehouse-dir|hive-partition-value)[\s=]+\S+")
_SQOOP_IMPORT = re.compile(r"sqoop\S*\s+import\b|sqoop-import\b")


def copies_whole(command: str) -> bool:
    """Whether an import surely takes every row each day: a Sqoop command with no date in what it selects."""
    selecting = _SQOOP_FOLDER.sub("", command)
    narrowed = periods.PLACEHOLDER.search(selecting) or re.search(
        r"--incremental|\$\{|now\(|cur(rent_)?date", selecting
    )
    return bool(_SQOOP_IMPORT.search(command)) and not narrowed


def loading_of(job: Job, write: Write, whole: Collection[str]) -> Loading:
    """`whole` names the tables that get a full copy of their source each day."""
    if write.mode.dated:
        pictured = job.reads and all(read.table in whole for read in job.reads)
        return Loading.PICTURED if pictured else Loading.ADDED
    if write.mode is Mode.SNAPSHOT:
        return Loading.REPLACED
    return Loading.MERGED if any(read.table == write.table for read in job.reads) else Loading.ADDED


def shape_of(
    name: str, layer: str, comment: str, columns: Collection[str], loading: str
) -> tuple[str, Message]:
    """The shape of `database.table`, and why."""
    if re.search(HELPER, name):
        return "other", Message("Its name says that it is a helper table.")
    words = set(re.split(r"[._]", name))
    dimension = layer == "DIM" or bool(words & {"dim", "dimension"}) or "维度表" in comment
    fact = bool(words & {"fact", "fct"}) or "事实表" in comment
    for shape, in_name, in_comment in _SAID:
        said = re.search(in_name, name) or re.search(in_comment, comment, re.I)
        if said and (shape == "zipper" or not (dimension or layer in ("ODS", "ADS"))):
            return shape, Message("Its name or comment says “{word}”.", word=said[0].lstrip("_"))
    if layer in ("ODS", "ADS"):
        return "other", Message("Tables in {layer} are not modelled as facts or dimensions.", layer=layer)
    period = [next(filter(end.search, columns), "") for end in _VALIDITY]
    rewritten = loading == Loading.MERGED or words & {"his", "hist", "history"}
    if all(period) and rewritten and not fact and layer not in ("DWS", "DWT"):
        return "zipper", Message(
            "It keeps each row's history, from {start} to {end}.", start=period[0], end=period[1]
        )
    if dimension:
        return "dimension", Message("Its name, layer or comment says that it is a dimension.")
    if layer in ("DWS", "DWT"):
        return "periodic", Message("{layer} holds summaries as of each date.", layer=layer)
    if fact or layer == "DWD":
        return _fact(name, loading)
    return "other", Message("Neither its name nor its layer says what it is.")


def _fact(name: str, loading: str) -> tuple[str, Message]:
    if loading == Loading.MERGED:
        return "accumulating", Message("Its job updates its earlier rows as they move on.")
    if whole := re.search(r"_(full|df)$", name):
        return "periodic", Message("Its name or comment says “{word}”.", word=whole[1])
    if part := re.search(r"_(inc|di)$", name):
        return "transaction", Message("Its name or comment says “{word}”.", word=part[1])
    if loading == Loading.PICTURED:
        return "periodic", Message("Each date's partition is a full copy of its sources.")
    if loading == Loading.REPLACED:
        return "periodic", Message("Its job replaces all its rows each day.")
    if loading == Loading.ADDED:
        return "transaction", Message("Its job adds each date's rows, and leaves earlier ones alone.")
    return "transaction", Message("It is a detail table, and no job here shows how it is written.")
