"""Finds the tree that a run builds on, and downloads it if `--previous` names a live site."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from isal import igzip, isal_zlib

from sitemapkit.build.options import PublishOptions
from sitemapkit.build.previous.published import Published
from sitemapkit.core import mark
from sitemapkit.core.addresses import Address, is_live
from sitemapkit.core.errors import SourceError
from sitemapkit.core.faults import Faults, breach
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.parallel import ordered_map
from sitemapkit.read.batch import SitemapFile
from sitemapkit.read.transport.unpack import GZIP_MAGIC, ReadingStopped, unpacked
from sitemapkit.read.tree import Tree
from sitemapkit.storage.addresses import file_at, place_at
from sitemapkit.storage.disk import Disk
from sitemapkit.storage.place import Place

_LISTED = re.compile(rb"<loc>[^<]*/([^/<]+)</loc>")


@dataclass(frozen=True)
class OldTree:
    """What was published before the run."""

    live: Published
    """Our files in the output folder."""
    previous: Published
    """The state to build on: `live`, unless the user named another."""
    foreign: Address | None
    """Another tool's tree, which counts if `previous` has no files."""

    def is_among(self, inputs: Iterable[str]) -> bool:
        """Tell whether one of the run's inputs is the sitemap.xml that it will replace."""
        out = self.live.place
        top = Path(out.address(mark.TOP_INDEX))
        return mark.TOP_INDEX in self.live.stats and any(
            path.exists() and path.samefile(top) if out.local else path == top
            for path in map(Path, inputs)
        )


@contextlib.contextmanager
def old_tree(options: PublishOptions, out: Place) -> Iterator[OldTree]:
    """A live `--previous` is downloaded, and deleted at the end."""
    live = Published(out)
    if options.previous:
        with tempfile.TemporaryDirectory(prefix="sitemapkit-") as name:
            scratch = Path(name)
            found = _previous_folder(options.previous, scratch, options.fetching) or Disk(scratch)
            yield OldTree(live, live if found == out else Published(found), options.previous)
    else:
        is_replaced = options.overwrite and mark.TOP_INDEX in live.stats
        names = [mark.TOP_INDEX] if is_replaced else live.other_indexes
        yield OldTree(live, live, out.address(min(names, key=len)) if names else None)


def _previous_folder(address: Address, scratch: Path, fetching: Fetching | None) -> Place | None:
    """Return a folder that holds the tree, or None if the tree is not ours."""
    address = os.fspath(address)
    if not is_live(address):
        with Tree(address) as tree:  # refuses what is no tree
            folder, name = file_at(tree.site.roots()[0].address)
        return folder if name == mark.TOP_INDEX or folder == place_at(address) else None

    with Tree(address, fetching=fetching) as tree:

        def download(file: SitemapFile) -> bytes:
            try:
                with tree.site.open(file) or Path(os.devnull).open("rb") as stream:
                    raw = stream.read()
                    stream.seek(0)
                    content = b"".join(unpacked(stream, tree.site.size_limit))
            except ReadingStopped as error:
                found = Faults()
                found.add(breach(error.rule, file.address, None, str(error)))
                raise SourceError(
                    "The previous tree cannot be read whole, so nothing was changed. Try again "
                    "later; for a site that has no sitemaps yet, leave --previous out.",
                    found.findings(),
                ) from error
            (scratch / file.name).write_bytes(_as_named(file.name, raw, content))
            return content if mark.TOP_INDEX_NAME.fullmatch(file.name) else b""

        tops = [root for root in tree.site.roots() if mark.TOP_INDEX_NAME.fullmatch(root.name)]
        for top in tops:
            index = download(top)
            if not mark.find_mark(index, top.address):
                return None
            # Our files are beside their index, whatever host it names: it may be a staging copy.
            names = [name.decode(errors="replace") for name in _LISTED.findall(index)]
            ours = [
                n for n in names if mark.PART_NAME.fullmatch(n) or mark.BRIDGE_NAME.fullmatch(n)
            ]
            for _ in ordered_map(
                download, filter(None, tree.site.locate(top, ours)), tree.site.workers
            ):
                pass
            slugs = {part["slug"] for part in map(mark.PART_NAME.fullmatch, ours) if part}
            if len(slugs) == 1:  # it has an index only if it once had other sections beside it
                name = mark.section_index_name(slugs.pop(), 1)
                for file in filter(None, tree.site.locate(top, [name])):
                    with contextlib.suppress(SourceError):
                        download(file)
    return Disk(scratch) if tops else None


def _as_named(name: str, raw: bytes, content: bytes) -> bytes:
    """Undo the compression or decompression that a server does in transit."""
    if not name.endswith(".gz"):
        return content
    if not raw.startswith(GZIP_MAGIC):
        return igzip.compress(content, mtime=0)
    is_double = isal_zlib.decompressobj(wbits=31).decompress(raw, 2) == GZIP_MAGIC
    return isal_zlib.decompress(raw, wbits=31) if is_double else raw
