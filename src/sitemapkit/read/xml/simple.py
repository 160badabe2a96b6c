"""A fast path for the commonest block: entries that hold nothing but the protocol's own fields.

Those nest only two deep, so looking at neighbouring tags proves the block well-formed, and each
tag's name gives its depth. A test compares the result with lxml's and with `Elements`.
"""

from functools import cached_property
from typing import Self

import polars as pl

from sitemapkit.core import xmltext
from sitemapkit.core.table import FIELDS, before, patch
from sitemapkit.read.xml.document import Document
from sitemapkit.read.xml.elements import Elements

# Each name's opening tag has an even code, and its closing tag the next.
_ENTRY, _ENTRY_END = 0, 1
_FIELD_CODES = range(2, 2 + 2 * len(FIELDS), 2)
_CODES = 16
_NEIGHBOURS = [
    before * _CODES + after
    for before, after in (
        (_ENTRY_END, _ENTRY),
        *((_ENTRY, field) for field in _FIELD_CODES),
        *((field, field + 1) for field in _FIELD_CODES),
        *((field + 1, after) for field in _FIELD_CODES for after in (_ENTRY_END, *_FIELD_CODES)),
    )
]
_HIDDEN = r"(?s)<!--.*?-->|<!\[CDATA\[.*?\]\]>"
_PREDEFINED = ["&amp;", "&lt;", "&gt;", "&quot;", "&apos;"]


class SimpleElements(Elements):
    """Answers the usual questions from the tags' codes, without building `table`."""

    _codes: pl.Series
    _unescaped: pl.Series
    _is_plain: bool
    _found: dict[int, pl.Series]

    @classmethod
    def if_simple(
        cls, xml: bytes, tokens: pl.DataFrame, first_line: int, document: Document
    ) -> Self | None:
        """Return the elements, if the tokens show them simple and well-formed, apart from &."""
        names = [document.entry_tag, *(document.prefix + name for name in FIELDS)]
        tags = pl.Enum([tag for name in names for tag in (name, f"/{name}")])
        inside = tokens["tag"].slice(1, max(tokens.height - 2, 0))
        if inside.is_empty() or inside.head(50).cast(tags, strict=False).has_nulls():
            return None
        codes = inside.cast(tags, strict=False).to_physical()
        if codes.has_nulls() or codes[-1] != _ENTRY_END:
            return None
        pairs = (codes.shift(fill_value=_ENTRY_END) * _CODES + codes).unique()
        data = pl.Series([xml]).cast(pl.List(pl.UInt8)).explode()
        if not set(pairs) <= set(_NEIGHBOURS) or b"\xef" in xml or _has_controls(data):
            return None  # control characters and U+F000 to U+FFFF are left to lxml
        has_other = b"&" in xml and not _has_only_amp(data)
        unescaped = _unescaped(tokens["text"]) if has_other else pl.Series(dtype=pl.UInt32)
        if unescaped is None or (len(unescaped) and b"<!" in xml):
            return None
        made = cls(xml, tokens, first_line, document)
        made._codes, made._unescaped, made._found = codes, unescaped, {}
        made._is_plain = not (has_other or b"\r" in xml or (b"!" in xml and b"<!" in xml))
        made.names = {names[pair % _CODES // 2] for pair in pairs}
        return made

    @cached_property
    def entries(self) -> pl.DataFrame:
        token = self._where(_ENTRY)
        name, number = pl.lit(self._document.entry_tag), pl.int_range(pl.len(), dtype=pl.Int32)
        return token.to_frame("token").with_columns(
            name=name, tag=name, text=pl.lit(None, pl.String), depth=1, entry=number, level=0
        )

    @cached_property
    def strays(self) -> pl.DataFrame:
        return self.entries.clear()

    def field(self, name: str) -> pl.Series:
        token = self.tokens_of(name)
        texts = self.texts(token)
        values = _plain_content(texts) if self._is_plain else xmltext.content(texts)
        if self._is_one_each(token):
            return values
        return self.spread(self._entry_numbers.gather(token - 1), values)

    def tokens_of(self, name: str) -> pl.Series:
        fields = [self._document.prefix + local for local in FIELDS]
        return self._where(_FIELD_CODES[fields.index(name)] if name in fields else _CODES)

    def repeats(self, name: str) -> pl.DataFrame:
        return self.strays if self._is_one_each(self.tokens_of(name)) else super().repeats(name)

    def loose_texts(self) -> pl.DataFrame:
        loose = ((self._codes & 1) == 1) | (self._codes == _ENTRY)
        return self._not_blank(pl.concat([pl.Series([True]), loose, pl.Series([False])]))

    def bare_ampersands(self) -> pl.DataFrame:
        """Return the `line` and `value` of each text with an & that is not escaped."""
        texts = self.texts(self._unescaped)
        if texts.is_empty():
            return pl.DataFrame()
        padding = before(texts, "&").str.count_matches("\n", literal=True)
        return pl.DataFrame(
            {"line": self.lines(self._unescaped) + padding, "value": texts.str.strip_chars()}
        )

    def sources(self) -> pl.Series:
        if self._unescaped.is_empty():
            return super().sources()
        return (
            super()
            .sources()
            .str.replace_many([*_PREDEFINED, "&"], [*_PREDEFINED, "&amp;"], leftmost=True)
        )

    @cached_property
    def _ends(self) -> pl.Series:
        return self._where(_ENTRY_END)

    @cached_property
    def _entry_numbers(self) -> pl.Series:
        return (self._codes == _ENTRY).cum_sum() - 1

    def _is_one_each(self, token: pl.Series) -> bool:
        starts = self.entries["token"]
        if len(token) != len(starts):
            return False
        return token.equals(starts + 1) or ((token > starts) & (token < self._ends)).all()

    def _where(self, code: int) -> pl.Series:
        if code not in self._found:
            self._found[code] = (self._codes == code).arg_true() + 1  # after the root's tag
        return self._found[code]


def _plain_content(raw: pl.Series) -> pl.Series:
    """Do what `xmltext.content` does, to texts in which nothing but &amp; needs decoding."""
    has_amp = raw.str.contains("&", literal=True)
    texts = patch(raw, has_amp, lambda few: few.str.replace_all("&amp;", "&", literal=True))
    texts = texts.str.strip_chars(" \t\n")
    return patch(texts, texts == "", lambda empty: empty.clear(len(empty)))


def _has_controls(data: pl.Series) -> bool:
    return not set(data.filter(data < ord(" ")).unique()) <= set(b"\t\n\r")


def _has_only_amp(data: pl.Series) -> bool:
    """Tell whether every & starts an &amp;, which spares a search of each text."""
    is_ampersand = data == ord("&")
    following = enumerate(b"amp;", start=1)
    found = ((data.slice(n).filter(is_ampersand.head(-n)), byte) for n, byte in following)
    return all(each.min() == each.max() == byte for each, byte in found)


def _unescaped(texts: pl.Series) -> pl.Series | None:
    """Return the tokens whose text has a bare &; None if any holds a reference that needs lxml."""
    tokens = texts.str.contains("&", literal=True).arg_true()
    rest = texts.gather(tokens)
    rest = patch(
        rest, rest.str.contains("<", literal=True), lambda few: few.str.replace_all(_HIDDEN, " ")
    )
    rest = rest.str.replace_many(_PREDEFINED, [" "] * len(_PREDEFINED))
    bare = rest.str.contains("&", literal=True)
    return (
        None
        if rest.filter(bare).str.contains(r"&(?:#|[A-Za-z0-9_]+;)").any()
        else tokens.filter(bare)
    )
