"""Which of a site's pages are in Yandex's search: from the archive, or else from its lists."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

import polars as pl

from sitemapkit.core.errors import SourceError
from sitemapkit.core.progress import Progress, silent
from sitemapkit.core.spill import Spill
from sitemapkit.core.urltext import identity
from sitemapkit.coverage.clock import Clock
from sitemapkit.coverage.engines.errors import AccessError, CallError, QuotaError
from sitemapkit.coverage.engines.yandex.api import (
    NO_DATA_YET,
    Api,
    RightsError,
    YandexError,
    shaped,
)
from sitemapkit.coverage.engines.yandex.archive import fetch_archive, with_http_code
from sitemapkit.coverage.engines.yandex.hosts import Host, require_main_mirror, shown
from sitemapkit.coverage.keys import keys_of_identities
from sitemapkit.coverage.matching import Lookup
from sitemapkit.coverage.spilled import KeyRanges, SpilledRows

PAGE_SIZE = 100
LIST_CAP = 50_000
SUMMARY_SLACK = 0.05  # the summary and the list are not brought up to date at the same moment
PAGES = pl.Schema(
    {
        "url": pl.String,
        "indexed": pl.Boolean,
        "reason": pl.String,
        "last_crawl": pl.String,
        "canonical": pl.String,
    }
)
_SAMPLE = (
    "url",
    "last_access",
    "event",
    "event_date",
    "excluded_url_status",
    "bad_http_status",
    "target_url",
)


@dataclass(frozen=True)
class Pages:
    """`rows` has a `key` and `PAGES` for each URL. What a lack of one means depends on `source`.

    - `archive`: it is unknown. Yandex has not read it in a sitemap yet.
    - `list`: it is not in search, since the list is complete.
    - `partial_list`: it is unknown, and the rows are no random sample, so they give only bounds.

    `searchable` is Yandex's count for the whole host. `archive_error` says why the archive was not
    used; it is a `SourceError` if one came but was not understood. `events_error` says why reasons
    are missing.
    """

    rows: SpilledRows
    source: Literal["archive", "list", "partial_list"]
    searchable: int | None = None
    archive_error: Exception | None = None
    events_error: Exception | None = None

    def covering(self, urls: Iterable[pl.Series], spill: Spill | None) -> SpilledRows:
        """Return `rows` or, from a complete list, a row for each of the sitemap's distinct `urls`.

        The list's other pages are left out. If they joined the sitemap later, only those in search
        would have a status.
        """
        if self.source != "list":
            return self.rows
        by_key = Lookup(pl.concat(self.rows).drop("url").sort("key"))

        def with_statuses(some: pl.Series) -> pl.DataFrame:
            listed = _keyed(some.to_frame("url").with_columns(url=identity(some)))
            rows = listed.hstack(by_key.find(listed["key"]))
            return rows.select(*PAGES, "key").with_columns(pl.col("indexed").fill_null(False))

        return SpilledRows(spill, map(with_statuses, urls))


def fetch_pages(
    api: Api, host: Host, clock: Clock, progress: Progress = silent, spill: Spill | None = None
) -> Pages:
    """Ask Yandex about all of a host's pages."""
    require_main_mirror(host)
    searchable = _searchable(api, host)
    progress("archive to wait for", 1)
    try:
        rows = _once_each(fetch_archive(api, host, clock, spill), spill)
        return Pages(rows, "archive", searchable)
    except (CallError, QuotaError, RightsError, SourceError) as error:
        return replace(_from_lists(api, host, searchable, progress), archive_error=error)


def _searchable(api: Api, host: Host) -> int | None:
    try:
        with shaped():
            return int(api.call("GET", f"{host.path}/summary")["searchable_pages_count"])
    except CallError as error:
        if isinstance(error, YandexError) and error.code in NO_DATA_YET:
            raise AccessError(
                f"Yandex Webmaster has no data on {shown(host.origin)} yet ({error.code}). Submit "
                "the sitemap, and try again in a few days."
            ) from None
        return None


def _from_lists(api: Api, host: Host, searchable: int | None, progress: Progress) -> Pages:
    samples, count = _samples(api, f"{host.path}/search-urls/in-search/samples", progress)
    last_crawl = pl.col("last_access").str.replace(",", ".").str.replace(r"(\d\d)(\d\d)$", "$1:$2")
    rows = samples.select("url", indexed=True, last_crawl=last_crawl)
    # If the list shifts while it is paged, a URL comes twice and another is missed.
    found = samples["url"].n_unique()
    is_complete = count <= found < LIST_CAP and (searchable or 0) * (1 - SUMMARY_SLACK) <= found
    events_error = None
    try:
        events, _ = _samples(api, f"{host.path}/search-urls/events/samples", progress)
    except (CallError, QuotaError, RightsError) as error:
        events, events_error = samples.clear(), error
    rows = pl.concat([rows, _latest(events, is_complete, last_crawl)], how="diagonal")
    source: Literal["list", "partial_list"] = "list" if is_complete else "partial_list"
    rows = rows.with_columns(url=identity(rows["url"]))
    return Pages(_once_each([rows], None), source, searchable, events_error=events_error)


def _latest(events: pl.DataFrame, is_complete: bool, last_crawl: pl.Expr) -> pl.DataFrame:
    """Return what each URL's latest event says. Events are history, so a URL may have several."""
    moment = pl.col("event_date").str.replace(",", ".").str.replace("Z$", "+0000")
    moment = moment.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%z", strict=False)
    events = events.with_columns(url=identity(events["url"]))
    events = events.sort(moment, descending=True, nulls_last=True, maintain_order=True)
    events = events.unique("url", keep="first", maintain_order=True)
    is_removed = pl.col("event") == "REMOVED_FROM_SEARCH"
    has_appeared = (pl.col("event") == "APPEARED_IN_SEARCH") & (not is_complete)
    reason = pl.when(is_removed).then("excluded_url_status")
    return events.filter(is_removed | has_appeared).select(
        "url",
        indexed=~is_removed,
        reason=with_http_code(reason, pl.col("bad_http_status")),
        last_crawl=last_crawl,
        canonical=pl.when(reason.is_in(["NOT_CANONICAL", "DUPLICATE"])).then("target_url"),
    )


def _samples(api: Api, path: str, progress: Progress) -> tuple[pl.DataFrame, int]:
    """Return a list up to its cap, and the length that Yandex states."""
    records: list[Any] = []
    count = LIST_CAP
    with shaped():
        while len(records) < min(count, LIST_CAP):
            limit = min(PAGE_SIZE, LIST_CAP - len(records))
            reply = api.call("GET", path, offset=len(records), limit=limit)
            count = int(reply["count"])
            if not (page := reply.get("samples")):
                break
            records += [{name: _text(each.get(name)) for name in _SAMPLE} for each in page]
            progress("pages listed", len(records))
    return pl.DataFrame(records, dict.fromkeys(_SAMPLE, pl.String)).drop_nulls("url"), count


def _text(value: object) -> str | None:
    return str(value) if value else None


def _keyed(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(keys_of_identities(rows["url"]))


def _once_each(frames: Iterable[pl.DataFrame], spill: Spill | None) -> SpilledRows:
    def first_rows(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.filter(pl.col("key").is_first_distinct())

    keyed = (_keyed(rows.select(PAGES.names())) for rows in frames)
    return SpilledRows(spill, KeyRanges(spill, keyed, first_rows).map(first_rows))
