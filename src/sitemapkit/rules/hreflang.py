"""Rules about one page's alternates. Source: Google Search Central, localized-versions."""

from datetime import datetime

import polars as pl

from sitemapkit.rules.iso_codes import LANGUAGES, REGIONS, SCRIPTS
from sitemapkit.rules.items import EXAMPLE_LOC, ItemRule, is_url

X_DEFAULT = "x-default"
_LANGUAGE, _SCRIPT, _REGION = (f"(?:{'|'.join(codes)})" for codes in (LANGUAGES, SCRIPTS, REGIONS))
CODE = f"^(?i-u:{X_DEFAULT}|{_LANGUAGE}(?:-{_SCRIPT})?(?:-{_REGION})?)$"

_LINK = pl.concat_str("hreflang", "href", separator=" ", ignore_nulls=True)


def is_code(text: str) -> bool:
    """Tell whether one text is a valid hreflang."""
    return bool(pl.Series([text]).str.contains(CODE).item())


def _links(*codes: str, href: str = EXAMPLE_LOC) -> list[dict[str, str]]:
    return [{"hreflang": code, "href": href} for code in codes]


HREFLANG_INVALID = ItemRule(
    "hreflang_invalid",
    "error",
    "An hreflang is not a language code that search engines know",
    "Give an ISO 639-1 language and, if you wish, a script and an ISO 3166-1 region: de, en-GB, "
    "zh-Hant, or x-default. Ukrainian is uk, Kazakh is kk, and Britain is GB.",
    column="alternates",
    test=lambda _: ~pl.col("hreflang").str.contains(CODE).fill_null(False),
    value=_LINK,
    bad=_links("en-UK"),
    good=_links("en-gb", "zh-Hans-US", X_DEFAULT),
)
HREFLANG_HREF_NOT_URL = ItemRule(
    "hreflang_href_not_url",
    "error",
    "An alternate's href is not a full URL",
    "Give a URL that starts with https:// or http://. It may be on another host.",
    column="alternates",
    test=lambda _: ~is_url(pl.col("href")).fill_null(False),
    value=_LINK,
    bad=_links("de", href="example.de"),
    good=_links("de", href="https://example.de/tee"),
)


def _hreflang_conflict(now: datetime) -> pl.Expr:
    # Hashes, since comparing the texts takes five times as long.
    code = pl.col("entry").hash(1) ^ pl.col("hreflang").str.to_lowercase().hash(2)
    return ~code.is_first_distinct() & (code ^ pl.col("href").hash(3)).is_first_distinct()


HREFLANG_CONFLICT = ItemRule(
    "hreflang_conflict",
    "error",
    "One hreflang leads to two different URLs",
    "Keep one URL for each code. Tell regional versions apart by region, as in de-DE and de-AT.",
    column="alternates",
    test=_hreflang_conflict,
    value=_LINK,
    bad=_links("de") + _links("DE", href="https://example.at/tee"),
    good=_links("de") + _links("de-AT", href="https://example.at/tee"),
)
