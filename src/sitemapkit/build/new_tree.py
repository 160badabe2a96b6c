"""The value that the stages of a run hand on."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from sitemapkit.build.store.entry_store import EntryStore
from sitemapkit.build.xml.markup import Markup
from sitemapkit.core.faults import Faults
from sitemapkit.core.spill import Buckets
from sitemapkit.read.batch import Batch


@dataclass(frozen=True, kw_only=True)
class NewTree:
    """The entries that a run wants to publish, and what it knows of their source.

    Work for `Spill.map` must refer only to its fields: the whole cannot be sent to a cluster.
    """

    store: EntryStore
    markup: Markup
    faults: Faults
    accepted: int
    """How many rows the source gave to the store. Later rows are published or revised entries."""
    duplicates: int = 0
    excluded: int = 0
    rejected: int = 0
    input_trees: Sequence[str]
    as_written: Callable[[Batch], pl.DataFrame]
    """Gives another tool's entries the `loc` and `xml` that this run would write."""
    old_hashes: Buckets | None = None
    """Those of the previous tree, if it has been read already."""
    is_update: bool = False
    is_partial: bool = False
    """It replaces some sections only."""
    in_other_sections: int = 0
    """How many of the accepted rows were then left out for that reason."""
    has_dates: bool = True
    has_hashes: bool = False
    """The source gave content hashes."""
    removals: pl.Series | None = None
    """The keys of the URLs that the user removes by name."""
    may_be_empty: Collection[str] = ()
    empty_sources: Sequence[str] = ()

    def counts(self) -> dict[str, Any]:
        """Return what became of the rows, and their sum."""
        return {
            "rows": self.accepted + self.excluded + self.rejected,
            "written": self.accepted - self.duplicates - self.in_other_sections,
            "duplicates": self.duplicates,
            "excluded": self.excluded + self.in_other_sections,
            "rejected": self.rejected,
        }
