"""Figures in words, for the terminal and the report alike."""

from collections.abc import Sequence
from math import ceil, floor

from sitemapkit.coverage.reasons import CAUSES
from sitemapkit.coverage.results import Part, Reason, SectionCoverage

SMALLEST_NAMED = 10
_METHODS = {
    "sample": "random sample",
    "totals": "Google's totals",
    "table": "full table",
    "bounds": "partial table",
    "impressions": "impressions",
    "mixed": "mixed evidence",
}


def percent(share: float | None) -> str:
    """Round a share, but never to all or none."""
    if share is None:
        return "–"
    whole = round(share * 100)
    return "<1%" if share > 0 == whole else ">99%" if whole == 100 and share < 1 else f"{whole}%"


def interval(item: SectionCoverage | Part) -> str:
    """Word an interval, rounded outwards."""
    if item.low is None or item.high is None:
        return "–"
    if item.high - item.low < 1e-9:
        return "exact"
    return f"{floor(item.low * 100 + 1e-9)}–{ceil(item.high * 100 - 1e-9)}%"


def method(section: SectionCoverage) -> str:
    """Word the kind of a section's evidence."""
    return _METHODS.get(section.method, section.method)


def dates(section: SectionCoverage) -> str:
    """Word when a section's evidence is from."""
    if section.imported:
        return f"imported {section.imported}"
    if section.first_date != section.date:
        return f"{section.first_date} to {section.date}"
    return str(section.date or "")


def evidence(section: SectionCoverage) -> str:
    """Word both the kind and the date."""
    return ", ".join(filter(None, (method(section), dates(section))))


def pages(section: SectionCoverage, reason: Reason) -> str:
    """Word how many pages a reason accounts for."""
    is_counted = section.method == "totals" or interval(section) == "exact"
    hedge = "at least " if section.share is None else "" if is_counted else "about "
    return f"{hedge}{reason.pages:,}"


def change(section: SectionCoverage) -> str:
    """Word a change, and whether to believe it."""
    if not (moved := section.change):
        return "–"
    verdict = "real" if moved.real else "unproven" if moved.pairs else "untested"
    size = ", size moved" if moved.size_moved else ""
    points = round(moved.shift * 100)
    return f"{points:+} pts ({verdict}{size})" if points or moved.real else f"none{size}"


def weakest(sections: Sequence[SectionCoverage]) -> SectionCoverage | None:
    """Return the section with the lowest share. A handful of URLs makes no headline."""
    measured = [each for each in sections if each.share is not None]
    short = [each for each in measured if each.missing]
    return min(
        short or measured, key=lambda each: (each.urls < SMALLEST_NAMED, each.share), default=None
    )


def summary(
    sections: Sequence[SectionCoverage], by: str, site: SectionCoverage | None
) -> tuple[str, str, str]:
    """Return three sentences: the weakest section, the main cause and the next step."""
    worst = weakest(sections)
    if worst is None:
        whole = f", but {percent(site.share)} of the whole site is indexed" if site else ""
        return (
            f"No {by} has a measured share yet{whole}.",
            _main_cause(site) if site and site.reasons else "No cause can be named yet.",
            "Next step: run sitemapkit inspect, or import a Page indexing export for each section.",
        )
    unmeasured = sum(each.share is None for each in sections)
    which = f"measured {by}" if unmeasured else by
    if not worst.missing:
        return (
            f"No {which} shows a page missing from the index.",
            "There is no cause to act on.",
            f"Next step: measure {'the rest' if unmeasured else 'again in a week'}.",
        )
    sure = interval(worst) == "exact"
    first = (
        f"The weakest {which} is {worst.name}: {percent(worst.share)} of its {worst.urls:,} URLs "
        f"are indexed{'' if sure else f' ({interval(worst)})'}, so {'' if sure else 'about '}"
        f"{worst.missing:,} {'is' if worst.missing == 1 else 'are'} missing."
    )
    if not worst.reasons:
        unknown = "The evidence gives no reason for that."
        return first, unknown, "Next step: run sitemapkit inspect to learn the reasons."
    advice = worst.reasons[0].advice
    return first, _main_cause(worst), f"Next step: {advice[0].lower()}{advice[1:]}"


def _main_cause(section: SectionCoverage) -> str:
    main = section.reasons[0]
    part = percent(main.pages / max(sum(each.pages for each in section.reasons), 1))
    lead = "No main cause can be named" if main.cause == "other" else "The main cause"
    return f"{lead}: {part} of the missing pages {CAUSES[main.cause].clause}."
