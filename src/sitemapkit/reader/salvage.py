"""Makes a broken block well-formed by dropping what cannot be trusted. Lines keep their numbers."""

import re
from collections.abc import Iterator
from html.entities import name2codepoint

import polars as pl

from sitemapkit.core.faults import Breach, breaches
from sitemapkit.reader import faults
from sitemapkit.reader.blocks import visible
from sitemapkit.reader.document import Document
from sitemapkit.reader.wellformed import first_fault

_AMPERSAND = re.compile(rb"&(?!(?:amp|lt|gt|quot|apos|#[0-9]+|#x[0-9A-Fa-f]+);)(?:(\w+);)?")
_HIDDEN = re.compile(rb"(?s)(<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z))")
_ELEMENT = re.compile(rb"(?s)<!--.*?-->|<([\w:.-]+)(?=[\s/>])[^<>]*?(?:/>|>.*?</\1\s*>)")
_LONGEST_MENDED_ENTRY = 1 << 16


def salvage(body: bytes, line: int, document: Document, address: str) -> tuple[bytes, list[Breach]]:
    """Return the mended block and what was wrong with it."""
    body, found = _mend_ampersands(body, line, address)
    places: list[tuple[int, str]] = []
    body = b"".join(_sound_pieces(body, line, document, places))
    rows = pl.DataFrame(places, ["line", "value"], orient="row")
    return body, found + breaches(faults.MALFORMED_XML, address, rows, "value")


def _mend_ampersands(body: bytes, line: int, address: str) -> tuple[bytes, list[Breach]]:
    places: list[tuple[int, str]] = []
    counted = 0

    def mend(found: re.Match[bytes]) -> bytes:
        nonlocal line, counted
        name = found[1] and found[1].decode()
        if name and name not in name2codepoint:
            return found[0]  # an entity of unknown meaning: its element will be dropped
        line += found.string.count(b"\n", counted, found.start())
        counted = found.start()
        before = found.string[max(0, counted - 120) : counted].rpartition(b">")[2]
        after = found.string[counted : counted + 40].partition(b"<")[0]
        places.append((line, (before + after).decode(errors="replace").strip()))
        return b"&#%d;" % name2codepoint[name] if name else b"&amp;"

    pieces = _HIDDEN.split(body) if b"!" in body else [body]
    for number, piece in enumerate(pieces):
        counted = 0
        if number % 2 == 0:
            pieces[number] = _AMPERSAND.sub(mend, piece)
        line += piece.count(b"\n", counted)
    rows = pl.DataFrame(places, ["line", "value"], orient="row")
    return b"".join(pieces), breaches(faults.BARE_AMPERSAND, address, rows, "value")


def _sound_pieces(
    body: bytes, line: int, document: Document, places: list[tuple[int, str]]
) -> Iterator[bytes]:
    """Halve the block until each fault is alone with one entry."""
    fault = first_fault(document.wrap(body))
    if fault is None:
        yield body
    elif middle := _middle(body, document):
        yield from _sound_pieces(body[:middle], line, document, places)
        yield from _sound_pieces(
            body[middle:], line + body.count(b"\n", 0, middle), document, places
        )
    else:
        # The parser's own line numbers count from the start of the piece.
        message = re.sub(r" line \d+", "", fault.message).replace(f" and {document.root_tag}", "")
        places.append((line + min(fault.line - 1, body.rstrip().count(b"\n")), message))
        yield _mend_entry(body, document)


def _middle(body: bytes, document: Document) -> int:
    """Return the start of an entry, near the middle if there is one, or 0."""
    opener = re.compile(rb"<%b[\s>]" % re.escape(document.entry_tag.encode()))
    for start in (len(body) >> shift for shift in range(1, len(body).bit_length())):
        while found := opener.search(body, start):
            hider = visible(body, found.start())
            closer = b"-->" if body.startswith(b"<!--", hider) else b"]]>"
            # A comment that is never closed is itself the fault, and hides nothing.
            if hider == found.start() or (start := body.find(closer, found.start())) < 0:
                return found.start()
    return 0


def _mend_entry(piece: bytes, document: Document) -> bytes:
    """Keep an entry that has both its tags, with those of its children that are sound."""
    tag = document.entry_tag.encode()
    entry = re.match(rb"(?s)<%b(?:\s[^<>]*)?>(.*)</%b\s*>" % ((re.escape(tag),) * 2), piece)
    if not entry:
        return _blank(piece)
    kept = entry[0]
    if first_fault(document.wrap(kept)):
        parts, done = [b"<%b>" % tag], 0
        end = min(entry.end(1), _LONGEST_MENDED_ENTRY)
        for child in _ELEMENT.finditer(piece, entry.start(1), end):
            if not first_fault(document.wrap(child[0])):
                parts += [_blank(piece[done : child.start()]), child[0]]
                done = child.end()
        kept = b"".join([*parts, _blank(piece[done : entry.end()]), b"</%b>" % tag])
    return kept + _blank(piece[entry.end() :])


def _blank(data: bytes) -> bytes:
    return b"\n" * data.count(b"\n")
