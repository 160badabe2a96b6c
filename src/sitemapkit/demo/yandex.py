"""A stand-in for Yandex Webmaster on loopback, written from its documentation."""

import csv
import gzip
import io
import json
import re
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta, timezone
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from sitemapkit.coverage.clock import DAY, Clock
from sitemapkit.demo.server import Reply, StandIn

SEARCHABLE = "SEARCHABLE"
USER = 7
_MOSCOW = timezone(timedelta(hours=3))


def refusal(status: int, code: str, message: str = "") -> Reply:
    """Return an error as Yandex words it."""
    return status, {"error_code": code, "error_message": message}


def host_entry(site: str, verified: bool = True, main_mirror: str | None = None) -> dict[str, Any]:
    """Describe a site as the list of hosts does."""
    scheme, name = urlsplit(site).scheme, urlsplit(site).hostname or ""
    ascii_name = name.encode("idna").decode()
    port = urlsplit(site).port or (443 if scheme == "https" else 80)
    return {
        "host_id": f"{scheme}:{ascii_name}:{port}",
        "ascii_host_url": f"{scheme}://{ascii_name}/",
        "unicode_host_url": f"{scheme}://{name}/",
        "verified": verified,
        "main_mirror": host_entry(main_mirror) if main_mirror else None,
    }


class FakeYandex(StandIn):
    """Use it in a `with`. Its attributes may be changed while it runs.

    `states` gives each page's status: `SEARCHABLE`, or the reason why it is out. `counts` gives
    each sitemap's number of URLs. `trouble` may answer a request, given its path and query, in the
    API's place. Without `has_archive`, only the lists are offered, up to `cap` URLs.
    """

    def __init__(self, site: str, states: Mapping[str, str], clock: Clock) -> None:
        super().__init__()
        self.token = "sample-token"
        self.hosts = [host_entry(site)]
        self.states = states
        self.clock = clock
        self.has_archive = True
        self.build_seconds = 10.0
        self.download_url = f"{self.url}download"
        self.cap = 50_000
        self.counts: Mapping[str, int] = {}
        self.children: Mapping[str, list[str]] = {}
        self.submitted: dict[str, float] = {}
        self.trouble: Callable[[str, dict[str, str]], Reply | None] = lambda path, query: None
        self._ids: dict[str, str] = {}
        self._ordered = 0.0
        self._lists: dict[bool, list[tuple[str, str]]] = {}

    def answer(self, method: str, target: str, login: str, content: bytes) -> Reply:
        """Return the status and the body for a request."""
        path, query = unquote(urlsplit(target).path), dict(parse_qsl(urlsplit(target).query))
        if reply := self.trouble(path, query):
            return reply
        if not login:
            return 401, {}
        if login != f"OAuth {self.token}":
            return refusal(403, "INVALID_OAUTH_TOKEN", "Invalid oauth token")
        if path == "/download":
            return 200, self.archive()
        if path == "/v4/user":
            return 200, {"user_id": USER}
        if path == f"/v4/user/{USER}/hosts":
            return 200, {"hosts": self.hosts}
        route = re.fullmatch(f"/v4/user/{USER}/hosts/([^/]+)/(.+)", path)
        if not route:
            return refusal(404, "RESOURCE_NOT_FOUND")
        if not any(host["host_id"] == route[1] and host["verified"] for host in self.hosts):
            return refusal(404, "HOST_NOT_VERIFIED")
        if not 1 <= int(query.get("limit", 1)) <= 100:
            return refusal(400, "FIELD_VALIDATION_ERROR", "limit")
        if "sitemaps" in route[2]:
            return self._sitemaps(method, route[2], query, json.loads(content or "{}"))
        return self._pages(method, route[2], query)

    def archive(self) -> bytes:
        """Return the archive. Its columns are documented; that it is gzipped CSV is a guess."""
        text, day = io.StringIO(), self._date(self.clock.now() - DAY)[:10]
        text.write("url,httpCode,status,lastAccess,fromSitemap,redirTarget,relCanonical,title\r\n")
        rows = ((url, 200, state, day, 1, "", "", "") for url, state in self.states.items())
        csv.writer(text).writerows(rows)
        return gzip.compress(text.getvalue().encode(), 1)

    def _pages(self, method: str, call: str, query: dict[str, str]) -> Reply:
        if call == "summary":
            count = sum(state == SEARCHABLE for state in self.states.values())
            excluded = len(self.states) - count
            return 200, {"searchable_pages_count": count, "excluded_pages_count": excluded}
        if call in ("search-urls/in-search/samples", "search-urls/events/samples"):
            return self._samples("events" in call, query)
        if self.has_archive and (method, call) == ("POST", "indexing/archive/"):
            self._ordered = self.clock.now()
            return 200, {"task_id": "task"}
        if self.has_archive and call == "indexing/archive/task":
            if self.clock.now() < self._ordered + self.build_seconds:
                return 200, {"state": "IN_PROGRESS"}
            return 200, {"state": "DONE", "download_url": self.download_url}
        return refusal(404, "RESOURCE_NOT_FOUND")

    def _samples(self, are_events: bool, query: dict[str, str]) -> Reply:
        offset, limit = int(query.get("offset", 0)), int(query.get("limit", 50))
        if offset == 0 or are_events not in self._lists:
            pages = [page for page in self.states.items() if (page[1] != SEARCHABLE) == are_events]
            self._lists[are_events] = pages[: self.cap]
        pages, date = self._lists[are_events], self._date(self.clock.now() - DAY)
        event = {"event": "REMOVED_FROM_SEARCH", "event_date": date}
        samples = [
            {"url": url, "last_access": date, "title": ""}
            | (event | {"excluded_url_status": state} if are_events else {})
            for url, state in pages[offset : offset + limit]
        ]
        return 200, {"count": len(pages), "samples": samples}

    def _sitemaps(self, method: str, call: str, query: dict[str, str], body: Any) -> Reply:
        urls = {name: url for url, name in self._ids.items()}
        if method == "POST":
            if body["url"] in self.submitted:
                return refusal(409, "SITEMAP_ALREADY_ADDED")
            self.submitted[body["url"]] = self.clock.now()
            return 201, {"sitemap_id": self._id(body["url"])}
        if method == "DELETE":
            if self.submitted.pop(urls.get(call.rpartition("/")[2], ""), None) is None:
                return refusal(404, "SITEMAP_NOT_FOUND")
            return 204, b""
        if call == "user-added-sitemaps":
            records = [
                {"sitemap_id": self._id(url), "sitemap_url": url, "added_date": self._date(added)}
                for url, added in self.submitted.items()
            ]
        elif "parent_id" in query:
            records = [self._record(u) for u in self.children.get(urls[query["parent_id"]], [])]
        else:
            read = (u for u, added in self.submitted.items() if self.clock.now() >= added + DAY)
            records = [self._record(url) for url in read]
        ids = [record["sitemap_id"] for record in records]
        after = query.get("from") or query.get("offset")
        start = ids.index(after) + 1 if after in ids else 0
        page = records[start : start + int(query.get("limit", 10))]
        return 200, {"sitemaps": page, "count": len(records)}

    def _record(self, url: str) -> dict[str, Any]:
        return {
            "sitemap_id": self._id(url),
            "sitemap_url": url,
            "last_access_date": self._date(self.clock.now() - DAY / 2),
            "errors_count": 0,
            "urls_count": self.counts.get(url, 0),
            "children_count": len(self.children.get(url, [])),
            "sitemap_type": "INDEX_SITEMAP" if url in self.children else "SITEMAP",
        }

    def _id(self, url: str) -> str:
        return self._ids.setdefault(url, f"c7-fe:{len(self._ids):04x}")

    def _date(self, moment: float) -> str:
        return f"{datetime.fromtimestamp(moment, _MOSCOW):%Y-%m-%dT%H:%M:%S,000%z}"
