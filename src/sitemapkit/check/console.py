"""Each message of Search Console's Sitemaps report, with its rules or the reason for none."""

import re

from sitemapkit.check import addresses, files, links, pages, robots, structure, values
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
        *(locs.loc_other_host, locs.loc_other_scheme, locs.loc_outside_folder),
        *(files.CHILD_OTHER_SITE, files.CHILD_OUTSIDE_FOLDER),
    ),
    "Path mismatch: Missing www": (locs.loc_other_host,),
    "Path mismatch: Includes www": (locs.loc_other_host,),
    "Compression error": (faults.BROKEN_GZIP, files.GZIP_TWICE),
    "Empty sitemap": (files.SITEMAP_EMPTY, files.NEWS_SITEMAP_EMPTY),
    "Sitemap file size error": (files.FILE_TOO_LARGE,),
    "Too many URLs": (files.TOO_MANY_URLS,),
    "Too many sitemaps": (files.TOO_MANY_SITEMAPS,),
    "Invalid attribute value": (
        *(hreflang.hreflang_invalid, hreflang.hreflang_href_not_url),
        video.video_restriction_invalid,
    ),
    "Invalid tag value": (
        *(fields.changefreq_invalid, values.CHANGEFREQ_MISSPELT),
        *(fields.priority_invalid, values.PRIORITY_MISSPELT, structure.ELEMENT_EMPTY),
        *(news.news_language_invalid, video.video_number_invalid, video.video_flag_invalid),
        video.video_text_too_long,
    ),
    "Invalid date": (
        *(fields.lastmod_invalid, values.LASTMOD_NO_ZONE, values.LASTMOD_NOT_W3C),
        *(structure.ELEMENT_EMPTY, news.news_date_invalid, video.video_date_invalid),
    ),
    "Invalid URL": (
        *(locs.loc_not_url, addresses.LOC_UNESCAPED, locs.loc_too_long, faults.TEXT_NOT_URL),
        *(images.image_not_url, video.video_not_url, links.LINK_UNESCAPED),
    ),
    "Invalid URL in sitemap index file: incomplete URL": (files.CHILD_RELATIVE,),
    "Invalid XML: too many tags": (
        *(faults.ELEMENT_REPEATED, images.images_too_many, video.video_too_many_tags),
    ),
    "Missing XML attribute": (structure.HREFLANG_INCOMPLETE, video.video_restriction_invalid),
    "Missing XML tag": (
        *(faults.LOC_MISSING, faults.BARE_ADDRESS, structure.IMAGE_WITHOUT_LOC),
        *(news.news_incomplete, video.video_incomplete, video.video_without_location),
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
    "Missing thumbnail URL": (video.video_incomplete,),
    "Missing video title": (video.video_incomplete,),
    "Thumbnail too large": "Images are not downloaded, and Google states no upper limit.",
    "Thumbnail too small": "Images are not downloaded. A thumbnail needs 60 by 30 pixels.",
    "Video location and play page location are the same": (video.video_same_as_page,),
    "Video location URL appears to be a play page URL": (links.VIDEO_CONTENT_IS_PAGE,),
    "Too many News URLs": (files.TOO_MANY_NEWS,),
    "Missing <publication> tag": (news.news_incomplete,),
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


def wordings(rule: Rule) -> tuple[str, ...]:
    """Return what Search Console may say when the rule is broken."""
    return tuple(
        message
        for message, rules in MESSAGES.items()
        if not isinstance(rules, str) and rule in rules
    )
