"""What crawlers' hits say about the URLs of the sitemaps.

A visit explains and is never a status. "Never visited" holds only for the days that logs cover.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from sitemapkit.core.urltext import identity

EXAMPLES = 10
_HOST = r"^[a-z]+://(?:www\.)?([^/]+)"


@dataclass(frozen=True)
class SectionVisits:
    """A section's `urls`, of which `visited` had `visits` in all. `examples` had none."""

    name: str
    urls: int
    visited: int
    visits: int
    examples: tuple[str, ...]

    @property
    def share(self) -> float:
        """The share that was visited."""
        return self.visited / self.urls

    @property
    def never_visited(self) -> int:
        """The number of URLs with no visit."""
        return self.urls - self.visited


@dataclass(frozen=True)
class VisitSummary:
    """One crawler's `visits` to the site. `outside` of them went to URLs that no sitemap lists.

    `is_verified` is false if any visit is known from its user agent alone.
    """

    crawler: str
    sections: tuple[SectionVisits, ...]
    visits: int
    outside: int
    outside_urls: int
    outside_examples: tuple[tuple[str, int], ...]
    is_verified: bool


def daily_visits(hits: pl.DataFrame) -> pl.DataFrame:
    """Return `crawler`, `url`, `day` and the number of `visits`."""
    return _genuine(hits).group_by("crawler", "url", "day").len("visits")


def visits_by_url(hits: pl.DataFrame, crawler: str) -> pl.DataFrame:
    """Return `url`, `visits` and `last_visit` for each URL that one crawler fetched."""
    own = _genuine(hits).filter(pl.col("crawler") == crawler)
    return own.group_by("url").agg(visits=pl.len(), last_visit=pl.col("day").max())


def summarise(pages: Iterable[pl.DataFrame], hits: pl.DataFrame, crawler: str) -> VisitSummary:
    """Set the hits against the sitemaps, which come as frames of `loc` and `section`.

    Hits on hosts that the sitemaps never name, `www.` aside, are other sites' and are left out.
    """
    fetched = visits_by_url(hits, crawler).with_row_index("row")
    listed = pl.repeat(False, fetched.height, eager=True)
    loc, visits = pl.col("loc"), pl.col("visits")
    counts, hosts = [], set()
    for frame in pages:
        urls = identity(frame["loc"])
        hosts |= _hosts(urls)
        rows = frame.select("loc", "section", url=urls)
        rows = rows.join(fetched, on="url", how="left", maintain_order="left")
        listed.scatter(rows["row"].drop_nulls(), True)
        counts.append(
            rows.group_by("section").agg(
                urls=pl.len(),
                visited=visits.count(),
                visits=visits.sum(),
                examples=loc.filter(visits.is_null()).head(EXAMPLES),
            )
        )
    outside = fetched.filter(~listed).filter(pl.col("url").str.extract(_HOST).is_in(list(hosts)))
    # Every crawler must read these, so they are no waste.
    outside = outside.filter(
        ~pl.col("url").str.contains(r"/robots\.txt$|sitemap[^/]*\.xml(\.gz)?$")
    )
    most = outside.sort("visits", "url", descending=[True, False]).head(EXAMPLES)
    checked = _genuine(hits).filter(pl.col("crawler") == crawler)["verified"]
    return VisitSummary(
        crawler,
        _sections(counts),
        visits=int(fetched.filter(listed)["visits"].sum()) + int(outside["visits"].sum()),
        outside=int(outside["visits"].sum()),
        outside_urls=outside.height,
        outside_examples=tuple(most.select("url", "visits").iter_rows()),
        is_verified=len(checked) > 0 and not checked.has_nulls(),
    )


def _genuine(hits: pl.DataFrame) -> pl.DataFrame:
    return hits.filter(pl.col("verified").ne_missing(False))


def _hosts(urls: pl.Series) -> set[str]:
    # Most batches have one host, and a prefix test is much cheaper than extracting each.
    origin = urls.head(1).str.extract(r"^[a-z]+://[^/]+/", 0).drop_nulls()
    if len(origin):
        urls = origin.append(urls.filter(~urls.str.starts_with(origin[0])))
    return set(urls.str.extract(_HOST).drop_nulls().unique())


def _sections(counts: list[pl.DataFrame]) -> tuple[SectionVisits, ...]:
    if not counts:
        return ()
    examples = pl.col("examples").explode().drop_nulls().head(EXAMPLES)
    totals = pl.concat(counts).group_by("section")
    rows = totals.agg(pl.col("urls", "visited", "visits").sum(), examples).sort("section").rows()
    return tuple(
        SectionVisits(name, urls, visited, visits, tuple(never))
        for name, urls, visited, visits, never in rows
    )
