"""The URLs that a run adds, changes or removes. The run itself knows them only by their hashes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from sitemapkit.build.ledger.ledger import Ledger, Page, keys
from sitemapkit.build.previous.foreign import Foreign
from sitemapkit.build.previous.matching import Matches
from sitemapkit.build.previous.published import Published
from sitemapkit.build.previous.readback import PublishedFile, parts
from sitemapkit.build.xml import documents, entries
from sitemapkit.core import mark
from sitemapkit.core.parallel import Item
from sitemapkit.core.spill import Buckets, Parcel, numbers
from sitemapkit.read.batch import Batch


@dataclass(frozen=True)
class Changes:
    """Read them before the old files are replaced. A URL that only moves is no change.

    `namespaces` is None if every entry is one that we rendered. `foreign` is the old tree, if that
    is not ours.
    """

    ledger: Ledger
    matches: Matches | None
    old_hashes: Buckets
    previous: Published
    namespaces: dict[str, str] | None
    foreign: Foreign | None

    @property
    def removed(self) -> int:
        """How many URLs leave."""
        return self.matches.removed.total() if self.matches else 0

    def __len__(self) -> int:
        return sum(self._fresh_by_page) + self.removed

    def urls(self, most: int) -> Iterator[pl.Series]:
        """Yield at most so many. Removals come first, since no sitemap tells of them."""
        if self.removed:
            yield from self._gone(most)
        yield from self._fresh(most - self.removed)

    @cached_property
    def _fresh_by_page(self) -> list[int]:
        ledger, matches = self.ledger, self.matches
        return list(ledger.spill.map(lambda p: len(_places(ledger, matches, p)), ledger.pages))

    def _gone(self, most: int) -> Iterator[pl.Series]:
        ledger, old, previous = self.ledger, self.old_hashes, self.previous
        spill, buckets = ledger.spill, numbers(ledger.hashes, old)
        share = most if self.removed <= most else most // len(buckets)

        def lost(number: int) -> pl.DataFrame:
            kept = ledger.live(ledger.hashes.get(number))
            found = old.get(number).join(kept, on="key", how="anti")
            return found.unique("key").sort("home").select("key", "home").head(share)

        def named(item: tuple[PublishedFile, pl.Series]) -> Parcel:
            urls = previous.entries(replace(item[0]))["loc"]  # reading makes notes on the file
            return spill.parcel(_among(urls, item[1]).to_frame())

        gone = pl.concat(spill.map(lost, buckets))
        if self.foreign:
            return (_among(urls, gone["key"]) for urls in self.foreign.urls())
        by_file = gone.sort("home").partition_by("home")
        return self._opened(named, [(previous.files[g["home"][0]], g["key"]) for g in by_file])

    def _fresh(self, most: int) -> Iterator[pl.Series]:
        ledger, matches, namespaces = self.ledger, self.matches, self.namespaces

        def named(item: tuple[Page, int]) -> Parcel:
            page, room = item
            xml = page.xml.get(_places(ledger, matches, page).head(room))
            urls = entries.loc_of(xml) if namespaces is None else _parsed(xml, namespaces)
            return ledger.spill.parcel(urls.to_frame())

        wanted = []
        for page, count in zip(ledger.pages, self._fresh_by_page, strict=True):
            if count and most > 0:
                wanted.append((page, most))
            most -= count
        return self._opened(named, wanted)

    def _opened(self, work: Callable[[Item], Parcel], items: list[Item]) -> Iterator[pl.Series]:
        spill = self.ledger.spill
        return (spill.get(parcel.ticket).to_series() for parcel in spill.map(work, items))


def _places(ledger: Ledger, matches: Matches | None, page: Page) -> pl.Series:
    """Return the places of a page's added and changed entries."""
    live = ledger.is_live(page)
    return (live & (matches.homes(page) % 2).ne_missing(1) if matches else live).arg_true()


def _among(urls: pl.Series, wanted: pl.Series) -> pl.Series:
    return urls.filter(keys(urls).is_in(wanted.implode()))


def _parsed(xml: pl.Series, namespaces: dict[str, str]) -> pl.Series:
    """Entries that were copied as they stood can be spelt in any way, so they need the reader."""
    header = documents.header(mark.Mark(mark.TOP_INDEX), namespaces)
    body = xml.str.join("\n").cast(pl.Binary).item()
    found = parts(header + body + documents.FOOTER, mark.TOP_INDEX)
    return pl.concat(Batch(*part).entries([])["loc"] for part in found)
