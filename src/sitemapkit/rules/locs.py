"""Page addresses: the repairs that cannot change which page is meant, and what no repair mends."""

import ada_url
import polars as pl

from sitemapkit.core import protocol, urltext
from sitemapkit.core.findings import Group
from sitemapkit.core.table import patch
from sitemapkit.rules.entries import EntryRule
from sitemapkit.rules.scope import Scope

GIVEN, VALUE = pl.col("given"), pl.col("value")

_LETTERS = r"\u00c0-\u167f\u1e00-\u1fff\u3040-\ud7ff"  # no space, control or mark of a bad decoding
_ESCAPE = "%[013-9A-Fa-f][0-9A-Fa-f]|%2[0-9A-DFa-df]"
_HOST = r"https?://(?:[a-z0-9-]+\.)+[a-z][a-z0-9-]*/"
_DOT_SEGMENT = r"(?i)/(?:\.|%2e){1,2}(?:[/?]|$)"
_PADDING = r"^[\s\u200b\ufeff]+|[\s\u200b\ufeff]+$"
_GARBLED = r"[\x00-\x1f\x7f-\x9f\ufffd]| https?://"
_ORIGIN = r"(?i)^(?:https?:)?//[^/?]+"
# Without a leading slash, only what cannot be a stray word or a host passes for a path.
_RELATIVE = r"(?i)^(?:\.\.?/|[^\s./:#?]+/\S*$|[^\s/:#?]+\.(?:s?html?|php|aspx?|jsp|pdf)(?:\?\S*)?$)"
_PLACEHOLDER = r"""(?i)^(?:n/a|н/д|https?/.*|\d+/\d+/\d+|[\[{<"'].*)$"""


def is_clean(locs: pl.Series, scope: Scope) -> pl.Series:
    """Prove most URLs right with one regex, so that only the rest need a closer look."""
    return locs.str.contains(_form(_prefixes(scope))).fill_null(False) & _fits(locs)


def repair_in_scope(given: pl.Series, scope: Scope) -> tuple[pl.Series, pl.Series]:
    """Return what `repair` does, and which of the URLs may still break a rule."""
    suspect = ~is_clean(given, scope)
    # Encoding would harm the brackets of an IPv6 host, so such a URL is left to `repair`.
    tried = suspect & ("[" not in "".join(scope.origins))
    form = _form(_prefixes(scope), _LETTERS)
    lettered = patch(tried, tried, lambda _: given.filter(tried).str.contains(form))
    urls = patch(given, lettered, urltext.encode_letters)
    suspect &= ~(lettered & _fits(urls)).fill_null(False)
    return patch(urls, suspect, lambda odd: repair(odd, scope.base)), suspect


def repair(given: pl.Series, base: str) -> pl.Series:
    """Return each value as an absolute, encoded URL; null if it is no web address."""
    ordinary = given.str.contains(_form(_HOST, _LETTERS))
    urls = patch(
        given, ordinary & (given.str.len_chars() < given.str.len_bytes()), urltext.encode_letters
    )
    return patch(urls, ~ordinary, lambda odd: _repair_odd(odd, base))


def _form(start: str, letters: str = "") -> str:
    """Match a URL that needs at most its `letters` encoded. No segment may start with a dot."""
    plain = f"[{urltext.SAFE}{letters}&&[^/.]]|{_ESCAPE}"
    segment = rf"(?:(?:{plain})(?:{plain}|\.|%2[eE])*)?"
    return f"^(?:{start}){segment}(?:/{segment})*$"


def _prefixes(scope: Scope) -> str:
    return "|".join(map(pl.escape_regex, scope.prefixes))


def _fits(locs: pl.Series) -> pl.Series:
    return locs.str.len_bytes().is_between(protocol.MIN_LOC_LENGTH, protocol.MAX_LOC_LENGTH)


def _repair_odd(given: pl.Series, base: str) -> pl.Series:
    origin = "/".join(base.split("/", 3)[:3])
    text = given.str.strip_chars()
    text = patch(
        text, text.str.contains("[\u200b\ufeff]"), lambda t: t.str.replace_all(_PADDING, "")
    )
    text = patch(text, text.str.contains(_GARBLED), lambda garbled: garbled.clear(len(garbled)))
    text = patch(
        text, text.str.contains("#", literal=True), lambda t: t.str.splitn("#", 2).struct[0]
    )
    elsewhere = ~text.str.starts_with(f"{origin}/")
    urls = patch(text, ~elsewhere, lambda own: _encode_after(own, origin))
    urls = patch(urls, elsewhere, lambda other: _absolute(other, base, origin))
    return patch(urls, urls.str.contains(_DOT_SEGMENT), _without_dot_segments)


def _encode_after(urls: pl.Series, origin: str) -> pl.Series:
    if "[" not in origin:  # an IPv6 host is the only origin that encoding would harm
        return urltext.encode(urls)
    return origin + urltext.encode(urls.str.strip_prefix(origin))


def _absolute(texts: pl.Series, base: str, origin: str) -> pl.Series:
    head, rest = pl.col("head"), pl.col("rest")
    heads = patch(texts.clear(len(texts)), texts.str.contains(_ORIGIN), lambda _: _heads(texts))
    parts = pl.DataFrame({"text": texts, "head": heads})
    rests = parts.select(pl.col("text").str.strip_prefix(head.fill_null(""))).to_series()
    origins = {each: _origin(each, base) for each in heads.drop_nulls().unique()}
    text = pl.col("text")
    start = (
        pl.when(head.is_not_null())
        .then(
            head.replace_strict(origins, default=None, return_dtype=pl.String)
            + pl.when(rest.str.starts_with("/")).then(pl.lit("")).otherwise(pl.lit("/"))
        )
        .when(text.str.starts_with("/") & ~text.str.starts_with("//"))
        .then(pl.lit(origin))
        .when(text.str.contains(_RELATIVE) & ~text.str.contains(_PLACEHOLDER))
        .then(pl.lit(base))
    )
    return parts.with_columns(rest=urltext.encode(rests)).select(start + rest).to_series()


def _heads(texts: pl.Series) -> pl.Series:
    return texts.filter(texts.str.contains(_ORIGIN)).str.extract(_ORIGIN, 0)


def _origin(head: str, base: str) -> str | None:
    """Lower the case, spell the host in punycode and drop a default port."""
    if "\\" in head or head.endswith(" "):  # ada would end the host there, and so change the path
        return None
    try:
        return ada_url.join_url(base, head).removesuffix("/")
    except ValueError:
        return None


def _without_dot_segments(urls: pl.Series) -> pl.Series:
    def resolve(url: str) -> str:
        path, mark, query = url.partition("?")
        return ada_url.normalize_url(path) + mark + query

    return pl.Series([resolve(url) for url in urls], dtype=pl.String)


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
    "The URL lies outside the sitemaps' folder",
    "A sitemap covers only its own folder and below. Publish at the site's root. Or, if you "
    "submit the sitemaps in Search Console, where Google lifts this rule, pass --search-console.",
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
