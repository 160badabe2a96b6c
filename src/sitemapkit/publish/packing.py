"""Writes many files at once from pieces that arrive in any order, in bounded memory."""

import struct
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from isal import isal_zlib
from zlib_ng import zlib_ng

from sitemapkit.core.parallel import ordered_map

Packer = Callable[..., Any]

# Fastest first. isal is over ten times as fast as zlib's level 6 and often only 7 % larger, but
# 30 % larger on percent-encoded text.
_PACKERS: tuple[Packer, ...] = (
    partial(isal_zlib.compressobj, 2),
    partial(zlib_ng.compressobj, 3),
    partial(zlib_ng.compressobj, 5),
)
_SAMPLE_BYTES = 64 << 10
_SAMPLE_MARGIN = 1.06  # a whole file falls two or three points further behind than its start
_GZIP_HEADER = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"  # no name and no time
_WAITING_BYTES = 192 << 20
_SEGMENT_BYTES = (32 << 10, 2 << 20)


@dataclass(eq=False)
class Draft:
    """A file being written. `size` is its unpacked size, which is known beforehand."""

    id: int
    path: Path
    header: bytes
    footer: bytes
    size: int
    checksum: int = 0
    packer: Packer | None = None
    received: int = 0
    sent: int = 0
    waiting: list[bytes] = field(default_factory=list)


_Segment = tuple[Draft, list[bytes], bool]


def write(pieces: Iterable[tuple[Draft, bytes]], file_count: int) -> Iterator[Draft]:
    """Append each piece to its draft, and yield the drafts as they become whole.

    Segments are packed apart, in threads, and join into one ordinary gzip member.
    """
    threshold = min(max(_WAITING_BYTES // max(file_count, 1), _SEGMENT_BYTES[0]), _SEGMENT_BYTES[1])
    for draft, packed, checksum, size, is_last in ordered_map(_pack, _segments(pieces, threshold)):
        draft.checksum = isal_zlib.crc32_combine(draft.checksum, checksum, size)
        gzip = draft.path.suffix == ".gz"
        with draft.path.open("ab") as file:
            if gzip and not file.tell():
                file.write(_GZIP_HEADER)
            file.write(packed)
            if gzip and is_last:
                file.write(struct.pack("<II", draft.checksum, draft.size))
        if is_last:
            yield draft


def _segments(pieces: Iterable[tuple[Draft, bytes]], threshold: int) -> Iterator[_Segment]:
    for draft, piece in pieces:
        if not piece:
            continue
        added = [piece] if draft.received else [draft.header, piece]
        draft.received += sum(map(len, added))
        is_last = draft.received + len(draft.footer) == draft.size
        draft.waiting += [*added, draft.footer] if is_last else added
        if is_last or draft.received - draft.sent >= threshold:
            if draft.path.suffix == ".gz" and not draft.packer:
                draft.packer = _choose_packer(draft.waiting)
            yield draft, draft.waiting, is_last
            draft.waiting, draft.sent = [], draft.received


def _choose_packer(pieces: list[bytes]) -> Packer:
    """Return the fastest packer that comes close to zlib's level 6 on the start of a file."""
    sample = b""
    for piece in pieces:
        sample += piece[: _SAMPLE_BYTES - len(sample)]
    if len(sample) < _SEGMENT_BYTES[0]:
        return _PACKERS[-1]
    enough = len(zlib_ng.compress(sample, 6)) * _SAMPLE_MARGIN
    close = (each for each in _PACKERS[:-1] if len(_deflate(each, sample, True)) <= enough)
    return next(close, _PACKERS[-1])


def _deflate(packer: Packer, data: bytes, is_last: bool) -> bytes:
    stream = packer(wbits=-15)
    return bytes(
        stream.compress(data) + stream.flush(zlib.Z_FINISH if is_last else zlib.Z_FULL_FLUSH)
    )


def _pack(segment: _Segment) -> tuple[Draft, bytes, int, int, bool]:
    draft, pieces, is_last = segment
    data = b"".join(pieces)
    packed = _deflate(draft.packer, data, is_last) if draft.packer else data
    return draft, packed, isal_zlib.crc32(data), len(data), is_last
