"""Keeps two runs out of one folder in a bucket, whichever machines they are on.

The holder rewrites a small file every few seconds, always by a conditional write. Another run
watches that file, and takes it over once it has not changed for long enough. No two clocks are
compared.
"""

import contextlib
import itertools
import secrets
import threading
import time
from typing import TYPE_CHECKING, Self

from sitemapkit.core.errors import BusyError, PublishError
from sitemapkit.core.progress import WAITING, Progress
from sitemapkit.storage.bucket import Bucket
from sitemapkit.storage.place import Conflict, StoreError

if TYPE_CHECKING:
    from obstore import PutMode, UpdateVersion

LOCK = ".sitemapkit-lock"
RENEW_SECONDS = 4.0
DEAD_SECONDS = 60.0


class Lease:
    """Held for the length of a `with`."""

    def __init__(self, bucket: Bucket, progress: Progress) -> None:
        self.token = secrets.token_hex(16)
        self._bucket, self._progress = bucket, progress
        self._beats = itertools.count()
        self._renewed = 0.0
        self._renewing = threading.Lock()
        self._ended = threading.Event()
        self._keeper = threading.Thread(target=self._keep, daemon=True)

    def __enter__(self) -> Self:
        self._bucket.listing()  # a listing tells best what is wrong with a bucket or an endpoint
        self._acquire()
        try:
            self._prove_conditions()
        except BaseException:
            self._release()
            raise
        self._keeper.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._keeper.join()
        self._release()

    def check(self) -> None:
        """Raise unless the lease is ours, and no one may take it for a good while yet."""
        if time.monotonic() - self._renewed > DEAD_SECONDS / 2:
            self._renew()
        self._our_version()

    def _acquire(self) -> None:
        while not self._write("create"):
            first, since = self._read(), time.monotonic()
            while first and (now := self._read()):
                waited = time.monotonic() - since
                if self._is_ours(now[0]):  # our write arrived, and its answer did not
                    return
                if now[0] != first[0]:
                    raise BusyError(
                        f"Another sitemapkit run is working in {self._bucket.address()}. "
                        "Run again when it has ended, or give it time with --wait."
                    )
                if waited >= DEAD_SECONDS and self._write(now[1]):
                    return
                self._progress(WAITING, int(waited))
                time.sleep(RENEW_SECONDS / 4)

    def _prove_conditions(self) -> None:
        if self._write("create") or self._write({"e_tag": '"0x1"', "version": "1"}):
            raise PublishError(
                f"The store of {self._bucket.address()} ignores conditional writes, so two runs "
                "could not be kept apart, and nothing was published. Build in a folder, and "
                "upload that with the store's own tool."
            )
        self._renew()

    def _keep(self) -> None:
        while not self._ended.wait(RENEW_SECONDS):
            with contextlib.suppress(OSError):  # `check` decides whether that matters
                self._renew()

    def _renew(self) -> None:
        with self._renewing:
            # A second try, since a conflict can be with our own write, whose answer was lost.
            if not (self._write(self._our_version()) or self._write(self._our_version())):
                raise StoreError(
                    f"The store of {self._bucket.address()} refuses conditional writes that it "
                    "should accept, so two runs could not be kept apart."
                )

    def _release(self) -> None:
        with contextlib.suppress(OSError):  # a lock that is left behind runs out
            self.check()
            self._bucket.delete(LOCK)

    def _our_version(self) -> "UpdateVersion":
        found = self._read()
        if not (found and self._is_ours(found[0])):
            raise StoreError(
                f"This run lost its lock on {self._bucket.address()}, and stopped. "
                "Wait for any other run to end, then run again."
            )
        return found[1]

    def _is_ours(self, content: bytes) -> bool:
        return content.startswith(self.token.encode())

    def _read(self) -> tuple[bytes, "UpdateVersion"] | None:
        try:
            return self._bucket.read_version(LOCK)
        except FileNotFoundError:
            return None

    def _write(self, mode: "PutMode") -> bool:
        started = time.monotonic()
        try:
            self._bucket.write(LOCK, f"{self.token} {next(self._beats)}\n".encode(), mode)
        except Conflict:
            return False
        self._renewed = started
        return True
