"""JSON Lines, and JSON arrays, which are cut into such lines."""

import codecs
import json
from collections.abc import Iterator
from functools import partial

import polars as pl

from sitemapkit.core import table
from sitemapkit.core.errors import SourceError
from sitemapkit.tables import lines as text_lines
from sitemapkit.tables import names
from sitemapkit.tables.chunk import Chunk, Reading
from sitemapkit.tables.columns import SAMPLE_ROWS
from sitemapkit.tables.lines import MAX_ROW_BYTES, Readable, decode, line_blocks

MAX_LATE_KEYS = 1_500  # a page may have 1,000 images
_DEEPEST = 24  # in an array: a regex cannot count brackets
_STRING = r'"(?:[^"\\]|\\.)*"'
_VALUE = r"[^\s\S]"
for _ in range(_DEEPEST):
    _VALUE = rf'[\[{{](?:[^"\[\]{{}}]|{_STRING}|{_VALUE})*[\]}}]'
_ELEMENT = rf"\s*(?:{_VALUE}|{_STRING}|null)\s*"
# The last piece is whatever is not a whole element yet, so that no piece starts inside one.
_PIECES = rf"(?s){_ELEMENT},|.+"


def read_jsonl(head: bytes, stream: Readable, source: str, reading: Reading) -> Iterator[Chunk]:
    """Read an object a line. A key may first appear on any line."""
    keys = _Keys(source, reading)
    for block, start in line_blocks(head, stream, 1, source):
        if not keys.picked:
            texts = decode(block, start, source).split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS]
            keys.learn([_object(x, n, source) for n, x in enumerate(texts, start) if x.strip()])
        yield Chunk(source, partial(_load_lines, block, start, keys))


def read_array(head: bytes, stream: Readable, source: str, reading: Reading) -> Iterator[Chunk]:
    """Read an array of objects or of URLs, however it is laid out, in flat memory."""
    keys = _Keys(source, reading)
    opening, _, data = head.partition(b"[")
    line, rest, decoder = opening.count(b"\n") + 1, "", codecs.getincrementaldecoder("utf-8")()
    while True:
        more = stream.read(text_lines.BLOCK_BYTES)
        try:
            text = rest + decoder.decode(data, final=not more)
        except UnicodeDecodeError as error:
            decode(error.object, line + rest.count("\n"), source)
            raise
        if not more and text.rstrip().endswith("]"):
            text = text.rstrip()[:-1].rstrip().removesuffix(",")
            text += ",]" if text else "]"
        pieces = pl.Series([text + " "]).str.extract_all(_PIECES).explode()
        rest, pieces = pieces[-1][:-1], pieces.head(-1)
        breaks = pieces.str.count_matches("\n", literal=True)
        rows = pieces.str.strip_chars_start().str.strip_suffix(",")
        numbers = breaks.cum_sum() - rows.str.count_matches("\n", literal=True) + line
        line += int(breaks.sum())
        if len(rest) > MAX_ROW_BYTES or not (more or rest == "]"):
            line += rest[: len(rest) - len(rest.lstrip())].count("\n")
            raise SourceError(
                f"{source}:{line}: the JSON array is broken, cut short or nested over {_DEEPEST} "
                f"deep here ({rest.strip()[:40]!r}). Export it again, as an array of objects or "
                "of URLs."
            )
        rows = rows.str.replace_all("[\r\n]", " ").str.replace(r"^null\s*$", "{}")
        rows = table.patch(rows, rows.str.starts_with('"'), lambda url: '{"loc":' + url + "}")
        if len(rows):
            if not keys.picked:
                first = zip(rows.head(SAMPLE_ROWS), numbers, strict=False)
                keys.learn([_object(row, number, source) for row, number in first])
            yield Chunk(source, partial(_load, rows, numbers, keys))
        if not more:
            return
        data = more


class _Keys:
    """Which key holds what. The first rows decide, and later ones can add to it."""

    def __init__(self, source: str, reading: Reading) -> None:
        self.source, self._columns = source, reading.columns
        self._cells: dict[str, list[str]] = {}
        self.picked: dict[str, str] = {}

    def learn(self, rows: list[dict[str, object]]) -> None:
        if not rows:
            return
        for key, value in (item for row in rows for item in row.items()):
            cells = self._cells.setdefault(key, [])
            if value is not None and (cell := str(value).strip()):
                cells.append(cell)
        self.picked = self._pick(self._cells)
        if isinstance(rows[0].get(self.picked["loc"]), list):
            raise SourceError(
                f"{self.source}: the rows lie inside {self.picked['loc']!r}. Give them as an array "
                "with nothing around it."
            )
        words = [name for name, (field, _) in names.FIELD_OF.items() if field not in self.picked]
        words = [name for name in words if name != "hreflang" or "alternates" not in self.picked]
        forms = [name.replace("_", "[ _:-]?") for name in words]
        forms += [names.NUMBERED_IMAGE, names.LANGUAGE_COLUMN.replace("_", "[_-]")]
        forms += map(pl.escape_regex, set(self._columns.given_names) - self._cells.keys())
        # It starts at a line's start and steps over nested values, whose keys do not count.
        other = rf'(?:[^"\[\]{{}}\n]|{_STRING}|{_VALUE})'
        self._late = rf'"(?i:{"|".join(forms)})"\s*:'
        self._outer = rf"^[ \t]*\{{{other}*?"

    def of(self, rows: pl.Series) -> dict[str, str]:
        """Return the key of each field in some rows."""
        rows = rows.filter(rows.str.contains(self._late))
        found = rows.str.extract_all(self._late).explode().unique().sort()
        if len(found) > MAX_LATE_KEYS:
            raise SourceError(
                f"{self.source}: the rows have over {MAX_LATE_KEYS:,} keys that name fields. "
                'Give images and alternates as lists, as in "images": ["/a.jpg"].'
            )
        late: dict[str, list[str]] = {
            key: []
            for spelt, key in zip(found, found.str.extract('"(.*)"'), strict=True)
            if key not in self._cells
            and rows.str.contains(self._outer + pl.escape_regex(spelt)).any()
        }
        return self._pick(self._cells | late) if late else self.picked

    def _pick(self, cells: dict[str, list[str]]) -> dict[str, str]:
        picked = self._columns.pick(list(cells), list(cells.values()), self.source)
        return {field: list(cells)[place] for field, place in picked.items()}


def _load_lines(block: bytes, line: int, keys: _Keys) -> pl.DataFrame:
    try:
        rows = pl.Series([block]).cast(pl.String).str.split("\n").explode()
    except pl.exceptions.PolarsError:
        decode(block, line, keys.source)
        raise
    filled = rows.str.strip_chars() != ""
    return _load(rows.filter(filled), filled.arg_true() + line, keys)


def _load(rows: pl.Series, numbers: pl.Series, keys: _Keys) -> pl.DataFrame:
    if numbers.is_empty():
        return pl.DataFrame({"line": numbers}, {"line": pl.UInt32}).with_columns(loc=pl.lit(""))
    picked = keys.of(rows)
    as_text: dict[str, pl.DataType] = dict.fromkeys(picked.values(), pl.String())
    typed = as_text | {picked[f]: table.ENTRIES[f] for f in table.EXTENSIONS if f in picked}
    try:
        try:
            found = rows.str.json_decode(pl.Struct(typed)).struct.unnest()
        except pl.exceptions.PolarsError:  # as text, `nested` can make sense of any other shape
            rows = table.patch(rows, rows.str.contains("NaN|Infinity"), _without_nan)
            rows = table.patch(rows, rows.str.contains(r"\\(?:\\|u005[cC])"), _nested_as_text)
            found = pl.read_ndjson(rows.str.join("\n").cast(pl.Binary).item(), schema=as_text)
        fields = (found[key].rechunk().alias(field) for field, key in picked.items())
        return pl.DataFrame([*fields, numbers.cast(pl.UInt32).alias("line")])
    except pl.exceptions.PolarsError as error:
        for number, row in zip(numbers, rows, strict=True):
            _object(row, number, keys.source)
        reason = str(error).partition("\n")[0]
        raise SourceError(
            f"{keys.source}: cannot read the rows from line {numbers[0]} on: {reason}"
        ) from error


def _without_nan(rows: pl.Series) -> pl.Series:
    """Python writes NaN for an empty cell, though JSON has no such word."""
    pieces = rows.str.extract_all(rf"(?s){_STRING}|-?\w+|.")
    return pieces.list.eval(
        pl.element().replace(["NaN", "Infinity", "-Infinity"], "null")
    ).list.join("")


def _nested_as_text(rows: pl.Series) -> pl.Series:
    """Polars loses a backslash when it turns a nested value into text."""

    def respelt(row: str) -> str:
        try:
            values = json.loads(row).items()
        except (ValueError, AttributeError, RecursionError):
            return row
        return json.dumps(
            {key: json.dumps(x) if isinstance(x, list | dict) else x for key, x in values}
        )

    return pl.Series(rows.name, list(map(respelt, rows)), pl.String)


def _object(text: str, line: int, source: str) -> dict[str, object]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        value = getattr(error, "msg", "nested too deep")
    if not isinstance(value, dict):
        raise SourceError(
            f"{source}:{line}: this is not one JSON object ({str(value)[:60]}). Write each row as "
            '{"loc": "https://…"}, on a line of its own or in an array with nothing around it.'
        )
    return value
