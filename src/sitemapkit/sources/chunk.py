"""What every source yields."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from sitemapkit.core import table
from sitemapkit.core.errors import SourceError

CHUNK_ROWS = 100_000


@dataclass(frozen=True)
class Chunk:
    """Some rows of a source. `load` parses them, so that the work can be done in any thread.

    It returns a batch of the entries table with `line`, and perhaps `ragged`: true for a row
    with more cells than the header, whose `loc` is then the whole row.
    """

    source: str
    load: Callable[[], pl.DataFrame]


def pick_columns(names: Sequence[str], source: str) -> dict[str, str]:
    """Map each column of the entries table to the source's name for it."""
    picked: dict[str, str] = {}
    for name in names:
        if (column := name.strip().lower()) in table.ENTRIES:
            picked.setdefault(column, name)
    if "loc" not in picked:
        found = ", ".join(repr(name[:40]) for name in names[:12]) or "none"
        raise SourceError(
            f"{source} has no column named loc (it has {found}). Name the column of URLs loc."
        )
    return picked


def as_entries(frame: pl.DataFrame, first_line: int, source: str) -> pl.DataFrame:
    """Turn a frame of any types into a batch of the entries table."""
    columns = []
    for column, name in pick_columns(frame.columns, source).items():
        values, dtype = pl.col(name), frame.schema[name]
        if isinstance(dtype, pl.Datetime):
            values = values.dt.to_string(
                "%Y-%m-%dT%H:%M:%S%.f" + ("%:z" if dtype.time_zone else "")
            )
        elif dtype.is_float():
            values = values.fill_nan(None)
        columns.append(
            (values if column in table.EXTENSIONS else values.cast(pl.String)).alias(column)
        )
    try:
        return frame.select(columns).with_row_index("line", first_line)
    except pl.exceptions.PolarsError as error:
        reason = str(error).partition("\n")[0]
        raise SourceError(
            f"{source}: a column does not hold text, dates or numbers: {reason}"
        ) from error
