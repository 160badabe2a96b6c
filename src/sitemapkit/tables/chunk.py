"""What every source is given, and what it yields."""

import codecs
import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import polars as pl

from sitemapkit.core.addresses import NOWHERE
from sitemapkit.core.errors import ConfigError, SourceError
from sitemapkit.core.faults import Breach, Faults
from sitemapkit.core.fetching import Fetching
from sitemapkit.tables.columns import Columns
from sitemapkit.tables.damage import LastRow
from sitemapkit.tables.nested import is_nested
from sitemapkit.tables.streams import require_unchanged

CHUNK_ROWS = 100_000


@dataclass(frozen=True)
class Chunk:
    """Some rows of a source. `load` parses them, so that the work can be done in any thread.

    It returns `line` and the fields that `columns` picked, as text unless they are nested. It may
    add `ragged`: true for a row with more cells than the header, whose `loc` is then the whole
    row; and `verdict`: the id of a rule in `rules.exclusions`. With `rules_first`, the user's
    rules outrank its `section`.
    """

    source: str
    load: Callable[[], pl.DataFrame]
    rules_first: bool = False
    locate: Callable[[pl.DataFrame], pl.DataFrame] | None = None
    """Corrects the `file` and `line` of places, where lines do not count through `source`."""

    def then(self, change: Callable[[pl.DataFrame], pl.DataFrame]) -> "Chunk":
        """Return a chunk whose rows pass through `change` when they are loaded."""
        return replace(self, load=lambda: change(self.load()))

    def located(self, found: Iterable[Breach]) -> list[Breach]:
        """Return breaches of its rows, at the places where the user will find them."""
        return [Breach(b.rule, self.locate(b.places)) if self.locate else b for b in found]


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The user's options for reading sources, and what is learned while reading them."""

    columns: Columns = field(default_factory=Columns)
    encoding: str | None = None
    sheets: Sequence[str] = ()
    base_url: str = NOWHERE
    out: Path | None = None
    fetching: Fetching | None = None
    hash_content: bool = False
    """Whether a static site should give a `content_hash` column."""
    only: Sequence[str] = ()
    """If given, a source that is known to hold another section need not be read."""
    faults: Faults = field(default_factory=Faults)
    places: list[str] = field(default_factory=list)
    """The files and folders that were read, a database's file among them."""
    trees: list[str] = field(default_factory=list)
    """The top files of the trees that were read."""
    opened: dict[str, os.stat_result] = field(default_factory=dict)
    """Each file's size and time when it was opened."""
    unfinished: dict[str, LastRow] = field(default_factory=dict)
    """Last rows that end in their URL and have no line end, by their place. They may be cut."""

    chunk_heights: dict[str, list[int]] = field(default_factory=dict)
    may_be_empty: set[str] = field(default_factory=set)

    @property
    def row_counts(self) -> dict[str, int]:
        """How many rows each source gave. Known once every chunk has been loaded."""
        return {source: sum(heights) for source, heights in self.chunk_heights.items()}

    @property
    def empty(self) -> list[str]:
        """The sources that gave no rows, though they should."""
        return [
            x for x, count in self.row_counts.items() if not count and x not in self.may_be_empty
        ]

    def watched(self, source: str, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        """Pass on a source's chunks, and count their rows. A chunk with no URL counts as empty."""
        heights = self.chunk_heights.setdefault(source, [])

        def note(number: int, rows: pl.DataFrame) -> pl.DataFrame:
            has_urls = any(
                (urls.str.strip_chars() != "").any() for urls in (rows["loc"].head(), rows["loc"])
            )
            heights[number] = rows.height if has_urls else 0
            return rows

        for chunk in chunks:
            heights.append(0)
            yield chunk.then(partial(note, len(heights) - 1))

    def require_unchanged(self) -> None:
        """Raise if any file has been written to since it was opened."""
        for path, before in self.opened.items():
            with contextlib.suppress(OSError):
                require_unchanged(path, before, Path(path).stat())

    def __post_init__(self) -> None:
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except LookupError:
            raise ConfigError(
                f"--encoding {self.encoding!r} is unknown. Give a name such as windows-1251."
            ) from None


def as_entries(
    frame: pl.DataFrame, picked: Mapping[str, int], line: int, source: str
) -> pl.DataFrame:
    """Turn the picked columns of a frame of any types into what a chunk loads."""
    columns = []
    for name, place in picked.items():
        values, dtype = pl.nth(place), frame.dtypes[place]
        if isinstance(dtype, pl.Datetime):
            values = values.dt.to_string(
                "%Y-%m-%dT%H:%M:%S%.f" + ("%:z" if dtype.time_zone else "")
            )
        elif dtype == pl.Binary and name == "content_hash":
            values = values.bin.encode("hex")
        elif dtype.is_float():
            values = values.fill_nan(None)
        elif dtype.is_nested() and name.startswith("cell "):
            values = pl.struct(values.alias("value")).struct.json_encode()
        keeps_type = is_nested(name) and dtype.is_nested()
        columns.append((values if keeps_type else values.cast(pl.String)).alias(name))
    try:
        return frame.select(columns).with_row_index("line", line)
    except pl.exceptions.PolarsError as error:
        reason = str(error).partition("\n")[0]
        raise SourceError(
            f"{source}: a column does not hold text, dates or numbers: {reason}"
        ) from error
