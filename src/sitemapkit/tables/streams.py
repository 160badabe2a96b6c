"""Opens a file or standard input as bytes, decompressed. What cannot be read whole raises."""

import bz2
import io
import lzma
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from isal import igzip_lib

from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import SourceError
from sitemapkit.core.protocol import GZIP_MAGIC
from sitemapkit.tables.lines import Readable

STDIN = "-"
# By first bytes, with the highest ratio allowed: no list of distinct URLs compresses that well.
DECOMPRESSORS: dict[bytes, tuple[Callable[[], Any], int]] = {
    GZIP_MAGIC: (partial(igzip_lib.IgzipDecompressor, flag=igzip_lib.DECOMP_GZIP), 500),
    b"BZh": (bz2.BZ2Decompressor, 5_000),
    b"\xfd7zXZ": (partial(lzma.LZMADecompressor, lzma.FORMAT_XZ), 5_000),
}
RATIO_APPLIES_FROM = 16 << 20
_COMPRESSED_BYTES = 1 << 16
_MAX_PADDING = 512
_FAILURES: tuple[Any, ...] = (OSError, EOFError, lzma.LZMAError, igzip_lib.IsalError)


def source_name(path: Address) -> str:
    """Return what messages call a file."""
    return "<stdin>" if path == STDIN else os.fspath(path)


@contextmanager
def open_bytes(path: Address, may_grow: bool = False, name: str = "") -> Iterator[Readable]:
    """Open a file. Raise `SourceError` if it is missing or damaged, or changes while it is open."""
    source = name or source_name(path)
    try:
        with nullcontext(sys.stdin.buffer) if path == STDIN else Path(path).open("rb") as file:
            before = None if may_grow else _status(file)
            try:
                yield decompressed(file, source)
            except (SourceError, OSError):
                require_unchanged(source, before, _status(file))  # the likelier cause
                raise
            require_unchanged(source, before, _status(file))
    except OSError as error:
        reason = error.strerror or error
        raise SourceError(f"Cannot read {source}: {reason}.", remedy="Check the path.") from error


def decompressed(file: Any, source: str) -> Readable:
    """Return a binary file's content, whether or not it is gzip, bzip2 or xz."""
    stream = file if isinstance(file, io.BufferedReader) else io.BufferedReader(file)
    start = stream.peek(8)
    for magic, (decompressor, ratio) in DECOMPRESSORS.items():
        if start.startswith(magic):
            return _Decompressed(stream, decompressor, ratio, source)
    return stream


def require_unchanged(
    source: str, before: os.stat_result | None, after: os.stat_result | None
) -> None:
    """Raise if a file was written to. Another file that was renamed over it does no harm."""
    if not (before and after and stat.S_ISREG(before.st_mode) and os.path.samestat(before, after)):
        return
    if (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
        raise SourceError(
            f"{source} changed while it was read.",
            remedy="Wait until the export ends, or export to another name and then rename the "
            "file.",
        )


def _status(file: Any) -> os.stat_result | None:
    try:
        return os.fstat(file.fileno())
    except io.UnsupportedOperation:  # standard input has been replaced by an object
        return None


class _Decompressed(io.BufferedIOBase):
    """Reads every stream of a file. `bz2.open` and `lzma.open` ignore a damaged later one."""

    def __init__(self, file: Readable, new: Callable[[], Any], ratio: int, source: str) -> None:
        self._file, self._new, self._ratio, self._source = file, new, ratio, source
        self._decompressor = new()
        self._size = self._compressed_size = 0

    def readable(self) -> bool:
        return True

    def read(self, size: int, /) -> bytes:  # type: ignore[override]  # it never reads all at once
        pieces, end = [], self._size + size
        while self._size < end and (piece := self._next_piece(end - self._size)) is not None:
            pieces.append(piece)
            self._size += len(piece)
            if self._size > max(RATIO_APPLIES_FROM, self._compressed_size * self._ratio):
                raise SourceError(
                    f"{self._source} unpacks to over {self._ratio:,} times its size, as no list "
                    "of URLs does.",
                    remedy="If you trust it, decompress it first.",
                )
        return b"".join(pieces)

    def _next_piece(self, size: int) -> bytes | None:
        data, needs_input = b"", self._decompressor.needs_input
        if self._decompressor.eof:
            data = self._decompressor.unused_data
            if len(data) <= _MAX_PADDING:
                data += self._more()
            data = data[:_MAX_PADDING].lstrip(b"\0") + data[_MAX_PADDING:]
            if not data:
                return None
            self._decompressor = self._new()
        elif needs_input:
            data = self._more()
        try:
            piece: bytes = self._decompressor.decompress(data, size)
        except _FAILURES as error:
            raise self._damaged(f"after {self._size:,} bytes of text: {error}") from error
        if not (data or piece or self._decompressor.eof) and needs_input:
            raise self._damaged(f"it ends after {self._size:,} bytes of text")
        return piece

    def _damaged(self, reason: str) -> SourceError:
        return SourceError(
            f"{self._source} is damaged or cut short ({reason}).", remedy="Export it again."
        )

    def _more(self) -> bytes:
        data = self._file.read(_COMPRESSED_BYTES)
        self._compressed_size += len(data)
        return data
