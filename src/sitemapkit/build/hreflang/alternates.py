"""Completes hreflang over the whole site, without holding it in memory.

Entries are stored with the links that they came with. Hashes then show which pages disagree
with one that they link to, and only those are read again and revised.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple, Self

import polars as pl

from sitemapkit.build.hreflang import link_lists, offers
from sitemapkit.build.hreflang.groups import MEMBERS, MEMBERSHIPS, group_offers
from sitemapkit.build.new_tree import NewTree
from sitemapkit.build.store import revisions
from sitemapkit.build.store.by_segment import Batch, BySegment, batches_of
from sitemapkit.build.store.entry_store import Segment, keys
from sitemapkit.build.store.revisions import Revision
from sitemapkit.build.xml import entries, extensions
from sitemapkit.build.xml.parts import Part, Parts
from sitemapkit.core.faults import Breach, Summary
from sitemapkit.core.findings import Rule
from sitemapkit.core.spill import Buckets, Spill, Ticket, numbers
from sitemapkit.rules.items import first_copies, once_each

TARGET_LEFT_OUT = Rule(
    "hreflang_target_left_out",
    "warning",
    "An alternate was excluded or rejected, so the link was not written",
    "Nothing need be done if that URL is private or gone. A translation on another host or in "
    "another folder needs no [[exclude]] rule: without one it is linked, but not listed.",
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
_KEYS = pl.Schema({"key": pl.UInt64})
_LISTS = pl.Schema(
    {"key": pl.UInt64, "row": pl.UInt32, "signature": pl.UInt64, "lacks_self": pl.Boolean}
)
_EDGES = pl.Schema([*_LISTS.items(), ("is_default", pl.Boolean)])
_SENDERS = pl.Schema({"row": pl.UInt32, "target": pl.UInt32, "signature": pl.UInt64})
_PAIRS = pl.Schema(
    {"key": pl.UInt64, "row": pl.UInt32, "target": pl.UInt32}
    | {"link": pl.UInt64, "is_default": pl.Boolean}
)


class Notes(NamedTuple):
    """What completing hreflang needs to know of a chunk of rows."""

    lists: pl.DataFrame = _LISTS.to_frame()
    """Each page that has links, by its own `key`."""
    edges: pl.DataFrame = _EDGES.to_frame()
    """Each link to another page, by that page's `key`."""
    members: pl.DataFrame = MEMBERS.to_frame()
    memberships: pl.DataFrame = MEMBERSHIPS.to_frame()
    gone: pl.DataFrame = _KEYS.to_frame()
    """The `key` of each URL that was left out."""

    def with_links(self, links: pl.DataFrame, own_keys: pl.Series) -> Self:
        """Note what `link_lists.as_numbers` returned."""
        lacks_self = link_lists.without_self(links, own_keys)
        own = own_keys.gather(links["entry"])
        links = links.with_columns(row="entry", lacks_self=lacks_self, own=own)
        lists = links.filter(pl.col("row").ne_missing(pl.col("row").shift()))
        return self._replace(
            lists=lists.with_columns(key="own").select(_LISTS.names()),
            edges=links.filter(pl.col("key") != pl.col("own")).select(_EDGES.names()),
        )

    def with_members(self, pages: pl.DataFrame) -> Self:
        """Note the `key`, `group`, `hreflang` and `href` of the pages that have a group."""
        members = pages.with_columns(key=pl.col("group").hash(), page="key")
        return self._replace(
            members=members.select(MEMBERS.names()),
            memberships=members.select(key="page", group="key"),
        )


class SiteLinks:
    """The `Notes` of every chunk."""

    def __init__(self, spill: Spill) -> None:
        self.lists, self.edges = Buckets(spill, _LISTS), Buckets(spill, _EDGES)
        self.members, self.memberships = Buckets(spill, MEMBERS), Buckets(spill, MEMBERSHIPS)
        self.gone = Buckets(spill, _KEYS)

    def add(self, notes: Notes, first_row: int) -> None:
        """Take the notes of a chunk whose rows in the store start at `first_row`."""
        self.lists.add(notes.lists, pl.col("row") + first_row)
        self.edges.add(notes.edges, pl.col("row") + first_row)
        self.members.add(notes.members)
        self.memberships.add(notes.memberships)
        self.gone.add(notes.gone)


class _Entries(NamedTuple):
    """Some entries, read back from the store."""

    xml: pl.Series
    locs: pl.Series
    keys: pl.Series

    def breaches(self, rule: Rule, links: pl.DataFrame) -> list[Breach]:
        places = links.select(
            file=self.locs.gather(links["entry"]),
            line=pl.lit(None, pl.Int64),
            value=pl.format("{} {}", "hreflang", "href"),
        )
        return [Breach(rule, places)] if links.height else []


class _Edited(NamedTuple):
    """The links of entries after a change: as `xml`, and as `link_lists.as_numbers` gives them."""

    xml: Part
    links: pl.DataFrame
    faults: list[Breach]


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
        store, links = self.store, self.links
        unnoted = [each for each in store.segments if each.start >= self._first_unnoted_row]
        for notes, start in chain.from_iterable(store.spill.map(self._notes, unnoted)):
            links.add(notes, start)
        if links.members.height:
            groups = group_offers(
                store, links.members, links.memberships, self.faults, self.x_default
            )
            self._revise(groups, self._accept)
        if links.gone.height:
            self._revise(self._dead_links(), partial(self._drop, TARGET_LEFT_OUT))
        for round in range(_ROUNDS + 1):
            senders, pairs, lacking = self._disagreements()
            if round == _ROUNDS or not self._revise(self._offers(senders, lacking), self._accept):
                break
        self._revise(self._unreturned(pairs), partial(self._drop, UNRETURNED))
        self.faults.merge(BySegment(store, lacking).map_batches(self._self_unknown))

    def _read(self, xml: pl.Series) -> _Entries:
        xml = self.markup.editable(xml)
        locs = entries.loc_of(xml)
        return _Entries(xml, locs, keys(locs, self.markup.all_ours))

    def _links_of(self, xml: pl.Series) -> pl.DataFrame:
        links = extensions.links_of(xml)
        keys_of = partial(keys, repaired=self.markup.all_ours)
        return links.with_columns(once_each(links["href"], keys_of))

    def _notes(self, segment: Segment) -> list[tuple[Notes, int]]:
        """Note the links of entries that did not come from the source, with their first row."""
        xml, notes = segment.xml.get(pl.int_range(segment.height, dtype=pl.UInt32, eager=True)), []
        for offsets in batches_of(xml.str.len_bytes()):
            found = self._read(xml[offsets])
            links = link_lists.as_numbers(self._links_of(found.xml))
            notes.append((Notes().with_links(links, found.keys), segment.start + offsets[0]))
        return notes

    def _pages(self, number: int) -> pl.DataFrame:
        """Return the `key` and the `target` row of the entries in a bucket."""
        return self.store.live(self.store.hashes.get(number)).select("key", target="row")

    def _edges(self, number: int) -> Iterator[pl.DataFrame]:
        """Yield a bucket's links in pieces, since every page may link to the same one."""
        return map(self.store.live, self.links.edges.pieces(number))

    def _dead_links(self) -> BySegment:
        store, links = self.store, self.links

        def find(number: int) -> list[Ticket]:
            gone = links.gone.get(number).join(self._pages(number), "key", "anti")
            found = (edges.join(gone, "key", "semi") for edges in self._edges(number))
            return [store.spill.put(each.select("row", link="key")) for each in found]

        found = store.spill.map(find, numbers(store.hashes, links.edges, links.gone))
        return BySegment(store, chain.from_iterable(found), link=pl.UInt64)

    def _disagreements(self) -> tuple[BySegment, Buckets, list[Ticket]]:
        """Find the links whose two ends have different lists.

        Return the pages that are to offer their list to a `target`, all such pairs of pages, and
        the rows of the pages that do not list themselves.
        """
        store, spill, links = self.store, self.store.spill, self.links
        row, target = pl.col("row"), pl.col("target")

        def compare(number: int) -> tuple[pl.DataFrame, list[Ticket], Ticket]:
            lists = store.live(links.lists.get(number))
            own = lists.filter(~pl.col("lacks_self")).select("key", own="signature").unique("key")
            pages = self._pages(number).join(own, "key", "left")
            senders, pairs = _SENDERS.to_frame(), []
            for edges in self._edges(number):
                odd = edges.join(pages, "key").filter(
                    pl.col("lacks_self") | pl.col("signature").ne_missing(pl.col("own"))
                )
                if odd.height:
                    senders = _first_senders(pl.concat([senders, odd.select(_SENDERS.names())]))
                    odd = odd.with_columns(link="key", key=row.hash() ^ target.hash())
                    pairs.append(spill.put(odd.select(_PAIRS.names())))
            senders = senders.filter(pl.len().over("target") <= _MAX_LISTS)
            return senders, pairs, spill.put(lists.filter("lacks_self").select("row"))

        senders, pairs, lacking = BySegment(store, target=pl.UInt32), Buckets(spill, _PAIRS), []
        buckets = numbers(store.hashes, links.lists, links.edges)
        for first, odd, alone in spill.map(compare, buckets):
            senders.add(first)
            lacking.append(alone)
            for each in odd:
                pairs.add(each)
        return senders, pairs, lacking

    def _offers(self, senders: BySegment, lacking: list[Ticket]) -> BySegment:
        """Offer each sender's list to its targets, and nothing to the `lacking`."""
        spill, offered = self.store.spill, BySegment(self.store, (), **offers.OFFERS)

        def of_sender(batch: Batch) -> pl.DataFrame:
            links = self._links_of(self.markup.editable(batch.xml))
            rows = batch.facts.group_by("entry", maintain_order=True).agg("target")["target"]
            return offered.addressed(offers.of_lists(links, rows, self.x_default))

        def of_nobody(rows: Ticket) -> pl.DataFrame:
            return offered.addressed(offers.empty(spill.get(rows)["row"]))

        for found in spill.map(of_nobody, [each for each in lacking if each.height]):
            offered.add(found)
        for found in senders.map_batches(of_sender):
            offered.add(found)
        return offered

    def _unreturned(self, pairs: Buckets) -> BySegment:
        """An x-default may be one page for the whole site, so it need not link back."""

        def find(number: int) -> pl.DataFrame:
            found = pairs.get(number)
            back = found.select(row="target", target="row")
            return found.filter(~pl.col("is_default")).join(back, ["row", "target"], "anti")

        return BySegment(self.store, self.store.spill.map(find, numbers(pairs)), link=pl.UInt64)

    def _accept(self, found: _Entries, offered: pl.DataFrame) -> _Edited:
        is_copied = offers.can_be_copied(offered, found.xml)
        copied, compared = offered.filter(is_copied), offered.filter(~is_copied)
        is_first, ranks = first_copies(copied["fact"])
        texts, links = copied["xml"].filter(is_first), offers.as_numbers(copied)
        picks = pl.zeros(len(found.xml), pl.UInt32, eager=True).scatter(copied["entry"], ranks)
        if compared.height:
            rows = compared["entry"].unique(maintain_order=True)
            few = _Entries(*(each.gather(rows) for each in found))
            merged = self._merged(few, compared.with_columns(pl.col("entry").rle_id()))
            part = extensions.render_part("alternates", merged, len(rows))
            picks.scatter(rows, part.picks + len(texts))
            texts = pl.concat([texts, part.texts])
            more = link_lists.as_numbers(merged).with_columns(entry=rows.gather(merged["entry"]))
            links = pl.concat([links, more])
        return _Edited(Part(texts, picks), links, [])

    def _merged(self, found: _Entries, offered: pl.DataFrame) -> pl.DataFrame:
        links = link_lists.with_offers(self._links_of(found.xml), offers.links_of(offered))
        links = link_lists.with_self_by_folder(links, found.locs, found.keys, self.base)
        return link_lists.with_default(links, self.x_default)

    def _drop(self, rule: Rule, found: _Entries, unwanted: pl.DataFrame) -> _Edited:
        unwanted = unwanted.select("entry", key="link", cut=True).unique()
        links = self._links_of(found.xml)
        links = links.join(unwanted, ["entry", "key"], "left", maintain_order="left")
        kept = links.filter(pl.col("cut").is_null())
        faults = found.breaches(rule, links.drop_nulls("cut"))
        xml = extensions.render_part("alternates", kept, len(found.xml))
        return _Edited(xml, link_lists.as_numbers(kept), faults)

    def _self_unknown(self, batch: Batch) -> Summary:
        found = self._read(batch.xml)
        first = extensions.links_of(found.xml).filter(pl.col("entry").is_first_distinct())
        return self.faults.summary(found.breaches(SELF_UNKNOWN, first)[0])

    def _revise(self, facts: BySegment, change: Callable[[_Entries, pl.DataFrame], _Edited]) -> int:
        """Apply a change that only adds links, or only drops them. Count the entries changed."""

        def work(batch: Batch) -> tuple[Revision, Notes, list[Summary]]:
            found = self._read(batch.xml)
            links_xml, links, faults = change(found, batch.facts)
            xml = Parts([Part.unshared(extensions.before_links(found.xml)), links_xml])
            changed = xml.len_bytes() != found.xml.str.len_bytes()
            ranks, own_keys = changed.cum_sum() - 1, found.keys.filter(changed)
            links = links.filter(changed.gather(links["entry"]))
            links = links.with_columns(entry=ranks.gather(links["entry"]))
            offsets, xml = batch.offsets.filter(changed), xml.filter(changed)
            made = revisions.with_keys(self.store, batch.segment, offsets, xml, own_keys)
            return made, Notes().with_links(links, own_keys), list(map(self.faults.summary, faults))

        def revised() -> Iterator[Revision]:
            for made, notes, faults in facts.map_batches(work):
                self.links.add(notes, self.store.height)
                self.faults.merge(faults)
                yield made

        return revisions.apply(self.store, revised())


def _first_senders(edges: pl.DataFrame) -> pl.DataFrame:
    """Keep a target's first page for each list, and no more lists than it takes to be too many."""
    first = edges.sort("row").unique(["target", "signature"], keep="first")
    return first.filter(pl.int_range(pl.len()).over("target") <= _MAX_LISTS)
