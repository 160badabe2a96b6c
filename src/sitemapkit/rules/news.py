"""Rules about news. Sources: Google Search Central, news-sitemap, and its schema."""

from datetime import timedelta

import polars as pl

from sitemapkit.core.table import NEWS
from sitemapkit.rules import dates
from sitemapkit.rules.items import ItemRule, missing

MAX_AGE = timedelta(days=2)
LANGUAGE = "^(?:zh-cn|zh-tw|[a-z]{2,3})$"

_REQUIRED = [field.name for field in NEWS.fields]
# Unlike a lastmod, this date may leave out the seconds.
_DATE = pl.col("publication_date").str.replace(r"(T\d\d:\d\d)([Z+-])", "${1}:00${2}")
_GOOD = {
    "publication_name": "The Tea Times",
    "publication_language": "en",
    "publication_date": "2026-03-09T17:30+03:00",
    "title": "First flush arrives early",
}


NEWS_INCOMPLETE = ItemRule(
    "news_incomplete",
    "error",
    "A news block lacks a required part",
    "Give the publication's name and language, the publication date and the title.",
    column="news",
    test=lambda _: pl.any_horizontal(pl.col(_REQUIRED).is_null()),
    value=pl.format("no {}: {}", missing(_REQUIRED), "loc"),
    bad=_GOOD | {"title": None},
    good=_GOOD,
)
NEWS_LANGUAGE_INVALID = ItemRule(
    "news_language_invalid",
    "error",
    "A publication's language is not an ISO 639 code",
    "Give two or three lower-case letters, such as en or ru; for Chinese, zh-cn or zh-tw.",
    column="news",
    test=lambda _: ~pl.col("publication_language").str.contains(LANGUAGE),
    value=pl.col("publication_language"),
    bad=_GOOD | {"publication_language": "English"},
    good=_GOOD | {"publication_language": "zh-tw"},
)
NEWS_DATE_INVALID = ItemRule(
    "news_date_invalid",
    "error",
    "An article's publication date is not a W3C date",
    "Write it as 2026-03-09 or 2026-03-09T17:30:00+03:00.",
    column="news",
    test=lambda _: ~_DATE.str.contains(dates.VALID),
    value=pl.col("publication_date"),
    bad=_GOOD | {"publication_date": "2026-02-30"},
    good=_GOOD,
)
NEWS_TOO_OLD = ItemRule(
    "news_too_old",
    "warning",
    "An article is over two days old, so it no longer counts as news",
    "Keep the URL and leave out its news block, as `build` does.",
    column="news",
    test=lambda now: dates.instant(_DATE) < now - MAX_AGE,
    value=pl.format("{}: {}", "publication_date", "loc"),
    bad=_GOOD | {"publication_date": "2026-03-08T11:59:59Z"},
    good=_GOOD | {"publication_date": "2026-03-08T12:00:00Z"},
)
