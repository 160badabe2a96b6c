"""Entries as XML, one line each, and the way back from such a line."""

import polars as pl

from sitemapkit.core import table, xmltext

_START = "<url><loc>"


def render(entries: pl.DataFrame, checked: bool = True) -> pl.Series:
    """Render a batch. Fields that the rules have `checked` need no escaping."""
    parts = [pl.lit(_START), xmltext.escape(pl.col("loc"))]
    closing = "</loc>"
    for name in table.present(entries, table.FIELDS[1:]):
        value = pl.col(name) if checked else xmltext.escape(pl.col(name))
        if entries[name].has_nulls():
            element = pl.concat_str(pl.lit(f"<{name}>"), value, pl.lit(f"</{name}>"))
            parts += [pl.lit(closing), element.fill_null("")]
            closing = ""
        else:
            parts += [pl.lit(f"{closing}<{name}>"), value]
            closing = f"</{name}>"
    return entries.select(xml=pl.concat_str(*parts, pl.lit(f"{closing}</url>"))).to_series()


def loc_of(lines: pl.Series) -> pl.Series:
    """Return the URL in each line that `render` made, and null for any other text."""
    text = pl.first()
    length = text.str.find("</loc>", literal=True).cast(pl.Int32) - len(_START)
    inside = text.cast(pl.Binary).bin.slice(len(_START), length).cast(pl.String)
    ours = lines.str.starts_with(_START)
    safe = lines if ours.all() else lines.set(~ours, None)
    locs = safe.to_frame().select(loc=inside).to_series()
    return table.patch(locs, locs.str.contains("&", literal=True), xmltext.unescape)


def lastmod_of(lines: pl.Expr) -> pl.Expr:
    """Return the lastmod in each line that `render` made."""
    return lines.str.splitn("</loc><lastmod>", 2).struct[1].str.splitn("<", 2).struct[0]


def has_news(lines: pl.Series) -> pl.Series:
    """Tell which lines that `render` made are news."""
    return lines.str.contains("<news:news>", literal=True)
