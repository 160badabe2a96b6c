"""What to say first: the total, any real change, and the section with the most to gain."""

from collections.abc import Sequence
from math import floor, hypot, log10, sqrt

from sitemapkit.coverage.results import Change, Remark, SectionCoverage

CHANGES_NAMED = 3
SMALLEST_NAMED = 10  # fewer answers than this make no headline


def headline(
    sections: Sequence[SectionCoverage],
    total: SectionCoverage,
    whole_site: SectionCoverage | None,
    engine: str,
    by: str,
) -> tuple[Remark, ...]:
    """Return the sentences that open a report."""
    measured = [each for each in sections if each.share is not None]
    site = whole_site if whole_site and total.share is None else total
    found = [_site(site, is_whole=site is whole_site), *_changes([site], sections)]
    measure = Remark("next-measure", {"engine": engine})
    if any(each.method == "sample" and each.unknown for each in sections if each.share is None):
        measure = Remark("next-answers")
    if not measured:
        return (*found, *_cause(site), measure)
    if not any(each.missing for each in measured):
        return (*found, Remark("none-missing", {"by": by}), *[measure] * (site.share is None))
    top = most_to_gain(measured)
    if top is None:
        return (*found, Remark("none-stands-out", {"by": by}))
    values = {
        "name": top.name,
        "by": by,
        **_figures(top),
        "missing": rounded(top, top.missing or 0),
        "among_measured": any(
            each.urls * (1 - (each.low or 0)) > (top.missing or 0)
            for each in sections
            if each.share is None
        ),
    }
    found += [Remark("most-to-gain", values), *_cause(top), *_driver(top)]
    if top.reasons:
        return (*found, Remark("next-step", _causes(top)[0][1]))
    return (*found, Remark("no-reason"))


def most_to_gain(measured: Sequence[SectionCoverage]) -> SectionCoverage | None:
    """Return the section with the most pages missing, if the data tell it from every other."""
    top = max(measured, key=lambda each: each.missing or 0)
    if top.method == "sample" and not top.exact and top.sample < SMALLEST_NAMED:
        return None
    fewer = ((top.high or 0) - (top.share or 0)) * top.urls
    for other in measured:
        more = ((other.share or 0) - (other.low or 0)) * other.urls
        if other is not top and (top.missing or 0) - (other.missing or 0) <= hypot(fewer, more):
            return None
    return top


def rounded(section: SectionCoverage, count: int) -> int:
    """Round a count of a section's pages to the first digit of its margin of error."""
    if section.is_engines_count or section.method == "bounds":
        return count
    if section.low is None or section.high is None:
        return count
    return to_margin(count, (section.high - section.low) / 2 * section.urls)


def to_margin(count: int, margin: float) -> int:
    """Round a count to the first digit of a margin, but never to zero."""
    return round(count, -floor(log10(max(min(margin, abs(count)), 1))))


def rounded_shift(section: SectionCoverage, change: Change) -> int:
    """Round the change in a section's indexed pages in the same way."""
    return round(change.indexed_shift, -floor(log10(max(shift_margin(section, change), 1))))


def shift_margin(section: SectionCoverage, change: Change) -> float:
    """Return the margin of error of the change in a section's indexed pages."""
    if section.method in ("totals", "table") or section.exact:
        return 0
    return (change.high - change.low) / 2 * section.urls


def is_shift_clear(section: SectionCoverage, change: Change) -> bool:
    """Tell whether the count of indexed pages moved by more than its margin of error."""
    return abs(change.indexed_shift) > shift_margin(section, change)


def _site(site: SectionCoverage, is_whole: bool) -> Remark:
    if site.share is not None:
        return Remark("whole-site" if is_whole else "total", _figures(site))
    if site.low is not None and (site.low, site.high) != (0, 1):
        return Remark("total-range", _figures(site))
    return Remark("not-measured", {"urls": site.urls})


def _figures(s: SectionCoverage) -> dict[str, object]:
    indexed = None if s.indexed is None else rounded(s, s.indexed)
    figures = {"share": s.share, "low": s.low, "high": s.high, "indexed": indexed}
    urls = s.urls if s.indexed is None or s.missing is None else s.indexed + s.missing
    counted_on = s.date if s.is_engines_count else None
    return {**figures, "urls": urls, "exact": s.exact, "counted_on": counted_on}


def _changes(site: Sequence[SectionCoverage], sections: Sequence[SectionCoverage]) -> list[Remark]:
    """Name the site's change, then the sections' falls and rises, the largest first."""
    real = [(each, each.change) for each in sections if each.change and each.change.real]
    real.sort(key=lambda pair: (pair[1].shift > 0, -abs(pair[1].shift) * pair[0].urls))
    of_site = [(s, s.change) for s in site if s.change and s.change.verdict != "none"]
    if real and len(sections) == 1:
        of_site = []
    found = [
        Remark(
            change.verdict,
            {
                "name": None if section in site else section.name,
                "shift": change.shift,
                "since": change.since,
                "indexed_shift": rounded_shift(section, change),
                "is_clear": is_shift_clear(section, change),
                "exact": not shift_margin(section, change),
            },
        )
        for section, change in (*of_site, *real[:CHANGES_NAMED])
    ]
    more = len(real) - CHANGES_NAMED
    return found + [Remark("more-changes", {"count": more})] * (more > 0)


def _causes(section: SectionCoverage) -> list[tuple[int, dict[str, str]]]:
    """Return each cause's pages and codes, the largest first. A 404 and a redirect are apart."""
    found = []
    for reason in section.reasons:
        if reason.cause == "blocked" and reason.terms:
            found += [(t.pages, {"cause": reason.cause, "term": t.code}) for t in reason.terms]
        else:
            found.append((reason.pages, {"cause": reason.cause}))
    return sorted(found, key=lambda pair: -pair[0])


def _cause(section: SectionCoverage) -> list[Remark]:
    if not section.reasons:
        return []
    causes = _causes(section)
    pages, main = causes[0]
    missing = max(sum(each.pages for each in section.reasons), 1)
    is_sample = section.method == "sample" and not section.exact
    code = "no-main-cause" if main["cause"] == "other" else "main-cause"
    if is_sample and code == "main-cause":
        answers_a_page = section.sample * (1 - (section.share or 0)) / missing
        first, second, *_ = [count * answers_a_page for count, _ in causes] + [0]
        if first - second <= 2 * sqrt(first + second):  # a sign test on the two largest
            code = "several-causes"
    values = {**main, "share": pages / missing, "is_sample": is_sample}
    return [Remark(code, values)]


def _driver(section: SectionCoverage) -> list[Remark]:
    return [Remark("main-driver", {"driver": each}) for each in section.splits[:1]]
