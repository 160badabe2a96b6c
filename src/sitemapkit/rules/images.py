"""Rules about images. Source: Google Search Central, image-sitemaps."""

from datetime import datetime

import polars as pl

from sitemapkit.rules.items import is_url, item_rule

MAX_IMAGES = 1_000
_MANY = [f"https://example.com/{number}.jpg" for number in range(MAX_IMAGES + 1)]


@item_rule(
    "images",
    "An image's address is not a full URL",
    "Give a URL that starts with https:// or http://. It may be on another host.",
    value="image",
    bad=["photo of tea"],
    good=["https://cdn.example.net/tea.jpg"],
)
def image_not_url(now: datetime) -> pl.Expr:
    return ~is_url(pl.col("image"))


@item_rule(
    "images",
    f"The page lists more than {MAX_IMAGES:,} images",
    f"Put the important ones first: `build` keeps the first {MAX_IMAGES:,}.",
    value="image",
    bad=_MANY,
    good=_MANY[:-1],
)
def images_too_many(now: datetime) -> pl.Expr:
    return pl.col("entry") == pl.col("entry").shift(MAX_IMAGES)
