"""Every entry of a run, kept on disk in pages. Rows are numbered from 0 across pages."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from sitemapkit.build.ledger.texts import Texts
from sitemapkit.core import urltext
from sitemapkit.core.errors import SourceError
from sitemapkit.core.spill import Buckets, Parcel, Spill, Ticket
from sitemapkit.sections.labels import Census

MAX_ROWS = 2**32 - 1


def keys(locs: pl.Series, repaired: bool = False) -> pl.Series:
    """Hash URLs. The hash is Polars' own, so it is good for one run only and is never stored."""
    return urltext.identity(locs, repaired).hash().alias("key")


def sizes(xml: pl.Series) -> pl.Series:
    """Return the bytes that each entry takes in a file, its line break included."""
    return (xml.str.len_bytes() + 1).alias("size")


@dataclass(frozen=True)
class Draft:
    """A page that has been stored but has no row numbers yet."""

    xml: Texts
    facts: Ticket
    hashes: Parcel
    counts: Parcel


@dataclass(frozen=True)
class Page:
    """`xml` holds the entries; `facts` their `label`, `size`, whether they are `news`, and
    whether the label is `from_column`, which outranks a rule and a file's name.
    """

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
        self._live = pl.Series(dtype=pl.Boolean)

    def draft(
        self,
        locs: pl.Series,
        xml: pl.Series,
        labels: pl.Series,
        news: pl.Series | None = None,
        from_column: pl.Series | bool = False,
        repaired: bool = False,
    ) -> Draft:
        """Do the heavy part of adding a batch. Any thread may call it."""
        facts = pl.DataFrame([labels.alias("label"), sizes(xml)])
        facts = facts.with_columns(news=False if news is None else news, from_column=from_column)
        hashes = [keys(locs, repaired), *([xml.hash().alias("content")] if self._compare else [])]
        counts = Census.count(labels)
        return Draft(
            Texts(self.spill, xml),
            self.spill.put(facts, pack=counts.height < 1000),
            self.spill.parcel(pl.DataFrame(hashes)),
            self.spill.parcel(counts),
        )

    def add(self, draft: Draft) -> None:
        """Give a draft the next row numbers."""
        if not (height := draft.hashes.height):
            return
        if self.height + height > MAX_ROWS:
            raise SourceError(f"One run takes at most {MAX_ROWS:,} rows. Build the site in parts.")
        self.pages.append(Page(self.height, height, draft.xml, draft.facts))
        rows = pl.int_range(self.height, self.height + height, dtype=pl.UInt32)
        self.hashes.add(draft.hashes, rows.alias("row"))
        self.census.add(draft.counts)
        self.height += height

    def drop(self, rows: pl.Series) -> None:
        """Keep rows from being written."""
        if len(rows):
            self._live = self._live_up_to(0, self.height).rechunk().scatter(rows, False)

    def contains(self, urls: pl.Series) -> pl.Series:
        """Tell which of a few URLs have a row. It reads every hash."""
        wanted = keys(urls)
        found = (each["key"].filter(each["key"].is_in(wanted.implode())) for each in self.hashes)
        return wanted.is_in(pl.concat(found).implode())

    def count_dropped(self, before: int) -> int:
        """Count the dropped rows among the first."""
        return int((~self._live.head(before)).sum())

    def is_live(self, page: Page) -> pl.Series:
        """Tell which of a page's rows are to be written."""
        return self._live_up_to(page.start, page.height)

    def live(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return those whose `row` is to be written."""
        if self._live.is_empty():
            return rows
        return rows.filter(self._live.gather(rows["row"], null_on_oob=True).fill_null(True))

    def pages_with(self, rows: pl.Series) -> Iterator[tuple[Page, pl.Series]]:
        """Yield each page that has some of the sorted rows, with their places on it."""
        first, last = (rows[0], rows[-1]) if len(rows) else (0, -1)
        near = [
            page for page in self.pages if first < page.start + page.height and page.start <= last
        ]
        return ((page, places) for page in near if len(places := page.own(rows)))

    def _live_up_to(self, start: int, height: int) -> pl.Series:
        """`_live` ends where the ledger did when a row was last dropped."""
        known = self._live.slice(start, height)
        return known.extend_constant(True, height - len(known))
