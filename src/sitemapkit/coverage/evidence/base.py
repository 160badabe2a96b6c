"""What every kind of evidence is given, and what it returns."""

import datetime
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import hypot

import polars as pl

from sitemapkit.coverage.clock import DAY, day_of, start_of
from sitemapkit.coverage.keys import NO_KEYS
from sitemapkit.coverage.population import Counts
from sitemapkit.coverage.results import Method, Point, Remark
from sitemapkit.coverage.spilled import SpilledRows
from sitemapkit.coverage.stats.change import PERIOD_DAYS, Difference
from sitemapkit.coverage.stats.estimator import Estimate, Z
from sitemapkit.coverage.store import Store
from sitemapkit.coverage.survey import Survey

KNOWN = pl.Schema(
    {"key": pl.UInt64, "indexed": pl.Boolean, "reason": pl.String, "weight": pl.Float64}
)


@dataclass(frozen=True)
class Context:
    """A tree that has been read, and the question that is asked about it."""

    survey: Survey
    store: Store
    engine: str
    now: float
    since: datetime.date | None = None

    def period_start(self, end: datetime.date) -> datetime.date:
        """Return the day that evidence of the day `end` is compared with."""
        return self.since or end - datetime.timedelta(PERIOD_DAYS)

    def trend(self, section: str, method: str) -> list[Point]:
        """Return a section's saved figures."""
        if self.survey.by_language and section:
            return []
        return [
            Point(datetime.date.fromisoformat(f.day), f.urls, f.share, f.low, f.high, f.indexed)
            for f in self.store.figures(self.engine, self.survey.home, section, method)
            if f.day <= str(day_of(self.now + DAY))
        ]


@dataclass(frozen=True)
class TableRows:
    """The latest statuses in all sections, sorted by key. A section's own count from `oldest` on.

    The columns are `key`, `place`, `group`, `at`, `indexed` and `reason`.
    """

    rows: SpilledRows
    oldest: float


@dataclass(frozen=True)
class Evidence:
    """What one kind of evidence says about one section, from `first_date` to `date`.

    It is not `dated` if those are only the day of an import. `difference` is its change from
    `since`. `rows` are the URLs with a known status, each with the number of URLs that it stands
    for; a `table` of statuses has too many to hold. `counts` gives the pages of each reason where
    there are neither. `counted_urls` is the size of the list that it counted, if that may not be
    today's.
    """

    name: str
    method: Method
    estimate: Estimate
    first_date: datetime.date
    date: datetime.date
    dated: bool = True
    sample: int = 0
    unknown: int = 0
    exact: bool = False
    counted_urls: int | None = None
    difference: Difference | None = None
    since: datetime.date | None = None
    trend: Sequence[Point] = ()
    rows: pl.DataFrame = field(default_factory=KNOWN.to_frame)
    table: TableRows | None = None
    counts: Sequence[tuple[str, float]] = ()
    remarks: Sequence[Remark] = ()

    @property
    def is_census(self) -> bool:
        """Tell whether its known URLs are all of the section, or nearly, and not a sample."""
        return self.method == "table" or self.exact


class Source(ABC):
    """One kind of evidence. It loads what it needs from the store when it is made.

    `wanted` holds the keys whose sections it must be told. `notes` are for whoever runs the
    command, and `remarks` are about sections that it can say no more of.
    """

    def __init__(self, context: Context) -> None:
        self.context = context
        self.wanted = NO_KEYS
        self.notes: list[str] = []
        self.remarks: dict[str, Remark] = {}

    @abstractmethod
    def evidence(self, counts: Counts) -> Iterable[Evidence]:
        """Say what is known about each section. The name `WHOLE_SITE` is for no one section."""


WHOLE_SITE = "\0whole site"


def end_of(day: datetime.date) -> float:
    """Return the last moment of a date."""
    return start_of(day) + DAY - 1e-3


def point_at(trend: Sequence[Point], day: datetime.date) -> Point:
    """Return the last point up to a day or, if the trend starts later, its first."""
    return next((point for point in reversed(trend) if point.date <= day), trend[0])


def difference_from(point: Point, now: Estimate) -> Difference | None:
    """Compare an estimate with an earlier figure, as two independent samples."""
    if now.share is None:
        return None
    margin_then = max(point.share - point.low, point.high - point.share)
    margin_now = max(now.share - now.low, now.high - now.share)
    error = hypot(margin_then, margin_now) / Z
    return Difference(point.share, now.share, error, point.urls, now.size)
