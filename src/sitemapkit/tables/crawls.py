"""What a crawler's export says about each URL."""

import polars as pl

from sitemapkit.core.table import present
from sitemapkit.rules import exclusions

_FIELDS = ("status_code", "indexability", "indexability_status", "content_type")
_ASSET = (
    r"(?i)^[^?#]*\.(?:css|m?js|png|jpe?g|gif|webp|avif|svg|ico|woff2?|ttf|mp[34]|pdf|zip)(?:[?#]|$)"
)


def with_verdicts(rows: pl.DataFrame) -> pl.DataFrame:
    """Add a `verdict` to rows that have a crawler's columns."""
    given = present(rows, _FIELDS)
    if not given:
        return rows
    status, indexability, reason, content = (
        pl.col(name).str.to_lowercase().str.strip_chars().fill_null("")
        if name in given
        else pl.lit("")
        for name in _FIELDS
    )
    code = status.str.extract(r"^([0-9]{3}|0)\b").cast(pl.Int16)
    # A crawler calls these pages not indexable too, though it has not seen them.
    unanswered = (
        code.is_in([0, 408, 429]).fill_null(False)
        | (code >= 500).fill_null(False)
        | (code.is_null() & (status + reason).str.contains("server error|no response|time.?out"))
    )
    tests = (
        (reason.str.contains("robots", literal=True), exclusions.DISALLOWED),
        (unanswered & pl.col("loc").str.contains(_ASSET), exclusions.NOT_A_PAGE),
        (unanswered, exclusions.UNANSWERED),
        (
            (code.is_between(300, 399) & (code != 304)) | reason.str.contains("redirect"),
            exclusions.REDIRECT,
        ),
        (code.is_in([404, 410]), exclusions.GONE),
        (content.str.contains("^[a-z]+/") & ~content.str.contains("html"), exclusions.NOT_A_PAGE),
        (reason.str.contains("canonical"), exclusions.CANONICAL),
        ((code >= 400) | indexability.str.contains("^(?:no|не|false)"), exclusions.NOT_INDEXABLE),
    )
    verdict = pl.coalesce(pl.when(test).then(pl.lit(rule.id)) for test, rule in tests)
    return rows.with_columns(verdict=verdict).drop(given)
