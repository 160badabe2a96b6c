"""Every entry of a run, kept on disk in pages. Rows are numbered from 0 across pages."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from sitemapkit.core import urltext
from sitemapkit.core.spill import Buckets, Spill, Ticket
from sitemapkit.layout.sections import Census
from sitemapkit.layout.texts import Texts


def keys(locs: pl.Series) -> pl.Series:
    """Hash URLs. The hash is Polars' own, so it is good for one run only and is never stored."""
    return urltext.identity(locs).hash().alias("key")


def sizes(xml: pl.Series) -> pl.Series:
    """Return the bytes that each entry takes in a file, its line break included."""
    return (xml.str.len_bytes() + 1).alias("size")


@dataclass(frozen=True)
class Draft:
    """A page that has been stored but has no row numbers yet."""

    xml: Texts
    facts: Ticket
    hashes: pl.DataFrame
    counts: pl.DataFrame


@dataclass(frozen=True)
class Page:
    """`xml` holds the entries; `facts` their `label`, `size` and whether they are `news`."""

    start: int
    height: int
    xml: Texts
    facts: Ticket

    def own(self, rows: pl.Series) -> pl.Series:
        """Return the places on this page of those of the sorted rows that lie on it."""
        first, last = rows.search_sorted(
            pl.Series([self.start, self.start + self.height], dtype=rows.dtype), "left"
        )
        return rows.slice(first, last - first) - self.start

    def mask(self, rows: pl.Series) -> pl.Series:
        """Tell which of this page's rows are among the sorted rows."""
        places = self.own(rows)
        mask = pl.repeat(False, self.height, eager=True)
        return mask.scatter(places, True) if len(places) else mask


class Ledger:
    """Takes entries in batches. With `compare`, it also hashes their content."""

    def __init__(self, spill: Spill, compare: bool) -> None:
        self.spill = spill
        self._compare = compare
        columns = {"key": pl.UInt64, "row": pl.UInt32} | ({"content": pl.UInt64} if compare else {})
        self.hashes = Buckets(spill, pl.Schema(columns))
        self.census = Census(spill)
        self.pages: list[Page] = []
        self.height = 0
        self.dropped = pl.Series("row", dtype=pl.UInt32)
        """The rows that are not to be written, sorted."""

    def draft(
        self, locs: pl.Series, xml: pl.Series, labels: pl.Series, news: pl.Series | None = None
    ) -> Draft:
        """Do the heavy part of adding a batch. Any thread may call it."""
        facts = pl.DataFrame([labels.alias("label"), sizes(xml)])
        facts = facts.with_columns(news=False if news is None else news)
        hashes = [keys(locs), xml.hash().alias("content")] if self._compare else [keys(locs)]
        counts = Census.count(labels)
        stored = Texts(self.spill, xml)
        return Draft(
            stored, self.spill.put(facts, pack=counts.height < 1000), pl.DataFrame(hashes), counts
        )

    def add(self, draft: Draft) -> None:
        """Give a draft the next row numbers."""
        if height := draft.hashes.height:
            self.pages.append(Page(self.height, height, draft.xml, draft.facts))
            self.hashes.add(draft.hashes.with_row_index("row", self.height))
            self.census.add(draft.counts)
            self.height += height

    def pages_with(self, rows: pl.Series) -> Iterator[tuple[Page, pl.Series]]:
        """Yield each page that has some of the sorted rows, with their places on it."""
        return ((page, places) for page in self.pages if len(places := page.own(rows)))
