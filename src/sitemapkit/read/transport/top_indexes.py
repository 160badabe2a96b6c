"""Finds the files from which a folder's tree starts."""

import contextlib
import re
import zlib
from collections.abc import Collection, Iterator
from urllib.parse import unquote

from sitemapkit.core import mark
from sitemapkit.core.errors import SourceError
from sitemapkit.read.naming import USUAL_NAMES
from sitemapkit.robots.parse import MAX_BYTES, RobotsTxt
from sitemapkit.storage.place import Place

_NUMBERED = re.compile(r"\d\.xml(?:\.gz)?$")
_MOST_TRIED = 100
_PATH = re.compile(r"(?i)https?://[^/]+/([^?#]+)")
_INSIDE = re.compile(r"(?:\w[\w. -]*/)*\w[\w. -]*")


def top_indexes(place: Place, names: Collection[str]) -> list[str]:
    """Return our own indexes, else the first usual name, else those that robots.txt names."""
    usual = [name for name in USUAL_NAMES if name in names]
    # Ours may have any name. Another tool's thousands of numbered files are not all opened.
    others = sorted(filter(mark.can_be_top_index, names), key=lambda x: (_is_numbered(x), x))
    tried = [x for x in others[:_MOST_TRIED] if not (usual and _is_numbered(x))]
    for first in dict.fromkeys([*usual, *tried]):
        if _is_ours(place, first):
            numbered = ((mark.top_index_number(name, first), name) for name in names)
            return [name for _, name in sorted(each for each in numbered if each[0])]
    found = usual[:1] or (list(_declared(place)) if "robots.txt" in names else [])
    if not found:
        raise SourceError(f"{place.address()} holds no {mark.TOP_INDEX}. Name the sitemap itself.")
    return found


def _is_numbered(name: str) -> bool:
    return bool(_NUMBERED.search(name))


def _is_ours(place: Place, name: str) -> bool:
    try:
        if place.local and not (place.local / name).is_file():  # a pipe would never end
            return False
        head = place.read(name, size=mark.HEAD_BYTES)
    except OSError:
        return False
    with contextlib.suppress(zlib.error):  # it is not gzip
        head = zlib.decompressobj(wbits=31).decompress(head, mark.HEAD_BYTES)
    found = mark.find_mark(head, place.address(name))
    return bool(found and found.file == name and found.is_top_index)


def _declared(place: Place) -> Iterator[str]:
    """Yield the paths of the declared sitemaps that are in the folder or below it."""
    for url in RobotsTxt(place.read("robots.txt", size=MAX_BYTES)).sitemaps:
        if (found := _PATH.match(url)) and _INSIDE.fullmatch(path := unquote(found[1])):
            folder, _, name = path.rpartition("/")
            with contextlib.suppress(OSError):
                if name in (place.within(folder) if folder else place).names(name):
                    yield path
