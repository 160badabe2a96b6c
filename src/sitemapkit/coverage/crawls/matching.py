"""Sets the URLs that a crawler fetched against those of the sitemaps, in one pass."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from sitemapkit.core.urltext import identity
from sitemapkit.coverage.keys import keys

EXAMPLES = 10
_HOST = r"^[a-z]+://(?:www\.)?([^/]+)"


@dataclass(frozen=True)
class SectionReach:
    """A section's `urls`, of which `reached` were fetched. `examples` were not."""

    name: str
    urls: int
    reached: int
    examples: tuple[str, ...]

    @property
    def share(self) -> float:
        """The share that was fetched."""
        return self.reached / self.urls

    @property
    def missed(self) -> int:
        """The number of URLs that were not fetched."""
        return self.urls - self.reached


@dataclass(frozen=True)
class Match:
    """The fetched rows, split by whether a sitemap lists them. `listed` gains their `section`.

    Rows on hosts that the sitemaps never name, `www.` aside, are other sites' and are in neither.
    """

    sections: tuple[SectionReach, ...]
    listed: pl.DataFrame
    unlisted: pl.DataFrame


def match(pages: Iterable[pl.DataFrame], fetched: pl.DataFrame) -> Match:
    """`pages` are frames of `loc` and `section`. `fetched` has one row for each `url`."""
    # A join would go through all fetched URLs again for each frame.
    index = keys(fetched["url"]).to_frame("key").with_row_index("row").sort("key")
    counts, found, hosts = [], [], set[str]()
    for frame in pages:
        rows = frame.select("loc", pl.col("section").cast(pl.Categorical))
        rows = rows.with_columns(row=_rows_of(keys(frame["loc"]), index))
        hosts |= _hosts(frame["loc"])
        found.append(rows.select("row", "section").drop_nulls("row"))
        missed = pl.col("loc").filter(pl.col("row").is_null()).head(EXAMPLES)
        counted = rows.group_by("section").agg(missed, urls=pl.len(), reached=pl.col("row").count())
        counts += counted.select("section", "urls", "reached", "loc").rows()
    section = pl.Series("section", dtype=pl.Categorical).extend_constant(None, fetched.height)
    for rows in found:
        section.scatter(rows["row"], rows["section"])
    unlisted = fetched.filter(section.is_null())
    return Match(
        _sections(counts),
        fetched.with_columns(section).drop_nulls("section"),
        unlisted.filter(pl.col("url").str.extract(_HOST).is_in(list(hosts))),
    )


def _rows_of(wanted: pl.Series, index: pl.DataFrame) -> pl.Series:
    if index.is_empty():
        return index["row"].clear(len(wanted))
    nearest = index[index["key"].search_sorted(wanted).clip(upper_bound=index.height - 1)]
    return nearest.select(pl.when(pl.col("key") == wanted).then("row")).to_series()


def _hosts(urls: pl.Series) -> set[str]:
    # Most frames have one host, and a prefix test is much cheaper than extracting each.
    origin = urls.head(1).str.extract("^[^/]*//[^/]+/", 0).drop_nulls()
    if len(origin):
        urls = origin.append(urls.filter(~urls.str.starts_with(origin[0])))
    return set(identity(urls).str.extract(_HOST).drop_nulls().unique())


def _sections(counts: list[tuple[str, int, int, list[str]]]) -> tuple[SectionReach, ...]:
    totals: dict[str, SectionReach] = {}
    for name, urls, reached, examples in counts:
        old = totals.get(name, SectionReach(name, 0, 0, ()))
        kept = (*old.examples, *examples)[:EXAMPLES]
        totals[name] = SectionReach(name, old.urls + urls, old.reached + reached, kept)
    return tuple(totals[name] for name in sorted(totals))
