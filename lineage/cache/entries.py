"""A step's result, with the questions that it asked of its context and the digests of the answers."""

import io
import pickle
from collections.abc import Callable, Collection, Hashable
from dataclasses import fields, is_dataclass
from functools import cache, partial
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from lineage.cache.blanks import Blank, blanked, filled
from lineage.cache.fingerprints import fingerprint
from lineage.messages import InputError

T = TypeVar("T")
Question = tuple[str, tuple[Hashable, ...]]  # a method's name, and its arguments


def _answer(context: object, question: Question) -> Any:
    return getattr(context, question[0])(*question[1])


class Answers(dict[Question, bytes]):
    """The digest of each of a context's answers, for as long as the context does not change."""

    def __init__(self, context: object) -> None:
        self.context = context

    def __missing__(self, question: Question) -> bytes:
        try:
            answer = _answer(self.context, question)
        except InputError as error:
            answer = error.message
        self[question] = fingerprint(answer)
        return self[question]


class Entry(NamedTuple):
    asked: tuple[tuple[Question, bytes], ...]
    pickled: bytes
    blanks: tuple[Blank[Question], ...] = ()
    storable: bool = True

    def holds(self, answers: Answers) -> bool:
        """It stops at the first other answer, so it asks nothing that the step itself would not ask."""
        return all(answers[question] == digest for question, digest in self.asked)

    def result(self, context: object) -> Any:
        """A new copy, which the caller may alter. The entry must hold for the context."""
        return pickle.loads(filled(self.pickled, self.blanks, partial(_answer, context)))


def make(function: Callable[..., T], context: object, task: tuple) -> tuple[T, Entry]:
    recorder = _Recorder(context)
    result = function(recorder, *task)
    asked, data = tuple(recorder.asked), pickled(result)
    passwords = getattr(result, "passwords", ())
    # A failure may have a passing cause, such as a lack of memory.
    unfit = b"read_failed" in data or _shows(passwords, result, [question for question, _ in asked])
    if not unfit and (kept := blanked(data, passwords, recorder.texts)):
        return result, Entry(asked, *kept)
    return result, Entry(asked, data, storable=False)


def _shows(passwords: Collection[str], *values: object) -> bool:
    """Whether one is outside the fields that `repr` hides. A blank for a user's name would give it away."""
    shown = repr(values) if passwords else ""
    return any(each in shown or repr(each)[1:-1] in shown for each in passwords)


class _Recorder:
    """Stands in for a context. It offers only methods, so a step can learn nothing that is not noted."""

    def __init__(self, context: object) -> None:
        self._context = context
        self.asked: dict[tuple[Question, bytes], None] = {}
        self.texts: dict[Question, str] = {}

    def __getattr__(self, method: str) -> Callable[..., object]:
        return partial(self._ask, method)

    def __contains__(self, item: Hashable) -> object:
        return self._ask("__contains__", item)

    def _ask(self, method: str, *arguments: Hashable) -> object:
        question = method, arguments
        try:
            answer = _answer(self._context, question)
        except InputError as error:
            self.asked[question, fingerprint(error.message)] = None
            raise
        self.asked[question, fingerprint(answer)] = None
        if isinstance(answer, str):
            self.texts[question] = answer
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
