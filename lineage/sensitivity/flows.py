"""The column edges along which sensitive values spread, from the current code and from earlier code."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from lineage.sql.formulas import digest
from lineage.sql.paths import Path, is_part
from lineage.sql.relation import Ref


class Flow(NamedTuple):
    source: Ref  # has no column if the load is untraced: any column may then reach the target
    target: Ref
    digest: str = ""  # as in `Edge`
    paths: tuple[Path, ...] = ()
    copied: bool = False
    expression: str = ""
    number: int = 0  # the number of its edge; later edges have higher numbers
    former: bool = False  # no longer in the code, though the rows that it loaded remain

    @property
    def takes_apart(self) -> bool:
        """Whether it takes a field of its source, as from a raw line."""
        return any(map(is_part, self.paths))

    @property
    def fingerprints(self) -> set[str]:
        """What a steward approves, one for each formula."""
        return {digest(*self.source, *self.target, each) for each in self.digest.split() or [""]}


class Flows:
    """A cache of the flows that arrive at, or leave, each column. It fetches many columns at once."""

    def __init__(self, fetch: Callable[[Collection[Ref]], Iterable[Flow]], end: str) -> None:
        self.fetch, self.end = fetch, end
        self.known: dict[Ref, list[Flow]] = {}

    def at(self, ref: Ref, soon: Iterable[Ref] = ()) -> list[Flow]:
        """The column's flows. Those of the columns in `soon` are fetched with them."""
        if ref not in self.known:
            wanted: dict[Ref, list[Flow]] = {each: [] for each in (ref, *soon) if each not in self.known}
            for flow in self.fetch(wanted):
                wanted.get(getattr(flow, self.end), []).append(flow)
            self.known |= wanted
        return self.known[ref]


def upstream(
    refs: Iterable[Ref], arriving: Flows, follow: Callable[[Flow], bool] = lambda flow: not flow.former
) -> Iterator[Flow]:
    """Every flow on the way to these columns, nearest first."""
    level = list(refs)
    seen = set(level)
    while level:
        flows = [flow for ref in level for flow in arriving.at(ref, level) if follow(flow)]
        yield from flows
        level = [
            ref for ref in dict.fromkeys(flow.source for flow in flows) if ref.column and ref not in seen
        ]
        seen.update(level)


def approve(ref: Ref, arriving: Flows, leaving: Flows) -> list[str]:
    """The fingerprints of everything that computes the column now, and of the fields taken from it."""
    flows = [*upstream([ref], arriving), *(flow for flow in leaving.at(ref) if flow.takes_apart)]
    return sorted({each for flow in flows for each in flow.fingerprints})


def unapproved(ref: Ref, approved: set[str], since: int, arriving: Flows) -> Flow | None:
    """The nearest flow to the column that was not approved, even if it has left the code again.

    Former flows numbered up to `since` had left before the approval.
    """
    flows = upstream([ref], arriving, lambda flow: not flow.former or flow.number > since)
    return next((flow for flow in flows if not flow.fingerprints <= approved), None)
