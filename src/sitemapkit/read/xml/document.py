"""What kind of file this is, detected from its first bytes."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from html import unescape
from itertools import chain
from typing import Literal

from sitemapkit.core import protocol
from sitemapkit.core.faults import Breach, breach
from sitemapkit.core.findings import Rule
from sitemapkit.core.mark import Mark, find_mark
from sitemapkit.core.xmltext import declarations
from sitemapkit.read import faults
from sitemapkit.read.transport.compression import ReadingStopped
from sitemapkit.read.xml.wellformed import Fault, first_fault

Kind = Literal["urlset", "sitemapindex", "rss", "feed", "text"]

MISC = rb"(?:\s++|<!--(?>.*?-->)|<\?(?>.*?\?>))*+"
_ENTRY_TAGS = {"urlset": "url", "sitemapindex": "sitemap", "rss": "item", "feed": "entry"}
_PREFIX = rb"(?:[A-Za-z_][A-Za-z0-9_.-]*:)?"
_PROLOG = re.compile(rb"(?s)%b(<!DOCTYPE[^\[>]*+(?:\[(?>.*?\]\s*>)|>))?%b" % (MISC, MISC))
_ATTRIBUTES = rb"""(?:\s(?:[^<>"']++|"[^<"]*+"|'[^<']*+')*+|\s[^<>]*+)?"""  # or with a stray quote
_ROOT = re.compile(rb"<(%b)(urlset|sitemapindex|rss|feed)%b/?>" % (_PREFIX, _ATTRIBUTES))
_CHANNEL = re.compile(rb"<channel(?:\s[^<>]*)?>")
_DECLARATION = re.compile(rb"""\s*<\?xml\s[^>]*?encoding\s*=\s*["']([A-Za-z0-9_.-]+)""")
_BEFORE_DECLARATION = re.compile(
    rb"(?s)(?:\s++|<!--(?>.*?-->)|<\?(?!xml\s)(?>.*?\?>))*+(?=<\?xml\s)"
)
_UTF8_NAMES = re.compile(rb"(?i)utf[-_]?8|(?:us-)?ascii")
_NAMESPACE = re.compile(r"""xmlns(?::([A-Za-z_][\w.-]*))?\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_HTML = re.compile(rb"(?i)<(?:!doctype\s+html|html|head|body)[\s>]")
_FIRST_ENTRY = re.compile(rb"(?s)%b<(%b)(\w+)[\s>]" % (MISC, _PREFIX))
_PROLOG_BYTES = 1 << 20

_fault_in_prolog = lru_cache(8)(first_fault)


@dataclass(frozen=True)
class Document:
    """A file's root. `namespaces` maps each prefix, or "" for the default, to its address."""

    kind: Kind
    prefix: str = ""
    namespaces: dict[str, str] = field(default_factory=dict)
    mark: Mark | None = None
    root_prefix: str | None = None
    """Where it differs from `prefix`, which is that of the first entry."""

    @property
    def entry_tag(self) -> str:
        """The name of the element that holds one entry."""
        return self.prefix + _ENTRY_TAGS[self.kind]

    @property
    def root_tag(self) -> str:
        """The root element's name."""
        return (self.prefix if self.root_prefix is None else self.root_prefix) + self.kind

    @property
    def core_prefixes(self) -> set[str]:
        """Every prefix that the root binds to the sitemap's own namespace."""
        own = {protocol.NAMESPACE, self.namespaces.get(self.root_tag.rpartition(":")[0])}
        bound = {name for name, address in self.namespaces.items() if address in own}
        return {self.prefix, *(name and f"{name}:" for name in bound)}

    def wrap(self, body: bytes | memoryview) -> bytes:
        """Make a run of entries a document of its own, adding no line."""
        return b"".join((self.opening, body, self._closing))

    @cached_property
    def opening(self) -> bytes:
        """The tag that `wrap` puts first."""
        return f"<{self.root_tag}{declarations(self.namespaces)}>".encode()

    @cached_property
    def _closing(self) -> bytes:
        return f"</{self.root_tag}>".encode()


@dataclass(frozen=True)
class Opened:
    """A document, and its UTF-8 content from just inside the root, which starts on `line`."""

    document: Document
    content: Iterator[bytes]
    line: int = 1
    breaches: tuple[Breach, ...] = ()


def open_document(chunks: Iterator[bytes], address: str) -> Opened:
    """Read the prolog. No DOCTYPE ever reaches a parser, so no entity can be loaded."""
    found: list[Breach] = []
    head = next(chunks, b"")
    if encoding := _foreign_encoding(head):
        found.append(breach(faults.WRONG_ENCODING, address, 1, encoding))
        decoded = codecs.iterdecode(chain([head], chunks), encoding, errors="replace")
        # A NUL is illegal in XML, so a value with an undecodable byte is dropped, not garbled.
        chunks = (text.replace("\ufffd", "\0").encode(errors="surrogatepass") for text in decoded)
        head = next(chunks, b"")
    head = head.removeprefix(codecs.BOM_UTF8)

    prolog = _PROLOG.match(head, 0, _PROLOG_BYTES)
    assert prolog
    start = prolog.end()
    root = _ROOT.search(head, start, _PROLOG_BYTES)
    if _HTML.search(head, 0, root.start() if root else 4096):
        raise ReadingStopped(faults.HTML_PAGE, "")
    if not root:
        if head.startswith(b"<", start) or not re.search(rb"(?im)^[ \t]*https?://", head):
            sample = head[start : start + 60].decode(errors="replace")
            raise ReadingStopped(
                faults.NOT_A_SITEMAP, f"it starts {sample!r}" if sample else "empty"
            )
        return Opened(Document("text"), chain([head], chunks), breaches=tuple(found))

    def note(rule: Rule, offset: int, value: str = "") -> None:
        found.append(breach(rule, address, head.count(b"\n", 0, offset) + 1, value))

    if root.start() > start:
        junk = head[start : root.start()][:60].decode(errors="replace").strip()
        note(faults.MALFORMED_XML, start, f"junk before the root element: {junk}")
    if prolog[1]:
        note(faults.DOCTYPE, prolog.start(1))
    early = _BEFORE_DECLARATION.match(head, 0, start)
    if skipped := early.end() if early else 0:
        note(faults.LEADING_WHITESPACE, 0)
    if fault := _fault_in_prolog(head[skipped : prolog.start(1) if prolog[1] else start] + b"<a/>"):
        line = head.count(b"\n", 0, skipped) + fault.line
        found.append(breach(faults.MALFORMED_XML, address, line, fault.message))
    declared = _DECLARATION.match(head, skipped)
    if declared and not encoding and not _UTF8_NAMES.fullmatch(declared[1]):
        note(faults.WRONG_ENCODING, skipped, f"it declares {declared[1].decode()}")

    prefix, kind = root[1].decode(), root[2].decode()
    channel = _CHANNEL.search(head, root.end()) if kind == "rss" else None
    namespaces, fault = _read_root(root[0], channel[0] if channel else b"")
    if fault:
        note(faults.MALFORMED_XML, root.start(), fault.message)
    if kind in ("urlset", "sitemapindex") and namespaces.get(prefix[:-1]) != protocol.NAMESPACE:
        note(faults.WRONG_NAMESPACE, root.start(), namespaces.get(prefix[:-1], "none"))
    if prefix and prefix[:-1] not in namespaces:
        namespaces = namespaces | {prefix[:-1]: protocol.NAMESPACE}

    mark = find_mark(head[: root.start()], address)
    entry = _FIRST_ENTRY.match(head, root.end())
    entry_prefix = entry[1].decode() if entry and entry[2].decode() == _ENTRY_TAGS[kind] else prefix
    document = Document(kind, entry_prefix, namespaces, mark, prefix)  # type: ignore[arg-type]
    end = (channel or root).end()
    closing = f"</{document.root_tag}>".encode() if root[0].endswith(b"/>") else b""
    content = chain([closing + head[end:]], chunks)
    return Opened(document, content, head.count(b"\n", 0, end) + 1, tuple(found))


def declared_in(tag: str) -> dict[str, str]:
    """Return the namespaces that an opening tag declares."""
    return {
        name: unescape(double or single)
        for name, double, single in _NAMESPACE.findall(tag)
        if not name or (name != "xml" and (double or single))
    }


@lru_cache(8)  # the files of one tree mostly have the same root
def _read_root(root: bytes, channel: bytes) -> tuple[dict[str, str], Fault | None]:
    namespaces = declared_in((root + channel).decode(errors="replace"))
    return namespaces, first_fault(root.rstrip(b"/>") + b"/>")


def _foreign_encoding(head: bytes) -> str | None:
    """Return the encoding that the file itself states, as XML requires, unless it is UTF-8."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    declared = _DECLARATION.match(head)
    if not declared or _UTF8_NAMES.fullmatch(declared[1]):
        return None
    name = declared[1].decode()
    try:
        # A declaration that we could read as ASCII is wrong if it names, say, UTF-16.
        readable = b"<?xml?".decode(name, "replace") == "<?xml?"
    except (LookupError, ValueError):
        return None
    return name if readable and codecs.lookup(name).name not in ("utf-8", "ascii") else None
