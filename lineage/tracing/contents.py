"""What a scratch table holds at one point in its script, so that edges can pass through it."""

from collections.abc import Mapping
from functools import reduce

from lineage.sql.relation import GAP, Field, Relation, either

Spec = Mapping[str, str | None]  # as in `Target.partition`


class Contents:
    def __init__(self) -> None:
        self._parts: dict[frozenset[tuple[str, str | None]], Relation] = {}  # by their fixed partition keys

    def add(self, partition: Spec, relation: Relation) -> None:
        part = frozenset(key for key in partition.items() if key[1] is not None)
        self._parts[part] = _both(self._parts[part], relation) if part in self._parts else relation

    def remove(self, partition: Spec) -> None:
        """Only what is certain to go: a dynamic key or a range may leave any partition in place."""
        named = set(partition.items())
        self._parts = {part: held for part, held in self._parts.items() if not named <= part}

    def rename(self, names: Mapping[str, str]) -> None:
        for part, held in self._parts.items():
            fields = [each.renamed(names.get(each.name, each.name), each.site) for each in held.fields]
            self._parts[part] = Relation(fields, held.conditions)

    def relation(self, columns: list[str]) -> Relation:
        """`columns` is empty where they are not known."""
        held = reduce(_both, self._parts.values()) if self._parts else Relation([Field(GAP, {})])
        if not columns:
            return held
        return Relation([held.by_name.get(name) or Field(name, {}) for name in columns], held.conditions)


def _both(held: Relation, more: Relation) -> Relation:
    fields = dict(held.by_name)
    for each in more.fields:
        fields[each.name] = either(fields[each.name], each) if each.name in fields else each
    return Relation(list(fields.values()), held.conditions | more.conditions)
