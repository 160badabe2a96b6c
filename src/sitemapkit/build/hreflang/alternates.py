"""Completes hreflang over the whole set of pages, in flat memory.

Entries enter the ledger with the links that they came with. Hashes then show which pages disagree
with one that they link to, and only those are read again and revised.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import polars as pl

from sitemapkit.build.hreflang import link_lists
from sitemapkit.build.hreflang.link_lists import CODE
from sitemapkit.build.ledger import revisions
from sitemapkit.build.ledger.by_page import ByPage
from sitemapkit.build.ledger.ledger import Ledger, Page, keys
from sitemapkit.build.ledger.revisions import ENTRIES_AT_ONCE, Revision
from sitemapkit.build.xml import entries, extensions
from sitemapkit.core.faults import Breach, Faults, Summary, breaches
from sitemapkit.core.findings import Rule
from sitemapkit.core.parallel import Result
from sitemapkit.core.spill import Buckets, Parcel, numbers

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
_MOST_LISTS = 500  # a page with more is a fallback for the whole site, and no one's translation
_TEXT = {"hreflang": pl.String, "href": pl.String}
_FLAGS = dict.fromkeys(("is_self", "lacks_self", "is_default"), pl.Boolean)
_EDGES = pl.Schema({"key": pl.UInt64, "row": pl.UInt32, "signature": pl.UInt64, **_FLAGS})
_MEMBERS = pl.Schema({"key": pl.UInt64, "group": pl.String, **_TEXT})
_PLACED_MEMBERS = pl.Schema([*_MEMBERS.items(), ("link", pl.UInt64), ("row", pl.UInt32)])
_PAIRS = pl.Schema(
    {
        "key": pl.UInt64,
        "row": pl.UInt32,
        "target": pl.UInt32,
        "link": pl.UInt64,
        "is_default": pl.Boolean,
    }
)
_OFFERS = {"giver": pl.UInt64, "link": pl.UInt64, **_TEXT}


@dataclass(frozen=True)
class Notes:
    """What `Alternates` keeps of a batch."""

    edges: Parcel | None = None
    members: Parcel | None = None
    """The `key`, `group`, `hreflang` and `href` of each page that has a group."""
    gone: Parcel | None = None
    """The `key` of each URL that was left out."""


@dataclass(frozen=True)
class _Entries:
    """Some entries of one page, read back from the ledger."""

    xml: pl.Series
    locs: pl.Series
    links: pl.DataFrame

    @classmethod
    def of(cls, xml: pl.Series) -> "_Entries":
        links = extensions.links_of(xml)
        return cls(xml, entries.loc_of(xml), links.with_columns(keys(links["href"])))

    def breaches(self, rule: Rule, links: pl.DataFrame) -> list[Breach]:
        places = links.select(
            file=self.locs.gather(links["entry"]),
            line=pl.lit(None, pl.Int64),
            value=pl.format("{} {}", "hreflang", "href"),
        )
        return [Breach(rule, places)] if links.height else []


_Change = Callable[[_Entries, pl.DataFrame], tuple[pl.DataFrame, list[Breach]]]


class Alternates:
    """Give it the `Notes` of each batch, and call `complete` once duplicates are dropped."""

    def __init__(self, ledger: Ledger, faults: Faults, base: str, x_default: str | None) -> None:
        self._ledger, self._faults, self._base, self._x_default = ledger, faults, base, x_default
        self._spill = ledger.spill
        self._edges = Buckets(ledger.spill, _EDGES)
        self._members = Buckets(ledger.spill, _MEMBERS)
        self._gone = Buckets(ledger.spill, pl.Schema({"key": pl.UInt64}))
        self._has_groups = self._has_gone = False
        self.in_use = False
        self.editable: Callable[[pl.Series], pl.Series] = pl.Series.clone

    def add(self, notes: Notes, first_row: int) -> None:
        """Take the notes of a batch whose rows in the ledger start at `first_row`."""
        if notes.edges is not None and notes.edges.height:
            self._edges.add(notes.edges, pl.col("row") + first_row)
            self.in_use = True
        if notes.members is not None and notes.members.height:
            self._members.add(notes.members)
            self._has_groups = True
        if notes.gone is not None and notes.gone.height:
            self._gone.add(notes.gone)
            self._has_gone = True

    def read_back(self, pages: Iterable[Page]) -> None:
        """Take the links of entries that reached the ledger as XML."""

        def read(page: Page) -> list[tuple[Parcel, int]]:
            xml, edges = page.xml.get(pl.int_range(page.height, dtype=pl.UInt32, eager=True)), []
            for first in range(0, page.height, ENTRIES_AT_ONCE):
                found = _Entries.of(self.editable(xml.slice(first, ENTRIES_AT_ONCE)))
                own = link_lists.edges(found.links, keys(found.locs))
                edges.append((self._spill.parcel(own), page.start + first))
            return edges

        for edges, start in chain.from_iterable(self._spill.map(read, pages)):
            self.add(Notes(edges), start)

    def complete(self) -> None:
        """Link each group, drop the links that lead nowhere, and add self and return links."""
        if self._has_groups:
            self._revise(self._group_offers(), self._accept)
        if not self.in_use:
            return
        if self._has_gone:
            self._revise(self._dead_links(), _cutting(TARGET_LEFT_OUT))
        for round in range(_ROUNDS + 1):
            offers, pairs, lacking = self._disagreements()
            if round == _ROUNDS or not self._revise(offers, self._accept):
                break
        self._revise(self._unreturned(pairs), _cutting(UNRETURNED))
        if lacking:
            self._revise(self._lacking_self(), _report_self_unknown)

    def _by_bucket(self, work: Callable[..., Result], *tables: Buckets) -> Iterator[Result]:
        """Give `work` each bucket of the ledger's `key` and `target` row, and of each table."""
        ledger = self._ledger

        def get(number: int) -> Result:
            found = [table.get(number) for table in (ledger.hashes, *tables)]
            found = [ledger.live(each) if "row" in each.columns else each for each in found]
            return work(found[0].select("key", target="row"), *found[1:])

        return self._spill.map(get, numbers(ledger.hashes, *tables))

    def _by_page(self, found: Iterable[Parcel], **columns: type[pl.DataType]) -> ByPage:
        facts = ByPage(self._ledger, columns)
        for each in found:
            facts.add(each)
        return facts

    def _group_offers(self) -> ByPage:
        def place(pages: pl.DataFrame, members: pl.DataFrame) -> Parcel:
            found = members.join(pages, "key", "left", maintain_order="left")
            found = found.with_columns(key=pl.col("group").hash(), link="key", row="target")
            return self._spill.parcel(found)

        groups = Buckets(self._spill, _PLACED_MEMBERS)
        for found in self._by_bucket(place, self._members):
            groups.add(found)

        def spread(number: int) -> tuple[Parcel, list[Summary]]:
            members = groups.get(number).with_columns(CODE)
            disputed = (pl.col("link").min() != pl.col("link").max()).over("group", "code")
            faulty = members.filter(disputed).with_columns(line=None).sort("group", "code", "href")
            value = pl.format("{} {} {}", "group", "hreflang", "href")
            members = members.filter(~disputed).unique(["group", "hreflang", "href"])
            takers = members.select("group", "row", giver="key").drop_nulls().unique()
            offers = takers.join(members.drop("row"), "group").select("row", *_OFFERS)
            faults = breaches(GROUP_CONFLICT, "group", faulty, value)
            return self._spill.parcel(offers), list(map(self._faults.summary, faults))

        offers = ByPage(self._ledger, _OFFERS)
        for found, faults in self._spill.map(spread, numbers(groups)):
            offers.add(found)
            self._faults.merge(faults)
        return offers

    def _dead_links(self) -> ByPage:
        def find(pages: pl.DataFrame, edges: pl.DataFrame, gone: pl.DataFrame) -> Parcel:
            found = edges.join(gone.join(pages, "key", "anti"), "key", "semi")
            return self._spill.parcel(found.select("row", link="key"))

        return self._by_page(self._by_bucket(find, self._edges, self._gone), link=pl.UInt64)

    def _disagreements(self) -> tuple[ByPage, Buckets, bool]:
        """Offer each page's list to the pages on it that have another.

        Also return those pairs of pages, and whether any page does not list itself.
        """
        row, target, parcel = pl.col("row"), pl.col("target"), self._spill.parcel

        def compare(pages: pl.DataFrame, edges: pl.DataFrame) -> tuple[Parcel, Parcel, Parcel]:
            own = edges.filter("is_self").select("key", own="signature").unique("key")
            odd = edges.filter(~pl.col("is_self")).join(pages.join(own, "key", "left"), "key")
            odd = odd.filter(pl.col("lacks_self") | pl.col("signature").ne_missing(pl.col("own")))
            lists = odd.sort("row").unique(["target", "signature"], keep="first")
            nothing = (pl.lit(None, dtype).alias(name) for name, dtype in _OFFERS.items())
            return (
                parcel(odd.with_columns(link="key", key=row.hash() ^ target.hash())),
                parcel(lists.filter(pl.len().over("target") <= _MOST_LISTS)),
                parcel(edges.filter("lacks_self").select("row").with_columns(nothing)),
            )

        offers, givers = ByPage(self._ledger, _OFFERS), ByPage(self._ledger, {"target": pl.UInt32})
        pairs, lacking = Buckets(self._spill, _PAIRS), False
        for odd, lists, alone in self._by_bucket(compare, self._edges):
            pairs.add(odd)
            givers.add(lists)
            offers.add(alone)
            lacking |= bool(alone.height)

        def read(page: Page, places: pl.Series, takers: pl.DataFrame) -> Parcel:
            found = takers.join(_Entries.of(self.editable(page.xml.get(places))).links, "entry")
            giver = (places + page.start).cast(pl.UInt64).gather(found["entry"])
            return parcel(found.select("hreflang", "href", row="target", link="key", giver=giver))

        for found in givers.map(read, ENTRIES_AT_ONCE):
            offers.add(found)
        return offers, pairs, lacking

    def _unreturned(self, pairs: Buckets) -> ByPage:
        """An x-default may be one page for the whole site, so it need not link back."""

        def find(number: int) -> Parcel:
            found = pairs.get(number)
            back = found.select(row="target", target="row")
            lost = found.filter(~pl.col("is_default")).join(back, ["row", "target"], "anti")
            return self._spill.parcel(lost)

        return self._by_page(self._spill.map(find, numbers(pairs)), link=pl.UInt64)

    def _lacking_self(self) -> ByPage:
        def find(_: pl.DataFrame, edges: pl.DataFrame) -> Parcel:
            return self._spill.parcel(edges.filter("lacks_self").select("row"))

        return self._by_page(self._by_bucket(find, self._edges))

    def _accept(self, found: _Entries, offers: pl.DataFrame) -> tuple[pl.DataFrame, list[Breach]]:
        links = link_lists.with_offers(found.links, offers.drop_nulls().rename({"link": "key"}))
        links = link_lists.with_self_by_folder(links, found.locs, keys(found.locs), self._base)
        return link_lists.with_default(links, self._x_default), []

    def _revise(self, facts: ByPage, change: _Change) -> int:
        """Apply a change that only adds links, or only drops them. Count the entries changed."""

        def work(
            page: Page, places: pl.Series, own: pl.DataFrame
        ) -> tuple[Revision, Parcel, list[Summary]]:
            found = _Entries.of(self.editable(page.xml.get(places)))
            links, faults = change(found, own)
            xml = extensions.with_links(found.xml, links)
            changed = xml.str.len_bytes() != found.xml.str.len_bytes()
            ranks = changed.cum_sum() - 1
            links = links.filter(changed.gather(links["entry"]))
            links = links.with_columns(entry=ranks.gather(links["entry"]))
            xml, locs = xml.filter(changed), found.locs.filter(changed)
            made = revisions.revision(
                self._ledger, page, places.filter(changed), locs, xml, entries.has_news(xml)
            )
            edges = self._spill.parcel(link_lists.edges(links, keys(locs)))
            return made, edges, list(map(self._faults.summary, faults))

        def revised() -> Iterator[Revision]:
            for made, edges, faults in facts.map(work, ENTRIES_AT_ONCE):
                self.add(Notes(edges), self._ledger.height)
                self._faults.merge(faults)
                yield made

        return revisions.apply(self._ledger, revised())


def _cutting(rule: Rule) -> _Change:
    def cut(found: _Entries, unwanted: pl.DataFrame) -> tuple[pl.DataFrame, list[Breach]]:
        unwanted = unwanted.select("entry", key="link", cut=True).unique()
        links = found.links.join(unwanted, ["entry", "key"], "left", maintain_order="left")
        kept = links.filter(pl.col("cut").is_null()).drop("cut")
        return kept, found.breaches(rule, links.drop_nulls("cut"))

    return cut


def _report_self_unknown(found: _Entries, _: pl.DataFrame) -> tuple[pl.DataFrame, list[Breach]]:
    first = found.links.filter(pl.col("entry").is_first_distinct())
    return found.links, found.breaches(SELF_UNKNOWN, first)
