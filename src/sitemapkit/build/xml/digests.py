"""The digest of a page's content: a comment in its entry, right after the date that it explains.

The two are in one file, so no kill can part them. This is a stored format.
"""

import polars as pl

LENGTH = 12
START, END = "<!--content ", "-->"
PATTERN = f"{START}[0-9a-f]{{{LENGTH}}}{END}"
LASTMOD = "<lastmod>[^<]*</lastmod>"


def of_hashes(identities: pl.Series, hashes: pl.Series) -> pl.Series:
    """Return the digests of the user's hashes. With the URL mixed in, equal pages look unlike."""
    import polars_hash  # a plain build has no use for it

    given = hashes.cast(pl.String).str.strip_chars().replace("", None)
    texts = (identities + "\n" + given).alias("digest").to_frame()
    return texts.select(polars_hash.col("digest").chash.sha2_256().str.head(LENGTH)).to_series()


def read(xml: pl.Series) -> pl.Series:
    """Return each entry's digest, if it has one."""
    return xml.str.extract(PATTERN, 0).str.slice(len(START), LENGTH).alias("digest")


def without(xml: pl.Series) -> pl.Series:
    """Return the entries as a search engine sees them."""
    return xml.str.replace(PATTERN, "")


def with_dates(lines: pl.Series, lastmod: pl.Series | None, digests: pl.Series) -> pl.Series:
    """Give these values to lines that were rendered here. Without `lastmod`, dates stay."""
    start, rest = lines.str.splitn("</loc>", 2).struct.unnest().get_columns()
    if lastmod is None:
        date = rest.str.extract(f"^{LASTMOD}", 0)
    else:
        date = "<lastmod>" + lastmod + "</lastmod>"
    rest = rest.str.replace(f"^(?:{LASTMOD})?(?:{PATTERN})?", "")
    parts = [date.fill_null(""), (START + digests + END).fill_null(""), rest]
    return pl.select(xml=pl.format("{}</loc>{}{}{}", start, *parts)).to_series()
