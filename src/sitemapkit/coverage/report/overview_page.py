"""The overview of many sites as one HTML file, in the report's style."""

from sitemapkit.core.addresses import Address
from sitemapkit.coverage.overview.results import OverviewResult
from sitemapkit.coverage.report.letterhead import letterhead
from sitemapkit.coverage.report.remarks import METHODS
from sitemapkit.coverage.report.rendering import render
from sitemapkit.coverage.stats.draws import FRESH_DAYS


def overview_html(
    result: OverviewResult,
    lang: str = "en",
    agency: str | None = None,
    logo: Address | None = None,
    comment: str | None = None,
) -> str:
    """Render a row for each site."""
    head = letterhead(agency, logo, comment)
    return render("overview.html", lang, head, overview=result, methods=METHODS, old=FRESH_DAYS)
