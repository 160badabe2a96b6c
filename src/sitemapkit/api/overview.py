"""One row for each site in the store."""

from sitemapkit.core.addresses import Address
from sitemapkit.coverage.clock import Clock
from sitemapkit.coverage.overview.results import OverviewResult as OverviewResult
from sitemapkit.coverage.overview.sites import summarise
from sitemapkit.coverage.store import store_path


def overview(*, store: Address | None = None, clock: Clock | None = None) -> OverviewResult:
    """Give each site's share by engine, its change and the age of the evidence, real falls first.

    It reads no tree and calls no engine: the figures are those of each site's last `inspect` or
    `coverage`, or else of its imports.
    """
    return summarise(store_path(store), (clock or Clock()).now())


def overview_html(
    result: OverviewResult,
    *,
    lang: str = "en",
    agency: str | None = None,
    logo: Address | None = None,
    comment: str | None = None,
) -> str:
    """Return the overview as one HTML file."""
    from sitemapkit.coverage.report import overview_page

    return overview_page.overview_html(result, lang, agency, logo, comment)
