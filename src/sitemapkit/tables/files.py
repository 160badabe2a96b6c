"""Files and standard input. Their bytes say how they are packed and what they hold."""

import bz2
import codecs
import contextlib
import io
import lzma
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl
from isal import igzip, isal_zlib

from sitemapkit.build.sources.trees import read_tree
from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import SourceError
from sitemapkit.tables.chunk import Chunk, Reading
from sitemapkit.tables.delimited import read_delimited
from sitemapkit.tables.frames import read_frame
from sitemapkit.tables.jsonl import read_array, read_jsonl
from sitemapkit.tables.lines import BLOCK_BYTES, Readable, Recoded

STDIN = "-"
# With the most that a list may grow by: no list of distinct URLs packs as well as that.
_UNPACKERS: dict[bytes, tuple[Callable[[Any], Any], int]] = {
    b"\x1f\x8b": (igzip.open, 500),
    b"BZh": (bz2.open, 5_000),
    b"\xfd7zXZ": (lzma.open, 5_000),
}
RATIO_APPLIES_FROM = 16 << 20
_UNREADABLE = {
    b"\x28\xb5\x2f\xfd": "is packed with zstd. Pipe it in: zstd -dc FILE | sitemapkit build -",
    b"SQLite format 3\0": "is a database. Pass a query: --sql 'SELECT url FROM pages'",
}
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_FAILURES: tuple[Any, ...] = (OSError, EOFError, lzma.LZMAError, isal_zlib.error)


class _Counted(io.RawIOBase):
    """A pipe cannot tell how much of it has been read."""

    def __init__(self, stream: Any) -> None:
        self._stream, self.size = stream, 0

    def readinto(self, buffer: Any) -> int:
        count: int = self._stream.readinto(memoryview(buffer)[: 1 << 15])  # little is read ahead
        self.size += count
        return count


class _Unpacked:
    def __init__(self, stream: Readable, packed: _Counted, ratio: int, source: str) -> None:
        self._stream, self._packed, self._ratio, self._source = stream, packed, ratio, source
        self._size = 0

    def read(self, size: int, /) -> bytes:
        data = self._stream.read(size)
        self._size += len(data)
        if self._size > max(RATIO_APPLIES_FROM, self._packed.size * self._ratio):
            raise SourceError(
                f"{self._source} unpacks to over {self._ratio:,} times its size, as no list of "
                "URLs does. If you trust it, unpack it first."
            )
        return data


def read_file(path: Address, reading: Reading) -> Iterator[Chunk]:
    """Read one file. One that breaks off raises, so that a part is never taken for the whole."""
    source = "<stdin>" if path == STDIN else os.fspath(path)
    try:
        with contextlib.ExitStack() as stack:
            file = sys.stdin.buffer if path == STDIN else stack.enter_context(Path(path).open("rb"))
            stream: Any = file if hasattr(file, "peek") else io.BufferedReader(file)
            start = stream.peek(8)
            for magic, (unpack, ratio) in _UNPACKERS.items():
                if start.startswith(magic):
                    packed = _Counted(stream)
                    stream = _Unpacked(stack.enter_context(unpack(packed)), packed, ratio, source)
            on_disk = Path(path) if path != STDIN and Path(path).is_file() else None
            head = stream.read(BLOCK_BYTES)
            if head.startswith(b"PAR1") and on_disk and stream is file:
                yield from read_frame(
                    pl.scan_parquet(on_disk.resolve(), glob=False), source, reading
                )
            else:
                yield from _read_stream(head, stream, source, on_disk, reading)
    except _FAILURES as error:
        if isinstance(error, OSError) and error.strerror:
            raise SourceError(f"Cannot read {source}: {error.strerror}. Check the path.") from error
        raise SourceError(
            f"{source} is damaged or cut short ({error}). Export it again."
        ) from error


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
