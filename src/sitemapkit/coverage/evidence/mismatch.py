"""Finds out whether a table's URLs miss the tree's only by their spelling."""

from collections.abc import Iterable

import polars as pl

from sitemapkit.coverage.evidence.base import Context
from sitemapkit.coverage.evidence.status_tables import KEYED
from sitemapkit.coverage.keys import NO_KEYS, among, keys
from sitemapkit.coverage.spilled import SpilledRows
from sitemapkit.coverage.store import StoredExport

_MISMATCHES_TRIED = 1_000
_URL = pl.col("url")
_RESPELLINGS = {
    "a final slash": pl.when(_URL.str.ends_with("/"))
    .then(_URL.str.strip_suffix("/"))
    .otherwise(_URL + "/"),
    "http and https": pl.when(_URL.str.starts_with("https"))
    .then(_URL.str.replace("https", "http"))
    .otherwise(_URL.str.replace("http", "https")),
    "www": pl.when(_URL.str.contains("^https?://www[.]"))
    .then(_URL.str.replace("//www[.]", "//"))
    .otherwise(_URL.str.replace("//", "//www.")),
    "letter case": _URL.str.to_lowercase(),
}


def mismatch_notes(context: Context, export: StoredExport, listed: SpilledRows) -> list[str]:
    """Judge a table by its first part. `listed` has the `key`s of the tree that any table has."""
    urls = next(context.store.parts(export, ["url", "key"]))
    own = urls["key"] if "key" in urls.columns else keys(urls["url"])
    unmatched = urls.filter(~among(own, _among(listed, own))).select("url")
    if unmatched.is_empty():
        return []
    tried = unmatched.gather_every(unmatched.height // _MISMATCHES_TRIED + 1)
    others = {why: keys(tried.select(url)[:, 0]) for why, url in _RESPELLINGS.items()}
    found = context.survey.population.count(pl.concat(others.values()).sort()).groups["key"].sort()
    fresh = found.filter(~among(found, _among(listed, found)))  # a twin with a status is no miss
    matches = {why: among(respelled, fresh) for why, respelled in others.items()}
    why = max(matches, key=lambda each: matches[each].sum())
    in_table = unmatched.height * export.facts.get(KEYED, urls.height) / urls.height
    if count := round(matches[why].sum() / tried.height * in_table):
        return [
            f"About {count:,} URLs in {export.name} differ from the tree's only by {why}, such "
            f"as {tried['url'].filter(matches[why])[0]}. They are other URLs to a search "
            "engine, and are not counted."
        ]
    if listed.height:
        return []
    return [
        f"No imported URL is in this tree. Compare {urls['url'][0]} with "
        f"{context.survey.examples[0]}: scheme, host and final slash all count."
    ]


def _among(listed: Iterable[pl.DataFrame], wanted: pl.Series) -> pl.Series:
    """Return the wanted keys that are listed, sorted. `listed` is sorted too."""
    wanted = wanted.sort()
    parts = (rows["key"] for rows in listed if rows.height)
    nearby = ((part, wanted.filter((wanted >= part[0]) & (wanted <= part[-1]))) for part in parts)
    return pl.concat([NO_KEYS, *(some.filter(among(some, part)) for part, some in nearby)])
