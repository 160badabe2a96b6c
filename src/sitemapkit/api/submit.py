"""Submit a tree's sitemaps, so that the engine reports on each section by itself."""

import contextlib
from collections.abc import Sequence

from sitemapkit.core.addresses import Address
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.progress import Progress, silent
from sitemapkit.coverage.clock import Clock
from sitemapkit.coverage.engines import engine_named
from sitemapkit.coverage.engines.console import Access
from sitemapkit.coverage.engines.errors import NoCredentialsError
from sitemapkit.coverage.engines.submission import SubmitResult as SubmitResult
from sitemapkit.coverage.engines.submission import submit_tree
from sitemapkit.coverage.engines.tree_sets import HostsResult as HostsResult
from sitemapkit.coverage.engines.tree_sets import for_each_tree
from sitemapkit.coverage.survey import Survey
from sitemapkit.sections.selectors import SectionRules


def submit(
    tree: Address,
    *,
    engine: str = "google",
    site: str | None = None,
    credentials: Address | None = None,
    dry_run: bool = False,
    withdraw: bool = False,
    base_url: str | None = None,
    host: str | Sequence[str] = (),
    sections: SectionRules = (),
    fetching: Fetching | None = None,
    api: str | None = None,
    clock: Clock | None = None,
    progress: Progress = silent,
) -> SubmitResult | HostsResult[SubmitResult]:
    """Submit the top index, and each section's own index or files, the largest section first.

    With `withdraw`, also take back the section indexes of ours that no longer exist. A `tree` with
    `{host}` gives a `HostsResult`, for the hosts that `host` picks.
    """
    access, console = Access(credentials, api, clock or Clock()), None
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(NoCredentialsError) if dry_run else contextlib.nullcontext():
            console = engine_named(engine).console(access, write=not dry_run)
            stack.callback(console.close)

        def one(tree: Address, base_url: str | None, site: str | None) -> SubmitResult:
            with Survey(tree, base_url, sections, fetching, progress) as survey:
                return submit_tree(survey, engine, console, site, dry_run, withdraw, progress)

        return for_each_tree(one, tree, base_url, site, host)
