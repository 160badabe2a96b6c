"""Proposes section rules from the folders of a site's URLs."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from sitemapkit.core import urltext
from sitemapkit.sections.labels import MAX_FOLDER_SECTIONS, MIN_FOLDER_URLS, REST, Labeller
from sitemapkit.sections.selectors import Section

_KEPT_PER_BATCH = 2_000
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
    folders: list[pl.DataFrame] = []
    subfolders: list[pl.DataFrame] = []
    total = 0
    for urls in batches:
        places = _places(urls, base)
        total += len(urls)
        for found, level in ((folders, "folder"), (subfolders, "subfolder")):
            counts = places.group_by("label", prefix=level).agg(
                urls=pl.len(), example=pl.col("url").min()
            )
            found.append(
                counts.sort("urls", "example", descending=[True, False]).head(_KEPT_PER_BATCH)
            )
    if not total:
        return Proposal([], [])
    counts = pl.concat(folders)
    named = counts.drop_nulls("prefix").filter(~pl.col("label").is_in(["", REST]))
    largest = _largest(named, MAX_FOLDER_SECTIONS)
    rules = _rules(largest)
    if largest.height and largest["urls"][0] >= total * _DOMINANT_SHARE:
        inner = pl.concat(subfolders).filter(label=largest["label"][0]).drop_nulls("prefix")
        name = pl.format("{}-{}", "label", pl.col("prefix").str.extract("([^/]+)/$"))
        inner = _largest(inner.with_columns(label=name), _MOST_SUBFOLDERS)
        rules = _rules(inner) * (inner.height > 1) + rules
    small = counts.filter(
        (pl.col("label") == "") | (pl.col("urls").sum().over("label") < MIN_FOLDER_URLS)
    )
    return Proposal(rules, urltext.readable(small["example"].sort().head(_EXAMPLES)).to_list())


def _places(urls: pl.Series, base: str) -> pl.DataFrame:
    """Return each URL's label, and the prefixes of its folder and of the one inside that."""
    urls = urltext.upper_escapes(urls).alias("loc")
    root = "/" + base.split("/", 3)[3]
    parts = pl.col("url").str.strip_prefix(base).str.extract("^[^?]*/", 0).str.split("/")
    label = pl.col("label")
    depth = (
        pl.when(parts.list.first() == label)
        .then(1)
        .when(parts.list.get(1, null_on_oob=True) == label)
        .then(2)
    )

    def prefix(length: pl.Expr) -> pl.Expr:
        folders = parts.list.head(length.fill_null(0)).list.join("/")
        return pl.when(parts.list.len() > length).then(root + folders + "/")

    rows = pl.DataFrame({"url": urls, "label": Labeller().labels(urls.to_frame(), base)})
    return rows.with_columns(folder=prefix(depth), subfolder=prefix(depth + 1))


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
