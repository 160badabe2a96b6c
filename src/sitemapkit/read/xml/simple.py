"""A fast path for the commonest block: entries that hold nothing but the protocol's own fields.

Those nest only two deep, so looking at neighbouring tags proves the block well-formed, and each
tag's name gives its depth. A test compares the result with lxml's and with `Elements`.
"""

from functools import cached_property, reduce
from operator import or_
from typing import Self

import polars as pl

from sitemapkit.core import xmltext
from sitemapkit.core.table import FIELDS, as_bytes, before, patch
from sitemapkit.read.xml.document import Document
from sitemapkit.read.xml.elements import Elements

_SAMPLE_TAGS = 50
_HIDDEN = r"(?s)<!--.*?-->|<!\[CDATA\[.*?\]\]>"
_PREDEFINED = ["&amp;", "&lt;", "&gt;", "&quot;", "&apos;"]


class SimpleElements(Elements):
    """Answers the usual questions from where each tag is, without building `table`."""

    _is_tag: dict[str, pl.Series]
    _unescaped: pl.Series
    _is_plain: bool
    _found: dict[str, pl.Series]

    @classmethod
    def if_simple(
        cls, xml: bytes, tokens: pl.DataFrame, first_line: int, document: Document
    ) -> Self | None:
        """Return the elements, if the tokens show them simple and well-formed, apart from &."""
        names = [document.entry_tag, *(document.prefix + name for name in FIELDS)]
        is_tag = _paired_tags(tokens["tag"], names)
        if is_tag is None or b"\xef" in xml:  # U+F000 to U+FFFF are left to lxml
            return None
        data = as_bytes(pl.Series([xml]))
        controls = _controls(data)
        if not controls <= set(b"\t\r"):
            return None
        has_other = b"&" in xml and not _has_only_amp(data)
        unescaped = _unescaped(tokens["text"]) if has_other else pl.Series(dtype=pl.UInt32)
        has_markup = b"!" in xml and b"<!" in xml
        if unescaped is None or (len(unescaped) and has_markup):
            return None
        made = cls(xml, tokens, first_line, document)
        made._is_tag, made._unescaped, made._found = is_tag, unescaped, {}
        made._is_plain = not (has_other or has_markup or controls)
        made.names = {name for name in names if name in is_tag}
        return made

    @cached_property
    def entries(self) -> pl.DataFrame:
        token = self._where(self._document.entry_tag)
        name, number = pl.lit(self._document.entry_tag), pl.int_range(pl.len(), dtype=pl.Int32)
        return token.to_frame("token").with_columns(
            name=name, tag=name, text=pl.lit(None, pl.String), depth=1, entry=number, level=0
        )

    @cached_property
    def strays(self) -> pl.DataFrame:
        return self.entries.clear()

    def field(self, name: str) -> pl.Series:
        token = self.tokens_of(name)
        texts = self.texts_of(name)
        values = _plain_content(texts) if self._is_plain else xmltext.content(texts)
        if self._is_one_each(token):
            return values
        return self.spread(self._entry_numbers.gather(token), values)

    def tokens_of(self, name: str) -> pl.Series:
        is_field = name in self.names and name != self._document.entry_tag
        return self._where(name) if is_field else self.entries["token"].clear()

    def texts_of(self, name: str) -> pl.Series:
        texts = self._tokens["text"]
        return texts.filter(self._is_tag[name]).rechunk() if name in self.names else texts.clear()

    def repeats(self, name: str) -> pl.DataFrame:
        return self.strays if self._is_one_each(self.tokens_of(name)) else super().repeats(name)

    def loose_texts(self) -> pl.DataFrame:
        fields = self.names - {self._document.entry_tag}
        return self._not_blank(~reduce(or_, (self._is_tag[name] for name in fields)))

    def bare_ampersands(self) -> pl.DataFrame:
        """Return the `line` and `value` of each text with an & that is not escaped."""
        if self._unescaped.is_empty():
            return pl.DataFrame()
        texts = self.texts(self._unescaped)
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
        return self._where(f"/{self._document.entry_tag}")

    @cached_property
    def _entry_numbers(self) -> pl.Series:
        return self._is_tag[self._document.entry_tag].cum_sum() - 1

    @cached_property
    def _numbers(self) -> pl.Series:
        """Filtering these is ten times as fast as `arg_true`."""
        return self._tokens.select_seq(token=pl.int_range(pl.len(), dtype=pl.UInt32)).to_series()

    def _is_one_each(self, token: pl.Series) -> bool:
        starts = self.entries["token"]
        if len(token) != len(starts):
            return False
        return token.equals(starts + 1) or ((token > starts) & (token < self._ends)).all()

    def _where(self, tag: str) -> pl.Series:
        if tag not in self._found:
            self._found[tag] = self._numbers.filter(self._is_tag[tag])
        return self._found[tag]


def _paired_tags(tags: pl.Series, names: list[str]) -> dict[str, pl.Series] | None:
    """Mark where each tag is, if inside the root there are only entries, and only fields in them.

    `names` has the entry's name and then those of the fields.
    """

    def is_at(tag: str) -> pl.Series:
        return (tags == tag).rechunk()

    entry, *fields = names
    count = len(tags) - 2  # without the root's
    known = {*names, *(f"/{name}" for name in names)}
    if count <= 0 or not known.issuperset(tags.slice(1, min(count, _SAMPLE_TAGS))):
        return None
    starts, ends = is_at(entry), is_at(f"/{entry}")
    # The first tag starts an entry, the last ends one, and every other end is followed by a start.
    after_end = ends.shift(fill_value=False)
    entries = starts.sum()
    if not (starts[1] and ends[-2] and ends.sum() == entries == (starts & after_end).sum() + 1):
        return None
    if (ends & starts.shift(fill_value=False)).any():  # an entry with no field
        return None
    is_tag = {entry: starts, f"/{entry}": ends}
    count -= 2 * int(entries)
    for name in fields:
        if count and (opens := is_at(name)).any():
            if not opens.shift(fill_value=False).equals(is_at(f"/{name}")):
                return None
            is_tag[name] = opens
            count -= 2 * int(opens.sum())
    return None if count else is_tag


def _plain_content(raw: pl.Series) -> pl.Series:
    """Do what `xmltext.content` does, to texts with no tab, return, markup or entity but &amp;."""

    def decoded(few: pl.Series) -> pl.Series:
        texts = few.str.replace_all("&amp;", "&", literal=True).str.strip_chars(" \n")
        return patch(texts, texts == "", lambda empty: empty.clear(len(empty)))

    return patch(raw, raw.str.contains("[ \n&]"), decoded)  # a search for three bytes is fast


def _controls(data: pl.Series) -> set[int]:
    """Return the control characters other than the line feed."""
    controls = data.filter(data < ord(" "))
    return set(controls.filter(controls != ord("\n")).unique())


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
