"""Files and standard input. The format is detected from the content."""

import codecs
import io
import re
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import polars as pl

from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import SourceError
from sitemapkit.tables import archives
from sitemapkit.tables.chunk import Chunk, Reading
from sitemapkit.tables.delimited import read_delimited
from sitemapkit.tables.errors import EncodingError
from sitemapkit.tables.feeds import declared_encoding, feed_in, read_feed
from sitemapkit.tables.frames import read_frame
from sitemapkit.tables.jsonl import read_array, read_jsonl
from sitemapkit.tables.lines import BLOCK_BYTES, Readable, Recoded
from sitemapkit.tables.streams import STDIN, open_bytes, source_name

_UNREADABLE = {
    b"\x28\xb5\x2f\xfd": (
        "compressed with zstd",
        "Pipe it in: zstd -dc FILE | sitemapkit build -.",
    ),
    b"SQLite format 3\0": ("a database", "Pass a query: --sql 'SELECT url FROM pages'."),
}
_ZIP, _XLS, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"

ReadXml = Callable[[], Iterator[Chunk]]


def read_file(
    path: Address, reading: Reading, read_xml: ReadXml | None = None, name: str = ""
) -> Iterator[Chunk]:
    """Read one file, or raise: a part is never taken for the whole.

    `read_xml` reads a sitemap. Messages call the file `name`, or else by its path.
    """
    source = name or source_name(path)
    with open_bytes(path, name=source) as stream:
        on_disk = Path(path) if path != STDIN and Path(path).is_file() else None
        if on_disk:
            reading.opened[source] = on_disk.stat()
        head = stream.read(BLOCK_BYTES)
        if head.startswith(_PARQUET) and on_disk and isinstance(stream, io.BufferedReader):
            yield from read_frame(pl.scan_parquet(on_disk.resolve(), glob=False), source, reading)
        else:
            yield from read_stream(head, stream, source, reading, read_xml if on_disk else None)


def read_stream(
    head: bytes, stream: Readable, source: str, reading: Reading, read_xml: ReadXml | None
) -> Iterator[Chunk]:
    """Read a decompressed stream whose `head` has been read."""
    for magic, (kind, remedy) in _UNREADABLE.items():
        if head.startswith(magic):
            raise SourceError(f"{source} is {kind}.", remedy=remedy)
    if head.startswith((_ZIP, _XLS)):
        yield from _read_container(head + stream.read(archives.MAX_BYTES), source, reading)
    elif head.startswith(_PARQUET):  # it is read from its end
        with tempfile.TemporaryFile() as copy:
            copy.writelines(chain([head], iter(partial(stream.read, BLOCK_BYTES), b"")))
            copy.seek(0)
            yield from read_frame(pl.scan_parquet(copy), source, reading)
    else:
        yield from _read_text(head, stream, source, reading, read_xml)


def _read_container(data: bytes, source: str, reading: Reading) -> Iterator[Chunk]:
    if data.startswith(_ZIP):
        with archives.open_zip(data, source) as archive:
            if not archives.is_workbook(archive):
                names = archives.table_names(archive)
                if not names or (len(names) > 1 and reading.columns.needs_urls):
                    raise SourceError(
                        f"{source} holds {len(names)} CSV files.", remedy="Unpack it."
                    )
                for name in names:
                    with archive.open(name) as member:
                        head = member.read(BLOCK_BYTES)
                        yield from _read_text(head, member, f"{source}/{name}", reading, None)
                return

    from sitemapkit.tables.workbooks import read_workbook

    yield from read_workbook(data, source, reading)


def _read_text(
    head: bytes, stream: Readable, source: str, reading: Reading, read_xml: ReadXml | None
) -> Iterator[Chunk]:
    encoding = (feed_in(head) and declared_encoding(head)) or reading.encoding
    head, text = _as_utf8(head, stream, source, encoding)
    if feed := feed_in(head):
        return read_feed(feed, head, text, source, reading)
    start = head[:1000].lstrip()
    if start.startswith(b"<"):
        if read_xml is None:
            raise SourceError(
                f"{source} is XML or HTML, not a table.",
                remedy="Give a sitemap by its path or URL.",
            )
        return read_xml()
    if start.startswith(b"{"):
        return read_jsonl(head, text, source, reading)
    if re.match(rb'\[\s*(?:[\]{"\[]|$)', start):
        return read_array(head, text, source, reading)
    if re.match(rb'(?:(?:#|// |```).*\n\s*)+[\[{]\s*["{]', start):
        raise SourceError(
            f"{source} is JSON below a comment or a code fence.", remedy="Delete that line."
        )
    return read_delimited(head, text, source, reading)


def _as_utf8(
    head: bytes, stream: Readable, source: str, encoding: str | None
) -> tuple[bytes, Readable]:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif encoding and not head.isascii() and "\ufffd" not in head.decode(errors="replace")[:-1]:
        encoding = None  # one --encoding serves every source, and would garble a UTF-8 one
    if not encoding and re.search(rb"\r[^\r\n]", head[:1000].partition(b"\n")[0]):
        encoding = "utf-8"  # only for its line ends
    if encoding:
        stream = Recoded(head, stream, encoding, source)
        head = stream.read(BLOCK_BYTES)
    if head.count(b"\0", 0, 200) > 3:
        raise EncodingError(
            f"{source} is not text, or is UTF-16 with no mark.",
            remedy="If so, pass --encoding utf-16-le.",
        )
    return head.removeprefix(codecs.BOM_UTF8), stream
