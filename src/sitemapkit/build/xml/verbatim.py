"""Entries as another file spelt them, made fit to stand under our own root element."""

import polars as pl

from sitemapkit.build.xml.entries import render
from sitemapkit.core import protocol
from sitemapkit.core.xmltext import declarations
from sitemapkit.read.batch import Batch


def verbatim(batch: Batch, columns: tuple[str, ...] = ()) -> pl.DataFrame:
    """Return every entry's `loc`, `xml` and `news`, and the other columns that are asked for."""
    if batch.file.document.kind != "urlset":  # a list or a feed has no entries to copy
        rows = batch.entries(["lastmod", *columns])
        return rows.with_columns(render(rows, checked=False), news=False)
    return batch.all_entries(["xml", *columns]).with_columns(news=batch.is_news())


def root_namespaces(batch: Batch) -> dict[str, str]:
    """Return what a batch's entries need declared. The sitemap's own is spelt right."""
    document = batch.file.document
    if document.kind != "urlset":
        return {}
    own = {prefix[:-1]: protocol.NAMESPACE for prefix in document.core_prefixes}
    needed = {"": "", **batch.namespaces, **own}
    if needed[""] in (protocol.NAMESPACE, ""):
        del needed[""]
    return needed


def declare_locally(xml: pl.Series, namespaces: dict[str, str]) -> pl.Series:
    """Declare namespaces on each entry, for when the root gives their prefixes another meaning."""
    text = pl.col("xml")
    frame = xml.alias("xml").to_frame()
    for prefix, address in namespaces.items():
        attribute = pl.escape_regex(f"xmlns:{prefix}" if prefix else "xmlns")
        added = text.str.replace(
            r"^<[^\s/>]+", "${0}" + declarations({prefix: address}).replace("$", "$$")
        )
        frame = frame.select(
            pl.when(text.str.contains(rf"^<[^>]*\s{attribute}\s*=")).then(text).otherwise(added)
        )
    return frame.to_series()
