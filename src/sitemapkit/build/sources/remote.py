"""A table, a feed or a tree of sitemaps at a web address."""

import re
from collections.abc import Iterator
from functools import partial

from sitemapkit.build.sources.trees import read_tree
from sitemapkit.core.errors import SourceError
from sitemapkit.core.fetching import Fetching
from sitemapkit.tables.chunk import Chunk, Reading
from sitemapkit.tables.files import read_stream
from sitemapkit.tables.lines import BLOCK_BYTES
from sitemapkit.tables.streams import decompressed
from sitemapkit.web.errors import FetchError, OtherSite
from sitemapkit.web.session import Session

MAX_BYTES = 4 << 30
# Other addresses are downloaded to see what they hold; a sitemap among them is fetched again.
_TREE = re.compile(
    r"(?i)https?://[^/?#]*(?:$|/(?![^?#]*(?:feed|yml|export|merchant))(?:[^?#]*/)?$"
    r"|[^?#]*sitemap(?:[^/?#]*\.xml(?:\.gz)?|/)?(?:[?#]|$))"
)


def read_address(address: str, source: str, reading: Reading) -> Iterator[Chunk]:
    """Read whatever is at an http or https address. Messages call it `source`."""
    read_sitemap = partial(read_tree, address, reading)
    if _TREE.match(address):
        yield from read_sitemap()
        return

    def check_size(size: int, _: int) -> None:
        if size > MAX_BYTES:
            raise SourceError(f"{source} is over {MAX_BYTES >> 30} GiB. Download it first.")

    session = Session(address, reading.fetching or Fetching())
    try:
        reply = session.download(session.start.href, check_size)
    except FetchError as error:
        remedy = "Pass --allow-host for it" if isinstance(error, OtherSite) else "Check the address"
        raise SourceError(f"Cannot read {source}: {error}. {remedy}.") from None
    finally:
        session.close()
    with reply.body as body:
        # A server may compress a compressed file again.
        stream = decompressed(decompressed(body, source), source)
        yield from read_stream(stream.read(BLOCK_BYTES), stream, source, reading, read_sitemap)
