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
from sitemapkit.build.publish.ownership import head
from sitemapkit.core import mark
from sitemapkit.core.addresses import Address, is_live
from sitemapkit.core.errors import SourceError
from sitemapkit.core.faults import Faults, breach
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.parallel import ordered_map
from sitemapkit.core.protocol import GZIP_MAGIC
from sitemapkit.read.batch import SitemapFile
from sitemapkit.read.transport.compression import ReadingStopped, decompressed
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
    index_name: str
    """The name that the new top index gets."""
    takes_over: bool = False
    """The user has named another tool's index as the one to replace."""

    def is_among(self, inputs: Iterable[str]) -> bool:
        """Tell whether one of the run's inputs is the top index that it will replace."""
        out = self.live.place
        top = Path(out.address(self.index_name))
        return self.index_name in self.live.stats and any(
            path.exists() and path.samefile(top) if out.local else path == top
            for path in map(Path, inputs)
        )


@contextlib.contextmanager
def old_tree(options: PublishOptions, out: Place) -> Iterator[OldTree]:
    """A live `--previous` is downloaded, and deleted at the end."""
    given = options.index_name
    live = Published(out, given)
    takes_over = given in live.stats and given not in live.marks
    if options.previous:
        with tempfile.TemporaryDirectory(prefix="sitemapkit-") as temporary:
            scratch = Path(temporary)
            address = _with_index(os.fspath(options.previous), given, options.fetching)
            found = _previous_folder(address, given, scratch, options.fetching)
            previous = live if found == out else Published(found or Disk(scratch), given)
            name = given or live.index_name or previous.index_name or mark.TOP_INDEX
            yield OldTree(live, previous, address, name, takes_over or bool(given and not found))
    else:
        name = given or live.index_name or mark.TOP_INDEX
        is_replaced = name not in live.damaged if takes_over else options.overwrite
        names = [name] if is_replaced and name in live.stats else live.other_indexes
        foreign = out.address(min(names, key=len)) if names else None
        yield OldTree(live, live, foreign, name, takes_over)


def _with_index(address: str, name: str | None, fetching: Fetching | None) -> str:
    """Return the address of the named index, if `address` is a folder or a site that has it."""
    if not name or mark.INDEX_NAME.fullmatch(address.rpartition("/")[2]):
        return address
    if not is_live(address):
        place = place_at(address)
        return place.address(name) if place.stats([name]) else address
    with Tree(address, fetching=fetching) as tree:
        if any(root.name == name for root in tree.site.roots()):
            return address
        url = f"{address.rstrip('/')}/{name}"
        with contextlib.suppress(ReadingStopped):
            if stream := tree.site.open(SitemapFile(url, url)):
                stream.close()
                return url
    return address


def _previous_folder(
    address: str, index_name: str | None, scratch: Path, fetching: Fetching | None
) -> Place | None:
    """Return a folder that holds the tree, or None if the tree is not ours."""
    if not is_live(address):
        with Tree(address) as tree:  # refuses what is no tree
            folder, name = file_at(tree.site.roots()[0].address)
        found = mark.find_mark(head(folder, name), folder.address(name))
        is_top = name == mark.TOP_INDEX or (found and found.is_top_index)
        return folder if is_top or folder == place_at(address) else None

    is_ours = False
    with Tree(address, fetching=fetching) as tree:

        def download(file: SitemapFile) -> bytes:
            try:
                with tree.site.open(file) or Path(os.devnull).open("rb") as stream:
                    raw = stream.read()
                    stream.seek(0)
                    content = b"".join(decompressed(stream, tree.site.size_limit))
            except ReadingStopped as error:
                found = Faults()
                found.add(breach(error.rule, file.address, None, str(error)))
                raise SourceError(
                    "The previous tree cannot be read whole, so nothing was changed. Try again "
                    "later; for a site that has no sitemaps yet, leave --previous out.",
                    found.findings(),
                ) from error
            (scratch / file.name).write_bytes(_as_named(file.name, raw, content))
            return content if mark.can_be_top_index(file.name) else b""

        for top in _likely_tops(tree.site.roots(), index_name):
            index = download(top)
            if not ((found := mark.find_mark(index, top.address)) and found.is_top_index):
                continue
            is_ours = True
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
    if not is_ours:
        for path in scratch.iterdir():
            path.unlink()
    return Disk(scratch) if is_ours else None


def _likely_tops(roots: list[SitemapFile], index_name: str | None) -> list[SitemapFile]:
    for first in filter(None, (index_name, mark.TOP_INDEX)):
        if tops := [root for root in roots if mark.top_index_number(root.name, first)]:
            return tops
    return [root for root in roots if mark.can_be_top_index(root.name)]


def _as_named(name: str, raw: bytes, content: bytes) -> bytes:
    """Undo the compression or decompression that a server does in transit."""
    if not name.endswith(".gz"):
        return content
    if not raw.startswith(GZIP_MAGIC):
        return igzip.compress(content, mtime=0)
    is_double = isal_zlib.decompressobj(wbits=31).decompress(raw, 2) == GZIP_MAGIC
    return isal_zlib.decompress(raw, wbits=31) if is_double else raw
