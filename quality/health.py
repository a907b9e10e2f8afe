"""The health score: the share of checks that passed, in each dimension of quality."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from statistics import fmean

from quality.kinds import KINDS

TIMELINESS = "timeliness"
DIMENSIONS = ("completeness", "uniqueness", "validity", "consistency", TIMELINESS)
DIMENSION_OF = {name: kind.dimension for name, kind in KINDS.items()}

Check = tuple[str, bool | None]  # a dimension, and whether a check of it passed. None if not evaluated


@dataclass(frozen=True, slots=True)
class Health:
    """Scores are from 0 to 100. What was not checked has none."""

    score: float | None = None
    dimensions: dict[str, float] = field(default_factory=dict)
    unevaluated: int = 0  # the rules that the score says nothing of


def of_table(checks: Collection[Check]) -> Health:
    """Each dimension counts the same, so that many easy rules of one kind cannot hide another's failure."""
    dimensions = _means((dimension, 100.0 * passed) for dimension, passed in checks if passed is not None)
    judged = dimensions.keys() - {TIMELINESS}  # arriving on time says nothing of the rows
    unevaluated = sum(passed is None for _, passed in checks)
    return Health(fmean(dimensions.values()) if judged else None, dimensions, unevaluated)


def of_layer(tables: Collection[Health]) -> Health:
    scores = [table.score for table in tables if table.score is not None]
    dimensions = _means(pair for table in tables for pair in table.dimensions.items())
    return Health(fmean(scores) if scores else None, dimensions, sum(table.unevaluated for table in tables))


def _means(values: Iterable[tuple[str, float]]) -> dict[str, float]:
    grouped = defaultdict(list)
    for dimension, value in values:
        grouped[dimension].append(value)
    return {dimension: fmean(each) for dimension, each in grouped.items()}
