"""Writes many files at once from pieces that arrive in any order, in bounded memory."""

import struct
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from isal import isal_zlib
from zlib_ng import zlib_ng

from sitemapkit.core.parallel import bundled, ordered_map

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
_BYTES_A_TRIAL = 24 << 20
_BUNDLE_BYTES = 1 << 20
_WAITING_BYTES = 192 << 20
_SEGMENT_BYTES = (32 << 10, 2 << 20)


@dataclass(eq=False)
class Draft:
    """A file being written. `size` is its unpacked size, which is known beforehand."""

    id: int
    kind: str
    """Files of one kind pack alike."""
    path: Path
    header: bytes
    footer: bytes
    size: int
    checksum: int = 0
    packer: Packer | None = None
    received: int = 0
    sent: int = 0
    waiting: list[bytes] = field(default_factory=list)


class _Segment(NamedTuple):
    draft: Draft
    pieces: list[bytes]
    size: int
    is_last: bool


def write(pieces: Iterable[tuple[Draft, bytes]], file_count: int) -> Iterator[Draft]:
    """Append each piece to its draft, and yield the drafts as they become whole.

    Segments are packed apart, in threads, and join into one ordinary gzip member.
    """
    threshold = min(max(_WAITING_BYTES // max(file_count, 1), _SEGMENT_BYTES[0]), _SEGMENT_BYTES[1])
    bundles = bundled(_segments(pieces, threshold), lambda each: each.size, _BUNDLE_BYTES)
    packed = ordered_map(lambda bundle: list(map(_pack, bundle)), bundles)
    for (draft, _, size, is_last), data, checksum in chain.from_iterable(packed):
        draft.checksum = isal_zlib.crc32_combine(draft.checksum, checksum, size)
        with draft.path.open("ab") as file:
            if draft.packer and not file.tell():
                file.write(_GZIP_HEADER)
            file.writelines(data)
            if draft.packer and is_last:
                file.write(struct.pack("<II", draft.checksum, draft.size))
        if is_last:
            yield draft


def _segments(pieces: Iterable[tuple[Draft, bytes]], threshold: int) -> Iterator[_Segment]:
    chosen: dict[tuple[str, bool], Packer] = {}
    since_trial: Counter[tuple[str, bool]] = Counter()
    for draft, piece in pieces:
        if not piece:
            continue
        added = [piece] if draft.received else [draft.header, piece]
        draft.received += sum(map(len, added))
        is_last = draft.received + len(draft.footer) == draft.size
        draft.waiting += [*added, draft.footer] if is_last else added
        if not (is_last or draft.received - draft.sent >= threshold):
            continue
        if not draft.sent and draft.path.suffix == ".gz":
            kind = draft.kind, draft.size < _SAMPLE_BYTES
            if kind not in chosen or since_trial[kind] > _BYTES_A_TRIAL:
                chosen[kind], since_trial[kind] = _choose_packer(draft.waiting), 0
            draft.packer = chosen[kind]
            since_trial[kind] += draft.size
        end = draft.size if is_last else draft.received
        yield _Segment(draft, draft.waiting, end - draft.sent, is_last)
        draft.waiting, draft.sent = [], end


def _choose_packer(pieces: list[bytes]) -> Packer:
    """Return the fastest packer that comes close to zlib's level 6 on the start of a file."""
    sample = b""
    for piece in pieces:
        sample += piece[: _SAMPLE_BYTES - len(sample)]
    enough = len(zlib_ng.compress(sample, 6)) * _SAMPLE_MARGIN
    sizes = (sum(map(len, _deflate(each, [sample], True))) for each in _PACKERS[:-1])
    return next(
        (p for p, size in zip(_PACKERS, sizes, strict=False) if size <= enough), _PACKERS[-1]
    )


def _deflate(packer: Packer, pieces: list[bytes], is_last: bool) -> list[bytes]:
    stream = packer(wbits=-15)
    return [
        *map(stream.compress, pieces),
        stream.flush(zlib.Z_FINISH if is_last else zlib.Z_FULL_FLUSH),
    ]


def _pack(segment: _Segment) -> tuple[_Segment, list[bytes], int]:
    draft, pieces, size, is_last = segment
    if size < len(pieces) * _SEGMENT_BYTES[0]:  # a call for each would cost more than a copy
        pieces = [b"".join(pieces)]
    checksum = 0
    for piece in pieces:
        checksum = isal_zlib.crc32(piece, checksum)
    data = _deflate(draft.packer, pieces, is_last) if draft.packer else pieces
    return segment._replace(pieces=[]), data, checksum
