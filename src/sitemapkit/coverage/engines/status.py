"""What a search engine has made of each section's sitemaps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from sitemapkit.core.findings import Finding
from sitemapkit.coverage.engines.console import Console, Submission
from sitemapkit.coverage.listings import Listing, covers, held, sizes, top_url
from sitemapkit.coverage.survey import Survey

WHOLE_TREE = "(all)"


@dataclass(frozen=True)
class SectionStatus:
    """`found_urls` is what the engine found in the sitemaps, not what it has indexed.

    For Google, `google_urls` is the same. Of several sitemaps, `last_read` is the oldest reading,
    and `links` has a report for each.
    """

    name: str
    urls: int
    state: Literal["read", "pending", "not submitted", "no sitemap of its own"]
    google_urls: int | None = None
    last_read: str | None = None
    errors: int | None = None
    warnings: int | None = None
    links: tuple[str, ...] = ()
    found_urls: int | None = None


@dataclass(frozen=True)
class StatusResult:
    """`top` is the status of the top index."""

    site: str
    top: SectionStatus
    sections: tuple[SectionStatus, ...]
    complete: bool
    findings: tuple[Finding, ...]
    engine: str = "google"

    @property
    def ok(self) -> bool:
        """Whether the tree was read whole, and the engine reports no error."""
        return self.complete and not any(each.errors for each in (*self.sections, self.top))


def tree_status(survey: Survey, engine: str, console: Console, given: str | None) -> StatusResult:
    """Read a tree, and ask an engine about its sitemaps."""
    survey.read()
    listings = survey.public_listings()
    site = console.find_site(survey, given, top_url(listings))
    known = {each.url: each for each in console.records(survey, site, listings)}

    def status(name: str, urls: int, chosen: Sequence[Listing]) -> SectionStatus:
        records = [known[each.url] for each in chosen if each.url in known]
        found = _status(name, urls, records, len(chosen))
        links = filter(None, (console.report_link(site, each.url) for each in records))
        google_urls = found.found_urls if engine == "google" else None
        return replace(found, links=tuple(links), google_urls=google_urls)

    sections, owned = [], covers(listings)
    read = covers(each for each in listings if each.url in known)
    for name, urls in sizes(listings).items():
        if held(owned[name]) != urls:
            sections.append(SectionStatus(name, urls, "no sitemap of its own"))
        else:
            chosen = read[name] if held(read[name]) == urls else owned[name]
            sections.append(status(name, urls, chosen))
    roots = [each for each in listings if each.is_root]
    top = status(WHOLE_TREE, sum(each.urls for each in sections), roots)
    tree = survey.tree
    return StatusResult(site, top, tuple(sections), tree.complete, tree.faults.findings(), engine)


def _status(name: str, urls: int, records: Sequence[Submission], files: int) -> SectionStatus:
    if not records:
        return SectionStatus(name, urls, "not submitted")
    readings = [each.last_read for each in records if each.last_read]
    counts = [each.urls for each in records if each.urls is not None]
    warnings = [each.warnings for each in records if each.warnings is not None]
    is_read = len(readings) == files and not any(each.pending for each in records)
    return SectionStatus(
        name,
        urls,
        "read" if is_read else "pending",
        found_urls=sum(counts) if counts else None,
        last_read=min(readings, default=None),
        errors=sum(each.errors for each in records),
        warnings=sum(warnings) if warnings else None,
    )
