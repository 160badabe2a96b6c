"""Images, hreflang, video and news, from a block's elements.

They are known by their local names, so an old or misspelt namespace costs nothing.
"""

from collections.abc import Collection, Iterator

import polars as pl

from sitemapkit.core import xmltext
from sitemapkit.core.table import NEWS, VIDEO, conform
from sitemapkit.read.xml.elements import Elements, attributes

_VIDEO_ATTRIBUTES = ("restriction_relationship", "uploader_info", "platform_relationship")
_NEWS_ELEMENTS = {"name": "publication_name", "language": "publication_language"}
_TAKEN_ATTRIBUTES = "^(?:rel|hreflang|href|relationship|info|xmlns.*)$"
_USUAL_LINK = r"""^\S+(?: (?:rel|hreflang|href)="[^"]*")*\s*/?$"""


def foreign_elements(elements: Elements, core_tags: Collection[str]) -> pl.DataFrame:
    """Return the elements that entries hold besides the core ones, with two more columns.

    `local` is the name without its prefix; `owner` is the token of the entry's child that the
    element is or is in, and `kind` is that child's local name.
    """
    level, name = pl.col("level"), pl.col("name")
    found = elements.table.filter((level > 1) | ((level == 1) & ~name.is_in(core_tags)))
    if not elements.strays.is_empty():
        found = found.filter(elements.inside_entries(found))
    names = found["name"].unique()
    local = name.replace_strict(names, names.str.replace("^.*:", ""), return_dtype=pl.String)
    return found.with_columns(local=local).with_columns(
        owner=pl.when(level == 1).then("token").forward_fill(),
        kind=pl.when(level == 1).then("local").forward_fill(),
    )


def read_extensions(
    elements: Elements, foreign: pl.DataFrame, wanted: Collection[str]
) -> Iterator[pl.Series]:
    """Yield those of the wanted columns that the block has anything for."""
    readers = {
        "images": ("image", _images),
        "alternates": ("link", _alternates),
        "videos": ("video", _videos),
        "news": ("news", _news),
    }
    for column, (kind, read) in readers.items():
        if column in wanted and not (rows := foreign.filter(kind=kind)).is_empty():
            items = read(rows)
            if column != "news":
                items = items.group_by(pl.col("entry").set_sorted(), maintain_order=True).agg(
                    "item"
                )
            yield elements.spread(items["entry"], items["item"]).alias(column)


def _images(rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows.filter(local="loc", level=2)
    return rows.select("entry", item=xmltext.content(rows["text"])).drop_nulls()


def _alternates(rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows.filter(level=1)
    links = rows.select("entry", *attributes(rows["tag"], "hreflang", "href"))
    return links.drop_nulls("hreflang").select("entry", item=pl.struct("hreflang", "href"))


def _videos(rows: pl.DataFrame) -> pl.DataFrame:
    values = _values(rows.filter(level=2))
    for field in _VIDEO_ATTRIBUTES:
        element, name = field.split("_")
        holders = rows.filter(level=2, local=element)
        found = holders.select(
            "owner", local=pl.lit(field), value=attributes(holders["tag"], name)[0]
        )
        values = pl.concat([values, found])
    tags = values.filter(local="tag").drop_nulls().group_by("owner").agg(tags="value")
    return _records(rows, values, VIDEO, tags)


def _news(rows: pl.DataFrame) -> pl.DataFrame:
    values = _values(rows).with_columns(pl.col("local").replace(_NEWS_ELEMENTS))
    return _records(rows, values, NEWS)


def _values(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select("owner", "local", value=xmltext.content(rows["text"]))


def _records(
    rows: pl.DataFrame, values: pl.DataFrame, shape: pl.Struct, *lists: pl.DataFrame
) -> pl.DataFrame:
    """Make one struct for each owner, from the first value of each field."""
    schema = pl.Schema(shape.to_schema())
    fields = [
        part.unique("owner", keep="first").select("owner", pl.col("value").alias(name))
        for (name,), part in values.partition_by("local", as_dict=True).items()
        if schema.get(name) == pl.String
    ]
    records = rows.filter(level=1).select("entry", "owner")
    for field in (*fields, *lists):
        records = records.join(field, on="owner", how="left", maintain_order="left")
    return records.select("entry", item=conform(records, schema).to_struct())


def left_behind(foreign: pl.DataFrame) -> pl.DataFrame:
    """Return the `entry` and `name` of each element and attribute that no column takes."""
    kind, local, level = pl.col("kind"), pl.col("local"), pl.col("level")
    video = [*(field.name for field in VIDEO.fields), "tag"]
    news = ["publication", *_NEWS_ELEMENTS, *(field.name for field in NEWS.fields)]
    is_link = (kind == "link") & (level == 1) & pl.col("tag").str.contains(r"\shreflang\s*=")
    taken = (
        is_link
        | (kind.is_in(["image", "video", "news"]) & (level == 1))
        | ((kind == "image") & (local == "loc"))
        | ((kind == "video") & (level == 2) & local.is_in(video))
        | ((kind == "news") & local.is_in(news))
    ).fill_null(False)
    holders = foreign.filter(taken, pl.col("tag").str.contains("=", literal=True))
    holders = holders.filter(~pl.col("tag").str.contains(_USUAL_LINK))
    names = (
        pl.col("tag").str.replace_all(r""""[^"]*"|'[^']*'""", "").str.extract_all(r"[\w:.-]+\s*=")
    )
    extra = holders.select("entry", "name", attribute=names).explode("attribute")
    attribute = pl.col("attribute").str.strip_chars(" =")
    extra = extra.filter(~attribute.str.contains(_TAKEN_ATTRIBUTES))
    return pl.concat(
        [
            foreign.filter(~taken).select("entry", "name"),
            extra.select("entry", name=pl.format("{} {}", "name", attribute)),
        ]
    )
