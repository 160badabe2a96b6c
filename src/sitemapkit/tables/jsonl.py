"""JSON Lines, and JSON arrays, which are cut into such lines."""

import json
from collections.abc import Iterator
from functools import partial
from itertools import chain, pairwise
from operator import itemgetter

import polars as pl

from sitemapkit.core import table
from sitemapkit.core.errors import SourceError
from sitemapkit.core.parallel import bundled
from sitemapkit.tables import lines as text_lines
from sitemapkit.tables import names
from sitemapkit.tables.chunk import Chunk, Reading
from sitemapkit.tables.columns import SAMPLE_ROWS
from sitemapkit.tables.frames import filled_cells
from sitemapkit.tables.json_rows import JsonRows
from sitemapkit.tables.lines import MAX_ROW_BYTES, Readable, decode, line_blocks

MAX_LATE_KEYS = 1_500  # a page may have 1,000 images
_MOST_BLOCKS = 3  # in a chunk
_NEARLY_FULL = 0.8
_STRING = r'"(?:[^"\\]|\\.)*"'
_NO_BRACKETS = rf'(?:[^"\[\]{{}}]|{_STRING})*'
_WITH_LISTS = rf'(?:[^"\[\]{{}}]|{_STRING}|[\[{{]{_NO_BRACKETS}[\]}}])*'
_WITH_RECORDS = rf'(?:[^"\[\]{{}}]|{_STRING}|[\[{{]{_WITH_LISTS}[\]}}])*'
# A piece is a whole row of the usual depth, or the text up to a bracket, or what is left over.
_USUAL_ROW = rf"\s*(?:\{{{_WITH_RECORDS}\}}|{_STRING}|null)\s*,"
_PIECE = rf"(?s){_USUAL_ROW}|{_NO_BRACKETS}(?:[\[{{]|[\]}}]\s*,?)|.+"


def read_jsonl(head: bytes, stream: Readable, source: str, reading: Reading) -> Iterator[Chunk]:
    """Read an object a line. A key may first appear on any line."""
    return _chunks(_lines(head, stream, source), _Keys(source, reading))


def read_array(head: bytes, stream: Readable, source: str, reading: Reading) -> Iterator[Chunk]:
    """Read an array of objects or of URLs, however it is laid out, in flat memory."""
    return _chunks(_elements(head, stream, source), _Keys(source, reading))


def _chunks(blocks: Iterator[tuple[pl.Series, pl.Series]], keys: "_Keys") -> Iterator[Chunk]:
    """Each chunk has a fixed cost, so blocks whose rows share most of their text go together."""

    def cut() -> Iterator[tuple[JsonRows, int]]:
        for texts, numbers in blocks:
            if texts.is_empty():
                continue
            if not keys.picked:
                first = zip(texts.head(SAMPLE_ROWS), numbers, strict=False)
                keys.learn([_object(row, number, keys.source) for row, number in first])
            shared = [keys.picked[x] for x in ("images", "alternates") if x in keys.picked]
            rows = JsonRows.of(texts, numbers, shared)
            least = texts.estimated_size() // _MOST_BLOCKS
            yield rows, int(max(rows.pieces().estimated_size(), least))

    for bundle in bundled(cut(), itemgetter(1), int(text_lines.BLOCK_BYTES * _NEARLY_FULL)):
        yield Chunk(keys.source, partial(_load, [rows for rows, _ in bundle], keys))


def _lines(head: bytes, stream: Readable, source: str) -> Iterator[tuple[pl.Series, pl.Series]]:
    """Yield the rows of each block, and their line numbers."""
    for block, start in line_blocks(head, stream, 1, source):
        try:
            # After a line break, Polars cannot take the first bytes for a compressed file's.
            rows = pl.read_lines(b"\n" + block).to_series()[1:].rechunk()
        except pl.exceptions.PolarsError:
            decode(block, start, source)
            raise
        filled = rows.str.contains(r"\S")
        yield rows.filter(filled), filled.arg_true() + start


def _elements(head: bytes, stream: Readable, source: str) -> Iterator[tuple[pl.Series, pl.Series]]:
    """Yield an array's elements as objects on one line each, and their line numbers."""
    line, rest = head.partition(b"[")[0].count(b"\n") + 1, ""
    blocks = text_lines.texts(head, stream, source)
    for block, more in pairwise(chain([next(blocks).partition("[")[2]], blocks, [None])):
        text = f"{rest}{block}"
        if more is None and text.rstrip().endswith("]"):
            text = text.rstrip()[:-1].rstrip().removesuffix(",")
            text += ",]" if text else "]"
        pieces, rest = _whole_elements(text)
        breaks = pieces.str.count_matches("\n", literal=True)
        rows = pieces.str.strip_chars_start().str.strip_suffix(",")
        numbers = breaks.cum_sum() - rows.str.count_matches("\n", literal=True) + line
        line += int(breaks.sum())
        if len(rest) > MAX_ROW_BYTES or (more is None and rest != "]"):
            line += rest[: len(rest) - len(rest.lstrip())].count("\n")
            raise SourceError(
                f"{source}:{line}: the JSON array is broken or cut short here "
                f"({rest.strip()[:40]!r}).",
                remedy="Export it again, as an array of objects or of URLs.",
            )
        rows = rows.str.replace_all("[\r\n]", " ").str.replace(r"^null\s*$", "{}")
        rows = table.patch(rows, rows.str.starts_with('"'), lambda url: '{"loc":' + url + "}")
        yield rows, numbers


def _whole_elements(text: str) -> tuple[pl.Series, str]:
    """Cut the inside of an array into elements, each with its comma, and the text after them."""
    # The added quote makes sure that the last piece is only what is left over.
    pieces = pl.Series("piece", [text + '"']).str.extract_all(_PIECE).explode()
    piece = pl.col("piece")
    opens = piece.str.ends_with("{") | piece.str.ends_with("[")
    closes = piece.str.contains(r"[\]}]\s*,?$") & ~piece.str.contains(r"^\s*\{")
    depth = (opens.cast(pl.Int32) - closes.cast(pl.Int32)).cum_sum()
    is_end = pieces.head(-1).to_frame().select((depth == 0) & piece.str.ends_with(",")).to_series()
    count = int(is_end.sum())
    if is_end.head(count).all():  # each element is one piece, as is usual
        return pieces.head(count), pieces[count:].str.join("").item()[:-1]
    data, offsets = text.encode(), pieces.head(-1).str.len_bytes().cum_sum().filter(is_end)
    starts = offsets.shift(fill_value=0)
    elements = pl.lit(data).bin.slice(pl.lit(starts), pl.lit(offsets - starts)).cast(pl.String)
    return pl.select(elements).to_series(), data[offsets[-1] :].decode()


class _Keys:
    """Which key holds what. The first rows decide, and later ones can add to it."""

    def __init__(self, source: str, reading: Reading) -> None:
        self.source, self._columns = source, reading.columns
        self._cells: dict[str, list[str]] = {}
        self.picked: dict[str, str] = {}

    def learn(self, rows: list[dict[str, object]]) -> None:
        for key, value in (item for row in rows for item in row.items()):
            self._cells.setdefault(key, []).extend(filled_cells([value]))
        self.picked = self.picked_with([])
        if isinstance(rows[0].get(self.picked["loc"]), list):
            raise SourceError(
                f"{self.source}: the rows are inside {self.picked['loc']!r}.",
                remedy="Give them as an array with nothing around it.",
            )
        words = [name for name, (field, _) in names.FIELD_OF.items() if field not in self.picked]
        words = [name for name in words if name != "hreflang" or "alternates" not in self.picked]
        forms = [name.replace("_", "[ _:-]?") for name in words]
        forms += [names.NUMBERED_IMAGE, names.LANGUAGE_COLUMN.replace("_", "[_-]")]
        forms += map(pl.escape_regex, set(self._columns.given_names) - self._cells.keys())
        self._late = rf'"(?i:{"|".join(forms)})"\s*:'

    def late(self, rows: pl.Series) -> list[str]:
        """Return keys that name fields and that the first rows lacked. Some may be nested."""
        rows = rows.filter(rows.str.contains(self._late))
        found = rows.str.extract_all(self._late).explode().unique().sort()
        if len(found) > MAX_LATE_KEYS:
            raise SourceError(
                f"{self.source}: the rows have over {MAX_LATE_KEYS:,} keys that name fields.",
                remedy='Give images and alternates as lists, as in "images": ["/a.jpg"].',
            )
        keys = found.str.extract('"(.*)"').drop_nulls().unique(maintain_order=True)
        return [key for key in keys if key not in self._cells]

    def picked_with(self, late: list[str]) -> dict[str, str]:
        """Return the key of each field in rows that also have the `late` keys."""
        cells: dict[str, list[str]] = self._cells | {key: [] for key in late}
        picked = self._columns.pick(list(cells), list(cells.values()), self.source)
        return {field: list(cells)[place] for field, place in picked.items()}


def _load(parts: list[JsonRows], keys: _Keys) -> pl.DataFrame:
    rows = JsonRows.concat(parts)
    picked, late, numbers = keys.picked, keys.late(rows.pieces()), rows.lines
    try:
        found = _decoded(rows, picked, late)
        if late := [key for key in late if found[key].count()]:
            picked = keys.picked_with(late)
            found = _decoded(rows, picked, [])
        fields = (found[key].rechunk().alias(field) for field, key in picked.items())
        return pl.DataFrame([*fields, numbers.alias("line")])
    except pl.exceptions.PolarsError as error:
        for number, row in zip(numbers, rows.whole(), strict=True):
            _object(row, number, keys.source)
        reason = str(error).partition("\n")[0]
        raise SourceError(
            f"{keys.source}: cannot read the rows from line {numbers[0]} on: {reason}"
        ) from error


def _decoded(cut: JsonRows, picked: dict[str, str], more_keys: list[str]) -> pl.DataFrame:
    as_text: dict[str, pl.DataType] = dict.fromkeys([*picked.values(), *more_keys], pl.String())
    typed = as_text | {picked[f]: table.ENTRIES[f] for f in table.EXTENSIONS if f in picked}
    try:
        return cut.decoded(pl.Struct(typed))
    except pl.exceptions.PolarsError:  # as text, `nested` can read any other shape
        rows = cut.whole()
        rows = table.patch(rows, rows.str.contains("NaN|Infinity"), _without_nan)
        rows = table.patch(rows, rows.str.contains(r"\\(?:\\|u005[cC])"), _nested_as_text)
        return pl.read_ndjson(rows.str.join("\n").cast(pl.Binary).item(), schema=as_text)


def _without_nan(rows: pl.Series) -> pl.Series:
    """Python writes NaN for an empty cell, though JSON has no such word."""
    pieces = rows.str.extract_all(rf"(?s){_STRING}|-?\w+|.")
    return pieces.list.eval(
        pl.element().replace(["NaN", "Infinity", "-Infinity"], "null")
    ).list.join("")


def _nested_as_text(rows: pl.Series) -> pl.Series:
    """Polars loses a backslash when it turns a nested value into text."""

    def rewritten(row: str) -> str:
        try:
            values = json.loads(row).items()
        except (ValueError, AttributeError, RecursionError):
            return row
        return json.dumps(
            {key: json.dumps(x) if isinstance(x, list | dict) else x for key, x in values}
        )

    return pl.Series(rows.name, list(map(rewritten, rows)), pl.String)


def _object(text: str, line: int, source: str) -> dict[str, object]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        value = getattr(error, "msg", "nested too deep")
    if not isinstance(value, dict):
        raise SourceError(
            f"{source}:{line}: this is not one JSON object ({str(value)[:60]}).",
            remedy='Write each row as {"loc": "https://…"}, on a line of its own or in an array '
            "with nothing around it.",
        )
    return value
