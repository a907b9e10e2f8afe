"""The results of the slow steps of a reading, worked out on every core and kept for the next reading.

A step is a plain function. Its first argument is its `context`, such as the repository's files, of which
it needs only a little. A result is used only for equal arguments, and only if the context still gives the
same answers. So a result from the disk or from another process is just what calling the function would give.

blanks         where a result's passwords were
entries        a result, with what its function asked of the context
fingerprints   the digest of a value
pool           the processes that work results out
store          the file that keeps them
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, Self, TypeVar

from lineage.cache import entries
from lineage.cache.entries import Answers, Entry
from lineage.cache.fingerprints import fingerprint
from lineage.cache.pool import Pool, usable_cores
from lineage.cache.store import Store

T = TypeVar("T")

_current: ContextVar["Cache | None"] = ContextVar("cache", default=None)


class Cache:
    """Serves the readings in its `with` block. Outside one, each step is simply called."""

    def __init__(self, store: Store | None = None, cores: int | None = None) -> None:
        self.store = store
        self.pool = Pool(cores or usable_cores())
        self.made: dict[bytes, Entry] = {}
        self.shared: dict[Hashable, Any] = {}

    def __enter__(self) -> Self:
        self._token = _current.set(self)
        return self

    def __exit__(self, *raised: object) -> None:
        _current.reset(self._token)
        self.pool.close()
        self.shared.clear()
        if self.store:
            self.store.save({key: entry for key, entry in self.made.items() if entry.storable})

    def results(
        self,
        function: Callable[..., T],
        context: object,
        tasks: Sequence[tuple],
        groups: Iterable[str],
        changing: bool,
    ) -> Iterator[T]:
        keys = [fingerprint((function.__module__, function.__qualname__, task)) for task in tasks]
        found = {key: self.made.get(key) or (self.store.get(key) if self.store else None) for key in keys}
        answers = Answers(context)
        missing = {
            key: (group, task)
            for key, group, task in zip(keys, groups, tasks, strict=False)
            if not ((entry := found[key]) and (changing or entry.holds(answers)))
        }
        self.pool.submit(function, context, missing)
        for key, task in zip(keys, tasks, strict=True):
            answers = Answers(context) if changing else answers
            if entry := self.pool.take(key):
                self.made[key] = found[key] = entry
            if (entry := found[key]) and entry.holds(answers):
                yield entry.result(context)
            elif self.store:
                result, self.made[key] = entries.make(function, context, task)
                found[key] = self.made[key]
                yield result
            else:
                yield function(context, *task)


def each(
    function: Callable[..., T],
    context: object,
    tasks: Sequence[tuple],
    groups: Iterable[str] = (),
    changing: bool = False,
) -> Iterator[T]:
    """`function(context, *task)` for each task, in order.

    With a name in `groups` for each task they may run side by side; equal names go to the same process.
    Set `changing` if the caller alters the context between two results.
    """
    if cache := _current.get():
        return cache.results(function, context, tasks, groups, changing)
    return (function(context, *task) for task in tasks)


def call(function: Callable[..., T], context: object, *task: object) -> T:
    return next(each(function, context, [task]))


def shared(function: Callable[..., T], *arguments: Hashable) -> T:
    """For what several steps need and none alters, and is too large to keep: each process makes it once."""
    if not (cache := _current.get()):
        return function(*arguments)
    if (key := (function, arguments)) not in cache.shared:
        cache.shared[key] = function(*arguments)
    return cache.shared[key]
