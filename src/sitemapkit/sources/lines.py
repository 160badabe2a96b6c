"""Cuts a text source into blocks of whole lines."""

from collections.abc import Callable, Iterator
from typing import IO

from sitemapkit.core.errors import SourceError

BLOCK_BYTES = 5 << 20
MAX_ROW_BYTES = 16 << 20


def after_last_line(data: bytes) -> int:
    """Return where the last whole line ends, or 0."""
    return data.rfind(b"\n") + 1


def line_blocks(
    head: bytes,
    stream: IO[bytes],
    line: int,
    source: str,
    cut: Callable[[bytes], int] = after_last_line,
) -> Iterator[tuple[bytes, int]]:
    """Yield each block with the number of its first line."""
    rest = head
    while more := stream.read(BLOCK_BYTES):
        if end := cut(rest):
            yield rest[:end], line
            line += rest.count(b"\n", 0, end)
        elif len(rest) > MAX_ROW_BYTES:
            raise SourceError(
                f"{source}:{line}: no row ends within {MAX_ROW_BYTES:,} bytes. "
                "Look for a quote that is never closed, or a file that is not a list of URLs."
            )
        rest = b"".join((memoryview(rest)[end:], more))
    if rest:
        yield rest, line


def decode(block: bytes, line: int, source: str) -> str:
    """Return a block's text, or say where it is not UTF-8."""
    try:
        return block.decode()
    except UnicodeDecodeError as error:
        line += block.count(b"\n", 0, error.start)
        raise SourceError(
            f"{source}:{line}: this is not UTF-8 text. Save the file as UTF-8."
        ) from None
