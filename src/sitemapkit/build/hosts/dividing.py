"""Sorts the entries of all hosts into a store for each.

Rows may come in any order. Cutting each segment by host would give a great many tiny segments,
so they are cut by groups of hosts first, and each group's pieces are then joined and cut again.
"""

from collections import defaultdict
from collections.abc import Mapping

import polars as pl

from sitemapkit.build.hosts.screens import hosts_in
from sitemapkit.build.new_tree import NewTree
from sitemapkit.build.site import Site
from sitemapkit.build.store.entry_store import EntryStore, NewSegment, Segment, content_hashes, keys
from sitemapkit.build.store.texts import GAP, Texts
from sitemapkit.build.xml import entries
from sitemapkit.core.errors import SourceError
from sitemapkit.core.parallel import bundled
from sitemapkit.core.spill import Spill, Ticket
from sitemapkit.sections.labels import Census

_MOST_GROUPS = 64
_ROWS_PER_GROUP = 200_000
_BUNDLE_BYTES = 48 << 20


def divide(new: NewTree, sites: Mapping[str, Site], start: str) -> dict[str, EntryStore]:
    """Return each host's store. Its URLs begin with `start` and the host."""
    store, spill, markup = new.store, new.store.spill, new.markup
    stores = [site.new_store(spill) for site in sites.values()]
    has_digests = any(each.has_digests for each in (store, *stores))
    for each in stores:
        each.has_digests = has_digests
    hosts, is_compared = pl.Enum(list(sites)), any(site.has_old_tree for site in sites.values())
    groups = min(store.height // _ROWS_PER_GROUP + 1, _MOST_GROUPS)

    def cut(segment: Segment) -> dict[int, Ticket]:
        """Make one row for each host: its entries as one text, and lists of their facts."""
        offsets = store.is_live(segment).arg_true()
        xml = segment.xml.get(offsets)
        lines = markup.editable(xml)
        found = hosts_in(lines, f"<url><loc>{start}").cast(hosts, strict=False)
        if found.has_nulls():
            raise SourceError(
                "A published tree lists a URL that is on none of the hosts. "
                "Build from the whole list."
            )
        rows = segment.read_facts(spill)["label", "size", "news"][offsets]
        rows = rows.with_columns(xml, host=found.to_physical().cast(pl.UInt32))
        if is_compared:
            own_keys = keys(entries.loc_of(lines), markup.all_ours)
            rows = rows.with_columns(own_keys, content_hashes(xml, has_digests))
        by_host = rows.group_by("host").agg(pl.all())
        by_host = by_host.with_columns(pl.col("xml").list.join(GAP), group=pl.col("host") % groups)
        parts = by_host.partition_by("group", as_dict=True, include_key=False)
        return {group: spill.put(part) for (group,), part in parts.items()}

    def join(tickets: list[Ticket]) -> list[tuple[int, NewSegment]]:
        by_host = pl.concat(map(spill.get, tickets)).partition_by("host", as_dict=True)
        return [(host, _segment(spill, own)) for (host,), own in by_host.items()]

    pieces = defaultdict(list)
    for parts in spill.map(cut, store.segments):
        for group, ticket in parts.items():
            pieces[group].append(ticket)
    bundles = (
        bundle
        for tickets in pieces.values()
        for bundle in bundled(tickets, lambda each: int(each.estimated_size()), _BUNDLE_BYTES)
    )
    for made in spill.map(join, bundles):
        for host, segment in made:
            stores[host].add(segment)
    return dict(zip(sites, stores, strict=True))


def _segment(spill: Spill, pieces: pl.DataFrame) -> NewSegment:
    rows = pl.DataFrame([each.explode() for each in pieces.drop("host", "xml")])
    texts = Texts.of_joined(spill, pieces["xml"].str.join(GAP), rows["size"] - 1)
    if "key" in rows.columns:
        hashes = rows["key", "content"]
    else:  # with no old tree, nothing looks at them
        hashes = pl.zeros(rows.height, pl.UInt64, eager=True).alias("key").to_frame()
    facts = spill.put(rows["label", "size", "news"], pack=True)
    return NewSegment(texts, facts, spill.put(hashes), Census.count(rows["label"]))
