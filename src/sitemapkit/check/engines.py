"""Where Yandex, Bing and Baidu differ from Google."""

from collections.abc import Iterator

import polars as pl

from sitemapkit.check import robots
from sitemapkit.check.checked_batch import CheckedBatch
from sitemapkit.check.values import DAY_LENGTH
from sitemapkit.core import table
from sitemapkit.core.examples import INDEX, PAGE, SHOP, page, times
from sitemapkit.core.faults import Breach, breach
from sitemapkit.core.findings import Group, Rule
from sitemapkit.read.batch import SitemapFile

YANDEX_LOC_LENGTH = 1_024
YANDEX_FIELD_BYTES = 100
BAIDU_BYTES = 10_485_760

_FEED = f"<rss><channel><item><link>{SHOP}tea</link></item></channel></rss>"

YANDEX_LOC_TOO_LONG = Rule(
    "yandex_loc_too_long",
    "error",
    f"The URL is over Yandex's {YANDEX_LOC_LENGTH:,} characters",
    "Shorten it. An encoded Cyrillic letter takes six characters, so about 165 fill the limit.",
    group=Group.ENGINES,
    engine="yandex",
    bad=page("%D1%8F" * 167),
    good=page("%D1%8F" * 166),
)
YANDEX_VALUE_TOO_LONG = Rule(
    "yandex_value_too_long",
    "error",
    f"A lastmod, changefreq or priority is over Yandex's {YANDEX_FIELD_BYTES} bytes",
    "Round the value, or leave it out.",
    group=Group.ENGINES,
    engine="yandex",
    bad=page("tea", f"<priority>0.{'3' * 99}</priority>"),
    good=page("tea", "<priority>0.3</priority>"),
)
YANDEX_OUT_OF_SCOPE = Rule(
    "yandex_out_of_scope",
    "error",
    "The URL is outside the sitemap's site or folder, which Google has waived but Yandex does not",
    "Publish the sitemaps at the root of the site whose URLs they list.",
    group=Group.ENGINES,
    engine="yandex",
    needs="--search-console",
    bad=page("https://example.com/blog/tea"),
    good=PAGE,
)
YANDEX_HREFLANG = Rule(
    "yandex_hreflang",
    "advice",
    "Yandex does not read hreflang in sitemaps",
    'Keep it for Google, and also put <link rel="alternate" hreflang="…"> in each page.',
    group=Group.ENGINES,
    engine="yandex",
    bad=page("tea", f'<xhtml:link rel="alternate" hreflang="ru" href="{SHOP}tea"/>'),
    good=PAGE,
)
BING_LASTMOD_NO_TIME = Rule(
    "bing_lastmod_no_time",
    "advice",
    "The lastmod has no time, which Bing asks for",
    "Bing schedules its crawl by lastmod. If you know the time, give it with its zone.",
    group=Group.ENGINES,
    engine="bing",
    bad=page("tea", "<lastmod>2026-03-09</lastmod>"),
    good=page("tea", "<lastmod>2026-03-09T17:30:00Z</lastmod>"),
)
BAIDU_FILE_TOO_LARGE = Rule(
    "baidu_file_too_large",
    "error",
    f"The file reaches Baidu's limit of {BAIDU_BYTES:,} bytes",
    "Make smaller files: pass --max-bytes 10000000 to `build` or `split`.",
    group=Group.ENGINES,
    engine="baidu",
    bad=times(page(f"{'tea-' * 60}{{n}}"), 40_000),
    good=times(page(f"{'tea-' * 60}{{n}}"), 30_000),
)
BAIDU_INDEX = Rule(
    "baidu_index",
    "warning",
    "Baidu does not read indexes",
    "Submit each of the files that it lists. `sitemapkit urls --index` prints them.",
    group=Group.ENGINES,
    engine="baidu",
    bad=INDEX,
    good=PAGE,
)
FEEDS = {
    engine: Rule(
        f"{engine}_feed",
        "error",
        f"{engine.title()} does not take an RSS or Atom feed as a sitemap",
        "Give it an XML or a text sitemap.",
        group=Group.ENGINES,
        engine=engine,
        bad=_FEED,
        good=PAGE,
    )
    for engine in ("yandex", "baidu")
}
AGENTS = {"yandex": "YandexBot", "bing": "Bingbot", "baidu": "Baiduspider"}
DISALLOWED = {
    engine: Rule(
        f"{engine}_disallowed",
        "error",
        f"robots.txt forbids {agent} to fetch a sitemap or a listed URL",
        "A group for that crawler replaces the one for *. Narrow its Disallow line, or take the "
        "URL out of the sitemaps.",
        group=Group.ENGINES,
        engine=engine,
        bad=robots.site(f"User-agent: {agent}\nDisallow: /shop/tea"),
        good=robots.site(f"User-agent: {agent}\nDisallow: /cart/"),
    )
    for engine, agent in AGENTS.items()
}


def check_entries(checked: CheckedBatch, urls: pl.Series) -> None:
    """Apply the engines' rules about entries. Those that are off are dropped later."""
    rows = checked.rows
    checked.flag(YANDEX_LOC_TOO_LONG, "loc", urls.str.len_bytes() > YANDEX_LOC_LENGTH)
    for name in table.present(rows, table.FIELDS[1:]):
        checked.flag(YANDEX_VALUE_TOO_LONG, name, rows[name].str.len_bytes() > YANDEX_FIELD_BYTES)
    if "alternates" in rows.columns:
        checked.flag(YANDEX_HREFLANG, "loc", rows["alternates"].is_not_null())
    if "lastmod" in rows.columns:
        checked.flag(BING_LASTMOD_NO_TIME, "lastmod", rows["lastmod"].str.len_bytes() == DAY_LENGTH)


def check_file(file: SitemapFile) -> Iterator[Breach]:
    """Apply the engines' rules about a whole file."""
    if file.document.kind in ("rss", "feed"):
        yield from (breach(rule, file.address) for rule in FEEDS.values())
    if file.document.kind == "sitemapindex":
        yield breach(BAIDU_INDEX, file.address)
    elif file.size >= BAIDU_BYTES:
        yield breach(BAIDU_FILE_TOO_LARGE, file.address, None, f"{file.size:,} bytes")
