"""What `coverage` returns. Shares run from 0 to 1, and None means that nobody knows."""

import datetime
from dataclasses import dataclass
from typing import Literal

import polars as pl

from sitemapkit.core.findings import Finding

Method = Literal["sample", "totals", "table", "bounds", "impressions", "not measured", "mixed"]
WEAK_SHARE = 0.85  # a section under it is broken down into parts, and is not drawn green


@dataclass(frozen=True)
class Reason:
    """The pages that one cause keeps out of the index, and the search engine's own wordings."""

    cause: str
    title: str
    owner: str
    pages: int
    wordings: tuple[str, ...]
    examples: tuple[str, ...]
    advice: str


@dataclass(frozen=True)
class Part:
    """One subfolder, language or age within a section. From a sample, `urls` is an estimate."""

    by: str
    name: str
    urls: int
    share: float
    low: float
    high: float
    sample: int


@dataclass(frozen=True)
class Change:
    """How the share moved. It is `real` only if a test on `pairs` re-inspected URLs says so."""

    shift: float
    since: datetime.date
    pairs: int
    real: bool = False
    urls_before: int | None = None
    size_moved: bool = False


@dataclass(frozen=True)
class Point:
    """A section's figures on one day."""

    date: datetime.date
    urls: int
    share: float
    low: float
    high: float


@dataclass(frozen=True)
class SectionCoverage:
    """One section, judged on one kind of evidence, which runs from `first_date` to `date`.

    `sample` counts the URLs whose own status is known, and `unknown` those that were drawn but
    have none. A file that gave no date has `imported` in place of the dates.
    """

    name: str
    urls: int
    share: float | None = None
    low: float | None = None
    high: float | None = None
    sample: int = 0
    method: Method = "not measured"
    missing: int | None = None
    unknown: int = 0
    first_date: datetime.date | None = None
    date: datetime.date | None = None
    imported: datetime.date | None = None
    change: Change | None = None
    reasons: tuple[Reason, ...] = ()
    parts: tuple[Part, ...] = ()
    trend: tuple[Point, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class CoverageResult:
    """The sections, those with the most pages missing first.

    `total` weighs the measured sections by size. `whole_site` is from an export that belongs to
    no one section. `failing` names the sections that are surely under `fail_under`. `notes` are for
    whoever runs the command: they may name other sites, and stay out of the HTML report.
    """

    site: str
    engine: str
    by: str
    date: datetime.date
    urls: int
    summary: tuple[str, ...]
    sections: tuple[SectionCoverage, ...]
    total: SectionCoverage
    whole_site: SectionCoverage | None
    failing: tuple[str, ...]
    notes: tuple[str, ...]
    sample_data: bool
    complete: bool
    findings: tuple[Finding, ...]

    @property
    def frame(self) -> pl.DataFrame:
        """A row for each section."""
        rows = [
            (
                *(s.name, s.urls, s.share, s.low, s.high, s.sample, s.method, s.missing, s.date),
                *((c.shift, c.real, c.size_moved) if (c := s.change) else (None, None, None)),
                s.reasons[0].title if s.reasons else None,
                " ".join(s.notes) or None,
            )
            for s in self.sections
        ]
        names = ("name", "urls", "share", "low", "high", "sample", "method", "missing", "date")
        more = ("change", "change_is_real", "size_moved", "main_cause", "notes")
        types = (str, int, float, float, float, int, str, int, pl.Date, float, bool, bool, str, str)
        return pl.DataFrame(rows, list(zip(names + more, types, strict=True)), orient="row")
