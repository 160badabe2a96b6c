"""Page addresses: safe repairs, and the rules for what cannot be repaired."""

from typing import NamedTuple

import polars as pl

from sitemapkit.core import protocol, urltext
from sitemapkit.core.addresses import origin_of
from sitemapkit.core.findings import Group
from sitemapkit.core.table import patch
from sitemapkit.rules import waste
from sitemapkit.rules.entries import EntryRule
from sitemapkit.rules.scope import Scope

GIVEN, VALUE = pl.col("given"), pl.col("value")


def is_clean(locs: pl.Series, scope: Scope) -> pl.Series:
    """Prove most URLs right with one regex, so that only the rest need a closer look."""
    return locs.str.contains(urltext.clean_form(scope.pattern)).fill_null(False) & _fits(locs)


class Classified(NamedTuple):
    """URLs after repair. Those that are not `unusual` need no escaping in XML."""

    urls: pl.Series
    suspect: pl.Series
    """It may still break a rule."""
    unusual: pl.Series
    """It is not of `waste.ordinary_form`."""
    paths: pl.Series
    """The URLs without the address of the site's pages, where they start with it."""


def classify(given: pl.Series, scope: Scope) -> tuple[pl.Series, pl.Series]:
    """Tell which URLs need no repair, and which are of `waste.ordinary_form`."""
    return _classify(given, given.str.strip_prefix(scope.pages), scope)


def repair_and_classify(given: pl.Series, scope: Scope) -> Classified:
    """Repair URLs, with as few passes as may be over those that need little or nothing."""
    if (is_path := given.str.starts_with("/")).any():
        origin = origin_of(scope.pages)
        given = patch(given, is_path & ~given.str.starts_with("//"), lambda paths: origin + paths)
    paths = given.str.strip_prefix(scope.pages)
    clean, ordinary = _classify(given, paths, scope)
    suspect, tried = ~clean, ~clean & ~ordinary
    form = urltext.clean_form(scope.pattern, urltext.LETTERS)
    lettered = patch(suspect, tried, lambda _: given.filter(tried).str.contains(form))
    # Encoding would harm the brackets of an IPv6 host, so such a URL is left to the full repair.
    lettered &= "[" not in "".join(scope.origins)
    is_below = lettered & _is_shorter(paths, given)
    paths = patch(paths, lettered, urltext.encode_letters)
    urls = patch(given, lettered & ~is_below, lambda _: paths.filter(lettered & ~is_below))
    urls = patch(urls, is_below, lambda _: scope.pages + paths.filter(is_below))
    suspect &= ~(lettered & _fits(urls)).fill_null(False)
    urls = patch(urls, suspect, lambda odd: urltext.repair(odd, scope.pages))
    paths = patch(paths, suspect, lambda _: urls.filter(suspect).str.strip_prefix(scope.pages))
    unusual = ~ordinary | any(mark in "".join(scope.prefixes) for mark in "&'")
    return Classified(urls, suspect, unusual, paths)


def _classify(given: pl.Series, paths: pl.Series, scope: Scope) -> tuple[pl.Series, pl.Series]:
    """A regex takes its time for each byte, so it is spared the site's address where it can be."""
    is_below = _is_shorter(paths, given) & (scope.pages in scope.prefixes)
    own, other = (waste.ordinary_form(start, urltext.LETTERS) for start in ("", scope.pattern))
    ordinary = patch(is_below, is_below, lambda _: paths.filter(is_below).str.contains(own))
    ordinary = patch(ordinary, ~is_below, lambda _: given.filter(~is_below).str.contains(other))
    ordinary &= given.is_not_null()
    clean = ordinary & _fits(given) & (paths.str.len_chars() == paths.str.len_bytes())
    return patch(clean, ~ordinary, lambda _: is_clean(given.filter(~ordinary), scope)), ordinary


def _is_shorter(paths: pl.Series, urls: pl.Series) -> pl.Series:
    return (paths.str.len_bytes() < urls.str.len_bytes()) & urls.is_not_null()


def _fits(locs: pl.Series) -> pl.Series:
    sizes = locs.str.len_bytes()
    return (sizes >= protocol.MIN_LOC_LENGTH) & (sizes <= protocol.MAX_LOC_LENGTH)


def _starts_with_any(prefixes: tuple[str, ...] | list[str]) -> pl.Expr:
    return pl.any_horizontal(VALUE.str.starts_with(prefix) for prefix in prefixes)


# A URL is rejected for the first of these that it breaks.


LOC_NOT_URL = EntryRule(
    "loc_not_url",
    "error",
    "The value is not a web address",
    "Give a full URL that starts with https:// or http://. `build` also takes a path from /.",
    column="loc",
    test=lambda _: VALUE.is_null(),
    group=Group.URLS,
    bad="example.com/shop/tea",
    good="/shop/чай",
)
LOC_CREDENTIALS = EntryRule(
    "loc_credentials",
    "error",
    "The URL holds a user name or password",
    "A sitemap is public. List the page without them.",
    column="loc",
    test=lambda _: VALUE.str.contains("^https?://[^/]*@"),
    group=Group.URLS,
    bad="https://ann:secret@example.com/shop/",
    good="https://example.com/shop/@ann",
)
LOC_HASH_ROUTE = EntryRule(
    "loc_hash_route",
    "error",
    "The URL is a #/ or #! route, which crawlers take for the page before the #",
    "Give each view a real path, and list that.",
    column="loc",
    test=lambda _: GIVEN.str.contains("#[/!]"),
    group=Group.URLS,
    bad="https://example.com/shop/#/tea",
    good="https://example.com/shop/tea#reviews",
)


def _loc_other_host(scope: Scope) -> pl.Expr:
    hosts = [origin.partition("://")[2] for origin in scope.origins]
    return ~_starts_with_any(
        [f"{scheme}://{host}/" for host in hosts for scheme in ("https", "http")]
    )


LOC_OTHER_HOST = EntryRule(
    "loc_other_host",
    "error",
    "The URL is on another host than the sitemaps",
    "Make --base-url match the URLs, www included. If that site's robots.txt names these "
    "sitemaps, or both sites are verified in Search Console, pass --cross-site with its address.",
    column="loc",
    test=_loc_other_host,
    group=Group.URLS,
    bad="https://www.example.com/shop/tea",
    good="HTTPS://EXAMPLE.COM:443/shop/tea",
)
LOC_OTHER_SCHEME = EntryRule(
    "loc_other_scheme",
    "error",
    "The URL has another scheme than the sitemaps",
    "http and https are different sites. List the URLs that the site really serves, and make "
    "--base-url match them.",
    column="loc",
    test=lambda scope: ~_starts_with_any([f"{origin}/" for origin in scope.origins]),
    group=Group.URLS,
    bad="http://example.com/shop/tea",
    good="//example.com/shop/tea",
)
LOC_OUTSIDE_FOLDER = EntryRule(
    "loc_outside_folder",
    "error",
    "The URL is outside the sitemaps' folder",
    "A sitemap covers only its own folder and below. Publish at the site's root. Or name the "
    "sitemaps in robots.txt and pass --site-url, or submit them in Search Console, where Google "
    "lifts this rule, and pass --search-console.",
    column="loc",
    test=lambda scope: (
        ~VALUE.str.contains(f"^(?:{'|'.join(map(_any_escape_case, scope.prefixes))})")
    ),
    group=Group.URLS,
    bad="https://example.com/shopping/tea",
    good="https://example.com/shop/green/../tea",
)


def _any_escape_case(prefix: str) -> str:
    first, *escapes = prefix.split("%")
    rest = (f"%(?i:{each[:2]}){pl.escape_regex(each[2:])}" for each in escapes)
    return pl.escape_regex(first) + "".join(rest)


LOC_TOO_LONG = EntryRule(
    "loc_too_long",
    "error",
    f"The URL is too long: over {protocol.MAX_LOC_LENGTH:,} characters once encoded",
    "Shorten it. An encoded Cyrillic letter takes six characters.",
    column="loc",
    test=lambda _: VALUE.str.len_bytes() > protocol.MAX_LOC_LENGTH,
    group=Group.URLS,
    bad="/shop/" + "я" * 340,
    good="/shop/" + "я" * 330,
)
LOC_TOO_SHORT = EntryRule(
    "loc_too_short",
    "error",
    f"The URL is shorter than the {protocol.MIN_LOC_LENGTH} characters that the schema asks for",
    "Use the site's full host name.",
    column="loc",
    test=lambda _: VALUE.str.len_bytes() < protocol.MIN_LOC_LENGTH,
    group=Group.URLS,
    bad="http://a.b/",
    good="/shop/",
)
