"""Valid URLs that are mistakes, or that waste crawling. `check` and `build` both report them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import quote

import polars as pl

from sitemapkit.core.examples import PAGE, SHOP, page
from sitemapkit.core.findings import RULES, Group, Rule
from sitemapkit.rules import letter_case

TRACKING_PARAMETERS = (
    *("utm_*", "mtm_*", "pk_campaign", "pk_kwd", "_openstat", "roistat", "mc_cid", "mc_eid"),
    *("gclid", "gclsrc", "dclid", "gbraid", "wbraid", "gad_source", "srsltid", "_ga", "_gl"),
    *("yclid", "ysclid", "ymclid", "fbclid", "msclkid", "ttclid", "twclid", "igshid", "_hsenc"),
)
NUMERIC_AMPERSAND = "&#(?:0*38|x26);"
"""Look for it in the URL as given, since its # is taken for the start of a fragment."""

# Other names may rightly come twice, as in /new-york/new-york/ or /de/de/.
_NEVER_TWICE = ("about", "about-us", "blog", "catalog", "contact", "contacts", "docs", "en")
_PATH = r"^https?://[^/]*(?:/[^?]*)?"
_ENDING = r"(?:/index)?(?:\.(?:s?html?|php|aspx?|jsp))?/?"
# A site's own pages, such as its cart, are at its root or in a language's folder.
_TOP = r"^{root}(?:[a-z]{2}(?:[-_][a-z]{2})?/)?(?:index\.php/)?"


def _parameter(*patterns: str) -> str:
    return rf"\?(?:.*[&;?])?(?:{'|'.join(patterns)})"


@dataclass(frozen=True, kw_only=True, eq=False)
class PatternRule(Rule):
    """An encoded URL breaks it by matching one of its regexes, in any letter case."""

    patterns: tuple[str, ...] = ()
    """They may hold {root}, the site's address, and {base_again}. None but those with the latter
    may match a URL of `ordinary_form`."""
    top_pages: tuple[str, ...] = ()
    """Whole paths at the top of the site, without a suffix."""
    group: Group | None = Group.WASTE

    def regex(self, root: str, base_again: str) -> str:
        """Return one regex for all of it."""
        pages = (rf"{_TOP}(?:{name}){_ENDING}(?:\?|$)" for name in self.top_pages)
        whole = f"(?i:{'|'.join([*self.patterns, *pages])})"
        whole = whole.replace(r"\w", "[0-9a-z_]").replace(r"\d", "[0-9]")  # quicker to compile
        return whole.replace("{root}", root).replace("{base_again}", base_again)


URL_ESCAPED_TWICE = PatternRule(
    "url_escaped_twice",
    "warning",
    "The URL was escaped twice, so it leads to another address",
    "Escape each URL once. Look for &amp;amp; or %25 in the file, or for UTF-8 read as Latin-1.",
    patterns=(
        r"(?:[&?]|%26)(?:amp|quot|apos)(?:;|%3B)",
        rf"{_PATH}%25(?:20|2[2-9BCF]|3[AF])",
        r"%25[CDE][0-9A-F]%25[89AB][0-9A-F]",
        r"%C3%(?:8[2-5]|9[01])%C2%[89AB]",
    ),
    bad=page("?type=tea&amp;amp;id=4"),
    good=page("?type=tea&amp;id=4"),
)
URL_DOUBLE_SLASH = PatternRule(
    "url_double_slash",
    "warning",
    "The URL's path has two slashes in a row",
    "Join the base URL and the path with one slash.",
    patterns=(r"^https?://[^/]*(?:/[^?]*[^?:])?//",),
    bad=page(f"{SHOP}/tea"),
    good=PAGE,
)
URL_BASE_REPEATED = PatternRule(
    "url_base_repeated",
    "warning",
    "The URL's path holds another URL, or repeats the site's host or folder",
    "Add the base URL only to paths that lack it.",
    patterns=(
        rf"{_PATH}https?(?::|%3A)(?:/|%2F)",
        r"^https?://[^/]+https?:?//",
        "^{base_again}(?:/|$)",
    ),
    bad=page(f"{SHOP}{SHOP}tea"),
    good=PAGE,
)
URL_PLACEHOLDER = PatternRule(
    "url_placeholder",
    "warning",
    "The URL holds a template's placeholder, or a missing value such as undefined",
    "List the pages that the template makes, and skip records that have no slug.",
    patterns=(
        rf"{_PATH}/(?-i:undefined|null|:[a-z]\w*)(?:[/?]|$)",
        rf"{_PATH}/(?:%5B)+(?:\.\.\.)?[a-z_]+(?:%5D)+(?:[/?]|$)",
        rf"{_PATH}(?:/\$?%7B[a-z_.]+%7D|%7B%7B|%5Bobject%20Object%5D)",
    ),
    bad=page("undefined"),
    good=PAGE,
)
URL_SESSION_ID = PatternRule(
    "url_session_id",
    "warning",
    "The URL holds a session id, so every visit makes a new copy of the page",
    "List the page without it, and keep sessions in cookies.",
    patterns=(
        _parameter(r"(?:php|j|asp)?sess(?:ion)?_?id=[\w.,-]{16}", "aspsessionid", "cftoken="),
        _parameter("phpsessid=", "jsessionid=", "oscsid=", "zenid=", "s(?:id)?=[0-9a-f]{26}"),
        r";jsessionid=|/\(S\(\w+\)\)/",
    ),
    bad=page("tea?PHPSESSID=4f2a"),
    good=PAGE,
)
URL_TRACKING = PatternRule(
    "url_tracking",
    "warning",
    "The URL has a tracking parameter, so it is a copy of the page",
    "List the page without it. `build` removes one with --strip-param.",
    patterns=(_parameter(*(name.replace("*", r"\w+") + "=" for name in TRACKING_PARAMETERS)),),
    bad=page("tea?utm_source=feed"),
    good=PAGE,
)
URL_PAGINATION = PatternRule(
    "url_pagination",
    "warning",
    "The URL is a numbered page of a list",
    "List the first page and the items themselves. Engines seldom index the other pages.",
    patterns=(
        _parameter(r"(?:page|paged|pg|page_?(?:no|num|number)|pagen_\d+)=\d{1,4}(?:&|$)"),
        _parameter(r"(?:offset|start|limitstart)=\d{1,5}(?:&|$)"),
        # Some sites give their pages ids, as in /page/17.
        rf"{_PATH}/page/\d{{1,4}}/(?:index\.html)?$",
        r"^https?://[^/]*/[^?]{3,}/page/\d{1,4}$",
    ),
    bad=page("tea/?PAGEN_1=2"),
    good=page("tea/"),
)
URL_SORTING = PatternRule(
    "url_sorting",
    "warning",
    "The URL is a sorted, resized or printable copy of a page",
    "List only the page's default view.",
    patterns=(
        _parameter(
            r"(?:sort|order)(?:[-_]?(?:by|order|dir)|ing)?=\d{0,2}(?:[^0-9]|$)", "dir=(?:asc|desc)"
        ),
        _parameter(r"(?:limit|per_?page|page_?size|showall_\d+)=\d", r"product_list_\w+="),
        _parameter(
            "(?:view|display|mode)=(?:list|grid|table)(?:&|$)", "print=[1yt]", "replytocom="
        ),
    ),
    bad=page("tea/?sort=price"),
    good=page("tea/"),
)
URL_CART = PatternRule(
    "url_cart",
    "warning",
    "The URL is a cart, a checkout or a wish list",
    "It differs for each visitor, and is empty for a crawler. Take it out of the sitemaps.",
    patterns=(_parameter("add[-_]to[-_]cart=", "action=add2basket", "route=checkout(?:/|%2F)"),),
    top_pages=(
        "(?:shopping[-_]?|shop/|personal/)?(?:cart|basket|checkout|wishlist|korzina)",
        f"(?i:{quote('корзина')})",
        "checkout/(?:cart|onepage|success)|personal/order(?:/make)?",
    ),
    bad=page("basket/"),
    good=page("baskets/"),
)
URL_LOGIN = PatternRule(
    "url_login",
    "warning",
    "The URL is a page for signing in, or a visitor's account",
    "It has nothing for a search engine to show. Take it out of the sitemaps.",
    patterns=(_parameter("route=account(?:/|%2F)"),),
    top_pages=(
        "(?:(?:users?|(?:my-)?accounts?|customer/account|auth)/)?"
        "(?:(?:log|sign)[-_]?(?:in|out)|sign[-_]?up|register|(?:forgot|reset|lost)[-_]?password)",
        "auth|(?:my-)?account|personal/profile|wp-(?:login|admin)|bitrix/admin",
    ),
    bad=page("auth/"),
    good=page("authors/"),
)
URL_SEARCH = PatternRule(
    "url_search",
    "warning",
    "The URL is the site's own search",
    "Engines do not want search results in their index. Take it out of the sitemaps.",
    patterns=(
        rf"{_TOP}\?s=|/search/?\?(?:.*&)?(?:q|query|text)=",
        _parameter("route=product(?:/|%2F)search"),
    ),
    top_pages=("search|search[-_/]results?|catalogsearch/result|poisk", f"(?i:{quote('поиск')})"),
    bad=page("search/?q=tea"),
    good=page("research/"),
)
URL_ERROR_PAGE = PatternRule(
    "url_error_page",
    "warning",
    "The URL is an error page",
    "Take it out of the sitemaps, and make sure that it does not answer 200.",
    top_pages=(r"404|500|(?:40[13]|50[23x])\.[a-z]+|(?:error|page)[-_]?404|(?:page-|_)?not-found",),
    bad=page("404.php"),
    good=page("tea-404"),
)
URL_NOT_A_PAGE = PatternRule(
    "url_not_a_page",
    "warning",
    "The URL is a feed, a sitemap, an ownership file or another of the site's technical files",
    "List only pages. Another sitemap belongs in an index.",
    top_pages=(
        r"(?:atom|feed|rss|sitemap(?:[-_]index)?)\.xml|robots\.txt|favicon\.ico|manifest\.json",
        r"(?:200|(?:google|yandex_)[0-9a-f]{16})\.html",
    ),
    bad=page("atom.xml"),
    good=page("atoms.html"),
)

MISTAKES = (URL_ESCAPED_TWICE, URL_DOUBLE_SLASH, URL_BASE_REPEATED, URL_PLACEHOLDER)
"""The rules that also hold for a sitemap's own address."""
_RULES = [rule for rule in RULES if isinstance(rule, PatternRule)]
_TOP_PAGES = "|".join(name for rule in _RULES for name in rule.top_pages)


@lru_cache
def ordinary_form(start: str, letters: str) -> str:
    """Match most URLs: lower case, no query, and nothing that these rules or the twins look for.

    It is narrower than `urltext.clean_form`, so one pass over a URL serves both.
    """
    plain = rf"a-z0-9\-_~!$*+,=@[{letters}--[{letter_case.CAPITALS}]]"
    caseless = "%(?:[89ABEF][0-9A-F]|C[7-9A-DF]|D[14-9A-F]|2[0-46-9A-C])"
    escape = f"(?i-u:{caseless}|{letter_case.ESCAPED_SMALL})"
    words = ("page/", "index.", "default.", "undef", "null")  # no segment may start with one
    stems = [(word[:n], word[n]) for word in words for n in range(1, len(word))]
    first = [f"[{plain}&&[^{''.join(word[0] for word in words)}]]", escape]
    first += (f"{stem}[a-z0-9_.\\-&&[^{following}]]" for stem, following in stems)
    whole = "|".join(stem for stem, following in stems if following != "/")
    segment = rf"(?:(?:{'|'.join(first)})(?:[{plain}.]|{escape})*|{whole})"
    return f"^(?:{start})(?:{segment}/)*{segment}?$"


def wasteful(
    urls: pl.Series, unusual: pl.Series, base: str, paths: pl.Series | None = None
) -> Iterator[tuple[Rule, pl.Series]]:
    """Yield each broken rule with the positions of its URLs.

    `urls` are absolute and encoded. `unusual` is true for those that are not of `ordinary_form`,
    and `base` is the address of the site's pages. `paths` are the URLs without it, if at hand.
    """
    hint, regexes = _for_site(base)
    paths = urls.str.strip_prefix(base) if paths is None else paths
    places = (unusual | paths.str.contains(hint)).arg_true()  # most fail at their first letters
    if places.is_empty():
        return
    places = places.filter(urls[places].str.contains("|".join(regexes.values())))
    suspects = urls[places]
    for rule, regex in regexes.items() if len(places) else ():
        broken = suspects.str.contains(regex)
        if rule in (URL_ERROR_PAGE, URL_NOT_A_PAGE) and broken.any():
            broken &= ~_is_numbered_page(suspects, urls)
        if broken.any():
            yield rule, places.filter(broken)


@lru_cache
def _for_site(base: str) -> tuple[str, dict[PatternRule, str]]:
    """Return a regex for the paths of ordinary URLs that may break a rule, and each rule's."""
    scheme, _, host, folder = base.split("/", 3)
    name = host.removeprefix("www.")
    repeats = [name, f"www.{name}", *(f"{each}/{each}" for each in _NEVER_TWICE)]
    if len(folder) > len("de/"):  # /de/de/ may be a country and its language
        repeats.append(folder * 2)
    either = "|".join(pl.escape_regex(each.rstrip("/")) for each in repeats)
    in_folder = f"(?:{pl.escape_regex(folder)})?"
    path = f"/{in_folder}(?:{either})"
    base_again = f"{scheme}//{pl.escape_regex(host)}{path}"
    root = f"https?://[^/]*/{in_folder}"
    top_page = _TOP.removeprefix("^{root}") + f"(?:{_TOP_PAGES}){_ENDING}$"
    again = f"{either}|{pl.escape_regex(folder.rstrip('/'))}" if folder else either
    hint = f"^(?:https?://[^/]*/{in_folder})?(?:{top_page}|{again})"
    return hint, {rule: rule.regex(root, base_again) for rule in _RULES}


def _is_numbered_page(suspects: pl.Series, urls: pl.Series) -> pl.Series:
    """On a site that also lists /407, /404 is a page like any other."""
    neighbours = suspects.str.replace(r"([245]0)\d(\.\w+|/)?$", "${1}7$2")
    return (neighbours != suspects) & neighbours.is_in(urls.implode())
