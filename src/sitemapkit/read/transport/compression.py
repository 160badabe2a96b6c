"""A file's bytes in chunks, with gzip detected from its first two bytes."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain
from typing import IO

from isal import isal_zlib

from sitemapkit.core import protocol
from sitemapkit.core.findings import Rule
from sitemapkit.core.protocol import GZIP_MAGIC
from sitemapkit.read import faults

CHUNK_BYTES = 8 << 20
_COMPRESSED_CHUNK_BYTES = 2 << 20
_SMALL_BYTES = 1 << 16


class ReadingStopped(Exception):
    """A file cannot be read any further. `intact` says that nothing of it is missing."""

    def __init__(self, rule: Rule, detail: str, intact: bool = False) -> None:
        super().__init__(detail)
        self.rule = rule
        self.intact = intact


def decompressed(
    file: IO[bytes], limit: int = faults.MAX_FILE_BYTES, on_gzip: Callable[[], None] = lambda: None
) -> Iterator[bytes]:
    """Yield the content. Where it breaks off, yield what is intact, then raise ReadingStopped."""
    compressed_size = 0

    def read() -> Iterator[bytes]:
        nonlocal compressed_size
        chunk = file.read(_COMPRESSED_CHUNK_BYTES)
        size = _COMPRESSED_CHUNK_BYTES if chunk.startswith(GZIP_MAGIC) else CHUNK_BYTES
        while chunk:
            compressed_size += len(chunk)
            yield chunk
            chunk = file.read(size)

    def layer(chunks: Iterator[bytes]) -> Iterator[bytes]:
        first = next(chunks, b"")
        chunks = chain([first], chunks)
        if first.startswith(GZIP_MAGIC):
            on_gzip()
            chunks = _verified(_inflated(chunks))
        size = 0
        for chunk in chunks:
            size += len(chunk)
            if size > limit:
                raise ReadingStopped(faults.OVER_LIMIT, f"more than {limit:,} bytes unpacked")
            check_ratio(size, compressed_size)  # the two layers together
            yield chunk

    return layer(layer(read()))  # twice, because a server may compress a compressed file again


def check_ratio(size: int, compressed_size: int) -> None:
    """Refuse a compression bomb."""
    for start, ratio in faults.MAX_PACKING_RATIOS.items():
        if size > max(start, compressed_size * ratio):
            raise ReadingStopped(faults.OVER_LIMIT, f"unpacks to over {ratio} times its size")


def _inflated(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Yield the content of one gzip member after another."""
    data, members, size, compressed_size = b"", 0, 0, 0
    while data := data or next(chunks, b""):
        if len(data) < len(GZIP_MAGIC):
            data += next(chunks, b"")
        if not data.startswith(GZIP_MAGIC):
            junk = data[:40].decode(errors="replace").strip()
            detail = f"junk after the end of the stream: {junk}"
            raise ReadingStopped(faults.BROKEN_GZIP, detail, intact=True)
        members += 1
        if members > faults.SPARE_GZIP_MEMBERS + size // faults.BYTES_PER_GZIP_MEMBER:
            raise ReadingStopped(faults.OVER_LIMIT, "a run of nearly empty gzip members")
        if members == 2:  # each member copies what follows it, so that must be little
            chunks, data = _small(chain([data], chunks)), b""
        member = isal_zlib.decompressobj(wbits=31)
        while not member.eof:
            chunk = member.decompress(data, CHUNK_BYTES)
            size += len(chunk)
            compressed_size += len(data) - len(member.unconsumed_tail or member.unused_data)
            check_ratio(size, compressed_size)
            if chunk:
                yield chunk
            data = member.unconsumed_tail
            if not (member.eof or data or chunk or (data := next(chunks, b""))):
                raise ReadingStopped(faults.BROKEN_GZIP, "the stream is cut short")
        data = member.unused_data


def _small(chunks: Iterator[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        yield from (chunk[n : n + _SMALL_BYTES] for n in range(0, len(chunk), _SMALL_BYTES))


def _verified(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Hold a file back until its checksum is seen, since a flipped bit can make another URL."""
    held: deque[list[bytes]] = deque()
    size = room = 0
    try:
        for chunk in chunks:
            if room <= 0:  # tiny members are yielded together
                while held and size > protocol.MAX_BYTES:  # an oversize file cannot wait
                    yield b"".join(held.popleft())
                held.append([])
                room = CHUNK_BYTES // 4
            held[-1].append(chunk)
            size, room = size + len(chunk), room - len(chunk)
    except isal_zlib.error as error:  # type: ignore[misc]  # the stub is wrong
        loss = "none of it was used" if size <= protocol.MAX_BYTES else "its entries may be wrong"
        raise ReadingStopped(faults.BROKEN_GZIP, f"corrupt data; {loss} ({error})") from error
    except ReadingStopped:
        yield from map(b"".join, held)
        raise
    while held:
        yield b"".join(held.popleft())
