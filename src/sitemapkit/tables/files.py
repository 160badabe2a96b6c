"""Files and standard input. Their bytes say how they are packed and what they hold."""

import codecs
import io
import re
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import polars as pl

from sitemapkit.build.sources.trees import read_tree
from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import SourceError
from sitemapkit.tables.chunk import Chunk, Reading
from sitemapkit.tables.delimited import read_delimited
from sitemapkit.tables.frames import read_frame
from sitemapkit.tables.jsonl import read_array, read_jsonl
from sitemapkit.tables.lines import BLOCK_BYTES, Readable, Recoded
from sitemapkit.tables.streams import STDIN as STDIN
from sitemapkit.tables.streams import open_bytes, source_name

_UNREADABLE = {
    b"\x28\xb5\x2f\xfd": "is packed with zstd. Pipe it in: zstd -dc FILE | sitemapkit build -",
    b"SQLite format 3\0": "is a database. Pass a query: --sql 'SELECT url FROM pages'",
}
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_file(path: Address, reading: Reading) -> Iterator[Chunk]:
    """Read one file. One that breaks off raises, so that a part is never taken for the whole."""
    source = source_name(path)
    with open_bytes(path) as stream:
        on_disk = Path(path) if path != STDIN and Path(path).is_file() else None
        if on_disk:
            reading.opened[source] = on_disk.stat()
        head = stream.read(BLOCK_BYTES)
        if head.startswith(b"PAR1") and on_disk and isinstance(stream, io.BufferedReader):
            yield from read_frame(pl.scan_parquet(on_disk.resolve(), glob=False), source, reading)
        else:
            yield from _read_stream(head, stream, source, on_disk, reading)


def _read_stream(
    head: bytes, stream: Readable, source: str, path: Path | None, reading: Reading
) -> Iterator[Chunk]:
    for magic, complaint in _UNREADABLE.items():
        if head.startswith(magic):
            raise SourceError(f"{source} {complaint}.")
    if head.startswith(_WORKBOOKS):
        from sitemapkit.tables.workbooks import MAX_BYTES, read_workbook

        yield from read_workbook(head + stream.read(MAX_BYTES), source, reading)
    elif head.startswith(b"PAR1"):  # Parquet is read from its end
        with tempfile.TemporaryFile() as copy:
            copy.writelines(chain([head], iter(partial(stream.read, BLOCK_BYTES), b"")))
            copy.seek(0)
            yield from read_frame(pl.scan_parquet(copy), source, reading)
    else:
        head, text = _as_utf8(head, stream, source, reading.encoding)
        start = head[:1000].lstrip()
        if start.startswith(b"<"):
            if path is None:
                raise SourceError(f"{source} is XML or HTML. Give a sitemap by its path or URL.")
            yield from read_tree(source, reading)
        elif start.startswith(b"{"):
            yield from read_jsonl(head, text, source, reading)
        elif re.match(rb'\[\s*(?:[\]{"\[]|$)', start):
            yield from read_array(head, text, source, reading)
        elif re.match(rb'(?:(?:#|// |```).*\n\s*)+[\[{]\s*["{]', start):
            raise SourceError(
                f"{source} is JSON below a comment or a code fence. Delete that line."
            )
        else:
            yield from read_delimited(head, text, source, reading)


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
        raise SourceError(
            f"{source} is not text, or is UTF-16 with no mark. If so, pass --encoding utf-16-le."
        )
    return head.removeprefix(codecs.BOM_UTF8), stream
