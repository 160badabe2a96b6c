"""Spend a day's quota on a random sample of each section."""

from dataclasses import replace

from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.progress import Progress, silent
from sitemapkit.coverage.clock import Clock
from sitemapkit.coverage.engines import engine_named
from sitemapkit.coverage.inspection import Request
from sitemapkit.coverage.results import InspectResult as InspectResult
from sitemapkit.coverage.stats.draws import FRESH_DAYS
from sitemapkit.coverage.store import store_path
from sitemapkit.coverage.survey import Survey
from sitemapkit.sections.selectors import ExcludeRules, SectionRules

WORKERS = 60  # at 6 s a call, that fills Google's 600 a minute


def inspect(
    tree: Address,
    *,
    engine: str = "google",
    urls: Address | None = None,
    site: str | None = None,
    budget: int = 2_000,
    credentials: Address | None = None,
    token: str | None = None,
    store: Address | None = None,
    refresh_after: float | None = None,
    workers: int = WORKERS,
    base_url: str | None = None,
    sections: SectionRules = (),
    sections_from: Address | None = None,
    exclude: ExcludeRules = (),
    fetching: Fetching | None = None,
    api: str | None = None,
    clock: Clock | None = None,
    progress: Progress = silent,
) -> InspectResult:
    """Inspect up to `budget` URLs, and save each answer as it arrives.

    A URL is not asked about again until its answer is `refresh_after` days old. With None that
    is a week, or a day where calls would be left over. Running experiments get a part of the
    calls. `urls` is a table of URLs to inspect instead; those answers enter no estimate.
    `token` takes the place of the saved token for Yandex.
    """
    if budget < 0 or workers < 1 or not 0 <= (refresh_after or 0) <= FRESH_DAYS:
        raise ConfigError("Give a budget from 0, workers from 1, and a refresh of 0 to 30 days.")
    if urls is not None and engine != "google":
        raise ConfigError("Only Google answers about a list of URLs. Leave out --urls or --engine.")
    path, clock = store_path(store, tree), clock or Clock()
    survey = Survey(
        tree, base_url, sections, fetching, progress, exclude, sections_from=sections_from
    )
    with survey:
        request = Request(
            survey, path, site, credentials, api, budget, refresh_after, workers, clock, progress
        )
        return engine_named(engine).inspect(replace(request, urls=urls, token=token))
