"""Spend a day's quota on a random sample of each section."""

import contextlib
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import polars as pl

from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.findings import Finding
from sitemapkit.core.progress import Progress, silent
from sitemapkit.coverage.clock import DAY, MINUTE, Clock, day_of
from sitemapkit.coverage.engines.google import properties
from sitemapkit.coverage.engines.google.account import connect, property_for
from sitemapkit.coverage.engines.google.calls import Calls, fetch_impressions
from sitemapkit.coverage.evidence import kinds as evidence
from sitemapkit.coverage.evidence.impressions import latest_impressions, seen_keys
from sitemapkit.coverage.results import SectionCoverage
from sitemapkit.coverage.stats import change, sampler
from sitemapkit.coverage.store import CALLS_A_DAY, Store, store_path
from sitemapkit.coverage.survey import Survey
from sitemapkit.sections.selectors import SectionRules

WORKERS = 60  # at 6 s a call, that fills the 600 a minute


@dataclass(frozen=True)
class InspectResult:
    """`calls` includes retries. `come_back` is set if the quota ended the run.

    `outside` counts the URLs passed over because the property does not hold them.
    `error` is the last failure.
    """

    site: str
    calls: int
    answered: int
    failed: int
    outside: int
    calls_left: int
    come_back: datetime | None
    error: str | None
    sections: tuple[SectionCoverage, ...]
    notes: tuple[str, ...]
    complete: bool
    findings: tuple[Finding, ...]


def inspect(
    tree: Address,
    *,
    site: str | None = None,
    budget: int = CALLS_A_DAY,
    credentials: Address | None = None,
    store: Address | None = None,
    refresh_after: float = sampler.REFRESH_DAYS,
    workers: int = WORKERS,
    base_url: str | None = None,
    sections: SectionRules = (),
    fetching: Fetching | None = None,
    api: str | None = None,
    clock: Clock | None = None,
    progress: Progress = silent,
) -> InspectResult:
    """Inspect up to `budget` URLs, and save each answer as it arrives.

    A URL is asked about again once its answer is `refresh_after` days old.
    """
    if budget < 0 or workers < 1 or not 0 <= refresh_after <= sampler.FRESH_DAYS:
        raise ConfigError("Give a budget from 0, workers from 1, and a refresh of 0 to 30 days.")
    clock, budget, path = clock or Clock(), min(budget, CALLS_A_DAY), store_path(store, tree)
    with (
        connect(credentials, api) as client,
        Survey(tree, base_url, sections, fetching, progress) as survey,
        Store(path) as saved,
        contextlib.ExitStack() as stack,
    ):
        survey.read(keep=None)
        site = property_for(client, survey, site)
        stack.enter_context(saved.turn(site, lambda: progress("other run to wait for", 1)))
        notes = fetch_impressions(client, saved, site, clock.now())
        records = saved.records(clock.now())
        seen = seen_keys(latest_impressions(saved.exports("impressions")))
        strata, _ = survey.population.strata(seen, records, max(budget, 1))
        fronts = pl.Series([key for each in strata for key in each.front], dtype=pl.UInt64)
        urls = dict(survey.pages(fronts.sort()).select("key", "url").iter_rows())
        outside = {key for key, url in urls.items() if not properties.covers(site, url)}

        run = Calls(client, saved, site, urls, records, budget, clock, progress)
        # A cron job's answers are a few minutes short of a whole number of days old.
        age = max(refresh_after - 1 / 24, 0)
        run.ask(sampler.waves(strata, records, clock.now(), budget, age, outside), workers)

        now, found = clock.now(), []
        for name, samples in change.current(strata, records, now).items():
            measured = evidence.from_sample(name, samples, records, ())
            size = sum(each.tally.size for each in samples)
            section = measured.section if measured else SectionCoverage(name, size)
            found.append(replace(section, change=None))  # that is for `coverage` to test
        saved.add_estimates(
            (survey.home, s.name, str(day_of(now)), s.urls, s.share, s.low or 0, s.high or 0)
            for s in found
            if s.share is not None and run.answered and survey.tree.complete
        )
        calls = saved.calls(site, now)

    back = (calls[0] if calls else now) + DAY + MINUTE
    return InspectResult(
        site=site,
        calls=run.calls,
        answered=run.answered,
        failed=run.failed,
        outside=len(outside),
        calls_left=0 if run.quota_spent else max(CALLS_A_DAY - len(calls), 0),
        come_back=datetime.fromtimestamp(back // 60 * 60, UTC) if run.quota_spent else None,
        error=str(run.error) if run.error else None,
        sections=tuple(found),
        notes=notes,
        complete=survey.tree.complete,
        findings=survey.tree.faults.findings(),
    )
