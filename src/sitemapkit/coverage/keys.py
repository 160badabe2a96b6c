"""One number for each URL, however it is spelled.

Keys set the order of sampling and are saved in the store, so they must never change.
"""

from collections.abc import Callable

import polars as pl
import polars_hash

from sitemapkit.core.urltext import identity

SEED = 0x51_7E_3A_95
NO_KEYS = pl.Series("key", [], pl.UInt64)


def keys(urls: pl.Series) -> pl.Series:
    """Return a hash of each URL that is the same in every version and on every machine."""
    return keys_of_identities(identity(urls))


def keys_of_identities(urls: pl.Series) -> pl.Series:
    """Return the `keys` of URLs that come from `identity`."""
    frame = urls.alias("key").to_frame()
    return frame.select(polars_hash.col("key").nchash.xxh3_64(seed=SEED)).to_series()


def hosts(urls: pl.Series) -> pl.Series:
    """Return the host of each URL in ASCII, or null for text that is no URL."""
    pattern = r"^https?://(?:[^/@]*@)?(\[[^\]]*\]|[^/:]+)"
    return of_origins(urls, lambda some: identity(some).str.extract(pattern)).alias("host")


def of_origins(urls: pl.Series, work: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Do work that needs only each URL's origin. Most tables have one, as a prefix test shows."""
    origin = urls.head(1).str.extract("^[^/]*//[^/]+/", 0).drop_nulls()
    if len(origin) and urls.str.starts_with(origin[0]).all(ignore_nulls=False):
        return work(origin).new_from_index(0, len(urls))
    return work(urls)


def among(keys: pl.Series, ordered: pl.Series) -> pl.Series:
    """Tell which keys are in a sorted series, without hashing that series for every batch."""
    if ordered.is_empty():
        return pl.repeat(False, len(keys), eager=True)
    if len(ordered) < len(keys):  # then hashing it is quicker than searching it
        return keys.is_in(ordered.implode())
    return ordered.gather(ordered.search_sorted(keys).clip(0, len(ordered) - 1)) == keys
