"""Why pages are missing and where in a section they are, from URLs whose status is known.

Rows have `url`, `indexed`, `reason`, `language`, `lastmod`, and `weight`: for how many of the
section's URLs each one stands.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date

import polars as pl

from sitemapkit.core import urltext
from sitemapkit.indexing.estimator import wilson_low
from sitemapkit.indexing.reasons import CAUSES, cause_of
from sitemapkit.indexing.results import Part, Reason

EXAMPLES = 3
PARTS_SHOWN = 8
SMALLEST_SAMPLE = 10
_FOLDERS = r"^[^/]*//[^/]*((?:/[^/?#]+){0,%d}/)"


def reasons(rows: pl.DataFrame, counts: Iterable[tuple[str, float]] = ()) -> tuple[Reason, ...]:
    """Group the missing pages by cause. Given `counts` by wording, the rows are only examples."""
    missing = rows.filter(~pl.col("indexed")).group_by("reason", maintain_order=True)
    found = missing.agg(pl.col("weight").sum(), pl.col("url").head(EXAMPLES))
    pages: defaultdict[str, Counter[str]] = defaultdict(Counter)
    examples: defaultdict[str, list[str]] = defaultdict(list)
    for wording, count in list(counts) or found.select("reason", "weight").iter_rows():
        pages[cause_of(wording)].update({wording: count})
    for wording, urls in found.select("reason", "url").iter_rows():
        examples[cause_of(wording)] += urls
    listed = [
        Reason(
            cause,
            CAUSES[cause].title,
            CAUSES[cause].owner,
            round(wordings.total()),
            tuple(text for text, count in wordings.most_common(5) if text and count),
            tuple(urltext.readable(pl.Series(examples[cause][:EXAMPLES], dtype=pl.String))),
            CAUSES[cause].advice,
        )
        for cause, wordings in pages.items()
        if wordings.total()
    ]
    return tuple(sorted(listed, key=lambda reason: -reason.pages))


def parts(rows: pl.DataFrame, today: date, exact: bool) -> tuple[Part, ...]:
    """Break a section down by subfolder, language and age, wherever that tells URLs apart."""
    modified = pl.col("lastmod").str.slice(0, 10).str.to_date("%Y-%m-%d", strict=False)
    days = (pl.lit(today) - modified).dt.total_days()
    facets: dict[str, pl.Expr | pl.Series] = {
        "subfolder": _subfolders(rows),
        "language": pl.col("language"),
        "age": pl.when(days.is_null())
        .then(pl.lit("no lastmod"))
        .when(days <= 30)
        .then(pl.lit("under a month"))
        .when(days <= 365)
        .then(pl.lit("1 to 12 months"))
        .otherwise(pl.lit("over a year")),
    }
    weight, found = pl.col("weight"), []
    for by, facet in facets.items():
        groups = (
            rows.with_columns(name=facet)
            .group_by("name")
            .agg(
                urls=weight.sum(),
                share=(weight * pl.col("indexed")).sum() / weight.sum(),
                worth=weight.sum() ** 2 / (weight**2).sum(),  # Kish's effective sample size
                sample=pl.len(),
            )
            .filter(pl.col("sample") >= SMALLEST_SAMPLE)
            .sort(pl.col("urls") * (pl.col("share") - 1), "name")
            .head(PARTS_SHOWN)
        )
        named = groups.with_columns(urltext.readable(groups["name"]))
        for name, urls, share, worth, sample in named.iter_rows() if groups.height > 1 else ():
            low = share if exact else wilson_low(share, worth)
            high = share if exact else 1 - wilson_low(1 - share, worth)
            found.append(Part(by, name, round(urls), share, low, high, sample))
    return tuple(found)


def _subfolders(rows: pl.DataFrame) -> pl.Series:
    """Return the shallowest folders, language aside, that set enough URLs apart."""
    plain = pl.col("url").str.replace(r"//[^/]*", "//").str.splitn("/", 5).struct
    first, below = plain[3], plain[4]
    is_language = first.str.to_lowercase().str.replace("_", "-") == pl.col("language")
    path = (
        pl.when(is_language).then(below).otherwise(pl.concat_str(first, "/" + below).fill_null(""))
    )
    paths = "///" + rows.select(path.fill_null("")).to_series()
    for depth in (1, 2, 3):
        folders = paths.str.extract(_FOLDERS % depth).fill_null("/").alias("name")
        if (folders.unique_counts() >= SMALLEST_SAMPLE).sum() > 1:
            break
    return folders
