"""Submits sitemaps to Yandex, and lists those that it knows."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sitemapkit.coverage.engines.errors import CallError
from sitemapkit.coverage.engines.yandex.api import NO_DATA_YET, Api, YandexError, shaped
from sitemapkit.coverage.engines.yandex.hosts import Host

PAGE_SIZE = 100
MAX_PAGES = 500  # an index lists at most 50,000 files


@dataclass(frozen=True)
class Sitemap:
    """What Yandex knows of one file. `last_read` and `urls` are None until it has read it."""

    id: str
    url: str
    last_read: str | None = None
    errors: int = 0
    urls: int | None = None
    children: int = 0


def submit(api: Api, host: Host, url: str) -> bool:
    """Add a sitemap. Return false if it had been added before."""
    try:
        api.call("POST", f"{host.path}/user-added-sitemaps", {"url": url})
    except YandexError as error:
        if error.status != 409:
            raise
        return False
    return True


def withdraw(api: Api, host: Host, sitemap: Sitemap) -> None:
    """Take a sitemap of `submitted` off the list. No page leaves the search for that."""
    api.call("DELETE", f"{host.path}/user-added-sitemaps/{sitemap.id}")


def submitted(api: Api, host: Host) -> list[Sitemap]:
    """Return the sitemaps that users added, whether or not Yandex has read them."""
    path = f"{host.path}/user-added-sitemaps"
    found: dict[str, Sitemap] = {}
    try:
        for each in _listed(api, path, "offset"):
            found[each.id] = each
    except CallError:
        if not found:
            raise
    # Clients disagree on whether `offset` is an id or a number. If ids gave one page, try numbers.
    if len(found) == PAGE_SIZE:
        with contextlib.suppress(YandexError):
            found |= {each.id: each for each in _listed(api, path, "offset", by_number=True)}
    return list(found.values())


def known(api: Api, host: Host, index: Sitemap | None = None) -> list[Sitemap]:
    """Return the sitemaps that Yandex has found in any way, or the children of one index."""
    parent = {"parent_id": index.id} if index else {}
    try:
        return list(_listed(api, f"{host.path}/sitemaps", "from", parent))
    except YandexError as error:
        if error.code not in NO_DATA_YET:
            raise
        return []


def _listed(
    api: Api, path: str, after: str, query: dict[str, str] | None = None, by_number: bool = False
) -> Iterator[Sitemap]:
    seen: set[str] = set()
    cursor: dict[str, Any] = {}
    for _ in range(MAX_PAGES):
        reply = api.call("GET", path, limit=PAGE_SIZE, **(query or {}), **cursor)
        with shaped():
            page = [_sitemap(record) for record in reply["sitemaps"] or []]
        new = [each for each in page if each.id not in seen]
        yield from new
        if len(page) < PAGE_SIZE or not new:
            return
        seen.update(each.id for each in new)
        cursor = {after: len(seen) if by_number else page[-1].id}


def _sitemap(record: dict[str, Any]) -> Sitemap:
    read = record.get("last_access_date")
    return Sitemap(
        id=str(record["sitemap_id"]),
        url=str(record["sitemap_url"]),
        last_read=read.replace(",", ".") if read else None,
        errors=int(record.get("errors_count") or 0),
        urls=int(record.get("urls_count") or 0) if read else None,
        children=int(record.get("children_count") or 0),
    )
