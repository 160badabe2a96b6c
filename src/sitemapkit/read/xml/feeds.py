"""The address and date of each entry in an RSS or Atom feed."""

from email.utils import parsedate_to_datetime

import polars as pl

from sitemapkit.read.xml.elements import Elements, attributes


def rss_entries(elements: Elements) -> pl.DataFrame:
    """An item without a link is known by its guid, if that is a URL."""
    guid = pl.lit(elements.field("guid"))
    published = elements.field("pubDate")
    dates = {date: _w3c(date) for date in published.drop_nulls().unique()}
    return elements.entries.select(
        loc=pl.coalesce(
            pl.lit(elements.field("link")), pl.when(guid.str.contains("^https?://")).then(guid)
        ),
        lastmod=published.replace(dates),
    )


def atom_entries(elements: Elements, prefix: str) -> pl.DataFrame:
    """An entry's page is its first link that is an alternate, as one without `rel` is."""
    links = elements.children(f"{prefix}link")
    links = links.with_columns(attributes(links["tag"], "rel", "href"))
    links = links.filter(pl.col("rel").fill_null("alternate") == "alternate")
    dates = [
        elements.field(prefix + name) for name in ("updated", "modified", "published", "issued")
    ]
    return elements.entries.select(
        loc=elements.spread(links["entry"], links["href"]),
        lastmod=pl.coalesce(map(pl.lit, dates)),
    )


def _w3c(date: str) -> str:
    try:
        moment = parsedate_to_datetime(date)
    except (ValueError, OverflowError):
        return date
    if date.endswith("-0000"):  # RFC 5322's spelling of UTC in an unknown place
        return f"{moment.isoformat()}Z"
    return (moment if moment.tzinfo else moment.date()).isoformat()
