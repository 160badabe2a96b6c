"""A block's elements as a table, each tied to its entry."""

import re
from collections.abc import Sequence
from functools import cached_property

import polars as pl

from sitemapkit.core import xmltext
from sitemapkit.core.table import FIELDS, before, patch
from sitemapkit.read.xml.document import Document
from sitemapkit.read.xml.tokens import offsets, slices

_NOT_BLANK = r"[^ \t\r\n]"
_PLAIN_TAG = re.compile(r"""[^\s"']+(?:\s+[^\s="']+\s*=\s*"[^"]*"){1,8}\s*/?""")
_SAMPLE_TAGS = 20
_LAYOUTS_TRIED = 4


class Elements:
    """`table` has a row for each element below the root, in document order:

    token   its place among the tokens
    name    with its prefix; the protocol's own elements all get the document's
    tag     all that its opening tag holds
    text    its raw content; null if it is empty or holds other elements
    depth   1 for a child of the root
    entry   the number of the entry that it is or follows, from 0; -1 before the first
    level   0 for an entry, 1 for an entry's child, and so on
    """

    def __init__(
        self, xml: bytes, tokens: pl.DataFrame, first_line: int, document: Document
    ) -> None:
        self._xml = xml
        self._tokens = tokens
        self._first_line = first_line
        self._document = document

    @cached_property
    def table(self) -> pl.DataFrame:
        """Every element."""
        closes, empty, depth = self._nesting
        table = self._tokens.with_row_index("token").with_columns(
            depth, leaf=closes.shift(-1) & ~empty
        )
        table = table.filter(~closes).slice(1)
        name = table["tag"].alias("name")
        name = patch(name, name.str.contains(r"[ \t\r\n/]"), _first_word)
        name = self._under_one_prefix(name, table["depth"])
        named, depth = name == self._document.entry_tag, table["depth"]
        is_entry = named & (depth == 1)
        if named.sum() == is_entry.sum():
            level = depth - 1
        else:  # entries in a wrapper count; an extension's element of that name does not
            holds_loc = (name.shift(-1) == f"{self._document.prefix}loc") & (
                depth.shift(-1) > depth
            )
            is_entry |= named & holds_loc.fill_null(False)
            level = depth - depth.set(~is_entry, None).forward_fill()
        return table.select(
            "token",
            name,
            "tag",
            text=pl.when("leaf").then("text"),
            depth=depth,
            entry=is_entry.cast(pl.Int32).cum_sum() - 1,
            level=level,
        )

    @cached_property
    def entries(self) -> pl.DataFrame:
        """The rows of `table` that are entries."""
        return self.table.filter(self._is_entry)

    @cached_property
    def strays(self) -> pl.DataFrame:
        """The rows of `table` that are children of the root, but no entries."""
        return self.table.filter((self.table["depth"] == 1) & ~self._is_entry)

    @cached_property
    def names(self) -> set[str]:
        """The names of the elements."""
        return set(self.table["name"].unique())

    def _under_one_prefix(self, names: pl.Series, depth: pl.Series) -> pl.Series:
        """A file may use several prefixes for the sitemap's namespace."""
        document = self._document
        entry = document.entry_tag.removeprefix(document.prefix)
        odd = names.filter((depth == 1) & (names != document.entry_tag)).unique()
        prefixes = {name.removesuffix(entry) for name in odd if name.rpartition(":")[2] == entry}
        spellings = {
            prefix + local: document.prefix + local
            for prefix in (prefixes | document.core_prefixes) - {document.prefix}
            for local in (entry, *FIELDS)
        }
        return names.replace(spellings) if spellings else names

    @cached_property
    def _is_entry(self) -> pl.Series:
        return self.table["entry"] != self.table["entry"].shift(fill_value=-1)

    @cached_property
    def _nesting(self) -> tuple[pl.Series, pl.Series, pl.Series]:
        """For each token: whether it closes an element, whether it is an empty one, its depth."""
        tag = self._tokens["tag"]
        closes, empty = tag.str.starts_with("/"), tag.str.ends_with("/")
        opens = (~closes & ~empty).cast(pl.Int32)
        return closes, empty, ((opens - closes.cast(pl.Int32)).cum_sum() - opens).alias("depth")

    def children(self, name: str) -> pl.DataFrame:
        """Return the entries' own children of that name."""
        found = self.table.filter(pl.col("name") == name, pl.col("level") == 1)
        return found if self.strays.is_empty() else found.filter(self.inside_entries(found))

    def tokens_of(self, name: str) -> pl.Series:
        """Return the `token` of each of `children`."""
        return self.children(name)["token"]

    def texts_of(self, name: str) -> pl.Series:
        """Return the raw text of each of `children`."""
        return self.texts(self.tokens_of(name))

    def repeats(self, name: str) -> pl.DataFrame:
        """Return the entries' children of that name, but for the first in each entry."""
        found = self.children(name)
        return found.filter(found["entry"] == found["entry"].shift())

    def nested_entries(self) -> pl.DataFrame:
        """Return the entries that are inside another."""
        if not (self.entries["depth"] > 1).any():
            return self.entries.clear()
        return self.entries.filter(self.entries["token"] < self._ends.cum_max().shift())

    def loose_texts(self) -> pl.DataFrame:
        """Return each `text` between entries or fields, some lines `below` a `token`."""
        closes, empty, depth = self._nesting
        opens = ~closes & ~empty
        is_content = opens & closes.shift(-1, fill_value=False) & (depth > 0)
        return self._not_blank(~is_content & (depth + opens.cast(pl.Int32) <= 2))

    def _not_blank(self, wanted: pl.Series) -> pl.DataFrame:
        text = self._tokens["text"]
        wanted &= (text != "\n").fill_null(False)
        if not (wanted.any() and text.filter(wanted).str.join("").str.contains(_NOT_BLANK).item()):
            return pl.DataFrame()  # only indentation
        found = (
            text.to_frame().with_row_index("token").filter(wanted & text.str.contains(_NOT_BLANK))
        )
        below = pl.col("text").str.extract(r"^\s*", 0).str.count_matches("\n", literal=True)
        return found.with_columns(xmltext.content(found["text"]), below=below).drop_nulls()

    def inside_entries(self, elements: pl.DataFrame) -> pl.Series:
        """Tell which of the elements are inside an entry, and not in a stray element after it."""
        if self.entries.is_empty():
            return pl.repeat(False, elements.height, eager=True)
        entry = elements["entry"]
        return (entry >= 0) & (elements["token"] < self._ends.gather(entry.clip(0)))

    def spread(self, entry: pl.Series, values: pl.Series) -> pl.Series:
        """Return one value for each entry: its first, or null."""
        first = entry.ne_missing(entry.shift())
        entry, values = entry.filter(first), values.filter(first)
        if len(entry) == self.entries.height:
            return values
        places = pl.repeat(None, self.entries.height, dtype=pl.UInt32, eager=True)
        return values.gather(places.scatter(entry, pl.int_range(len(entry), eager=True)))

    def field(self, name: str) -> pl.Series:
        """Return for each entry the text of its first child of that name."""
        found = self.children(name)
        return self.spread(found["entry"], xmltext.content(found["text"]))

    def lines(self, token: pl.Series) -> pl.Series:
        """Return the line on which each token starts."""
        return self._lines.gather(token).alias("line")

    def sources(self) -> pl.Series:
        """Return each entry exactly as it is written, without any entry inside it."""
        start = self.offsets(self.entries["token"])
        end = self.offsets(self._ends) + self._tokens["tag"].gather(self._ends).str.len_bytes() + 2
        if self.nested_entries().is_empty():
            return slices(self._xml, start, end - start).alias("xml")
        # Between two neighbouring edges, the text is that of the last entry opened at that depth.
        edges = pl.concat(
            pl.DataFrame({"at": at}).with_row_index("entry").with_columns(step=step)
            for at, step in ((start, 1), (end, -1))
        ).sort("at", "step")
        pieces = (
            edges.with_columns(depth=pl.col("step").cum_sum(), size=pl.col("at").diff().shift(-1))
            .filter(pl.col("depth") > 0)
            .with_columns(pl.when(step=1).then("entry").forward_fill().over("depth"))
        )
        pieces = pieces.with_columns(xml=slices(self._xml, pieces["at"], pieces["size"]))
        return pieces.group_by("entry").agg(pl.col("xml").str.join("")).sort("entry")["xml"]

    def texts(self, token: pl.Series) -> pl.Series:
        """Return the raw text after each token's tag."""
        return self._tokens["text"].gather(token)

    def offsets(self, token: pl.Series) -> pl.Series:
        """Return the byte at which each token starts."""
        return self._offsets.gather(token)

    @cached_property
    def _offsets(self) -> pl.Series:
        return offsets(self._tokens)

    @cached_property
    def _ends(self) -> pl.Series:
        """The token that closes each entry."""
        closes, empty, depth = self._nesting
        ends = depth.to_frame().with_row_index("end").filter(closes | empty)
        if self.strays.is_empty() and self.entries["depth"].max() == 1:
            return ends.filter(pl.col("depth") == 1)["end"]
        return self.entries.select("token", "depth").join_asof(
            ends,
            left_on="token",
            right_on="end",
            by="depth",
            strategy="forward",
            check_sortedness=False,
        )["end"]

    @cached_property
    def _lines(self) -> pl.Series:
        counts = pl.col("tag", "text").str.count_matches("\n", literal=True)
        breaks = self._tokens.select(pl.sum_horizontal(counts)).to_series().cast(pl.Int64)
        return breaks.cum_sum() - breaks + self._first_line


def attributes(tags: pl.Series, *names: str) -> list[pl.Series]:
    """Return the values of attributes in each of the opening tags."""
    return [xmltext.content(raw) for raw in _raw_attributes(tags, names, _LAYOUTS_TRIED)]


def _raw_attributes(tags: pl.Series, names: Sequence[str], tries: int) -> pl.DataFrame:
    """Most tags differ only inside their quotes, and cutting there is far quicker than a regex."""
    model = next(filter(_PLAIN_TAG.fullmatch, tags.head(_SAMPLE_TAGS)), None) if tries else None
    if model is None:
        quoted = r"""(?:"[^"]*"|'[^']*')"""
        others = rf"^\S+(?:\s+[^\s=]+\s*=\s*{quoted})*?"
        found = (
            pl.first().str.extract(rf"{others}\s+{x}\s*=\s*({quoted})").alias(x) for x in names
        )
        return tags.to_frame().select(each.str.slice(1).str.head(-1) for each in found)
    layout = model.split('"')
    pieces = tags.str.splitn('"', len(layout)).struct.unnest()
    places = {layout[n].rstrip("= \t\r\n").split()[-1]: n + 1 for n in range(0, len(layout) - 1, 2)}
    values = pieces.with_columns(
        (pl.nth(places[name]) if name in places else pl.lit(None, pl.String)).alias(name)
        for name in names
    ).select(names)
    differs = (pl.nth(n).ne_missing(layout[n]) for n in range(0, len(layout), 2))
    odd = pieces.select(pl.any_horizontal(differs)).to_series().arg_true()
    if odd.is_empty():
        return values
    rest = _raw_attributes(tags.gather(odd), names, tries - 1)
    return pl.DataFrame(values[name].clone().scatter(odd, rest[name]) for name in names)


def _first_word(tags: pl.Series) -> pl.Series:
    words = before(tags, " ")
    return patch(
        words, words.str.contains(r"[\t\r\n/]"), lambda w: w.str.extract(r"^[^\t\r\n/]+", 0)
    )
