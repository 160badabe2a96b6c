"""The random split into pairs, and the order in which pairs are inspected.

A split has the columns `loc`, `pair` and `fix`. It is made once and kept. URLs that join the
sitemaps later take no part. Those that leave are still inspected: a fix that deletes the worst
pages would otherwise seem to work, by leaving only the better ones to be counted.

Answers have the columns `loc`, `day` and `indexed`, which is null where the call failed.
"""

import hashlib
from datetime import date, timedelta

import polars as pl
import polars_hash

from sitemapkit.core.errors import ConfigError
from sitemapkit.core.urltext import identity
from sitemapkit.coverage.experiments.sequence import WINDOWS

MIN_PAIRS = 20  # with fewer, hardly any outcome would give a verdict
ANSWERS = pl.Schema({"loc": pl.String, "day": pl.Date, "indexed": pl.Boolean})


def split(urls: pl.Series, key: str) -> pl.DataFrame:
    """Pair the URLs at random, and pick one of each pair to be fixed.

    The same URLs and key give the same split, in any order. An odd URL out takes no part.
    """
    seed = int.from_bytes(hashlib.sha256(key.encode()).digest()[:7])
    urls = urls.drop_nulls()
    rows = pl.DataFrame({"loc": urls, "same": identity(urls)}).sort("loc")
    rows = rows.unique("same", keep="first")
    if rows.height < 2 * MIN_PAIRS:
        raise ConfigError(
            f"An experiment needs at least {2 * MIN_PAIRS} URLs, and this one has {rows.height}. "
            "Choose a larger section or list."
        )
    rows = rows.sort(polars_hash.col("same").nchash.xxh3_64(seed=seed), "same")
    place = pl.int_range(pl.len(), dtype=pl.UInt32)
    return rows.head(rows.height // 2 * 2).select("loc", pair=place // 2, fix=place % 2 == 0)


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
