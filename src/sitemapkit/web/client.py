"""The one place that makes HTTP clients."""

import contextlib
import io
import tempfile
import threading
import time
import zlib
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from importlib.metadata import version
from typing import IO, Any

import httpx2

from sitemapkit.core.errors import ConfigError
from sitemapkit.web.errors import FetchError, Refused, TooSlow

SLOWEST_BYTES_PER_SECOND = 10_000
NETWORK_ERRORS = (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError)
_LONGEST_DEADLINE = 4  # in timeouts; so a fast start cannot pay for an endless trickle
_MOST_THREADS = 1000  # each starts only when no other is free

SizeCheck = Callable[[int, int], None]
"""Takes a body's decoded and transferred size so far, and raises if that is too much."""


def new_client(headers: Mapping[str, str] | None = None, **options: Any) -> httpx2.Client:
    """Return a client with our User-Agent. `options` are those of `httpx2.Client`."""
    try:
        return httpx2.Client(headers={"User-Agent": _user_agent(), **(headers or {})}, **options)
    except (ValueError, httpx2.InvalidURL):  # their text may hold the proxy's password
        raise ConfigError(
            "HTTP_PROXY, HTTPS_PROXY or ALL_PROXY is not a proxy's address. It must start with "
            "http://, https://, socks5:// or socks5h://."
        ) from None


@cache
def _user_agent() -> str:
    return f"sitemapkit/{version('sitemapkit')}"


def refusal(response: httpx2.Response) -> Refused:
    """Describe a response that is not 200."""
    value = response.headers.get("Retry-After", "").strip()
    seconds = 0.0
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        if value.isdecimal():
            seconds = float(value)
        else:
            seconds = max(0.0, (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds())
    return Refused(response.status_code, response.reason_phrase, seconds)


@dataclass(frozen=True)
class Reply:
    """`body` is empty unless the status is 200. It is decoded, except from gzip."""

    response: httpx2.Response
    body: IO[bytes]

    def start(self, size: int) -> bytes:
        """Return the first bytes of the content, and close the body."""
        with self.body:
            data = self.body.read(size)
        with contextlib.suppress(zlib.error):  # it is not gzip
            data = zlib.decompressobj(wbits=31).decompress(data, size)
        return data


class _Deadline:
    """Starts at two timeouts, to connect and to answer, and moves on as the body arrives."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._end = time.monotonic() + 2 * timeout

    def seconds_left(self) -> float:
        left = self._end - time.monotonic()
        if left <= 0:
            raise TooSlow(f"arrives at under {SLOWEST_BYTES_PER_SECOND:,} bytes a second")
        return left

    def extend(self, size: int) -> None:
        earned = self.seconds_left() + size / SLOWEST_BYTES_PER_SECOND
        self._end = time.monotonic() + min(earned, self._timeout * _LONGEST_DEADLINE)


class Downloader:
    """Downloads for any thread, under a deadline. Each host has its own cookies."""

    def __init__(self, timeout: float) -> None:
        self.is_closed = False
        self._timeout = timeout
        self._clients: dict[str, httpx2.Client] = {}
        self._threads = ThreadPoolExecutor(_MOST_THREADS)
        self._lock = threading.Lock()

    def get(self, url: str, headers: Mapping[str, str], limit: int | SizeCheck) -> Reply:
        """Send one request. A number as `limit` asks for only about so much of the body."""
        client, deadline = self._client_for(url), _Deadline(self._timeout)

        def request() -> Reply:
            with client.stream("GET", url, headers=headers) as response:
                return Reply(response, _save(response, limit, deadline))

        # httpx times each read alone, so a server could send its headers slowly for ever. Such a
        # request is left behind in its thread, and ends when the client is closed.
        reply = self._threads.submit(request)
        while not reply.done():
            wait([reply], deadline.seconds_left())
        return reply.result()

    def close(self) -> None:
        """Stop any downloads that are under way."""
        with self._lock:
            self.is_closed = True
            for client in self._clients.values():
                client.close()
        self._threads.shutdown(wait=False)

    def _client_for(self, url: str) -> httpx2.Client:
        host = url.split("/")[2]
        with self._lock:
            if self.is_closed:
                raise FetchError("the run has ended")
            if host not in self._clients:
                self._clients[host] = new_client({"Accept-Encoding": "gzip"}, timeout=self._timeout)
            return self._clients[host]


def _save(response: httpx2.Response, limit: int | SizeCheck, deadline: _Deadline) -> IO[bytes]:
    if response.status_code != httpx2.codes.OK:
        return io.BytesIO()
    # gzip is left to the reader, which is faster and can read a damaged stream in part.
    is_gzip = response.headers.get("Content-Encoding", "").lower() == "gzip"
    with contextlib.ExitStack() as on_failure:
        body = on_failure.enter_context(tempfile.SpooledTemporaryFile(4 << 20))
        transferred = 0
        for chunk in response.iter_raw() if is_gzip else response.iter_bytes():
            body.write(chunk)
            deadline.extend(response.num_bytes_downloaded - transferred)
            transferred = response.num_bytes_downloaded
            if not isinstance(limit, int):
                limit(body.tell(), transferred)
            elif body.tell() >= limit:
                break
        on_failure.pop_all()
    body.seek(0)
    return body
