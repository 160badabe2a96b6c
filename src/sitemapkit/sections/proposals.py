"""Proposes section rules from the folders of a site's URLs."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import polars as pl

from sitemapkit.core import urltext
from sitemapkit.core.parallel import ordered_map
from sitemapkit.core.table import before, copied
from sitemapkit.sections.labels import MAX_FOLDER_SECTIONS, MIN_FOLDER_URLS, REST, Labeller
from sitemapkit.sections.selectors import Section

_KEPT_PER_BATCH = 2_000
_KEPT_BYTES = 16 << 20
_COUNTS = pl.Schema(
    {"label": pl.String, "prefix": pl.String, "urls": pl.UInt32, "example": pl.String}
)
_DOMINANT_SHARE = 0.9
_MOST_SUBFOLDERS = 10
_EXAMPLES = 5


@dataclass(frozen=True)
class Proposal:
    """`examples` are some of the URLs that no rule and no large folder takes."""

    rules: list[Section]
    examples: list[str]


def propose(batches: Iterable[pl.Series], base: str) -> Proposal:
    """Give a rule to each large folder, and to the subfolders of one that holds nearly all."""
    folders = subfolders = _COUNTS.to_frame()
    total, count_batch = 0, partial(_counts, base=base)
    for count, more_folders, more_subfolders in ordered_map(count_batch, batches, workers=2):
        total += count
        folders, subfolders = _added(folders, more_folders), _added(subfolders, more_subfolders)
    if not total:
        return Proposal([], [])
    named = folders.drop_nulls("prefix").filter(~pl.col("label").is_in(["", REST]))
    largest = _largest(named, MAX_FOLDER_SECTIONS)
    rules = _rules(largest)
    if largest.height and largest["urls"][0] >= total * _DOMINANT_SHARE:
        inner = subfolders.filter(label=largest["label"][0]).drop_nulls("prefix")
        name = pl.format("{}-{}", "label", pl.col("prefix").str.extract("([^/]+)/$"))
        inner = _largest(inner.with_columns(label=name), _MOST_SUBFOLDERS)
        rules = _rules(inner) * (inner.height > 1) + rules
    small = folders.filter(
        (pl.col("label") == "") | (pl.col("urls").sum().over("label") < MIN_FOLDER_URLS)
    )
    return Proposal(rules, urltext.readable(small["example"].sort().head(_EXAMPLES)).to_list())


def _counts(urls: pl.Series, base: str) -> tuple[int, pl.DataFrame, pl.DataFrame]:
    """Count a batch's URLs: all, by folder, and by subfolder."""
    places = _places(urls, base)
    folders, subfolders = (
        _most_common(places.select("label", "urls", "example", prefix=level), _KEPT_PER_BATCH)
        for level in ("folder", "subfolder")
    )
    return len(urls), folders, subfolders


def _added(counts: pl.DataFrame, more: pl.DataFrame) -> pl.DataFrame:
    """A flat site has a folder for every page, so the rarest are dropped when memory is full."""
    counts = counts.vstack(more)
    if (size := counts.estimated_size()) < _KEPT_BYTES:
        return counts
    return _most_common(counts, int(counts.height * _KEPT_BYTES / size) // 2)


def _most_common(counts: pl.DataFrame, most: int) -> pl.DataFrame:
    sums = counts.group_by("label", "prefix").agg(pl.sum("urls"), pl.min("example"))
    kept = sums.top_k(most, by=["urls", "example"], reverse=[False, True])
    return copied(kept)


def _places(urls: pl.Series, base: str) -> pl.DataFrame:
    """Count the URLs by label, and by the prefixes of their folder and of the one inside that."""
    urls = urltext.upper_escapes(urls).alias("loc")
    root = "/" + base.split("/", 3)[3]
    # A segment is a folder if another follows it.
    segments = before(urls.str.strip_prefix(base), "?").str.splitn("/", 4).struct.unnest()
    first, second, third, rest = map(pl.col, segments.columns)
    prefixes = [
        pl.when(follower.is_not_null()).then(pl.concat_str(*folders, pl.lit(""), separator="/"))
        for *folders, follower in (
            (first, second),
            (first, second, third),
            (first, second, third, rest),
        )
    ]

    def prefix(below: int) -> pl.Expr:
        """The label is the first segment, or the second after a language."""
        label = pl.col("label")
        found = pl.when(first == label).then(prefixes[below]).when(second == label)
        return root + found.then(prefixes[below + 1])

    rows = segments.with_columns(url=urls, label=Labeller().labels(urls.to_frame(), base))
    counts = rows.group_by("label", folder=prefix(0), subfolder=prefix(1))
    return counts.agg(urls=pl.len(), example=pl.min("url"))


def _largest(counts: pl.DataFrame, most: int) -> pl.DataFrame:
    totals = counts.group_by("label").agg(pl.col("urls").sum(), pl.col("prefix").unique().sort())
    large = totals.filter(pl.col("urls") >= MIN_FOLDER_URLS)
    return large.sort("urls", "label", descending=[True, False]).head(most)


def _rules(totals: pl.DataFrame) -> list[Section]:
    names = urltext.readable(totals["label"])
    return [
        Section(name, prefix=urltext.readable(prefixes).to_list())
        for name, prefixes in zip(names, totals["prefix"], strict=True)
    ]
