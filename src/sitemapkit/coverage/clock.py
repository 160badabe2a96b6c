"""Time, passed in so that a demo or a test can live through weeks."""

import time
from datetime import UTC, date, datetime

MINUTE = 60.0
HOUR = 3_600.0
DAY = 86_400.0


class Clock:
    """The real time, in seconds since 1970."""

    def now(self) -> float:
        """Return the time."""
        return time.time()

    def sleep(self, seconds: float) -> None:
        """Let time pass."""
        time.sleep(seconds)


def day_of(moment: float) -> date:
    """Return the date in UTC."""
    return datetime.fromtimestamp(moment, UTC).date()


def start_of(day: date) -> float:
    """Return the moment at which a date starts in UTC."""
    return datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp()
