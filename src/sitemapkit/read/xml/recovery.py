"""Makes a broken block well-formed by dropping what cannot be trusted. Lines keep their numbers."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import replace
from html.entities import name2codepoint
from itertools import chain

import polars as pl

from sitemapkit.core.faults import PLACES, Breach
from sitemapkit.core.findings import Rule
from sitemapkit.read import faults
from sitemapkit.read.xml.blocks import HIDDEN, HIDING, Block, last_boundary
from sitemapkit.read.xml.document import Document
from sitemapkit.read.xml.wellformed import Fault, first_fault

_AMPERSAND = rb"&(?!(?:amp|lt|gt|quot|apos|#[0-9]+|#x[0-9A-Fa-f]+);)"
_LOOSE = re.compile(_AMPERSAND + rb"(?!\w+;)")
_NAMED = re.compile(_AMPERSAND + rb"(\w+);")
_SUSPECT_TEXT = re.compile(_AMPERSAND + rb"[^<]*")
_TAG = rb"<(/?)([\w:.-]++)(?=[\s/>])[^<>]*+>"
_LONGEST_REPAIRED_ENTRY = 1 << 16
_PIECE_BYTES = 1 << 17
_MANY_NAMESPACES = 100

Places = list[tuple[Rule, int, str]]
"""Each fault's rule, line and value."""


def recover(block: Block, document: Document, counter: Iterator[int]) -> tuple[bytes, Places]:
    """Return the repaired block and what was wrong with it. `counter` counts its file's faults."""
    if len(document.namespaces) > _MANY_NAMESPACES:  # every parse would read them all
        document = replace(document, namespaces={})
    line = block.line
    body, found = _repair_ampersands(bytes(block.body), line)
    places: Places = []
    kept: list[bytes] = []
    pieces = (_well_formed_pieces(piece, document) for piece in _pieces(body, document))
    for part, fault in chain.from_iterable(pieces):
        if fault and next(counter) >= faults.MAX_MALFORMED_PLACES:
            detail = f"more than {faults.MAX_MALFORMED_PLACES:,} malformed places"
            found.append((faults.OVER_LIMIT, line, detail))
            break
        if fault:
            places.append((faults.MALFORMED_XML, line + fault.line - 1, fault.message))
        kept.append(part)
        line += part.count(b"\n")
    return b"".join(kept), places + found


def _repair_ampersands(body: bytes, line: int) -> tuple[bytes, Places]:
    """Escape each bare &, and turn HTML's entities into numbers."""
    places: Places = []
    counted = 0

    def repair(found: re.Match[bytes]) -> bytes:
        nonlocal line, counted
        repaired = _NAMED.sub(_numbered, _LOOSE.sub(b"&amp;", found[0]))
        if repaired != found[0]:
            line += found.string.count(b"\n", counted, found.start())
            counted = found.start()
            before = found.string[max(0, counted - 120) : counted].rpartition(b">")[2]
            value = (before + found[0][:40]).decode(errors="replace").strip()
            places.append((faults.BARE_AMPERSAND, line, value))
        return repaired

    if b"&" not in body:
        return body, []
    pieces = HIDDEN.split(body) if b"!" in body else [body]
    for number, piece in enumerate(pieces):
        counted = 0
        if number % 2 == 0:
            pieces[number] = _SUSPECT_TEXT.sub(repair, piece)
        line += piece.count(b"\n", counted)
    return b"".join(pieces), places


def _numbered(entity: re.Match[bytes]) -> bytes:
    """An entity of unknown meaning stays, and its element will be dropped."""
    code = name2codepoint.get(entity[1].decode())
    return b"&#%d;" % code if code else entity[0]


def as_breaches(places: Places, address: str) -> list[Breach]:
    """Gather the places of each rule."""
    rows = defaultdict(list)
    for rule, line, value in places:
        rows[rule].append((address, line, value))
    return [Breach(rule, pl.DataFrame(each, PLACES, orient="row")) for rule, each in rows.items()]


def _pieces(body: bytes, document: Document) -> Iterator[bytes]:
    """Cut between entries, so that most of a block is parsed only once more."""
    start, size = 0, _PIECE_BYTES
    while start + size < len(body):
        if cut := last_boundary(body[start : start + size], document):
            yield body[start : start + cut]
        start, size = start + cut, _PIECE_BYTES if cut else size * 4
    yield body[start:]


def _well_formed_pieces(body: bytes, document: Document) -> Iterator[tuple[bytes, Fault | None]]:
    """Yield the parts of a piece, each well-formed or repaired, with the fault that it had."""
    fault = first_fault(document.wrap(body))
    if fault is None:
        yield body, None
        return
    # Most often only the entry on the fault's line is broken, and no halving is needed.
    opener = f"<{document.entry_tag}>".encode()
    line_end = sum(map(len, body.split(b"\n", fault.line)[: fault.line])) + fault.line
    start = max(body.rfind(opener, 0, line_end), 0)
    end = (body + opener).index(opener, start + 1)
    before, entry, after = body[:start], body[start:end], body[end:]
    may_be_hidden = b"<!" in body
    if may_be_hidden or any(first_fault(document.wrap(part)) for part in (before, after)):
        before, entry, after = b"", body, b""
    yield before, None
    yield from _halved(entry, _entry_starts(entry, document), document)
    yield after, None


def _entry_starts(body: bytes, document: Document) -> list[int]:
    opener = rb"<%b[\s>]" % re.escape(document.entry_tag.encode())
    return [found.start() for found in _visible(opener, body) if found.start()]


def _halved(
    body: bytes, starts: list[int], document: Document
) -> Iterator[tuple[bytes, Fault | None]]:
    """Halve a piece at its entries' starts until each fault is alone with one entry."""
    fault = first_fault(document.wrap(body))
    if fault is None:
        yield body, None
    elif starts:
        half = len(starts) // 2
        cut = starts[half]
        yield from _halved(body[:cut], starts[:half], document)
        yield from _halved(body[cut:], [start - cut for start in starts[half + 1 :]], document)
    else:
        # The parser's own line numbers count from the start of the piece.
        message = re.sub(r" line \d+", "", fault.message).replace(f" and {document.root_tag}", "")
        line = min(fault.line, body.rstrip().count(b"\n") + 1)
        yield _repair_entry(body, document), Fault(line, message)


def _visible(pattern: bytes, data: bytes) -> Iterator[re.Match[bytes]]:
    """Yield the matches outside comments and CDATA. One that is never closed hides nothing."""
    if b"!" not in data:
        yield from re.finditer(pattern, data)
        return
    search = re.compile(rb"<!--|<!\[CDATA\[|" + pattern).search
    last = {opener: data.rfind(closer) for opener, closer in HIDING.items()}
    at = 0
    while found := search(data, at):
        at = found.end()
        if found[0] not in HIDING:
            yield found
        elif last[found[0]] >= at:
            at = data.index(HIDING[found[0]], at)


def _repair_entry(piece: bytes, document: Document) -> bytes:
    """Keep a broken entry that has both its tags, with its well-formed children."""
    tag = document.entry_tag.encode()
    name = re.escape(tag)
    last = max((found.end() for found in _visible(rb"</%b\s*>" % name, piece)), default=0)
    entry = re.match(rb"(?s)<%b(?:\s[^<>]*+)?>(.*)</%b\s*>" % (name, name), piece[:last])
    if not entry:
        return _blank(piece)
    kept = entry[0]
    if kept == piece.rstrip(b" \t\r\n") or first_fault(document.wrap(kept)):
        inside = entry[1][:_LONGEST_REPAIRED_ENTRY]
        parts, done = [b"<%b>" % tag, _blank(piece[: entry.start(1)])], 0
        for start, end in _children(inside):
            if not first_fault(document.wrap(inside[start:end])):
                parts += [_blank(inside[done:start]), inside[start:end]]
                done = end
        kept = b"".join([*parts, _blank(kept[entry.start(1) + done :]), b"</%b>" % tag])
    return kept + _blank(piece[entry.end() :])


def _children(inside: bytes) -> Iterator[tuple[int, int]]:
    """Yield where each element starts and ends that has both its tags and is in no other."""
    tags = list(_visible(_TAG, inside))
    closers: defaultdict[bytes, deque[int]] = defaultdict(deque)
    for tag in tags:
        if tag[1]:
            closers[tag[2]].append(tag.end())
    done = 0
    for tag in tags:
        ends = closers[tag[2]]
        if tag[1]:
            ends.popleft()
        elif tag.start() >= done and (ends or tag[0].endswith(b"/>")):
            done = tag.end() if tag[0].endswith(b"/>") else ends[0]
            yield tag.start(), done


def _blank(data: bytes) -> bytes:
    return b"\n" * data.count(b"\n")
