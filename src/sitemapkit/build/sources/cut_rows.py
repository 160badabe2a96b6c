"""Uses the published tree to tell whether a source was cut in the middle of its last URL."""

import html
from collections.abc import Callable

import polars as pl

from sitemapkit.build.previous.published import Published
from sitemapkit.build.previous.readback import content
from sitemapkit.core import urltext
from sitemapkit.storage.disk import Disk
from sitemapkit.tables.chunk import Reading
from sitemapkit.tables.damage import cut_short


def refuse_cut_urls(
    reading: Reading, is_listed: Callable[[pl.Series], pl.Series], previous: Published | None = None
) -> None:
    """Raise if a source ends in a new URL that is the start of a published one that would leave.

    `is_listed` tells which URLs the run has read. Only a last row with no line end is suspected.
    """
    if previous is None and reading.out and reading.unfinished:
        previous = Published(Disk(reading.out))
    for place, given in reading.unfinished.items() if previous else ():
        assert previous
        url = urltext.repair(pl.Series([given]), reading.base_url).item()
        longer = _longer_urls(previous, url) if url else []
        if longer and not (listed := is_listed(pl.Series(longer))).all():
            whole = longer[listed.arg_min() or 0]
            raise cut_short(place, f"it is the start of {whole}, which the source no longer has")


def _longer_urls(previous: Published, url: str) -> list[str]:
    """Return the published URLs that start with `url`; none if it is published itself."""
    start, longer = f"<loc>{html.escape(url, quote=False)}".encode(), []
    # The end of a source is usually in the newest file.
    for name in sorted(previous.stats, key=lambda name: -previous.stats[name].modified_ns):
        text = content(previous.place, name) if previous.stats[name].is_file else b""
        for piece in text.split(start)[1:] if b"<urlset" in text[:2000] else ():
            if piece.startswith(b"<"):
                return []
            longer.append(url + html.unescape(piece.partition(b"<")[0].decode(errors="replace")))
    return longer
