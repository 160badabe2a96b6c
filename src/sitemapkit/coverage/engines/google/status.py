"""What Google has made of each section's sitemaps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sitemapkit.core.addresses import Address
from sitemapkit.core.findings import Finding
from sitemapkit.coverage.engines.google.account import connect, property_for, submitted
from sitemapkit.coverage.engines.google.client import Submission
from sitemapkit.coverage.engines.google.properties import report_link
from sitemapkit.coverage.listings import Listing, covers, held, sizes, top_url
from sitemapkit.coverage.survey import Survey

WHOLE_TREE = "(all)"


@dataclass(frozen=True)
class SectionStatus:
    """`google_urls` is what Google found in the sitemaps, not what it has indexed.

    Of several sitemaps, `last_read` is the oldest reading, and `links` has a report for each.
    """

    name: str
    urls: int
    state: Literal["read", "pending", "not submitted", "no sitemap of its own"]
    google_urls: int | None = None
    last_read: str | None = None
    errors: int | None = None
    warnings: int | None = None
    links: tuple[str, ...] = ()


@dataclass(frozen=True)
class StatusResult:
    """`top` is the status of the top index."""

    site: str
    top: SectionStatus
    sections: tuple[SectionStatus, ...]
    complete: bool
    findings: tuple[Finding, ...]


def tree_status(
    survey: Survey, site: str | None, credentials: Address | None, api: str | None
) -> StatusResult:
    """Read a tree, and ask Google about its sitemaps."""
    with connect(credentials, api) as client:
        survey.read()
        listings = survey.public_listings()
        site = property_for(client, survey, site, top_url(listings))
        known = {each.url: each for each in submitted(client, survey, site)}
        for index in [each for each in listings if each.is_index and each.url in known]:
            if index.is_root:  # its children have records though nobody submitted them
                known = {each.url: each for each in client.sitemaps(site, index.url)} | known

    found, owned = [], covers(listings)
    read = covers(each for each in listings if each.url in known)
    for name, urls in sizes(listings).items():
        if held(owned[name]) != urls:
            found.append(SectionStatus(name, urls, "no sitemap of its own"))
        else:
            chosen = read[name] if held(read[name]) == urls else owned[name]
            found.append(_status(name, urls, chosen, known, site))
    roots = [each for each in listings if each.is_root]
    top = _status(WHOLE_TREE, sum(each.urls for each in found), roots, known, site)
    reading = survey.tree
    return StatusResult(site, top, tuple(found), reading.complete, reading.faults.findings())


def _status(
    name: str, urls: int, listings: Sequence[Listing], known: dict[str, Submission], site: str
) -> SectionStatus:
    records = [known[each.url] for each in listings if each.url in known]
    if not records:
        return SectionStatus(name, urls, "not submitted")
    readings = [each.last_read for each in records if each.last_read]
    counts = [each.urls for each in records if each.urls is not None]
    is_read = len(readings) == len(listings) and not any(each.pending for each in records)
    return SectionStatus(
        name,
        urls,
        "read" if is_read else "pending",
        sum(counts) if counts else None,
        min(readings, default=None),
        sum(each.errors for each in records),
        sum(each.warnings for each in records),
        tuple(report_link(site, each.url) for each in records),
    )
