"""One block, parsed into the entries table."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from sitemapkit.core import protocol, table, xmltext
from sitemapkit.core.faults import Breach, breaches
from sitemapkit.core.findings import Rule
from sitemapkit.reader import faults, feeds
from sitemapkit.reader.bare import BareElements
from sitemapkit.reader.blocks import Block
from sitemapkit.reader.document import Document
from sitemapkit.reader.elements import Elements
from sitemapkit.reader.extensions import foreign_elements, read_extensions
from sitemapkit.reader.salvage import salvage
from sitemapkit.reader.tokens import tokenise_any, tokenise_plain
from sitemapkit.reader.wellformed import first_fault

_ABSOLUTE = r"(?i)^https?://"


@dataclass(eq=False)
class SitemapFile:
    """One file of a tree. The last two fields are filled in as it is read."""

    address: str
    """The path or URL that it is read from."""
    url: str | None = None
    """Its public address, if that is known."""
    parent: "SitemapFile | None" = None
    line: int | None = None
    """Where its parent lists it."""
    lastmod: str | None = None
    """The date that its parent gives it."""
    section: str | None = None
    """From our mark, else from its name if the tree's names tell anything."""
    document: Document = field(default_factory=lambda: Document("text"))
    size: int = 0
    """Unpacked bytes."""

    @property
    def depth(self) -> int:
        """How many indexes stand above it."""
        return self.parent.depth + 1 if self.parent else 0

    @property
    def name(self) -> str:
        """The last part of its address."""
        return re.split(r"[/\\]", self.address.partition("?")[0])[-1]


class Batch:
    """A block's entries. Each column is worked out only if it is asked for."""

    def __init__(self, file: SitemapFile, block: Block) -> None:
        self.file = file
        self.breaches: list[Breach] = list(block.breaches)
        self.namespaces = dict(file.document.namespaces)
        """The root's, and a stand-in for each prefix that the file forgot to declare."""
        self.elements: Elements | None = None
        if file.document.kind == "text":
            self._known = self._read_text(block)
        else:
            self.elements = self._read_xml(block)
            self._known = self._addresses(self.elements)
            self._check(self.elements)

    @property
    def height(self) -> int:
        """The number of entries, with or without an address."""
        return self._known.height

    @property
    def lossless(self) -> bool:
        """Tell whether the block was read whole, and just as it stands."""
        return not any(each.rule in faults.LOSSY for each in self.breaches)

    def lines(self) -> pl.Series:
        """Return the line on which each entry starts."""
        return self.all_entries(["line"])["line"]

    def is_news(self) -> pl.Series:
        """Tell which entries are news."""
        news = pl.repeat(False, self.height, eager=True)
        if self.elements and any(name.rpartition(":")[2] == "news" for name in self._names):
            news.scatter(self.foreign.filter(kind="news", level=1)["entry"], True)
        return news

    def entries(self, columns: Collection[str] = table.ENTRIES.names()) -> pl.DataFrame:
        """Return the entries that have an address; see `all_entries`."""
        frame = self.all_entries(columns)
        return frame.drop_nulls("loc") if frame["loc"].has_nulls() else frame

    def all_entries(self, columns: Collection[str]) -> pl.DataFrame:
        """Return `loc`, and those of the columns that the block has anything for.

        Besides the table's own there are `line`, and `xml`: the entry as the file spells it.
        """
        frame = self._known.select(table.present(self._known, dict.fromkeys(["loc", *columns])))
        elements, document = self.elements, self.file.document
        if "section" in columns and self.file.section:
            frame = frame.with_columns(section=pl.lit(self.file.section))
        if elements is None:
            return frame
        if "line" in columns:
            frame = frame.with_columns(elements.lines(elements.entries["token"]))
        if document.kind in ("rss", "feed"):
            return frame
        found = [
            elements.field(document.prefix + name).alias(name)
            for name in table.FIELDS[1:]
            if name in columns and document.prefix + name in self._names
        ]
        if self.has_foreign and set(columns) & set(table.EXTENSIONS):
            found += read_extensions(elements, self.foreign, columns)
        if "xml" in columns:
            found.append(elements.sources())
        return frame.with_columns(found)

    @cached_property
    def foreign(self) -> pl.DataFrame:
        """The elements of extensions; see `foreign_elements`."""
        assert self.elements
        return foreign_elements(self.elements, self._core_tags)

    @cached_property
    def _core_tags(self) -> list[str]:
        return [self.file.document.prefix + name for name in table.FIELDS]

    @property
    def _names(self) -> set[str]:
        return self.elements.names if self.elements else set()

    @property
    def has_foreign(self) -> bool:
        """Tell whether any element is not one of the protocol's own."""
        return bool(self._names - {self.file.document.entry_tag, *self._core_tags})

    def _read_text(self, block: Block) -> pl.DataFrame:
        text = pl.Series("loc", [str(block.body, errors="replace")])
        lines = text.str.replace_all("\r\n?", "\n").str.split("\n").explode().str.strip_chars()
        rows = lines.to_frame().with_row_index("line", block.line).filter(pl.col("loc") != "")
        is_url = rows["loc"].str.contains(_ABSOLUTE)
        garbled = is_url & rows["loc"].str.contains("[\ufffd\x00-\x08]")
        for rule, mask in ((faults.TEXT_NOT_URL, ~is_url), (faults.LOC_MISSING, garbled)):
            self.breaches += breaches(rule, self.file.address, rows.filter(mask), "loc")
        return rows.filter(is_url & ~garbled).cast({"line": pl.Int64})

    def _read_xml(self, block: Block) -> Elements:
        document = self.file.document
        xml = document.wrap(block.body)
        tokens = tokenise_plain(xml)
        if tokens is not None and (bare := BareElements.proven(xml, tokens, block.line, document)):
            ampersands = bare.bare_ampersands()
            self.breaches += breaches(faults.BARE_AMPERSAND, self.file.address, ampersands, "value")
            return bare
        if first_fault(xml):
            body, found = salvage(bytes(block.body), block.line, document, self.file.address)
            self.breaches += found
            xml = document.wrap(body)
            tokens = tokenise_plain(xml)
        return Elements(xml, tokenise_any(xml) if tokens is None else tokens, block.line, document)

    def _addresses(self, elements: Elements) -> pl.DataFrame:
        document = self.file.document
        if document.kind == "rss":
            return feeds.rss_entries(elements)
        if document.kind == "feed":
            return feeds.atom_entries(elements, document.prefix)
        loc = elements.field(f"{document.prefix}loc")
        if loc.has_nulls():
            bare = xmltext.content(elements.entries["text"])
            usable = loc.is_null() & bare.str.contains(_ABSOLUTE).fill_null(False)
            self._note(faults.BARE_ADDRESS, elements.entries.with_columns(tag=bare).filter(usable))
            loc = bare.zip_with(usable, loc)
        return loc.alias("loc").to_frame()

    def _check(self, elements: Elements) -> None:
        document = self.file.document
        if self._known["loc"].has_nulls():
            self._note(faults.LOC_MISSING, elements.entries.filter(self._known["loc"].is_null()))
        if document.kind in ("rss", "feed"):
            return
        if not elements.strays.is_empty():  # the schema lets other namespaces' elements be
            own = (
                pl.col("name")
                .str.extract("^[^:]*:", 0)
                .fill_null("")
                .is_in({"", *document.core_prefixes})
            )
            self._note(faults.UNEXPECTED_ELEMENT, elements.strays.filter(own))
        prefixes = {name.partition(":")[0] for name in self._names if ":" in name}
        for prefix in sorted(prefixes - self.namespaces.keys() - {"xml"}):
            declares = pl.col("tag").str.contains(rf"xmlns:{pl.escape_regex(prefix)}\s*=")
            undeclared = elements.table.filter(
                pl.col("tag").str.starts_with(f"{prefix}:"), ~declares.any().over("entry")
            )
            if not undeclared.is_empty():
                self._note(faults.UNDECLARED_PREFIX, undeclared.head(1))
                unknown = f"urn:undeclared:{len(self.namespaces)}"
                self.namespaces[prefix] = protocol.EXTENSION_NAMESPACES.get(prefix, unknown)

    def _note(self, rule: Rule, found: pl.DataFrame) -> None:
        if self.elements and not found.is_empty():
            rows = found.with_columns(self.elements.lines(found["token"]))
            self.breaches += breaches(rule, self.file.address, rows, "tag")
