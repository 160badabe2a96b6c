"""The values that go into the store and come out of it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple, Protocol

import polars as pl

from sitemapkit.coverage.clock import start_of


class Observation(NamedTuple):
    """What an engine said about one URL. `value` is whether it is indexed; None is no answer.

    `kind` says how the URL was chosen. Only `sample` (drawn at random) and `panel` (drawn at
    random by a release that wrote format 1) enter an estimate. `label` may name the list or the
    experiment that asked. The last three fields place a sampled URL in its draw.
    """

    url: str
    kind: str
    value: bool | None
    at: float
    reason: str = ""
    last_crawl: str | None = None
    canonical: str | None = None
    label: str | None = None
    draw: int | None = None
    start: int | None = None
    seen: bool | None = None


class Figure(NamedTuple):
    """A section's result on one day, for the trend. The section "" is the total."""

    section: str
    day: str
    method: str
    urls: int
    share: float
    low: float
    high: float
    indexed: int


class Parts(Protocol):
    """The rows of a table, which can be gone through any number of times."""

    height: int

    def __iter__(self) -> Iterator[pl.DataFrame]: ...


@dataclass(frozen=True)
class Export:
    """Evidence that came as a file, or in bulk. `day` is None unless the file gives one.

    | `kind` | Columns of `rows` |
    |---|---|
    | `totals` | `day`, `indexed`, `excluded`; and of `reasons`: `reason`, `pages` |
    | `statuses` | `url`, `indexed`, `reason`, and perhaps `day`, `last_crawl`, `canonical` |
    | `impressions` | `url` |

    Any other kind has the columns that it likes, and `facts` takes any JSON about it.
    `sitemap` is the filter of totals: "" if they say there was none, None if they do not say.
    `by_outcome` marks statuses whose URLs were chosen by their status, as in a drilldown.
    A table that may not fit in memory has its rows in `spilled`, and a few of them in `rows`.
    """

    name: str
    kind: str
    rows: pl.DataFrame
    reasons: pl.DataFrame = field(default_factory=pl.DataFrame)
    engine: str = "google"
    day: date | None = None
    site: str | None = None
    sitemap: str | None = None
    section: str | None = None
    at: float = 0
    by_outcome: bool = False
    facts: Mapping[str, Any] = field(default_factory=dict)
    spilled: Parts | None = None

    @property
    def height(self) -> int:
        """The number of rows."""
        return (self.spilled or self.rows).height

    def parts(self) -> Iterable[pl.DataFrame]:
        """Return all rows, a part at a time."""
        if self.spilled is None or not self.spilled.height:
            return [self.rows]
        return (part[self.rows.columns] for part in self.spilled)


@dataclass(frozen=True)
class StoredExport:
    """An `Export` without its tables, which `Store.rows` and `Store.reasons` load."""

    digest: str
    name: str
    day: date | None
    site: str | None
    sitemap: str | None
    section: str | None
    at: float
    by_outcome: bool
    facts: Mapping[str, Any]

    @property
    def moment(self) -> float:
        """The start of its day or, if it has none, when it was stored."""
        return start_of(self.day) if self.day else self.at
