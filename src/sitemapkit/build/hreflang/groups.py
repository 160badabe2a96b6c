"""Turns the `group` and `language` columns into one list of links for each group."""

import polars as pl

from sitemapkit.build.hreflang import offers
from sitemapkit.build.hreflang.link_lists import CODE
from sitemapkit.build.store.by_segment import BATCH_BYTES, BySegment
from sitemapkit.build.store.entry_store import EntryStore
from sitemapkit.core.faults import Faults, Summary, breaches
from sitemapkit.core.findings import Rule
from sitemapkit.core.spill import Buckets, Ticket, numbers

GROUP_CONFLICT = Rule(
    "hreflang_group_conflict",
    "error",
    "A group has several pages in one language, so they were not linked",
    "A group is one page and its translations: give each its own key, across all sources. If the "
    "column means something else, pass --column group=",
)

# `key` is the hash of the group, and `page` the key of the page.
MEMBERS = pl.Schema(
    {"key": pl.UInt64, "page": pl.UInt64} | dict.fromkeys(("group", "hreflang", "href"), pl.String)
)
# The same two numbers by page. Finding each member's row then moves no text.
MEMBERSHIPS = pl.Schema({"key": pl.UInt64, "group": pl.UInt64})
_ROWS = pl.Schema({"key": pl.UInt64, "page": pl.UInt64, "row": pl.UInt32})


def group_offers(
    store: EntryStore, members: Buckets, memberships: Buckets, faults: Faults, x_default: str | None
) -> BySegment:
    """Offer each group's list to its pages."""
    spill = store.spill
    rows, offered = Buckets(spill, _ROWS), BySegment(store, (), **offers.OFFERS)

    def find_rows(number: int) -> pl.DataFrame:
        pages = store.live(store.hashes.get(number)).select("key", "row")
        found = memberships.get(number).join(pages, "key").unique()
        return found.select("row", key="group", page="key")

    def make_lists(some: pl.DataFrame, pages: pl.DataFrame) -> tuple[pl.DataFrame, list[Summary]]:
        some, conflicts = _without_conflicts(some)
        value = pl.format("{} {} {}", "group", "hreflang", "href")
        found = breaches(GROUP_CONFLICT, "group", conflicts.with_columns(line=None), value)
        lists = offered.addressed(_lists(some, pages, x_default))
        return lists, list(map(faults.summary, found))

    def work(number: int) -> list[tuple[Ticket, list[Summary]]]:
        pages, made, size = rows.get(number), list[tuple[Ticket, list[Summary]]](), 0.0
        for lists, summaries in (make_lists(some, pages) for some in members.whole_keys(number)):
            size += lists.estimated_size()
            made.append((spill.put(lists) if size > BATCH_BYTES else lists, summaries))
        return made

    if members.is_split:  # then one join of all pages would be too large as well
        memberships.split()
    for found in spill.map(find_rows, numbers(store.hashes, memberships)):
        rows.add(found)
    for made in spill.map(work, numbers(members, rows)):
        for lists, summaries in made:
            offered.add(lists)
            faults.merge(summaries)
    return offered


def _without_conflicts(members: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return one page for each code of a group, and the pages that compete for a code."""
    members = members.with_columns(CODE)
    repeated = members.select(pl.struct("group", "code").is_duplicated()).to_series()
    if not repeated.any():
        return members, members.clear()
    disputed = (pl.col("page").min() != pl.col("page").max()).over("group", "code")
    rivals = members.filter(repeated).with_columns(disputed=disputed)
    copies = rivals.filter(~pl.col("disputed")).drop("disputed").sort("hreflang", "href")
    kept = pl.concat([members.filter(~repeated), copies.unique(["group", "code"], keep="first")])
    return kept, rivals.filter("disputed").sort("group", "code", "href")


def _lists(members: pl.DataFrame, pages: pl.DataFrame, x_default: str | None) -> pl.DataFrame:
    """Return an offer for each group that has some of the `pages`."""
    receivers = members.select("key", "page", "group").join(pages, ["key", "page"])
    groups = receivers.group_by("group").agg(pl.col("row").unique()).with_row_index("entry")
    links = members.join(groups.select("group", "entry"), "group")
    links = links.select("entry", "hreflang", "href", key="page")
    return offers.of_lists(links, groups["row"], x_default)
