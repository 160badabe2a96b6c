"""How the addresses in a sitemap are written, and whether it may list them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import polars as pl

from sitemapkit.check.checked_batch import CheckedBatch
from sitemapkit.core import urltext
from sitemapkit.core.addresses import origin_of
from sitemapkit.core.examples import PAGE, page
from sitemapkit.core.findings import Group, Rule
from sitemapkit.core.table import patch
from sitemapkit.rules import locs, waste
from sitemapkit.rules.entries import entry_rules
from sitemapkit.rules.scope import Scope

LOC_RELATIVE = Rule(
    "loc_relative",
    "error",
    "The URL is not absolute",
    "Write it in full, with its scheme and host.",
    group=Group.URLS,
    bad=page("/shop/tea"),
    good=PAGE,
)
LOC_UNESCAPED = Rule(
    "loc_unescaped",
    "error",
    "The URL holds a space, a quote, a stray % or another character that no URL may hold",
    "Percent-encode it: a space is %20 and a percent sign %25.",
    group=Group.URLS,
    bad=page("green tea"),
    good=page("green%20tea"),
)
LOC_NOT_ENCODED = Rule(
    "loc_not_encoded",
    "warning",
    "The URL holds letters outside ASCII, or brackets, that are not encoded",
    "Google and Yandex understand it, but the protocol asks for a percent-encoded path and a "
    "punycode host. `build` writes those.",
    group=Group.URLS,
    bad=page("чай"),
    good=page("%D1%87%D0%B0%D0%B9"),
)
LOC_FRAGMENT = Rule(
    "loc_fragment",
    "warning",
    "The URL has a fragment, which crawlers discard",
    "List the page without the part from # onwards.",
    group=Group.URLS,
    bad=page("tea#reviews"),
    good=PAGE,
)

UNESCAPED = r'[\s"<>\\^`{|}]|%(?:[0-9A-Fa-f]?$|[^0-9A-Fa-f]|[0-9A-Fa-f][^0-9A-Fa-f])'
_ORIGIN = "^https?://[^/]*"
_PLAIN_ORIGIN = re.compile(
    r"https?://[a-z0-9-]+(?:\.[a-z0-9-]+)*(?::(?!80/|443/)[1-9]\d{1,3})?(?=/)"
)
_SAMPLE_ROWS = 200
_SAMPLE_ORIGINS = 8
_PLACEMENT = (locs.LOC_OTHER_HOST, locs.LOC_OTHER_SCHEME, locs.LOC_OUTSIDE_FOLDER)


def repaired(given: pl.Series, scope: Scope) -> tuple[pl.Series, pl.Series, pl.Series]:
    """Return the URLs absolute and encoded, which needed a closer look, and which are unusual."""
    sample = given.head(_SAMPLE_ROWS).str.extract("^https?://[^/]*/", 0).drop_nulls()
    origins = map(_PLAIN_ORIGIN.match, sample.unique(maintain_order=True))
    seen = [found[0] for found in origins if found][:_SAMPLE_ORIGINS]
    # Wherever the URLs point, those that are correctly encoded need no repair.
    anywhere = replace(
        scope, origins=tuple(dict.fromkeys([*scope.origins, *seen])), any_folder=True
    )
    clean, ordinary = locs.classify(given, anywhere)
    suspect = ~clean & given.is_not_null()
    return patch(given, suspect, lambda odd: urltext.repair(odd, scope.base)), suspect, ~ordinary


def check_spelling(
    checked: CheckedBatch,
    urls: pl.Series,
    suspect: pl.Series,
    scope: Scope,
    relative: Rule = LOC_RELATIVE,
) -> None:
    """Apply every rule about an address that does not depend on where the sitemap is."""
    if not suspect.any():
        return
    given = locs.GIVEN
    is_url = locs.VALUE.is_not_null()
    beyond_ascii = given.str.len_bytes() > given.str.len_chars()
    suspects = pl.DataFrame({"given": checked.rows["loc"], "value": urls}).filter(suspect)
    rare = suspects["given"].str.contains_any(["#", "[", "]"]).any()
    has_brackets = given.str.contains(r"[^/]/(?:[^/].*)?[\[\]]") if rare else pl.lit(False)
    tests: dict[Rule, pl.Expr] = {
        rule: rule.test(scope) for rule in entry_rules("loc") if rule not in _PLACEMENT
    }
    tests |= {
        relative: is_url & ~given.str.contains("^(?i-u:https?)://"),
        LOC_UNESCAPED: is_url & given.str.contains(UNESCAPED),
        LOC_NOT_ENCODED: is_url & (beyond_ascii | has_brackets),
        waste.URL_ESCAPED_TWICE: given.str.contains(waste.NUMERIC_AMPERSAND),
        LOC_FRAGMENT: is_url & given.str.contains("^[^#]*#(?:[^/!]|$)"),
    }
    if not rare:  # one quick search has spared three slow ones
        del tests[LOC_FRAGMENT], tests[locs.LOC_HASH_ROUTE], tests[waste.URL_ESCAPED_TWICE]
    verdicts = suspects.select(test.fill_null(False).alias(r.id) for r, test in tests.items())
    for rule, broken in zip(tests, verdicts, strict=True):
        if broken.any():
            checked.flag(rule, "loc", suspect.clone().scatter(suspect.arg_true(), broken))


@lru_cache
def identity_of(url: str) -> str:
    """Return `urltext.identity` of one URL that comes up in many batches."""
    return str(urltext.identity(pl.Series([url])).item())


def outside(urls: pl.Series, scope: Scope) -> pl.Series:
    """Tell which URLs the scope does not cover."""
    prefixes = map(identity_of, scope.prefixes)
    covered = pl.any_horizontal(pl.first().str.starts_with(prefix) for prefix in prefixes)
    return urls.to_frame().select(~covered.fill_null(True)).to_series()


def origins(urls: pl.Series) -> list[str]:
    """Return the distinct origins of normalised URLs, in order."""
    urls = urls.drop_nulls()
    if urls.is_empty():
        return []
    first = origin_of(urls[0])
    others = urls.filter(~urls.str.starts_with(f"{first}/"))
    return [first, *others.str.extract(_ORIGIN, 0).drop_nulls().unique(maintain_order=True)]


def check_placement(
    checked: CheckedBatch, urls: pl.Series, scope: Scope, rules: Sequence[Rule] = _PLACEMENT
) -> None:
    """Note the URLs on another host, scheme or folder than the scope's, under a rule for each."""
    other_host, other_scheme, _ = (rule.test(scope) for rule in _PLACEMENT)
    # A password is a fault of its own, and says nothing about the host.
    urls = patch(
        urls, urls.str.contains("@", literal=True), lambda u: u.str.replace("//[^/]*@", "//")
    )
    masks = urls.to_frame("value").select(
        host=other_host,
        scheme=~other_host & other_scheme,
        folder=~other_scheme & pl.lit(outside(urls, scope)),
    )
    for rule, mask in zip(rules, masks.fill_null(False), strict=True):
        checked.flag(rule, "loc", mask)
