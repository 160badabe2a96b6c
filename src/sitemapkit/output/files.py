"""Writing the user's own output files: whole or not at all, and safe in a spreadsheet."""

import contextlib
import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import polars as pl
import polars.selectors as cs
from isal import isal_zlib

from sitemapkit.core import drafts
from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError, PublishError
from sitemapkit.core.mark import HEAD_BYTES
from sitemapkit.core.protocol import GZIP_MAGIC
from sitemapkit.output.terminal import terminal_safe

FORMULA_START = r"[=+\-@\t\r]"
_SITEMAP = re.compile(
    rb"(?s)(?:\xef\xbb\xbf)?\s*(?:<[?!].*?)?<(?:\w+:)?(?:urlset|sitemapindex)[\s>]"
)


@contextlib.contextmanager
def replacing(path: Address) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path` only if the block ends well."""
    require_local(path)
    try:
        if Path(path).exists() and not Path(path).is_file():  # a pipe or a device
            with Path(path).open("wb") as file:
                yield terminal_safe(file)
            return
        target = Path(path).resolve()
        if _SITEMAP.match(file_start(target)):
            raise ConfigError(
                f"{os.fspath(path)} is a sitemap, and was left alone. Name another file."
            )
        with drafts.beside(target) as draft:
            with draft.open("xb") as file:
                yield file
            if target.exists():
                _copy_permissions(target, draft)
            draft.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise PublishError(
            f"Cannot write {os.fspath(path)}: {error.strerror or error}. Choose another place."
        ) from error


def _copy_permissions(old: Path, new: Path) -> None:
    shutil.copymode(old, new)
    if sys.platform != "win32":
        # Only root may give a file away, but a member of the group may keep the group.
        for owner in ((-1, old.stat().st_gid), (old.stat().st_uid, -1)):
            with contextlib.suppress(PermissionError):
                os.chown(new, *owner)


def require_local(path: Address) -> None:
    """Refuse an address where a file's path is needed."""
    if scheme := re.match(r"\w\w+://", os.fspath(path)):  # the rest may hold a password
        raise ConfigError(f"Cannot write this file to {scheme[0]}. Give a path on this machine.")


def file_start(path: Path) -> bytes:
    """Return a file's first bytes, decompressed; none if it is missing or damaged."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return unpacked_start(file.read(2 * HEAD_BYTES))


def unpacked_start(start: bytes) -> bytes:
    """Return what the first bytes of a file stand for, whether or not it is compressed."""
    if not start.startswith(GZIP_MAGIC):
        return start[:HEAD_BYTES]
    try:
        return isal_zlib.decompressobj(31).decompress(start, HEAD_BYTES)
    except isal_zlib.error:  # type: ignore[misc]  # the stub is wrong
        return b""


def refuse_overwriting(source: object, output: object) -> None:
    """Raise if both name the same file."""
    if isinstance(source, str | os.PathLike) and isinstance(output, str | os.PathLike):
        with contextlib.suppress(OSError, ValueError):
            if Path(source).is_file() and Path(source).samefile(output):
                raise ConfigError(f"{output} is the input. Write the output to another file.")


def spreadsheet_safe(frame: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    start = f"^{FORMULA_START}"
    # Letters sort after every sign that starts a formula, so a column of URLs needs no search.
    suspects = (texts for texts in frame.select(cs.string()) if str(texts.min()) < "A")
    return frame.with_columns(
        texts.str.replace(start, "'$0") for texts in suspects if texts.str.contains(start).any()
    )
