"""Makes one Script of a script's merged paths, with placeholders and without passwords."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from lineage.files import passwords
from lineage.messages import Message
from lineage.model import Finding
from lineage.readers.interface import TOP, CommandLine, Invocation, Process, Script
from lineage.readers.shell import file_tests
from lineage.readers.shell.events import Event, key_of, merge, numbered, session_of, size
from lineage.readers.shell.reading import Path, RawCommand, ShellReading
from lineage.readers.shell.secrets import Secrets
from lineage.readers.shell.symbols import Digit, Unknown
from lineage.readers.sql_clock import on_schedule
from lineage.sql import unknowns
from lineage.sql.source import Call, Source
from lineage.triggers import Trigger

_UNREAD = ("shell_unread", "missing_file")
_EMPTY_LIST = re.compile(r"(?:\bselect|,)\s+(?:,|from\b)|\(\s+[,)]", re.IGNORECASE)
_FIRST_LOAD = re.compile(r"-*(?:first|init\w*)", re.IGNORECASE)
# What bash would still expand: a home folder, or a pattern for local files. The cluster expands its own.
_EXPANDED = re.compile(r"~.*|[\w./${}:%-]*\*\S*")

Explored = tuple[Sequence[str], list[Path]]  # the arguments, and the paths that they lead to


@dataclass(frozen=True, slots=True)
class Launch:
    """A scheduler's start of one of the repository's scripts."""

    path: str
    arguments: tuple[str, ...]
    variables: tuple[tuple[str, str], ...] = ()
    trigger: Trigger | None = None
    doubt: Message | None = None  # as in `Call`
    noted: bool = False  # only a comment or a README tells of it
    elsewhere: bool = False  # it is started as another user, or on another machine


def assemble(reading: ShellReading, script: str, invocations: list[Explored]) -> Script:
    return assemble_with_launches(reading, script, invocations)[0]


def assemble_with_launches(
    reading: ShellReading, script: str, invocations: list[Explored]
) -> tuple[Script, list[Launch]]:
    assembly = _Assembly(reading, script, Secrets())
    for arguments, paths in _in_order(invocations):
        assembly.add(arguments, paths)
    if assembly.secrets.known:  # start again: a password may have been used before it was recognised
        assembly = _Assembly(reading, script, assembly.secrets)
        for arguments, paths in _in_order(invocations):
            assembly.add(arguments, paths)
    return assembly.finish(), assembly.launches


def _in_order(invocations: list[Explored]) -> list[Explored]:
    """A call belongs to the first arm that makes it, which should be the one that runs every day.

    `all` also has the order in which the other arms are meant to run. What it leaves out is loaded once.
    """
    has_all = any("all" in arguments for arguments, _ in invocations)

    def rank(invocation: Explored) -> tuple[bool, bool, int]:
        arguments, paths = invocation
        first_load = any(_FIRST_LOAD.fullmatch(argument) for argument in arguments)
        return "all" not in arguments, first_load != has_all, -max(map(size, paths))

    return sorted(invocations, key=rank)


class _Assembly:
    def __init__(self, reading: ShellReading, script: str, secrets: Secrets) -> None:
        self.reading = reading
        self.name = script
        self.script = Script()
        self.secrets = secrets
        self.seen: set[Hashable] = set()
        self.events: dict[Hashable, Call | CommandLine] = {}
        self.calls: list[Call] = []  # as they were found, with their symbols
        self.launches: list[Launch] = []

    def add(self, arguments: Sequence[str], paths: list[Path]) -> None:
        spelled = self._words([Source(argument) for argument in arguments])
        for path in paths:
            self.script.findings += path.findings
            if path.cut_short:
                self.script.findings.append(Finding("shell_limit", "warning", *path.place, path.cut_short))
            for command in path.clients:
                self._client(command)
        earlier = list(self.calls)
        merged = self._without_empty_lists(merge(paths, self.reading.trigger))
        for each in (each for each in merged if each.key not in self.events):
            event = each.what
            if isinstance(event, RawCommand):
                self._command(event, spelled, each.trigger)
                self.events[each.key] = self.script.commands[-1]
                if event.launches:
                    self._launch(self.script.commands.pop(), event, each.doubt)
            elif any(_is_part(event, whole) for whole in earlier):
                sql = self.secrets.mask(self.reading.symbols.spell(event.sql))
                self.events[each.key] = replace(event, sql=sql, trigger=each.trigger)
            else:
                doubt = event.doubt or each.doubt
                self._call(replace(event, arguments=spelled, trigger=each.trigger, doubt=doubt))
                self.events[each.key] = self.script.calls[-1]
        own = [each for each in merged if not (isinstance(each.what, RawCommand) and each.what.launches)]
        self.script.invocations.append(self._invocation(spelled, paths, own))

    def _without_empty_lists(self, merged: list[Event]) -> list[Event]:
        """A loop that collects columns finds none on some path. The others show the SQL that is meant."""

        def known(call: Call) -> Hashable:
            text = unknowns.PATTERN.sub("", self.reading.symbols.spell(Source(call.sql.text)).text)
            return call.file, call.line, re.sub(r"[\s,]", "", text)

        calls = {each.key: each.what for each in merged if isinstance(each.what, Call) and each.doubt}
        empty = {key for key, call in calls.items() if _EMPTY_LIST.search(call.sql.text)}
        whole = {known(call) for key, call in calls.items() if key not in empty} if empty else set()
        return [each for each in merged if not (each.key in empty and known(calls[each.key]) in whole)]

    def _invocation(self, arguments: tuple[str, ...], paths: list[Path], merged: list[Event]) -> Invocation:
        symbols, found = self.reading.symbols, Invocation(self.name, arguments)
        unread = any(each.code in _UNREAD for path in paths for each in path.findings)
        found.complete = not (unread or any(path.cut_short or path.doubt for path in paths))
        separable = found.complete and not any(path.needs_shell for path in paths)
        decides = any(file == self.name for path in paths for (file, _), _ in path.answers)
        found.delegates = separable and not (decides or any(path.shares_state for path in paths))
        on_each_path = [numbered(path) for path in paths]
        for key, raw, doubt in ((each.key, each.what, each.doubt) for each in merged):
            event = self.events[key]
            if isinstance(raw, RawCommand) and isinstance(event, CommandLine):
                text = "".join(word.text for word in raw.words)
                others = (each[key] for each in on_each_path if key in each)
                if separable and not doubt and all(_starts_alike(raw, other) for other in others):
                    event = self._with_process(event, raw)
            else:
                text = raw.sql.text + "".join(raw.variables.values()) if isinstance(raw, Call) else ""
            found.wall_clock |= any(isinstance(s, Digit) and s.from_clock for s in symbols.within(text))
            found.events.append(event)
        given = {"argument"} if any(path.sources_unknown for path in paths) else {"argument", "unset"}
        markers = (unknowns.marker(each.name) for each in symbols.unknowns if each.kind not in given)
        found.computed = {"date", *unknowns.names_in("".join(markers))}
        return found

    def _with_process(self, command: CommandLine, raw: RawCommand) -> CommandLine:
        """The command with how to start it, if all of that is known."""
        symbols = self.reading.symbols

        def placed(text: str) -> str:
            return text.replace(unknowns.marker("repository"), TOP)

        def real(value: Source) -> str:
            text = placed(symbols.with_passwords(value))
            return command.trigger.simplified(text) if command.trigger else text

        words = tuple(map(real, (*raw.wrappers, *raw.words)))
        environment = {name: real(value) for name, value in raw.environment}
        folder = placed(symbols.spell(Source(raw.folder)).text)
        text = " ".join([*words, folder, *environment.values()])
        local = words[:1] if {"-rm", "-rmr", "-mv", "-cp", "--export-dir"} & set(words) else (folder, *words)
        if (
            not folder
            or unknowns.names_in(text)
            or passwords.MASK in text
            or any(map(_EXPANDED.fullmatch, local))
        ):
            return command
        hidden = {
            name: passwords.MASK if passwords.names_secret(name) else placed(self._words([value])[0])
            for name, value in raw.environment
        }
        masked = Process(tuple(map(placed, (*self._words(raw.wrappers), *command.words))), folder, hidden)
        return replace(command, strict=raw.strict, masked=masked, real=Process(words, folder, environment))

    def finish(self) -> Script:
        for file, text in self.reading.texts.items():
            if text in self.reading.programs or file in self.reading.modules or file == self.name:
                self.secrets.note(text)
                self.script.used.add(file)
        self.script.used.discard(self.name)
        self.script.passwords = {password for password, *_ in self.secrets.known}
        self.script.passwords |= {each.password for each in self.reading.symbols.unknowns if each.password}
        texts = [source.text for source in self.reading.texts.values()]
        given = [each for each in self.script.passwords if not any(each in text for text in texts)]
        for invocation in self.script.invocations:
            invocation.takes_password = any(each in " ".join(invocation.arguments) for each in given)
        self.script.findings = list(
            dict.fromkeys(self.script.findings + self.reading.findings + self.secrets.findings)
        )
        return self.script

    def _command(self, command: RawCommand, arguments: tuple[str, ...], trigger: Trigger | None) -> None:
        words, position = self._words(command.words), len(self.script.calls)
        words = tuple(map(trigger.simplified, words)) if trigger else words
        content = command.content and self.secrets.mask(self.reading.symbols.spell(command.content))
        self.script.commands.append(
            CommandLine(words, *command.place, position, arguments, content, trigger, written=command.words)
        )

    def _launch(self, command: CommandLine, raw: RawCommand, doubt: Message | None) -> None:
        path, *arguments = command.words
        simplified = command.trigger.simplified if command.trigger else str
        variables = tuple((name, simplified(self._text(value.text))) for name, value in raw.environment)
        trigger = command.trigger and replace(command.trigger, outer=None)  # the script only runs then
        elsewhere = not raw.folder or any(word.text == "sudo" for word in raw.wrappers)
        self.launches.append(Launch(path, tuple(arguments), variables, trigger, doubt, elsewhere=elsewhere))

    def _client(self, command: RawCommand) -> None:
        if (key := key_of(command)) not in self.seen:
            self.seen.add(key)
            self._words([word for word in command.words if "\n" not in word.text])

    def _call(self, call: Call) -> None:
        self.calls.append(call)
        self.script.used.update(origin.file for origin in call.sql.origins)
        symbols = self.reading.symbols.within(call.sql.text + "".join(call.variables.values()))
        guessed = not (self.reading.scheduled or self.reading.hourly)
        if guessed and any(isinstance(symbol, Digit) and symbol.from_clock for symbol in symbols):
            message = Message(
                "This SQL takes its date from the wall clock, and nothing says when it runs. Tierline "
                "assumes that it runs on T+{days}, where T is the date being loaded. If it does not, add "
                "its crontab line, or pass the date as an argument.",
                days=self.reading.today,
            )
            self.script.findings.append(Finding("wall_clock", "info", call.file, call.line, message))
        variables = {
            self._text(name): passwords.MASK if passwords.names_secret(name) else self._text(value)
            for name, value in call.variables.items()
        }
        sql = call.sql if call.sql.origins else Source.at(call.sql.text, call.file, call.line)
        sql = self.secrets.mask(self.reading.symbols.spell(sql))
        if call.trigger:
            sql = on_schedule(sql, call.trigger)
            variables = {name: call.trigger.simplified(value) for name, value in variables.items()}
        markers = [each for each in self.reading.awaited if each.endswith("/_SUCCESS")]
        loaded = file_tests.loaded_paths([call]) if markers else ()
        call.awaits_marker = any(file_tests.is_test_for(each, path) for path in loaded for each in markers)
        computed = (each for each in symbols if isinstance(each, Unknown) and each.is_computed)
        call.computed = frozenset(unknowns.names_in("".join(unknowns.marker(each.name) for each in computed)))
        database = self._text(call.database)
        self.script.calls.append(
            replace(call, sql=sql, script=self.name, database=database, variables=variables)
        )

    def _text(self, text: str) -> str:
        if any(text == password for password, *_ in self.secrets.known if not password.isalpha()):
            return passwords.MASK  # a plain word is more likely the database of the same name
        return passwords.mask(self.reading.symbols.spell(Source(text)).text)

    def _words(self, words: Sequence[Source]) -> tuple[str, ...]:
        return self.secrets.mask_words([self.reading.symbols.spell(word) for word in words])


def _starts_alike(command: RawCommand, other: Call | RawCommand) -> bool:
    return isinstance(other, RawCommand) and (other.folder, other.environment) == (
        command.folder,
        command.environment,
    )


def _is_part(call: Call, whole: Call) -> bool:
    """Whether this very text was already sent as part of a longer one, as by `hive -e "$a$b"`."""
    text = call.sql.text.strip()
    start = whole.sql.text.find(text)
    if start < 0 or session_of(call) != session_of(whole) or whole.doubt or not call.sql.origins:
        return False
    return whole.sql.locate(start) == call.sql.locate(call.sql.text.find(text))
