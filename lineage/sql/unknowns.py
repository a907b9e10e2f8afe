"""`${unknown:NAME}`, the marker for a value that the repository does not show. Text with one must not run."""

import re

PATTERN = re.compile(r"\$\{unknown:([^{}]*)\}")


def marker(name: str) -> str:
    return "${unknown:" + re.sub(r"[^\w.-]+", "_", name) + "}"


def names_in(text: str) -> list[str]:
    """The names of the unknown values in the text, each once."""
    return list(dict.fromkeys(PATTERN.findall(text)))
