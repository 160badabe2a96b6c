"""Submit a tree's sitemaps, so that Search Console has a filter for each section."""

from sitemapkit.core.addresses import Address
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.progress import Progress, silent
from sitemapkit.coverage.clock import Clock
from sitemapkit.coverage.engines.google.submission import SubmitResult as SubmitResult
from sitemapkit.coverage.engines.google.submission import submit_tree
from sitemapkit.coverage.survey import Survey
from sitemapkit.sections.selectors import SectionRules


def submit(
    tree: Address,
    *,
    site: str | None = None,
    credentials: Address | None = None,
    dry_run: bool = False,
    withdraw: bool = False,
    base_url: str | None = None,
    sections: SectionRules = (),
    fetching: Fetching | None = None,
    api: str | None = None,
    clock: Clock | None = None,
    progress: Progress = silent,
) -> SubmitResult:
    """Submit the top index, and each section's own index or files, the largest section first.

    With `withdraw`, also take back the section indexes of ours that no longer exist.
    """
    with Survey(tree, base_url, sections, fetching, progress) as survey:
        return submit_tree(
            survey, site, credentials, api, dry_run, withdraw, clock or Clock(), progress
        )
