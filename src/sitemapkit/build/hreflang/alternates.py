"""Completes hreflang over the whole site, without holding it in memory.

Entries are stored with the links that they came with. Hashes then show which pages disagree
with one that they link to, and only those are read again and revised.
"""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

import polars as pl

from sitemapkit.build.hreflang import link_lists
from sitemapkit.build.hreflang.link_lists import CODE
from sitemapkit.build.new_tree import NewTree
from sitemapkit.build.store import revisions
from sitemapkit.build.store.by_segment import BySegment
from sitemapkit.build.store.entry_store import Segment, keys
from sitemapkit.build.store.revisions import ENTRIES_AT_ONCE, Revision
from sitemapkit.build.xml import entries, extensions
from sitemapkit.core.faults import Breach, Summary, breaches
from sitemapkit.core.findings import Rule
from sitemapkit.core.parallel import Result
from sitemapkit.core.spill import Buckets, Spill, numbers

TARGET_LEFT_OUT = Rule(
    "hreflang_target_left_out",
    "warning",
    "An alternate was excluded or rejected, so the link was not written",
    "Nothing need be done if that URL is private or gone. A translation on another host or in "
    "another folder needs no [[exclude]] rule: without one it is linked, but not listed.",
)
GROUP_CONFLICT = Rule(
    "hreflang_group_conflict",
    "error",
    "A group has several pages in one language, so they were not linked",
    "A group is one page and its translations: give each its own key, across all sources. If the "
    "column means something else, pass --column group=",
)
UNRETURNED = Rule(
    "hreflang_unreturnable",
    "error",
    "An alternate cannot link back, so the link was not written",
    "Either the page does not give its own language (list it among its alternates, or add a "
    "language column), or the alternate has another page for that language.",
)
SELF_UNKNOWN = Rule(
    "hreflang_self_unknown",
    "warning",
    "A page has alternates, but nothing tells its own language, so it does not list itself",
    "List the page among its own alternates, or add a language column.",
)


_ROUNDS = 8  # each at least doubles how far a list has spread
_MAX_LISTS = 500  # a page with more is a fallback for the whole site, not a translation
_TEXT = {"hreflang": pl.String, "href": pl.String}
_FLAGS = dict.fromkeys(("is_self", "lacks_self", "is_default"), pl.Boolean)
_KEYS = pl.Schema({"key": pl.UInt64})
_EDGES = pl.Schema({"key": pl.UInt64, "row": pl.UInt32, "signature": pl.UInt64, **_FLAGS})
_MEMBERS = pl.Schema({"key": pl.UInt64, "group": pl.String, **_TEXT})
_PLACED_MEMBERS = pl.Schema([*_MEMBERS.items(), ("link", pl.UInt64), ("row", pl.UInt32)])
_PAIRS = pl.Schema([*_EDGES.items(), ("target", pl.UInt32), ("link", pl.UInt64)])
_OFFERS = {"source": pl.UInt64, "link": pl.UInt64, **_TEXT}


class Notes(NamedTuple):
    """What completing hreflang needs to know of a chunk of rows."""

    edges: pl.DataFrame = _EDGES.to_frame()
    members: pl.DataFrame = _MEMBERS.to_frame()
    """The `key`, `group`, `hreflang` and `href` of each page that has a group."""
    gone: pl.DataFrame = _KEYS.to_frame()
    """The `key` of each URL that was left out."""


class SiteLinks:
    """The `Notes` of every chunk."""

    def __init__(self, spill: Spill) -> None:
        self.edges, self.members = Buckets(spill, _EDGES), Buckets(spill, _MEMBERS)
        self.gone = Buckets(spill, _KEYS)

    def add(self, notes: Notes, first_row: int) -> None:
        """Take the notes of a chunk whose rows in the store start at `first_row`."""
        self.edges.add(notes.edges, pl.col("row") + first_row)
        self.members.add(notes.members)
        self.gone.add(notes.gone)


class _Entries(NamedTuple):
    """Some entries, read back from the store."""

    xml: pl.Series
    locs: pl.Series
    keys: pl.Series
    links: pl.DataFrame

    def breaches(self, rule: Rule, links: pl.DataFrame) -> list[Breach]:
        places = links.select(
            file=self.locs.gather(links["entry"]),
            line=pl.lit(None, pl.Int64),
            value=pl.format("{} {}", "hreflang", "href"),
        )
        return [Breach(rule, places)] if links.height else []


_Change = Callable[[_Entries, pl.DataFrame], tuple[pl.DataFrame, list[Breach]]]


class Alternates:
    """Completes the links of a tree whose duplicates have been merged."""

    def __init__(self, new: NewTree, links: SiteLinks, base: str, x_default: str | None) -> None:
        self.store, self.markup, self.faults = new.store, new.markup, new.faults
        self.links, self.base, self.x_default = links, base, x_default
        self._first_unnoted_row = new.accepted

    def complete(self) -> None:
        """Link each group, drop the links that lead nowhere, and add self and return links."""
        if "xhtml" not in self.markup.namespaces:
            return
        unnoted = [each for each in self.store.segments if each.start >= self._first_unnoted_row]
        for edges, start in chain.from_iterable(self.store.spill.map(self._edges, unnoted)):
            self.links.add(Notes(edges), start)
        if self.links.members.height:
            self._revise(self._group_offers(), self._accept)
        if self.links.gone.height:
            self._revise(self._dead_links(), _dropping(TARGET_LEFT_OUT))
        for round in range(_ROUNDS + 1):
            offers, pairs, lacking = self._disagreements()
            if round == _ROUNDS or not self._revise(offers, self._accept):
                break
        self._revise(self._unreturned(pairs), _dropping(UNRETURNED))
        self._revise(BySegment(self.store, lacking), _report_self_unknown)

    def _read(self, xml: pl.Series) -> _Entries:
        xml = self.markup.editable(xml)
        links = extensions.links_of(xml)
        locs, repaired = entries.loc_of(xml), self.markup.all_ours
        links = links.with_columns(keys(links["href"], repaired))
        return _Entries(xml, locs, keys(locs, repaired), links)

    def _edges(self, segment: Segment) -> list[tuple[pl.DataFrame, int]]:
        xml, edges = segment.xml.get(pl.int_range(segment.height, dtype=pl.UInt32, eager=True)), []
        for first in range(0, segment.height, ENTRIES_AT_ONCE):
            found = self._read(xml.slice(first, ENTRIES_AT_ONCE))
            edges.append((link_lists.edges(found.links, found.keys), segment.start + first))
        return edges

    def _by_bucket(self, work: Callable[..., Result], *tables: Buckets) -> Iterator[Result]:
        """Give `work` each bucket of the store's `key` and `target` row, and of each table."""
        store = self.store

        def get(number: int) -> Result:
            found = [table.get(number) for table in (store.hashes, *tables)]
            found = [store.live(each) if "row" in each.columns else each for each in found]
            return work(found[0].select("key", target="row"), *found[1:])

        return self.store.spill.map(get, numbers(store.hashes, *tables))

    def _group_offers(self) -> BySegment:
        def with_rows(pages: pl.DataFrame, members: pl.DataFrame) -> pl.DataFrame:
            found = members.join(pages, "key", "left", maintain_order="left")
            return found.with_columns(key=pl.col("group").hash(), link="key", row="target")

        groups = Buckets(self.store.spill, _PLACED_MEMBERS)
        for found in self._by_bucket(with_rows, self.links.members):
            groups.add(found)

        def spread(number: int) -> tuple[pl.DataFrame, list[Summary]]:
            members = groups.get(number).with_columns(CODE)
            disputed = (pl.col("link").min() != pl.col("link").max()).over("group", "code")
            faulty = members.filter(disputed).with_columns(line=None).sort("group", "code", "href")
            value = pl.format("{} {} {}", "group", "hreflang", "href")
            members = members.filter(~disputed).unique(["group", "hreflang", "href"])
            receivers = members.select("group", "row", source="key").drop_nulls().unique()
            offers = receivers.join(members.drop("row"), "group").select("row", *_OFFERS)
            faults = breaches(GROUP_CONFLICT, "group", faulty, value)
            return offers, list(map(self.faults.summary, faults))

        offers = BySegment(self.store, (), **_OFFERS)
        for found, faults in self.store.spill.map(spread, numbers(groups)):
            offers.add(found)
            self.faults.merge(faults)
        return offers

    def _dead_links(self) -> BySegment:
        def find(pages: pl.DataFrame, edges: pl.DataFrame, gone: pl.DataFrame) -> pl.DataFrame:
            found = edges.join(gone.join(pages, "key", "anti"), "key", "semi")
            return found.select("row", link="key")

        found = self._by_bucket(find, self.links.edges, self.links.gone)
        return BySegment(self.store, found, link=pl.UInt64)

    def _disagreements(self) -> tuple[BySegment, Buckets, list[pl.DataFrame]]:
        """Offer each page's list to the pages on it that have another.

        Also return those pairs of pages, and the rows of those that do not list themselves.
        """
        row, target = pl.col("row"), pl.col("target")

        def compare(pages: pl.DataFrame, edges: pl.DataFrame) -> tuple[pl.DataFrame, ...]:
            own = edges.filter("is_self").select("key", own="signature").unique("key")
            odd = edges.filter(~pl.col("is_self")).join(pages.join(own, "key", "left"), "key")
            odd = odd.filter(pl.col("lacks_self") | pl.col("signature").ne_missing(pl.col("own")))
            lists = odd.sort("row").unique(["target", "signature"], keep="first")
            nothing = (pl.lit(None, dtype).alias(name) for name, dtype in _OFFERS.items())
            return (
                odd.with_columns(link="key", key=row.hash() ^ target.hash()),
                lists.filter(pl.len().over("target") <= _MAX_LISTS),
                edges.filter("lacks_self").select("row").with_columns(nothing),
            )

        offers, senders = (
            BySegment(self.store, (), **_OFFERS),
            BySegment(self.store, target=pl.UInt32),
        )
        pairs, lacking = Buckets(self.store.spill, _PAIRS), []
        for odd, lists, alone in self._by_bucket(compare, self.links.edges):
            pairs.add(odd)
            senders.add(lists)
            offers.add(alone)
            lacking.append(alone)

        def read(segment: Segment, offsets: pl.Series, receivers: pl.DataFrame) -> pl.DataFrame:
            found = receivers.join(self._read(segment.xml.get(offsets)).links, "entry")
            source = (offsets + segment.start).cast(pl.UInt64).gather(found["entry"])
            return found.select("hreflang", "href", row="target", link="key", source=source)

        for found in senders.map(read, ENTRIES_AT_ONCE):
            offers.add(found)
        return offers, pairs, lacking

    def _unreturned(self, pairs: Buckets) -> BySegment:
        """An x-default may be one page for the whole site, so it need not link back."""

        def find(number: int) -> pl.DataFrame:
            found = pairs.get(number)
            back = found.select(row="target", target="row")
            return found.filter(~pl.col("is_default")).join(back, ["row", "target"], "anti")

        return BySegment(self.store, self.store.spill.map(find, numbers(pairs)), link=pl.UInt64)

    def _accept(self, found: _Entries, offers: pl.DataFrame) -> tuple[pl.DataFrame, list[Breach]]:
        links = link_lists.with_offers(found.links, offers.drop_nulls().rename({"link": "key"}))
        links = link_lists.with_self_by_folder(links, found.locs, found.keys, self.base)
        return link_lists.with_default(links, self.x_default), []

    def _revise(self, facts: BySegment, change: _Change) -> int:
        """Apply a change that only adds links, or only drops them. Count the entries changed."""

        def work(
            segment: Segment, offsets: pl.Series, own: pl.DataFrame
        ) -> tuple[Revision, pl.DataFrame, list[Summary]]:
            found = self._read(segment.xml.get(offsets))
            links, faults = change(found, own)
            xml = extensions.with_links(found.xml, links)
            changed = xml.str.len_bytes() != found.xml.str.len_bytes()
            ranks = changed.cum_sum() - 1
            links = links.filter(changed.gather(links["entry"]))
            links = links.with_columns(entry=ranks.gather(links["entry"]))
            xml = xml.filter(changed)
            made = revisions.revision(self.store, segment, offsets.filter(changed), xml)
            edges = link_lists.edges(links, found.keys.filter(changed))
            return made, edges, list(map(self.faults.summary, faults))

        def revised() -> Iterator[Revision]:
            for made, edges, faults in facts.map(work, ENTRIES_AT_ONCE):
                self.links.add(Notes(edges), self.store.height)
                self.faults.merge(faults)
                yield made

        return revisions.apply(self.store, revised())


def _dropping(rule: Rule) -> _Change:
    def cut(found: _Entries, unwanted: pl.DataFrame) -> tuple[pl.DataFrame, list[Breach]]:
        unwanted = unwanted.select("entry", key="link", cut=True).unique()
        links = found.links.join(unwanted, ["entry", "key"], "left", maintain_order="left")
        kept = links.filter(pl.col("cut").is_null()).drop("cut")
        return kept, found.breaches(rule, links.drop_nulls("cut"))

    return cut


def _report_self_unknown(found: _Entries, _: pl.DataFrame) -> tuple[pl.DataFrame, list[Breach]]:
    first = found.links.filter(pl.col("entry").is_first_distinct())
    return found.links, found.breaches(SELF_UNKNOWN, first)
