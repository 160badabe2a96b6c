"""One call to an IndexNow endpoint. Nothing that the server says is quoted: it may echo the key."""

from typing import Self

import httpx2
import polars as pl
import stamina

from sitemapkit.build.indexnow.queue import Notice
from sitemapkit.build.indexnow.settings import IndexNow
from sitemapkit.core.errors import ConfigError
from sitemapkit.web.client import new_client, refusal

ATTEMPTS = 3
FIRST_WAIT = 1.0
LONGEST_WAIT = 60
TIMEOUT = 30.0
_PASSING = (408, 429, 500, 502, 503, 504)


class Failed(Exception):
    """A call was not accepted. `status` is None if nothing answered, and `wait` is in seconds."""

    def __init__(self, reason: str, status: int | None = None, wait: float = 0) -> None:
        super().__init__(reason)
        self.status, self.wait = status, wait


class Unverified(Failed):
    """The engine has not yet looked at the key file, as is usual on first use."""


class Client:
    """Use it in a `with`."""

    def __init__(self, settings: IndexNow) -> None:
        self._settings = settings
        headers = {"Content-Type": "application/json; charset=utf-8"}
        try:
            self._http = new_client(headers=headers, timeout=TIMEOUT)
        except ConfigError:
            raise Failed("the proxy in the environment is not http, https or socks5") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def send(self, notice: Notice) -> bool:
        """Send a notice, or raise `Failed`. Return whether the engine has checked the key."""
        key = self._settings.key
        _, _, host, path = notice.folder.split("/", 3)
        location = {"keyLocation": f"{notice.folder}{key}.txt"} if path else {}
        fields = {"host": host, "key": key, **location, "urlList": notice.urls.implode()}
        attempts = stamina.retry_context(
            on=_worth_retrying,
            attempts=ATTEMPTS,
            timeout=None,
            wait_initial=FIRST_WAIT,
            wait_jitter=FIRST_WAIT,
        )
        for attempt in attempts:
            with attempt:
                return self._post(pl.DataFrame(fields).write_ndjson().encode())
        raise AssertionError("the last attempt returns or raises")

    def _post(self, body: bytes) -> bool:
        try:
            with self._http.stream("POST", self._settings.url, content=body) as reply:
                status = reply.status_code
                start = next(reply.iter_bytes(4096), b"") if status == 403 else b""
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise Failed(f"no answer ({type(error).__name__})") from None
        if status in (200, 202):
            return status == 200
        kind = Unverified if b"SiteVerificationNotCompleted" in start else Failed
        raise kind(f"HTTP {status}", status, refusal(reply).wait)


def _worth_retrying(error: BaseException) -> bool | float:
    if not isinstance(error, Failed) or error.wait > LONGEST_WAIT:
        return False
    if error.status == 429:  # with no time named, asking again at once is more of the same
        return error.wait or False
    return (error.status is None or error.status in _PASSING) and (error.wait or True)
