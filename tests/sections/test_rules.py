from support import BASE, index, pages, urlset, write

import sitemapkit
from sitemapkit.sections.slugs import assign_slugs


def test_a_rule_picks_by_the_sitemaps_name_and_the_first_rule_wins():
    write("site/sitemap.xml", index(f"{BASE}{name}" for name in ("A-1.xml", "b-1.xml", "c.xml")))
    write("site/A-1.xml", urlset([*pages("x", 2), *pages("sale", 1)]))
    write("site/b-1.xml", urlset(pages("y", 3)))
    write("site/c.xml", urlset(pages("z", 1)))
    rules = [
        {"name": "sale", "prefix": "/sale/"},
        {"name": "goods", "sitemap": ["a-*.xml", "b-?.xml"]},
        {"name": "late", "prefix": "/y/"},
    ]
    found = sitemapkit.urls("site", sections=rules).frame["section"].to_list()
    assert found == ["goods", "goods", "sale", "goods", "goods", "goods", "c"]
    only_files = sitemapkit.split("site", base_url=BASE, out="out", sections=rules[1:2])
    assert {each.name: each.urls for each in only_files.sections} == {"goods": 6, "c": 1}


def test_names_with_one_slug_are_numbered_in_order():
    slugs = assign_slugs(["a!", "a?", "a", "a_3", "a."], {})
    assert slugs == {"a": "a", "a_3": "a_3", "a!": "a_2", "a.": "a_4", "a?": "a_5"}
