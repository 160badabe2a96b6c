import json
from pathlib import Path

import pytest
from support import BASE, index, pages, urlset, write
from support.google import BLOG, PRODUCTS

import sitemapkit
from sitemapkit.coverage.clock import DAY
from sitemapkit.demo.google import refusal

KEY = ("--credentials", "key.json")
TOP, OF_PRODUCTS, OF_BLOG = (f"{BASE}sitemap{name}.xml" for name in ("", "-products", "-blog"))


def yoast():
    files = {"post-sitemap": BLOG[:50], "post-sitemap2": BLOG[50:], "page-sitemap": pages("p", 3)}
    for name, urls in files.items():
        write(f"wp/{name}.xml", urlset(urls))
    write("wp/sitemap_index.xml", index(f"{BASE}{name}.xml" for name in files))
    return [f"{BASE}{name}.xml" for name in files]


def test_submit_sends_the_top_index_and_each_sections(tree, google, cli):
    assert cli("submit", tree, *KEY).exit_code == 0
    assert list(google.submitted) == [TOP, OF_PRODUCTS, OF_BLOG]


def test_a_site_of_one_section_has_only_its_top_index_sent(google, cli):
    sitemapkit.build(BLOG, base_url=BASE, out="one")
    cli("submit", "one", *KEY)
    assert list(google.submitted) == [TOP]


def test_anyones_tree_has_its_sections_files_sent(google, cli):
    children = yoast()
    cli("submit", "wp", *KEY)
    assert list(google.submitted) == [f"{BASE}sitemap_index.xml", *children]


def test_files_that_mix_sections_give_no_filter(google, cli):
    write("mixed/sitemap.xml", urlset(BLOG + PRODUCTS))
    result = cli("submit", "mixed", "--base-url", BASE, *KEY)
    assert list(google.submitted) == [TOP]
    assert "blog has no index of its own" in result.stderr


@pytest.mark.parametrize("key", [KEY, ()])
def test_a_dry_run_sends_nothing_and_asks_for_no_right_to(tree, google, cli, key):
    result = cli("submit", tree, "--dry-run", *key)
    assert (result.exit_code, google.submitted) == (0, {})
    assert OF_BLOG in result.stdout
    assert all(scope.endswith(".readonly") for scope in google.tokens.values())


def test_submit_keeps_within_500_and_the_largest_section_comes_first(tree, google, cli):
    google.submitted = {f"{BASE}old/{number}.xml": 0 for number in range(498)}
    result = cli("submit", tree, *KEY)
    assert result.exit_code == 1
    assert list(google.submitted)[498:] == [TOP, OF_PRODUCTS]


def test_only_our_own_vanished_indexes_are_withdrawn_and_only_when_asked(tree, google, cli):
    write("public/sitemap-theirs.xml", urlset(BLOG))
    others = [f"{BASE}{name}" for name in ("sitemap-theirs.xml", "feed.xml", "a/sitemap-x.xml")]
    google.submitted = dict.fromkeys([*others, f"{BASE}sitemap-sale.xml"], 0)
    assert "--withdraw" in cli("submit", tree, *KEY).stderr
    assert f"{BASE}sitemap-sale.xml" in google.submitted
    cli("submit", tree, "--withdraw", *KEY)
    assert set(google.submitted) == {*others, TOP, OF_PRODUCTS, OF_BLOG}


def test_one_refused_sitemap_does_not_stop_the_rest(tree, google, cli):
    google.trouble = lambda path, _: refusal(400, "Could not process") if "prod" in path else None
    result = cli("submit", tree, *KEY)
    assert (result.exit_code, list(google.submitted)) == (1, [TOP, OF_BLOG])
    assert "Could not process" in result.stdout


def test_a_restricted_user_is_told_what_submitting_needs(tree, google, cli):
    google.sites = dict.fromkeys(google.sites, "siteRestrictedUser")
    result = cli("submit", tree, *KEY)
    assert result.exit_code == 2
    assert "Full permission" in result.stderr


def test_a_broken_tree_or_one_with_no_address_is_not_submitted(tree, google, cli):
    next(Path(tree).glob("*blog-1*")).unlink()
    assert cli("submit", tree, *KEY).exit_code == 2
    assert "--base-url" in cli("submit", write("a.xml", urlset(BLOG)), *KEY).stderr
    assert not google.submitted


def test_status_follows_a_sitemap_from_unsent_to_read(tree, google, cli):
    def blog():
        return json.loads(cli("status", tree, "--format", "json", *KEY).stdout)["sections"][1]

    google.counts = {OF_BLOG: 190, OF_PRODUCTS: len(PRODUCTS)}
    assert (blog()["state"], blog()["errors"]) == ("not submitted", None)
    cli("submit", tree, *KEY)
    assert (blog()["state"], blog()["google_urls"]) == ("pending", None)
    google.clock.sleep(2 * DAY)
    read = blog()
    assert (read["state"], read["urls"], read["google_urls"]) == ("read", 200, 190)
    assert read["links"] == [
        "https://search.google.com/search-console/index?resource_id=sc-domain%3Aexample.com"
        "&sitemap=https%3A%2F%2Fexample.com%2Fsitemap-blog.xml"
    ]


def test_status_adds_up_the_children_of_a_submitted_index(google):
    children, top = yoast(), f"{BASE}sitemap_index.xml"
    google.submitted, google.children = {top: 0}, {top: children}
    google.counts = dict(zip(children, (50, 150, 3), strict=True))
    result = sitemapkit.status("wp", credentials="key.json")
    assert [(s.name, s.google_urls) for s in result.sections] == [("post", 200), ("page", 3)]


def test_status_exits_1_on_googles_errors(tree, google, cli):
    listed = {"sitemap": [{"path": OF_BLOG, "errors": "2", "warnings": "11"}]}
    google.trouble = lambda path, _: (200, listed) if path.endswith("sitemaps") else None
    result = cli("status", tree, *KEY)
    assert result.exit_code == 1
    assert result.stdout.splitlines()[2].split()[-2:] == ["2", "11"]


def test_the_property_that_holds_the_sitemaps_comes_first(google, cli):
    sitemapkit.build(BLOG, base_url=BASE, out="one")
    google.sites = dict.fromkeys([BASE, f"{BASE}blog/"], "siteOwner")
    assert sitemapkit.submit("one", credentials="key.json").site == BASE
    assert sitemapkit.status("one", credentials="key.json").site == BASE
    del google.sites[BASE]
    assert "is outside the property" in cli("submit", "one", "--dry-run", *KEY).stderr


@pytest.mark.parametrize(
    ("ending", "reply"),
    [
        ("/sites", {"siteEntry": [{}]}),
        ("/sites", "<html>Sign in to the proxy</html>"),
        ("/sitemaps", "<html>Sign in to the proxy</html>"),
        ("/sitemaps", {"sitemap": [{"path": TOP, "errors": "many"}]}),
    ],
)
def test_a_strange_reply_is_not_taken_for_an_empty_list(tree, google, cli, ending, reply):
    google.trouble = lambda path, _: (200, reply) if path.endswith(ending) else None
    result = cli("status", tree, *KEY)
    assert result.exit_code == 2
    assert "not in Google's form" in result.stderr
