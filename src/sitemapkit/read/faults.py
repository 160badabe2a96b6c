"""What can go wrong in reading a tree, and the limits that keep reading bounded."""

from sitemapkit.core.examples import CHILD, INDEX, PAGE, SHOP, child, files, page, urlset
from sitemapkit.core.findings import Group, Rule

MAX_DEPTH = 8
MAX_FILES = 200_000
MAX_ENTRY_BYTES = 16 << 20
MAX_MALFORMED_PLACES = 100_000  # in one file; each takes a parse of its own
MAX_FILE_BYTES = 64 << 30
MAX_LIVE_FILE_BYTES = 1 << 30
MAX_REPLY_BYTES = 2 << 30
# Real sitemaps compress up to about 150 to 1, and bombs from 300 to 1. Each ratio is the most that
# a file may reach once it has decompressed to that size.
MAX_PACKING_RATIOS = {64 << 20: 500, 512 << 20: 250}
# A generator may compress each entry by itself, but no entry is this short.
BYTES_PER_GZIP_MEMBER = 16
SPARE_GZIP_MEMBERS = 1000

_EVERY_FILE = MAX_FILES  # a file that was not read whole is always named

FILE_UNREAD = Rule(
    "file_unread",
    "error",
    "A sitemap could not be fetched or opened",
    "Its URLs are missing from this result. Restore the file, or take it out of the index.",
    _EVERY_FILE,
    group=Group.READING,
    bad=child("a.xml"),
    good=INDEX,
)
OTHER_SITE = Rule(
    "other_site",
    "error",
    "A sitemap or redirect leads outside this site or folder, and was not read",
    "For a live tree, pass --allow-host HOST if you trust it. For a local one, check --base-url.",
    _EVERY_FILE,
    group=Group.READING,
    bad=child("https://cdn.example.net/a.xml"),
    good=INDEX,
)
OVER_LIMIT = Rule(
    "over_limit",
    "error",
    "Reading stopped at a safety limit",
    "Read a smaller part of the tree, or download the file and give its path.",
    _EVERY_FILE,
    group=Group.READING,
    bad=files({"sitemap.xml": child("1.xml"), f"{{n}}.xml × {MAX_DEPTH}": child("{n+1}.xml")}),
    good=INDEX,
)
NOT_A_SITEMAP = Rule(
    "not_a_sitemap",
    "error",
    "The file is not a sitemap, an index, a feed or a list of URLs",
    "Check the address, and what the server returns for it.",
    _EVERY_FILE,
    group=Group.READING,
    bad='{"error": "not found"}',
    good=PAGE,
)
HTML_PAGE = Rule(
    "html_page",
    "error",
    "The file is an HTML page, not a sitemap",
    "Check the address. A catch-all route or a login page often answers for a missing file.",
    _EVERY_FILE,
    group=Group.READING,
    bad="<!doctype html><title>Not found</title>",
    good=PAGE,
)
BROKEN_GZIP = Rule(
    "broken_gzip",
    "error",
    "The gzip stream is damaged",
    "Write or upload the file again.",
    _EVERY_FILE,
    group=Group.READING,
    bad=files({"sitemap.xml, gzip cut short": PAGE}),
    good=files({"sitemap.xml, gzip": PAGE}),
)
MALFORMED_XML = Rule(
    "malformed_xml",
    "error",
    "The XML is not well-formed",
    "Whole entries were recovered. Fix the generator at the place shown.",
    group=Group.READING,
    bad=page("tea", "<lastmod>2026-03-09</LastMod>"),
    good=page("tea", "<lastmod>2026-03-09</lastmod>"),
)
BARE_AMPERSAND = Rule(
    "bare_ampersand",
    "error",
    "An & is not escaped, so a strict parser stops there",
    "It was read as a plain &. Write &amp; in the file.",
    group=Group.READING,
    bad=page("salt-&-pepper"),
    good=page("salt-&amp;-pepper"),
)
CUT_SHORT = Rule(
    "cut_short",
    "error",
    "The file ends before its closing tag",
    "Entries after that place are missing. Write or upload the file again.",
    _EVERY_FILE,
    group=Group.READING,
    bad=urlset(PAGE).removesuffix("\n</urlset>"),
    good=urlset(PAGE),
)
UNEXPECTED_ELEMENT = Rule(
    "unexpected_element",
    "error",
    "An element among the entries is not an entry",
    "A urlset holds only <url> elements and an index only <sitemap> elements, in lower case.",
    group=Group.READING,
    bad=urlset(PAGE.replace("url>", "URL>")),
    good=urlset(PAGE),
)
LOC_MISSING = Rule(
    "loc_missing",
    "error",
    "An entry has no readable address",
    "Give each entry one <loc> with nothing but its URL inside.",
    group=Group.READING,
    bad="<url><lastmod>2026-03-09</lastmod></url>",
    good=PAGE,
)
ELEMENT_REPEATED = Rule(
    "element_repeated",
    "error",
    "An element that may appear once is repeated",
    "Only the first was read. Keep one; each page needs a <url> of its own.",
    group=Group.READING,
    bad=page("tea", f"<loc>{SHOP}coffee</loc>"),
    good=f"{PAGE}\n{page('coffee')}",
)
UNDECLARED_PREFIX = Rule(
    "undeclared_prefix",
    "error",
    "A namespace prefix is used but never declared",
    "Declare it on the root element with xmlns:PREFIX.",
    group=Group.READING,
    bad=urlset(page("tea", "<shop:stock>3</shop:stock>")),
    good=urlset(page("tea", "<shop:stock>3</shop:stock>"), ' xmlns:shop="urn:shop"'),
)
WRONG_NAMESPACE = Rule(
    "wrong_namespace",
    "warning",
    "The root element's namespace is missing, old or misspelt",
    'Write exactly xmlns="http://www.sitemaps.org/schemas/sitemap/0.9".',
    group=Group.READING,
    in_check="error",
    bad=urlset(PAGE).replace("http://www.", "https://www."),
    good=urlset(PAGE),
)
WRONG_ENCODING = Rule(
    "wrong_encoding",
    "warning",
    "The file is not in UTF-8",
    "Save it as UTF-8, the only encoding that the protocol allows.",
    group=Group.READING,
    in_check="error",
    bad=f'<?xml version="1.0" encoding="windows-1251"?>\n{urlset(PAGE)}',
    good=f'<?xml version="1.0" encoding="UTF-8"?>\n{urlset(PAGE)}',
)
LEADING_WHITESPACE = Rule(
    "leading_whitespace",
    "warning",
    "Something comes before the XML declaration",
    "Google reads the file, but strict parsers do not. Make <?xml its first bytes.",
    group=Group.READING,
    bad=f'  <?xml version="1.0"?>\n{urlset(PAGE)}',
    good=f'<?xml version="1.0"?>\n{urlset(PAGE)}',
)
DOCTYPE = Rule(
    "doctype",
    "warning",
    "The file has a DOCTYPE, which was not loaded",
    "Remove it: sitemaps use no DTD and no entities of their own.",
    group=Group.READING,
    bad=f"<!DOCTYPE urlset>\n{urlset(PAGE)}",
    good=urlset(PAGE),
)
BARE_ADDRESS = Rule(
    "bare_address",
    "warning",
    "An entry holds its address without a <loc> around it",
    "Wrap the address in <loc>; search engines do not look elsewhere.",
    group=Group.READING,
    in_check="error",
    bad=f"<url>{SHOP}tea</url>",
    good=PAGE,
)
TEXT_NOT_URL = Rule(
    "text_not_url",
    "warning",
    "A line of a text sitemap is not an absolute URL, and was skipped",
    "Keep one full URL on each line, and nothing else.",
    group=Group.READING,
    in_check="error",
    bad=f"Our pages:\n{SHOP}tea",
    good=f"{SHOP}tea",
)
NESTED_INDEX = Rule(
    "nested_index",
    "warning",
    "An index lists another index, or itself",
    "Google does not follow that. List every sitemap in one index, or submit each index.",
    group=Group.READING,
    in_check="error",
    bad=files({"sitemap.xml": child("posts.xml"), "posts.xml": CHILD, "a.xml": PAGE}),
    good=INDEX,
)

# After any of these, what was read is not all that the file holds, or not as it is written.
LOSSY = frozenset(
    {
        FILE_UNREAD,
        OTHER_SITE,
        OVER_LIMIT,
        NOT_A_SITEMAP,
        HTML_PAGE,
        BROKEN_GZIP,
        MALFORMED_XML,
        BARE_AMPERSAND,
        CUT_SHORT,
        UNEXPECTED_ELEMENT,
        TEXT_NOT_URL,
    }
)
