"""Tells an access log from a table, and finds its format, from its first lines."""

import re
from pathlib import Path

from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import SourceError
from sitemapkit.coverage.logs import formats
from sitemapkit.coverage.logs.formats import FIELDS_LINE, W3C, Combined, Format, Json, LoadBalancer
from sitemapkit.tables.streams import open_bytes

HEAD_BYTES = 256 << 10
_LINES = 200
_WORDS = {"agent": "user agent", "target": "path", "time": "time", "date": "date"}
_ACCESS_KEYS = r"(?i)agent|^(?:ClientRequest|remote_?(?:addr|ip)|client_?ip)"


def is_access_log(path: Address) -> bool:
    """Tell whether a file is an access log, even one that lacks a field which we need."""
    if not Path(path).is_file():  # a look into a pipe would use up its first lines
        return False
    with open_bytes(path, may_grow=True) as stream:
        lines = _first_lines(stream.read(HEAD_BYTES))
    if not lines:  # as a log is just after rotation; only its name can tell
        return bool(re.search(r"[._]log\b", Path(path).name))
    return _kind(lines) is not None


def format_of(head: bytes, source: str) -> Format:
    """Return the format of the log that starts with these bytes."""
    lines = _first_lines(head[:HEAD_BYTES])
    kind = _kind(lines)
    if kind is W3C:
        return w3c_format(next(line for line in lines if line.startswith(FIELDS_LINE)), source)
    if kind is Json:
        keys = formats.field_names(formats.json_keys(lines))
        _require(keys, ("time", "target", "agent"), source)
        return Json(keys)
    if kind is LoadBalancer:
        return LoadBalancer()
    if kind is None:
        raise SourceError(
            f"{source} is not an access log in a known format: combined, JSON lines, "
            "CloudFront, ALB or IIS."
        )
    if not any(line.count('"') >= 6 for line in lines):
        _require({}, ("agent",), source)
    return Combined()


def w3c_format(header: str, source: str) -> W3C:
    """Return the format that a `#Fields:` line describes."""
    columns = tuple(header.removeprefix(FIELDS_LINE).split())
    _require(formats.field_names(columns), ("date", "time", "target", "agent"), source)
    return W3C(columns)


def _first_lines(head: bytes) -> list[str]:
    lines = head.decode("utf-8-sig", errors="replace").split("\n")
    return [line.strip()[:10_000] for line in lines if line.strip()][:_LINES]


def _kind(lines: list[str]) -> type[Format] | None:
    if any(line.startswith(FIELDS_LINE) for line in lines):
        return W3C
    objects = [line for line in lines if line.startswith("{")]
    if 2 * len(objects) >= len(lines):
        keys = formats.json_keys(objects)
        is_log = any(re.search(_ACCESS_KEYS, key) for key in keys)
        return Json if is_log and formats.field_names(keys).keys() >= {"time"} else None
    for kind in (LoadBalancer, Combined):
        if 4 * sum(bool(re.match(kind.START, line)) for line in lines) >= len(lines):
            return kind
    return None


def _require(found: dict[str, str], needed: tuple[str, ...], source: str) -> None:
    for field in needed:
        if field not in found:
            raise SourceError(
                f"{source} is an access log with no {_WORDS[field]}, so it cannot show crawlers' "
                "visits. Have the server log that field, as the combined format does."
            )
