"""Rules about a whole file, and about what an index lists."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import polars as pl

from sitemapkit.check.values import DAY_LENGTH, Dates, article, earliest
from sitemapkit.core import protocol
from sitemapkit.core.examples import CHILD, INDEX, PAGE, child, files, page, times, urlset
from sitemapkit.core.faults import Breach, breach
from sitemapkit.core.findings import Group, Rule
from sitemapkit.read.batch import SitemapFile
from sitemapkit.rules import dates
from sitemapkit.rules.stamped_dates import stamped

_NEWS_NAMESPACE = protocol.EXTENSION_NAMESPACES["news"]
_ARTICLE = article("{n}", "2026-03-10")
_LONG = page(f"{'tea-' * 300}{{n}}")


def _indexed_on(day: str) -> str:
    listed = child("a.xml", f"<lastmod>{day}</lastmod>")
    return files({"sitemap.xml": listed, "a.xml": page("tea", "<lastmod>2026-03-09</lastmod>")})


def _declaring(count: int) -> str:
    return files(
        {
            "/robots.txt": times("Sitemap: https://example.com/shop/index-{n}.xml", count),
            times("index-{n}.xml", count): CHILD,
            "a.xml": PAGE,
        }
    )


SITEMAP_EMPTY = Rule(
    "sitemap_empty",
    "error",
    "The sitemap or index lists nothing",
    "Take it out of the index and robots.txt until it has entries.",
    group=Group.FILES,
    bad=urlset(""),
    good=urlset(PAGE),
)
NEWS_SITEMAP_EMPTY = Rule(
    "news_sitemap_empty",
    "warning",
    "The news sitemap lists nothing",
    "That is harmless if nothing was published in the last two days.",
    group=Group.FILES,
    bad=urlset("", f' xmlns:news="{_NEWS_NAMESPACE}"'),
    good=_ARTICLE.replace("{n}", "harvest"),
)
TOO_MANY_URLS = Rule(
    "too_many_urls",
    "error",
    f"The sitemap lists more than {protocol.MAX_URLS:,} URLs",
    "Divide it under an index. `sitemapkit split` does that.",
    group=Group.FILES,
    bad=times(page("{n}"), protocol.MAX_URLS + 1),
    good=times(page("{n}"), protocol.MAX_URLS),
)
FILE_TOO_LARGE = Rule(
    "file_too_large",
    "error",
    f"The file is over {protocol.MAX_BYTES:,} bytes uncompressed",
    "gzip does not help. Divide it under an index; `sitemapkit split` does that.",
    group=Group.FILES,
    bad=times(_LONG, 42_000),
    good=times(_LONG, 41_000),
)
GZIP_TWICE = Rule(
    "gzip_twice",
    "error",
    "The file is compressed with gzip twice",
    "An engine decompresses a file once. Leave .gz files out of any later step that compresses.",
    group=Group.FILES,
    bad=files({"sitemap.xml, gzip twice": PAGE}),
    good=files({"sitemap.xml, gzip": PAGE}),
)
TOO_MANY_NEWS = Rule(
    "too_many_news",
    "error",
    f"The sitemap lists more than {protocol.MAX_NEWS:,} news articles",
    "Divide it under an index. `sitemapkit split` does that.",
    group=Group.FILES,
    bad=times(_ARTICLE, protocol.MAX_NEWS + 1),
    good=times(_ARTICLE, protocol.MAX_NEWS),
)
TOO_MANY_SITEMAPS = Rule(
    "too_many_sitemaps",
    "error",
    f"The index lists more than {protocol.MAX_INDEX_FILES:,} sitemaps",
    "Make larger sitemaps, or several indexes, and submit each index.",
    group=Group.FILES,
    bad=files({"sitemap.xml": times(CHILD, protocol.MAX_INDEX_FILES + 1), "a.xml": PAGE}),
    good=INDEX,
)
TOO_MANY_INDEXES = Rule(
    "too_many_indexes",
    "error",
    f"The site has more than the {protocol.MAX_INDEXES} indexes that Google takes",
    f"Merge them: each may list {protocol.MAX_INDEX_FILES:,} sitemaps.",
    group=Group.FILES,
    bad=_declaring(protocol.MAX_INDEXES + 1),
    good=_declaring(protocol.MAX_INDEXES),
)
INDEX_DATE_STALE = Rule(
    "index_date_stale",
    "warning",
    "An index dates a sitemap earlier than that sitemap's newest entry",
    "A crawler may skip the file as unchanged. Update the index whenever a sitemap changes.",
    group=Group.FILES,
    bad=_indexed_on("2026-03-08"),
    good=_indexed_on("2026-03-09"),
)
CHILD_RELATIVE = Rule(
    "child_relative",
    "error",
    "An index lists a sitemap without its full URL",
    "Write it in full, with its scheme and host.",
    group=Group.FILES,
    bad=files({"sitemap.xml": child("/shop/a.xml"), "a.xml": PAGE}),
    good=INDEX,
)
CHILD_OTHER_SITE = Rule(
    "child_other_site",
    "error",
    "An index lists a sitemap on another site",
    "Scheme, host and port must be the index's own. If both sites are verified in Search Console, "
    "pass --cross-site with the other's address.",
    group=Group.FILES,
    bad=child("https://cdn.example.net/shop/a.xml"),
    good=INDEX,
)
CHILD_OUTSIDE_FOLDER = Rule(
    "child_outside_folder",
    "error",
    "An index lists a sitemap outside its own folder",
    "Move the index up, best to the site's root. Search Console does not lift this rule.",
    group=Group.FILES,
    bad=child("https://example.com/shopping/a.xml"),
    good=INDEX,
)
CHILD_PLACEMENT = (CHILD_OTHER_SITE, CHILD_OTHER_SITE, CHILD_OUTSIDE_FOLDER)
CHILD_REPEATED = Rule(
    "child_repeated",
    "warning",
    "An index lists a sitemap twice",
    "List it once. The repeat may stand in the place of a file that is now missing.",
    group=Group.FILES,
    bad=files({"sitemap.xml": f"{CHILD}\n{CHILD}", "a.xml": PAGE}),
    good=INDEX,
)


@dataclass(frozen=True)
class Totals:
    """What has been read of one file."""

    entries: int = 0
    news: int = 0
    dates: Dates = field(default_factory=Dates)
    whole: bool = True

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(
            self.entries + other.entries,
            self.news + other.news,
            self.dates + other.dates,
            self.whole and other.whole,
        )


def check_files(totals: Mapping[SitemapFile, Totals], now: datetime) -> Iterator[Breach]:
    """Judge every file, once all are read."""
    for file, total in totals.items():
        yield from _check_limits(file, total)
    indexes = [file for file in totals if file.document.kind == "sitemapindex"]
    if len(indexes) > protocol.MAX_INDEXES:
        extra = indexes[protocol.MAX_INDEXES].address
        yield breach(TOO_MANY_INDEXES, extra, None, f"{len(indexes):,} indexes")
    sitemaps = {f: total.dates for f, total in totals.items() if f.document.kind != "sitemapindex"}
    # A news sitemap is meant to hold only the newest pages.
    ranges = {
        f.address: x.range
        for f, x in sitemaps.items()
        if not totals[f].news or x.range.is_identical()
    }
    yield from stamped(ranges, now, any_day=True)
    yield from _check_index_dates(sitemaps)


def _check_limits(file: SitemapFile, total: Totals) -> Iterator[Breach]:
    if file.document.kind == "sitemapindex":
        counted = (TOO_MANY_SITEMAPS, total.entries, protocol.MAX_INDEX_FILES, "sitemaps")
    else:
        counted = (TOO_MANY_URLS, total.entries, protocol.MAX_URLS, "URLs")
    for rule, count, limit, unit in (
        counted,
        (FILE_TOO_LARGE, file.size, protocol.MAX_BYTES, "bytes"),
        (TOO_MANY_NEWS, total.news, protocol.MAX_NEWS, "articles"),
    ):
        if count > limit:
            yield breach(rule, file.address, None, f"{count:,} {unit}")
    if total.whole and not total.entries:
        yield breach(NEWS_SITEMAP_EMPTY if _is_for_news(file) else SITEMAP_EMPTY, file.address)


def _is_for_news(file: SitemapFile) -> bool:
    """Some generators declare every extension in every file, and then only the name tells."""
    declared = file.document.namespaces.values()
    declares_all = protocol.EXTENSION_NAMESPACES["video"] in declared
    return _NEWS_NAMESPACE in declared and ("news" in file.name or not declares_all)


def _check_index_dates(sitemaps: Mapping[SitemapFile, Dates]) -> Iterator[Breach]:
    given = dates.repair(pl.Series([file.lastmod for file in sitemaps], dtype=pl.String))
    for (file, found), listed in zip(sitemaps.items(), given, strict=True):
        if file.parent and listed and found.newest and _is_before(listed, found.newest):
            value = f"{file.name} is dated {file.lastmod}, its newest entry {found.newest}"
            yield breach(INDEX_DATE_STALE, file.parent.address, file.line, value)


def _is_before(listed: str, newest: str) -> bool:
    """A day has no zone, so it is given the benefit of the doubt."""
    if len(listed) > DAY_LENGTH:
        return datetime.fromisoformat(listed) + timedelta(seconds=1) <= earliest(newest)
    if listed >= newest[:DAY_LENGTH]:
        return False
    end = datetime.fromisoformat(f"{listed}T00:00Z") + timedelta(1)
    return len(newest) == DAY_LENGTH or earliest(newest) >= end
