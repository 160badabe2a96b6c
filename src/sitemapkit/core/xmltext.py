"""XML escaping, for whole columns."""

import html
from collections.abc import Mapping

import polars as pl

from sitemapkit.core.table import patch

_RARE_ESCAPES = {"<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;"}
_NAMED = {escape: character for character, escape in _RARE_ESCAPES.items()} | {"&amp;": "&"}
_SECTIONS = r"(?s)<!\[CDATA\[.*?\]\]>|<!--.*?-->|<\?.*?\?>|[^<]+"
_SPACE = " \t\r\n"


def escape(texts: pl.Series) -> pl.Series:
    """Make text fit for an element or an attribute."""

    def replace(few: pl.Series) -> pl.Series:
        few = few.str.replace_all("&", "&amp;", literal=True)  # by far the commonest, and quicker
        return patch(few, few.str.contains("[<>\"']"), lambda x: x.str.replace_many(_RARE_ESCAPES))

    return patch(texts, texts.str.contains("[&<>\"']"), replace)


def unescape(raw: pl.Series) -> pl.Series:
    """Resolve the predefined entities and character references."""
    numbered = raw.filter(raw.str.contains("&#", literal=True))
    if numbered.is_empty():
        return raw.str.replace_many(_NAMED)
    references = numbered.str.extract_all("&#(?:x[0-9A-Fa-f]+|[0-9]+);").explode().drop_nulls()
    codes = {
        each: int(each[3:-1], 16) if each[2] == "x" else int(each[2:-1])
        for each in references.unique()
    }
    known = {each: chr(n) for each, n in codes.items() if n < 0xD800 or 0xDFFF < n <= 0x10FFFF}
    return raw.str.replace_many(_NAMED | known)


def content(raw: pl.Series) -> pl.Series:
    """Return what an element's raw content says, trimmed; null if it says nothing."""
    text = patch(raw, raw.str.contains("[&<\r]"), _decode).str.strip_chars(_SPACE)
    return patch(text, text == "", lambda empty: empty.clear(len(empty)))


def _decode(raw: pl.Series) -> pl.Series:
    raw = patch(
        raw, raw.str.contains("\r", literal=True), lambda r: r.str.replace_all("\r\n?", "\n")
    )
    marked = raw.str.contains("<", literal=True)
    return patch(patch(raw, ~marked, unescape), marked, _without_markup)


def _without_markup(raw: pl.Series) -> pl.Series:
    """Nearly always that is one CDATA section, which says just what it holds."""
    raw = raw.str.strip_chars(_SPACE)
    inner = raw.str.strip_prefix("<![CDATA[").str.strip_suffix("]]>")
    whole = inner.str.len_bytes() + len("<![CDATA[]]>") == raw.str.len_bytes()
    mixed = ~whole | inner.str.contains("]]>", literal=True)
    return patch(inner, mixed, lambda _: unescape(_flatten(raw.filter(mixed))))


def _flatten(raw: pl.Series) -> pl.Series:
    """Turn CDATA into escaped text, and drop comments and instructions."""
    piece = pl.element()
    cdata = piece.str.strip_prefix("<![CDATA[").str.strip_suffix("]]>")
    flat = (
        pl.when(piece.str.starts_with("<!["))
        .then(cdata.str.replace_all("&", "&amp;", literal=True))
        .when(~piece.str.starts_with("<"))
        .then(piece)
    )
    return raw.str.extract_all(_SECTIONS).list.eval(flat).list.join("")


def declarations(namespaces: Mapping[str, str]) -> str:
    """Spell out namespaces as attributes."""
    return "".join(
        f' xmlns{":" if prefix else ""}{prefix}="{html.escape(address)}"'
        for prefix, address in namespaces.items()
    )
