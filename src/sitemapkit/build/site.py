"""One folder that a run holds, and what was published in it."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from sitemapkit.build.options import PublishOptions, out_folder
from sitemapkit.build.previous.old_tree import OldTree, old_tree
from sitemapkit.build.publish.destination import Destination, holding
from sitemapkit.build.store.entry_store import EntryStore
from sitemapkit.core.spill import Spill


class Site(NamedTuple):
    """A run has one, or one for each host."""

    options: PublishOptions
    folder: Destination
    old: OldTree

    @property
    def has_old_tree(self) -> bool:
        """Tell whether there is anything to compare the new entries with."""
        return bool(self.old.previous.files or self.old.foreign)

    def new_store(self, spill: Spill) -> EntryStore:
        """Return an empty store for this site's entries."""
        return EntryStore(spill, self.has_old_tree, self.old.previous.has_digests)


@contextlib.contextmanager
def opened(options: PublishOptions) -> Iterator[Site]:
    """Lock the folder and look at what is published."""
    with (
        holding(out_folder(options.out), options.dry_run, options.progress, options.wait) as folder,
        old_tree(options, folder.place) as old,
    ):
        yield Site(options, folder, old)
