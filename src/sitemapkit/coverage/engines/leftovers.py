"""Section indexes that were submitted once, and no longer exist."""

import re
from collections.abc import Sequence

from sitemapkit.core.mark import PART_NAME
from sitemapkit.coverage.listings import Listing, top_url
from sitemapkit.coverage.survey import Survey
from sitemapkit.read.batch import SitemapFile
from sitemapkit.read.transport.compression import ReadingStopped
from sitemapkit.read.tree import Site

_OUR_NAME = re.compile(r"sitemap(?:-[a-z0-9_-]+)?(?:\.\d+)?\.xml")


def gone_indexes(survey: Survey, listings: Sequence[Listing], present: Sequence[str]) -> list[str]:
    """Return the submitted indexes that are beside our tree, are named as ours, and are missing."""
    tops = [file for file in survey.tree.files if not file.parent]
    if not all(file.document.mark and not file.section for file in tops):
        return []
    folder = top_url(listings).rpartition("/")[0]
    listed = {each.url for each in listings}
    names = [url.removeprefix(f"{folder}/") for url in present if url not in listed]
    return [
        f"{folder}/{name}"
        for name in names
        if _OUR_NAME.fullmatch(name)
        and not PART_NAME.fullmatch(name)
        and _is_missing(survey.tree.site, tops[0], f"{folder}/{name}")
    ]


def _is_missing(site: Site, top: SitemapFile, url: str) -> bool:
    file = next(site.locate(top, [url]))
    try:
        if file and (stream := site.open(file)):
            stream.close()
    except ReadingStopped as error:  # a server in trouble is no proof that a file is gone
        status = getattr(error, "status", None)
        return status in (404, 410) or isinstance(error.__cause__, FileNotFoundError)
    return False
