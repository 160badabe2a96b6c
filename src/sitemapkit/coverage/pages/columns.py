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
        "depth": pl.Int64(),
        "inlinks": pl.Int64(),
        "words": pl.Int64(),
        "visits": pl.UInt32(),
        "last_visit": pl.Date(),
        "evidence": pl.String(),
        "lastmod": pl.String(),
        "reached": pl.Boolean(),
        "http_status": pl.Int64(),
        "indexable": pl.Boolean(),
        "declared_canonical": pl.String(),
    }
)
