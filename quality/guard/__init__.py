"""The guard on SQL that people write: it lists all that the SQL reads, or refuses it."""

from lineage.messages import InputError


class Refused(InputError):
    """The SQL may not run. The message names the cause."""


class Forbidden(Refused):
    """The SQL is sound, but uses data that the policy does not allow."""
