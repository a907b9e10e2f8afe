"""Finding the table that a typed name means."""

from difflib import get_close_matches

from apps.catalog.models import Table
from lineage.messages import InputError, Message
from lineage.sql.names import short_name, unquoted

LONGEST_NAME = 400  # as in `Table.name`


def normalise(typed: str) -> str:
    return unquoted(typed).strip()


def find_any_table(typed: str) -> Table:
    """Any letter case will do, and the database may be left out where only one has the table."""
    name = normalise(typed)
    if len(name) > LONGEST_NAME:
        raise InputError(Message("A table's name has at most {count} characters.", count=LONGEST_NAME))
    whole = "." in name or ":" in name
    found = list(Table.objects.filter(**{"name": name} if whole else {"name__endswith": f".{name}"}))
    found = [table for table in found if not table.outside] or found
    found = [table for table in found if not table.retired] or found
    if len(found) == 1:
        return found[0]
    if found:
        names = ", ".join(table.name for table in found)
        raise InputError(
            Message("{name} is in several databases. Say which: {names}.", name=typed, names=names)
        )
    if near := near_name(name):
        raise InputError(Message("There is no table {name}. Did you mean {near}?", name=typed, near=near))
    raise InputError(Message("There is no table {name}. Import or register it first.", name=typed))


def find_table(typed: str) -> Table:
    """As `find_any_table`, but refuses a table of another system: it has no rules or runs."""
    table = find_any_table(typed)
    if table.outside:
        raise InputError(Message("{name} is in another system, and not in the warehouse.", name=table))
    return table


def near_name(name: str) -> str | None:
    # Names are first compared without their database: a long one would make all its tables look alike.
    names = list(Table.objects.exclude(kind=Table.Kind.COMMAND).values_list("name", flat=True))
    for near in get_close_matches(short_name(name), {short_name(each) for each in names}, n=1):
        return get_close_matches(name, [each for each in names if short_name(each) == near], n=1, cutoff=0)[0]
    return None
