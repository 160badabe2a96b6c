"""Writes a stream of frames as text, CSV, JSON Lines or Parquet, in flat memory."""

import io
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

import polars as pl
from polars.io.plugins import register_io_source

from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError
from sitemapkit.core.parallel import ordered_map
from sitemapkit.core.table import as_bytes
from sitemapkit.output.files import replacing, spreadsheet_safe

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

Frames = Iterator[pl.DataFrame]
Output = Address | IO[bytes]
_OTHER_SUFFIXES = (".gz", ".json", ".ods", ".tsv", ".xls", ".xlsx", ".xml", ".zip")
_ROW_GROUP_ROWS = 50_000
_ROW_GROUP_BYTES = 12 << 20  # Polars holds several groups at once
_SUFFIXES = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet"}


def write_text(frames: Frames, schema: pl.Schema, file: IO[bytes]) -> None:
    """Write the first column, a value a line, with nothing that a terminal would obey."""
    controls = {
        chr(n): "".join(f"%{b:02X}" for b in chr(n).encode())
        for n in (*range(32), *range(127, 160))
    }

    def encode(frame: pl.DataFrame, buffer: io.BytesIO) -> None:
        lines = frame.select(pl.first())
        lines.write_csv(buffer, include_header=False, quote_style="never")
        if _may_hold_controls(buffer.getvalue(), lines.height):
            buffer.seek(0)  # the new text is no shorter
            lines = lines.select(pl.first().str.replace_many(controls))
            lines.write_csv(buffer, include_header=False, quote_style="never")

    _write(frames, encode, file)


def write_csv(frames: Frames, schema: pl.Schema, file: IO[bytes]) -> None:
    """Write nested columns as JSON, and nothing that a spreadsheet would run."""

    def encode(frame: pl.DataFrame, buffer: IO[bytes]) -> None:
        flat = frame.with_columns(
            _as_json(frame[n]) for n, dtype in schema.items() if dtype.is_nested()
        )
        spreadsheet_safe(flat).write_csv(buffer, include_header=False)

    first = next(frames, schema.to_frame())  # a tree that cannot be read gets no header
    header = pl.DataFrame([schema.names()], orient="row")  # a user may have named the columns
    file.write(spreadsheet_safe(header).write_csv(include_header=False).encode())
    _write(chain([first], frames), encode, file)


def write_jsonl(frames: Frames, schema: pl.Schema, file: IO[bytes]) -> None:
    """Write an object a line."""
    _write(frames, lambda frame, buffer: frame.write_ndjson(buffer), file)


def write_parquet(frames: Frames, schema: pl.Schema, file: IO[bytes]) -> None:
    """Write one Parquet file."""
    if isinstance(file, io.IOBase) and file.seekable():
        _sink_parquet(frames, schema, file)
        return
    with tempfile.TemporaryFile() as whole:  # while a pipe is full, Polars would pile up rows
        _sink_parquet(frames, schema, whole)
        whole.seek(0)
        shutil.copyfileobj(whole, file)
    file.flush()


def _sink_parquet(frames: Frames, schema: pl.Schema, file: IO[bytes]) -> None:
    # If anything raises inside Polars, it returns while its threads still call Python. So a failure
    # is only noted: the rows end, and what Polars writes after it is dropped.
    failures: list[BaseException] = []

    first = next(frames, schema.to_frame())
    fitting = _ROW_GROUP_BYTES * first.height // max(int(first.estimated_size()), 1)
    rows = min(max(fitting, 1000), _ROW_GROUP_ROWS) if first.height else _ROW_GROUP_ROWS

    def next_frame() -> pl.DataFrame | None:
        try:
            return None if failures else next(frames, None)
        except BaseException as error:
            failures.append(error)
            return None

    def source(*_: object) -> Frames:
        yield first
        while (frame := next_frame()) is not None:
            yield frame

    class Sink(io.RawIOBase):
        def write(self, data: "ReadableBuffer") -> int:
            try:
                if not failures:
                    return file.write(data)
            except OSError as error:
                failures.append(error)
            return memoryview(data).nbytes

    try:
        register_io_source(source, schema=schema).sink_parquet(
            cast(IO[bytes], Sink()), compression="snappy", statistics=False, row_group_size=rows
        )
    except BaseException as error:
        failures.append(error)
    if failures:
        raise failures[0] from None
    file.flush()


_WRITERS: dict[str, Callable[[Frames, pl.Schema, IO[bytes]], None]] = {
    "text": write_text,
    "csv": write_csv,
    "jsonl": write_jsonl,
    "parquet": write_parquet,
}


def table_format(format: str | None, output: Output | None, default: str) -> str:
    """Return the format that was asked for, else the one that the output's suffix names."""
    suffix = Path(output).suffix.lower() if isinstance(output, str | os.PathLike) else ""
    if not format and suffix in _OTHER_SUFFIXES:
        raise ConfigError(
            f"Cannot write {suffix}. End the name in {', '.join(_SUFFIXES)}, or give --format."
        )
    format = format or _SUFFIXES.get(suffix, default)
    if format not in _WRITERS:
        raise ConfigError(f"No format {format!r}; there are {', '.join(_WRITERS)}.")
    return format


def write_table(frames: Frames, schema: pl.Schema, output: Output, format: str) -> None:
    """Write to an open file, or replace the file at a path once all is written."""
    if isinstance(output, str | os.PathLike):
        with replacing(output) as file:
            _WRITERS[format](frames, schema, file)
    else:
        _WRITERS[format](frames, schema, output)


def _write(
    frames: Frames, encode: Callable[[pl.DataFrame, io.BytesIO], None], file: IO[bytes]
) -> None:
    # Through a buffer, so that a closed pipe or a full disk is Python's own error.
    def encoded(frame: pl.DataFrame) -> memoryview:
        buffer = io.BytesIO()
        encode(frame, buffer)
        return buffer.getbuffer()

    file.writelines(ordered_map(encoded, frames, workers=2))
    file.flush()


def _may_hold_controls(text: bytes, lines: int) -> bool:
    """Look at the bytes, which is ten times as fast as searching each value."""
    data = as_bytes(pl.Series([text]))
    return b"\x7f" in text or b"\xc2" in text or (data < ord(" ")).sum() > lines


def _as_json(values: pl.Series) -> pl.Expr:
    if values.null_count() == len(values):
        return pl.lit(None, pl.String).alias(values.name)
    wrapped = pl.struct(v=pl.col(values.name)).struct.json_encode()
    text = wrapped.str.strip_prefix('{"v":').str.strip_suffix("}")
    return pl.when(pl.col(values.name).is_not_null()).then(text).alias(values.name)
