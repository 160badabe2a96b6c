"""Codes and figures in English, for the terminal and for the results' English fields."""

from math import ceil, floor
from typing import Any

from sitemapkit.coverage.engines import ENGINES
from sitemapkit.coverage.headline import rounded, rounded_shift
from sitemapkit.coverage.reasons import CAUSES, TERMS
from sitemapkit.coverage.report import remarks
from sitemapkit.coverage.report.advice import ADVICE
from sitemapkit.coverage.report.messages import Plural
from sitemapkit.coverage.results import Driver, Part, Reason, Remark, SectionCoverage

_VERDICTS = {
    "rise": "real",
    "fall": "real",
    "pruned": "list pruned",
    "grown": "list grew",
    "none": "within chance",
}
_SENTENCES = {
    "total": "{share} of the {urls:,} URLs {listed} indexed{basis}: {pages}.",
    "whole-site": "{share} of the whole site's {urls:,} pages are indexed{basis}: {pages}.",
    "total-range": "Between {range} of the {urls:,} URLs in the sitemaps are indexed.",
    "not-measured": "The {urls:,} URLs in the sitemaps have no measured share yet.",
    "fall": "{subject} fell by {points} since {since} ({moved}).",
    "rise": "{subject} rose by {points} since {since} ({moved}).",
    "pruned": "{subject} is {points} higher than on {since} because the list of URLs got shorter "
    "({moved}).",
    "grown": "{subject} is {points} lower than on {since} because the list of URLs grew ({moved}).",
    "more-changes": "Other real changes: {count:,}.",
    "most-to-gain": "The {measured}{by} with the most to gain is {name}: {share} of its "
    "{urls:,} URLs are indexed{basis}, and {about}{missing:,} {are} not.",
    "none-stands-out": "No {by} stands out as having the most to gain.",
    "none-missing": "No measured {by} shows a page that is not indexed.",
    "main-cause": "The main cause: {share} of the missing pages {checked}{clause}.",
    "several-causes": "No one cause stands out: {share} of the missing pages {checked}{clause}.",
    "no-main-cause": "No main cause can be named: {share} of the missing pages {checked}{clause}.",
    "main-driver": "What goes with being unindexed there – {driver}.",
    "no-reason": "The evidence gives no reason for that.",
    "next-step": "Next step: {advice}",
    "next-answers": "Next step: see why the inspections got no answer; inspect prints the error.",
    "next-measure": "Next step: {how_to_measure}.",
}


def sentence(remark: Remark) -> str:
    """Word a remark."""
    if remark.code in remarks.NOTES:
        return remarks.note(remark, _english, percent)
    given = remark.values
    words: dict[str, Any] = dict(given)
    words["measured"] = "measured " if given.get("among_measured") else ""
    words["checked"] = "in the sample " if given.get("is_sample") else ""
    if "share" in given:
        words["share"] = percent(given["share"])
    if "low" in given:
        low, high = whole_ends(given["low"], given["high"])
        is_counted = given["exact"] or given["counted_on"]
        about = "" if is_counted else "about "
        basis = f" by Google's count of {given['counted_on']}" if given["counted_on"] else ""
        words |= {
            "range": f"{low} and {high}%",
            "basis": basis if is_counted else f" ({low}–{high}%)",
            "about": about,
            "listed": "listed then were" if given["counted_on"] else "in the sitemaps are",
            "pages": f"{about}{_counted(given['indexed'] or 0, 'page')}",
            "are": "is" if given.get("missing") == 1 else "are",
        }
    if "shift" in given:
        words["subject"] = f"The share of {given['name']}" if given["name"] else "The site's share"
        words["points"] = _counted(points(abs(given["shift"])), "point")
        moved = f"{'' if given['exact'] else 'about '}{given['indexed_shift']:+,} indexed pages"
        words["moved"] = moved if given["is_clear"] else "no clear change in indexed pages"
    if "cause" in given:
        cause = CAUSES[given["cause"]]
        clause, advice = cause.clause, cause.advice
        if term := TERMS.get(given.get("term", "")):
            clause, advice = f'have the reason "{term.title}"', ADVICE[term.advice].text
        words |= {"clause": clause, "advice": advice[0].lower() + advice[1:]}
    if "driver" in given:
        words["driver"] = driver(given["driver"])
    if "engine" in given:
        words["how_to_measure"] = ENGINES[given["engine"]].how_to_measure
    return _SENTENCES[remark.code].format(**words)


def driver(found: Driver) -> str:
    """Word a driver in one line."""
    weak, rest = found.weak, found.rest
    return (
        f"{remarks.condition(found, _english)} ({percent(weak.part)} of the pages): "
        f"{percent(weak.share)} indexed, against {percent(rest.share)} of the rest"
    )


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
    return "{}–{}%".format(*whole_ends(item.low, item.high))


def method(section: SectionCoverage) -> str:
    """Word the kind of a section's evidence."""
    return remarks.METHODS[section.method]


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
    low, high = whole_ends(moved.low, moved.high)
    unit = "pt" if abs(points(moved.shift)) == 1 else "pts"
    return f"{points(moved.shift):+g} {unit} ({low:+} to {high:+}, {_VERDICTS[moved.verdict]})"


def indexed_change(section: SectionCoverage) -> str:
    """Word the change in the count of indexed pages."""
    return f"{rounded_shift(section, section.change):+,}" if section.change else "–"


def whole_ends(low: float, high: float) -> tuple[int, int]:
    """Round an interval outwards to whole per cents."""
    return floor(low * 100 + 1e-9), ceil(high * 100 - 1e-9)


def points(shift: float) -> float:
    """Round a change of a share to percentage points."""
    return round(shift * 100) or round(shift * 100, 1) or 0


def _english(message: str | Plural, /, **values: object) -> str:
    text = message if isinstance(message, str) else message[values["count"] != 1]
    return text % {k: f"{v:,}" if isinstance(v, int) else v for k, v in values.items()}


def _counted(number: float, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
