"""The random split into pairs, and the order in which pairs are inspected.

A split has the columns `loc`, `pair` and `fix`. It is made once and kept. URLs that join the
sitemaps later take no part. Those that leave are still inspected: a fix that deletes the worst
pages would otherwise seem to work, by leaving only the better ones to be counted.

Answers have the columns `loc`, `day` and `indexed`, which is null where the call failed.
"""

import hashlib
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from itertools import chain

import polars as pl
import polars_hash

from sitemapkit.core.errors import ConfigError
from sitemapkit.core.spill import Spill
from sitemapkit.core.table import copied
from sitemapkit.core.urltext import identity
from sitemapkit.coverage.experiments.sequence import WINDOWS
from sitemapkit.coverage.spilled import (
    PART_BYTES,
    KeyRanges,
    SpilledRows,
    map_within_memory,
    new_spill,
    partitioned,
)

MIN_PAIRS = 20  # with fewer, hardly any outcome would give a verdict
LIST = pl.Schema({"loc": pl.String})
ANSWERS = pl.Schema({"loc": pl.String, "day": pl.Date, "indexed": pl.Boolean})


def split(urls: Iterable[pl.Series], key: str, spill: Spill | None = None) -> SpilledRows:
    """Pair the URLs at random, and pick one of each pair to be fixed.

    The same URLs and key give the same split, in any order. An odd URL out takes no part.
    """
    seed = int.from_bytes(hashlib.sha256(key.encode()).digest()[:7])

    def with_lots(locs: pl.Series) -> pl.DataFrame:
        rows = pl.DataFrame({"loc": locs, "key": identity(locs)}).drop_nulls()
        return rows.with_columns(polars_hash.col("key").nchash.xxh3_64(seed=seed))

    def once_each(rows: pl.DataFrame) -> pl.DataFrame:
        if rows["key"].n_unique() < rows.height:
            rows = rows.sort("loc").unique("key", keep="first")
        return rows.sort("key")

    lots = map_within_memory(with_lots, chain([pl.Series(dtype=pl.String)], urls))
    pairs, odd = SpilledRows(spill), pl.Series("loc", dtype=pl.String)
    for rows in KeyRanges(spill, lots, once_each).map(once_each):
        locs = pl.concat([odd, rows["loc"]])
        even = len(locs) // 2 * 2
        place = pl.int_range(pl.len(), dtype=pl.UInt32) + pairs.height
        pairs.add(locs[:even].to_frame().with_columns(pair=place // 2, fix=place % 2 == 0))
        odd = locs[even:]
    if pairs.height < 2 * MIN_PAIRS:
        raise ConfigError(
            f"An experiment needs at least {2 * MIN_PAIRS} URLs, and this one has "
            f"{pairs.height + len(odd)}. Choose a larger section or list."
        )
    return pairs


def to_fix(pairs: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Yield the list that the user gets, in the order of its `loc`."""
    with new_spill() as spill:
        rows = SpilledRows(spill, (copied(part.filter("fix").select("loc")) for part in pairs))
        # Pairs are in random order, so the first part shows where to cut the list evenly.
        sample = next(iter(rows))["loc"].sort()
        cuts = sample.gather_every(len(sample) // (2 * rows.bytes // PART_BYTES + 1) + 1) + ""
        parts = partitioned(spill, rows, lambda part: cuts.search_sorted(part["loc"], "right"))
        in_order = (parts[number] for number in sorted(parts))
        yield from map_within_memory(lambda part: pl.concat(part).sort("loc"), in_order)


def next_urls(
    pairs: pl.DataFrame, answers: pl.DataFrame, *, live: date, today: date, calls: int
) -> pl.Series:
    """Return up to `calls` URLs to inspect today, the two of each pair side by side.

    Fresh pairs come first. A pair counts once in each window, so a small section is asked again
    only when a new window opens, and the calls are free for other work until then.
    """
    if today < live:
        return pairs["loc"].clear()
    opened = live + timedelta(max(start for start in WINDOWS if start <= (today - live).days))
    is_done = (pl.col("day") == today) | ((pl.col("day") >= opened) & pl.col("is_whole"))
    asked = by_pair_and_day(pairs, answers)
    asked = asked.group_by("pair").agg(last=pl.col("day").max(), is_done=is_done.any())
    waiting = pairs.join(asked, on="pair", how="left").filter(pl.col("is_done").ne_missing(True))
    return waiting.sort("last", "pair", "fix")["loc"].head(max(calls, 0) // 2 * 2)


def by_pair_and_day(pairs: pl.DataFrame, answers: pl.DataFrame) -> pl.DataFrame:
    """Return `pair`, `day`, the answers `fixed` and `held`, and whether both came: `is_whole`.

    Only answers of one day are compared, so that a drift of the whole site cancels out.
    """
    indexed, fix = pl.col("indexed"), pl.col("fix")
    rows = answers.join(pairs, on="loc", maintain_order="left")
    rows = rows.with_columns(fixed=pl.when(fix).then(indexed), held=pl.when(~fix).then(indexed))
    rows = rows.group_by("pair", "day").agg(pl.col("fixed", "held").first(ignore_nulls=True))
    return rows.with_columns(is_whole=pl.col("fixed").is_not_null() & pl.col("held").is_not_null())
