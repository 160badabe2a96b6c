"""Limits and names fixed by sitemaps.org and by Google. All limits are inclusive."""

# sitemaps.org/protocol.html
MAX_URLS = 50_000
MAX_BYTES = 52_428_800  # uncompressed
MAX_INDEX_FILES = 50_000
MAX_LOC_LENGTH = 2_047
CHANGEFREQS = ("always", "hourly", "daily", "weekly", "monthly", "yearly", "never")
NAMESPACE = "http://www.sitemaps.org/schemas/sitemap/0.9"

# RFC 1952
GZIP_MAGIC = b"\x1f\x8b"

# sitemap.xsd
MIN_LOC_LENGTH = 12

# Google Search Central: large-sitemaps, news-sitemap
MAX_INDEXES = 500
MAX_NEWS = 1_000

EXTENSION_NAMESPACES = {
    "image": "http://www.google.com/schemas/sitemap-image/1.1",
    "news": "http://www.google.com/schemas/sitemap-news/0.9",
    "video": "http://www.google.com/schemas/sitemap-video/1.1",
    "xhtml": "http://www.w3.org/1999/xhtml",
}
