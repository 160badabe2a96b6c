"""The Search Console API, with its quirks kept in here."""

import contextlib
import logging
import os
from collections.abc import Callable, Iterator
from datetime import date
from typing import Any, NamedTuple, Self
from urllib.parse import quote, urlsplit

import httpx2
import stamina

from sitemapkit.coverage.engines.console import Submission
from sitemapkit.coverage.engines.errors import AccessError, CallError, QuotaError
from sitemapkit.coverage.engines.google import properties
from sitemapkit.coverage.engines.google.auth import Account
from sitemapkit.web.client import new_client

API = "https://searchconsole.googleapis.com/"
ATTEMPTS = 3
FIRST_WAIT = 0.5
LONGEST_WAIT = 65.0
ROWS_PER_PAGE = 25_000
MOST_PAGES = 60  # Google keeps 50,000 rows for each day, so a month has no more
_TEMPORARY = (0, 403, 408, 429, 500, 502, 503, 504)  # bursts of calls meet temporary 403s

logging.getLogger("stamina").addHandler(logging.NullHandler())


class Answer(NamedTuple):
    """Whether a URL is indexed, Google's wording for that, its last crawl and chosen canonical."""

    value: bool
    reason: str
    last_crawl: str | None
    canonical: str | None


class Client:
    """One account's calls. Threads may share it."""

    def __init__(self, account: Account, api: str | None = None) -> None:
        self._account = account
        self._base = (api or os.environ.get("SITEMAPKIT_GOOGLE_API") or API).rstrip("/")
        self._http = new_client(
            timeout=httpx2.Timeout(90, connect=15),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=100),
            trust_env=urlsplit(self._base).hostname not in ("127.0.0.1", "localhost"),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def permissions(self) -> dict[str, str]:
        """Return the account's permission for each verified property, in Google's spelling."""
        reply = self._call("GET", "webmasters/v3/sites")
        with _expected_shape():
            listed = {
                str(entry["siteUrl"]): str(entry.get("permissionLevel"))
                for entry in reply.get("siteEntry") or []
            }
        return {
            site: level
            for site, level in listed.items()
            if level != "siteUnverifiedUser" and properties.is_web(site)
        }

    def find_property(self, urls: list[str], wanted: str | None = None, sitemap: str = "") -> str:
        """Return the account's property for the URLs, or the wanted one, as Google spells it."""
        sites = self.permissions()
        for site in sites:
            if wanted and properties.checked(site) == properties.checked(wanted):
                return site
        found = properties.best(sites, urls, sitemap)
        if found and not wanted:
            return found
        who = self._account.email or "The Google account that logged in"
        problem = f"{who} has no access to {wanted or f'a property that holds {urls[0]}'}."
        if found:
            raise AccessError(f"{problem} It has the site in another form: pass --site {found}")
        others = f" It has only {', '.join(sorted(sites)[:10])}." if sites else ""
        raise AccessError(f"{problem}{others} {self._add_user()}")

    def explain(self, error: CallError, site: str, urls: list[str]) -> None:
        """Raise if a refusal is not temporary, because the account lacks the property."""
        if error.status == 403:
            with contextlib.suppress(CallError):
                self.find_property(urls, site)

    def inspect(self, site: str, url: str, before: Callable[[], None]) -> Answer:
        """Return what Google knows of a URL. `before` precedes each call."""
        body = {"inspectionUrl": url, "siteUrl": site, "languageCode": "en-US"}
        reply = self._call("POST", "v1/urlInspection/index:inspect", body, before)
        with _expected_shape():
            result = (reply.get("inspectionResult") or {}).get("indexStatusResult") or {}
            verdict, state = result.get("verdict"), result.get("coverageState") or ""
            crawled, canonical = result.get("lastCrawlTime"), result.get("googleCanonical")
        if verdict not in ("PASS", "NEUTRAL", "FAIL") and state != "URL is unknown to Google":
            raise CallError(0, "Google's answer held no verdict")
        is_crawled = crawled and not str(crawled).startswith("1970")  # that date means never
        last_crawl = str(crawled) if is_crawled else None
        return Answer(verdict == "PASS", str(state), last_crawl, canonical and str(canonical))

    def pages_seen(self, site: str, start: date, end: date) -> Iterator[list[str]]:
        """Yield the pages that had impressions, many at a time."""
        path = f"{_site_path(site)}/searchAnalytics/query"
        body = {"startDate": str(start), "endDate": str(end), "dimensions": ["page"]}
        for page in range(MOST_PAGES):
            window = {"rowLimit": ROWS_PER_PAGE, "startRow": page * ROWS_PER_PAGE}
            rows = self._call("POST", path, body | window).get("rows") or []
            with _expected_shape():
                pages = [str(row["keys"][0]) for row in rows if row.get("impressions")]
            yield pages
            if len(rows) < ROWS_PER_PAGE:
                return

    def sitemaps(self, site: str, index: str | None = None) -> list[Submission]:
        """Return the submitted sitemaps, or the children of one index."""
        query = f"?sitemapIndex={quote(index, safe='')}" if index else ""
        records = self._call("GET", f"{_site_path(site)}/sitemaps{query}").get("sitemap")
        with _expected_shape():
            return [_submission(record) for record in records or []]

    def submit(self, site: str, sitemap: str) -> None:
        """Submit a sitemap, or submit it again."""
        self._call("PUT", f"{_site_path(site)}/sitemaps/{quote(sitemap, safe='')}")

    def withdraw(self, site: str, sitemap: str) -> None:
        """Take a sitemap off the list. No page leaves the index for that."""
        self._call("DELETE", f"{_site_path(site)}/sitemaps/{quote(sitemap, safe='')}")

    def _call(
        self,
        method: str,
        path: str,
        body: object = None,
        before: Callable[[], None] = lambda: None,
    ) -> dict[str, Any]:
        def send(token: str) -> httpx2.Response:
            headers = {"Authorization": f"Bearer {token}"}
            if self._account.quota_project:
                headers["x-goog-user-project"] = self._account.quota_project
            before()
            try:
                return self._http.request(
                    method, f"{self._base}/{path}", json=body, headers=headers
                )
            except (httpx2.HTTPError, httpx2.InvalidURL) as error:
                raise CallError(0, f"Cannot reach {self._base}: {error}") from error

        for attempt in stamina.retry_context(
            _wait, ATTEMPTS, timeout=None, wait_initial=FIRST_WAIT, wait_jitter=FIRST_WAIT
        ):
            with attempt:
                token = self._account.token(self._http)
                reply = send(token)
                if reply.status_code == 401:
                    reply = send(self._account.token(self._http, refused=token))
                if not reply.is_success:
                    raise self._failure(reply, method)
        found = _json(reply)
        if found is None and reply.content:  # a proxy's page is no empty list
            raise CallError(0, _UNEXPECTED)
        return found or {}

    def _failure(self, reply: httpx2.Response, method: str) -> Exception:
        status, error = reply.status_code, (_json(reply) or {}).get("error")
        message = str(error.get("message", "")) if isinstance(error, dict) else reply.reason_phrase
        if status == 401:
            return self._account.refusal(message)
        if status == 403 and "quota project" in message:
            return AccessError(
                "These credentials name no Google Cloud project. Run `gcloud auth "
                "application-default set-quota-project PROJECT`, or use `sitemapkit login`."
            )
        if status == 403 and any(word in reply.text for word in _API_OFF):
            return AccessError(
                "The Search Console API is off in the credentials' Google Cloud project. Open "
                "https://console.cloud.google.com/apis/library/searchconsole.googleapis.com, "
                "choose the project, press Enable, and try again in a few minutes."
            )
        writes = method in ("PUT", "DELETE")
        if status == 403 and "insufficient authentication scopes" in message:
            return AccessError(
                "This login does not allow that. Run `sitemapkit login CLIENT_FILE"
                f"{' --submit' if writes else ''}`."
            )
        if status == 403 and writes and "sufficient permission" in message:
            return AccessError(f"{message} Submitting needs Full permission. {self._add_user()}")
        if status == 403 and any(words in message for words in _NOT_A_USER):
            message += f" If that lasts: {self._add_user()}"
        if status == 429 and message.startswith("Quota exceeded") and "minute" not in message:
            return QuotaError(message)
        asked = reply.headers.get("Retry-After", "")
        wait = float(asked) if asked.isdecimal() else 31.0 if "minute" in message else None
        return CallError(status, message, wait and min(wait, LONGEST_WAIT))

    def _add_user(self) -> str:
        return (
            "In Search Console, choose the property, open Settings > Users and permissions, press "
            f"Add user, and give {self._account.email or 'that account'} Full permission."
        )


_UNEXPECTED = "The reply is not in Google's form. Check any proxy, and try again."
_NOT_A_USER = ("sufficient permission", "do not own this site")
_API_OFF = ("SERVICE_DISABLED", "accessNotConfigured", "has not been used in project")


def _wait(error: BaseException) -> bool | float:
    return isinstance(error, CallError) and error.status in _TEMPORARY and (error.wait or True)


def _site_path(site: str) -> str:
    return f"webmasters/v3/sites/{quote(site, safe='')}"


@contextlib.contextmanager
def _expected_shape() -> Iterator[None]:
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise CallError(0, _UNEXPECTED) from error


def _json(reply: httpx2.Response) -> dict[str, Any] | None:
    try:
        found = reply.json()
    except ValueError:
        return None
    return found if isinstance(found, dict) else None


def _submission(record: dict[str, Any]) -> Submission:
    # Images and videos are counted beside the pages, and `indexed` always reads 0.
    pages = [c for c in record.get("contents") or [] if c.get("type", "").lower() == "web"]
    return Submission(
        url=record["path"],
        pending=bool(record.get("isPending")),
        last_read=record.get("lastDownloaded"),
        errors=int(record.get("errors") or 0),
        warnings=int(record.get("warnings") or 0),
        urls=sum(int(each.get("submitted") or 0) for each in pages) if pages else None,
    )
