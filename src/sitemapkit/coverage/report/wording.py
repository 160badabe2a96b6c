"""Codes and figures in English, for the terminal and the report alike."""

from math import ceil, floor
from typing import Any

from sitemapkit.coverage.engines import ENGINES
from sitemapkit.coverage.headline import rounded, rounded_shift
from sitemapkit.coverage.reasons import CAUSES
from sitemapkit.coverage.results import Part, Reason, Remark, SectionCoverage

_METHODS = {
    "sample": "random sample",
    "totals": "Google's totals",
    "table": "full table",
    "bounds": "partial table",
    "impressions": "impressions",
    "mixed": "mixed evidence",
}
_VERDICTS = {
    "rise": "real",
    "fall": "real",
    "pruned": "list pruned",
    "grown": "list grew",
    "none": "within chance",
}
_SENTENCES = {
    # The headline
    "total": "{share} of the {urls:,} URLs in the sitemaps are indexed{basis}: {pages}.",
    "whole-site": "{share} of the whole site's {urls:,} pages are indexed{basis}: {pages}.",
    "total-range": "Between {range} of the {urls:,} URLs in the sitemaps are indexed.",
    "not-measured": "The {urls:,} URLs in the sitemaps have no measured share yet.",
    "fall": "{subject} fell by {points} since {since} ({indexed_shift:+,} indexed pages).",
    "rise": "{subject} rose by {points} since {since} ({indexed_shift:+,} indexed pages).",
    "pruned": "{subject} is {points} higher than on {since} because the list of URLs got shorter "
    "({indexed_shift:+,} indexed pages).",
    "grown": "{subject} is {points} lower than on {since} because the list of URLs grew "
    "({indexed_shift:+,} indexed pages).",
    "more-changes": "Other real changes: {count:,}.",
    "most-to-gain": "The {by} with the most to gain is {name}: {share} of its {urls:,} URLs are "
    "indexed{basis}, and {about}{missing:,} {are} not.",
    "none-stands-out": "No {by} stands out as having the most to gain.",
    "none-missing": "No measured {by} shows a page that is not indexed.",
    "main-cause": "The main cause: {share} of the missing pages {clause}.",
    "no-main-cause": "No main cause can be named: {share} of the missing pages {clause}.",
    "no-reason": "The evidence gives no reason for that.",
    "next-step": "Next step: {advice}",
    "next-measure": "Next step: {how_to_measure}.",
    # Notes on a section
    "also-on-record": "Also on record: {share} ({method}, {date}).",
    "old-evidence": "This evidence is {days:,} days old.",
    "inspections-expired": "Its inspections are over {days} days old.",
    "no-answer": "{urls:,} sampled URLs have no answer, which widens the interval.",
    "list-changed": "It had {then:,} URLs when it was last inspected, and has {now:,} now. The "
    "range allows for the difference.",
    "few-statuses": "Only {known:,} of its URLs have a status, and they were not drawn at random.",
    "no-status": "URLs with no status: {unknown:,}. The range allows for them.",
    "chosen-statuses": "A list of URLs chosen by their status moves the count by {urls:,}. Other "
    "URLs may have moved the other way.",
    "old-statuses": "Left out as over {days} days older than the newest: {urls:,}.",
    "totals-size": "Google's totals and reasons count {then:,} pages, where the sitemaps list "
    "{now:,} now. The range allows for the difference in size, but not for replaced URLs.",
    "site-sitemap": "From {file}. It counts the pages in {sitemap}, and says nothing about any one "
    "section.",
    "site-unfiltered": "From {file}. It counts pages outside sitemaps too, and says nothing about "
    "any one section.",
    "site-unnamed": "The export names no site, and is taken to be this one's.",
    "mixed-evidence": "It joins kinds of evidence: {methods}.",
    "unmeasured-urls": "{urls:,} URLs have no measured share. The range allows for them.",
}


def sentence(remark: Remark) -> str:
    """Word a remark."""
    given = remark.values
    words: dict[str, Any] = dict(given)
    if "share" in given:
        words["share"] = percent(given["share"])
    if "low" in given:
        low, high = _ends(given["low"], given["high"])
        is_counted = given["exact"] or given["counted_on"]
        about = "" if is_counted else "about "
        basis = f" by Google's count of {given['counted_on']}" if given["counted_on"] else ""
        words |= {
            "range": f"{low} and {high}%",
            "basis": basis if is_counted else f" ({low}–{high}%)",
            "about": about,
            "pages": f"{about}{_counted(given['indexed'] or 0, 'page')}",
            "are": "is" if given.get("missing") == 1 else "are",
        }
    if "shift" in given:
        words["subject"] = f"The share of {given['name']}" if given["name"] else "The site's share"
        words["points"] = _counted(_points(abs(given["shift"])), "point")
    if "cause" in given:
        cause = CAUSES[given["cause"]]
        words |= {"clause": cause.clause, "advice": cause.advice[0].lower() + cause.advice[1:]}
    if "engine" in given:
        words["how_to_measure"] = ENGINES[given["engine"]].how_to_measure
    if "method" in given:
        words["method"] = _METHODS[given["method"]]
    if "methods" in given:
        words["methods"] = " and ".join(_METHODS[each] for each in given["methods"])
    return _SENTENCES[remark.code].format(**words)


def percent(share: float | None) -> str:
    """Round a share, but never to all or none."""
    if share is None:
        return "–"
    whole = round(share * 100)
    return "<1%" if share > 0 == whole else ">99%" if whole == 100 and share < 1 else f"{whole}%"


def interval(item: SectionCoverage | Part) -> str:
    """Word an interval, rounded outwards. Only today's whole list is called exact."""
    if item.low is None or item.high is None:
        return "–"
    if item.high - item.low < 1e-9:
        return "exact" if isinstance(item, SectionCoverage) and item.exact else "counted"
    return "{}–{}%".format(*_ends(item.low, item.high))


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


def count(section: SectionCoverage, pages: int | None) -> str:
    """Word a count of a section's pages, with no more digits than the evidence supports."""
    return "–" if pages is None else f"{rounded(section, pages):,}"


def pages(section: SectionCoverage, reason: Reason) -> str:
    """Word how many pages a reason accounts for."""
    is_counted = section.method == "totals" or section.exact
    hedge = "at least " if section.method == "bounds" else "" if is_counted else "about "
    return hedge + count(section, reason.pages)


def change(section: SectionCoverage) -> str:
    """Word a change of the share, its interval, and whether to believe it."""
    if not (moved := section.change):
        return "–"
    low, high = _ends(moved.low, moved.high)
    return f"{_points(moved.shift):+g} pts ({low:+} to {high:+}, {_VERDICTS[moved.verdict]})"


def indexed_change(section: SectionCoverage) -> str:
    """Word the change in the count of indexed pages."""
    return f"{rounded_shift(section, section.change):+,}" if section.change else "–"


def _ends(low: float, high: float) -> tuple[int, int]:
    return floor(low * 100 + 1e-9), ceil(high * 100 - 1e-9)


def _points(shift: float) -> float:
    return round(shift * 100) or round(shift * 100, 1) or 0


def _counted(number: float, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
