"""Cuts a file of any size into blocks of whole entries, which threads can parse separately."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from sitemapkit.core.faults import Breach, breach
from sitemapkit.read import faults
from sitemapkit.read.transport import compression
from sitemapkit.read.transport.compression import ReadingStopped
from sitemapkit.read.xml.document import MISC, Document, Opened
from sitemapkit.read.xml.wellformed import first_fault

HIDING = {b"<!--": b"-->", b"<![CDATA[": b"]]>"}
HIDDEN = re.compile(rb"(?s)(<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z))")
_CHANNEL_LAST = re.compile(rb"</channel\s*>\s*</rss\s*>")
_GAP_BYTES = 1000  # room for the space and comments between two tags


@dataclass(frozen=True)
class Block:
    """Entries that start on `line`, with the faults found while cutting them."""

    body: bytes | memoryview
    line: int
    breaches: tuple[Breach, ...]
    is_whole: bool = False
    """Whether its file has no other block."""


def blocks(opened: Opened, address: str) -> Iterator[Block]:
    """Yield at least one block. Whatever stops the reading is a breach in the last."""
    document, line, found = opened.document, opened.line, opened.breaches
    rest = b""
    stop = None
    is_whole = True
    try:
        for chunk in opened.content:
            if len(rest) >= compression.CHUNK_BYTES // 2 and (cut := last_boundary(rest, document)):
                yield Block(memoryview(rest)[:cut], line, found)
                rest, line, found = rest[cut:], line + rest.count(b"\n", 0, cut), ()
                is_whole = False
            if len(rest) > faults.MAX_ENTRY_BYTES:
                rest = b""
                detail = f"no entry ends within {faults.MAX_ENTRY_BYTES:,} bytes"
                raise ReadingStopped(faults.OVER_LIMIT, detail)
            rest += chunk
    except ReadingStopped as error:
        stop = error
        found += (breach(stop.rule, address, line + rest.count(b"\n"), str(stop)),)

    broke_off = stop is not None and not stop.intact
    if document.kind == "rss" and not _CHANNEL_LAST.search(rest[-_GAP_BYTES:]):
        rest = _without_channel_end(rest)
    end = len(rest)
    near_end = max(0, rest.rfind(f"</{document.root_tag}".encode()) - _GAP_BYTES)
    if document.kind == "text":
        end = rest.rfind(b"\n") + 1 if broke_off else end
    elif closing := _closing(document.root_tag, at_end=True).search(rest, near_end):
        end = closing.start()
        after = rest.index(b">", rest.index(f"</{document.root_tag}".encode(), end)) + 1
        if rest[after:].strip(b" \t\r\n") and (fault := first_fault(b"<a/>" + rest[after:])):
            at = line + rest.count(b"\n", 0, after) + fault.line - 1
            found += (breach(faults.MALFORMED_XML, address, at, fault.message),)
    elif not _closing(document.root_tag, at_end=False).search(rest, near_end):
        end = _after_last_entry(rest, document)
        if not broke_off:
            last = rest[end:].rstrip()[-60:].decode(errors="replace").strip()
            found += (breach(faults.CUT_SHORT, address, line + rest.rstrip().count(b"\n"), last),)
    yield Block(memoryview(rest)[:end], line, found, is_whole)


def last_boundary(data: bytes, document: Document) -> int:
    """Return where the last entry starts, or 0."""
    if document.kind == "text":
        return data.rfind(b"\n") + 1
    tag = re.escape(document.entry_tag.encode())
    # An extension may have an element of the same name, so an entry must also end just before.
    if cut := _after_last_entry(data, document, rb"%b(?=<%b[\s>])" % (MISC, tag)):
        return cut
    # Junk between all entries must not make a large file look like one huge entry.
    return _after_last_entry(data, document) if len(data) > faults.MAX_ENTRY_BYTES else 0


@lru_cache
def _closing(root_tag: str, at_end: bool) -> re.Pattern[bytes]:
    channel = rb"(?:</channel\s*>%b)?" % MISC if root_tag.endswith("rss") else b""
    root = re.escape(root_tag.encode())
    return re.compile(rb"(?s)%b</%b\s*>%b" % (channel, root, MISC + rb"\Z" if at_end else b""))


def _after_last_entry(data: bytes, document: Document, then: bytes = b"") -> int:
    """Find the last closing tag of an entry that no comment or CDATA hides; return its end."""
    tag = f"</{document.entry_tag}".encode()
    pattern = re.compile(rb"(?s)%b\s*>%b" % (re.escape(tag), then))
    end = len(data)
    hidden = None
    while (end := data.rfind(tag, 0, end)) >= 0:
        if not (found := pattern.match(data, end, end + _GAP_BYTES)):
            continue
        if hidden is None:
            if not _may_be_hidden(data, end):
                return found.end()
            # A comment may hold the start of a CDATA section, and the other way round.
            hidden = [each.span() for each in HIDDEN.finditer(data)]
        while hidden and hidden[-1][0] > end:
            hidden.pop()
        if not hidden or hidden[-1][1] <= end:
            return found.end()
        end = hidden[-1][0]
    return 0


def _may_be_hidden(data: bytes, place: int) -> bool:
    """Tell whether the last comment or CDATA section that seems to start before it is open."""
    return b"!" in data and any(
        (start := data.rfind(opener, 0, place)) >= 0 and data.find(closer, start, place) < 0
        for opener, closer in HIDING.items()
    )


def _without_channel_end(body: bytes) -> bytes:
    """Drop a feed's </channel>, as its <channel> was, so that elements may follow it."""
    pattern = re.compile(HIDDEN.pattern + rb"|</channel(\s*)>")
    ends = [found for found in pattern.finditer(body) if not found[1]]
    if len(ends) != 1:
        return body
    return body[: ends[0].start()] + ends[0][2] + body[ends[0].end() :]
