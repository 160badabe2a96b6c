"""Gets a robots.txt: from a site as a crawler would, or from the place that the user gives."""

import codecs
import contextlib
import os
from pathlib import Path
from typing import TYPE_CHECKING

from sitemapkit.core.addresses import Address, is_live
from sitemapkit.core.errors import SourceError
from sitemapkit.core.fetching import Fetching
from sitemapkit.robots.parse import MAX_BYTES, RobotsTxt
from sitemapkit.storage.addresses import file_at, is_stored
from sitemapkit.web.errors import BadRedirect, FetchError, Refused

if TYPE_CHECKING:
    from sitemapkit.web.session import Session

READ_BYTES = MAX_BYTES + 1


def fetch_robots(session: "Session", origin: str) -> RobotsTxt:
    """Return a site's robots.txt, or raise `FetchError` if it is unreachable.

    A 4xx other than 429, or a redirect loop, means that there is none (RFC 9309, 2.3.1).
    """
    try:
        return RobotsTxt(_download(session, f"{origin}/robots.txt"))
    except BadRedirect:
        return RobotsTxt(b"")
    except Refused as error:
        if not error.is_final:
            raise
        return RobotsTxt(b"")


def read_robots(place: Address, fetching: Fetching | None) -> RobotsTxt:
    """Read a local file, a bucket's or a URL. A failure raises, or blocked URLs would leak."""
    place = os.fspath(place)
    name = "the robots.txt at that URL" if is_live(place) else place
    try:
        data = _read(place, fetching or Fetching())
    except (OSError, FetchError) as error:
        reason = getattr(error, "strerror", None) or error
        raise SourceError(f"Cannot read {name}: {reason}. Check --robots.") from error
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", errors="replace").encode()
    if data.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"<"):
        raise SourceError(f"Cannot use {name}: it is HTML or XML. Check --robots.")
    return RobotsTxt(data)


def _read(place: str, fetching: Fetching) -> bytes:
    if is_live(place):
        from sitemapkit.web.session import Session

        with contextlib.closing(Session(place, fetching)) as session:
            url = session.start.href
            return _download(session, f"{url}robots.txt" if url.endswith("/") else url)
    if is_stored(place):
        folder, key = file_at(place)
        return folder.read(key, size=READ_BYTES)
    with Path(place).open("rb") as file:
        return file.read(READ_BYTES)


def _download(session: "Session", url: str) -> bytes:
    return session.download(url, READ_BYTES).start(READ_BYTES)
