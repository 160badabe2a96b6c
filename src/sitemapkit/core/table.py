"""The entries table, which joins sources, reader, rules and writer.

A batch always has `loc`; it leaves out any other column that it has nothing for. Values are
text as a sitemap spells them, without XML escaping, so that a faulty one can be reported.
"""

from collections.abc import Callable, Iterable

import polars as pl

TEXTS = pl.List(pl.String)
ALTERNATE = pl.Struct({"hreflang": pl.String, "href": pl.String})
NEWS = pl.Struct(
    dict.fromkeys(
        ("publication_name", "publication_language", "publication_date", "title"), pl.String
    )
)
# In schema order. A field such as `uploader_info` is an attribute of the element before it.
VIDEO = pl.Struct(
    {
        name: TEXTS if name == "tags" else pl.String
        for name in (
            *("thumbnail_loc", "title", "description", "content_loc", "player_loc", "duration"),
            *("expiration_date", "rating", "view_count", "publication_date", "tags"),
            *("family_friendly", "restriction", "restriction_relationship"),
            *("requires_subscription", "uploader", "uploader_info"),
            *("platform", "platform_relationship", "live"),
        )
    }
)

FIELDS = ("loc", "lastmod", "changefreq", "priority")
EXTENSIONS = ("images", "alternates", "videos", "news")
_COLUMNS: dict[str, pl.DataType | type[pl.DataType]] = {
    "loc": pl.String,
    "lastmod": pl.String,
    "changefreq": pl.String,
    "priority": pl.String,
    "section": pl.String,
    "images": TEXTS,
    "alternates": pl.List(ALTERNATE),
    "videos": pl.List(VIDEO),
    "news": NEWS,
}
ENTRIES = pl.Schema(_COLUMNS)
_SAMPLE = 1000


def conform(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """Return exactly the schema's columns, with nulls for those that the frame left out."""
    return frame.select(
        pl.col(name)
        if name in frame.columns
        else pl.repeat(None, pl.len(), dtype=dtype).alias(name)
        for name, dtype in schema.items()
    )


def present(frame: pl.DataFrame, names: Iterable[str]) -> list[str]:
    """Return those of the columns that the batch has."""
    return [name for name in names if name in frame.columns]


def patch(
    values: pl.Series, mask: pl.Series, change: Callable[[pl.Series], pl.Series]
) -> pl.Series:
    """Change only the masked values, so that a costly step runs on suspects alone."""
    if not mask.any():
        return values
    if mask.all() and not mask.has_nulls():
        return change(values).alias(values.name)
    suspects = mask.arg_true()
    return values.clone().scatter(suspects, change(values[suspects]))


def copied(rows: pl.DataFrame) -> pl.DataFrame:
    """Copy the texts of a few rows, which would keep those of their whole batch in memory."""
    return rows.with_columns(pl.col(pl.String) + "")


def as_bytes(text: pl.Series) -> pl.Series:
    """Return the bytes of one text. Comparing them is many times as fast as any search."""
    data: pl.Series = text.cast(pl.Binary).cast(pl.List(pl.UInt8))[0]
    return data


def by_distinct(values: pl.Series, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Change texts, each distinct one only once if they repeat much. A null stays a null."""
    if isinstance(values.dtype, pl.Enum):
        return change(values.dtype.categories)[values.to_physical()].alias(values.name)
    sample = values[:: len(values) // _SAMPLE + 1]
    repeats = len(values) > _SAMPLE and sample.n_unique() < 0.9 * len(sample)
    if not repeats or len(distinct := values.unique().drop_nulls()) > len(values) // 8:
        return change(values).alias(values.name)
    changed = change(distinct)
    if changed.dtype == pl.String and changed.equals(distinct):
        return values
    return changed.gather(values.cast(pl.Enum(distinct)).to_physical()).alias(values.name)


def before(texts: pl.Series, separator: str) -> pl.Series:
    """Return each text up to the separator, or whole. Cutting bytes is twice as fast as a split."""
    data = pl.first().cast(pl.Binary)
    end = data.bin.find(separator.encode()).fill_null(data.bin.size())
    return texts.to_frame().select_seq(data.bin.head(end)).to_series().cast(pl.String)
