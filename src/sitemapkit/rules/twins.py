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

# `key` hashes a URL's usual form and `own` the URL. `ending` is how its path ends: in a name (0),
# a slash (1) or an index file (2).
VARIANTS = pl.Schema({"key": pl.UInt64, "own": pl.UInt64, "ending": pl.UInt8, "row": pl.UInt32})
_PAIRS = pl.Schema({"row": pl.UInt32, "twin": pl.UInt32, "rule": pl.UInt8})
_INDEX_FILE = r"/(?:index\.(?:s?html?|php|aspx?|jsp)|default\.aspx?)$"
_CAPITAL = rf"^(?:[^?%]|%..)*(?:[A-Z]|{letter_case.ESCAPED_CAPITAL})"
_INDEX_NAME = r"^[^?]*/(?:index|default)\."


def variants(urls: pl.Series, unusual: pl.Series, slash: bool = False) -> pl.DataFrame:
    """Return `VARIANTS` for the URLs that are not in the usual form. `row` counts from 0.

    `urls` come from `urltext.identity`. `unusual` is as for `waste.wasteful`. `slash` says whether
    the usual form ends in one. It changes only the speed, but must be the same for a whole run.
    """
    rows = ((urls.str.ends_with("/") != slash) & ~unusual).arg_true()
    found = VARIANTS.to_frame()
    if len(rows):
        own = urls[rows]
        usual = own + "/" if slash else own.str.strip_suffix("/")
        found = pl.DataFrame({"key": usual.hash(), "own": own.hash()})
        found = found.with_columns(ending=pl.lit(int(not slash), pl.UInt8), row=rows)
    ends_otherwise = r"^[^?]*[^/?](?:\?|$)" if slash else r"^[^?]*/(?:\?|$)"
    if len(rows := unusual.arg_true()):
        rows = rows.filter(urls[rows].str.contains(f"{_CAPITAL}|{_INDEX_NAME}|{ends_otherwise}"))
    if rows.is_empty():
        return found
    return found.vstack(_with_usual_form(pl.DataFrame({"row": rows, "url": urls[rows]}), slash))


def _with_usual_form(rows: pl.DataFrame, slash: bool) -> pl.DataFrame:
    """A query keeps its letter case, since it often holds an id."""
    paths, queries = rows["url"].str.splitn("?", 2).struct.unnest()
    paths = patch(paths, paths.str.contains(_CAPITAL), letter_case.lower)
    path = pl.col("path")
    has_index = path.str.contains(_INDEX_FILE)
    usual = path.str.replace(_INDEX_FILE, "").str.strip_suffix("/") + "/" * slash
    found = rows.with_columns(path=paths, query=queries).select(
        key=pl.concat_str(usual, "query", separator="?", ignore_nulls=True).hash(),
        own=pl.col("url").hash(),
        ending=path.str.ends_with("/").cast(pl.UInt8) + has_index.cast(pl.UInt8) * 2,
        row="row",
    )
    return found.filter(pl.col("key") != pl.col("own"))


def find_twins(spill: Spill, found: Buckets, listed: Buckets) -> Iterator[tuple[Rule, pl.Series]]:
    """Yield each broken rule with the sorted rows that have an earlier twin; see `twin_pairs`."""
    return ((rule, pairs["row"]) for rule, pairs in twin_pairs(spill, found, listed))


def twin_pairs(
    spill: Spill, found: Buckets, listed: Buckets, slash: bool = False
) -> Iterator[tuple[Rule, pl.DataFrame]]:
    """Yield each broken rule with each `row` that breaks it, sorted, and its earlier `twin`.

    `found` holds the `variants`, and `listed` the `key` (the hash) and `row` of every URL.
    """

    def later(number: int) -> pl.DataFrame:
        rows = found.get(number)
        usual = listed.get(number) if rows.height else rows
        usual = usual.filter(pl.col("key").is_in(rows["key"].implode()))
        if usual.is_empty() and rows["key"].n_unique() == rows.height:
            return _PAIRS.to_frame()
        usual = usual.select("key", own="key", ending=int(slash), row="row").cast(VARIANTS)
        rows = pl.concat([rows, usual]).filter(pl.col("key").is_duplicated())
        rows = rows.sort("row").filter(pl.col("own").is_first_distinct())
        ending, first = pl.col("ending"), pl.col("ending").first().over("key")
        rule = pl.when(ending == first).then(0).otherwise(pl.max_horizontal(ending, first))
        pairs = rows.select("row", twin=pl.col("row").first().over("key"), rule=rule)
        return pairs.filter(pl.col("row") != pl.col("twin")).cast(_PAIRS)

    twins = spill.concat(later, numbers(found, listed)).sort("row")
    for number, rule in enumerate(TWIN_RULES):
        if (pairs := twins.filter(rule=number)).height:
            yield rule, pairs
