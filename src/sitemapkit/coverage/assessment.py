"""Judges each section on the best evidence in the store, and the site on all its sections."""

import contextlib
import datetime
from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

import polars as pl

from sitemapkit.core.errors import SourceError
from sitemapkit.coverage import breakdown, known_pages
from sitemapkit.coverage.clock import day_of
from sitemapkit.coverage.engines import ENGINES
from sitemapkit.coverage.evidence import SOURCES
from sitemapkit.coverage.evidence.base import (
    KNOWN,
    WHOLE_SITE,
    Context,
    Evidence,
    Source,
    difference_from,
    point_at,
)
from sitemapkit.coverage.evidence.comparison import with_earlier_kind
from sitemapkit.coverage.evidence.impressions import seen_keys
from sitemapkit.coverage.keys import NO_KEYS
from sitemapkit.coverage.overview.saved import save_summary
from sitemapkit.coverage.population import Counts
from sitemapkit.coverage.report import wording
from sitemapkit.coverage.results import WEAK_SHARE, Change, Point, Remark, SectionCoverage
from sitemapkit.coverage.stats import change
from sitemapkit.coverage.stats.draws import FRESH_DAYS
from sitemapkit.coverage.stats.estimator import MOST_UNKNOWN_IN_SAMPLE, Estimate, Z, total_of
from sitemapkit.coverage.store import Figure

RIVAL_DAYS = 7
LEAST_COMPARED = 0.8  # the part of the URLs that must have a change for the total to have one
TOTAL = ""  # the total's name among the saved figures


@dataclass(frozen=True)
class Assessment:
    """The sections, with the most pages missing first, and what explains them.

    `detailed` has the sample or the full table behind each weak section. `notes` are for whoever
    runs the command.
    """

    sections: list[SectionCoverage]
    total: SectionCoverage
    whole_site: SectionCoverage | None
    notes: list[str]
    detailed: dict[str, Evidence]


def assess(context: Context) -> Assessment:
    """Judge a tree on every kind of evidence."""
    sources = [kind(context) for kind in SOURCES]
    wanted = pl.concat([NO_KEYS, *(source.wanted for source in sources)]).unique().sort()
    counts = context.survey.population.count(wanted, seen_keys(context))
    return judge(context, sources, counts, explain=True)


def judge(
    context: Context,
    sources: Sequence[Source],
    counts: Counts,
    explain: bool,
    compared: Sequence[Source] = (),
) -> Assessment:
    """Judge a tree that has been counted. With `explain`, add the reasons and the parts.

    The sources in `compared` only give earlier figures for the change.
    """
    rivals, earlier = _by_section(sources, counts), _by_section(compared, counts)
    tests = len(counts.sizes)
    chosen = {
        name: with_earlier_kind(context, choose(found, tests), found + earlier[name], tests)
        for name, found in rivals.items()
    }
    detailed = {n: found for n, best in chosen.items() if (found := _detailed(best, rivals[n]))}
    judged = {}
    for name, best in chosen.items():
        remarks = [*best.remarks, *_about_rivals(best, rivals[name]), *_about_age(best, context)]
        judged[name] = _section(replace(best, remarks=remarks), tests)
    if explain:
        judged = _explained(context, judged, chosen, rivals, detailed)
    whole_site = judged.pop(WHOLE_SITE, None)
    chosen.pop(WHOLE_SITE, None)
    for name in counts.sizes.keys() - judged.keys():
        remarks = [source.remarks[name] for source in sources if name in source.remarks]
        judged[name] = _with_remarks(SectionCoverage(name, counts.sizes[name]), remarks)

    sections = sorted(
        judged.values(),
        key=lambda s: (s.share is None, -(s.missing or 0), s.low is None, -s.urls, s.name),
    )
    return Assessment(
        sections,
        _total(context, sections, list(chosen.values())),
        whole_site and replace(whole_site, name="whole site"),
        list(dict.fromkeys(note for source in sources for note in source.notes)),
        detailed,
    )


def _by_section(sources: Sequence[Source], counts: Counts) -> defaultdict[str, list[Evidence]]:
    found = defaultdict(list)
    for source in sources:
        for evidence in source.evidence(counts):
            found[evidence.name].append(evidence)
    return found


def _detailed(best: Evidence, rivals: Sequence[Evidence]) -> Evidence | None:
    """Return what tells a weak section's pages apart. Totals do not, so a recent rival may."""
    if best.estimate.share is None or best.estimate.share >= WEAK_SHARE:
        return None
    if best.method in ("sample", "table"):
        return best

    def still_holds(rival: Evidence) -> bool:
        days = FRESH_DAYS if _agree(rival.estimate, best.estimate) else RIVAL_DAYS
        return rival.estimate.share is not None and (best.date - rival.date).days <= days

    usable = (each for each in rivals if each.method in ("sample", "table") and still_holds(each))
    return max(usable, key=lambda each: each.date, default=None)


def save_figures(context: Context, found: Assessment, methods: Container[str]) -> None:
    """Keep the summary for `overview`, and for the trend the figures that rest on these methods."""
    save_summary(context, found.sections, found.total)
    if context.survey.by_language or not context.survey.tree.complete:
        return
    figures = [
        Figure(name, str(day), s.method, s.urls, s.share, s.low or 0, s.high or 0, s.indexed or 0)
        for name, s in (*((s.name, s) for s in found.sections), (TOTAL, found.total))
        if s.share is not None and s.method in methods and (day := s.date or s.imported)
    ]
    with contextlib.suppress(SourceError):  # a report may be made from a read-only store
        if figures:
            context.store.add_figures(context.engine, context.survey.home, figures)


def choose(found: Sequence[Evidence], sections: int) -> Evidence:
    """Choose the newest evidence, unless an older one agrees with it and says more."""
    # A floor from impressions is no status, so it contradicts nothing and yields to any share.
    if any(each.estimate.share is not None for each in found):
        found = [each for each in found if each.method != "impressions"]
    newest_first = sorted(found, key=lambda each: (each.date, each.dated), reverse=True)
    best = newest_first[0]
    for place, older in enumerate(newest_first[1:], 1):
        if not all(_agree(older.estimate, newer.estimate) for newer in newest_first[:place]):
            continue
        if best.estimate.share is None:
            is_better = older.estimate.share is not None or _is_narrower(older, best)
        else:
            has_news = best.difference and best.difference.verdict(sections) != "none"
            is_better = not has_news and older.estimate.share is not None
            is_better = is_better and _is_narrower(older, best)
        best = older if is_better else best
    return best


def _is_narrower(older: Evidence, newer: Evidence) -> bool:
    is_recent = (newer.date - older.date).days <= RIVAL_DAYS
    return is_recent and _width(older.estimate) < _width(newer.estimate)


def _width(estimate: Estimate) -> float:
    return estimate.high - estimate.low


def _agree(one: Estimate, other: Estimate) -> bool:
    return one.low <= other.high + 1e-9 and other.low <= one.high + 1e-9


def _section(evidence: Evidence, sections: int) -> SectionCoverage:
    e, size = evidence.estimate, round(evidence.estimate.size)
    counted = evidence.counted_urls or size
    indexed = None if e.share is None else round(counted * e.share)
    trend = [point for point in evidence.trend if point.date < evidence.date]
    if e.share is not None and evidence.method == "totals":
        trend = list(evidence.trend)
    elif e.share is not None:
        trend.append(Point(evidence.date, size, e.share, e.low, e.high, indexed or 0))
    section = SectionCoverage(
        evidence.name,
        size,
        e.share,
        e.low,
        e.high,
        sample=evidence.sample,
        method=evidence.method,
        indexed=indexed,
        missing=None if indexed is None else counted - indexed,
        unknown=evidence.unknown,
        exact=evidence.exact,
        first_date=evidence.first_date if evidence.dated else None,
        date=evidence.date if evidence.dated else None,
        imported=None if evidence.dated else evidence.date,
        trend=tuple(trend),
    )
    if evidence.difference and evidence.since and e.share is not None:
        section = replace(section, change=change_of(evidence.difference, evidence.since, sections))
    return _with_remarks(section, evidence.remarks)


def change_of(moved: change.Difference, since: datetime.date, sections: int) -> Change:
    """Describe a difference, in a report of so many sections."""
    verdict = moved.verdict(sections)
    return Change(
        shift=moved.shift,
        low=max(moved.shift - Z * moved.error, -1),
        high=min(moved.shift + Z * moved.error, 1),
        since=since,
        pairs=moved.pairs,
        real=verdict in ("rise", "fall"),
        verdict=verdict,
        urls_before=round(moved.urls_before),
        size_moved=moved.has_size_moved,
        indexed_before=round(moved.before * moved.urls_before),
        indexed_shift=round(moved.indexed_shift),
    )


def _total(
    context: Context, sections: Sequence[SectionCoverage], chosen: Sequence[Evidence]
) -> SectionCoverage:
    urls = sum(each.urls for each in sections)
    if not chosen:
        return SectionCoverage("total", urls)
    measured = [each for each in chosen if each.estimate.share is not None]
    methods = sorted({each.method for each in measured or chosen})
    method = methods[0] if len(methods) == 1 else "mixed"
    remarks = [Remark("mixed-evidence", {"methods": methods})] if len(methods) > 1 else []
    if unmeasured := sum(each.urls for each in sections if each.share is None):
        remarks.append(Remark("unmeasured-urls", {"urls": unmeasured}))
    found = total_of([each.estimate for each in chosen], urls)
    # A few failed calls hide in a small section's wide interval, but they add up in the total.
    failed = sum(e.estimate.size * e.unknown / (e.sample + e.unknown) for e in chosen if _failed(e))
    if failed > MOST_UNKNOWN_IN_SAMPLE * urls:
        found = found.supported()
    evidence = Evidence(
        "total",
        method,
        found,
        min(each.first_date for each in measured or chosen),
        max(each.date for each in measured or chosen),
        dated=any(each.dated for each in measured or chosen),
        sample=sum(each.sample for each in chosen),
        unknown=sum(each.unknown for each in chosen),
        exact=all(each.exact for each in sections),
        trend=_summed_trend(measured) if method == "totals" else _saved_trend(context, method),
        remarks=remarks,
    )
    total = _section(_with_change(context, evidence, measured, len(sections)), len(sections))
    if unmeasured:
        return total
    indexed = sum(each.indexed or 0 for each in sections)
    return replace(total, indexed=indexed, missing=sum(each.missing or 0 for each in sections))


def _failed(evidence: Evidence) -> bool:
    return evidence.method == "sample" and evidence.unknown > 0


def _with_change(
    context: Context, total: Evidence, measured: Sequence[Evidence], sections: int
) -> Evidence:
    """Add up the sections' changes, unless whole sections have come or gone."""
    compared = [(each, each.difference) for each in measured if each.difference and each.since]
    if not compared:
        return total
    urls = total.estimate.size
    moved = change.add_up([difference for _, difference in compared], sections)
    since = max((each for each, _ in compared), key=lambda each: each.estimate.size).since
    earlier = [point for point in total.trend if point.date < total.date]
    if since and earlier and not context.survey.by_language:
        then = point_at(earlier, since)
        old = [each for each in measured if each.trend and each.trend[0].date <= then.date]
        gone = then.urls - sum(point_at(each.trend, then.date).urls for each in old)
        added = urls - sum(each.estimate.size for each in old)
        whole = difference_from(then, total.estimate)
        if whole and old and abs(added - gone) > change.SIZE_MOVE * then.urls:
            whole = replace(whole, pairs=moved.pairs, paired_shift=moved.shift)
            return replace(total, difference=whole, since=then.date)
    if sum(each.estimate.size for each, _ in compared) < LEAST_COMPARED * urls:
        return total
    return replace(total, difference=moved, since=since)


def _saved_trend(context: Context, method: str) -> list[Point]:
    """Return the total's figure for each day: by today's method, or else by another."""
    methods = ("sample", "table", "mixed", method)
    by_day = {point.date: point for each in methods for point in context.trend(TOTAL, each)}
    return [by_day[day] for day in sorted(by_day)]


def _summed_trend(counted: Sequence[Evidence]) -> list[Point]:
    """Add up the sections' charts on the days that all of them have."""
    by_day = defaultdict(list)
    for point in (point for each in counted for point in each.trend):
        by_day[point.date].append(point)
    trend = []
    for day, points in sorted(by_day.items()):
        urls, indexed = sum(p.urls for p in points), sum(p.indexed for p in points)
        if len(points) == len(counted):
            trend.append(Point(day, urls, indexed / urls, indexed / urls, indexed / urls, indexed))
    return trend


def _explained(
    context: Context,
    judged: dict[str, SectionCoverage],
    chosen: dict[str, Evidence],
    rivals: dict[str, list[Evidence]],
    detailed: dict[str, Evidence],
) -> dict[str, SectionCoverage]:
    """Add reasons and parts, to all sections in one pass."""
    # Totals list no URL, so other evidence lends examples for the reasons that they count.
    lenders = [rivals[name] if best.counts else [best] for name, best in chosen.items()]
    tables = {n: each for n, some in enumerate(lenders) for each in some if each.table}
    missing = known_pages.missing_by_reason(tables, breakdown.EXAMPLES)
    frames = [KNOWN.to_frame().with_columns(section=0)]
    for number, some in enumerate(lenders):
        lent = (missing.get(number, each.rows) if each.table else each.rows for each in some)
        frames += [rows.with_columns(section=number) for rows in lent]
    rows = pl.concat(frames).unique(["section", "key"], maintain_order=True)
    pages = context.survey.kept.with_keys(rows["key"].sort())
    rows = rows.join(pages, "key", how="left", maintain_order="left")
    counts = {number: best.counts for number, best in enumerate(chosen.values())}
    reasons = breakdown.reasons(rows, counts, ENGINES[context.engine].reasons)
    weak = {number: detailed[name] for number, name in enumerate(chosen) if name in detailed}
    parts = breakdown.parts(context, weak)
    return {
        name: replace(section, reasons=reasons.get(number, ()), parts=parts.get(number, ()))
        for number, (name, section) in enumerate(judged.items())
    }


def _about_rivals(best: Evidence, rivals: Sequence[Evidence]) -> list[Remark]:
    return [
        Remark("also-on-record", {"share": e.estimate.share, "method": e.method, "date": e.date})
        for e in rivals
        if e is not best and e.estimate.share is not None
    ]


def _about_age(evidence: Evidence, context: Context) -> list[Remark]:
    days = (day_of(context.now) - evidence.date).days
    return [Remark("old-evidence", {"days": days})] if days > FRESH_DAYS else []


def _with_remarks(section: SectionCoverage, remarks: Sequence[Remark]) -> SectionCoverage:
    return replace(section, remarks=tuple(remarks), notes=tuple(map(wording.sentence, remarks)))
