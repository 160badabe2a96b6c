"""Notes on a section and its drivers, worded once for the terminal and for the report."""

from collections.abc import Callable

from sitemapkit.coverage.report.messages import N_, Plural
from sitemapkit.coverage.results import Driver, Remark

Translate = Callable[..., str]
"""Takes a message and its values, as `Language.text` does."""

METHODS = {
    "sample": N_("random sample"),
    "totals": N_("Google's totals"),
    "table": N_("full table"),
    "bounds": N_("partial table"),
    "impressions": N_("impressions"),
    "mixed": N_("mixed evidence"),
    "not measured": N_("not measured"),
}
NOTES: dict[str, str | Plural] = {
    "also-on-record": N_("Also on record: %(share)s (%(method)s, %(date)s)."),
    "old-evidence": Plural(
        "This evidence is %(count)s day old.", "This evidence is %(count)s days old."
    ),
    "inspections-expired": Plural(
        "Its inspections are over %(count)s day old.",
        "Its inspections are over %(count)s days old.",
    ),
    "no-answer": Plural(
        "%(count)s sampled URL has no answer, which widens the interval.",
        "%(count)s sampled URLs have no answer, which widens the interval.",
    ),
    "list-changed": N_(
        "It had %(then)s URLs when it was last inspected, and has %(now)s now. The range allows "
        "for the difference."
    ),
    "few-statuses": N_(
        "Only %(known)s of its URLs have a status, and they were not drawn at random."
    ),
    "no-status": N_("URLs with no status: %(unknown)s. The range allows for them."),
    "chosen-statuses": N_(
        "A list of URLs chosen by their status moves the count by %(urls)s. Other URLs may have "
        "moved the other way."
    ),
    "old-statuses": N_("Left out as over %(days)s days older than the newest: %(urls)s."),
    "totals-size": N_(
        "Google's totals and reasons count %(then)s pages, where the sitemaps list %(now)s now."
    ),
    "totals-outdated": N_(
        "The list has changed since this count, so it does not describe today's URLs. A new "
        "count is needed."
    ),
    "site-sitemap": N_(
        "From %(file)s. It counts the pages in %(sitemap)s, and says nothing about any one section."
    ),
    "site-unfiltered": N_(
        "From %(file)s. It counts pages outside sitemaps too, and says nothing about any one "
        "section."
    ),
    "site-unnamed": N_("The export names no site, and is taken to be this one's."),
    "mixed-evidence": N_("It joins kinds of evidence: %(methods)s."),
    "unmeasured-urls": Plural(
        "%(count)s URL has no measured share. The range allows for it.",
        "%(count)s URLs have no measured share. The range allows for them.",
    ),
}
COLUMNS = {
    "depth": N_("Clicks from the home page"),
    "inlinks": N_("Internal links to the page"),
    "words": N_("Words on the page"),
    "visits": N_("Crawler visits"),
    "age": N_("Days since the last change"),
    "subfolder": N_("Folder"),
    "http_status": N_("HTTP status"),
    "indexable": N_("Open to indexing"),
}
_RELATIONS = {
    "<=": N_("%(column)s: at most %(value)s"),
    ">": N_("%(column)s: more than %(value)s"),
    "=": N_("%(column)s: %(value)s"),
    "!=": N_("%(column)s: other than %(value)s"),
    "missing": N_("%(column)s: not known"),
    "present": N_("%(column)s: known"),
}
_DATE_RELATIONS = {"<=": N_("%(column)s: up to %(value)s"), ">": N_("%(column)s: after %(value)s")}
_CONDITIONS: dict[tuple[str, str, object], str] = {
    ("depth", "missing", None): N_("Not reached by links from the home page"),
    ("depth", "present", None): N_("Reached by links from the home page"),
    ("visits", "<=", 0): N_("Not visited by the crawler"),
    ("inlinks", "<=", 0): N_("No internal links to the page"),
}


def note(remark: Remark, text: Translate, percent: Callable[[float], str]) -> str:
    """Word a remark on a section. A plural goes by the remark's only value."""
    message, values = NOTES[remark.code], dict(remark.values)
    if isinstance(message, Plural):
        (values["count"],) = remark.values.values()
    if "share" in values:
        values["share"] = percent(values["share"])
    if "method" in values:
        values["method"] = text(METHODS[values["method"]])
    if "methods" in values:
        values["methods"] = ", ".join(text(METHODS[each]) for each in values["methods"])
    return text(message, **values)


def condition(driver: Driver, text: Translate) -> str:
    """Word which pages are on a driver's weak side. The user's own column keeps its name."""
    value, message = driver.value, _RELATIONS[driver.relation]
    if known := _CONDITIONS.get((driver.by, driver.relation, value)):
        return text(known)
    if isinstance(value, bool):
        is_true = value == (driver.relation in ("=", ">"))
        value, message = text(N_("yes") if is_true else N_("no")), _RELATIONS["="]
    elif isinstance(value, float) and value.is_integer():
        value = int(value)
    elif not isinstance(value, str | int | float | None):
        message = _DATE_RELATIONS.get(driver.relation, message)
    column = text(COLUMNS[driver.by]) if driver.by in COLUMNS else driver.by
    return text(message, column=column, value=value)
