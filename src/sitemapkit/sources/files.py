"""Files and standard input. Their bytes say how they are packed and what they hold."""

import bz2
import codecs
import contextlib
import io
import lzma
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import polars as pl
from isal import igzip, isal_zlib

from sitemapkit.core.errors import SourceError
from sitemapkit.sources.chunk import Chunk
from sitemapkit.sources.delimited import read_delimited
from sitemapkit.sources.frames import read_frame
from sitemapkit.sources.jsonl import read_jsonl
from sitemapkit.sources.lines import BLOCK_BYTES

STDIN = "-"
_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": igzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_UNREADABLE = {
    b"\x28\xb5\x2f\xfd": "is packed with zstd. Pipe it in: zstd -dc FILE | sitemapkit build -",
    b"PK\x03\x04": "is a zip archive or a workbook. Unpack it, or save it as CSV",
    b"<": "is XML or HTML, not a list of URLs. For a sitemap, use split or urls",
}
_FAILURES: tuple[Any, ...] = (OSError, EOFError, lzma.LZMAError, isal_zlib.error)


def read_file(path: str | os.PathLike[str]) -> Iterator[Chunk]:
    """Read one file. One that breaks off raises, so that a part is never taken for the whole."""
    source = "<stdin>" if path == STDIN else os.fspath(path)
    try:
        with contextlib.ExitStack() as stack:
            file = sys.stdin.buffer if path == STDIN else stack.enter_context(Path(path).open("rb"))
            stream: Any = file if hasattr(file, "peek") else io.BufferedReader(file)
            start = stream.peek(8)
            for magic, unpack in _UNPACKERS.items():
                if start.startswith(magic):
                    stream = stack.enter_context(unpack(stream))
            in_place = stream is file and path != STDIN and Path(path).is_file()
            yield from _read_stream(stream, source, Path(path) if in_place else None)
    except _FAILURES as error:
        if isinstance(error, OSError) and error.strerror:
            raise SourceError(f"Cannot read {source}: {error.strerror}. Check the path.") from error
        raise SourceError(
            f"{source} is damaged or cut short ({error}). Export it again."
        ) from error


def _read_stream(stream: IO[bytes], source: str, path: Path | None) -> Iterator[Chunk]:
    head = stream.read(BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)
    start = head[:1000].lstrip()
    for magic, complaint in _UNREADABLE.items():
        if start.startswith(magic):
            raise SourceError(f"{source} {complaint}.")
    if head.startswith(b"PAR1") and path:
        yield from read_frame(pl.scan_parquet(path.resolve(), glob=False), source)
    elif head.startswith(b"PAR1"):  # Parquet is read from its end
        with tempfile.TemporaryFile() as copy:
            copy.write(head)
            shutil.copyfileobj(stream, copy)
            copy.seek(0)
            yield from read_frame(pl.scan_parquet(copy), source)
    elif start.startswith(b"{"):
        yield from read_jsonl(head, stream, source)
    else:
        yield from read_delimited(head, stream, source)
