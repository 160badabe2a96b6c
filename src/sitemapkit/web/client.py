"""The one place that makes HTTP clients."""

import asyncio
import contextlib
import tempfile
import threading
import zlib
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from importlib.metadata import version
from typing import IO, Any, TypeVar

import httpx2

from sitemapkit.core.errors import ConfigError
from sitemapkit.web.errors import FetchError, Refused, TooSlow

SLOWEST_BYTES_PER_SECOND = 10_000
NETWORK_ERRORS = (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError)
_LONGEST_DEADLINE = 4  # in timeouts; so a fast start cannot pay for an endless trickle

Client = TypeVar("Client", httpx2.Client, httpx2.AsyncClient)
SizeCheck = Callable[[int, int], None]
"""Takes a body's decoded and transferred size so far, and raises if that is too much."""


def new_client(**options: Any) -> httpx2.Client:
    """Return a client for an API, with our User-Agent. `options` are those of `httpx2.Client`."""
    return _create(httpx2.Client, **options)


def _create(kind: type[Client], headers: Mapping[str, str] | None = None, **options: Any) -> Client:
    try:
        return kind(headers={"User-Agent": _user_agent(), **(headers or {})}, **options)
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
    wait = 0.0
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        if value.isdecimal():
            wait = float(value)
        else:
            wait = max(0.0, (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds())
    return Refused(response.status_code, response.reason_phrase, wait)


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


class Downloader:
    """Downloads for any thread, under a deadline. Each host has its own cookies.

    httpx times each read alone, so a server could trickle for ever. Only an async request can be
    interrupted, so requests run on an event loop in a thread of their own.
    """

    def __init__(self, timeout: float) -> None:
        self.is_closed = False
        self._timeout = timeout
        self._clients: dict[bytes, httpx2.AsyncClient] = {}
        self._lock = threading.Lock()
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        threading.Thread(target=self._run_loop, daemon=True).start()

    def get(self, url: str, headers: Mapping[str, str], limit: int | SizeCheck) -> Reply:
        """Send one request. A number as `limit` asks for only about so much of the body."""
        with self._lock:
            if self.is_closed:
                raise FetchError("the run has ended")
            reply = asyncio.run_coroutine_threadsafe(self._get(url, headers, limit), self._loop)
        try:
            return reply.result()
        except CancelledError:
            raise FetchError("the run has ended") from None

    def close(self) -> None:
        """Cancel any downloads that are under way."""
        with self._lock:
            if not self.is_closed:
                self.is_closed = True
                self._loop.call_soon_threadsafe(self._closing.set)

    def _run_loop(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._closing.wait())
            for client in list(self._clients.values()):
                runner.run(client.aclose())

    async def _get(self, url: str, headers: Mapping[str, str], limit: int | SizeCheck) -> Reply:
        host = httpx2.URL(url).netloc
        if host not in self._clients:
            only_gzip = {"Accept-Encoding": "gzip"}
            self._clients[host] = _create(httpx2.AsyncClient, only_gzip, timeout=self._timeout)
        with contextlib.ExitStack() as on_failure:
            body = on_failure.enter_context(tempfile.SpooledTemporaryFile(4 << 20))
            try:
                async with (
                    asyncio.timeout(2 * self._timeout) as deadline,  # to connect, and to answer
                    self._clients[host].stream("GET", url, headers=headers) as response,
                ):
                    if response.status_code == httpx2.codes.OK:
                        await self._save(response, body, limit, deadline)
            except TimeoutError:
                slow = f"arrives at under {SLOWEST_BYTES_PER_SECOND:,} bytes a second"
                raise TooSlow(slow) from None
            on_failure.pop_all()
        body.seek(0)
        return Reply(response, body)

    async def _save(
        self,
        response: httpx2.Response,
        body: IO[bytes],
        limit: int | SizeCheck,
        deadline: asyncio.Timeout,
    ) -> None:
        # gzip is left to the reader, which is faster and can read a damaged stream in part.
        is_gzip = response.headers.get("Content-Encoding", "").lower() == "gzip"
        credited = 0
        async for chunk in response.aiter_raw() if is_gzip else response.aiter_bytes():
            body.write(chunk)
            received = response.num_bytes_downloaded
            if not isinstance(limit, int):
                limit(body.tell(), received)
            elif body.tell() >= limit:
                return
            earned = (received - credited) / SLOWEST_BYTES_PER_SECOND
            latest = self._loop.time() + self._timeout * _LONGEST_DEADLINE
            deadline.reschedule(min((deadline.when() or latest) + earned, latest))
            credited = received
