"""What a search engine has made of each section's sitemaps."""

import contextlib
from collections.abc import Sequence

from sitemapkit.core.addresses import Address
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.progress import Progress, silent
from sitemapkit.coverage.clock import Clock
from sitemapkit.coverage.engines import engine_named
from sitemapkit.coverage.engines.console import Access
from sitemapkit.coverage.engines.status import StatusResult as StatusResult
from sitemapkit.coverage.engines.status import tree_status
from sitemapkit.coverage.engines.tree_sets import HostsResult, for_each_tree
from sitemapkit.coverage.survey import Survey
from sitemapkit.sections.selectors import SectionRules


def status(
    tree: Address,
    *,
    engine: str = "google",
    site: str | None = None,
    credentials: Address | None = None,
    base_url: str | None = None,
    host: str | Sequence[str] = (),
    sections: SectionRules = (),
    fetching: Fetching | None = None,
    api: str | None = None,
    clock: Clock | None = None,
    progress: Progress = silent,
) -> StatusResult | HostsResult[StatusResult]:
    """Say when the engine last read each section, with its errors, warnings and count of URLs.

    A `tree` with `{host}` gives a `HostsResult`, for the hosts that `host` picks.
    """
    access = Access(credentials, api, clock or Clock())
    with contextlib.closing(engine_named(engine).console(access, write=False)) as console:

        def one(tree: Address, base_url: str | None, site: str | None) -> StatusResult:
            with Survey(tree, base_url, sections, fetching, progress) as survey:
                return tree_status(survey, engine, console, site)

        return for_each_tree(one, tree, base_url, site, host)
