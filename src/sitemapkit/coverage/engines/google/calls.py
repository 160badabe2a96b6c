"""The calls that `inspect` makes to Google, and the saving of their answers."""

import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import polars as pl

from sitemapkit.core.errors import SitemapkitError
from sitemapkit.core.progress import Progress
from sitemapkit.coverage.clock import DAY, MINUTE, Clock, day_of
from sitemapkit.coverage.engines.google.client import ATTEMPTS, Client
from sitemapkit.coverage.engines.google.errors import CallError, QuotaError
from sitemapkit.coverage.stats import sampler
from sitemapkit.coverage.store import Export, Store

IMPRESSION_DAYS = 28
IMPRESSIONS_KEPT_DAYS = 7
FAILURES_IN_A_ROW = 40
# A daily job starts while yesterday's calls still count, and would else work every other day.
LONGEST_WAIT = 15 * MINUTE


def fetch_impressions(client: Client, store: Store, site: str, now: float) -> tuple[str, ...]:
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


class Calls:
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
        """Inspect each wave of keys, and record it before drawing the next."""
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
