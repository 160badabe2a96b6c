"""What stands around the entries of a sitemap, and whole indexes."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from html import escape

from sitemapkit.core import protocol
from sitemapkit.core.mark import Mark
from sitemapkit.core.xmltext import declarations

FOOTER = b"</urlset>\n"
_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'
_SIZES = re.compile(rb"<!-- sizes ([-0-9= ]*) -->")
_CHECKSUMS = re.compile(rb"<!-- (interim )?checksums([ 0-9a-f]*) -->\s*\Z")


@dataclass(frozen=True)
class Listed:
    """A file as an index lists it. `checksum` is the CRC-32 of its uncompressed content.

    Someone else's file has no checksum, and its whole address for a name.
    """

    name: str
    lastmod: str | None
    checksum: int | None = None


def header(mark: Mark, namespaces: Mapping[str, str]) -> bytes:
    """Return the three lines that open a sitemap."""
    declared = declarations({"": protocol.NAMESPACE, **dict(sorted(namespaces.items()))})
    return f"{_DECLARATION}\n{mark}\n<urlset{declared}>\n".encode()


def index(
    mark: Mark,
    base_url: str,
    files: Sequence[Listed],
    interim: bool = False,
    sizes: Mapping[date, int] | None = None,
) -> bytes:
    """Return an index.

    Its last line tells a later run which content the dates are true for, and whether it was
    written in the middle of a change. `sizes` are for the guard against slow losses.
    """

    def entry(file: Listed) -> str:
        loc = file.name if file.checksum is None else base_url + file.name
        lastmod = f"<lastmod>{escape(file.lastmod)}</lastmod>" if file.lastmod else ""
        return f"<sitemap><loc>{escape(loc)}</loc>{lastmod}</sitemap>"

    checksums = " ".join(f"{file.checksum:08x}" for file in files if file.checksum is not None)
    lines = [_DECLARATION, str(mark), f'<sitemapindex xmlns="{protocol.NAMESPACE}">']
    lines += [*map(entry, files), "</sitemapindex>"]
    if sizes:
        lines.append(f"<!-- sizes {' '.join(f'{day}={sizes[day]}' for day in sorted(sizes))} -->")
    lines.append(f"<!-- {'interim ' * interim}checksums {checksums} -->\n")
    return "\n".join(lines).encode()


def index_capacity(base_url: str) -> int:
    """Return how many files an index can list. Only a very long address makes bytes count."""
    return min(protocol.MAX_INDEX_FILES, protocol.MAX_BYTES // (len(escape(base_url)) + 200))


def read_sizes(index: bytes) -> dict[date, int]:
    """Return the site's recent sizes, which an index has only if the site has been shrinking."""
    sizes = {}
    for pair in found[1].decode().split() if (found := _SIZES.search(index)) else ():
        day, _, count = pair.partition("=")
        with contextlib.suppress(ValueError):  # edited by hand
            sizes[date.fromisoformat(day)] = int(count)
    return sizes


def read_checksums(index: bytes) -> tuple[set[int], bool]:
    """Return the checksums at the end of an index, and whether it is an interim one."""
    found = _CHECKSUMS.search(index, max(0, index.rfind(b"<!--")))
    return (
        ({int(each, 16) for each in found[2].split()}, bool(found[1])) if found else (set(), False)
    )
