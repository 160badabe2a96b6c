"""`inspect` for Google: a day's quota of URL Inspection, spent on a random sample."""

from datetime import UTC, datetime, timedelta

import polars as pl

from sitemapkit.core.errors import SitemapkitError
from sitemapkit.coverage.clock import DAY, MINUTE, day_of
from sitemapkit.coverage.engines.google import calls
from sitemapkit.coverage.engines.google.account import Properties, connect
from sitemapkit.coverage.engines.google.client import Client
from sitemapkit.coverage.evidence.base import Context
from sitemapkit.coverage.inspection import Request, SampleRun
from sitemapkit.coverage.results import InspectResult
from sitemapkit.coverage.store import Export, Store
from sitemapkit.coverage.store.location import run_lock

IMPRESSION_DAYS = 28
IMPRESSIONS_KEPT_DAYS = 7


def inspect(request: Request) -> InspectResult:
    """Inspect each URL of the day's sample under the property that holds it."""
    survey, clock = request.survey, request.clock
    with connect(request.credentials, request.api) as client, Store(request.store) as store:
        survey.read(keep=None)
        sites = Properties(client, survey, request.site)
        with run_lock(store.path, sites.main, lambda: request.progress("other run to wait for", 1)):
            used = sorted({site for url in survey.examples if (site := sites.of(url))})
            notes = [
                n for site in used for n in _renew_impressions(client, store, site, clock.now())
            ]
            budget = min(request.budget, calls.CALLS_A_DAY * len(used))
            context = Context(survey, store, "google", clock.now())
            run = SampleRun(context, budget, request.refresh_after, lambda u: bool(sites.of(u)))
            made = calls.Calls(client, store, sites.of, run.save, budget, clock, request.progress)
            made.ask(run.questions, request.workers)
            sections = run.finish()
        now = clock.now()
        times = store.calls(sites.main, now)

    come_back = ((times[0] if times else now) + DAY + MINUTE) // MINUTE * MINUTE
    return InspectResult(
        site=sites.main,
        calls=made.calls,
        answered=made.answered,
        failed=made.failed,
        outside=run.outside,
        calls_left=0 if sites.main in made.spent else max(calls.CALLS_A_DAY - len(times), 0),
        come_back=datetime.fromtimestamp(come_back, UTC) if made.spent else None,
        error=str(made.error) if made.error else None,
        sections=tuple(sections),
        notes=tuple(notes),
        complete=survey.tree.complete,
        findings=survey.tree.faults.findings(),
    )


def _renew_impressions(client: Client, store: Store, site: str, now: float) -> list[str]:
    """Fetch the pages with impressions once a week. Return a note if that fails."""
    kept = [each.at for each in store.exports("impressions", "google") if each.name == site]
    if kept and kept[-1] > now - IMPRESSIONS_KEPT_DAYS * DAY:
        return []
    end = day_of(now) - timedelta(3)  # the last days are not in yet
    try:
        pages = client.pages_seen(site, end - timedelta(IMPRESSION_DAYS - 1), end)
        rows = pl.concat(pl.DataFrame({"url": each}, {"url": pl.String}) for each in pages)
    except SitemapkitError as error:
        return [f"Went on without new impressions, which only narrow the intervals. {error}"]
    export = Export(site, "impressions", rows, day=end, site=site, at=now)
    store.add_export(site, export, replace=True)
    return []
