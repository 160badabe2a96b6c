"""Entries as XML, one line each, and the way back from such a line."""

from collections.abc import Mapping

import polars as pl

from sitemapkit.build.xml import digests, extensions
from sitemapkit.build.xml.parts import END, Part, Parts
from sitemapkit.core import table, xmltext

_START = "<url><loc>"
_DIGEST = f"{digests.START}{{}}{digests.END}"


def render(
    entries: pl.DataFrame, checked: bool = True, items: Mapping[str, pl.DataFrame] | None = None
) -> pl.Series:
    """Render a batch, with its extensions' `items`. Fields that are `checked` need no escaping."""
    locs = entries["loc"]
    if "unusual" in entries.columns:  # the screen has seen that the others need no escaping
        locs = table.patch(locs, entries["unusual"], xmltext.escape)
    else:
        locs = xmltext.escape(locs)
    template, values = _START + "{}</loc>", [pl.lit(locs)]
    for name in table.present(entries, ("lastmod", "digest", *table.FIELDS[2:])):
        value = pl.lit(entries[name] if checked else xmltext.escape(entries[name]))
        element = _DIGEST if name == "digest" else f"<{name}>{{}}</{name}>"
        if entries[name].has_nulls():
            element, value = "{}", pl.format(element, value).fill_null("")
        template += element
        values.append(value)
    for column in extensions.PREFIXES:
        if items and column in items:
            template += "{}"
            values.append(pl.lit(extensions.render(column, items[column], entries.height)))
    return entries.select(xml=pl.format(template + "</url>", *values)).to_series()


def render_shared(entries: pl.DataFrame, items: Mapping[str, pl.DataFrame]) -> pl.Series | Parts:
    """Do as `render` does, but leave entries that may share images or links in their parts."""
    if not any(items[name].height for name in ("images", "alternates") if name in items):
        return render(entries, items=items)
    columns = (column for column in extensions.PREFIXES if column in items)
    parts = (extensions.render_part(column, items[column], entries.height) for column in columns)
    return Parts([Part.unshared(render(entries).str.strip_suffix(END)), *parts])


def loc_of(lines: pl.Series) -> pl.Series:
    """Return the URL in each line that `render` made, and null for any other text."""
    data, skipped = pl.first().cast(pl.Binary), len(_START)
    cut = data.bin.slice(skipped, data.bin.find(b"</") - skipped)
    ours = lines.str.starts_with(_START)
    lines = lines if ours.all() else lines.set(~ours, None)
    locs = lines.to_frame().select_seq(loc=cut).to_series().cast(pl.String)
    return table.patch(locs, locs.str.contains("&", literal=True), xmltext.unescape)


def lastmod_of(lines: pl.Series) -> pl.Series:
    """Return the lastmod in each line that `render` made."""
    data, tags = pl.first().cast(pl.Binary), b"</loc><lastmod>"
    rest = lines.to_frame().select(data.bin.slice(data.bin.find(tags) + len(tags)))
    return table.before(rest.to_series(), "<")


def has_news(lines: pl.Series | Parts) -> pl.Series:
    """Tell which lines that `render` made are news."""
    tag = "<news:news>"
    return (
        lines.contains(tag) if isinstance(lines, Parts) else lines.str.contains(tag, literal=True)
    )
