"""Joins the sitemaps' URLs to their statuses, their crawl and their visits, a batch at a time."""

from collections.abc import Iterator, Sequence
from itertools import chain

import polars as pl

from sitemapkit.core.errors import ConfigError
from sitemapkit.core.table import conform, copied
from sitemapkit.coverage.crawls.stored import Crawls
from sitemapkit.coverage.evidence.base import Context
from sitemapkit.coverage.kept_pages import KeptPages
from sitemapkit.coverage.keys import keys
from sitemapkit.coverage.logs.stored import Visits
from sitemapkit.coverage.pages import STATUSES
from sitemapkit.coverage.pages.columns import COLUMNS
from sitemapkit.coverage.pages.statuses import LatestStatuses
from sitemapkit.coverage.section_names import section_named
from sitemapkit.coverage.spilled import KeyRanges, Span, map_spans, size_of

_FRAME_BYTES = 4 << 20
_FILTERS = {"unreached": ~pl.col("reached"), "unvisited": pl.col("visits") == 0}


class PageTable:
    """The rows of a tree whose pages were all kept. Go through it once.

    `only` is one of `LISTS`. `unlisted` and `outside` give URLs that are in no sitemap.
    """

    def __init__(
        self, context: Context, sections: Sequence[str], statuses: Sequence[str], only: str | None
    ) -> None:
        self._survey, self._only = context.survey, only
        counts = context.survey.population.count()
        self.sizes, self._wanted = counts.sizes, list(statuses)
        self._sections = [section_named(name, counts.names) for name in sections]
        self._crawls, self._visits = Crawls(context), Visits(context)
        if only in ("unreached", "unlisted") and not self._crawls.crawls:
            raise ConfigError(f"--only {only} needs a crawl of this site. Import one first.")
        if only in ("unvisited", "outside") and not self._visits:
            raise ConfigError(f"--only {only} needs this site's access logs. Import them first.")
        self._statuses, self._columns = LatestStatuses(context), self._crawls.columns()
        no_pages = pl.Schema({"key": pl.UInt64, "loc": pl.String}).to_frame()
        columns = self._columns.of(self._columns.joined(Span(0, 0), no_pages))
        own = {column.name: column.dtype for column in columns if column.name not in COLUMNS}
        self._table_bytes = self._statuses.bytes + self._columns.bytes + self._visits.bytes
        self.schema = pl.Schema(COLUMNS | own)
        self.counts = dict.fromkeys(STATUSES, 0)
        """The rows of each status so far."""

    def __iter__(self) -> Iterator[pl.DataFrame]:
        if self._only in ("unlisted", "outside"):
            frames = self._other_rows()
        else:
            is_known = self._statuses or self._crawls.tables or self._visits
            join = self._joined if is_known else None
            frames = self._survey.map_pages(self._rows, join, self._table_bytes)
        for frame in frames:
            for status in self.counts:
                self.counts[status] += int((frame["status"] == status).sum())
            # The writer keeps several frames in memory, each also as text.
            yield from frame.iter_slices(frame.height * _FRAME_BYTES // (size_of(frame) + 1) + 1)

    def _other_urls(self) -> Iterator[pl.Series]:
        """Yield the URLs that are in no sitemap."""
        crawls, visits, population = self._crawls, self._visits, self._survey.population

        def unlisted(span: Span, listed: pl.DataFrame) -> pl.DataFrame:
            return crawls.unlisted(span, listed, crawls.reach(span))

        def outside(span: Span, listed: pl.DataFrame) -> pl.DataFrame:
            return visits.outside(span, listed, visits.by_url(span))

        if self._only == "unlisted":
            return crawls.urls(population.map(unlisted, crawls.reach_table.bytes))
        return (rows["url"] for rows in visits.urls(population.map(outside, visits.bytes)))

    def _other_rows(self) -> Iterator[pl.DataFrame]:
        spill = self._survey.spill
        pages = KeptPages(spill)

        def kept(urls: pl.Series) -> pl.DataFrame:
            rows = copied(pl.DataFrame([keys(urls), urls.alias("loc")]))
            return rows.select("key").with_row_index("place", pages.add(spill.put(rows)))

        no_urls = pl.Series(dtype=pl.String)
        places = KeyRanges(spill, map(kept, chain([no_urls], self._other_urls())))
        found = map_spans(
            lambda span: self._joined(span, places.get(span)), places.bytes + self._table_bytes
        )
        return pages.map_joined(self._rows, found, keep_all=True)

    def _joined(self, span: Span, rows: pl.DataFrame) -> pl.DataFrame:
        if self._sections:
            rows = rows.filter(pl.col("group").is_in(self._sections))
        for source in (self._statuses, self._columns, self._visits):
            rows = source.joined(span, rows)
        return rows

    def _rows(self, pages: pl.DataFrame) -> pl.DataFrame:
        if self._sections:
            pages = pages.filter(pl.col("section").is_in(self._sections))
        pages = pages.with_columns(self._statuses.of(pages))
        if self._wanted:
            pages = pages.filter(pl.col("status").is_in(self._wanted))
        rows = pages.with_columns(self._columns.of(pages))
        if self._crawls.crawls:
            rows = rows.with_columns(self._crawls.on_crawled_hosts(pages, rows["reached"]))
        if self._visits:
            rows = rows.with_columns(self._visits.of(pages))
        rows = conform(rows, self.schema)
        rows = rows.with_columns(pl.col("canonical").fill_null(pl.col("declared_canonical")))
        return rows.filter(_FILTERS[self._only]) if self._only in _FILTERS else rows
