"""What the commands about coverage return. Shares run from 0 to 1, and None means unknown."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import polars as pl

from sitemapkit.core.findings import Finding

if TYPE_CHECKING:
    from sitemapkit.coverage.experiments.notes import DatedNote
    from sitemapkit.coverage.experiments.results import ExperimentResult

Method = Literal["sample", "totals", "table", "bounds", "impressions", "not measured", "mixed"]
Verdict = Literal["rise", "fall", "pruned", "grown", "none"]
Relation = Literal["<=", ">", "=", "!=", "missing", "present"]
Value = float | str | bool | datetime.date | None
WEAK_SHARE = 0.85  # a section under it is broken down into parts, and is not drawn green


@dataclass(frozen=True)
class Remark:
    """A sentence as a code and its values, to be worded in any language."""

    code: str
    values: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class ReasonTerm:
    """The pages of one reason, as the search engine's console names it."""

    code: str
    title: str
    pages: int
    examples: tuple[str, ...]


@dataclass(frozen=True)
class Reason:
    """The pages that one cause keeps out of the index.

    `wordings` are the search engine's own reasons, and `counts` has the pages of each. `terms`
    count the same reasons whatever their language, the largest first.
    """

    cause: str
    title: str
    owner: str
    pages: int
    wordings: tuple[str, ...]
    examples: tuple[str, ...]
    advice: str
    counts: Mapping[str, int] = field(default_factory=dict)
    terms: tuple[ReasonTerm, ...] = ()


@dataclass(frozen=True)
class Part:
    """One subfolder, language or age within a section, or one side of a driver's split.

    A side has a `relation` to a `value`, and a `name` such as "> 4". From a sample, `urls` is an
    estimate.
    """

    by: str
    name: str
    urls: int
    share: float
    low: float
    high: float
    sample: int
    relation: Relation | None = None
    value: Value = None


@dataclass(frozen=True)
class Group:
    """The pages on one side of a split: their `part` of all pages, and the share indexed."""

    answers: int
    part: float
    share: float
    low: float
    high: float


@dataclass(frozen=True)
class Driver:
    """Pages whose `by` has the `relation` to `value` are `weak`: less indexed than the `rest`.

    `p_value` allows for all the cuts and columns that were tried in its section.
    """

    by: str
    relation: Relation
    value: Value
    weak: Group
    rest: Group
    p_value: float


@dataclass(frozen=True)
class Reach:
    """How many of a section's URLs a crawl reached, or a search engine's crawler visited.

    `share` is the part that was `reached`. `examples` are among the `missed`. `visits` counts the
    crawler's requests, and is None for a crawl.
    """

    reached: int
    missed: int
    share: float
    examples: tuple[str, ...]
    visits: int | None = None


@dataclass(frozen=True)
class CrawlFacts:
    """The latest crawl, of `urls` pages. `date` is the day of its import, unless one was given.

    It never reached `unreached` of the sitemaps' URLs, and found `unlisted` indexable pages that
    the sitemaps lack.
    """

    file: str
    date: datetime.date
    urls: int
    unreached: int
    unlisted: int
    unlisted_examples: tuple[str, ...]


@dataclass(frozen=True)
class LogFacts:
    """One crawler's `visits`, on the `days` from `first_date` to `date` that the logs cover.

    `outside` of them, or `outside_share`, went to `outside_urls` that no sitemap lists; the
    examples are the most visited, each with its visits. `is_verified` is false if any visit is
    known from its user agent alone. `impostors` came from other addresses, and are no visits.
    """

    crawler: str
    first_date: datetime.date
    date: datetime.date
    days: int
    visits: int
    never_visited: int
    outside: int
    outside_share: float
    outside_urls: int
    outside_examples: tuple[tuple[str, int], ...]
    is_verified: bool
    impostors: int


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

    In a weak section, the columns in `drivers_tried` are searched for what goes with being
    unindexed. `drivers` names those that do, strongest first, and `splits` has the figures of each.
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
    drivers: tuple[str, ...] = ()
    splits: tuple[Driver, ...] = ()
    drivers_tried: tuple[str, ...] = ()
    crawl: Reach | None = None
    visits: Reach | None = None

    @property
    def is_engines_count(self) -> bool:
        """Tell whether the engine counted `indexed` itself, with no URLs estimated beside it."""
        return self.method == "totals" and all(r.code != "unmeasured-urls" for r in self.remarks)

    @property
    def is_outdated(self) -> bool:
        """Whether it rests on exported totals of a list that has changed much since."""
        return any(remark.code == "totals-outdated" for remark in self.remarks)


@dataclass(frozen=True)
class CoverageResult:
    """The sections, those with the most pages missing first.

    `total` is over all URLs. `whole_site` is from an export that belongs to no one section.
    `summary` is the `headline` in English. `failing` names the sections that are surely under
    `fail_under`, and `dropped` those with a real fall; `ok` is false if a gate that was asked for
    fails. `excluded` counts the entries that `exclude` left out. `notes` are for whoever runs the
    command: they may name other sites, and stay out of the HTML report. `others` are the results
    for the other search engines that have evidence on this tree.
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
    crawl: CrawlFacts | None = None
    logs: LogFacts | None = None
    others: tuple["CoverageResult", ...] = ()
    experiments: tuple["ExperimentResult", ...] = ()
    dated_notes: tuple["DatedNote", ...] = ()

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
class UrlAnswer:
    """The answer about a URL of the user's list. `checked` is None if it was not asked."""

    loc: str
    status: Literal["indexed", "not-indexed", "unknown"]
    reason: str | None = None
    checked: datetime.date | None = None
    last_crawl: str | None = None
    canonical: str | None = None


@dataclass(frozen=True)
class InspectResult:
    """`calls` includes retries. `come_back` is set if the quota ended the run.

    `site` is the property that holds most of the tree, and `calls_left` is what its quota
    leaves, or None if the engine has no known quota.
    `outside` counts the URLs passed over because no property holds them. `error` is the last
    failure. `urls` has the answers about the user's own list, and `experiments` counts the URLs
    inspected for each experiment. For an engine that lists its pages, `sources` says where each
    host's came from: `archive`, `list` or `partial_list`.
    """

    site: str
    calls: int
    answered: int
    failed: int
    outside: int
    calls_left: int | None
    come_back: datetime.datetime | None
    error: str | None
    sections: tuple[SectionCoverage, ...]
    notes: tuple[str, ...]
    complete: bool
    findings: tuple[Finding, ...]
    urls: tuple[UrlAnswer, ...] = ()
    experiments: Mapping[str, int] = field(default_factory=dict)
    sources: Mapping[str, str] = field(default_factory=dict)
