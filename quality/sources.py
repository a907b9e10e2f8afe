"""Where a table keeps the rows of a date."""

import datetime as dt
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from lineage import partitions
from lineage.partitions import quoted, quoted_name


@dataclass(frozen=True)
class Source:
    """A table, and how its rows are told apart by date. With neither way, it is measured whole."""

    table: str
    date_keys: Mapping[str, str] = field(default_factory=dict, hash=False)
    date_column: str = ""
    # The partitions' values as the warehouse lists them, which may be `month=3` for `03`.
    listed: Mapping[dt.date, Mapping[str, str]] = field(default_factory=dict, hash=False)

    @property
    def dated(self) -> bool:
        return bool(self.date_column or self.date_keys)

    @property
    def sql(self) -> str:
        return quoted_name(self.table)

    @property
    def digits(self) -> str:
        """The date column's date as yyyyMMdd, however it is spelled."""
        text = f"substr(cast({quoted(self.date_column)} as string), 1, 10)"
        return f"substr(regexp_replace({text}, '[-/]', ''), 1, 8)"

    def picks(self, date: dt.date) -> str:
        if self.date_column:  # a string, a number, a date or a timestamp
            start = f"substr(cast({quoted(self.date_column)} as string), 1"
            return (
                f"({start}, 10) in ('{date:%Y-%m-%d}', '{date:%Y/%m/%d}') or {start}, 8) = '{date:%Y%m%d}')"
            )
        return partitions.matching(self.listed.get(date) or partitions.values_for(self.date_keys, date))

    def picks_any(self, dates: Collection[dt.date]) -> str:
        if not self.dated:
            return ""
        either = " or ".join(map(self.picks, sorted(dates)))
        return f"({either})" if len(dates) > 1 else either

    def day(self, dates: Collection[dt.date]) -> str:
        """Which of the dates a row belongs to, spelled the same for every table."""
        return f"case {' '.join(f'when {self.picks(date)} then {str(date)!r}' for date in sorted(dates))} end"

    def may_have(self, date: dt.date) -> bool:
        """Whether the date is worth a look. Where no partitions are listed, only its rows can tell."""
        return date in self.listed if self.listed else self.dated
