"""CSV to sitemaps with xml-sitemap-writer: 50,000 URLs a file, gzip level 6."""

import csv
import sys
from pathlib import Path

from xml_sitemap_writer import XMLSitemap

source, base_url, out = sys.argv[1:]
Path(out).mkdir(exist_ok=True)
XMLSitemap.URLS_PER_FILE = 50_000
XMLSitemap.GZIP_COMPRESSION_LEVEL = 6
with XMLSitemap(out, base_url) as sitemap, Path(source).open(encoding="utf-8") as file:
    rows = csv.reader(file)
    next(rows)
    for loc, lastmod in rows:
        sitemap.add_url(loc.removeprefix(base_url), lastmod=lastmod or None)
