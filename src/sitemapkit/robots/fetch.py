"""The robots.txt that the user gives: a file, here or in a bucket, or a URL."""

import contextlib
import io
import os
from pathlib import Path

from sitemapkit.core.addresses import Address, is_live
from sitemapkit.core.errors import SourceError
from sitemapkit.core.fetching import Fetching
from sitemapkit.read.transport.unpack import ReadingStopped, unpacked
from sitemapkit.robots.disallow import MAX_BYTES
from sitemapkit.storage.addresses import file_at, is_stored


def read_robots(place: Address, fetching: Fetching | None) -> str:
    """Return its text. One that cannot be read raises: taken as empty, it would hide nothing."""
    place, name = os.fspath(place), "the robots.txt at that URL"
    try:
        with contextlib.ExitStack() as stack:
            if is_live(place):
                from sitemapkit.read.transport.live import LiveSite

                site = stack.enter_context(
                    contextlib.closing(LiveSite(place, fetching or Fetching()))
                )
                assert site.base_url
                file = site.fetch(
                    site.base_url + ("".join(place.split("/")[3:][-1:]) or "robots.txt")
                )
                assert file
            elif is_stored(place):
                folder, key = file_at(place)
                name, file = place, io.BytesIO(folder.read(key, size=MAX_BYTES))
            else:
                name, file = place, Path(place).open("rb")  # noqa: SIM115
            data = next(unpacked(stack.enter_context(file)), b"")[:MAX_BYTES]
    except (OSError, ReadingStopped) as error:
        reason = getattr(error, "strerror", None) or error
        raise SourceError(f"Cannot read {name}: {reason}. Check --robots.") from error
    text = data.decode("utf-16" if data[:1] in b"\xfe\xff" else "utf-8-sig", errors="replace")
    if text.lstrip().startswith("<"):
        raise SourceError(f"Cannot use {name}: it is HTML or XML. Check --robots.")
    return text
