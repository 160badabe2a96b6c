"""What Google has made of each section's sitemaps."""

from sitemapkit.core.addresses import Address
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.progress import Progress, silent
from sitemapkit.coverage.engines.google.status import StatusResult as StatusResult
from sitemapkit.coverage.engines.google.status import tree_status
from sitemapkit.coverage.survey import Survey
from sitemapkit.sections.selectors import SectionRules


def status(
    tree: Address,
    *,
    site: str | None = None,
    credentials: Address | None = None,
    base_url: str | None = None,
    sections: SectionRules = (),
    fetching: Fetching | None = None,
    api: str | None = None,
    progress: Progress = silent,
) -> StatusResult:
    """Say when Google last read each section, with its errors, warnings and count of URLs."""
    with Survey(tree, base_url, sections, fetching, progress) as survey:
        return tree_status(survey, site, credentials, api)
