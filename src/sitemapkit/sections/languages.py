"""Tells a URL's language from its first folder or its subdomain."""

import polars as pl

from sitemapkit.core.addresses import origin_of
from sitemapkit.core.table import before, patch

# ISO 639-1 codes that sites use, and the country codes that they use in their place.
_LANGUAGES = (
    "af am ar az be bg bn bs ca cs cy da de el en eo es et eu fa fi fr ga gl gu he hi hr hu hy id "
    "is it ja ka kk km kn ko ky lo lt lv mk ml mn mr ms mt nb ne nl nn no pa pl pt ro ru si sk sl "
    "sq sr sv sw ta te tg th tk tl tr tt uk ur uz vi zh "
    "at au br by ch cn cz dk ee gb gr jp kg kr kz mx nz se tw ua us"
).replace(" ", "|")
LANGUAGE = rf"(?i)^(?:{_LANGUAGES})(?:[-_](?:han[st]|latn|cyrl))?(?:[-_](?:[a-z]{{2}}|419))?$"


def paths_below(urls: pl.Series, base_url: str | None, paths: pl.Series | None = None) -> pl.Series:
    """Return what follows `base_url` in each URL, or what follows the host for a URL outside it.

    `paths` are the URLs without `base_url`, if they are at hand.
    """
    paths = urls.str.strip_prefix(base_url or "/") if paths is None else paths
    outside = paths.str.len_bytes() == urls.str.len_bytes()
    return patch(paths, outside, lambda url: url.str.splitn("/", 4).struct[3])


def languages(urls: pl.Series, base_url: str | None = None) -> pl.Series:
    """Return a code such as `pt-br` for each URL, or null if its address names no language.

    The subdomain of `base_url` itself tells no page from another, so it does not count.
    """
    codes = _codes(before(before(paths_below(urls, base_url), "/"), "?"))
    origin = origin_of(base_url) + "/" if base_url else "/"
    elsewhere = codes.is_null() & ~urls.str.starts_with(origin)
    subdomains = urls.filter(elsewhere).str.extract(r"^[^/]*//([^./]+)\.[^./]+\.")
    return patch(codes, elsewhere, lambda _: _codes(subdomains)).alias("language")


def _codes(names: pl.Series) -> pl.Series:
    is_language = names.str.contains(LANGUAGE).fill_null(False)
    codes = names.clear(len(names))
    return patch(
        codes,
        is_language,
        lambda _: names.filter(is_language).str.to_lowercase().str.replace_all("_", "-"),
    )
