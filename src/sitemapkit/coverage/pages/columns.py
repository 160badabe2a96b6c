"""The columns of `pages`. The user's own follow them, and a null means unknown."""

import polars as pl

COLUMNS = pl.Schema(
    {
        "loc": pl.String(),
        "section": pl.String(),
        "status": pl.String(),
        "reason": pl.String(),
        "cause": pl.String(),
        "checked": pl.Date(),
        "last_crawl": pl.Date(),
        "canonical": pl.String(),
        "depth": pl.Int32(),
        "inlinks": pl.Int32(),
        "words": pl.Int32(),
        "visits": pl.UInt32(),
        "last_visit": pl.Date(),
        "evidence": pl.String(),
        "lastmod": pl.String(),
        "reached": pl.Boolean(),
        "http_status": pl.Int16(),
        "indexable": pl.Boolean(),
        "declared_canonical": pl.String(),
    }
)
