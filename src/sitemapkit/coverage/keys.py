"""One spelling and one number for each URL, whoever wrote it down.

The keys set the order of sampling, so a change here would give every user a new panel.
"""

import ada_url
import polars as pl
import polars_hash

from sitemapkit.core import urltext
from sitemapkit.core.table import patch

SEED = 0x51_7E_3A_95
_ORIGIN = r"^[^/]*//[^/?#]*"
# Encoders disagree on these, and no server tells the two spellings apart.
_NEEDLESS_ESCAPES = {f"%{ord(mark):02X}": mark for mark in "~!'()*,"}
_NEEDED = "|".join(sorted({f"%{byte:02X}" for byte in range(256)} - _NEEDLESS_ESCAPES.keys()))
_CLEAN = rf"^https?://[a-z0-9.\-]+/(?:[{urltext.SAFE}]|{_NEEDED})*$"


def normalised(urls: pl.Series) -> pl.Series:
    """Return each URL percent-encoded, with an ASCII host and no fragment."""
    return patch(urls, ~urls.str.contains(_CLEAN), _repaired)


def keys(urls: pl.Series) -> pl.Series:
    """Return a hash of each URL that is the same in every version and on every machine."""
    frame = normalised(urls).alias("key").to_frame()
    return frame.select(polars_hash.col("key").nchash.xxh3_64(seed=SEED)).to_series()


def _repaired(urls: pl.Series) -> pl.Series:
    urls = urls.str.strip_chars()
    origins = urls.str.extract(_ORIGIN, 0).fill_null("")
    rest = urls.str.strip_prefix(origins).str.splitn("#", 2).struct[0].str.strip_prefix("/")
    rest = urltext.identity(urltext.encode(rest)).str.replace_many(_NEEDLESS_ESCAPES)
    return origins.replace({each: _origin(each) for each in origins.unique()}) + "/" + rest


def _origin(text: str) -> str:
    try:
        return ada_url.URL(text).origin
    except ValueError:
        return text
