"""Writing the user's own output files: whole or not at all, and safe in a spreadsheet."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import polars as pl
import polars.selectors as cs

from sitemapkit.core.errors import ConfigError, PublishError

FORMULA_START = r"[=+\-@\t\r]"


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path` only if the block ends well."""
    try:
        if Path(path).exists() and not Path(path).is_file():  # a pipe or a device
            with Path(path).open("wb") as file:
                yield file
            return
        target = Path(path).resolve()
        draft = target.with_name(f".{target.name}.sitemapkit")
        draft.unlink(missing_ok=True)  # what a killed run left
        try:
            with draft.open("xb") as file:
                yield file
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise PublishError(
            f"Cannot write {os.fspath(path)}: {error.strerror or error}. Choose another place."
        ) from error


def refuse_overwriting(source: object, output: object) -> None:
    """Raise if both name the same file."""
    if isinstance(source, str | os.PathLike) and isinstance(output, str | os.PathLike):
        with contextlib.suppress(OSError, ValueError):
            if Path(source).is_file() and Path(source).samefile(output):
                raise ConfigError(f"{output} is the input. Write the output to another file.")


def spreadsheet_safe(frame: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return frame.with_columns(cs.string().str.replace(f"^{FORMULA_START}", "'$0"))
