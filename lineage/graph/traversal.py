"""Breadth-first searches that fetch a whole level at a time, so a stored graph is never loaded whole."""

from collections.abc import Callable, Collection, Hashable, Iterable
from itertools import islice
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)
Key = TypeVar("Key", bound=Hashable)
End = tuple[Key, Key | None]  # a table with one of its columns, or with None for its rows


def distances(
    starts: Iterable[Node],
    step: Callable[[Collection[Node]], Iterable[Node]],
    hops: int | None = None,
    width: int | None = None,
) -> dict[Node, int]:
    """How many hops away each node is, nearest first. A start is at 0, even where a cycle leads back to it.

    `step` gives what is one hop from any of its nodes. Each hop keeps only its first `width` new nodes.
    """
    found = dict.fromkeys(starts, 0)
    frontier = list(found)
    hop = 0
    while frontier and hop != hops:
        hop += 1
        frontier = list(islice((node for node in dict.fromkeys(step(frontier)) if node not in found), width))
        found.update(dict.fromkeys(frontier, hop))
    return found


def spread(
    starts: Iterable[End[Key]],
    uses: Callable[[list[End[Key]]], Iterable[End[Key]]],
    readers: Callable[[list[Key]], Iterable[Key]],
) -> dict[End[Key], int]:
    """Everything that a change at the starts reaches, nearest first, with its distance.

    `uses` gives the columns computed from some columns, and the rows that they decide. Other rows in a
    table can mean other rows in each of its `readers`, whichever columns those take.
    """

    def step(ends: Collection[End[Key]]) -> list[End[Key]]:
        columns = [end for end in ends if end[1] is not None]
        tables = [table for table, column in ends if column is None]
        return [*uses(columns), *((table, None) for table in readers(tables))]

    return distances(starts, step)
