"""Calls to version 4 of the Yandex Webmaster API: the token, retries and errors."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import ada_url
import httpx2
import stamina

from sitemapkit.core.errors import ConfigError
from sitemapkit.core.fetching import Fetching
from sitemapkit.coverage.engines.errors import (
    AccessError,
    CallError,
    QuotaError,
)
from sitemapkit.coverage.engines.yandex import tokens
from sitemapkit.web.client import NETWORK_ERRORS, new_client, refusal
from sitemapkit.web.errors import FetchError
from sitemapkit.web.session import Session

API = "https://api.webmaster.yandex.net/"
ATTEMPTS = 6
FIRST_WAIT = 0.5
LONGEST_WAIT = 65.0
TIMEOUT = 60.0
MAX_ARCHIVE_BYTES = 2 << 30
_TEMPORARY = (0, 408, 429, 500, 502, 503, 504)
_STRANGE = "The reply is not in Yandex's form. Check any proxy, and try again."
_ACCESS = {
    "INVALID_OAUTH_TOKEN": "Yandex refused the token. A token lasts six months. "
    + tokens.HOW_TO_GET_ONE,
    "INVALID_USER_ID": f"The token is another Yandex user's. {tokens.HOW_TO_GET_ONE}",
    "HOST_NOT_VERIFIED": "The token's user has not verified this site. Verify it in Yandex "
    "Webmaster, under Settings > Access rights.",
}
NO_DATA_YET = ("HOST_NOT_LOADED", "HOST_NOT_INDEXED")


class YandexError(CallError):
    """Yandex refused a call. `code` is its `error_code`."""

    def __init__(self, status: int, code: str, message: str, wait: float | None = None) -> None:
        super().__init__(status, " ".join(filter(None, (code, message))), wait)
        self.code = code


class RightsError(AccessError):
    """The token is valid, but may not make this call."""


class _AnyHostSession(Session):
    """Follows a link to wherever Yandex keeps the file. Headers still go to the first host only."""

    def may_fetch(self, address: str) -> bool:
        return True


class Api:
    """One token's calls. Use it in a `with`."""

    def __init__(self, token: str | None = None, api: str | None = None) -> None:
        self._token = tokens.checked(token) if token else tokens.find_token()
        self.calls = 0
        try:
            self._origin = ada_url.URL(api or os.environ.get("SITEMAPKIT_YANDEX_API") or API).origin
        except ValueError:
            raise ConfigError(f"SITEMAPKIT_YANDEX_API must be an address such as {API}") from None
        self._login = {"Authorization": f"OAuth {self._token}"}
        self._http = new_client(timeout=TIMEOUT, headers=self._login)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def call(self, method: str, path: str, body: object = None, **query: Any) -> dict[str, Any]:
        """Return the reply to a call under `/v4`, trying again after a temporary failure."""
        url = f"{self._origin}/v4/{path}"
        for attempt in stamina.retry_context(
            _wait, ATTEMPTS, timeout=None, wait_initial=FIRST_WAIT, wait_jitter=FIRST_WAIT
        ):
            with attempt:
                self.calls += 1
                try:
                    reply = self._http.request(method, url, json=body, params=query)
                except NETWORK_ERRORS as error:
                    problem = self._without_token(f"Cannot reach {self._origin}: {error}")
                    raise CallError(0, problem) from None
                if not reply.is_success:
                    raise self._failure(reply)
        with shaped():
            return dict(reply.json().items()) if reply.content else {}

    def download(self, link: str, target: Path) -> None:
        """Save a file that the API links to. The token goes only to the API's own address."""
        with shaped():
            url = ada_url.URL(link, self._origin)
        headers = self._login if url.origin == self._origin else {}
        fetching = Fetching(headers=headers, timeout=TIMEOUT)
        with contextlib.closing(_AnyHostSession(url.href, fetching)) as session:
            try:
                reply = session.download(session.start.href, _check_size)
            except FetchError as error:  # the link may be signed, so only its host is named
                problem = self._without_token(f"Cannot download from {url.host}: {error}")
                raise CallError(0, problem) from None
        with reply.body, target.open("wb") as file:
            shutil.copyfileobj(reply.body, file)

    def _failure(self, reply: httpx2.Response) -> Exception:
        status, code, message = reply.status_code, "", reply.reason_phrase
        with contextlib.suppress(CallError), shaped():
            error = reply.json()
            code, message = str(error["error_code"]), str(error.get("error_message", ""))
        code, message = self._without_token(code), self._without_token(message)[:500]
        if status == 401 or code in _ACCESS:
            return AccessError(_ACCESS.get(code, _ACCESS["INVALID_OAUTH_TOKEN"]))
        if code == "ACCESS_FORBIDDEN":
            return RightsError(f"The token lacks the rights for this call. {tokens.HOW_TO_GET_ONE}")
        if code == "QUOTA_EXCEEDED":
            return QuotaError("Yandex takes no more calls today. Try again tomorrow.")
        return YandexError(status, code, message, min(refusal(reply).wait, LONGEST_WAIT))

    def _without_token(self, text: str) -> str:
        return text.replace(self._token, "[token]")


@contextlib.contextmanager
def shaped() -> Iterator[None]:
    """Turn a reply of another shape than the documented one into a `CallError`."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError):
        raise CallError(0, _STRANGE) from None  # the reply may quote the token


def _wait(error: BaseException) -> bool | float:
    return isinstance(error, CallError) and error.status in _TEMPORARY and (error.wait or True)


def _check_size(size: int, transferred: int) -> None:
    if size > MAX_ARCHIVE_BYTES:
        raise FetchError(f"it holds more than {MAX_ARCHIVE_BYTES >> 30} GiB")
