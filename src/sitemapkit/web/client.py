"""The one place that makes HTTP clients."""

import contextlib
import io
import tempfile
import threading
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from http.cookiejar import CookieJar
from importlib.metadata import version
from itertools import chain
from typing import IO, Any

import httpx2

from sitemapkit.core.errors import ConfigError
from sitemapkit.web.errors import FetchError, Refused, TooSlow

SLOWEST_BYTES_PER_SECOND = 10_000
NETWORK_ERRORS = (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError)
_LONGEST_DEADLINE = 4  # in timeouts; so a fast start cannot pay for an endless trickle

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

    def has_passed(self) -> bool:
        return time.monotonic() > self._end

    def require_time_left(self) -> None:
        if self.has_passed():
            raise TooSlow(f"arrives at under {SLOWEST_BYTES_PER_SECOND:,} bytes a second")

    def extend(self, size: int) -> None:
        self.require_time_left()
        latest = time.monotonic() + self._timeout * _LONGEST_DEADLINE
        self._end = min(self._end + size / SLOWEST_BYTES_PER_SECOND, latest)


class Downloader:
    """Downloads for any thread, under a deadline. Each host has its own cookies.

    httpx times each read alone, so a server could send its headers slowly for ever. Each request
    therefore has a client to itself, and a watching thread closes those that are overdue.
    """

    def __init__(self, timeout: float) -> None:
        self.closed = threading.Event()
        self._timeout = timeout
        self._tls = httpx2.create_ssl_context()
        self._cookies: defaultdict[str, CookieJar] = defaultdict(CookieJar)
        self._idle: defaultdict[str, list[httpx2.Client]] = defaultdict(list)
        self._busy: dict[httpx2.Client, _Deadline] = {}
        self._lock = threading.Lock()
        threading.Thread(target=self._close_overdue, daemon=True).start()

    def get(self, url: str, headers: Mapping[str, str], limit: int | SizeCheck) -> Reply:
        """Send one request. A number as `limit` asks for only about so much of the body."""
        deadline = _Deadline(self._timeout)
        try:
            with (
                self._client(url.split("/")[2], deadline) as client,
                client.stream("GET", url, headers=headers) as response,
            ):
                return Reply(response, _save(response, limit, deadline))
        except httpx2.TransportError:
            deadline.require_time_left()
            raise

    def close(self) -> None:
        """Stop any downloads that are under way."""
        with self._lock:
            self.closed.set()
            for client in chain(self._busy, *self._idle.values()):
                client.close()

    @contextlib.contextmanager
    def _client(self, host: str, deadline: _Deadline) -> Iterator[httpx2.Client]:
        with self._lock:
            if self.closed.is_set():
                raise FetchError("the run has ended")
            idle = self._idle[host]
            client = idle.pop() if idle else self._new_client(host)
            self._busy[client] = deadline
        try:
            yield client
        finally:
            with self._lock:
                del self._busy[client]
                if not client.is_closed:
                    idle.append(client)

    def _new_client(self, host: str) -> httpx2.Client:
        headers, cookies = {"Accept-Encoding": "gzip"}, self._cookies[host]
        return new_client(headers, cookies=cookies, timeout=self._timeout, verify=self._tls)

    def _close_overdue(self) -> None:
        while not self.closed.wait(self._timeout / 4):
            with self._lock:
                for client, deadline in self._busy.items():
                    if deadline.has_passed():
                        client.close()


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
