"""Cuts a file of any size into blocks of whole entries, which threads can parse apart."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sitemapkit.core.faults import Breach, breach
from sitemapkit.reader import faults, unpack
from sitemapkit.reader.document import MISC, Document, Opened
from sitemapkit.reader.unpack import ReadingStopped
from sitemapkit.reader.wellformed import first_fault

_HIDING = ((b"<!--", b"-->"), (b"<![CDATA[", b"]]>"))
_GAP_BYTES = 1000  # room for the space and comments between two tags


@dataclass(frozen=True)
class Block:
    """Entries that start on `line`, with the faults that were met while cutting them."""

    body: bytes | memoryview
    line: int
    breaches: tuple[Breach, ...]


def blocks(opened: Opened, address: str) -> Iterator[Block]:
    """Yield at least one block. Whatever stops the reading is a breach in the last."""
    document, line, found = opened.document, opened.line, opened.breaches
    rest = b""
    stop = None
    try:
        for chunk in opened.content:
            if len(rest) >= unpack.CHUNK_BYTES // 2 and (cut := _last_boundary(rest, document)):
                yield Block(memoryview(rest)[:cut], line, found)
                rest, line, found = rest[cut:], line + rest.count(b"\n", 0, cut), ()
            if len(rest) > faults.MAX_ENTRY_BYTES:
                rest = b""
                detail = f"no entry ends within {faults.MAX_ENTRY_BYTES:,} bytes"
                raise ReadingStopped(faults.OVER_LIMIT, detail)
            rest += chunk
    except ReadingStopped as error:
        stop = error
        found += (breach(stop.rule, address, line + rest.count(b"\n"), str(stop)),)

    broke_off = stop is not None and not stop.intact
    end = len(rest)
    near_end = max(0, rest.rfind(f"</{document.root_tag}".encode()) - _GAP_BYTES)
    if document.kind == "text":
        end = rest.rfind(b"\n") + 1 if broke_off else end
    elif closing := _closing(document, at_end=True).search(rest, near_end):
        end = closing.start()
        after = rest.index(b">", rest.index(f"</{document.root_tag}".encode(), end)) + 1
        if rest[after:].strip(b" \t\r\n") and (fault := first_fault(b"<a/>" + rest[after:])):
            at = line + rest.count(b"\n", 0, after) + fault.line - 1
            found += (breach(faults.MALFORMED_XML, address, at, fault.message),)
    elif not _closing(document, at_end=False).search(rest, near_end):
        end = _last_entry_end(rest, document)
        if not broke_off:
            last = rest[end:].rstrip()[-60:].decode(errors="replace").strip()
            found += (breach(faults.CUT_SHORT, address, line + rest.rstrip().count(b"\n"), last),)
    yield Block(memoryview(rest)[:end], line, found)


def visible(data: bytes, offset: int) -> int:
    """Return the offset or, if a comment or CDATA hides it, the place where that starts."""
    if data.find(b"!", 0, offset) >= 0:
        for opener, closer in _HIDING:
            start = data.rfind(opener, 0, offset)
            if start >= 0 and data.find(closer, start, offset) < 0:
                return start
    return offset


def _closing(document: Document, at_end: bool) -> re.Pattern[bytes]:
    channel = rb"(?:</channel\s*>%b)?" % MISC if document.kind == "rss" else b""
    root = re.escape(document.root_tag.encode())
    return re.compile(rb"(?s)%b</%b\s*>%b" % (channel, root, MISC + rb"\Z" if at_end else b""))


def _last_boundary(data: bytes, document: Document) -> int:
    """Return where the last entry starts, or 0."""
    if document.kind == "text":
        return data.rfind(b"\n") + 1
    tag = document.entry_tag.encode()
    # An extension may have an element of the same name, so an entry must also end just before.
    starts_entry = re.compile(rb"(?s)</%b\s*>%b<%b[\s>]" % (re.escape(tag), MISC, re.escape(tag)))
    end = len(data)
    while (offset := data.rfind(b"</" + tag, 0, end)) > 0:
        found = starts_entry.match(data, offset, offset + _GAP_BYTES)
        end = visible(data, offset) if found else offset
        if found and end == offset:
            return found.end() - len(tag) - 2
    # Junk between all entries must not make a large file look like one huge entry.
    return _last_entry_end(data, document) if len(data) > faults.MAX_ENTRY_BYTES else 0


def _last_entry_end(data: bytes, document: Document) -> int:
    closer = re.compile(rb"</%b\s*>" % re.escape(document.entry_tag.encode()))
    end = len(data)
    while (offset := data.rfind(f"</{document.entry_tag}".encode(), 0, end)) >= 0:
        found = closer.match(data, offset)
        end = visible(data, offset) if found else offset
        if found and end == offset:
            return found.end()
    return 0
