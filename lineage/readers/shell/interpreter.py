"""Follows one path through a script's statements."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Self

from tree_sitter import Node

from lineage.messages import Message
from lineage.readers.shell import builtins, clients, commands, conditions, limits
from lineage.readers.shell.arithmetic import calculate
from lineage.readers.shell.expansion import Expander
from lineage.readers.shell.reading import Path
from lineage.readers.shell.scanner import parse
from lineage.readers.shell.state import Leave
from lineage.readers.shell.syntax import Argument, Arithmetic, Program, Redirect, Substitution, Test, Word
from lineage.readers.shell.values import EMPTY, DependsOnDateError, UnknowableError, join
from lineage.sql.source import Source

_DECLARATIONS = ("local", "export", "declare", "typeset", "readonly")
_QUIET = re.compile(r"-[A-Za-z]{0,3}q[A-Za-z]{0,3}|--quiet")


class Shell(Expander):
    def run_text(self, text: Source) -> None:
        text = text if text.origins else self.made(text.text)
        if not (program := self.reading.programs.get(text)):
            self.reading.spend(len(text.text) // 100)
            program = self.reading.programs[text] = parse(text)
        self._run_program(program)

    def _run_program(self, program: Program) -> None:
        if place := program.error():
            message = Message(
                "Bash cannot read the script at {file}:{line}. Correct the error that bash -n shows in it.",
                file=place[0],
                line=place[1],
            )
            # With no client in it, the file is more likely someone's notes than a broken job.
            severity = "warning" if clients.MENTION.search(self.reading.text(self.script).text) else "info"
            self.report("shell_syntax", severity, message, place)
            self.path.doubt = message
        self.run(program, program.root)

    def capture(self, program: Program) -> Source:
        place = self.path.place
        with self.subshell() as child:
            child.output, child.strict = [], False
            if len(program.tokens) == 1 and isinstance(only := program.tokens[0], Redirect):
                return self.content(self.text(only.target).text)  # $(< file)
            child._run_program(program)
        self.path.place = place
        return join(child.output)

    @contextmanager
    def subshell(self) -> Iterator[Self]:
        child = self.fork()
        with suppress(Leave):
            yield child
        child.finish()
        self.status = child.status

    def finish(self) -> None:
        """Runs the trap on EXIT. Commands are taken to succeed, so SQL in any other is only reported."""
        action, self.on_exit = self.on_exit, EMPTY
        handlers, self.on_trouble = self.on_trouble, {}
        for handler, place in handlers.items():
            if self._would_send_sql(handler, guess=False) or self._would_send_sql(handler, guess=True):
                message = Message("The SQL that is sent through {command} is not read.", command="trap")
                self.report("shell_unread", "info", message, place)
        if action.text:
            status = self.status
            with suppress(Leave), self.nested():
                self.run_text(action)
                self.status = status

    def _would_send_sql(self, handler: Source, guess: bool) -> bool:
        trial = self.fork()
        trial.path = Path({}, guess, written=dict(self.path.written), depth=self.path.depth)
        trial.input, trial.output, trial.status, trial.strict = [EMPTY], [], 1, False
        with suppress(Leave, UnknowableError):
            trial.run_text(handler)
        return bool(trial.path.clients)

    def call(self, function: str, arguments: list[Source]) -> None:
        saved = self.arguments, self.hidden, self.conversions
        self.arguments, self.hidden = arguments, {}
        try:
            with self.until_return():
                self.run(*self.functions[function])
        finally:
            self.restore(self.hidden)
            self.arguments, self.hidden, self.conversions = saved

    @contextmanager
    def until_return(self) -> Iterator[None]:
        try:
            yield
        except Leave as leave:
            if leave.command == "exit":
                raise

    @contextmanager
    def _tested(self, asking: bool = False) -> Iterator[None]:
        """A context in which a failing command does not end the script, even after `set -e`."""
        saved = self.strict, self.asking
        self.strict, self.asking = False, self.asking or asking
        try:
            yield
        finally:
            self.strict, self.asking = saved

    def _stop_on_failure(self) -> None:
        if self.strict and not (self.status is None and self.path.filtered) and not self.succeeded():
            raise Leave("exit", 0)

    def run(self, program: Program, node: Node) -> None:
        if node.type == "command":
            self.path.filtered = False
            self._command(program, node)
            self.variables.pop("PIPESTATUS", None)
            self._stop_on_failure()
            return
        with self.nested():
            if node.type in _BLOCKS:
                with self._redirected(program.redirects.get(node.end_byte, [])):
                    _BLOCKS[node.type](self, program, node)
            else:
                _CONNECTIVES.get(node.type, Shell._sequence)(self, program, node)

    def _sequence(self, program: Program, node: Node) -> None:
        self._each(program, node.named_children)

    def _each(self, program: Program, nodes: Iterable[Node]) -> None:
        for node in nodes:
            self.run(program, node)

    def _subshell(self, program: Program, node: Node) -> None:
        with self.subshell() as child:
            child._sequence(program, node)
        self._stop_on_failure()

    def _list(self, program: Program, node: Node) -> None:
        rest = []
        while node.type == "list":  # a long chain nests to the left
            rest.append((node.children[1].type, node.children[-1]))
            node = node.children[0]
        with self._tested():
            self.run(program, node)
            for connective, right in reversed(rest[1:]):
                if self.succeeded() == (connective == "&&"):
                    self.run(program, right)
        connective, last = rest[0]
        if self.succeeded() == (connective == "&&"):
            self.run(program, last)

    def _negation(self, program: Program, node: Node) -> None:
        with self._tested():
            self._sequence(program, node)
        self.status = int(self.succeeded())

    def _pipeline(self, program: Program, node: Node) -> None:
        stages, flowing = node.named_children, self.input
        negated = stages[0].type == "negated_command"  # the `!` is meant for the whole pipeline
        statuses, queries = [], len(self.path.clients)
        for stage in stages:
            with self.subshell() as child:
                child.input, child.output = flowing, self.output if stage == stages[-1] else []
                child.strict &= len(self.path.clients) == queries or stage.type != "command"
                child._each(program, stage.named_children if stage.type == "negated_command" else [stage])
            flowing = [EMPTY if stage == stages[-1] else join(child.output)]
            statuses.append(child.status)
        self.variables["PIPESTATUS"] = {
            str(n): self.unknown("PIPESTATUS") if status is None else self.made(str(status))
            for n, status in enumerate(statuses)
        }
        # `grep -q` asks something of a query's result. Any other filter only tidies what is printed.
        words = (program.tokens[number] for number in program.numbers(node))
        asks = any(isinstance(word, Argument) and _QUIET.fullmatch(word.raw) for word in words)
        self.path.filtered = len(self.path.clients) > queries and not asks
        if self.pipefail:
            self.status = next((status for status in reversed(statuses) if status != 0), 0)
        if negated:
            self.status = int(self.succeeded())
        else:
            self._stop_on_failure()

    def _function(self, program: Program, node: Node) -> None:
        name, body = node.named_children[0], node.named_children[-1]
        self.functions[self.text(program.word(name)).text] = program, body
        self.status = 0

    def _if(self, program: Program, node: Node) -> None:
        clauses = [child for child in node.named_children if child.type in ("elif_clause", "else_clause")]
        for clause in (node, *clauses):
            then = next((child.start_byte for child in clause.children if child.type == "then"), 0)
            statements = [child for child in clause.named_children if child not in clauses]
            with self._tested(asking=True):
                self._each(program, (child for child in statements if child.start_byte < then))
            if not then or self.succeeded():
                self._each(program, (child for child in statements if child.start_byte > then))
                return
        self.status = 0

    def _case(self, program: Program, node: Node) -> None:
        self._visit(program, node.named_children[0])
        subject = self.text(program.word(node.named_children[0])).text
        falling, self.status = False, 0
        for item in node.named_children[1:]:
            patterns = item.children_by_field_name("value")
            self._visit(program, patterns[0] if patterns else item)
            globs = (self.glob(program.word(pattern)) for pattern in patterns)
            if falling or any(conditions.matches(self, subject, glob, self.any_case) for glob in globs):
                self._each(program, (child for child in item.named_children if child not in patterns))
                falling = item.children[-1].type == ";&"
                if item.children[-1].type not in (";&", ";;&"):
                    return

    def _for(self, program: Program, node: Node) -> None:
        variable, *values, body = node.named_children
        numbers = self._visit(program, variable)
        if numbers and isinstance(header := program.tokens[numbers[0]], Arithmetic):
            self._repeat(program, body, self._counting(header.expression))
            return
        listed = any(child.type == "in" for child in node.children)
        self.reading.asks_for_arguments |= not listed
        items = [item for value in values for item in self.fields(program.word(value))]
        name = self.text(program.word(variable)).text
        self._repeat(program, body, self._items(name, items if listed else self.arguments))

    def _items(self, name: str, items: list[Source]) -> Iterator[None]:
        place = self.path.place
        for item in items:
            self.path.place = place
            if self.symbols.kind(item.text) not in ("output", "value") or not self.guess("empty list"):
                self.set(name, item)
                yield

    def _counting(self, header: Word) -> Iterator[None]:
        def clause(index: int) -> str:
            return [*self.text(header).text.split(";"), "", ""][index].strip() or "1"

        self._calculate(clause(0))
        for _ in self._while_true(lambda: self._calculate(clause(1))):
            yield
            self._calculate(clause(2))

    def _while(self, program: Program, node: Node) -> None:
        *condition, body = node.named_children

        def test() -> None:
            with self._tested(asking=True):
                self._each(program, condition)
            self.status = int(self.succeeded() == (node.children[0].type == "until"))

        self._repeat(program, body, self._while_true(test))

    def _while_true(self, test: Callable[[], None]) -> Iterator[None]:
        """A guessed condition never changes, so a loop that depends on one ends after one round."""
        while True:
            before = self.path.guesses, dict(self.variables)
            test()
            if not self.succeeded():
                return
            guessed = self.path.guesses > before[0]
            yield
            if guessed or (self.path.guesses > before[0] and self.variables == before[1]):
                return

    def _repeat(self, program: Program, body: Node, rounds: Iterator[None]) -> None:
        for _ in rounds:
            self._visit(program, body)
            try:
                self._sequence(program, body)
            except Leave as leave:
                if leave.command in ("exit", "return"):
                    raise
                if leave.number > 1:
                    raise Leave(leave.command, leave.number - 1) from None
                if leave.command == "break":
                    break
        self.status = 0

    def _calculate(self, expression: str) -> None:
        try:
            self.status = int(not calculate(self, expression))
        except DependsOnDateError:
            self.status = int(not self.decide(expression, lambda: bool(calculate(self, expression))))
        except UnknowableError:
            self.status = None

    def _visit(self, program: Program, node: Node) -> list[int]:
        """Counts a command against the limit, and notes its file and line."""
        if numbers := program.numbers(node):
            self.path.place = program.places[numbers[0]]
        self.path.commands += 1
        limits.check_count(self.path.commands)
        self.reading.spend(1 + len(numbers) // 20)
        return numbers

    def _command(self, program: Program, node: Node) -> None:
        tokens = [program.tokens[number] for number in self._visit(program, node)]
        match tokens:
            case [Test() as test, *_]:
                self.status = int(not conditions.double_bracket_test(self, test))
            case [Arithmetic(expression), *_]:
                self._calculate(self.text(expression).text)
            case _:
                arguments = [token for token in tokens if isinstance(token, Argument)]
                self._simple(arguments, [token for token in tokens if isinstance(token, Redirect)])

    def _simple(self, arguments: list[Argument], redirects: list[Redirect]) -> None:
        assignments = []
        while arguments and (assignment := arguments[0].assignment):
            assignments.append(assignment)
            del arguments[0]
        if arguments and arguments[0].raw in _DECLARATIONS:
            builtins.declare(self, arguments[0].raw, arguments[1:])
            return
        words: list[Source] = []
        for argument in arguments:
            words += [argument.fixed] if argument.fixed else self.fields(argument.word)
        if not assignments and not redirects and words:
            commands.run(self, words)
            return
        saved = {each.name: self.variables.get(each.name) for each in assignments if words}
        for each in assignments:
            self.assign(each)
        if not words and not any(
            isinstance(part, Substitution) for each in assignments for part in each.value
        ):
            self.status = 0
        if not words and not redirects:
            return
        lent = saved.keys() - self.exported
        self.exported = self.exported.union(lent)
        with self._redirected(redirects):
            if words:
                commands.run(self, words)
            redirected = self.input
        if len(words) == 1 and words[0].text == "exec":
            self.input = redirected
        self.exported = self.exported.difference(lent)
        self.restore(saved)

    @contextmanager
    def _redirected(self, redirects: list[Redirect]) -> Iterator[None]:
        saved, file = (self.input, self.output), None
        for redirect in redirects:
            target, operator = self.text(redirect.target), redirect.operator
            if operator.startswith("<<"):
                self.input = [join([target, Source("\n")]) if operator == "<<<" else target]
            elif operator == "<" and redirect.descriptor not in ("", "0"):
                self.descriptors = self.descriptors | {redirect.descriptor: [self.content(target.text)]}
            elif operator == "<":
                self.input = [self.content(target.text)]
            elif operator == "<&" and not redirect.descriptor:
                self.input = self.descriptors.get(target.text) or [self.unknown("input")]
            elif redirect.descriptor in ("", "1") and ">" in operator:
                if (operator, target.text) == (">&", "1") or target.text == "/dev/stdout":
                    continue
                self.output = []
                file = None if operator == ">&" else (target.text, operator.endswith(">>"))
        try:
            yield
        finally:
            output = self.output
            self.input, self.output = saved
            if file:
                self.write(file[0], join(output), append=file[1])


_BLOCKS = {
    "compound_statement": Shell._sequence,
    "subshell": Shell._subshell,
    "if_statement": Shell._if,
    "case_statement": Shell._case,
    "for_statement": Shell._for,
    "while_statement": Shell._while,
}
_CONNECTIVES = {
    "list": Shell._list,
    "negated_command": Shell._negation,
    "pipeline": Shell._pipeline,
    "function_definition": Shell._function,
}
