"""Each kind of evidence, turned into no more than it can claim about a section."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import median_low

import polars as pl

from sitemapkit.coverage.clock import DAY, day_of
from sitemapkit.coverage.keys import keys
from sitemapkit.coverage.results import Change, Method, Point, SectionCoverage
from sitemapkit.coverage.stats import change, sampler
from sitemapkit.coverage.stats.estimator import Estimate, combine
from sitemapkit.coverage.store import Export

RIVAL_DAYS = 7
COMPARED_DAYS = 28
SIZE_MOVE = 0.05
KNOWN = pl.Schema(
    {"key": pl.UInt64, "indexed": pl.Boolean, "reason": pl.String, "weight": pl.Float64}
)


@dataclass(frozen=True)
class Evidence:
    """A section's figures, with what the total, the paired test and the reasons need."""

    section: SectionCoverage
    estimate: Estimate
    rows: pl.DataFrame = field(default_factory=KNOWN.to_frame)
    pairs: Sequence[change.Pairs] = ()
    counts: Sequence[tuple[str, float]] = ()

    @property
    def day(self) -> datetime.date:
        """How recent it is, for choosing between kinds."""
        return self.section.date or self.section.imported or datetime.date.min


def from_sample(
    name: str, found: Sequence[sampler.Sample], records: sampler.Records, trend: Sequence[Point]
) -> Evidence | None:
    """Estimate from our own random inspections."""
    rows = [
        (key, records[key].indexed, records[key].reason, each.tally.size / len(each.answered))
        for each in found
        for key in each.answered
    ]
    if not rows:
        return None
    answers = [records[row[0]] for row in rows]
    estimate, pairs = sampler.estimated(found), change.paired(found, records)
    section = replace(
        described(name, estimate, "sample"),
        sample=len(rows),
        unknown=sum(each.tally.unknown for each in found),
        first_date=day_of(min(each.at for each in answers)),
        date=day_of(max(each.at for each in answers)),
        trend=tuple(trend),
    )
    if section.unknown:
        note = f"{section.unknown:,} sampled URLs have no answer, which widens the interval."
        section = replace(section, notes=(note,))
    if pairs:
        since = day_of(median_low(each.before_at for each in answers if each.before is not None))
        sizes = [point.urls for point in trend if point.date <= since]
        moved = _change(
            change.shift(pairs), since, pairs, sizes[-1] if sizes else None, section.urls
        )
        section = replace(section, change=moved)
    return Evidence(section, estimate, pl.DataFrame(rows, KNOWN, orient="row"), pairs)


def from_totals(name: str, size: int | None, exports: Sequence[Export]) -> Evidence | None:
    """Take Google's own counts, added over the sitemaps that make up the section."""
    charts = pl.concat(each.rows for each in exports).sort("day")
    days = charts.group_by("day", maintain_order=True).agg(pl.all().sum(), files=pl.len())
    # A sum means something only on a day that every chart has.
    days = days.filter(pl.col("files") == len(exports), pl.col("indexed") + pl.col("excluded") > 0)
    trend = [
        Point(day, indexed + excluded, *[indexed / (indexed + excluded)] * 3)
        for day, indexed, excluded, _ in days.iter_rows()
    ]
    if not trend:
        return None
    last = trend[-1]
    estimate = Estimate.exact(size or last.urls, last.share)
    if _has_moved(last.urls, estimate.size):
        estimate = _stretched(last, estimate.size)
    section = replace(
        described(name, estimate, "totals"), first_date=last.date, date=last.date, trend=(*trend,)
    )
    if _has_moved(last.urls, estimate.size):
        note = (
            f"Google's totals and reasons count {last.urls:,} pages, where the sitemaps list "
            f"{size:,} now. The range allows for the difference."
        )
        section = replace(section, notes=(note,))
    if len(trend) > 1:
        old = [point for point in trend if (last.date - point.date).days >= COMPARED_DAYS]
        then = old[-1] if old else trend[0]
        moved = _change(last.share - then.share, then.date, (), then.urls, last.urls)
        section = replace(section, change=moved)
    counts = [row for each in exports for row in each.reasons.iter_rows()]
    return Evidence(section, estimate, counts=counts)


def _stretched(counted: Point, size: int) -> Estimate:
    """Bound the share of `size` URLs, whichever pages were added to the counted ones or taken."""
    indexed = counted.share * counted.urls
    ends = (min(indexed / size, 1), max(1 - (counted.urls - indexed) / size, 0))
    low, high = min(*ends, counted.share), max(*ends, counted.share)
    return Estimate(size, counted.share, low, high, low, high)


def statuses(exports: Sequence[Export]) -> pl.DataFrame:
    """Merge tables into each URL's latest status and the one before, sorted by key."""
    empty = pl.DataFrame(schema={"url": str, "indexed": bool, "reason": str})
    frames = [
        each.rows.with_columns(
            key=keys(each.rows["url"]),
            at=_moments(each),
            dated=each.day is not None,
        ).drop("url", "day", strict=False)
        for each in exports or [Export("", "statuses", empty)]
    ]
    key, indexed = pl.col("key"), pl.col("indexed")
    rows = pl.concat(frames)
    if len(frames) > 1:  # lists of one day that disagree about a URL say nothing about it
        rows = rows.unique(["key", "at", "indexed"]).unique(["key", "at"], keep="none")
    earlier = pl.when(key.shift() == key)
    return (
        rows.sort("key", "at")
        .with_columns(
            before=earlier.then(indexed.shift()),
            before_at=earlier.then(pl.col("at").shift()),
            weight=1.0,
        )
        .filter(key.ne_missing(key.shift(-1)))
    )


def _moments(export: Export) -> pl.Expr:
    whole = pl.lit(export.moment, pl.Float64)
    if "day" not in export.rows.columns:
        return whole
    return (pl.col("day").cast(pl.Float64) * DAY).fill_null(whole)


def from_table(name: str, size: int, rows: pl.DataFrame) -> Evidence | None:
    """Count a table that has every URL. Any other is no random sample, and gives only bounds."""
    at, indexed, before = pl.col("at"), pl.col("indexed"), pl.col("before")
    listed = rows.height
    rows = rows.filter(at >= at.max() - sampler.FRESH_DAYS * DAY)
    if rows.is_empty():
        return None
    yes, first, last, dated = rows.select(
        indexed.sum(), at.min().alias("first"), at.max(), pl.col("dated").all()
    ).row(0)
    low, high = yes / size, 1 - (rows.height - yes) / size
    pairs = []
    if rows.height < size:
        estimate = Estimate(size, None, low, high, low, high)
        note = f"Only {rows.height:,} of its URLs have a status, and they were not drawn at random."
        if old := listed - rows.height:
            note += f" Left out as over {sampler.FRESH_DAYS} days older than the newest: {old:,}."
        section = replace(described(name, estimate, "bounds"), notes=(note,))
    else:
        estimate = Estimate.exact(size, low)
        section = described(name, estimate, "table")
        count, gained, lost, since = rows.select(
            before.count(),
            (indexed & ~before).sum().alias("gained"),
            (~indexed & before).sum().alias("lost"),
            pl.col("before_at").median(),
        ).row(0)
        if count:
            pairs = [change.Pairs(size, count, gained, lost)]
            moved = _change(change.shift(pairs), day_of(since), pairs, None, size)
            section = replace(section, change=replace(moved, size_moved=_has_moved(count, size)))
    if dated:
        section = replace(section, first_date=day_of(first), date=day_of(last))
    else:
        section = replace(section, imported=day_of(last))
    return Evidence(
        replace(section, sample=rows.height), estimate, rows.select(KNOWN.names()), pairs
    )


def from_impressions(name: str, size: int, seen: int, export: Export) -> Evidence:
    """Take the pages that were shown in search as a floor."""
    estimate = Estimate(size, None, seen / size, 1, seen / size, 1)
    section = replace(
        described(name, estimate, "impressions"),
        first_date=export.day,
        date=export.day,
        imported=None if export.day else day_of(export.at),
    )
    return Evidence(section, estimate)


def strongest(found: Sequence[Evidence]) -> Evidence | None:
    """Choose one kind: a share before bounds, and of the recent ones the narrowest."""
    rivals = [each for each in found if each.estimate.share is not None] or found
    newest = max((each.day for each in rivals), default=datetime.date.min)
    recent = [each for each in rivals if (newest - each.day).days <= RIVAL_DAYS]
    return min(
        recent,
        key=lambda each: (each.estimate.high - each.estimate.low, newest - each.day),
        default=None,
    )


def total(found: Sequence[Evidence], urls: int) -> SectionCoverage:
    """Weigh the sections that have a share by their size."""
    measured = [each for each in found if each.estimate.share is not None]
    if not measured:
        return SectionCoverage("total", urls)
    methods = sorted({each.section.method for each in measured})
    estimate = combine(each.estimate for each in measured)
    notes = [f"It joins kinds of evidence: {' and '.join(methods)}."] if len(methods) > 1 else []
    if estimate.size < urls:
        notes.append(f"It leaves out {urls - estimate.size:,} URLs that have no measured share.")
    return replace(
        described("total", estimate, methods[0] if len(methods) == 1 else "mixed"),
        sample=sum(each.section.sample for each in measured),
        notes=tuple(notes),
    )


def described(name: str, estimate: Estimate, method: Method) -> SectionCoverage:
    """Return a section that has the estimate's figures."""
    e = estimate
    missing = None if e.share is None else round(e.size * (1 - e.share))
    return SectionCoverage(name, e.size, e.share, e.low, e.high, method=method, missing=missing)


def _change(
    shift: float, since: datetime.date, pairs: Sequence[change.Pairs], then: int | None, now: int
) -> Change:
    count = sum(each.count for each in pairs)
    moved = then is not None and _has_moved(then, now)
    return Change(shift, since, count, urls_before=then, size_moved=moved)


def _has_moved(then: int, now: int) -> bool:
    return abs(now - then) > SIZE_MOVE * then
