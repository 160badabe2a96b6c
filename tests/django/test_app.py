"""Each test runs in a process of its own, since Django can be set up only once."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from lxml import etree
from support import BASE, NS, content, listing, locs, snapshot

TESTS = Path(__file__).parents[1]
WHERE = f"base_url='{BASE}', out='out'"
SECTIONS = ("products", "help", "reviews", "own")


def run(*arguments):
    paths = os.pathsep.join(filter(None, [str(TESTS), os.environ.get("PYTHONPATH")]))
    environment = {**os.environ, "PYTHONPATH": paths}
    return subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True
    )


def in_project(code):
    done = run("-c", f"import sitemapkit\nfrom support.django_shop import *\n{code}")
    assert done.returncode == 0, done.stderr
    return done.stdout


def entries(*documents):
    """Django cuts a time to its day."""
    return {
        url.findtext("s:loc", namespaces=NS): (
            url.findtext("s:lastmod", "", NS)[:10],
            url.findtext("s:changefreq", "", NS),
            float(url.findtext("s:priority", -1, NS)),
            {link.get("hreflang").lower(): link.get("href") for link in url.iterfind("{*}link")},
        )
        for document in documents
        for url in etree.fromstring(document)
    }


def written(section):
    names = [name for name in listing("out") if name.startswith(f"sitemap-{section}-")]
    return entries(*(content(Path("out", name)) for name in names))


def test_the_command_lists_what_djangos_own_views_list():
    in_project(f"fill(60)\nfor s in {SECTIONS}: open(s + '.xml', 'wb').write(rendered(s))")
    command = ["-m", "support.django_shop", "build_sitemaps", "--base-url", BASE, "--out", "out"]
    done = run(*command, "--max-urls", "40", "--format", "json")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["written"] == 96 + 6 + 60 + 1
    for section in SECTIONS:
        assert written(section) == entries(Path(f"{section}.xml").read_bytes())
    assert any("x-default" in links for *_, links in written("products").values())

    before = snapshot("out")
    in_project("Product.objects.all().delete()")
    done = run(*command)
    assert (done.returncode, "Traceback" in done.stderr, snapshot("out")) == (2, False, before)


def test_build_takes_a_sitemap_or_a_queryset_in_one_query_with_no_offset():
    printed = in_project(f"""
from django.core.management import call_command
from django.test.utils import CaptureQueriesContext
from sitemapkit.tables import django as reader
fill(25)
reader.ITEMS_AT_ONCE = 4
for rows in (Products, Product.objects.all()):
    with CaptureQueriesContext(connection) as queries:
        print(sitemapkit.build(rows, {WHERE}, allow_shrink=True).written)
    [query] = queries
    assert "OFFSET" not in query["sql"] and "LIMIT" not in query["sql"]
call_command("build_sitemaps", {WHERE}, dry_run=True, allow_shrink=True)
""")
    assert printed.split()[:2] == ["40", "25"]
    assert "Dry run" in printed
    assert locs("out") == sorted(f"{BASE}en/products/%D1%87%D0%B0%D0%B9-{n}/" for n in range(25))


@pytest.mark.parametrize("rows", ["sitemaps", "Product.objects.all()"])
def test_a_failure_in_the_project_publishes_nothing(rows):
    printed = in_project(f"""
fill(3)
Product.objects.create(slug="a/b")
Product.objects.create(slug="c/d")
Product.objects.create(slug="e/f")
try:
    sitemapkit.build({rows}, {WHERE})
except sitemapkit.SourceError as error:
    print(error)
""")
    assert "NoReverseMatch" in printed
    assert not Path("out").exists()
