"""Builds, and reads the result back with lxml alone."""

from pathlib import Path

from lxml import etree

import sitemapkit
from support import BASE, NS, content, listing, walk

PREFIXES = NS | {
    "image": "http://www.google.com/schemas/sitemap-image/1.1",
    "video": "http://www.google.com/schemas/sitemap-video/1.1",
    "news": "http://www.google.com/schemas/sitemap-news/0.9",
    "xhtml": "http://www.w3.org/1999/xhtml",
}


def build(rows=None, out="out", **options):
    return sitemapkit.build(rows, base_url=BASE, out=out, **options)


def short(url):
    return url.removeprefix(BASE[:-1])


def entries(out="out"):
    found = (entry for each in walk(out).values() for entry in each)
    return sorted(found, key=lambda entry: entry["loc"])


def elements(out="out"):
    """Each page's element, by its path."""
    roots = [etree.fromstring(content(Path(out, name))) for name in listing(out)]
    found = [(short(url.findtext("s:loc", None, NS)), url) for root in roots for url in root]
    assert len(dict(found)) == len(found)
    return dict(found)


def texts(element, path):
    return [each.text for each in element.iterfind(path, PREFIXES)]


def links(out="out"):
    """Each page's alternates, from code to path."""
    found = {}
    for page, url in elements(out).items():
        pairs = [
            (x.get("hreflang"), short(x.get("href"))) for x in url.findall("xhtml:link", PREFIXES)
        ]
        assert len(dict(pairs)) == len(pairs)
        found[page] = dict(pairs)
    return found
