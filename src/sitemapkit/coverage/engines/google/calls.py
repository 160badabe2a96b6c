"""The calls that `inspect` makes to Google: in threads, within the budget and the quotas."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from sitemapkit.core.errors import SitemapkitError
from sitemapkit.core.progress import Progress
from sitemapkit.coverage.clock import DAY, HOUR, MINUTE, Clock
from sitemapkit.coverage.engines.errors import CallError, QuotaError
from sitemapkit.coverage.engines.google.client import Client
from sitemapkit.coverage.store import Observation, Store

CALLS_A_DAY = 2_000
CALLS_A_MINUTE = 600
FAILURES_IN_A_ROW = 40
# A job that starts earlier than yesterday's finds the quota still spent, and waits for it.
LONGEST_WAIT = 3 * HOUR

Save = Callable[[Sequence[Observation]], None]


class _Stopped(Exception):
    """No further call may start."""


class Calls:
    """One run's calls. `spent` holds the properties whose quota ran out."""

    def __init__(
        self,
        client: Client,
        store: Store,
        property_of: Callable[[str], str | None],
        save: Save,
        budget: int,
        clock: Clock,
        progress: Progress,
    ) -> None:
        self._client, self._store, self._property_of, self._save = client, store, property_of, save
        self._budget, self._clock, self._progress = budget, clock, progress
        self.calls = self.answered = self.failed = self._failed_in_a_row = 0
        self.spent: set[str] = set()
        self.error: CallError | None = None
        self._stopped = False
        self._unanswered: list[Observation] = []
        self._quota_lock, self._result_lock = threading.Lock(), threading.Lock()
        self._under_way: set[int] = set()  # the threads whose call may not have arrived yet
        self._arrival = threading.Condition()

    def ask(self, questions: Sequence[Observation], workers: int) -> None:
        """Answer questions in order, and save each answer as it arrives."""
        waiting = list(questions)
        self._store.expect_answers([each.url for each in questions])
        while waiting and not (self.calls or self.spent):  # one call shows if the account may ask
            self._ask(first := waiting.pop(0))
            if self.error and (site := self._property_of(first.url)):
                self._client.explain(self.error, site, [each.url for each in questions[:50]])
        pool = ThreadPoolExecutor(workers)
        try:
            list(pool.map(self._ask, waiting))
        finally:
            self._stopped = True
            pool.shutdown(cancel_futures=True)
        if self.failed and not self.answered and not self.spent:
            raise SitemapkitError(
                f"Google answered none of {self.calls:,} calls, and nothing was recorded. Try "
                f"again later. The last failure: {self.error}"
            )
        # An outage says nothing about its URLs, so they are not counted as drawn.
        if self.answered and self._failed_in_a_row < FAILURES_IN_A_ROW:
            self._save(self._unanswered)

    def _ask(self, question: Observation) -> None:
        site, tries = self._property_of(question.url), 0
        if site is None:
            if not (self._stopped or self.spent) and self.calls < self._budget:
                self._hold(question, "no property holds this URL")
            return

        if self._stopped or site in self.spent:
            return

        def before_call() -> None:
            nonlocal tries
            self._arrived()
            self._wait_for_quota(site)
            tries += 1

        try:
            answer = self._client.inspect(site, question.url, before_call)
        except _Stopped:
            if tries:
                self._fail(question, self.error or CallError(0, "no call was left to retry"))
        except (QuotaError, CallError) as error:
            if isinstance(error, CallError) and error.status != 429:
                self._fail(question, error)
            else:
                self.spent.add(site)
        except SitemapkitError:
            self._stopped = True
            raise
        else:
            with self._result_lock:
                self.answered += 1
                self._failed_in_a_row = 0
                answered = question._replace(at=self._clock.now(), **answer._asdict())
                self._save([*self._unanswered, answered])
                self._unanswered = []
                self._progress("URLs inspected", self.answered)
        finally:
            self._arrived()

    def _arrived(self) -> None:
        with self._arrival:
            self._under_way.discard(threading.get_ident())
            self._arrival.notify()

    def _fail(self, question: Observation, error: CallError) -> None:
        self._hold(question, str(error))
        with self._result_lock:
            self.failed += 1
            self._failed_in_a_row += 1
            self.error = error
            self._stopped |= self._failed_in_a_row >= FAILURES_IN_A_ROW

    def _hold(self, question: Observation, why: str) -> None:
        """Keep a URL that has no answer until the next answer shows that Google is working."""
        with self._result_lock:
            self._unanswered.append(question._replace(at=self._clock.now(), reason=why))

    def _wait_for_quota(self, site: str) -> None:
        quotas = {DAY: CALLS_A_DAY, MINUTE: CALLS_A_MINUTE}
        with self._quota_lock:
            while not self._stopped and site not in self.spent and self.calls < self._budget:
                wait = self._store.reserve(site, self._clock.now(), quotas)
                if not wait:
                    self.calls += 1
                    self._under_way.add(threading.get_ident())
                    return
                if wait > LONGEST_WAIT:
                    self.spent.add(site)
                    break
                end = self._clock.now() + wait
                # Google counts a call when it arrives. On a clock whose waits take no time, those
                # under way would arrive after the wait, and count for the next minute.
                with self._arrival:
                    self._arrival.wait_for(lambda: not self._under_way)
                while not self._stopped and (left := end - self._clock.now()) > 0:
                    self._progress("s to wait for the quota", round(left))
                    self._clock.sleep(min(max(left, 0.01), 1))
        raise _Stopped
