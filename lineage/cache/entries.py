"""A step's result, with the questions that it asked of its context and the digests of the answers."""

import io
import pickle
from collections.abc import Callable, Hashable
from dataclasses import fields, is_dataclass
from functools import cache, partial
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from lineage.cache.fingerprints import fingerprint
from lineage.messages import InputError

T = TypeVar("T")
Question = tuple[str, tuple[Hashable, ...]]  # a method's name, and its arguments


class Answers(dict[Question, bytes]):
    """The digest of each of a context's answers, for as long as the context does not change."""

    def __init__(self, context: object) -> None:
        self.context = context

    def __missing__(self, question: Question) -> bytes:
        try:
            answer = getattr(self.context, question[0])(*question[1])
        except InputError as error:
            answer = error.message
        self[question] = fingerprint(answer)
        return self[question]


class Entry(NamedTuple):
    asked: tuple[tuple[Question, bytes], ...]
    pickled: bytes
    storable: bool = True

    def holds(self, answers: Answers) -> bool:
        """It stops at the first other answer, so it asks nothing that the step itself would not ask."""
        return all(answers[question] == digest for question, digest in self.asked)

    def result(self) -> Any:
        """A new copy, which the caller may alter."""
        return pickle.loads(self.pickled)


def make(function: Callable[..., T], context: object, task: tuple) -> tuple[T, Entry]:
    recorder = _Recorder(context)
    result = function(recorder, *task)
    data = pickled(result)
    # A failure may have a passing cause, such as a lack of memory.
    storable = not getattr(result, "passwords", None) and b"read_failed" not in data
    return result, Entry(tuple(recorder.asked), data, storable)


class _Recorder:
    """Stands in for a context. It offers only methods, so a step can learn nothing that is not noted."""

    def __init__(self, context: object) -> None:
        self._context = context
        self.asked: dict[tuple[Question, bytes], None] = {}

    def __getattr__(self, method: str) -> Callable[..., object]:
        return partial(self._ask, method)

    def __contains__(self, item: Hashable) -> object:
        return self._ask("__contains__", item)

    def _ask(self, method: str, *arguments: Hashable) -> object:
        try:
            answer = getattr(self._context, method)(*arguments)
        except InputError as error:
            self.asked[(method, arguments), fingerprint(error.message)] = None
            raise
        self.asked[(method, arguments), fingerprint(answer)] = None
        return answer


def pickled(value: object) -> bytes:
    _Pickler(buffer := io.BytesIO()).dump(value)
    return buffer.getvalue()


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """A frozen dataclass loads three times as fast through its constructor."""
        arguments = _arguments_of(type(value))  # type: ignore[arg-type]
        return (type(value), arguments(value)) if arguments else NotImplemented


@cache
def _arguments_of(kind: Any) -> Callable[[object], tuple] | None:
    if is_dataclass(kind) and kind.__dataclass_params__.frozen and kind.__dataclass_params__.init:  # type: ignore[union-attr]
        names = [each.name for each in fields(kind)]
        if len(names) > 1 and tuple(names) == kind.__match_args__:  # type: ignore[union-attr]
            return attrgetter(*names)
    return None
