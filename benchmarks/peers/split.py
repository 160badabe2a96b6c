"""Split a sitemap with lxml's iterparse: 50,000 entries a file, gzip level 6."""

import gzip
import sys
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

from lxml import etree

NAMESPACE = "http://www.sitemaps.org/schemas/sitemap/0.9"
source, base_url, out = sys.argv[1:]
Path(out).mkdir(exist_ok=True)


def entries() -> Iterator[bytes]:
    for _, element in etree.iterparse(source, tag=f"{{{NAMESPACE}}}url"):
        yield etree.tostring(element)
        element.clear()
        while element.getprevious() is not None:
            del element.getparent()[0]


stream, listed = entries(), []
for number in count(1):
    if not (body := b"".join(islice(stream, 50_000))):
        break
    document = f'<urlset xmlns="{NAMESPACE}">'.encode() + body + b"</urlset>"
    Path(out, f"sitemap-{number}.xml.gz").write_bytes(gzip.compress(document, 6))
    listed.append(f"<sitemap><loc>{base_url}sitemap-{number}.xml.gz</loc></sitemap>")
Path(out, "sitemap.xml").write_text(
    f'<sitemapindex xmlns="{NAMESPACE}">{"".join(listed)}</sitemapindex>'
)
