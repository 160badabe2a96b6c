"""The hreflang links of one batch. A link is a row of `entry`, `hreflang`, `href`, `key`."""

import polars as pl

from sitemapkit.build.hreflang.languages import folder_codes
from sitemapkit.rules.hreflang import X_DEFAULT

LINKS = pl.Schema({"entry": pl.UInt32, "hreflang": pl.String, "href": pl.String, "key": pl.UInt64})
CODE = pl.col("hreflang").str.to_lowercase().alias("code")


def appended(links: pl.DataFrame, more: pl.DataFrame) -> pl.DataFrame:
    """Add links after each entry's own, but none for a code that it has already."""
    if more.is_empty():
        return links
    own = links.select("entry", CODE)
    new = more.with_columns(CODE).join(own, ["entry", "code"], "anti", maintain_order="left")
    return pl.concat([links, new.select(LINKS.names())]).sort("entry", maintain_order=True)


def with_default(links: pl.DataFrame, language: str | None) -> pl.DataFrame:
    """Make the version in that language the x-default, where there is none."""
    if not language:
        return links
    chosen = links.filter(language.lower() == CODE).unique("entry", keep="first")
    return appended(links, chosen.with_columns(hreflang=pl.lit(X_DEFAULT)))


def without_self(links: pl.DataFrame, own_keys: pl.Series) -> pl.Series:
    """Tell for each link whether its entry has none to itself."""
    is_self = links["key"] == own_keys.gather(links["entry"])
    lacks = pl.repeat(True, len(own_keys), eager=True).scatter(
        links["entry"].filter(is_self), False
    )
    return lacks.gather(links["entry"])


def with_offers(links: pl.DataFrame, offers: pl.DataFrame) -> pl.DataFrame:
    """Add the lists that each `source` offers, but none that contradicts the entry's or another."""
    offers, own = offers.with_columns(CODE), links.select("entry", CODE, own="key")
    is_language = pl.col("code") != X_DEFAULT
    whose = ["entry", "source"]
    wrong = offers.join(own, ["entry", "code"]).filter(is_language, pl.col("key") != pl.col("own"))
    offers = offers.join(wrong, whose, "anti")
    disputed = (pl.col("key").min() != pl.col("key").max()).over("entry", "code")
    offers = offers.join(offers.filter(disputed, is_language), whose, "anti").filter(~disputed)
    ranked = offers.sort("entry", ~is_language, "code", "hreflang", "href")
    return appended(links, ranked.filter(pl.struct("entry", "code").is_first_distinct()))


def with_self_by_folder(
    links: pl.DataFrame, locs: pl.Series, own_keys: pl.Series, base: str
) -> pl.DataFrame:
    """Take a page's language from its folder, if its links show that the site names them so."""
    lacking = links.filter(without_self(links, own_keys))
    shown = lacking.filter(folder_codes(lacking["href"], base).str.to_lowercase() == CODE)
    entry = shown["entry"].unique()
    own = locs.gather(entry)
    columns = (entry, folder_codes(own, base), own, own_keys.gather(entry))
    return appended(links, pl.DataFrame(dict(zip(LINKS, columns, strict=True))).drop_nulls())


def as_numbers(links: pl.DataFrame) -> pl.DataFrame:
    """Leave out the texts of links. Entries with the same links have the same `signature`."""
    link = (pl.col("href").hash() ^ pl.col("hreflang").hash()).hash()
    return links.select(
        "entry",
        "key",
        signature=(link // (1 << 16)).sum().over(pl.col("entry").set_sorted()),
        is_default=CODE == X_DEFAULT,
    )
