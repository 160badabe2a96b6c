"""Finds the tree that `--previous` names, and copies it to a folder if it is live."""

import contextlib
import os
import re
from pathlib import Path

from isal import igzip, isal_zlib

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


def previous_folder(address: Address, scratch: Path, fetching: Fetching | None) -> Place | None:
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
            # Our files lie beside their index, whatever host it names: it may be a staging copy.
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
    """Undo the packing or unpacking that a server does in transit."""
    if not name.endswith(".gz"):
        return content
    if not raw.startswith(GZIP_MAGIC):
        return igzip.compress(content, mtime=0)
    packed_twice = isal_zlib.decompressobj(wbits=31).decompress(raw, 2) == GZIP_MAGIC
    return isal_zlib.decompress(raw, wbits=31) if packed_twice else raw
