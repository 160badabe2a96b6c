"""One block, parsed into the entries table."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

import polars as pl

from sitemapkit.core import protocol, table, xmltext
from sitemapkit.core.faults import Breach, breaches
from sitemapkit.core.findings import Rule
from sitemapkit.read import faults
from sitemapkit.read.xml import feeds
from sitemapkit.read.xml.blocks import Block
from sitemapkit.read.xml.document import Document
from sitemapkit.read.xml.elements import Elements
from sitemapkit.read.xml.extensions import foreign_elements, read_extensions
from sitemapkit.read.xml.recovery import as_breaches, recover
from sitemapkit.read.xml.simple import SimpleElements
from sitemapkit.read.xml.tokens import tokenise_any, tokenise_plain
from sitemapkit.read.xml.wellformed import first_fault

_ABSOLUTE = r"(?i)^https?://"


@dataclass(eq=False)
class SitemapFile:
    """One file of a tree. The fields from `document` on are filled in as it is read."""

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
    """From our mark, else from its name if the tree's names differ."""
    document: Document = field(default_factory=lambda: Document("text"))
    size: int = 0
    """Uncompressed bytes."""
    gzip_layers: int = 0
    """How many layers of gzip it has."""
    malformed_places: Iterator[int] = field(default_factory=count, repr=False)
    """Counts its malformed places, for all threads."""
    is_abandoned: bool = False

    @property
    def above(self) -> list["SitemapFile"]:
        """The indexes that lead to it, the nearest first."""
        return [self.parent, *self.parent.above] if self.parent else []

    @property
    def name(self) -> str:
        """The last part of its address."""
        return self.address.partition("?")[0].replace("\\", "/").rpartition("/")[2]


class Batch:
    """A block's entries. Each column is worked out only if it is asked for."""

    def __init__(self, file: SitemapFile, block: Block) -> None:
        self.file = file
        self.files = [file]
        """More than one only for work that asked `Tree.map` to let small files share."""
        self.breaches: list[Breach] = list(block.breaches)
        self.namespaces = dict(file.document.namespaces)
        """The root's, and a placeholder for each prefix that the file does not declare."""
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
        """Tell whether the block was read whole, with no repair."""
        return not any(each.rule in faults.LOSSY for each in self.breaches)

    def of_files(self, value: Callable[[SitemapFile], str | None], rows: int) -> pl.Expr:
        """Describe each entry's file. `rows` is the height of `all_entries`, or of `entries`."""
        return pl.lit(value(self.file), pl.String)

    @cached_property
    def owners(self) -> pl.Series:
        """For each entry, the place of its file in `files`."""
        return pl.zeros(self.height, pl.UInt32, eager=True).alias("owner")

    def located(self, places: pl.DataFrame) -> pl.DataFrame:
        """Give rows that have a `line` of this batch their `file`, and their line in that."""
        return places.with_columns(file=pl.lit(self.file.address))

    def first_in_each_file(self, rows: pl.DataFrame, *keys: str) -> pl.DataFrame:
        """Of rows that have a `line`, keep each file's first, or its first for each key."""
        is_first = self.located(rows).select(pl.struct("file", *keys).is_first_distinct())
        return rows.filter(is_first.to_series())

    def damaged_files(self) -> set[str]:
        """Return the addresses of the files that were not read whole, or were repaired."""
        lossy = [each for each in self.all_breaches() if each.rule in faults.LOSSY]
        return {address for each in lossy for address in each.places["file"].unique()}

    def all_breaches(self) -> list[Breach]:
        """Return the breaches, each in its own file."""
        return self.breaches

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

        Besides the table's own there are `line`, and `xml`: the entry as it is written.
        """
        frame = self._known.select(table.present(self._known, dict.fromkeys(["loc", *columns])))
        elements, document = self.elements, self.file.document
        if "section" in columns and self.file.section:
            frame = frame.with_columns(
                section=self.of_files(lambda file: file.section, self.height)
            )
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
        for is_repaired in (False, True):
            tokens = tokenise_plain(xml)
            simple = tokens is not None and SimpleElements.if_simple(
                xml, tokens, block.line, document
            )
            if simple:
                found = simple.bare_ampersands()
                self.breaches += breaches(faults.BARE_AMPERSAND, self.file.address, found, "value")
                return simple
            if is_repaired or not first_fault(xml):
                break
            xml = document.wrap(self._repaired(block))
        tokens = tokenise_any(xml) if tokens is None else tokens.rechunk()
        return Elements(xml, tokens, block.line, document)

    def _repaired(self, block: Block) -> bytes:
        file = self.file
        body, found = recover(block, file.document, file.malformed_places)
        self.breaches += as_breaches(found, file.address)
        file.is_abandoned |= any(rule is faults.OVER_LIMIT for rule, *_ in found)
        return body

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
        self._note(faults.UNEXPECTED_ELEMENT, elements.nested_entries())
        self._check_second_addresses(elements)
        prefixes = {name.partition(":")[0] for name in self._names if ":" in name}
        if unknown := prefixes - self.namespaces.keys() - {"xml"}:
            self._check_prefixes(elements, unknown)

    def _check_second_addresses(self, elements: Elements) -> None:
        found = elements.repeats(f"{self.file.document.prefix}loc")
        if not found.is_empty():
            tag, own = pl.col("tag"), pl.escape_regex(protocol.NAMESPACE)
            found = found.filter(~tag.str.contains(r"\sxmlns\s*=") | tag.str.contains(own))
            text = xmltext.content(found["text"]).fill_null("<loc/>")
            self._note(faults.ELEMENT_REPEATED, found.with_columns(tag=text))

    def _check_prefixes(self, elements: Elements, unknown: set[str]) -> None:
        """An entry may declare a prefix for itself."""
        tag = pl.col("tag")
        declared = (
            elements.table.filter(tag.str.contains("xmlns:", literal=True))
            .select("entry", prefix=tag.str.extract_all(r"xmlns:[^\s=]+"))
            .explode("prefix")
            .with_columns(pl.col("prefix").str.strip_prefix("xmlns:"))
        )
        undeclared = (
            elements.table.filter(tag.str.contains(r"^[^\s:]*:"))
            .with_columns(prefix=tag.str.splitn(":", 2).struct[0])
            .filter(pl.col("prefix").is_in(unknown))
            .join(declared, on=["entry", "prefix"], how="anti", maintain_order="left")
        )
        undeclared = undeclared.with_columns(elements.lines(undeclared["token"]))
        undeclared = self.first_in_each_file(undeclared, "prefix")
        for prefix in undeclared["prefix"].unique().sort():
            stand_in = f"urn:undeclared:{len(self.namespaces)}"
            self.namespaces[prefix] = protocol.EXTENSION_NAMESPACES.get(prefix, stand_in)
        self._note(faults.UNDECLARED_PREFIX, undeclared)

    def _note(self, rule: Rule, found: pl.DataFrame) -> None:
        if self.elements and not found.is_empty():
            rows = found.with_columns(self.elements.lines(found["token"]))
            self.breaches += breaches(rule, self.file.address, rows, "tag")
