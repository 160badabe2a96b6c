"""Spend a day's quota on a random sample of each section."""

import contextlib
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import polars as pl

from sitemapkit.api.google import connect, property_for
from sitemapkit.api.survey import Place, Survey, latest_impressions, seen_keys
from sitemapkit.core.errors import ConfigError, SitemapkitError
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.findings import Finding
from sitemapkit.core.progress import Progress, silent
from sitemapkit.core.selectors import SectionRules
from sitemapkit.indexing import change, evidence, sampler
from sitemapkit.indexing.clock import DAY, MINUTE, Clock, day_of
from sitemapkit.indexing.results import SectionCoverage
from sitemapkit.indexing.store import CALLS_A_DAY, Export, Store, store_path
from sitemapkit.reader.tree import Address
from sitemapkit.searchconsole import properties
from sitemapkit.searchconsole.client import ATTEMPTS, Client
from sitemapkit.searchconsole.errors import CallError, QuotaError

WORKERS = 60  # at 6 s a call, that fills the 600 a minute
IMPRESSION_DAYS = 28
IMPRESSIONS_KEPT_DAYS = 7
FAILURES_IN_A_ROW = 40
# A daily job starts while yesterday's calls still count, and would else work every other day.
LONGEST_WAIT = 15 * MINUTE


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
    credentials: Place | None = None,
    store: Place | None = None,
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
        notes = _fetch_impressions(client, saved, site, clock.now())
        records = saved.records(clock.now())
        seen = seen_keys(latest_impressions(saved.exports("impressions")))
        strata, _ = survey.population.strata(seen, records, max(budget, 1))
        fronts = pl.Series([key for each in strata for key in each.front], dtype=pl.UInt64)
        urls = dict(survey.pages(fronts.sort()).select("key", "url").iter_rows())
        outside = {key for key, url in urls.items() if not properties.covers(site, url)}

        run = _Run(client, saved, site, urls, records, budget, clock, progress)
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


def _fetch_impressions(client: Client, store: Store, site: str, now: float) -> tuple[str, ...]:
    """Renew the list weekly: a URL that changes stratum may cost a call."""
    kept = [each.at for each in store.exports("impressions") if each.name == site]
    if kept and kept[-1] > now - IMPRESSIONS_KEPT_DAYS * DAY:
        return ()
    end = day_of(now) - timedelta(3)  # the last days are not in yet
    try:
        pages = client.pages_seen(site, end - timedelta(IMPRESSION_DAYS - 1), end)
        rows = pl.concat(pl.DataFrame({"url": each}, {"url": pl.String}) for each in pages)
    except SitemapkitError as error:
        return (f"Went on without new impressions, which only narrow the intervals. {error}",)
    store.add_export(site, Export(site, "impressions", rows, day=end, site=site, at=now), True)
    return ()


class _Stopped(Exception):
    """No further call may start."""


class _Run:
    """The calls of one run, made in threads, within the budget and the quotas."""

    def __init__(
        self,
        client: Client,
        store: Store,
        site: str,
        urls: dict[int, str],
        records: dict[int, sampler.Record],
        budget: int,
        clock: Clock,
        progress: Progress,
    ) -> None:
        self._client, self._store, self._site, self._urls = client, store, site, urls
        self._records, self._budget, self._clock, self._progress = records, budget, clock, progress
        self.calls = self.answered = self.failed = self._in_a_row = 0
        self.quota_spent = self._stopped = False
        self.error: CallError | None = None
        self._held: list[tuple[int, bool | None, str]] = []
        self._gate, self._tally = threading.Lock(), threading.Lock()

    def ask(self, waves: Iterable[list[int]], workers: int) -> None:
        pool = ThreadPoolExecutor(workers)
        try:
            for wave in waves:
                if wave and not self.calls:  # one call shows whether the account may ask at all
                    self._ask(wave.pop(0))
                    if self.error:
                        self._client.explain(self.error, self._site, [*self._urls.values()][:50])
                list(pool.map(self._ask, wave))
        finally:
            self._stopped = True
            pool.shutdown(cancel_futures=True)
        if self._held and not self.answered and not self.quota_spent:
            raise SitemapkitError(
                f"Google answered none of {self.calls:,} calls, and nothing was recorded. Try "
                f"again later. The last failure: {self.error}"
            )

    def _ask(self, key: int) -> None:
        has_failed = bool(self._records.get(key, sampler.UNASKED).failures)
        tries = 0

        def before() -> None:
            nonlocal tries
            self._admit()
            tries += 1

        try:
            attempts = 1 if has_failed else ATTEMPTS
            indexed, reason = self._client.inspect(self._site, self._urls[key], before, attempts)
        except _Stopped:
            if tries:
                self._fail(key, self.error or CallError(0, "no call was left to retry"), has_failed)
        except (QuotaError, CallError) as error:
            if isinstance(error, CallError) and error.status != 429:
                self._fail(key, error, has_failed)
            else:
                self.quota_spent = self._stopped = True
        except SitemapkitError:
            self._stopped = True
            raise
        else:
            with self._tally:
                self.answered, self._in_a_row = self.answered + 1, 0
                self._save([*self._held, (key, indexed, reason)])
                self._held = []
                self._progress("URLs inspected", self.answered)

    def _fail(self, key: int, error: CallError, again: bool) -> None:
        with self._tally:
            self.failed, self.error = self.failed + 1, error
            self._in_a_row += not again
            self._stopped |= self._in_a_row >= FAILURES_IN_A_ROW
            if self.answered or again:
                self._save([(key, None, str(error))])
            else:  # until something works, the fault is more likely Google's than this URL's
                self._held.append((key, None, str(error)))

    def _save(self, outcomes: list[tuple[int, bool | None, str]]) -> None:
        now = self._clock.now()
        for key, indexed, reason in outcomes:
            self._store.add_answer(self._site, self._urls[key], now, indexed, reason)
            self._records[key] = self._records.get(key, sampler.UNASKED).after(now, indexed, reason)

    def _admit(self) -> None:
        with self._gate:
            while not self._stopped and self.calls < self._budget:
                wait = self._store.reserve(self._site, self._clock.now())
                if not wait:
                    self.calls += 1
                    return
                if wait > LONGEST_WAIT:
                    self.quota_spent = self._stopped = True
                else:
                    self._progress("s to wait for the quota", round(wait))
                    self._clock.sleep(min(max(wait, 0.01), 1))
        raise _Stopped
