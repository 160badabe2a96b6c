"""Each message of Search Console's Sitemaps report, with its rules or the reason for none."""

import re

from sitemapkit.check import addresses, extensions, files, pages, robots, structure, values
from sitemapkit.core.findings import Rule
from sitemapkit.read import faults
from sitemapkit.rules import fields, hreflang, images, locs, news, video

MESSAGES: dict[str, tuple[Rule, ...] | str] = {
    "Couldn't fetch": (faults.FILE_UNREAD, robots.SITEMAP_DISALLOWED, robots.ROBOTS_UNREACHABLE),
    "Couldn't fetch, after a manual action or for low crawl demand": "Only Google knows.",
    "HTTP error": (faults.FILE_UNREAD,),
    "General HTTP error": (faults.FILE_UNREAD,),
    "Temporary error": "It is on Google's side, and Google tries again.",
    "URLs not accessible": (pages.PAGE_FAILS,),
    "URLs not followed": (addresses.LOC_RELATIVE, pages.PAGE_REDIRECTS),
    "URL not allowed": (
        *(locs.LOC_OTHER_HOST, locs.LOC_OTHER_SCHEME, locs.LOC_OUTSIDE_FOLDER),
        *(files.CHILD_OTHER_SITE, files.CHILD_OUTSIDE_FOLDER),
    ),
    "Path mismatch: Missing www": (locs.LOC_OTHER_HOST,),
    "Path mismatch: Includes www": (locs.LOC_OTHER_HOST,),
    "Compression error": (faults.BROKEN_GZIP, files.GZIP_TWICE),
    "Empty sitemap": (files.SITEMAP_EMPTY, files.NEWS_SITEMAP_EMPTY),
    "Sitemap file size error": (files.FILE_TOO_LARGE,),
    "Too many URLs": (files.TOO_MANY_URLS,),
    "Too many sitemaps": (files.TOO_MANY_SITEMAPS,),
    "Invalid attribute value": (
        *(hreflang.HREFLANG_INVALID, hreflang.HREFLANG_HREF_NOT_URL),
        video.VIDEO_RESTRICTION_INVALID,
    ),
    "Invalid tag value": (
        *(fields.CHANGEFREQ_INVALID, values.CHANGEFREQ_MISSPELT),
        *(fields.PRIORITY_INVALID, values.PRIORITY_MISSPELT, structure.ELEMENT_EMPTY),
        *(news.NEWS_LANGUAGE_INVALID, video.VIDEO_NUMBER_INVALID, video.VIDEO_FLAG_INVALID),
        video.VIDEO_TEXT_TOO_LONG,
    ),
    "Invalid date": (
        *(fields.LASTMOD_INVALID, values.LASTMOD_NO_ZONE, values.LASTMOD_NOT_W3C),
        *(structure.ELEMENT_EMPTY, news.NEWS_DATE_INVALID, video.VIDEO_DATE_INVALID),
    ),
    "Invalid URL": (
        *(locs.LOC_NOT_URL, addresses.LOC_UNESCAPED, locs.LOC_TOO_LONG, faults.TEXT_NOT_URL),
        *(images.IMAGE_NOT_URL, video.VIDEO_NOT_URL, extensions.LINK_UNESCAPED),
    ),
    "Invalid URL in sitemap index file: incomplete URL": (files.CHILD_RELATIVE,),
    "Invalid XML: too many tags": (
        *(faults.ELEMENT_REPEATED, images.IMAGES_TOO_MANY, video.VIDEO_TOO_MANY_TAGS),
    ),
    "Missing XML attribute": (structure.HREFLANG_INCOMPLETE, video.VIDEO_RESTRICTION_INVALID),
    "Missing XML tag": (
        *(faults.LOC_MISSING, faults.BARE_ADDRESS, structure.IMAGE_WITHOUT_LOC),
        *(news.NEWS_INCOMPLETE, video.VIDEO_INCOMPLETE, video.VIDEO_WITHOUT_LOCATION),
    ),
    "Incorrect sitemap index format: Nested sitemap indexes": (faults.NESTED_INDEX,),
    "Parsing error": (
        *(faults.MALFORMED_XML, faults.BARE_AMPERSAND, faults.CUT_SHORT),
        faults.UNDECLARED_PREFIX,
    ),
    "Unsupported format": (faults.NOT_A_SITEMAP, faults.WRONG_ENCODING, faults.WRONG_NAMESPACE),
    "Incorrect namespace": (
        *(faults.WRONG_NAMESPACE, structure.ELEMENT_NAMESPACE, structure.EXTENSION_NAMESPACE),
    ),
    "Leading whitespace": (faults.LEADING_WHITESPACE,),
    "Missing thumbnail URL": (video.VIDEO_INCOMPLETE,),
    "Missing video title": (video.VIDEO_INCOMPLETE,),
    "Thumbnail too large": "Images are not downloaded, and Google states no upper limit.",
    "Thumbnail too small": "Images are not downloaded. A thumbnail needs 60 by 30 pixels.",
    "Video location and play page location are the same": (video.VIDEO_SAME_AS_PAGE,),
    "Video location URL appears to be a play page URL": (extensions.VIDEO_CONTENT_IS_PAGE,),
    "Too many News URLs": (files.TOO_MANY_NEWS,),
    "Missing <publication> tag": (news.NEWS_INCOMPLETE,),
    "Sitemap contains URLs which are blocked by robots.txt": (robots.URL_DISALLOWED,),
    "Sitemap is HTML": (faults.HTML_PAGE,),
}

_NESTED = "Incorrect sitemap index format: Nested sitemap indexes"
_ALSO_WORDED = {
    "Sitemap could not be read": "Couldn't fetch",
    "Nested indexing": _NESTED,
    "Nested sitemap indexes": _NESTED,
    "Invalid URL in sitemap index file": "Invalid URL in sitemap index file: incomplete URL",
}


def message_for(text: str) -> str | None:
    """Return the message that was meant, whatever its case, punctuation or status code."""
    known = {message: message for message in MESSAGES} | _ALSO_WORDED
    return {_letters(words): message for words, message in known.items()}.get(_letters(text))


def _letters(text: str) -> str:
    return re.sub("[^a-z]", "", text.lower())


def messages_for(rule: Rule) -> tuple[str, ...]:
    """Return what Search Console may say when the rule is broken."""
    return tuple(
        message
        for message, rules in MESSAGES.items()
        if not isinstance(rules, str) and rule in rules
    )
