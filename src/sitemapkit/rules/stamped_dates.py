"""Dates that tell when a list was made, and not when its pages changed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self

import polars as pl

from sitemapkit.core.examples import page, times
from sitemapkit.core.faults import Breach, breach
from sitemapkit.core.findings import Group, Rule

MIN_IDENTICAL_DATES = 10
MIN_STAMPED_DATES = 30  # fewer pages may really have been written in a day
LONGEST_EXPORT = timedelta(hours=2)  # times that are further apart look like real edits
_SECOND_LENGTH = len("2000-01-01T00:00:00")

LASTMOD_IDENTICAL = Rule(
    "lastmod_identical",
    "warning",
    "Every lastmod is the same or is today's, as if it were the time of generation",
    "Give each page the time of its own last change, or no lastmod. Google uses lastmod only "
    "while it proves accurate. `build` can date pages by their content.",
    group=Group.FILES,
    bad=times(page("{n}", "<lastmod>2026-03-09</lastmod>"), MIN_IDENTICAL_DATES),
    good=times(page("{n}", "<lastmod>2025-03-1{n}</lastmod>"), 9),
)


@dataclass(frozen=True)
class DateRange:
    """How many dates there are, and those that sort first and last as text."""

    count: int = 0
    first: str = ""
    last: str = ""

    @classmethod
    def of(cls, dates: pl.Series) -> Self:
        """Sum up a column of dates."""
        return cls(dates.count(), str(dates.min()), str(dates.max())) if dates.count() else cls()

    def __add__(self, other: "DateRange") -> "DateRange":
        if not (self.count and other.count):
            return self if self.count else other
        first, last = min(self.first, other.first), max(self.last, other.last)
        return DateRange(self.count + other.count, first, last)

    def is_identical(self) -> bool:
        """Tell whether many dates all name one second, or one day if that is all they name."""
        is_one = self.first[:_SECOND_LENGTH] == self.last[:_SECOND_LENGTH]
        return is_one and self.count >= MIN_IDENTICAL_DATES

    def is_stamped(self, now: datetime) -> bool:
        """Tell whether many dates are all from one moment of today, or of last night's export."""
        try:
            first, last = (datetime.fromisoformat(each) for each in (self.first, self.last))
        except ValueError:
            return False
        first, last = (each.replace(tzinfo=each.tzinfo or UTC) for each in (first, last))
        is_today = abs(last.date() - now.date()) <= timedelta(days=1)
        return is_today and abs(last - first) <= LONGEST_EXPORT and self.count >= MIN_STAMPED_DATES


def stamped(
    ranges: Mapping[str, DateRange], now: datetime, any_day: bool = False
) -> Iterator[Breach]:
    """Yield each source or file whose dates are all today's, by itself or with all the others.

    `any_day` is for published files, which may have been made long ago.
    """

    def is_suspect(dates: DateRange) -> bool:
        return dates.is_stamped(now) or (any_day and dates.is_identical())

    everywhere = is_suspect(sum(ranges.values(), DateRange()))
    for place, dates in ranges.items():
        if dates.count and (everywhere or is_suspect(dates)):
            yield breach(LASTMOD_IDENTICAL, place, None, f"{dates.first} on {dates.count:,} URLs")
