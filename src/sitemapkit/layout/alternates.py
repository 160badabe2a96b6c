"""Completes hreflang over the whole set of pages, in flat memory.

Entries enter the ledger with the links that they came with. Hashes then show which pages disagree
with one that they link to, and only those are read again and revised.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import polars as pl

from sitemapkit.core.faults import Breach, Faults, breaches
from sitemapkit.core.findings import Rule
from sitemapkit.core.parallel import ordered_map
from sitemapkit.core.spill import Buckets, numbers
from sitemapkit.layout import link_lists, revisions
from sitemapkit.layout.ledger import Ledger, Page, keys
from sitemapkit.layout.link_lists import CODE
from sitemapkit.layout.revisions import ByPage, Revision
from sitemapkit.render import entries, extensions

TARGET_LEFT_OUT = Rule(
    "hreflang_target_left_out",
    "warning",
    "An alternate is a URL of this site that was excluded or rejected, so the link was not written",
    "Nothing need be done, unless that URL ought to be listed.",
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

    edges: pl.DataFrame | None = None
    members: pl.DataFrame | None = None
    """The `key`, `group`, `hreflang` and `href` of each page that has a group."""
    gone: pl.Series | None = None
    """The keys of this site's URLs that were left out."""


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
        self._edges = Buckets(ledger.spill, _EDGES)
        self._members = Buckets(ledger.spill, _MEMBERS)
        self._gone = Buckets(ledger.spill, pl.Schema({"key": pl.UInt64}))
        self._has_groups = self._has_gone = False
        self.in_use = False

    def add(self, notes: Notes, first_row: int) -> None:
        """Take the notes of a batch whose rows in the ledger start at `first_row`."""
        if notes.edges is not None and notes.edges.height:
            self._edges.add(notes.edges.with_columns(pl.col("row") + first_row))
            self.in_use = True
        if notes.members is not None and notes.members.height:
            self._members.add(notes.members)
            self._has_groups = True
        if notes.gone is not None and len(notes.gone):
            self._gone.add(notes.gone.to_frame())
            self._has_gone = True

    def read_back(self, pages: Iterable[Page]) -> None:
        """Take the links of entries that reached the ledger as XML."""

        def read(item: tuple[pl.Series, int]) -> tuple[Notes, int]:
            found = _Entries.of(item[0])
            return Notes(link_lists.edges(found.links, keys(found.locs))), item[1]

        def slices() -> Iterator[tuple[pl.Series, int]]:
            for page in pages:
                xml = page.xml.get(pl.int_range(page.height, dtype=pl.UInt32, eager=True))
                for first in range(0, page.height, revisions.ENTRIES_AT_ONCE):
                    yield xml.slice(first, revisions.ENTRIES_AT_ONCE), page.start + first

        for notes, start in ordered_map(read, slices()):
            self.add(notes, start)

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

    def _buckets(self, *tables: Buckets) -> Iterator[list[pl.DataFrame]]:
        """Yield each bucket of the ledger's `key` and `target` row, then that of each table."""
        live = revisions.is_live(self._ledger)

        def get(number: int) -> list[pl.DataFrame]:
            found = [table.get(number) for table in (self._ledger.hashes, *tables)]
            found = [f.filter(live.gather(f["row"])) if "row" in f.columns else f for f in found]
            return [found[0].select("key", target="row"), *found[1:]]

        return ordered_map(get, numbers(self._ledger.hashes, *tables))

    def _group_offers(self) -> ByPage:
        groups = Buckets(self._ledger.spill, _PLACED_MEMBERS)
        for pages, members in self._buckets(self._members):
            found = members.join(pages, "key", "left", maintain_order="left")
            groups.add(found.with_columns(key=pl.col("group").hash(), link="key", row="target"))

        def spread(number: int) -> tuple[pl.DataFrame, list[Breach]]:
            members = groups.get(number).with_columns(CODE)
            disputed = (pl.col("link").min() != pl.col("link").max()).over("group", "code")
            faulty = members.filter(disputed).with_columns(line=None).sort("group", "code", "href")
            value = pl.format("{} {} {}", "group", "hreflang", "href")
            members = members.filter(~disputed).unique(["group", "hreflang", "href"])
            takers = members.select("group", "row", giver="key").drop_nulls().unique()
            offers = takers.join(members.drop("row"), "group")
            return offers, breaches(GROUP_CONFLICT, "group", faulty, value)

        offers = ByPage(self._ledger, _OFFERS)
        for found, faults in ordered_map(spread, numbers(groups)):
            offers.add(found)
            self._faults.add(*faults)
        return offers

    def _dead_links(self) -> ByPage:
        dead = ByPage(self._ledger, {"link": pl.UInt64})
        for pages, edges, gone in self._buckets(self._edges, self._gone):
            found = edges.join(gone.join(pages, "key", "anti"), "key", "semi")
            dead.add(found.select("row", link="key"))
        return dead

    def _disagreements(self) -> tuple[ByPage, Buckets, bool]:
        """Offer each page's list to the pages on it that have another.

        Also return those pairs of pages, and whether any page does not list itself.
        """
        ledger, lacking = self._ledger, False
        offers, givers = ByPage(ledger, _OFFERS), ByPage(ledger, {"target": pl.UInt32})
        pairs = Buckets(ledger.spill, _PAIRS)
        row, target = pl.col("row"), pl.col("target")
        for pages, edges in self._buckets(self._edges):
            own = edges.filter("is_self").select("key", own="signature").unique("key")
            odd = edges.filter(~pl.col("is_self")).join(pages.join(own, "key", "left"), "key")
            odd = odd.filter(pl.col("lacks_self") | pl.col("signature").ne_missing(pl.col("own")))
            pairs.add(odd.with_columns(link="key", key=row.hash() ^ target.hash()))
            lists = odd.sort("row").unique(["target", "signature"], keep="first")
            givers.add(lists.filter(pl.len().over("target") <= _MOST_LISTS))
            alone = edges.filter("lacks_self").select("row")
            offers.add(alone.with_columns(pl.lit(None, t).alias(n) for n, t in _OFFERS.items()))
            lacking |= bool(alone.height)

        def read(item: tuple[Page, pl.Series, pl.DataFrame]) -> pl.DataFrame:
            page, places, takers = item
            found = takers.join(_Entries.of(page.xml.get(places)).links, "entry")
            giver = (places + page.start).cast(pl.UInt64).gather(found["entry"])
            return found.select("hreflang", "href", row="target", link="key", giver=giver)

        for found in ordered_map(read, givers):
            offers.add(found)
        return offers, pairs, lacking

    def _unreturned(self, pairs: Buckets) -> ByPage:
        """An x-default may be one page for the whole site, so it need not link back."""
        lost = ByPage(self._ledger, {"link": pl.UInt64})
        for found in map(pairs.get, numbers(pairs)):
            back = found.select(row="target", target="row")
            lost.add(found.filter(~pl.col("is_default")).join(back, ["row", "target"], "anti"))
        return lost

    def _lacking_self(self) -> ByPage:
        rows = ByPage(self._ledger, {})
        for _, edges in self._buckets(self._edges):
            rows.add(edges.filter("lacks_self"))
        return rows

    def _accept(self, found: _Entries, offers: pl.DataFrame) -> tuple[pl.DataFrame, list[Breach]]:
        links = link_lists.with_offers(found.links, offers.drop_nulls().rename({"link": "key"}))
        links = link_lists.with_self_by_folder(links, found.locs, keys(found.locs), self._base)
        return link_lists.with_default(links, self._x_default), []

    def _revise(self, facts: ByPage, change: _Change) -> int:
        """Apply a change that only adds links, or only drops them. Count the entries changed."""

        def work(
            item: tuple[Page, pl.Series, pl.DataFrame],
        ) -> tuple[Revision, pl.DataFrame, list[Breach]]:
            page, places, own = item
            found = _Entries.of(page.xml.get(places))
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
            return made, link_lists.edges(links, made.draft.hashes["key"]), faults

        def revised() -> Iterator[Revision]:
            for made, edges, faults in ordered_map(work, facts):
                self.add(Notes(edges), self._ledger.height)
                self._faults.add(*faults)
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
