"""Extensions, from nested values, from JSON in a cell, and from flat columns."""

import ast
import csv
import json
import re
from collections.abc import Mapping, MutableSequence, Sequence
from enum import Enum
from typing import Any

import polars as pl

from sitemapkit.core import table
from sitemapkit.core.table import ALTERNATE, ENTRIES, EXTENSIONS, NEWS, VIDEO, present

_SEPARATOR = r"[\s,;|]"
# A comma may be part of a URL, so it separates two only where the next one clearly starts.
_NEXT_URL = _SEPARATOR + r"+(https?://|/)"
_NEXT_LINK = _SEPARATOR + r"+([A-Za-z][A-Za-z_-]*\s*[=: ]\s*(?:https?://|/))"
_LINK = r"(?s)^(?:(?<hreflang>[A-Za-z0-9_-]+)\s*(?:[= ]|:\s|:\b)\s*)?(?<href>.*)$"
_ARRAY = re.compile(r'\{(?:"[^"]*"|[^",{}\s]+)?(?:,(?:"[^"]*"|[^",{}\s]+))*\}')  # PostgreSQL's
_DEPTH = 3  # videos, a video, its tags


def is_nested(field: str) -> bool:
    """Tell whether a field's values may be more than text."""
    return field in EXTENSIONS or field == "video_tags"


def with_extensions(rows: pl.DataFrame) -> pl.DataFrame:
    """Give the four extension columns the table's types, and fold the flat columns into them."""
    rows = rows.with_columns(_as_typed(rows[name]) for name in present(rows, EXTENSIONS))
    numbered = sorted(_starting(rows, "image_"), key=int)
    codes = _starting(rows, "hreflang_")
    lists = {
        "images": [pl.lit(_as_typed(rows[f"image_{n}"].alias("images"))) for n in numbered],
        "alternates": [_link(pl.lit(code), _cell(f"hreflang_{code}")) for code in codes],
        "videos": [],
    }
    if "link_href" in rows.columns:
        lists["alternates"].append(_link(_cell("link_hreflang"), _cell("link_href")))
    if given := _starting(rows, "video_"):
        fields = _fields("video_", given, VIDEO)
        if "tags" in given:
            fields["tags"] = pl.lit(_tags(rows["video_tags"]))
        parts = ("thumbnail_loc", "title", "content_loc", "player_loc")
        lists["videos"].append(_list_of_one(pl.coalesce(fields[name] for name in parts), fields))
    for column, more in lists.items():
        if more:
            each = [*map(pl.col, present(rows, [column])), *more]
            empty = pl.lit([], ENTRIES[column])
            rows = rows.with_columns(pl.concat_list(x.fill_null(empty) for x in each).alias(column))
    if given := _starting(rows, "news_"):
        fields = _fields("news_", given, NEWS)
        # The publication's name and language are often filled down the whole sheet.
        is_article = pl.coalesce(fields["title"], fields["publication_date"]).is_not_null()
        flat = pl.when(is_article).then(_record(fields))
        rows = rows.with_columns(news=pl.coalesce(*present(rows, ["news"]), flat))
    return rows


def as_json(values: Sequence[Any]) -> list[str | None]:
    """Return Python values as cells. Text stays as it is."""

    def plain(value: Any) -> object:
        if isinstance(value, Enum):
            return value.value
        if hasattr(value, "isoformat"):
            return value.isoformat()
        if hasattr(value, "keys"):
            return dict(value)
        return list(value) if hasattr(value, "__iter__") else str(value)

    def dumped(value: object) -> str:
        try:
            return json.dumps(value, default=plain)
        except TypeError:  # a key that is no text
            return json.dumps(copied(value), default=plain)

    return [value if value is None or isinstance(value, str) else dumped(value) for value in values]


def copied(value: Any, depth: int = _DEPTH) -> Any:
    """Copy lists and mappings as deep as an extension goes. Keys become text."""
    if type(value) is str or not depth:
        return value
    if isinstance(value, list | tuple | set | MutableSequence):
        return [x if type(x) is str else copied(x, depth - 1) for x in value]
    if isinstance(value, Mapping):
        return {
            str(key.value if isinstance(key, Enum) else key): copied(x, depth - 1)
            for key, x in value.items()
        }
    return value


def _starting(rows: pl.DataFrame, prefix: str) -> list[str]:
    return [name.removeprefix(prefix) for name in rows.columns if name.startswith(prefix)]


def _cell(name: str) -> pl.Expr:
    return pl.col(name).str.strip_chars().replace("", None)


def _fields(prefix: str, given: list[str], shape: pl.Struct) -> dict[str, pl.Expr]:
    return {
        each.name: _cell(prefix + each.name) if each.name in given else pl.lit(None, each.dtype)
        for each in shape.fields
    }


def _list_of_one(required: pl.Expr, fields: Mapping[str, pl.Expr]) -> pl.Expr:
    return pl.when(required.is_not_null()).then(pl.concat_list(_record(fields)))


def _record(fields: Mapping[str, pl.Expr]) -> pl.Expr:
    return pl.struct(value.alias(name) for name, value in fields.items())


def _link(hreflang: pl.Expr, href: pl.Expr) -> pl.Expr:
    return _list_of_one(href, {"hreflang": hreflang, "href": href})


def _tags(values: pl.Series) -> pl.Series:
    if values.dtype.is_nested():
        return values.cast(table.TEXTS)
    return values.str.extract_all(r'[^,;|\n"\[\]]+')


def _as_typed(values: pl.Series) -> pl.Series:
    column, dtype = values.name, ENTRIES[values.name]
    if values.dtype == dtype:
        return values
    if values.null_count() == len(values):
        return pl.Series(column, dtype=dtype).clear(len(values))
    if values.dtype.is_nested():
        wrapped = values.to_frame("v").to_struct().struct.json_encode()
        values = wrapped.str.strip_prefix('{"v":').str.strip_suffix("}")
    cells = values.str.strip_chars().replace(["", "null", "NaN"], None)
    is_json = cells.str.contains(r"^[\[{]").fill_null(False)
    if column in ("images", "alternates") and not is_json.any():
        return _from_text(cells, column).alias(column)
    if is_json.sum() == cells.count() and (column == "news" or cells.str.starts_with("[").all()):
        try:
            return cells.str.json_decode(dtype).alias(column)
        except pl.exceptions.PolarsError:
            pass
    texts = _from_text(cells, column).to_list() if column in ("images", "alternates") else cells
    loose = [
        _parse_cell(column, cell) if holds_json or isinstance(text, str) else text
        for cell, holds_json, text in zip(cells, is_json, texts, strict=True)
    ]
    return pl.Series(as_json(loose), dtype=pl.String).str.json_decode(dtype).alias(column)


def _from_text(cells: pl.Series, column: str) -> pl.Series:
    if column == "images" and not cells.str.contains(_SEPARATOR).any():
        return pl.select(pl.when(cells.is_not_null()).then(pl.list(cells))).to_series()
    lines = cells.str.replace_all(_NEXT_URL if column == "images" else _NEXT_LINK, "\n$1")
    pieces = lines.str.strip_chars_end(",;|").str.extract_all(r"\S[^\n]*")
    if column == "images":
        return pieces
    return pieces.list.eval(pl.element().str.extract_groups(_LINK)).cast(pl.List(ALTERNATE))


def _parse_cell(column: str, cell: str) -> object:
    """Read one cell of any shape. What makes no sense becomes an item that the rules refuse."""
    value = _decoded(column, cell)
    if column == "alternates" and isinstance(value, Mapping) and "href" not in value:
        value = [{"hreflang": code, "href": href} for code, href in value.items()]
    items = [
        _item(column, x) for x in (value if isinstance(value, list) else [value]) if x is not None
    ]
    return next(iter(items), None) if column == "news" else items


def _decoded(column: str, cell: str) -> object:
    """Read JSON, or a list as pandas or PostgreSQL writes it to CSV."""
    try:
        return json.loads(cell, strict=False) or None
    except (ValueError, RecursionError):
        if column == "images" and _ARRAY.fullmatch(cell):
            return next(csv.reader([cell[1:-1]]))
    try:
        return copied(ast.literal_eval(cell)) if cell.startswith(("['", "[{'", "{'")) else cell
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return cell


def _item(column: str, value: Any) -> object:
    if column == "images":
        is_record = isinstance(value, Mapping)
        return _text((value.get("loc") or value.get("url") or value) if is_record else value)
    if not isinstance(value, Mapping):
        return {"href" if column == "alternates" else "title": _text(value)}
    record: dict[str, object] = {key: _text(each) for key, each in value.items()}
    tags = value.get("tags") or []
    tags = list(map(_text, tags)) if isinstance(tags, list) else str(tags).split(",")
    return record | {"tags": tags or None}


def _text(value: object) -> str | None:
    return None if value != value else as_json([value])[0]
