"""Keeps our Sitemap lines in a robots.txt, and every other byte as it is."""

import contextlib
import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from sitemapkit.build.publish.folder import FILE_MODE
from sitemapkit.core import mark
from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError, PublishError
from sitemapkit.output.files import replacing
from sitemapkit.storage.addresses import file_at
from sitemapkit.storage.place import Place


def with_sitemaps(
    robots: bytes, base_url: str, urls: Sequence[str], names: Collection[str] = (mark.TOP_INDEX,)
) -> bytes:
    """Add the lines that are missing, and drop those for top indexes that no longer exist.

    `names` are those that our first top index has, and had before.
    """
    tops = "|".join(re.escape(name).replace(r"\.xml", r"(?:\.\d+)?\.xml") for name in names)
    folder = re.escape(base_url.partition("://")[2].encode())
    ours = re.compile(
        rb"(\xef\xbb\xbf)?\s*(?i:sitemap)\s*:\s*(https?://%b(?:%b))\s*(?:#.*\s*)?"
        % (folder, tops.encode())
    )
    missing = [url.encode() for url in urls]
    kept = []
    for line in robots.splitlines(keepends=True):
        found = ours.fullmatch(line)
        if found and found[2] in missing:
            missing.remove(found[2])
        elif found and found[2].decode() not in urls:
            line = found[1] or b""
        kept.append(line)
    text = b"".join(kept)
    newline = b"\r\n" if b"\r\n" in robots else b"\n"
    if missing and text and not text.endswith((b"\n", b"\r")):
        text += newline
    return text + b"".join(b"Sitemap: " + url + newline for url in missing)


@contextlib.contextmanager
def updating(address: Address | None, edit: Callable[[bytes], bytes]) -> Iterator[None]:
    """Draft the new robots.txt before the block, and put it in place if the block ends well."""
    if not address:
        yield
        return
    place, name = file_at(address)
    # A bucket has no folders to stumble on, and takes a file's content type from its name.
    if name.endswith((".xml", ".gz")) or not (place.local or name.endswith(".txt")):
        raise ConfigError(
            f"--update-robots takes the robots.txt itself, not {os.fspath(address)}. "
            "Nothing was changed."
        )
    before = _read(place, name)
    after = edit(before)
    if after == before:
        yield
    elif place.local:
        with contextlib.ExitStack() as stack:
            file = stack.enter_context(replacing(address))
            file.write(after)
            file.flush()
            os.fsync(file.fileno())
            Path(file.name).chmod(FILE_MODE)
            try:
                yield
            except OSError as error:  # `replacing` drops its draft, and would blame robots.txt
                with contextlib.suppress(PublishError):
                    stack.__exit__(type(error), error, None)
                raise
    else:
        yield
        # Uploads take long, and the lock does not keep other folders' runs from this file.
        place.write(name, edit(_read(place, name)))


def _read(place: Place, name: str) -> bytes:
    return place.read(name) if place.stats([name]) else b""
