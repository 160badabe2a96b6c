"""A file's bytes in chunks, with gzip told by its first two bytes."""

from collections.abc import Iterator
from itertools import chain
from typing import IO

from isal import isal_zlib

from sitemapkit.core import protocol
from sitemapkit.core.findings import Rule
from sitemapkit.reader import faults

CHUNK_BYTES = 8 << 20
GZIP_MAGIC = b"\x1f\x8b"
_PACKED_CHUNK_BYTES = 2 << 20


class ReadingStopped(Exception):
    """A file cannot be read any further. `intact` says that nothing of it is missing."""

    def __init__(self, rule: Rule, detail: str, intact: bool = False) -> None:
        super().__init__(detail)
        self.rule = rule
        self.intact = intact


def unpacked(file: IO[bytes], limit: int = faults.MAX_FILE_BYTES) -> Iterator[bytes]:
    """Yield the content. Where it breaks off, yield what is sound, then raise ReadingStopped."""
    packed_size = 0

    def read() -> Iterator[bytes]:
        nonlocal packed_size
        first = file.read(_PACKED_CHUNK_BYTES)
        size = _PACKED_CHUNK_BYTES if first.startswith(GZIP_MAGIC) else CHUNK_BYTES
        for chunk in chain([first], iter(lambda: file.read(size), b"")):
            packed_size += len(chunk)
            yield chunk

    size = 0
    # Twice, because a server may pack a packed file again.
    for chunk in _inflated_if_packed(_inflated_if_packed(read())):
        size += len(chunk)
        if size > limit:
            raise ReadingStopped(faults.OVER_LIMIT, f"more than {limit:,} bytes unpacked")
        if size > max(faults.RATIO_APPLIES_FROM, packed_size * faults.MAX_PACKING_RATIO):
            detail = f"unpacks to over {faults.MAX_PACKING_RATIO} times its size"
            raise ReadingStopped(faults.OVER_LIMIT, detail)
        yield chunk


def _inflated_if_packed(chunks: Iterator[bytes]) -> Iterator[bytes]:
    first = next(chunks, b"")
    chunks = chain([first], chunks)
    yield from _verified(_inflated(chunks)) if first.startswith(GZIP_MAGIC) else chunks


def _inflated(chunks: Iterator[bytes]) -> Iterator[bytes]:
    data = b""
    while data := data or next(chunks, b""):
        if len(data) < len(GZIP_MAGIC):
            data += next(chunks, b"")
        if not data.startswith(GZIP_MAGIC):
            detail = (
                f"junk after the end of the stream: {data[:40].decode(errors='replace').strip()}"
            )
            raise ReadingStopped(faults.BROKEN_GZIP, detail, intact=True)
        member = isal_zlib.decompressobj(wbits=31)
        while not member.eof:
            chunk = member.decompress(data, CHUNK_BYTES)
            if chunk:
                yield chunk
            data = member.unconsumed_tail
            if not (member.eof or data or chunk or (data := next(chunks, b""))):
                raise ReadingStopped(faults.BROKEN_GZIP, "the stream is cut short")
        data = member.unused_data


def _verified(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Hold a file back until its checksum is seen, since a flipped bit can spell another URL."""
    held: list[bytes] = []
    size = 0
    try:
        for chunk in chunks:
            held.append(chunk)
            size += len(chunk)
            while held and size > protocol.MAX_BYTES:  # an oversize file cannot wait
                yield held.pop(0)
    except isal_zlib.error as error:  # type: ignore[misc]  # the stub is wrong
        loss = "none of it was used" if size <= protocol.MAX_BYTES else "its entries may be wrong"
        raise ReadingStopped(faults.BROKEN_GZIP, f"corrupt data; {loss} ({error})") from error
    except ReadingStopped:
        yield from held
        raise
    while held:
        yield held.pop(0)
