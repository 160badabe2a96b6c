"""Lists of links on their way to the pages that should have them.

A list is sorted, rendered and hashed once, however many pages get it. A page that has no links
and gets one offer takes that text as it is. Other pages compare their offers link by link.
"""

import polars as pl

from sitemapkit.build.hreflang import link_lists
from sitemapkit.build.hreflang.link_lists import CODE
from sitemapkit.build.xml import extensions
from sitemapkit.rules.hreflang import X_DEFAULT

OFFERS = pl.Schema(
    {
        "row": pl.List(pl.UInt32),  # the pages that get it
        "xml": pl.String(),
        "keys": pl.List(pl.UInt64),
        "signature": pl.UInt64(),
        "languages": pl.UInt32(),  # how many links come before the x-default
        "given": pl.UInt32(),  # how many come before the one that --x-default adds
        "repeats_code": pl.Boolean(),
    }
)


def of_lists(links: pl.DataFrame, rows: pl.Series, x_default: str | None) -> pl.DataFrame:
    """Offer the links of each `entry`, counted from 0, to its list of `rows`."""
    entry, is_default = pl.col("entry"), pl.col("code") == X_DEFAULT
    links = links.with_columns(CODE).sort("entry", is_default, "code", "hreflang", "href")
    repeats = (entry == entry.shift()) & (pl.col("code") == pl.col("code").shift())
    counts = links.select(entry.set_sorted(), languages=~is_default, repeats=repeats)
    counts = counts.group_by("entry", maintain_order=True).agg(
        pl.col("languages").sum(), given=pl.len(), repeats_code=pl.col("repeats").any()
    )
    links = link_lists.with_default(links.select(link_lists.LINKS.names()), x_default)
    lists = link_lists.as_numbers(links).group_by(entry.set_sorted(), maintain_order=True)
    numbers = lists.agg(pl.col("signature").first(), keys="key")
    xml = extensions.render("alternates", links, len(rows))
    return counts.with_columns(*numbers, row=rows, xml=xml).select(OFFERS.names())


def empty(rows: pl.Series) -> pl.DataFrame:
    """Offer nothing to each of the rows, which makes it look for its own language."""
    return OFFERS.to_frame().clear(len(rows)).with_columns(row=pl.list(rows))


def can_be_copied(offers: pl.DataFrame, xml: pl.Series) -> pl.Series:
    """Tell for each offer whether its `entry` in `xml` can take it as it is."""
    has_links = xml.str.contains(extensions.LINK_START, literal=True).gather(offers["entry"])
    return (offers["entry"].is_unique() & ~has_links & ~offers["repeats_code"]).fill_null(False)


def as_numbers(offers: pl.DataFrame) -> pl.DataFrame:
    """Return what `link_lists.as_numbers` gives for entries that have copied their offers."""
    links = _exploded(offers.select("entry", "keys", "signature", "languages"))
    is_default = pl.col("position") >= pl.col("languages")
    return links.select("entry", "key", "signature", is_default=is_default)


def links_of(offers: pl.DataFrame) -> pl.DataFrame:
    """Return the links that are offered to each `entry`, each with its offer as the `source`."""
    offers = offers.drop_nulls("xml")
    lists = offers.unique("fact")
    links = _exploded(lists.select("fact", "keys", "given"))
    links = links.with_columns(*extensions.links_of(lists["xml"])["hreflang", "href"])
    links = links.filter(pl.col("position") < pl.col("given"))
    found = offers.select("entry", "fact").join(links, "fact")
    return found.select(*link_lists.LINKS.names(), source="fact")


def _exploded(offers: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each link, with its `key` and its `position` in the list."""
    position = pl.int_ranges(pl.col("keys").list.len(), dtype=pl.UInt32)
    links = offers.with_columns(position=position).explode("keys", "position")
    return links.rename({"keys": "key"})
