"""Cuts a text source into blocks of whole lines."""

import codecs
import io
from collections.abc import Callable, Iterator
from typing import Protocol

import polars as pl

from sitemapkit.core.errors import SourceError
from sitemapkit.core.table import as_bytes
from sitemapkit.tables.errors import EncodingError

BLOCK_BYTES = 5 << 20
MAX_ROW_BYTES = 16 << 20
MAX_CELLS = 50_000_000  # held at once, empty ones included
_REMEDY = "Save it as UTF-8, or name its encoding, as in --encoding windows-1251."


class Readable(Protocol):
    """A stream of bytes."""

    def read(self, size: int, /) -> bytes: ...


class Recoded:
    """A stream whose `head` has been read, as UTF-8 with one kind of line end."""

    def __init__(self, head: bytes, stream: Readable, encoding: str, source: str) -> None:
        self._head, self._stream, self._source = head, stream, source
        self._decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), True)

    def read(self, size: int, /) -> bytes:
        data, self._head = self._head or self._stream.read(size), b""
        try:
            text = self._decoder.decode(data, final=not data)
        except UnicodeError as error:
            raise EncodingError(
                f"{self._source} cannot be decoded: {error}.", remedy=_REMEDY
            ) from None
        return text.encode() if text or not data else self.read(size)


def after_last_line(data: bytes) -> int:
    """Return where the last whole line ends, or 0."""
    return data.rfind(b"\n") + 1


def line_blocks(
    head: bytes,
    stream: Readable,
    line: int,
    source: str,
    cut: Callable[[bytes], int] = after_last_line,
    scale: float = 1,
) -> Iterator[tuple[bytes, int]]:
    """Yield each block with the number of its first line. `scale` makes blocks larger."""
    rest = head
    while more := stream.read(int(BLOCK_BYTES * scale)):
        if end := cut(rest):
            if not (block := rest[:end]).isspace():
                yield block, line
            line += int((as_bytes(pl.Series([block])) == ord("\n")).sum())
        elif len(rest) > MAX_ROW_BYTES:
            raise SourceError(
                f"{source}:{line}: no row ends within {MAX_ROW_BYTES:,} bytes.",
                remedy="Look for a quote that is never closed, or a file that is not a list of "
                "URLs.",
            )
        rest = b"".join((memoryview(rest)[end:], more))
    if rest:
        yield rest, line


def texts(head: bytes, stream: Readable, source: str) -> Iterator[str]:
    """Yield a stream's text in blocks, which may end anywhere."""
    decoder, line = codecs.getincrementaldecoder("utf-8")(), 1
    while head:
        data, head = head, stream.read(BLOCK_BYTES)
        try:
            yield decoder.decode(data, final=not head)
        except UnicodeDecodeError as error:
            decode(error.object, line, source)
            raise
        line += data.count(b"\n")


def decode(block: bytes, line: int, source: str) -> str:
    """Return a block's text, or say where it is not UTF-8."""
    try:
        return block.decode()
    except UnicodeDecodeError as error:
        line += block.count(b"\n", 0, error.start)
        raise EncodingError(f"{source}:{line}: this is not UTF-8 text.", remedy=_REMEDY) from None
