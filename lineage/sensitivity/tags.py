"""From suggestions and stewards' decisions to every column that is sensitive, each with its reason."""

from collections import defaultdict, deque
from collections.abc import Container, Iterable, Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple

from lineage.sensitivity.flows import Flow, Flows
from lineage.sql import paths
from lineage.sql.formulas import digest
from lineage.sql.paths import Path
from lineage.sql.relation import Ref

MAX_PARTS = 100  # a column with more sensitive parts is sensitive as a whole, which also ends any loop


class Verdict(StrEnum):
    SENSITIVE = "sensitive"
    DISMISSED = "dismissed"  # cancels a suggestion, but not sensitivity that a current edge brings
    MASKED = "masked"


class Reason(StrEnum):
    CONFIRMED = "confirmed"
    SUGGESTED = "suggested"
    DERIVED = "derived"
    ORIGIN = "origin"  # a sensitive column was made from it
    UNTRACED = "untraced"  # it is loaded from a table with a sensitive column, and nobody knows how
    RETAINED = "retained"  # earlier code loaded it from a sensitive column


class StewardDecision(NamedTuple):
    verdict: Verdict
    since: int = 0  # the number of the last former flow when it was made
    approved: frozenset[str] = frozenset()  # fingerprints of flows


class ComputedTag(NamedTuple):
    reason: Reason
    through: Ref | None = None  # the next column on the path to where the tag started


class _Arrival(NamedTuple):
    """Sensitive values that reach a column."""

    ref: Ref
    tag: ComputedTag
    part: Path = ()  # where in the column they are. A line of JSON holds other things too
    passing: bool = False  # they came through an earlier version of a view, whose readers stored them
    left: int = 0  # the number of the former edge by which they came


def spread(
    suggested: Iterable[Ref],
    decisions: Mapping[Ref, StewardDecision],
    leaving: Flows,
    arriving: Flows,
    views: Container[str],
) -> dict[Ref, ComputedTag]:
    verdicts = {ref: decision.verdict for ref, decision in decisions.items()}
    guessed = [ref for ref in suggested if verdicts.get(ref) != Verdict.DISMISSED]
    confirmed = [ref for ref, verdict in verdicts.items() if verdict == Verdict.SENSITIVE]
    spreader = _Spreader(decisions, leaving, arriving, views)
    spreader.forwards(_Arrival(ref, ComputedTag(Reason.CONFIRMED)) for ref in confirmed)
    spreader.forwards(_Arrival(ref, ComputedTag(Reason.SUGGESTED)) for ref in guessed)
    spreader.forwards(list(spreader.origins([*confirmed, *guessed])))
    return spreader.tags


class _Parts:
    """The sensitive parts of each column."""

    def __init__(self) -> None:
        self.held: dict[object, set[Path]] = defaultdict(set)

    def add(self, column: object, part: Path) -> Path | None:
        """The part as it was added, or None if it lies within one that is already there."""
        held = self.held[column]
        if any(part[:length] in held for length in range(len(part) + 1)):
            return None
        held.add(part := part if len(held) < MAX_PARTS else ())
        return part


class _Spreader:
    def __init__(
        self, decisions: Mapping[Ref, StewardDecision], leaving: Flows, arriving: Flows, views: Container[str]
    ) -> None:
        self.decisions, self.leaving, self.arriving, self.views = decisions, leaving, arriving, views
        self.tags: dict[Ref, ComputedTag] = {}
        self.parts = _Parts()

    def forwards(self, seeds: Iterable[_Arrival]) -> None:
        """Breadth first, so that each way is a shortest one."""
        pending, tables = deque(seeds), set()
        while pending:
            ref, tag, part, passing, left = arrival = pending.popleft()
            if tag.reason != Reason.ORIGIN and self._cleared(ref, tag, left):
                continue
            if not passing:
                self._note(ref, tag)
            if (new := self.parts.add((ref, passing), part)) is None:
                continue
            flows = self.leaving.at(ref, (each.ref for each in pending))
            if (ref.table, passing) not in tables:
                tables.add((ref.table, passing))
                flows = flows + self.leaving.at(Ref(ref.table), (Ref(each.ref.table) for each in pending))
            for flow in flows:
                pending += self._along(flow, arrival._replace(part=new))

    def _along(self, flow: Flow, arrival: _Arrival) -> Iterator[_Arrival]:
        earlier = flow.former or arrival.passing
        reason = Reason.RETAINED if earlier else Reason.DERIVED if flow.source.column else Reason.UNTRACED
        passing = earlier and flow.target.table in self.views
        through = arrival.tag.through if arrival.passing else arrival.ref  # such a view has no tag to follow
        left = flow.number if flow.former and flow.source.column else arrival.left if arrival.passing else 0
        for taken in _taken(flow):
            if (part := paths.within(taken, arrival.part)) is not None:
                yield _Arrival(flow.target, ComputedTag(reason, through), part, passing, left)

    def _note(self, ref: Ref, tag: ComputedTag) -> None:
        held = self.tags.setdefault(ref, tag)
        if tag.reason not in (Reason.DERIVED, Reason.UNTRACED) or not tag.through or tag.through == ref:
            return
        if held.reason == Reason.RETAINED and self.tags[tag.through].through != ref:
            self.tags[ref] = tag  # a reason from the current code is preferred
        elif tag.reason == Reason.DERIVED and not held.through:
            self.tags[ref] = held._replace(through=tag.through)  # keep the column's own reason

    def origins(self, refs: list[Ref]) -> Iterator[_Arrival]:
        """The parts of columns upstream that must hold these values, although nothing else says so."""
        pending: deque[tuple[Ref, Path]] = deque((ref, ()) for ref in refs)
        seen = _Parts()
        for ref in refs:
            seen.add(ref, ())
        while pending:
            ref, part = pending.popleft()
            flows = self.arriving.at(ref, (each for each, _part in pending))
            for flow, taken in self._suppliers(ref, [flow for flow in flows if flow.source.column]):
                if not self._excused(flow) and (new := seen.add(flow.source, taken + part)) is not None:
                    pending.append((flow.source, new))
                    yield _Arrival(flow.source, ComputedTag(Reason.ORIGIN, ref), new)

    def _excused(self, flow: Flow) -> bool:
        """Whether a steward cleared its source. Dismissing a raw line does not cover fields taken later."""
        decision = self.decisions.get(flow.source)
        if not decision or decision.verdict == Verdict.SENSITIVE:
            return False
        is_new = flow.takes_apart and not flow.fingerprints <= decision.approved
        return decision.verdict == Verdict.MASKED or not is_new

    def _suppliers(self, ref: Ref, flows: list[Flow]) -> Iterator[tuple[Flow, Path]]:
        """Of what a sensitive column is computed from, the parts that may have brought its values."""
        explained = {flow.digest for flow in flows if flow.digest and self._accounts_for(flow.source, ref)}
        valued = {flow.digest for flow in flows if any(not paths.has(p, paths.TEST) for p in _taken(flow))}
        for flow in flows:
            for taken in _taken(flow):
                if paths.has(taken, paths.TEST) and flow.digest in valued:
                    continue
                # As `id` is in `concat(phone, id)` and in `nvl(name, id)`.
                is_beside = not flow.copied and all(step[0] in (paths.MIX, paths.TEST) for step in taken)
                if not (is_beside and flow.digest in explained):
                    yield flow, taken

    def _accounts_for(self, source: Ref, ref: Ref) -> bool:
        tag = self.tags.get(source)
        is_decided = source in self.decisions and self.decisions[source].verdict != Verdict.DISMISSED
        return bool(tag and source != ref and tag.through != ref) or is_decided

    def _cleared(self, ref: Ref, tag: ComputedTag, left: int) -> bool:
        if not (decision := self.decisions.get(ref)):
            return False
        # An edge that left after a dismissal was in the code at that time, and was not ended by it.
        is_known = tag.reason == Reason.DERIVED or left > decision.since
        return decision.verdict == Verdict.MASKED or (decision.verdict == Verdict.DISMISSED and not is_known)


def _taken(flow: Flow) -> tuple[Path, ...]:
    """The parts of its source that a flow takes. One with no SQL, such as a manual edge, takes it all."""
    return flow.paths or ((() if flow.copied else (paths.FUNCTION + digest(*flow.target),)),)
