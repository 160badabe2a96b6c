"""Sends what waits in the queue. A notice leaves it only when an engine has accepted it."""

import math
import time
from dataclasses import replace

import polars as pl

from sitemapkit.build.indexnow.client import Client, Failed, Unverified
from sitemapkit.build.indexnow.queue import Notice, Queue
from sitemapkit.build.indexnow.settings import IndexNow, NotifyResult
from sitemapkit.core.faults import Faults, breach
from sitemapkit.core.findings import Rule
from sitemapkit.core.progress import Progress

LONGEST_PAUSE = 24 * 3600
_PAUSE = "not-before"
_PENDING_RUNS = "key-pending"
_AGAIN = "The URLs are kept: `sitemapkit notify` sends them, and so does the next run."

NOT_SENT = Rule("indexnow_failed", "error", "A notice to IndexNow was not sent", _AGAIN)
UNVERIFIED = Rule(
    "indexnow_unverified",
    "error",
    "IndexNow has not verified the site yet",
    f"That is usual on first use, and clears in minutes or hours. {_AGAIN}",
)
KEY_REFUSED = Rule(
    "indexnow_key_refused",
    "error",
    "IndexNow did not accept the key for these URLs",
    "The key file, KEY.txt in --out, must be served from the folder named above. A key file covers "
    f"only its own folder, so for any other folder or site put a copy there. {_AGAIN}",
)
KEY_UNCHECKED = Rule(
    "indexnow_key_elsewhere",
    "warning",
    "IndexNow took URLs that the key file in --out does not cover, and will check the key later",
    "It drops them unless a copy of that file, KEY.txt, is served from the folder named above.",
)
KEY_PENDING = Rule(
    "indexnow_key_pending",
    "warning",
    "IndexNow has still not checked the key, so it may be dropping these notices",
    "Open KEY.txt in a browser, in the folder named above: it must show the key and nothing else.",
)
DAMAGED = Rule(
    "indexnow_damaged",
    "error",
    "A waiting notice is damaged, and was dropped",
    "Engines will find its changes in the sitemaps.",
)
OVERFLOW = Rule(
    "indexnow_overflow",
    "warning",
    "More URLs changed than may wait for IndexNow, so some will not be sent",
    "Engines will find them in the sitemaps. If this recurs, see that lastmod changes only when a "
    "page does, or raise --indexnow-limit.",
)


class Sender:
    """One run's calls."""

    def __init__(self, queue: Queue, settings: IndexNow, faults: Faults) -> None:
        self._queue, self._settings, self._faults = queue, settings, faults
        self._sent = pl.Series(dtype=pl.UInt64)
        self._calls = 0
        self._unchecked: dict[str, bool] = {}
        """The folders whose last answer was 202, and whether we wrote their key file."""

    def run(self, progress: Progress) -> NotifyResult:
        """Send up to the limit. No failure is raised, since the sitemaps are published by now."""
        try:
            if self._queue.calls and self._settings.limit and not self._is_paused():
                with Client(self._settings) as client:
                    self._drain(client, progress)
                self._report_pending_key()
            self._trim()
        except OSError as error:
            self._note(NOT_SENT, "the queue", str(error))
        except Failed as failure:
            self._note(NOT_SENT, self._settings.url, str(failure))
        findings, pending = self._faults.findings(), bool(self._unchecked)
        return NotifyResult(len(self._sent), self._calls, self._queue.waiting, findings, pending)

    def _drain(self, client: Client, progress: Progress) -> None:
        refused: set[str] = set()  # a failure on one site must not delay the others
        for call in list(self._queue.calls):
            if not (room := self._settings.limit - len(self._sent)):
                return
            if not (notice := self._queue.read(call)):
                self._note(DAMAGED, call.name, f"{call.urls:,} URLs")
                self._queue.drop(call)
                continue
            if notice.folder in refused:
                continue
            urls = notice.urls.unique(maintain_order=True)  # several runs may have queued a URL
            urls = urls.filter(~urls.hash().is_in(self._sent.implode()))
            try:
                self._send(client, replace(notice, urls=urls.head(room)))
            except Failed as failure:
                self._report(notice, failure)
                if failure.status not in (400, 403, 422):
                    return
                refused.add(notice.folder)
                continue
            if len(urls) > room:
                self._queue.shorten(call, replace(notice, urls=urls.slice(room)))
            else:
                self._queue.drop(call)
            progress("URLs sent to IndexNow", len(self._sent))

    def _send(self, client: Client, notice: Notice) -> None:
        if notice.urls.is_empty():
            return
        if client.send(notice):
            self._unchecked.pop(notice.folder, None)
        else:
            self._unchecked[notice.folder] = notice.has_key
        self._sent.append(notice.urls.hash())
        self._calls += 1

    def _report_pending_key(self) -> None:
        """202 is usual on first use, but not in run after run."""
        earlier = self._queue.note(_PENDING_RUNS) or 0
        for folder, has_key in self._unchecked.items():
            if not has_key:
                self._note(KEY_UNCHECKED, folder, "HTTP 202")
            elif earlier:
                self._note(KEY_PENDING, folder, f"HTTP 202 in {earlier + 1} runs in a row")
        if any(self._unchecked.values()):
            self._queue.leave_note(_PENDING_RUNS, earlier + 1)
        elif earlier and self._calls:
            self._queue.leave_note(_PENDING_RUNS, None)

    def _report(self, notice: Notice, failure: Failed) -> None:
        if failure.status in (403, 422):
            rule = UNVERIFIED if isinstance(failure, Unverified) else KEY_REFUSED
            self._note(rule, notice.folder, str(failure))
            return
        wait = math.ceil(min(failure.wait, LONGEST_PAUSE))
        later = f"; it asks for a wait of {wait:,} s" if wait else ""
        self._note(NOT_SENT, self._settings.url, f"{failure}{later}")
        if wait:
            self._queue.leave_note(_PAUSE, math.ceil(time.time()) + wait)

    def _is_paused(self) -> bool:
        if (until := self._queue.note(_PAUSE)) is None:
            return False
        if (left := math.ceil(until - time.time())) > 0:
            self._note(NOT_SENT, self._settings.url, f"it asked for a wait; {left:,} s are left")
            return True
        self._queue.leave_note(_PAUSE, None)
        return False

    def _trim(self) -> None:
        before = self._queue.waiting
        while self._queue.waiting > self._settings.backlog:
            self._queue.drop(self._queue.calls[-1])
        if dropped := before - self._queue.waiting:
            self._note(OVERFLOW, "the queue", f"the oldest {dropped:,} URLs")

    def _note(self, rule: Rule, place: str, value: str) -> None:
        place = place.replace(self._settings.key, "KEY")  # an endpoint may be pasted with its query
        self._faults.add(breach(rule, place, None, value))
