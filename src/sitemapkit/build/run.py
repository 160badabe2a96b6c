"""The state of one run of `build` or `split`, from when it takes the folder."""

import contextlib
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import polars as pl

from sitemapkit.build.distributed import Distributed
from sitemapkit.build.ledger.ledger import Ledger
from sitemapkit.build.previous.matching import HASHES
from sitemapkit.build.previous.mirror import previous_folder
from sitemapkit.build.previous.published import Published
from sitemapkit.build.publish.destination import Destination, holding
from sitemapkit.build.target import Target
from sitemapkit.build.xml import documents, editing
from sitemapkit.core import mark
from sitemapkit.core.addresses import Address
from sitemapkit.core.faults import Faults
from sitemapkit.core.spill import Buckets, Spill
from sitemapkit.storage.disk import Disk


@dataclass
class Run:
    """The caller fills `ledger`, `counts` and the fields after them, then calls `finish`."""

    target: Target
    folder: Destination
    live: Published
    """Our files in the output folder."""
    previous: Published
    """The state to build on: `live`, unless the user named another."""
    foreign: Address | None
    """Someone else's tree that this run replaces."""
    faults: Faults
    ledger: Ledger
    old_hashes: Buckets
    counts: Counter[str] = field(default_factory=Counter)
    namespaces: dict[str, str] = field(default_factory=dict)
    lines: bool = True
    replaces_input: bool = False
    is_update: bool = False
    is_scanned: bool = False
    may_be_empty: Collection[str] = ()
    empty_sources: Sequence[str] = ()
    removals: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.UInt64))

    def note_inputs(self, addresses: Iterable[str]) -> None:
        """Note whether the run's input is the very sitemap.xml that it will replace."""
        out = self.target.out
        top = Path(out.address(mark.TOP_INDEX))
        self.replaces_input = mark.TOP_INDEX in self.live.stats and any(
            path.exists() and path.samefile(top) if out.local else path == top
            for path in map(Path, addresses)
        )

    def editable(self) -> Callable[[pl.Series], pl.Series]:
        """Return what spells entries as ours, so that they can be edited."""
        return (
            pl.Series.clone if self.lines else partial(editing.editable, namespaces=self.namespaces)
        )

    def wrapping(self) -> Callable[[str, str | None], tuple[bytes, bytes]]:
        """Return what gives the header and footer of a file, from its name and section."""
        lines, namespaces = self.lines, self.namespaces
        return lambda name, section: (
            documents.header(mark.Mark(name, section, lines), namespaces),
            documents.FOOTER,
        )


@contextlib.contextmanager
def running(
    target: Target,
    keep_faults: bool = False,
    cluster: Distributed | None = None,
) -> Iterator[Run]:
    """Lock the folder and look at what is published, before the first row is read."""
    out = target.out
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(holding(out, target.dry_run, target.progress))
        spill = stack.enter_context(cluster.spill(folder) if cluster else Spill())
        previous = live = Published(out)
        replaced = target.overwrite and mark.TOP_INDEX in live.stats
        foreign: Address | None = out.address(mark.TOP_INDEX) if replaced else None
        if target.previous:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sitemapkit-")))
            found = previous_folder(target.previous, scratch, target.fetching) or Disk(scratch)
            previous = live if found == out else Published(found)
            foreign = target.previous
        elif not (foreign or live.files) and live.other_indexes:
            foreign = out.address(min(live.other_indexes, key=len))
        ledger = Ledger(spill, compare=bool(previous.files or foreign))
        faults = Faults(spill if keep_faults else None)
        yield Run(target, folder, live, previous, foreign, faults, ledger, Buckets(spill, HASHES))
