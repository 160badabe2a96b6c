"""Images, video, news and hreflang as XML on one line, and the way back for links and news."""

import polars as pl

from sitemapkit.build.xml.parts import END, Part
from sitemapkit.core import table, xmltext
from sitemapkit.rules.items import first_copies

# In the order of writing. Links come last, so that they can be replaced.
PREFIXES = {"images": "image", "videos": "video", "news": "news", "alternates": "xhtml"}

LINK_START = '<xhtml:link rel="alternate" hreflang="'
_LINK_MIDDLE, _LINK_END = '" href="', '"/>'
_ITEM_START = "<(?:image:image|video:video|news:news|xhtml:link)"
_ITEM = "|".join(
    [*(f"<{p}:{p}>.*?</{p}:{p}>" for p in ("image", "video", "news")), "<xhtml:[^>]*>"]
)
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\n": "&#10;", "\r": "&#13;"}
_VIDEO_ATTRIBUTES = {"restriction": "relationship", "uploader": "info", "platform": "relationship"}


def render(column: str, items: pl.DataFrame, height: int) -> pl.Series:
    """Return for each of `height` entries the XML of its items, which are sorted by `entry`."""
    xml = {"images": _images, "videos": _videos, "news": _news, "alternates": _links}[column](items)
    return _by_entry(items.select("entry", xml=xml), height)


def render_part(column: str, items: pl.DataFrame, height: int) -> Part:
    """Do as `render` does, but once for all entries whose items have the same `list` number."""
    if "list" not in items.columns:
        return Part.unshared(render(column, items, height))
    lists = items["list"].clear(height).scatter(items["entry"], items["list"])
    is_first, picks = first_copies(lists)
    items = items.filter(is_first[items["entry"]])
    items = items.with_columns(entry=picks[items["entry"]])
    return Part(render(column, items, int(is_first.sum())), picks)


def has_items(lines: pl.Expr) -> pl.Expr:
    """Tell which lines that were rendered here have any extension."""
    return lines.str.contains(_ITEM_START)


def items_of(rows: pl.DataFrame) -> pl.DataFrame:
    """Cut each row's `xml` into items: their `entry`, `column`, `xml` and `identity`.

    An entry may have only one item with each identity.
    """
    xml = pl.col("xml")
    items = rows.filter(has_items(xml)).select("entry", xml.str.extract_all(_ITEM)).explode("xml")
    columns = {prefix[0]: column for column, prefix in PREFIXES.items()}
    column = xml.str.slice(1, 1).replace_strict(columns, return_dtype=pl.Enum(list(PREFIXES)))
    identity = (
        pl.when(column="videos")
        .then(xml.str.extract("(<video:(?:content|player)_loc>[^<]*)"))
        .when(column="alternates")
        .then(xml.str.extract('(hreflang="[^"]*)').str.to_lowercase())
        .when(column="news")
        .then(pl.lit("news"))
        .otherwise(xml)
    )
    return items.with_columns(column=column).with_columns(identity=identity)


def with_items(lines: pl.Series, items: pl.DataFrame) -> pl.Series:
    """Return the lines with these items, which `items_of` made, in place of their own."""
    start = lines.str.strip_suffix(END).str.replace(f"{_ITEM_START}.*", "")
    return start + _by_entry(items.sort("entry", "column", maintain_order=True), len(lines)) + END


def _by_entry(items: pl.DataFrame, height: int) -> pl.Series:
    by_entry = items.group_by(pl.col("entry").set_sorted(), maintain_order=True)
    # Joining inside the aggregation takes six times as long.
    found = by_entry.agg("xml").with_columns(pl.col("xml").list.join(""))
    if found.height == height:
        return found["xml"]
    return pl.repeat("", height, eager=True).scatter(found["entry"], found["xml"])


def links_of(lines: pl.Series) -> pl.DataFrame:
    """Return the `entry`, `hreflang` and `href` of each link in lines that were rendered here."""
    pieces = lines.str.split(LINK_START).list.slice(1).alias("piece").to_frame()
    links = pieces.with_row_index("entry").filter(pl.col("piece").list.len() > 0).explode("piece")
    code, rest = links["piece"].str.splitn(_LINK_MIDDLE, 2).struct.unnest().get_columns()
    href = rest.str.strip_suffix(END).str.strip_suffix(_LINK_END)
    href = table.patch(href, href.str.contains("&", literal=True), xmltext.unescape)
    return links.select("entry", hreflang=code, href=href)


def with_links(lines: pl.Series, links: pl.DataFrame) -> pl.Series:
    """Return the lines with these links in place of their own."""
    whole = pl.format("{}{}" + END, before_links(lines), render("alternates", links, len(lines)))
    return pl.select(xml=whole).to_series()


def before_links(lines: pl.Series) -> pl.Series:
    """Return the lines without their links and their end tag."""
    data = pl.first().cast(pl.Binary)
    end = data.bin.find(LINK_START.encode()).fill_null(data.bin.size() - len(END))
    return lines.to_frame().select_seq(data.bin.head(end)).to_series().cast(pl.String)


def news_dates(lines: pl.Series) -> pl.Series:
    """Return the publication date in each line that was rendered here."""
    return lines.str.extract("<news:publication_date>([^<]*)")


def without_news(lines: pl.Series) -> pl.Series:
    """Return the lines without their news blocks."""
    return lines.str.replace("<news:news>.*</news:news>", "")


def _images(items: pl.DataFrame) -> pl.Expr:
    url = xmltext.escape(items["image"])
    return pl.format("<image:image><image:loc>{}</image:loc></image:image>", url)


def _links(items: pl.DataFrame) -> pl.Expr:
    template = f"{LINK_START}{{}}{_LINK_MIDDLE}{{}}{_LINK_END}"
    return pl.format(template, "hreflang", xmltext.escape(items["href"]))


def _news(items: pl.DataFrame) -> pl.Expr:
    template = (
        "<news:news><news:publication><news:name>{}</news:name><news:language>{}</news:language>"
        "</news:publication><news:publication_date>{}</news:publication_date>"
        "<news:title>{}</news:title></news:news>"
    )
    return pl.format(template, *(escaped(items[field.name]) for field in table.NEWS.fields))


def _videos(items: pl.DataFrame) -> pl.Expr:
    elements = []
    for name in (field.name for field in table.VIDEO.fields):
        if items[name].null_count() == items.height or name.split("_")[0] in (
            _VIDEO_ATTRIBUTES.keys() - {name}
        ):
            continue
        if name == "tags":
            text = pl.element().str.replace_many(_ESCAPES)
            tag = pl.format("<video:tag>{}</video:tag>", text)
            elements.append(pl.col(name).list.eval(tag).list.join(""))
            continue
        extra = pl.lit("")
        if attribute := _VIDEO_ATTRIBUTES.get(name):
            extra = pl.format(f' {attribute}="{{}}"', escaped(items[f"{name}_{attribute}"]))
        template = f"<video:{name}{{}}>{{}}</video:{name}>"
        elements.append(pl.format(template, extra.fill_null(""), escaped(items[name])))
    whole = (pl.lit("<video:video>"), *elements, pl.lit("</video:video>"))
    return pl.concat_str(whole, ignore_nulls=True)


def escaped(texts: pl.Series) -> pl.Series:
    """Make text fit for an element or an attribute, and keep it on one line."""
    return texts.str.replace_many(_ESCAPES)
