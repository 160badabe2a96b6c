"""`inspect` for Google: a day's quota of URL Inspection, spent on a sample or a list."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

import polars as pl

from sitemapkit.core.errors import SitemapkitError
from sitemapkit.core.faults import Faults
from sitemapkit.coverage.clock import DAY, MINUTE, day_of
from sitemapkit.coverage.engines.google import calls
from sitemapkit.coverage.engines.google.account import Properties, connect
from sitemapkit.coverage.engines.google.client import Client
from sitemapkit.coverage.evidence.base import Context
from sitemapkit.coverage.experiments.notes import adopt_notes
from sitemapkit.coverage.inspection import DailyRun, Request
from sitemapkit.coverage.keys import NO_KEYS
from sitemapkit.coverage.results import InspectResult
from sitemapkit.coverage.store import Export, Observation, Store
from sitemapkit.coverage.store.location import run_lock
from sitemapkit.coverage.url_lists import ListRun, read_list

IMPRESSION_DAYS = 28
IMPRESSIONS_KEPT_DAYS = 7


def inspect(request: Request) -> InspectResult:
    """Inspect each URL of the day, or of the user's list, under the property that holds it."""
    survey, clock, faults = request.survey, request.clock, Faults()
    with connect(request.credentials, request.api) as client, Store(request.store) as store:
        survey.read(keep=NO_KEYS if request.urls else None)
        listed = read_list(request.urls, survey.home, faults) if request.urls else None
        sites = Properties(client, survey, request.site)
        used = sorted({site for url in survey.examples if (site := sites.of(url))})
        budget = min(request.budget, calls.CALLS_A_DAY * len(used))
        planning = (budget, request.refresh_after, lambda url: bool(sites.of(url)))

        def ask(questions: Sequence[Observation], save: calls.Save) -> InspectResult:
            made = calls.Calls(client, store, sites.of, save, budget, clock, request.progress)
            made.ask(questions, request.workers)
            return _result(request, made, store, sites.main, faults)

        with run_lock(store.path, sites.main, lambda: request.progress("other run to wait for", 1)):
            context = Context(survey, store, "google", clock.now())
            adopt_notes(context)
            if listed is not None:
                own = ListRun(context, listed, *planning)
                result = ask(own.questions, partial(store.add_observations, context.engine))
                return replace(result, outside=own.outside, urls=own.answers())
            notes = [
                n for site in used for n in _renew_impressions(client, store, site, context.now)
            ]
            run = DailyRun(context, *planning)
            return replace(
                ask(run.questions, run.save),
                outside=run.outside,
                sections=tuple(run.sample.finish()),
                notes=tuple(notes),
                experiments=dict(run.experiments),
            )


def _result(
    request: Request, made: calls.Calls, store: Store, site: str, faults: Faults
) -> InspectResult:
    """Describe the calls that were made, and the quota that is left."""
    now, tree = request.clock.now(), request.survey.tree
    times = store.calls(site, now)
    come_back = ((times[0] if times else now) + DAY + MINUTE) // MINUTE * MINUTE
    return InspectResult(
        site=site,
        calls=made.calls,
        answered=made.answered,
        failed=made.failed,
        outside=0,
        calls_left=0 if site in made.spent else max(calls.CALLS_A_DAY - len(times), 0),
        come_back=datetime.fromtimestamp(come_back, UTC) if made.spent else None,
        error=str(made.error) if made.error else None,
        sections=(),
        notes=(),
        complete=tree.complete,
        findings=tree.faults.findings() + faults.findings(),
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
