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
from sitemapkit.build.store.entry_store import EntryStore, NewSegment, Segment, keys
from sitemapkit.build.xml import entries
from sitemapkit.core.errors import SourceError
from sitemapkit.core.parallel import bundled
from sitemapkit.core.spill import Ticket

_GROUPS = 32
_BUNDLE_BYTES = 48 << 20


def divide(new: NewTree, sites: Mapping[str, Site], start: str) -> dict[str, EntryStore]:
    """Return each host's store. Its URLs begin with `start` and the host."""
    store, spill, markup, names = new.store, new.store.spill, new.markup, list(sites)
    stores = [site.new_store(spill) for site in sites.values()]
    for each in stores:
        each.has_digests |= store.has_digests
    hosts, is_compared = pl.Enum(names), [site.has_old_tree for site in sites.values()]

    def cut(segment: Segment) -> dict[int, Ticket]:
        offsets = store.is_live(segment).arg_true()
        xml = segment.xml.get(offsets)
        found = hosts_in(markup.editable(xml), f"<url><loc>{start}").cast(hosts, strict=False)
        if found.has_nulls():
            raise SourceError(
                "A published tree lists a URL that is on none of the hosts. "
                "Build from the whole list."
            )
        rows = spill.get(segment.facts)["label", "news"][offsets]
        rows = rows.with_columns(xml, host=found.to_physical().cast(pl.UInt32))
        groups = rows.with_columns(group=pl.col("host") % _GROUPS)
        parts = groups.partition_by("group", as_dict=True, include_key=False)
        return {group: spill.put(part) for (group,), part in parts.items()}

    def join(tickets: list[Ticket]) -> list[tuple[int, NewSegment]]:
        made = []
        rows = pl.concat(map(spill.get, tickets), rechunk=True)
        for (host,), own in rows.partition_by("host", as_dict=True).items():
            if is_compared[host]:
                hashes = keys(entries.loc_of(markup.editable(own["xml"])), markup.all_ours)
            else:  # nothing will look at them
                hashes = pl.zeros(own.height, pl.UInt64, eager=True).alias("key")
            segment = stores[host].new_segment(hashes, own["xml"], own["label"], own["news"])
            made.append((host, segment._replace(hashes=spill.put(spill.get(segment.hashes)))))
        return made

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
    return dict(zip(names, stores, strict=True))
