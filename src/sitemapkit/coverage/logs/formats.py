"""The formats of access logs, and the fields that each one gives.

A format reads only the time from every line, and the other fields from crawlers' lines. Those are
`agent` and `target` (a path or a full URL) and, where the log has them, `address`, `status`,
`scheme`, `host`, `port` and `query`.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

import polars as pl

from sitemapkit.core.table import patch

FIELDS_LINE = "#Fields:"
_line = pl.col("line")
_QUOTED = r'(?:[^"\\]|\\.)*'
_ADDRESS = r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*"

# What JSON logs and W3C headers call each field, in lower case with no punctuation. Best first.
_NAMES = {
    "time": "edgestarttimestamp timeiso8601 timelocal time timestamp ts msec datetime startutc "
    "timestampms edgeendtimestamp",
    "date": "date",
    "agent": "clientrequestuseragent httpuseragent useragent csuseragent requestuseragent agent ua",
    "target": "clientrequesturi requesturi requesturl request csuristem uri url "
    "clientrequestpath requestpath path",
    "query": "csuriquery clientrequestquery args querystring query",
    "status": "edgeresponsestatus status scstatus statuscode responsestatus downstreamstatus",
    "address": "clientip cip remoteaddr remoteip clienthost ip remoteaddress",
    "host": "clientrequesthost xhostheader httphost host cshost requesthost vhost servername",
    "scheme": "clientrequestscheme scheme csprotocol requestscheme",
    "port": "sport serverport",
}


class Format(Protocol):
    """One layout of lines. Its frames have the column `line`."""

    @property
    def name(self) -> str: ...

    def times(self) -> pl.Expr:
        """Return the time as the line spells it, or null for a broken line."""

    def fields(self, lines: pl.DataFrame) -> pl.DataFrame:
        """Return the other fields, as text."""


class Combined:
    """The format of nginx and Apache. A host may come first, and more fields last."""

    name = "combined"
    # Bitrix puts the status before the request.
    _PARTS = (
        rf'^(?P<start>[^"]*)"(?P<target>{_QUOTED})"(?P<middle>[^"]*)'
        rf'"{_QUOTED}" "(?P<agent>{_QUOTED})"'
    )
    _WHOLE = (
        r'^(?:[^"\[]|[^ "]\[)* \[[0-9A-Za-z/:]{20} [0-9+-]{5}'
        rf'[^"]*"{_QUOTED}"[^"]*"{_QUOTED}" "{_QUOTED}"'
    )
    START = r'^[^"]* \[[0-9]{2}/[A-Za-z]{3}/[0-9]{4}:[^"]*"'

    def times(self) -> pl.Expr:
        data = _line.cast(pl.Binary)
        time = data.bin.slice(data.bin.find(b" [") + 2, 26)
        return pl.when(_line.str.contains(self._WHOLE)).then(time).cast(pl.String)

    def fields(self, lines: pl.DataFrame) -> pl.DataFrame:
        parts = lines.select(_line.str.extract_groups(self._PARTS)).unnest("line")
        start = pl.col("start").str
        host = rf"(?:^|: )([0-9.]*[^ :0-9.,][^ :]*(?::[0-9]+)?) (?:{_ADDRESS})[ ,]"
        parts = parts.with_columns(host=start.extract(host))
        return parts.select(
            "target",
            "agent",
            address=start.extract(rf"(?:^| )({_ADDRESS})(?:,[^\[]*)? - ").fill_null(
                start.extract(rf"^({_ADDRESS}) ")
            ),
            status=pl.col("middle")
            .str.extract("^ ([0-9]{3}) [^ ]+ ")
            .fill_null(start.extract(r"\] ([0-9]{3}) $")),
            host=pl.col("host").str.replace(":[0-9]+$", ""),
            port=pl.col("host").str.extract(":([0-9]+)$"),
        )


class LoadBalancer:
    """The format of Amazon's Application Load Balancer."""

    name = "alb"
    START = r"^(?:https?|h2|grpcs|wss?) [0-9]{4}-[0-9]{2}-[0-9]{2}T"
    _PARTS = (
        r"^[^ ]+ [^ ]+ [^ ]+ \[?(?P<address>[^ \]]+)\]?:[0-9]+ (?:[^ ]+ ){4}(?P<status>[^ ]+) "
        rf'[^"]*"(?P<target>{_QUOTED})" "(?P<agent>{_QUOTED})"'
    )

    def times(self) -> pl.Expr:
        is_whole = _line.str.contains(rf'^[^"]*"{_QUOTED}" "{_QUOTED}"')
        return pl.when(is_whole).then(_line.str.splitn(" ", 3).struct[1].str.head(19))

    def fields(self, lines: pl.DataFrame) -> pl.DataFrame:
        return lines.select(_line.str.extract_groups(self._PARTS)).unnest("line")


@dataclass(frozen=True)
class W3C:
    """The format of IIS and CloudFront, whose `#Fields:` line names the columns."""

    columns: tuple[str, ...]

    @property
    def name(self) -> str:
        return "cloudfront" if "x-edge-location" in self.columns else "iis"

    def times(self) -> pl.Expr:
        names = field_names(self.columns)
        day, time = (self.columns.index(names[field]) for field in ("date", "time"))
        cells = _line.str.split_exact(self._separator, max(day, time)).struct
        is_whole = _line.str.count_matches(self._separator, literal=True) >= len(self.columns) - 1
        return pl.when(is_whole).then(cells[day] + "T" + cells[time])

    def fields(self, lines: pl.DataFrame) -> pl.DataFrame:
        cells = lines.select(_line.str.split(self._separator))
        fields = cells.select(
            _line.list.get(self.columns.index(name)).alias(field)
            for field, name in field_names(self.columns).items()
            if field not in ("date", "time")
        )
        return _decoded_once(fields) if self.name == "cloudfront" else fields

    @property
    def _separator(self) -> str:
        return "\t" if self.name == "cloudfront" else " "


@dataclass(frozen=True)
class Json:
    """One object on each line, from nginx, Caddy, Cloudflare and others. `keys` are by field.

    Values are found by their key alone, at any depth. That is faster than parsing, and also reads
    what nginx writes without `escape=json`, which is not valid JSON.
    """

    keys: Mapping[str, str]
    name = "json"

    def times(self) -> pl.Expr:
        time = self._value("time").str.replace_all(r"\/", "/", literal=True)
        if "date" in self.keys:
            time = time.str.replace("^([0-9:]{8})$", "T$1")
            time = (
                pl.when(time.str.starts_with("T")).then(self._value("date") + time).otherwise(time)
            )
        return pl.when(_line.str.contains(r"\}[ ,]*$")).then(time)

    def fields(self, lines: pl.DataFrame) -> pl.DataFrame:
        wanted = (field for field in self.keys if field not in ("date", "time"))
        fields = lines.select(self._value(field).alias(field) for field in wanted)
        fields = pl.DataFrame(
            patch(texts, texts.str.contains("\\", literal=True), _unescape_json) for texts in fields
        )
        return _decoded_once(fields) if self.keys["target"] == "cs-uri-stem" else fields

    def _value(self, field: str) -> pl.Expr:
        key = pl.escape_regex(self.keys[field])
        value = _line.str.extract(rf'"{key}" *: *(?:\[ *)?("{_QUOTED}"|[0-9.]+)')
        return value.str.strip_prefix('"').str.strip_suffix('"')


def field_names(names: Iterable[str]) -> dict[str, str]:
    """Return the name that a log gives to each field."""
    plain = {re.sub("[^a-z0-9]", "", name.lower()): name for name in reversed(list(names))}
    found = {
        field: next((plain[name] for name in known.split() if name in plain), None)
        for field, known in _NAMES.items()
    }
    return {field: name for field, name in found.items() if name}


def json_keys(lines: Iterable[str]) -> list[str]:
    """Return the keys, at any depth, under which these lines hold a value."""

    def keys(value: object) -> Iterator[str]:
        for key, inner in value.items() if isinstance(value, dict) else ():
            yield from keys(inner) if isinstance(inner, dict) else [key]

    found: dict[str, None] = {}
    for line in lines:
        try:
            found |= dict.fromkeys(keys(json.loads(line.replace("\\x", "x").rstrip(", \r"))))
        except (ValueError, RecursionError):
            continue
    return list(found)


def _unescape_json(texts: pl.Series) -> pl.Series:
    # Backslashes and quotes become escapes, so that the server's own `\xHH` is told from them.
    texts = texts.str.replace_many(["\\\\", '\\"', "\\x"], ["%5C", "%22", "%"], leftmost=True)
    return ('"' + texts + '"').str.json_path_match("$")


def _decoded_once(fields: pl.DataFrame) -> pl.DataFrame:
    """CloudFront encodes percent signs again: `%2F` is logged as `%252F`."""
    encoded = pl.col(name for name in ("target", "query") if name in fields.columns)
    return fields.with_columns(encoded.str.replace_all("%25", "%", literal=True))
