"""The dependencies between unfinished runs, traced back to the run that keeps the others waiting."""

from collections import defaultdict

from apps.runs.models import Dependency, Run

# Of several roots, the one that is least likely to clear by itself is shown.
URGENCY = {Run.State.WAITING.value: 0, Run.State.RUNNING.value: 1, Run.State.HELD.value: 2}


class DependencyGraph:
    """Read in two queries. Runs are identified by id, and a run depends only on lower ids."""

    def __init__(self) -> None:
        runs = Run.objects.unfinished().order_by()
        self.states: dict[int, str] = {}
        self.incidents: dict[int, int] = {}
        for number, state, incident in runs.values_list("pk", "state", "incident"):
            self.states[number] = state
            if incident:
                self.incidents[number] = incident
        self.earlier: dict[int, list[int]] = defaultdict(list)
        dependencies = Dependency.objects.filter(
            run__state=Run.State.WAITING, earlier__state__in=Run.UNFINISHED
        )
        for number, earlier in dependencies.order_by("earlier_id").values_list("run", "earlier"):
            if earlier in self.states:  # or its plan began between the two queries
                self.earlier[number].append(earlier)
        self._via = self._ways_to_roots()

    def chain(self, number: int) -> list[int]:
        """The path from this run's dependency to a run that has no unfinished dependency."""
        found = []
        while number in self._via:
            number = self._via[number]
            found.append(number)
        return found

    def incident_behind(self, number: int, others: dict[int, int]) -> int | None:
        """The incident that explains the wait, if every path upstream meets one.

        `others` gives further incidents, by run.
        """
        found, seen, to_visit = None, {number}, [number]
        while to_visit:
            each = to_visit.pop()
            if incident := self.incidents.get(each) or others.get(each):
                found = incident
            elif earlier := self.earlier.get(each):
                to_visit += set(earlier) - seen
                seen.update(earlier)
            else:
                return None
        return found

    def _ways_to_roots(self) -> dict[int, int]:
        urgency = {number: URGENCY[state] for number, state in self.states.items()}
        via = {}
        for number in sorted(self.earlier):
            via[number] = max(self.earlier[number], key=urgency.__getitem__)
            urgency[number] = urgency[via[number]]
        return via
