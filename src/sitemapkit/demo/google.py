"""A stand-in for Search Console on loopback, with its wire format, quotas and errors."""

import base64
import json
import re
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from sitemapkit.coverage.clock import DAY, MINUTE, Clock
from sitemapkit.coverage.engines.google import properties
from sitemapkit.demo.server import Reply, StandIn

INDEXED = "Submitted and indexed"
_WRITE_SCOPE = "https://www.googleapis.com/auth/webmasters"


class PassingClock(Clock):
    """A clock for which waiting takes no time."""

    def __init__(self, start: float) -> None:
        self.time = start

    def now(self) -> float:
        return self.time

    def sleep(self, seconds: float) -> None:
        self.time += seconds


def refusal(code: int, message: str, reason: str = "") -> Reply:
    """Return an error as Google words it."""
    error = {"code": code, "message": message, "errors": [{"reason": reason}]}
    return code, {"error": error}


class FakeGoogle(StandIn):
    """Use it in a `with`. Its attributes may be changed while it runs.

    `states` gives each page's wording, `counts` each sitemap's number of URLs, and `trouble`
    may answer a request, given its path and body, in the API's place.
    """

    def __init__(self, site: str, states: Mapping[str, str], clock: Clock) -> None:
        super().__init__()
        self.sites = {site: "siteFullUser"}
        self.states = states
        self.clock = clock
        self.details: Mapping[str, dict[str, str]] = {}
        """More fields of a page's answer, such as `lastCrawlTime`."""
        self.shown: Sequence[str] = ()
        self.counts: Mapping[str, int] = {}
        self.children: Mapping[str, Sequence[str]] = {}
        self.submitted: dict[str, float] = {}
        self.trouble: Callable[[str, dict[str, Any]], Reply | None] = lambda path, body: None
        self.delay = 0.0
        self.daily_quota = 2_000
        self.tokens: dict[str, str] = {}
        """The scope of each token that is valid."""
        self.grants: list[dict[str, str]] = []
        self.inspected: list[tuple[float, str]] = []
        self._lock = threading.Lock()

    def login(self) -> dict[str, str]:
        """Return the content of a credentials file that works here and nowhere else."""
        made_up = dict.fromkeys(("client_id", "client_secret", "refresh_token"), "sample")
        return {"type": "authorized_user", "token_uri": f"{self.url}token", **made_up}

    def answer(self, method: str, target: str, login: str, content: bytes) -> Reply:
        """Return the status and the body for a request."""
        _, _, path, query, _ = urlsplit(target)
        token = login.removeprefix("Bearer ")
        is_token = path == "/token"
        body = dict(parse_qsl(content.decode())) if is_token else json.loads(content or "{}")
        if reply := self.trouble(path, body):
            return reply
        if is_token:
            return self._grant(body)
        if token not in self.tokens:
            return refusal(401, "Request had invalid authentication credentials.")
        if path == "/v1/urlInspection/index:inspect":
            return self._inspect(body["siteUrl"], body["inspectionUrl"])
        if path == "/webmasters/v3/sites":
            sites = [{"siteUrl": s, "permissionLevel": level} for s, level in self.sites.items()]
            return _listed("siteEntry", sites)
        route = re.fullmatch(r"/webmasters/v3/sites/([^/:]+)/(\w+)(?:/([^/:]+))?", path)
        if not route:
            return refusal(404, "Not found.")
        site, writes = unquote(route[1]), method in ("PUT", "DELETE")
        if writes and self.tokens[token] != _WRITE_SCOPE:
            return refusal(403, "Request had insufficient authentication scopes.")
        if site not in self.sites or (writes and self.sites[site] == "siteRestrictedUser"):
            return refusal(403, f"User does not have sufficient permission for site '{site}'.")
        if route[2] == "searchAnalytics":
            pages = self.shown[int(body["startRow"]) :][: min(int(body["rowLimit"]), 25_000)]
            return _listed("rows", [{"keys": [u], "clicks": 0, "impressions": 3} for u in pages])
        return self._sitemaps(method, unquote(route[3] or ""), dict(parse_qsl(query)))

    def _grant(self, form: dict[str, str]) -> Reply:
        scope = _WRITE_SCOPE
        if "assertion" in form:
            claims = base64.urlsafe_b64decode(form["assertion"].split(".")[1] + "==")
            scope = json.loads(claims)["scope"]
        with self._lock:
            self.grants.append(form)
            token = f"sample-token-{len(self.grants)}"
        self.tokens[token] = scope
        lasting = {"refresh_token": "sample"} if "code" in form else {}
        return 200, {"access_token": token, "expires_in": 3599, "token_type": "Bearer", **lasting}

    def _inspect(self, site: str, url: str) -> Reply:
        if site not in self.sites or not properties.covers(site, url):
            return refusal(
                403, "You do not own this site, or the inspected URL is not part of this property."
            )
        with self._lock:
            now = self.clock.now()
            for most, window, what in (
                (self.daily_quota, DAY, site),
                (600, MINUTE, "quota metric 'Queries' and limit 'Queries per minute'"),
            ):
                if len(self.inspected) >= most and self.inspected[-most][0] > now - window:
                    return refusal(429, f"Quota exceeded for {what}.", "rateLimitExceeded")
            self.inspected.append((now, url))
        time.sleep(self.delay)
        state = self.states.get(url, "URL is unknown to Google")
        status = {"verdict": "PASS" if state == INDEXED else "NEUTRAL", "coverageState": state}
        status |= self.details.get(url, {})
        return 200, {"inspectionResult": {"indexStatusResult": status}}

    def _sitemaps(self, method: str, url: str, query: dict[str, str]) -> Reply:
        if method == "PUT":
            self.submitted[url] = self.clock.now()
        elif method == "DELETE" and self.submitted.pop(url, None) is None:
            return refusal(404, f"'{url}' is not a submitted or a known sitemap.")
        elif method == "GET":
            index = query.get("sitemapIndex", "")
            urls = self.children.get(index, ()) if index else list(self.submitted)
            return _listed("sitemap", [self._record(u, self.submitted[index or u]) for u in urls])
        return 204, {}

    def _record(self, url: str, submitted: float) -> dict[str, Any]:
        record = {"path": url, "isPending": True, "warnings": "0", "errors": "0"}
        if self.clock.now() < submitted + DAY:
            return record
        read = datetime.fromtimestamp(self.clock.now() - DAY / 2, UTC)
        contents = [
            {"type": "web", "submitted": str(self.counts.get(url, 0)), "indexed": "0"},
            {"type": "image", "submitted": "7", "indexed": "0"},
        ]
        last = f"{read:%Y-%m-%dT%H:%M:%S}.000Z"
        return record | {"isPending": False, "lastDownloaded": last, "contents": contents}


def _listed(key: str, items: list[Any]) -> Reply:
    return 200, {key: items} if items else {}  # Google leaves an empty list out
