"""Uses the published tree to tell whether a source was cut in the middle of its last URL."""

import html
from collections.abc import Callable

import polars as pl

from sitemapkit.build.previous.published import Published
from sitemapkit.build.previous.readback import content
from sitemapkit.core import urltext
from sitemapkit.tables.chunk import Reading
from sitemapkit.tables.damage import AT_BUFFER_END, cut_short


def refuse_cut_urls(
    reading: Reading,
    is_listed: Callable[[pl.Series], pl.Series],
    previous: Published,
    is_delta: bool = False,
) -> None:
    """Raise if a source ends in the start of a published URL that the run has not read.

    `is_listed` tells which URLs it has read. Only a last row with no line end is suspected. A delta
    leaves most URLs out anyway, so its row must show another sign too.
    """
    for place, row in reading.unfinished.items():
        if is_delta and not (row.is_at_buffer_end or row.is_unlike_others):
            continue
        url = urltext.repair(pl.Series(row.cells[-1:]), reading.base_url).item()
        longer = _longer_urls(previous, url, must_be_new=not row.is_at_buffer_end) if url else []
        if is_delta:  # the page above the others is shorter than them, and whole
            longer = [each for each in longer if not _is_below(each, url)]
        if longer and not (listed := is_listed(pl.Series(longer))).all():
            whole = longer[listed.arg_min() or 0]
            sign = f"it is the start of {whole}, which is published and is not in the source"
            raise cut_short(place, f"{sign}; {AT_BUFFER_END}" if row.is_at_buffer_end else sign)


def _is_below(longer: str, url: str) -> bool:
    return url.endswith("/") or longer[len(url)] in "/?"


def _longer_urls(previous: Published, url: str, must_be_new: bool) -> list[str]:
    """Return the published URLs that start with `url`; none if it must be new and is published."""
    start, longer = f"<loc>{html.escape(url, quote=False)}".encode(), []
    # The end of a source is usually in the newest file.
    for name in sorted(previous.stats, key=lambda name: -previous.stats[name].modified_ns):
        text = content(previous.place, name) if previous.stats[name].is_file else b""
        for piece in text.split(start)[1:] if b"<urlset" in text[:2000] else ():
            if rest := piece.partition(b"<")[0]:
                longer.append(url + html.unescape(rest.decode(errors="replace")))
            elif must_be_new:
                return []
    return longer
