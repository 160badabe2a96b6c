"""Another tool's tree, which a run replaces. It is read so that losing much of it is noticed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl

from sitemapkit.build.plan.filling import Load
from sitemapkit.build.previous.matching import OldFile, old_hashes
from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import SourceError
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.spill import Buckets
from sitemapkit.read.batch import Batch
from sitemapkit.read.sharing import any_files
from sitemapkit.read.tree import Tree


@dataclass(frozen=True)
class Foreign:
    """Each of its sections counts as one old file."""

    address: Address
    fetching: Fetching | None
    as_written: Callable[[Batch], pl.DataFrame]

    def scan(self, into: Buckets, must_be_whole: bool) -> list[OldFile]:
        """Hash its entries."""
        ids: dict[str | None, int] = {}
        old: list[OldFile] = []
        with Tree(self.address, fetching=self.fetching) as tree:
            for section, rows in tree.map(
                lambda batch: (batch.file.section, self.as_written(batch)),
                share=lambda file: file.section,
            ):
                if ids.setdefault(section, len(ids)) == len(old):
                    old.append(OldFile("", section))
                old[ids[section]].load += Load(rows.height)
                into.add(old_hashes(rows.with_columns(old_file=pl.lit(ids[section], pl.UInt32))))
            if must_be_whole and not tree.complete:
                raise SourceError(
                    "The previous tree cannot be read whole, so nothing was changed.",
                    tree.faults.findings(),
                )
        return old

    def entries(self) -> Iterator[pl.DataFrame]:
        """Read it again, for the `loc` and `xml` of its entries."""
        with Tree(self.address, fetching=self.fetching) as tree:
            yield from tree.map(self.as_written, share=any_files)

    def files(self) -> list[str]:
        """Return the address of each of its files."""
        with Tree(self.address, fetching=self.fetching) as tree:
            for _ in tree.map(lambda _: None, share=any_files):
                pass
            return [file.address for file in tree.files]

    def urls(self) -> Iterator[pl.Series]:
        """Read it again, for its URLs."""
        return (rows["loc"] for rows in self.entries())
