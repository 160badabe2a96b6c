"""Wasteful and mistaken URLs, and their twins."""

import random
from urllib.parse import unquote

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import BASE, index, rules, urlset, write

import sitemapkit
from sitemapkit.core import spill, urltext
from sitemapkit.rules import locs, twins, waste
from sitemapkit.rules.scope import Scope

FAULTY = {
    "escaped_twice": "a?b=1&amp;c=2 a?b=1&amp%3Bc=2 green%2520tea %25D1%2587 Ð\xb0Ð\xb1",
    "double_slash": "/about a//b a/b//",
    "base_repeated": "https://example.com/a https:/example.com/ example.com/a www.example.com "
    "a/http%3A%2F%2Fb.org en/en/a about/about/ docs/docs/a",
    "placeholder": "undefined blog/null/ blog/[slug] docs/[[...path]] users/:id a/{id} a-{{b}}",
    "session_id": f"a?PHPSESSID=1 a;jsessionid=B?c a?b=1&sid={'a1' * 16} (S(abc))/a.aspx",
    "tracking": "?utm_source=x a?b=1&gclid=2 a?yclid=1 a?_openstat=b",
    "pagination": "a/?PAGEN_1=2 a?page=3 blog/page/2/ blog/page/2 page/2/ a?b=1&start=20",
    "sorting": "a?sort=price a?orderby=date&b=1 a?limit=50 a?SHOWALL_1=1 a?print=Y",
    "cart": "basket/ cart ru/cart/ personal/cart/ checkout/cart/ Cart.aspx a?add-to-cart=5 "
    "index.php?route=checkout/cart корзина/",
    "login": "auth/ login en-gb/sign-in wp-login.php?a=b my-account/lost-password/ auth/index.php",
    "search": "search search/?q=a ?s=tea de/search.html catalogsearch/result/?q=a a/search?q=b",
    "not_a_page": "atom.xml en/feed.xml robots.txt 200.html google0123456789abcdef.html",
    "error_page": "404.php 404/ 404 en/404.html 500.html 403.html _not-found",
}
FINE = (
    "catalog/basket/ baskets cartoons docs/auth/ blog/login-tips authors/ research search/docs "
    "products/404 news/404.html 4040 page/17 p/page ?p=12 ?page=about ?page_id=2 ?sid=5 "
    "a?next=https://b.org//c a?to=%2520 100%25-tea a?id=1&lang=ru de/de/ nullable undefined-terms "
    "wiki/Talk:Tea tools/example.org a?filter[colour]=red personal/ чай/ "
    "new-york/new-york/ about/about-tea a/docs/docs ?order=12345 ?sorted=1 ?start=2026-01-01"
)


def broken(paths, base=BASE, screen=True):
    urls, _, unusual, _ = locs.repair_and_classify(BASE + pl.Series(paths), Scope.of(base))
    found = waste.wasteful(urls, unusual | (not screen), base)
    return {(paths[n], rule.id.removeprefix("url_")) for rule, places in found for n in places}


@pytest.mark.parametrize("rule", FAULTY)
def test_each_kind_breaks_its_own_rule_only(rule):
    paths = FAULTY[rule].split(" ")
    assert broken(paths) == {(path, rule) for path in paths}


def test_lookalikes_are_left_alone():
    assert broken(FINE.split()) == set()
    assert broken([x.format(n) for n in range(1000) for x in ("{}", "{}.html", "page-{}")]) == set()


def test_a_site_in_a_folder():
    assert broken(["shop/shop/a", "shop/login", "shop/shopping"], f"{BASE}shop/") == {
        ("shop/shop/a", "base_repeated"),
        ("shop/login", "login"),
    }


PIECES = [
    "/",
    "/",
    "/",
    "/",
    "a",
    "p",
    "page",
    "2",
    "index",
    ".html",
    ".",
    "..",
    "cart",
    "en",
    "null",
    "%25",
    "%20",
    "%2e",
    "ч",
    "Ч",
    "%d0%a7",
    "?",
    "=",
    "A",
    "example.com",
]


@pytest.mark.parametrize("seed", range(10))
def test_the_quick_screen_misses_nothing(seed):
    rng = random.Random(seed)
    paths = ["".join(rng.choices(PIECES, k=rng.randint(0, 6))) for _ in range(1000)]
    assert broken(paths) == broken(paths, screen=False)
    urls = BASE + pl.Series(paths)
    assert locs.repair_and_classify(urls, Scope.of(BASE))[0].equals(urltext.repair(urls, BASE))


@pytest.mark.parametrize("in_buckets", [False, True])
def test_twins_are_found_across_files(monkeypatch, in_buckets):
    if in_buckets:
        monkeypatch.setattr(spill, "ROWS_BEFORE_BUCKETING", 1)
    first = ["", "a", "b/", "c/", "D/", "чай/", "e?id=aB", "f/?x=1", "g/", "h.html"]
    second = ["index.html", "a/", "b", "c/index.php", "d/", "чай", "e?id=Ab", "f?x=1", "g/", "h"]
    write("sitemap.xml", index([f"{BASE}1.xml", f"{BASE}2.xml"]))
    write("1.xml", urlset([BASE + path for path in first]))
    write("2.xml", urlset([BASE + path for path in second]))
    found = sitemapkit.check(".", base_url=BASE, select="url_*").findings
    assert {x.rule: [each.value.removeprefix(BASE) for each in x.examples] for x in found} == {
        "url_duplicate": ["g/"],
        "url_twin_slash": ["a/", "b", "чай", "f?x=1"],
        "url_twin_index": ["index.html", "c/index.php"],
        "url_twin_case": ["d/"],
    }


def test_excluded_urls_are_counted_and_not_checked(cli):
    paths = ["a", "cart", "private/a b?utm_source=x", "private/c", "private/c", "private/c/"]
    write("sitemap.xml", urlset([BASE + path for path in paths]))
    result = sitemapkit.check("sitemap.xml", exclude=[{"prefix": "/private/"}])
    assert (rules(result), result.urls, result.excluded) == ({"url_cart": 1}, 6, 4)
    write("sitemapkit.toml", '[[exclude]]\nprefix = "/private/"')
    done = cli("check", "sitemap.xml")
    assert (done.exit_code, "private" in done.stdout, "4 URLs that" in done.stdout) == (
        0,
        False,
        True,
    )


def test_two_hosts_joined_and_an_indexs_children():
    write("sitemap.xml", index([f"{BASE}a.xml?page=2", f"{BASE}/a.xml"]))
    write("a.xml", urlset([f"https://example.com{BASE}tea"]))
    found = rules(sitemapkit.check(".", base_url=BASE, select="url_*"))
    assert (found["url_base_repeated"], found["url_double_slash"]) == (1, 2)
    assert "url_pagination" not in found


def test_the_fix_list_names_the_other_twin_in_any_alphabet():
    pairs = [("Чай", "чай"), ("сад/ёж", "сад/Ёж"), ("%d0%af/", "я"), ("Şəki", "şəki")]
    pairs += [("Əsas", "əsas"), ("İsmayıllı", "ismayıllı"), ("a/Default.aspx", "a/")]
    first, later = ([BASE + path for path in side] for side in zip(*pairs, strict=True))
    write("sitemap.xml", index([f"{BASE}1.xml", f"{BASE}2.xml"]))
    write("1.xml", urlset([*first, f"{BASE}мир", f"{BASE}b?q=Я"]))
    write("2.xml", urlset([*reversed(later), f"{BASE}мор", f"{BASE}b?q=я"]))
    result = sitemapkit.check(".", base_url=BASE, select="url_*", csv="fixes.csv")
    found = pl.read_csv("fixes.csv")["url", "target"].rows()
    assert {(unquote(url), unquote(twin)) for url, twin in found} == set(
        zip(later, map(unquote, first), strict=True)
    )
    built = rules(sitemapkit.build(first + later, base_url=BASE, out="out"))
    assert built == rules(result) == {"url_twin_case": 5, "url_twin_slash": 1, "url_twin_index": 1}


def test_an_ampersand_escaped_as_a_number_and_then_again():
    write("sitemap.xml", urlset([f"{BASE}a?b=1&amp;#038;c=2", f"{BASE}b?b=1&#038;c=2"]))
    assert rules(sitemapkit.check("sitemap.xml"))["url_escaped_twice"] == 1


ENDINGS = ["", "/", "/index.php", "?q=/", "/?q=/", "/index.html?q=/"]


@given(st.lists(st.tuples(st.sampled_from("aAbяЯ"), st.sampled_from(ENDINGS)), min_size=1))
def test_twins_do_not_depend_on_the_usual_ending(parts):
    given = BASE + pl.Series(["".join(each) for each in parts])
    urls, _, unusual, _ = locs.repair_and_classify(given, Scope.of(BASE))
    first, seen, expected = {}, set(), set()
    for row, (name, ending) in enumerate(parts):
        twin = first.setdefault((name.lower(), "?" in ending), row)
        if twin != row and (name, ending) not in seen:
            expected.add((row, twin))
        seen.add((name, ending))
    results = []
    for slash in (False, True):
        with spill.Spill() as kept:
            keys = urls.hash().to_frame("key").with_row_index("row")
            found, listed = spill.Buckets(kept, twins.VARIANTS), spill.Buckets(kept, keys.schema)
            found.add(twins.variants(urls, unusual, slash))
            listed.add(keys)
            pairs = twins.twin_pairs(kept, found, listed, slash)
            results.append({pair: rule for rule, x in pairs for pair in x["row", "twin"].rows()})
    assert results[0] == results[1]
    assert results[0].keys() == expected
