"""Joins the sitemaps' URLs to their statuses, their crawl and their visits, a batch at a time."""

from collections import deque
from collections.abc import Iterator, Sequence

import polars as pl

from sitemapkit.core.errors import ConfigError
from sitemapkit.core.table import conform
from sitemapkit.coverage.crawls.stored import Crawls
from sitemapkit.coverage.evidence.base import Context
from sitemapkit.coverage.keys import keys
from sitemapkit.coverage.logs.stored import Visits
from sitemapkit.coverage.pages import STATUSES
from sitemapkit.coverage.pages.columns import COLUMNS
from sitemapkit.coverage.pages.statuses import LatestStatuses

_SECTIONS_NAMED = 30
_FILTERS = {"unreached": ~pl.col("reached"), "unvisited": pl.col("visits") == 0}


class PageTable:
    """The rows of a tree whose pages were all kept. Go through it once.

    `only` is one of `LISTS`. `unlisted` and `outside` give URLs that are in no sitemap.
    """

    def __init__(
        self, context: Context, sections: Sequence[str], statuses: Sequence[str], only: str | None
    ) -> None:
        self._survey, self._only = context.survey, only
        self.sizes = context.survey.population.count().sizes
        self._sections, self._wanted = [self._section_named(x) for x in sections], list(statuses)
        self._crawls, self._visits = Crawls(context), Visits(context)
        if only in ("unreached", "unlisted") and not self._crawls.crawls:
            raise ConfigError(f"--only {only} needs a crawl of this site. Import one first.")
        if only in ("unvisited", "outside") and not self._visits:
            raise ConfigError(f"--only {only} needs this site's access logs. Import them first.")
        self._statuses, self._columns = LatestStatuses(context), self._crawls.columns()
        no_pages = pl.Schema({"key": pl.UInt64, "loc": pl.String}).to_frame()
        own = {c.name: c.dtype for c in self._columns.of(no_pages) if c.name not in COLUMNS}
        self.schema = pl.Schema(COLUMNS | own)
        self.counts = dict.fromkeys(STATUSES, 0)
        """The rows of each status so far."""

    def __iter__(self) -> Iterator[pl.DataFrame]:
        is_listed = self._only not in ("unlisted", "outside")
        frames = (
            self._survey.map_pages(self._rows) if is_listed else map(self._rows, self._others())
        )
        for frame in frames:
            for status in self.counts:
                self.counts[status] += int((frame["status"] == status).sum())
            if frame.height:
                yield frame

    def _section_named(self, name: str) -> str:
        alike = [each for each in self.sizes if each.casefold() == name.strip().casefold()]
        if name in self.sizes or len(alike) == 1:
            return name if name in self.sizes else alike[0]
        names = sorted(self.sizes, key=lambda each: -self.sizes[each])
        listed = ", ".join(names[:_SECTIONS_NAMED]) + ", …" * (len(names) > _SECTIONS_NAMED)
        raise ConfigError(f"The tree has no section {name!r}. It has {listed}.")

    def _others(self) -> Iterator[pl.DataFrame]:
        """Yield the URLs that are left once those of the sitemaps have been looked up."""
        if self._only == "unlisted":
            self._crawls.prepare()
            deque(self._survey.map_pages(self._crawls.reached), 0)
            found = self._crawls.unlisted()
        else:
            deque(self._survey.map_pages(self._visits.of), 0)
            found = (rows["url"] for rows in self._visits.with_urls(self._visits.outside()))
        return (pl.DataFrame([keys(urls), urls.alias("loc")]) for urls in found)

    def _rows(self, pages: pl.DataFrame) -> pl.DataFrame:
        if self._sections:
            pages = pages.filter(pl.col("section").is_in(self._sections))
        pages = pages.hstack(self._statuses.of(pages["key"]))
        if self._wanted:
            pages = pages.filter(pl.col("status").is_in(self._wanted))
        rows = pages.hstack(self._columns.of(pages))
        if self._crawls.crawls:
            rows = rows.with_columns(self._crawls.on_crawled_hosts(pages, rows["reached"]))
        if self._visits:
            rows = rows.hstack(self._visits.of(pages))
        rows = conform(rows, self.schema)
        rows = rows.with_columns(pl.col("canonical").fill_null(pl.col("declared_canonical")))
        return rows.filter(_FILTERS[self._only]) if self._only in _FILTERS else rows
