"""Twins: URLs that differ only by a last slash, an index file's name or letter case."""

from collections.abc import Iterator

import polars as pl

from sitemapkit.core.examples import PAGE, page
from sitemapkit.core.findings import Group, Rule
from sitemapkit.core.spill import Buckets, Spill, numbers
from sitemapkit.core.table import patch
from sitemapkit.rules import letter_case

_ADVICE = "List only the one that answers 200 and is canonical, and redirect the other to it."

URL_TWIN_SLASH = Rule(
    "url_twin_slash",
    "warning",
    "The page is listed both with and without a last slash",
    _ADVICE,
    group=Group.WASTE,
    bad=f"{PAGE}\n{page('tea/')}",
    good=PAGE,
)
URL_TWIN_INDEX = Rule(
    "url_twin_index",
    "warning",
    "The page is listed both as a folder and as its index file",
    _ADVICE,
    group=Group.WASTE,
    bad=f"{PAGE}\n{page('tea/index.php')}",
    good=PAGE,
)
URL_TWIN_CASE = Rule(
    "url_twin_case",
    "warning",
    "The page is listed again in another letter case",
    _ADVICE,
    group=Group.WASTE,
    bad=f"{PAGE}\n{page('Tea')}",
    good=PAGE,
)
TWIN_RULES = (URL_TWIN_CASE, URL_TWIN_SLASH, URL_TWIN_INDEX)

# `key` hashes a URL's simplest form and `own` the URL. `ending` is what its path has beyond that
# form: nothing (0), a slash (1) or an index file (2).
VARIANTS = pl.Schema({"key": pl.UInt64, "own": pl.UInt64, "ending": pl.UInt8, "row": pl.UInt32})
_INDEX_FILE = r"/(?:index\.(?:s?html?|php|aspx?|jsp)|default\.aspx?)$"
_NOT_SIMPLEST = (
    rf"^(?:[^?%]|%..)*(?:[A-Z]|{letter_case.ESCAPED_CAPITAL}|/(?:index\.|default\.|\?|$))"
)


def variants(urls: pl.Series, unusual: pl.Series) -> pl.DataFrame:
    """Return `VARIANTS` for the URLs that are not in their simplest form. `row` counts from 0.

    `urls` come from `urltext.identity`. `unusual` is as for `waste.wasteful`.
    """
    odd = unusual.arg_true()
    odd = odd.filter(urls.gather(odd).str.contains(_NOT_SIMPLEST))
    slashed = (urls.str.ends_with("/") & ~unusual).arg_true()
    found = [VARIANTS.to_frame()]
    for rows, simplify in ((slashed, _without_slash), (odd, _simplest)):
        if len(rows):
            own = urls.gather(rows)
            simplest, ending = simplify(own)
            part = rows.to_frame("row").select(
                key=simplest.hash(), own=own.hash(), ending=ending, row="row"
            )
            found.append(part.filter(pl.col("key") != pl.col("own")))
    return pl.concat(found)


def _without_slash(urls: pl.Series) -> tuple[pl.Series, pl.Expr]:
    return urls.str.strip_suffix("/"), pl.lit(1, pl.UInt8)


def _simplest(urls: pl.Series) -> tuple[pl.Series, pl.Series]:
    """A query keeps its letter case, since it often holds an id."""
    path, query = urls.str.splitn("?", 2).struct.unnest()
    path = letter_case.lower(path)
    has_index = path.str.contains(_INDEX_FILE)
    ending = path.str.ends_with("/").cast(pl.UInt8) + has_index.cast(pl.UInt8) * 2
    path = patch(path, has_index, lambda few: few.str.replace(_INDEX_FILE, ""))
    return path.str.strip_suffix("/") + ("?" + query).fill_null(""), ending


def find_twins(spill: Spill, found: Buckets, listed: Buckets) -> Iterator[tuple[Rule, pl.Series]]:
    """Yield each broken rule with the sorted rows that have an earlier twin; see `twin_pairs`."""
    return ((rule, pairs["row"]) for rule, pairs in twin_pairs(spill, found, listed))


def twin_pairs(
    spill: Spill, found: Buckets, listed: Buckets
) -> Iterator[tuple[Rule, pl.DataFrame]]:
    """Yield each broken rule with each `row` that breaks it, sorted, and its earlier `twin`.

    `found` holds the `variants`, and `listed` the `key` (the hash) and `row` of every URL.
    """

    def later(number: int) -> pl.DataFrame:
        rows = found.get(number)
        if rows.height:
            simplest = listed.get(number).filter(pl.col("key").is_in(rows["key"].implode()))
            simplest = simplest.select("key", own="key", ending=0, row="row").cast(VARIANTS)
            rows = pl.concat([rows, simplest]).filter(pl.col("key").is_duplicated())
        rows = rows.sort("row").filter(pl.col("own").is_first_distinct())
        ending, first = pl.col("ending"), pl.col("ending").first().over("key")
        rule = pl.when(ending == first).then(0).otherwise(pl.max_horizontal(ending, first))
        pairs = rows.select("row", twin=pl.col("row").first().over("key"), rule=rule)
        return pairs.filter(pl.col("row") != pl.col("twin"))

    twins = spill.concat(later, numbers(found, listed)).sort("row")
    for number, rule in enumerate(TWIN_RULES):
        if (pairs := twins.filter(rule=number)).height:
            yield rule, pairs
