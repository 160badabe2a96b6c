"""Writes many files at once from pieces that arrive in any order, in bounded memory."""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from isal import isal_zlib

from sitemapkit.core.parallel import ordered_map

LEVEL = 2  # ten times as fast as zlib's 6, for about 7 % more bytes
_GZIP_HEADER = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"  # no name and no time
_WAITING_BYTES = 192 << 20
_SEGMENT_BYTES = (32 << 10, 2 << 20)


@dataclass(eq=False)
class Draft:
    """A file being written. `size` is its unpacked size, which is known beforehand."""

    path: Path
    header: bytes
    footer: bytes
    size: int
    checksum: int = 0
    _received: int = 0
    _sent: int = 0
    _waiting: list[bytes] = field(default_factory=list)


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
            file.writelines(packed)
            if gzip and is_last:
                file.write(struct.pack("<II", draft.checksum, draft.size))
        if is_last:
            yield draft


def _segments(
    pieces: Iterable[tuple[Draft, bytes]], threshold: int
) -> Iterator[tuple[Draft, list[bytes], bool]]:
    for draft, piece in pieces:
        added = [piece] if draft._received else [draft.header, piece]
        draft._received += sum(map(len, added))
        is_last = draft._received + len(draft.footer) == draft.size
        draft._waiting += [*added, draft.footer] if is_last else added
        if is_last or draft._received - draft._sent >= threshold:
            yield draft, draft._waiting, is_last
            draft._waiting, draft._sent = [], draft._received


def _pack(segment: tuple[Draft, list[bytes], bool]) -> tuple[Draft, list[bytes], int, int, bool]:
    draft, pieces, is_last = segment
    checksum, size = 0, sum(map(len, pieces))
    for piece in pieces:
        checksum = isal_zlib.crc32(piece, checksum)
    if draft.path.suffix == ".gz":
        packer = isal_zlib.compressobj(LEVEL, wbits=-15)
        pieces = [packer.compress(piece) for piece in pieces]
        pieces.append(packer.flush(isal_zlib.Z_FINISH if is_last else isal_zlib.Z_FULL_FLUSH))
    return draft, pieces, checksum, size, is_last
