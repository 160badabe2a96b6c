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

from sitemapkit.build.xml.documents import FOOTER
from sitemapkit.core.parallel import bundled, ordered_map
from sitemapkit.core.protocol import GZIP_MAGIC

Compressor = Callable[..., Any]

# Fastest first. isal is over ten times as fast as zlib's level 6 and often only 7 % larger, but
# 30 % larger on percent-encoded text.
_COMPRESSORS: tuple[Compressor, ...] = (
    partial(isal_zlib.compressobj, 2),
    partial(zlib_ng.compressobj, 3),
    partial(zlib_ng.compressobj, 4),
    partial(zlib_ng.compressobj, 5),
)
_SAMPLE_BYTES = 256 << 10  # several windows: a file's very start flatters the fast ones
_SMALL_FILE_BYTES = 64 << 10
_SAMPLE_MARGIN = 1.08
_GZIP_HEADER = GZIP_MAGIC + b"\x08\x00\x00\x00\x00\x00\x00\xff"  # no name and no time
_BYTES_PER_TRIAL = 100 << 20
_BUNDLE_BYTES = 4 << 20
_WAITING_BYTES = 96 << 20
_SLICE_BYTES = (32 << 10, 2 << 20)


@dataclass(eq=False)
class OpenFile:
    """A file being written. `size` is its uncompressed size, which is known beforehand."""

    id: int
    kind: str
    """Files of one kind compress alike."""
    path: Path
    header: bytes
    size: int
    checksum: int = 0
    compressor: Compressor | None = None
    received: int = 0
    sent: int = 0
    waiting: list[bytes] = field(default_factory=list)


class _Slice(NamedTuple):
    file: OpenFile
    pieces: list[bytes]
    size: int
    is_last: bool


def write(pieces: Iterable[tuple[OpenFile, bytes]], file_count: int) -> Iterator[OpenFile]:
    """Append each piece to its file, and yield the files as they become complete.

    Slices are compressed separately, in threads, and join into one ordinary gzip member.
    """
    threshold = min(max(_WAITING_BYTES // max(file_count, 1), _SLICE_BYTES[0]), _SLICE_BYTES[1])
    bundles = bundled(_slices(pieces, threshold), lambda each: each.size, _BUNDLE_BYTES)
    compressed = ordered_map(lambda bundle: list(map(_compress, bundle)), bundles)
    for (file, _, size, is_last), data, checksum in chain.from_iterable(compressed):
        file.checksum = isal_zlib.crc32_combine(file.checksum, checksum, size)
        with file.path.open("ab") as stream:
            if file.compressor and not stream.tell():
                stream.write(_GZIP_HEADER)
            stream.writelines(data)
            if file.compressor and is_last:
                stream.write(struct.pack("<II", file.checksum, file.size))
        if is_last:
            yield file


def _slices(pieces: Iterable[tuple[OpenFile, bytes]], threshold: int) -> Iterator[_Slice]:
    chosen: dict[tuple[str, bool], Compressor] = {}
    since_trial: Counter[tuple[str, bool]] = Counter()
    for file, piece in pieces:
        if not piece:
            continue
        added = [piece] if file.received else [file.header, piece]
        file.received += sum(map(len, added))
        is_last = file.received + len(FOOTER) == file.size
        file.waiting += [*added, FOOTER] if is_last else added
        if not (is_last or file.received - file.sent >= threshold):
            continue
        if not file.sent and file.path.suffix == ".gz":
            kind = file.kind, file.size < _SMALL_FILE_BYTES
            if kind not in chosen or since_trial[kind] > _BYTES_PER_TRIAL:
                chosen[kind], since_trial[kind] = _choose_compressor(file.waiting), 0
            file.compressor = chosen[kind]
            since_trial[kind] += file.size
        end = file.size if is_last else file.received
        yield _Slice(file, file.waiting, end - file.sent, is_last)
        file.waiting, file.sent = [], end


def _choose_compressor(pieces: list[bytes]) -> Compressor:
    """Return the fastest compressor that comes close to zlib's level 6 on the start of a file."""
    sample = b""
    for piece in pieces:
        sample += piece[: _SAMPLE_BYTES - len(sample)]
    enough = len(zlib_ng.compress(sample, 6)) * _SAMPLE_MARGIN
    sizes = (sum(map(len, _deflate(each, [sample], True))) for each in _COMPRESSORS[:-1])
    return next(
        (p for p, size in zip(_COMPRESSORS, sizes, strict=False) if size <= enough),
        _COMPRESSORS[-1],
    )


def _deflate(compressor: Compressor, pieces: list[bytes], is_last: bool) -> list[bytes]:
    stream = compressor(wbits=-15)
    return [
        *map(stream.compress, pieces),
        stream.flush(zlib.Z_FINISH if is_last else zlib.Z_FULL_FLUSH),
    ]


def _compress(slice_: _Slice) -> tuple[_Slice, list[bytes], int]:
    file, pieces, size, is_last = slice_
    if size < len(pieces) * _SLICE_BYTES[0]:  # a call for each would cost more than a copy
        pieces = [b"".join(pieces)]
    checksum = 0
    for piece in pieces:
        checksum = isal_zlib.crc32(piece, checksum)
    data = _deflate(file.compressor, pieces, is_last) if file.compressor else pieces
    return slice_._replace(pieces=[]), data, checksum
