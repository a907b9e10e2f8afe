"""How far a script is followed. Past a limit there is a finding, and what was read until then is kept."""

from lineage.messages import Message

NESTING = 60  # blocks, substitutions, functions and scripts inside one another
COMMANDS = 20_000  # on one path through a script, loops included; also the items of a list
VALUE = 5_000_000  # characters in one value
PIECES = 50_000  # texts that one value is put together from
EFFORT = 40_000  # work over all paths: 1 for a command, and more if it handles much text
PATHS = 32  # paths tried, or fewer if costly; each condition is still tried both ways

TOO_MUCH = Message("The script has too many paths, or builds too much text, to follow.")


class LimitError(Exception):
    def __init__(self, message: Message) -> None:
        super().__init__(message)
        self.message = message


def check_nesting(depth: int) -> None:
    if depth > NESTING:
        raise LimitError(Message("The script nests more than {limit} levels deep.", limit=NESTING))


def check_count(count: int) -> None:
    if count > COMMANDS:
        raise LimitError(Message("The script takes more than {limit} steps.", limit=COMMANDS))


def check_size(size: int) -> None:
    if size > VALUE:
        raise LimitError(Message("A value grows past {limit} characters.", limit=VALUE))


def check_pieces(count: int) -> None:
    if count > PIECES:
        raise LimitError(Message("A value is made of more than {limit} pieces.", limit=PIECES))


def check_effort(effort: int) -> None:
    if effort > EFFORT:
        raise LimitError(TOO_MUCH)
