"""Rules about images. Source: Google Search Central, image-sitemaps."""

import polars as pl

from sitemapkit.rules.items import ItemRule, is_url

MAX_IMAGES = 1_000
_MANY = [f"https://example.com/{number}.jpg" for number in range(MAX_IMAGES + 1)]


IMAGE_NOT_URL = ItemRule(
    "image_not_url",
    "error",
    "An image's address is not a full URL",
    "Give a URL that starts with https:// or http://. It may be on another host.",
    column="images",
    test=lambda _: ~is_url(pl.col("image")),
    value=pl.col("image"),
    bad=["photo of tea"],
    good=["https://cdn.example.net/tea.jpg"],
)
IMAGES_TOO_MANY = ItemRule(
    "images_too_many",
    "error",
    f"The page lists more than {MAX_IMAGES:,} images",
    f"Put the important ones first: `build` keeps the first {MAX_IMAGES:,}.",
    column="images",
    test=lambda _: pl.col("entry") == pl.col("entry").shift(MAX_IMAGES),
    value=pl.col("image"),
    bad=_MANY,
    good=_MANY[:-1],
)
