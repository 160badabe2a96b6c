"""What the commands about coverage return. Shares run from 0 to 1, and None means unknown."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import polars as pl

from sitemapkit.core.findings import Finding

Method = Literal["sample", "totals", "table", "bounds", "impressions", "not measured", "mixed"]
Verdict = Literal["rise", "fall", "pruned", "grown", "none"]
WEAK_SHARE = 0.85  # a section under it is broken down into parts, and is not drawn green


@dataclass(frozen=True)
class Remark:
    """A sentence as a code and its values, to be worded in any language."""

    code: str
    values: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Reason:
    """The pages that one cause keeps out of the index.

    `wordings` are the search engine's own reasons, and `counts` has the pages of each.
    """

    cause: str
    title: str
    owner: str
    pages: int
    wordings: tuple[str, ...]
    examples: tuple[str, ...]
    advice: str
    counts: Mapping[str, int] = field(default_factory=dict)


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
    """How the share moved since a date, with a 95% interval from `low` to `high`.

    It is `real` if its `verdict` is `rise` or `fall`: neither chance nor the list explains it.
    `pruned` and `grown` mean that the share moved because unindexed URLs left the list or joined
    it. `indexed_shift` is the change in the count of indexed pages. `pairs` counts the URLs that
    have a status at both dates.
    """

    shift: float
    since: datetime.date
    pairs: int
    real: bool = False
    urls_before: int | None = None
    size_moved: bool = False
    low: float = -1
    high: float = 1
    verdict: Verdict = "none"
    indexed_before: int = 0
    indexed_shift: int = 0


@dataclass(frozen=True)
class Point:
    """A section's figures on one day."""

    date: datetime.date
    urls: int
    share: float
    low: float
    high: float
    indexed: int = 0


@dataclass(frozen=True)
class SectionCoverage:
    """One section, judged on one kind of evidence, which runs from `first_date` to `date`.

    `indexed` and `missing` count its pages in the index and out of it. `sample` counts the URLs
    whose own status is known, and `unknown` those that were drawn but have none. It is `exact` if
    every URL that it lists today has a status. A file that gave no date has `imported` in place of
    the dates. `notes` are the `remarks` in English.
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
    indexed: int | None = None
    exact: bool = False
    remarks: tuple[Remark, ...] = ()


@dataclass(frozen=True)
class CoverageResult:
    """The sections, those with the most pages missing first.

    `total` is over all URLs. `whole_site` is from an export that belongs to no one section.
    `summary` is the `headline` in English. `failing` names the sections that are surely under
    `fail_under`, and `dropped` those with a real fall; `ok` is false if a gate that was asked for
    fails. `excluded` counts the entries that `exclude` left out. `notes` are for whoever runs the
    command: they may name other sites, and stay out of the HTML report.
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
    headline: tuple[Remark, ...] = ()
    dropped: tuple[str, ...] = ()
    excluded: int = 0
    ok: bool = True

    @property
    def frame(self) -> pl.DataFrame:
        """A row for each section."""
        rows = []
        for s in self.sections:
            c = s.change
            rows.append(
                (
                    *(s.name, s.urls, s.share, s.low, s.high, s.sample, s.method, s.missing),
                    s.date,
                    *((c.shift, c.real, c.size_moved) if c else [None] * 3),
                    s.reasons[0].title if s.reasons else None,
                    " ".join(s.notes) or None,
                    s.indexed,
                    *((c.low, c.high, c.since, c.indexed_shift) if c else [None] * 4),
                )
            )
        return pl.DataFrame(rows, _COLUMNS, orient="row")


_COLUMNS: dict[str, Any] = {
    "name": str,
    "urls": int,
    "share": float,
    "low": float,
    "high": float,
    "sample": int,
    "method": str,
    "missing": int,
    "date": pl.Date,
    "change": float,
    "change_is_real": bool,
    "size_moved": bool,
    "main_cause": str,
    "notes": str,
    "indexed": int,
    "change_low": float,
    "change_high": float,
    "change_since": pl.Date,
    "indexed_change": int,
}


@dataclass(frozen=True)
class InspectResult:
    """`calls` includes retries. `come_back` is set if the quota ended the run.

    `site` is the property that holds most of the tree, and `calls_left` is its quota's rest.
    `outside` counts the URLs passed over because no property holds them. `error` is the last
    failure.
    """

    site: str
    calls: int
    answered: int
    failed: int
    outside: int
    calls_left: int
    come_back: datetime.datetime | None
    error: str | None
    sections: tuple[SectionCoverage, ...]
    notes: tuple[str, ...]
    complete: bool
    findings: tuple[Finding, ...]
