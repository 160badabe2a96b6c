"""Reads access logs into hits: the requests of crawlers, with no visitor's address.

A hit's `id` is a hash of its crawler, second, address and URL. A request that two files share
therefore counts once, in any format and whenever each is imported, while two servers add up.
"""

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import chain

import polars as pl
import polars_hash

from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError
from sitemapkit.core.parallel import ordered_map
from sitemapkit.core.spill import Spill
from sitemapkit.coverage.clock import DAY, day_of
from sitemapkit.coverage.logs.crawlers import CRAWLER, SCREEN, crawler_of
from sitemapkit.coverage.logs.detection import HEAD_BYTES, format_of, w3c_format
from sitemapkit.coverage.logs.formats import FIELDS_LINE, W3C, Format
from sitemapkit.coverage.logs.ranges import Ranges, require_some_genuine, verified
from sitemapkit.coverage.logs.requests import Site, urls_of
from sitemapkit.coverage.logs.times import seconds_of
from sitemapkit.coverage.matching import Lookup
from sitemapkit.coverage.spilled import (
    KeyRanges,
    SpilledRows,
    map_spans,
    new_spill,
    partitioned,
)
from sitemapkit.tables.lines import line_blocks
from sitemapkit.tables.streams import open_bytes, source_name

HITS = pl.Schema(
    {
        "id": pl.UInt64(),
        "crawler": CRAWLER,
        "url": pl.String(),
        "day": pl.Date(),
        "status": pl.Int16(),
        "verified": pl.Boolean(),  # null if no list of addresses was about this crawler
    }
)
_SEED = 0x10_65  # stored ids depend on it


@dataclass(frozen=True)
class LogFile:
    """One file that was read. `format` is None if it was empty."""

    name: str
    format: str | None
    lines: int = 0
    broken: int = 0
    first_broken: int | None = None
    days: tuple[date, ...] = ()


@dataclass(frozen=True)
class Logs:
    """The files of one import, and their hits, each once, by day.

    `visits` counts each crawler's. `impostors` came from outside their crawler's addresses.
    """

    files: tuple[LogFile, ...]
    hits: Mapping[date, SpilledRows]
    visits: Counter[str]
    impostors: int

    @property
    def days(self) -> list[date]:
        """The days, in UTC, on which any request was logged."""
        return sorted({day for file in self.files for day in file.days})

    @property
    def broken(self) -> int:
        """The number of lines that could not be read."""
        return sum(file.broken for file in self.files)


@dataclass(frozen=True)
class _Block:
    hits: pl.DataFrame
    days: list[date]
    lines: int
    broken: pl.Series


def read_logs(
    paths: Iterable[Address],
    spill: Spill,
    *,
    site: str | None = None,
    ranges: Sequence[Ranges] = (),
) -> Logs:
    """Read the files. `site` gives the scheme and host where a log has none."""
    default = Site.parse(site) if site else None
    read = [_read_file(path, spill, default, ranges) for path in paths]
    files, by_file = tuple(file for file, _ in read), [hits for _, hits in read if hits.height]
    is_verified = pl.lit(None, pl.Boolean)
    if ranges and by_file:
        in_lists = (rows.select("crawler", "^in_.*$").unique() for rows in chain(*by_file))
        is_verified = verified(pl.concat(in_lists), ranges)
    numbered = (rows for hits in by_file for rows in _numbered(hits))
    checked = (rows.with_columns(verified=is_verified)[HITS.names()] for rows in numbered)
    by_day, counts = {}, Counter[tuple[str, bool | None]]()
    for number, hits in partitioned(spill, checked, lambda rows: rows["day"].to_physical()).items():
        day = day_of(number * DAY)
        is_shared = sum(day in file.days for file in files) > 1
        by_day[day] = SpilledRows(spill, merged(hits)) if is_shared else hits
        for rows in by_day[day]:
            counts.update(
                {(c, v): n for c, v, n in rows.group_by("crawler", "verified").len().rows()}
            )
    impostors = sum(count for (_, verdict), count in counts.items() if verdict is False)
    require_some_genuine(impostors, any(verdict for _, verdict in counts))
    visits: Counter[str] = Counter()
    for (crawler, verdict), count in counts.items():
        visits.update({} if verdict is False else {crawler: count})
    return Logs(files, by_day, visits, impostors)


def merged(hits: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Join the hits of several imports, oldest first. The latest check of an address stands."""

    def once_each(rows: pl.DataFrame) -> pl.DataFrame:
        if rows["id"].n_unique() == rows.height:
            return rows
        if rows["verified"].count():
            rows = rows.with_columns(pl.col("verified").last(ignore_nulls=True).over("id"))
        # The later import may have been made to correct --site.
        return rows.filter(pl.col("id").is_last_distinct())

    # Equal requests have neighbouring ids, which a hash spreads.
    keyed = (rows.select(*HITS, key=pl.col("id").hash()) for rows in chain([HITS.to_frame()], hits))
    with new_spill() as spill:
        yield from KeyRanges(spill, keyed).map(lambda rows: once_each(rows).drop("key"))


def _numbered(hits: SpilledRows) -> Iterator[pl.DataFrame]:
    """A crawler can ask twice in one second. Equal hits of one file are separate requests."""

    def twice_at_most(ids: pl.DataFrame) -> pl.DataFrame:
        return ids.filter(pl.int_range(pl.len()).over("key") < 2)

    def repeated(ids: pl.DataFrame) -> pl.DataFrame:
        key = pl.col("key")
        return ids.sort("key").filter(key == key.shift()).unique(maintain_order=True)

    with new_spill() as spill:
        ids = KeyRanges(spill, (rows.select(key="id") for rows in hits), twice_at_most)
        repeats = Lookup(pl.concat(map_spans(lambda span: repeated(ids.get(span)), ids.bytes)))
    so_far = pl.zeros(repeats.rows.height, pl.UInt32, eager=True)
    for rows in hits:
        places = repeats.places(rows["id"]).to_frame().with_row_index("row").drop_nulls()
        if places.height:
            turn = pl.int_range(pl.len(), dtype=pl.UInt32).over("place")
            places = places.with_columns(turn=turn + so_far.gather(places["place"]))
            last = places.filter(pl.col("place").is_last_distinct())
            so_far.scatter(last["place"], last["turn"] + 1)
            own = rows["id"].gather(places["row"]) + places["turn"].cast(pl.UInt64)
            rows = rows.with_columns(rows["id"].clone().scatter(places["row"], own))
        yield rows


def _read_file(
    path: Address, spill: Spill, site: Site | None, ranges: Sequence[Ranges]
) -> tuple[LogFile, SpilledRows]:
    source, hits = source_name(path), SpilledRows(spill)
    lines = broken = 0
    first_broken, days = None, set[date]()
    with open_bytes(path, may_grow=True) as stream:
        head = stream.read(HEAD_BYTES).removeprefix(codecs.BOM_UTF8)
        if not head.strip():
            return LogFile(source, None), hits
        layout = format_of(head, source)
        parts = _with_formats(line_blocks(head, stream, 1, source), layout, source)
        read = partial(_read_block, source, site, ranges)
        for block in ordered_map(read, parts):
            hits.add(block.hits)
            lines, broken = lines + block.lines, broken + len(block.broken)
            first_broken = first_broken or next(iter(block.broken), None)
            days.update(block.days)
    return LogFile(source, layout.name, lines, broken, first_broken, tuple(sorted(days))), hits


def _with_formats(
    blocks: Iterable[tuple[bytes, int]], layout: Format, source: str
) -> Iterator[tuple[bytes, int, Format]]:
    """IIS writes a new header when it restarts, and the columns may then differ."""
    for block, line in blocks:
        start = 0
        if isinstance(layout, W3C):
            for header in re.finditer(f"{FIELDS_LINE} .*".encode(), block):
                is_line = header.start() == 0 or block[header.start() - 1] == ord("\n")
                later = (
                    w3c_format(header[0].decode(errors="replace"), source) if is_line else layout
                )
                if later != layout:
                    yield block[start : header.start()], line, layout
                    line += block.count(b"\n", start, header.start())
                    start, layout = header.start(), later
        yield block[start:], line, layout


def _read_block(
    source: str, site: Site | None, ranges: Sequence[Ranges], part: tuple[bytes, int, Format]
) -> _Block:
    block, first_line, layout = part
    if not block.isascii():  # a stray byte is spelt as the server would have escaped it
        block = block.decode(errors="backslashreplace").encode()
    line = pl.col("line")
    rows = pl.read_lines(block or b"\n", row_index_name="number", row_index_offset=first_line)
    rows = rows.filter(line.str.contains(r"^\s*[^\s#]"))  # not blank, and no comment
    seconds = seconds_of(rows.select(layout.times()).to_series())
    rows = rows.with_columns(seconds, day=(seconds // 86_400).cast(pl.Int32).cast(pl.Date))
    is_read = pl.col("day").is_not_null()
    hits = _hits(rows.filter(is_read & line.str.contains(SCREEN)), layout, site, ranges)
    if site is None and hits["lacks_host"].any() and not hits["url"].count():
        raise ConfigError(
            f"{source} does not say which site it is from. Pass --site, as in "
            "--site https://example.com/"
        )
    return _Block(
        hits.drop("lacks_host").drop_nulls("url"),
        rows["day"].unique().drop_nulls().to_list(),
        rows.height,
        rows.filter(~is_read)["number"],
    )


def _hits(
    rows: pl.DataFrame, layout: Format, site: Site | None, ranges: Sequence[Ranges]
) -> pl.DataFrame:
    fields = layout.fields(rows)
    absent = (name for name in ("address", "status") if name not in fields.columns)
    fields = fields.with_columns(
        *(pl.lit(None, pl.String).alias(name) for name in absent),
        rows["second"],
        rows["day"],
        crawler=crawler_of(pl.col("agent")),
    ).drop_nulls("crawler")
    urls = urls_of(fields, site)
    # The scheme and www are left out, since a later import may be made to correct them in --site.
    page = urls["url"].str.replace(r"^https?://(?:www\.)?", "")
    request = pl.concat_str("crawler", "second", "address", page, separator=" ", ignore_nulls=True)
    requests = fields.select(request=request)
    return fields.select(
        requests.select(id=polars_hash.col("request").nchash.xxh3_64(seed=_SEED)).to_series(),
        "crawler",
        "day",
        pl.col("status").str.head(3).cast(pl.Int16, strict=False),
        *urls,
        *(each.holds(fields["address"]).alias(f"in_{n}") for n, each in enumerate(ranges)),
    )
