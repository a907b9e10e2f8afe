"""How a table is stored in the warehouse, and how HiveQL names its partitions."""

import contextlib
import enum
from collections.abc import Mapping, Sequence
from urllib.parse import unquote

from apps.warehouses.hive import descriptions
from apps.warehouses.session import Session, SqlError
from lineage.model import Column
from lineage.sql.literals import literal
from lineage.sql.names import quoted, quoted_name

Partition = Mapping[str, str]

DATABASE = "tierline_checkpoints"
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class TableKind(enum.StrEnum):
    """Servers empty and overwrite each of these in a different way."""

    MANAGED = "managed"
    EXTERNAL = "external"
    TRANSACTIONAL = "transactional"
    OTHER = "other"  # its rows are kept by a storage handler or a Spark data source, such as Iceberg


def try_to_set(session: Session, setting: str) -> None:
    """Ignore a refusal: authorization may refuse a setting that this server does not need."""
    with contextlib.suppress(SqlError):
        session.execute(f"set {setting}")


def details(session: Session, table: str, partition: Partition | None = None) -> dict[str, str]:
    sql = f"describe formatted {quoted_name(table)}{clause(partition or {})}"
    return descriptions.details(session.execute(sql))


def kind_of(session: Session, table: str) -> TableKind:
    facts = details(session, table)
    if "storage_handler" in facts or facts.get("Provider", "hive") != "hive":
        return TableKind.OTHER
    if facts.get("transactional", "").lower() == "true":
        return TableKind.TRANSACTIONAL
    return (
        TableKind.EXTERNAL
        if "EXTERNAL" in facts.get("Table Type", facts.get("Type", ""))
        else TableKind.MANAGED
    )


def location_of(session: Session, table: str, partition: Partition | None = None) -> str:
    return details(session, table, partition).get("Location", "")


def own_location(session: Session, table: str, partition: Partition) -> str:
    """The partition's folder, unless it is the one that `add partition` would choose."""
    if is_null(partition):  # Hive refuses to add the NULL partition by name
        return ""
    location = location_of(session, table, partition)
    names = [f"{key}={value}" for key, value in partition.items()]
    usual = "/".join([unquote(location_of(session, table)).rstrip("/"), *names])
    return "" if unquote(location) == usual else location


def clause(partition: Partition) -> str:
    values = ", ".join(f"{quoted(key)} = {literal(value)}" for key, value in partition.items())
    return f" partition ({values})" if partition else ""


def where(static_partitions: Sequence[Partition]) -> str:
    """A WHERE clause for the rows in any of these partitions. With none, it is empty."""
    return (
        f" where {' or '.join(map(condition, static_partitions))}"
        if static_partitions and all(static_partitions)
        else ""
    )


def condition(partition: Partition) -> str:
    def equals(key: str, value: str) -> str:
        if value != NULL_PARTITION:
            return f"{quoted(key)} = {literal(value)}"
        # Hive reads that partition's key as this text if the key is a string, and otherwise as NULL.
        return f"coalesce(cast({quoted(key)} as string), {literal(value)}) = {literal(value)}"

    return " and ".join(equals(*each) for each in partition.items()) or "1 = 1"


def is_null(partition: Partition) -> bool:
    return NULL_PARTITION in partition.values()


def keys_of(columns: list[Column]) -> list[str]:
    return [column.name for column in columns if column.is_partition]
