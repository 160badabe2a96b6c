"""Compare two trees."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import IO
from urllib.parse import urlsplit

import polars as pl

from sitemapkit.build.comparison import KINDS, SCHEMA, Comparison
from sitemapkit.build.result import SectionChanges
from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError
from sitemapkit.core.faults import Faults
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.findings import Finding
from sitemapkit.core.progress import Progress, silent
from sitemapkit.core.spill import Spill
from sitemapkit.output.files import refuse_overwriting
from sitemapkit.output.tables import table_format, write_table
from sitemapkit.read.tree import Tree
from sitemapkit.sections.selectors import SectionRules


@dataclass(frozen=True)
class DiffResult:
    """If `complete` is false, a URL that seems added or removed may only be unread."""

    added: int
    removed: int
    changed: int
    moved: int
    sections: tuple[SectionChanges, ...]
    complete: bool
    findings: tuple[Finding, ...]
    frame: pl.DataFrame = field(repr=False, compare=False)
    """A row for each change. It is empty if the rows went to `output`, or `rows` was off."""


def diff(
    old: Address,
    new: Address,
    *,
    output: Address | IO[bytes] | None = None,
    format: str | None = None,
    rows: bool = True,
    sections: SectionRules = (),
    fetching: Fetching | None = None,
    progress: Progress = silent,
) -> DiffResult:
    """Find the URLs that were added, removed, changed, or moved to another file or section.

    The full table goes into the result's frame, or in flat memory into `output` as csv, jsonl or
    parquet. The user's headers go only to the first live site named.
    """
    format = table_format(format, output, default="csv")
    if old == new == "-":
        raise ConfigError("Only one of the two trees can come from standard input.")
    refuse_overwriting(old, output)
    refuse_overwriting(new, output)
    sections, faults = list(sections), Faults()
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    with Spill() as spill:
        comparison, complete = Comparison(spill, sections), True
        for address, access in zip((old, new), _access(old, new, fetching), strict=True):
            with Tree(address, fetching=access, found=faults, progress=progress) as tree:
                comparison.read(tree)
                tree.require_readable()
                complete &= tree.complete

        def changes() -> Iterator[pl.DataFrame]:
            for found, sizes in comparison.changes():
                section = pl.coalesce("section", "old_section")
                for name, kind, count in found.group_by(section, "change").len().iter_rows():
                    totals[name][kind] += count
                for name, count in sizes.iter_rows():
                    totals[name]["urls"] += count
                if found.height:
                    yield found

        frame = SCHEMA.to_frame()
        if output is not None:
            write_table(changes(), SCHEMA, output, format)
        else:
            frame = pl.concat([frame, *(found for found in changes() if rows)]).sort(
                "change", "loc"
            )
    summary = tuple(
        SectionChanges(name, *(each[key] for key in ("urls", *KINDS)))
        for name, each in sorted(totals.items(), key=lambda item: (-item[1]["urls"], item[0]))
    )
    counts = {kind: sum(each[kind] for each in totals.values()) for kind in KINDS}
    return DiffResult(
        **counts, sections=summary, complete=complete, findings=faults.findings(), frame=frame
    )


def _access(old: Address, new: Address, fetching: Fetching | None) -> list[Fetching | None]:
    """Headers are meant for one site, so a second site does not get them."""
    sites = [urlsplit(str(each)).netloc.rpartition("@")[2].lower() for each in (old, new)]
    apart = fetching and all(sites) and sites[0] != sites[1]
    return [fetching, replace(fetching, headers={}) if fetching and apart else fetching]
