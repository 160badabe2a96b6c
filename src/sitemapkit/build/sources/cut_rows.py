"""Uses the published tree to tell whether a source was cut in the middle of its last URL."""

import html
from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl

from sitemapkit.core import protocol, urltext
from sitemapkit.core.errors import SourceError
from sitemapkit.tables.chunk import Reading
from sitemapkit.tables.damage import cut_short
from sitemapkit.tables.streams import open_bytes


def refuse_cut_urls(reading: Reading, is_listed: Callable[[pl.Series], pl.Series]) -> None:
    """Raise if a source ends in a new URL that is the start of a published one that would leave.

    `is_listed` tells which URLs the run has read. Only a last row with no line end is suspected.
    """
    for place, given in reading.unfinished.items() if reading.out else ():
        assert reading.out
        url = urltext.repair(pl.Series([given]), reading.base_url).item()
        longer = _published_extensions(reading.out, url) if url else []
        if longer and not (listed := is_listed(pl.Series(longer))).all():
            whole = longer[listed.arg_min() or 0]
            raise cut_short(place, f"it is the start of {whole}, which the source no longer has")


def _published_extensions(folder: Path, url: str) -> list[str]:
    """Return the published URLs that start with `url`; none if it is published itself."""
    start, longer = f"<loc>{html.escape(url, quote=False)}".encode(), []
    for text in _files(folder):
        for piece in text.split(start)[1:]:
            if piece.startswith(b"<"):
                return []
            longer.append(url + html.unescape(piece.partition(b"<")[0].decode(errors="replace")))
    return longer


def _files(folder: Path) -> Iterator[bytes]:
    # The end of a source is usually in the newest file.
    paths = sorted(folder.glob("sitemap*.xml*"), key=lambda path: -path.stat().st_mtime)
    for path in paths:
        try:
            with open_bytes(path) as file:
                text = file.read(protocol.MAX_BYTES)
        except SourceError:  # the build replaces a damaged file
            continue
        if b"<urlset" in text[:2000]:
            yield text
