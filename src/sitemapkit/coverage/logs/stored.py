"""Crawlers' hits in the store: a table for each day and domain, in which a hit stands once.

A visit explains and is never a status. "Never visited" holds only for the days that logs cover.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from itertools import chain

import polars as pl

from sitemapkit.core.table import copied
from sitemapkit.coverage.clock import DAY, day_of
from sitemapkit.coverage.crawls.stored import ANY_ENGINE
from sitemapkit.coverage.evidence.base import Context
from sitemapkit.coverage.keys import among, hosts, keys_of_identities
from sitemapkit.coverage.logs.reading import HITS, Logs, merged
from sitemapkit.coverage.matching import bare_hosts, on_hosts, with_columns_of
from sitemapkit.coverage.spilled import (
    KeyRanges,
    Span,
    SpilledRows,
    in_parts,
    new_spill,
    partitioned,
)
from sitemapkit.coverage.store import Export, Store, StoredExport

LOG = "log"
LOG_DAYS = 90  # a report reads this many days, up to the newest in the logs
# Every crawler must read these, so a visit to them is no waste.
_FOR_CRAWLERS = r"/robots\.txt$|sitemap[^/]*\.xml(?:\.gz)?$"
_VISITS = pl.Schema(
    {"key": pl.UInt64, "visits": pl.UInt32, "last_visit": pl.Date, "is_page": pl.Boolean}
)


def save_logs(store: Store, logs: Logs, site_host: str | None, now: float) -> bool:
    """Add hits to those of their days, and tell whether that changed anything.

    A day with no crawler's hit is saved too, since the logs do cover it.
    """
    logged = {site_host} if site_host else set()
    for rows in chain(*logs.hits.values()):
        logged.update(hosts(rows["url"]).drop_nulls().unique())
    domains = defaultdict(set)
    for host in logged:
        domains[".".join(host.split(".")[-2:])].add(host)
    stored = {each.digest: each for each in store.exports(LOG, ANY_ENGINE)}
    is_new = False
    for domain, names in domains.items():
        for day in logs.days:
            hits: Iterable[pl.DataFrame] = logs.hits.get(day, ())
            if len(domains) > 1:
                hits = (rows.filter(hosts(rows["url"]).is_in(names)) for rows in hits)
            digest, known = f"{LOG} {day} {domain}", names
            with new_spill() as spill:
                if old := stored.get(digest):
                    parts = (
                        each.cast(dict(HITS.items())) for each in store.parts(old, HITS.names())
                    )
                    before = SpilledRows(spill, parts)
                    hits = SpilledRows(spill, merged(chain(before, hits)))
                    known = names | set(old.facts["hosts"])
                    if len(known) == len(old.facts["hosts"]) and _content(hits) == _content(before):
                        continue
                export = Export(
                    domain,
                    LOG,
                    _stored(HITS.to_frame()),
                    engine=ANY_ENGINE,
                    day=day,
                    at=now,
                    facts={"hosts": sorted(known)},
                    spilled=SpilledRows(spill, map(_stored, in_parts(hits))),
                )
                is_new |= store.add_export(digest, export, replace=True)
    return is_new


def _content(hits: Iterable[pl.DataFrame]) -> int:
    """Return a number that is the same for the same hits in any order."""
    return sum(int(rows.hash_rows().sum()) for rows in hits) % 2**64


def _stored(hits: pl.DataFrame) -> pl.DataFrame:
    """Add what a report needs to know of each URL, so that it need not load the text."""
    urls = hits["url"]
    return hits.select(
        *HITS,
        keys_of_identities(urls),
        hosts(urls).str.strip_prefix("www.").cast(pl.Categorical),
        is_page=~urls.str.contains(_FOR_CRAWLERS),
    )


def logged_days(store: Store, tree_hosts: Iterable[str], now: float) -> list[StoredExport]:
    """Return the tables of a site's last `LOG_DAYS` days of logs."""
    ours = bare_hosts(tree_hosts)
    found = [e for e in store.exports(LOG, ANY_ENGINE) if ours & bare_hosts(e.facts["hosts"])]
    days = [day_of(each.moment) for each in found]
    # One line with a wrong year must not push all the others out.
    past = [day for day in days if day <= day_of(now + DAY)]
    first = max(past or days, default=date.max) - timedelta(LOG_DAYS - 1)
    return [each for each, day in zip(found, days, strict=True) if day >= first]


class Visits:
    """One engine's visits to each URL of a site. It is false if there are no logs."""

    def __init__(self, context: Context) -> None:
        self._store, self._crawler = context.store, context.engine
        self._hosts = bare_hosts(context.survey.hosts)
        self._exports = logged_days(context.store, self._hosts, context.now)
        self.logged_hosts = bare_hosts(h for each in self._exports for h in each.facts["hosts"])
        self.days = sorted({day_of(each.moment) for each in self._exports})
        self.impostors = self.unverified = 0
        self._survey = context.survey
        columns = ("key", "day", "is_page", "verified")
        hits = (part for export in self._exports for part in self._hits(export, *columns))
        counted = chain([_VISITS.to_frame()], map(self._counted, hits))
        self._table = KeyRanges(context.survey.spill, counted, _added)
        self.bytes = self._table.bytes

    def __bool__(self) -> bool:
        return bool(self._exports)

    def by_url(self, span: Span) -> pl.DataFrame:
        """Return `key`, `visits`, `last_visit` and `is_page` for the visited URLs of a span."""
        return _added(self._table.get(span))

    def joined(self, span: Span, rows: pl.DataFrame) -> pl.DataFrame:
        """Add to rows with a `key` in the span what `of` needs. Any thread may call it."""
        return with_columns_of(rows, self.by_url(span).drop("is_page")) if self else rows

    def of(self, pages: pl.DataFrame) -> pl.DataFrame:
        """Return `visits` and `last_visit`, given rows of `joined` that have their `loc`.

        Visits are null on hosts with no logs.
        """
        found = pages.select(pl.col("visits").fill_null(0), "last_visit")
        if self._hosts <= self.logged_hosts:
            return found
        is_logged = on_hosts(pages["loc"], self.logged_hosts)
        return found.with_columns(pl.when(is_logged).then("visits"))

    def outside(self, span: Span, listed: pl.DataFrame, by_url: pl.DataFrame) -> pl.DataFrame:
        """Return the rows of a span's visited pages that no sitemap lists."""
        return self._survey.unlisted(span, listed, by_url.filter("is_page"))

    def urls(self, outside: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """Yield the `key` and `url` for rows of `outside`, by the day of their last visit."""
        spill = self._survey.spill
        rows = (each.select("key", "last_visit") for each in outside)
        by_day = partitioned(spill, rows, lambda each: each["last_visit"].to_physical())
        for export in self._exports:
            if days_rows := by_day.get(int(export.moment // DAY)):
                wanted = pl.concat(each["key"] for each in days_rows).sort().rechunk()
                parts = self._hits(export, "key", "url")
                found = (copied(_once_each(p.filter(among(p["key"], wanted)))) for p in parts)
                yield from KeyRanges(spill, found, _once_each).map(_once_each)

    def _hits(self, export: StoredExport, *columns: str) -> Iterator[pl.DataFrame]:
        is_ours = (pl.col("crawler") == self._crawler) & pl.col("host").is_in(list(self._hosts))
        for part in self._store.parts(export, ["crawler", "host", *columns]):
            yield part.filter(is_ours).select(columns)

    def _counted(self, hits: pl.DataFrame) -> pl.DataFrame:
        genuine = hits.filter(pl.col("verified").ne_missing(False))
        self.impostors += hits.height - genuine.height
        self.unverified += hits["verified"].null_count()
        one = pl.lit(1, pl.UInt32).alias("visits")
        return genuine.select("key", one, pl.col("day").alias("last_visit"), "is_page")


def _added(counts: pl.DataFrame) -> pl.DataFrame:
    return counts.group_by("key").agg(pl.sum("visits"), pl.max("last_visit"), pl.first("is_page"))


def _once_each(urls: pl.DataFrame) -> pl.DataFrame:
    return urls.unique("key").sort("key")
