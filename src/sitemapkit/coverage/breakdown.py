"""Why pages are not indexed and where in a section they are, from URLs whose status is known.

Rows have the number of their `section`, `url`, `indexed`, `reason`, `language`, `lastmod`, and
`weight`: for how many of the section's URLs each one stands.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import date

import polars as pl

from sitemapkit.core import urltext
from sitemapkit.coverage.reasons import CAUSES, TERMS, cause_of, term_of
from sitemapkit.coverage.results import Part, Reason, ReasonTerm
from sitemapkit.coverage.stats.estimator import wilson_low

EXAMPLES = 3
PARTS_SHOWN = 8
REASONS_COUNTED = 20
SMALLEST_SAMPLE = 10
_Examples = defaultdict[str, list[str]]
_FOLDERS = r"^[^/]*//[^/]*((?:/[^/?#]+){0,%d}/)"


def reasons(
    rows: pl.DataFrame, counts: Mapping[int, Sequence[tuple[str, float]]], words: Mapping[str, str]
) -> dict[int, tuple[Reason, ...]]:
    """Group each section's missing pages by cause.

    Where a section has `counts` by wording, its rows are only examples. `words` replaces an
    engine's codes. A URL that has left the tree has no `url`, and is no example.
    """
    missing = rows.filter(~pl.col("indexed")).group_by("section", "reason", maintain_order=True)
    found = missing.agg(pl.col("weight").sum(), pl.col("url").drop_nulls().head(EXAMPLES))
    urls = found["url"].explode().drop_nulls()
    readable = dict(zip(urls, urltext.for_people(urls), strict=True))
    weights, examples = defaultdict(list), defaultdict[int, _Examples](lambda: defaultdict(list))
    for section, wording, weight, some in found.iter_rows():
        weights[section].append((wording, weight))
        examples[section][term_of(wording)] += (readable[url] for url in some)
    return {n: _by_cause(given or weights[n], examples[n], words) for n, given in counts.items()}


def _by_cause(
    counts: Sequence[tuple[str, float]], examples: _Examples, words: Mapping[str, str]
) -> tuple[Reason, ...]:
    pages: defaultdict[str, Counter[str]] = defaultdict(Counter)
    by_term: Counter[str] = Counter()
    for wording, count in counts:
        by_term.update({term_of(wording): count})
        pages[cause_of(wording)].update({words.get(wording.upper(), wording): count})
    terms = defaultdict(list)
    for code, count in (+by_term).most_common():
        term = ReasonTerm(code, TERMS[code].title, round(count), tuple(examples[code][:EXAMPLES]))
        terms[TERMS[code].cause].append(term)
    listed = [
        Reason(
            cause,
            CAUSES[cause].title,
            CAUSES[cause].owner,
            round(wordings.total()),
            tuple(text for text, count in wordings.most_common(5) if text and count),
            tuple(url for term in terms[cause] for url in term.examples)[:EXAMPLES],
            CAUSES[cause].advice,
            {text: round(count) for text, count in wordings.most_common(REASONS_COUNTED) if count},
            tuple(terms[cause]),
        )
        for cause, wordings in pages.items()
        if wordings.total()
    ]
    return tuple(sorted(listed, key=lambda reason: -reason.pages))


def parts(
    rows: pl.DataFrame, today: date, exact: Mapping[int, bool]
) -> dict[int, tuple[Part, ...]]:
    """Break sections down by subfolder, language and age, wherever that tells URLs apart."""
    days = age_in_days(today)
    facets: dict[str, pl.Expr | pl.Series] = {
        "subfolder": subfolders(rows),
        "language": pl.col("language"),
        "age": pl.when(days.is_null())
        .then(pl.lit("no lastmod"))
        .when(days <= 30)
        .then(pl.lit("under a month"))
        .when(days <= 365)
        .then(pl.lit("1 to 12 months"))
        .otherwise(pl.lit("over a year")),
    }
    weight, found = pl.col("weight"), defaultdict[int, tuple[Part, ...]](tuple)
    for by, facet in facets.items():
        groups = (
            rows.with_columns(name=facet)
            .group_by("section", "name")
            .agg(
                urls=weight.sum(),
                share=(weight * pl.col("indexed")).sum() / weight.sum(),
                effective=weight.sum() ** 2 / (weight**2).sum(),  # Kish's effective sample size
                sample=pl.len(),
            )
            .filter(pl.col("sample") >= SMALLEST_SAMPLE)
            .sort(pl.col("urls") * (pl.col("share") - 1), "name")
            .filter(
                pl.len().over("section") > 1, pl.int_range(pl.len()).over("section") < PARTS_SHOWN
            )
        )
        named = groups.with_columns(urltext.readable(groups["name"]))
        for section, name, urls, share, effective, sample in named.iter_rows():
            low = share if exact[section] else wilson_low(share, effective)
            high = share if exact[section] else 1 - wilson_low(1 - share, effective)
            found[section] += (Part(by, name, round(urls), share, low, high, sample),)
    return found


def age_in_days(today: date) -> pl.Expr:
    """Count the days since `lastmod`."""
    modified = pl.col("lastmod").str.slice(0, 10).str.to_date("%Y-%m-%d", strict=False)
    return (pl.lit(today) - modified).dt.total_days()


def subfolders(rows: pl.DataFrame) -> pl.Series:
    """Return each section's shallowest folders, language aside, that set enough URLs apart."""
    plain = pl.col("url").str.replace(r"//[^/]*", "//").str.splitn("/", 5).struct
    first, below = plain[3], plain[4]
    is_language = first.str.to_lowercase().str.replace("_", "-") == pl.col("language")
    path = (
        pl.when(is_language).then(below).otherwise(pl.concat_str(first, "/" + below).fill_null(""))
    )
    paths = "///" + rows.select(path.fill_null("")).to_series()
    depths = rows.select("section").with_columns(
        paths.str.extract(_FOLDERS % depth).fill_null("/").alias(str(depth)) for depth in (1, 2, 3)
    )

    def if_divided(depth: str) -> pl.Expr:
        large = (pl.col(depth).unique_counts() >= SMALLEST_SAMPLE).sum()
        return pl.when(large.over("section") > 1).then(depth)

    return depths.select(name=pl.coalesce(if_divided("1"), if_divided("2"), "3")).to_series()
