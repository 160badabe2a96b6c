"""A date as a user types it on the command line."""

import datetime

import polars as pl

from sitemapkit.core.errors import ConfigError
from sitemapkit.coverage.clock import day_of
from sitemapkit.rules.day_order import in_both_orders

_YEARS = range(2000, 2100)


def given_date(given: datetime.date | str, now: float) -> datetime.date:
    """Read `today`, or a date in any spelling that leaves no doubt about day and month."""
    text = str(given).strip()
    if text.lower() == "today":
        return day_of(now)
    days: set[datetime.date] = {each.item() for each in in_both_orders(pl.Series([text]))}
    days = {day for day in days if day and day.year in _YEARS}
    if len(days) != 1:
        fault = "is not clear about day and month" if days else "is not a date"
        raise ConfigError(f"{text!r} {fault}. Write one as {day_of(now)}.")
    return days.pop()
