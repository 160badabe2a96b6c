"""An HTTP client that no server can keep waiting, or feed without end."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import partial
from importlib.metadata import version
from typing import Any

import httpx2

from sitemapkit.read import faults
from sitemapkit.read.transport.unpack import ReadingStopped

SLOWEST_BYTES_PER_SECOND = 10_000
MAX_HEADER_BYTES = 1 << 20
NETWORK_ERRORS = (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError)
_TIMEOUTS_IN_HAND = 4  # how much slowness a quick start can make up for


class Refused(ReadingStopped):
    """The server answered, but not with the file."""

    def __init__(self, response: httpx2.Response) -> None:
        self.status = response.status_code
        self.wait = _retry_after(response.headers.get("Retry-After", ""))
        later = f"; it asks for a wait of {self.wait:.0f} s" if self.wait else ""
        super().__init__(faults.FILE_UNREAD, f"HTTP {self.status} {response.reason_phrase}{later}")


class _Meter(threading.local):
    """What this thread's reply has taken, and may take."""

    size: int
    limit: int
    deadline: float | None


class Client:
    """Any thread may use it. A reply past a limit raises `ReadingStopped`."""

    def __init__(self, timeout: float) -> None:
        headers = {"User-Agent": f"sitemapkit/{version('sitemapkit')}", "Accept-Encoding": "gzip"}
        self._client = httpx2.Client(headers=headers, timeout=timeout)
        self._timeout = timeout
        self._meter = _Meter()
        self.is_closed = False

    @contextlib.contextmanager
    def get(self, url: str, headers: Mapping[str, str], limit: int) -> Iterator[httpx2.Response]:
        """Yield a reply whose body is still to be read, and may take `limit` bytes."""
        meter = self._meter
        meter.size, meter.limit, meter.deadline = 0, MAX_HEADER_BYTES, None
        watched = {"trace": self._watch}
        with self._client.stream("GET", url, headers=headers, extensions=watched) as reply:
            meter.limit = limit
            yield reply

    def close(self) -> None:
        """Stop any downloads that are under way."""
        self.is_closed = True
        self._client.close()

    def _watch(self, event: str, details: Mapping[str, Any]) -> None:
        """httpx times each read alone, and shows no header before the last. So meter the socket."""
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            stream = details["return_value"]
            stream.read = partial(self._read, stream.read)

    def _read(self, read: Callable[..., bytes], size: int, timeout: float | None = None) -> bytes:
        data, meter, now = read(size, timeout), self._meter, time.monotonic()
        meter.size += len(data)
        meter.deadline = min(
            (meter.deadline or now + self._timeout) + len(data) / SLOWEST_BYTES_PER_SECOND,
            now + self._timeout * _TIMEOUTS_IN_HAND,
        )
        if meter.size > meter.limit:
            raise ReadingStopped(faults.OVER_LIMIT, f"more than {meter.limit:,} bytes")
        if self.is_closed or now > meter.deadline:
            slow = f"arrives at under {SLOWEST_BYTES_PER_SECOND:,} bytes a second"
            raise ReadingStopped(faults.OVER_LIMIT, slow)
        return data


def _retry_after(value: str) -> float:
    try:
        if value.strip().isdecimal():
            return float(value)
        return max(0.0, (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds())
    except (ValueError, TypeError, OverflowError):
        return 0.0
