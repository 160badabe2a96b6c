"""Images, videos and news, and the hreflang links that tie pages together across files."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from sitemapkit.check import addresses
from sitemapkit.check.checked_batch import CheckedBatch
from sitemapkit.check.robots import MEDIA_DISALLOWED, Robots
from sitemapkit.check.url_table import UrlTable, as_breach
from sitemapkit.core import urltext
from sitemapkit.core.examples import SHOP, child, files, page
from sitemapkit.core.faults import Breach
from sitemapkit.core.findings import Group, Rule
from sitemapkit.core.parallel import ordered_map
from sitemapkit.core.spill import Buckets, Ticket, numbers
from sitemapkit.rules.extensions import faulty_items, items_of
from sitemapkit.rules.items import is_url
from sitemapkit.rules.scope import Scope


def _version(language: str, *alternates: str) -> str:
    link = '<xhtml:link rel="alternate" hreflang="{0}" href="{1}{0}"/>'
    return page(language, "".join(link.format(each, SHOP) for each in alternates))


def _pair(english: str, german: str) -> str:
    index = f"{child('en.xml')}\n{child('de.xml')}"
    return files({"sitemap.xml": index, "en.xml": english, "de.xml": german})


def _with_image(name: str) -> str:
    return page("tea", f"<image:image><image:loc>{SHOP}{name}</image:loc></image:image>")


def _with_video(content: str, more: str = "") -> str:
    fields = {"thumbnail_loc": f"{SHOP}tea.jpg", "title": "Tea", "description": "Brewing."}
    fields["content_loc"] = SHOP + content
    inside = "".join(f"<video:{name}>{text}</video:{name}>" for name, text in fields.items())
    return page("tea", f"<video:video>{inside}{more}</video:video>")


_UPLOADER = '<video:uploader info="https://{}/ann">Ann</video:uploader>'
_ENGLISH = _version("en", "en", "de")
_PAIR = _pair(_ENGLISH, _version("de", "en", "de"))

HREFLANG_NO_SELF = Rule(
    "hreflang_no_self",
    "warning",
    "A page's alternates do not include the page itself",
    "Give every version the same set of links, its own among them.",
    group=Group.EXTENSIONS,
    bad=_pair(_ENGLISH, _version("de", "en")),
    good=_PAIR,
)
HREFLANG_NO_RETURN = Rule(
    "hreflang_no_return",
    "warning",
    "An alternate does not link back, so Google ignores the pair",
    "Give every version the same set of links.",
    group=Group.EXTENSIONS,
    bad=_pair(_ENGLISH, _version("de", "de")),
    good=_PAIR,
)
HREFLANG_UNLISTED = Rule(
    "hreflang_unlisted",
    "warning",
    "An alternate on this site has no entry of its own, so nothing links back from it",
    "List every version with its links, and spell its URL the same way everywhere. If it is "
    "in another sitemap, check the index that lists both.",
    group=Group.EXTENSIONS,
    bad=_ENGLISH,
    good=_PAIR,
)
LINK_UNESCAPED = Rule(
    "link_unescaped",
    "error",
    "The address of an image, a video or an alternate holds a character that no URL may hold",
    "Percent-encode it: a space is %20 and a percent sign %25.",
    group=Group.EXTENSIONS,
    bad=_with_image("green tea.jpg"),
    good=_with_image("green%20tea.jpg"),
)
VIDEO_CONTENT_IS_PAGE = Rule(
    "video_content_is_page",
    "warning",
    "A video's content_loc looks like an HTML page or Flash, not a media file",
    "Give the media file there, or move the address to player_loc.",
    group=Group.EXTENSIONS,
    bad=_with_video("watch.html"),
    good=_with_video("tea.mp4"),
)
VIDEO_UPLOADER_ELSEWHERE = Rule(
    "video_uploader_elsewhere",
    "warning",
    "A video's uploader info is on another domain than the page",
    "Link to the uploader's page on your own site, or leave out the info attribute.",
    group=Group.EXTENSIONS,
    bad=_with_video("tea.mp4", _UPLOADER.format("example.net")),
    good=_with_video("tea.mp4", _UPLOADER.format("example.com")),
)

# Each address of an item, with the crawlers that must be allowed to fetch it.
_MEDIA = {
    "images": {"image": ["Googlebot-Image"]},
    "videos": {
        "thumbnail_loc": ["Googlebot", "Googlebot-Image"],
        "content_loc": ["Googlebot-Video"],
        "player_loc": ["Googlebot-Video"],
    },
}
_PAIRS = pl.Schema(
    {"key": pl.UInt64, "up": pl.Boolean, "target": pl.UInt64, "row": pl.UInt32, "link": pl.UInt32}
)
_ONE_WAY = pl.Schema({"key": pl.UInt64, "row": pl.UInt32, "link": pl.UInt32})


@dataclass(frozen=True)
class Links:
    """A batch's links to other pages. A link and its return share a `key` and differ in `up`."""

    pairs: pl.DataFrame
    targets: pl.DataFrame


def check_items(checked: CheckedBatch, scope: Scope, robots: Robots, now: datetime) -> None:
    """Apply the rules about single images, alternates, videos and news."""
    for rule, found in faulty_items(checked.rows, now):
        checked.flag_items(rule, found)
    for column, fields in _MEDIA.items():
        if column in checked.rows.columns:
            items = items_of(checked.rows, column)
            if column == "videos":
                _check_videos(checked, items)
            for field, agents in fields.items():
                media = _addresses(checked, items, field, scope)
                blocked = (robots.blocks(media["url"], scope.origins, agent) for agent in agents)
                checked.flag_items(MEDIA_DISALLOWED, media.filter(pl.any_horizontal(blocked)))


def _check_videos(checked: CheckedBatch, videos: pl.DataFrame) -> None:
    page_host, info_host = (
        "." + pl.col(name).str.extract(r"//(?:www\.)?([^/:?#]*)").str.to_lowercase()
        for name in ("loc", "uploader_info")
    )
    related = page_host.str.ends_with(info_host) | info_host.str.ends_with(page_host)
    is_page = pl.col("content_loc").str.contains(r"(?i)^[^?#]*\.(?:s?html?|swf)(?:[?#]|$)")
    for rule, test, field in (
        (VIDEO_CONTENT_IS_PAGE, is_page, "content_loc"),
        (VIDEO_UPLOADER_ELSEWHERE, ~related, "uploader_info"),
    ):
        checked.flag_items(rule, videos.filter(test).select("entry", value=field))


def check_alternates(checked: CheckedBatch, urls: pl.Series, scope: Scope) -> Links | None:
    """Note the pages that omit themselves, and return the links that need a return."""
    if "alternates" not in checked.rows.columns:
        return None
    links = _addresses(checked, items_of(checked.rows, "alternates"), "href", scope)
    links = links.with_columns(
        url=urltext.identity(links["url"], repaired=True), source=urls.gather(links["entry"])
    ).drop_nulls()
    links = links.filter(~checked.is_excluded(links["url"]))
    is_self = links["url"] == links["source"]
    omits = pl.repeat(False, len(urls), eager=True).scatter(links["entry"], True)
    checked.flag(HREFLANG_NO_SELF, "loc", omits.scatter(links["entry"].filter(is_self), False))
    links = links.filter(~is_self).with_row_index("link")
    source, target = pl.col("source").hash(), pl.col("url").hash()
    pairs = links.select(
        "link", key=source ^ target, up=source < target, target=target, row="entry"
    )
    return Links(pairs, links.select(target="url"))


def _addresses(
    checked: CheckedBatch, items: pl.DataFrame, field: str, scope: Scope
) -> pl.DataFrame:
    """Return `entry`, `value` and the encoded `url` of each item that has a full URL."""
    found = items.select("entry", value=field).filter(is_url(pl.col("value")))
    urls, suspect, _ = addresses.repaired(found["value"], scope)
    odd = found.filter(suspect)
    checked.flag_items(LINK_UNESCAPED, odd.filter(odd["value"].str.contains(addresses.UNESCAPED)))
    return found.with_columns(url=urls)


class ReturnLinks:
    """Finds the links that are not returned, in flat memory."""

    def __init__(self, url_table: UrlTable) -> None:
        self._url_table = url_table
        self._pairs = Buckets(url_table.spill, _PAIRS)
        self._targets: dict[int, Ticket] = {}
        self.unknown = 0
        """How many links lead to pages that were not read."""

    def add(self, links: Links, start: int) -> None:
        """Take the links of the batch that the URL table took last."""
        self._targets[len(self._url_table.batches) - 1] = self._url_table.spill.put(links.targets)
        self._pairs.add(links.pairs.with_columns(pl.col("row") + start))

    def faults(self, origins: Collection[str]) -> Iterator[Breach]:
        """Yield the links with no return. `origins` are the sites whose every page was read."""
        if not self._targets:
            return
        url_table = self._url_table
        one_way = Buckets(url_table.spill, _ONE_WAY)

        def unreturned(number: int) -> pl.DataFrame:
            up = pl.col("up")
            pairs = self._pairs.get(number).filter((up.min() == up.max()).over("key"))
            # One page under two codes, such as en and x-default, is one fault.
            pairs = pairs.filter(pl.struct("key", "row").is_first_distinct())
            return pairs.select("row", "link", key="target")

        for found in ordered_map(unreturned, numbers(self._pairs)):
            one_way.add(found)

        def looked_up(number: int) -> pl.DataFrame:
            listed = pl.col("key").is_in(url_table.keys.get(number)["key"].implode())
            return one_way.get(number).select("row", "link", listed=listed)

        links = url_table.spill.concat(looked_up, numbers(one_way, url_table.keys))
        links = links.sort("row", "link")
        for run in url_table.runs(links["row"]):
            entries = url_table.entries_of(links["row"], run)
            yield from self._describe(run[0], entries, links.slice(*run[1:]), sorted(origins))

    def _describe(
        self, number: int, entries: pl.DataFrame, links: pl.DataFrame, origins: Sequence[str]
    ) -> list[Breach]:
        target = self._url_table.spill.get(self._targets[number])["target"].gather(links["link"])
        value = pl.col("value") + " → " + pl.lit(target)
        entries = entries.with_columns(value=value, target=target)
        here = target.str.extract("^https?://[^/]*", 0).is_in(origins)
        self.unknown += int((~links["listed"] & ~here).sum())
        return [
            as_breach(HREFLANG_NO_RETURN, entries.filter(links["listed"])),
            as_breach(HREFLANG_UNLISTED, entries.filter(~links["listed"] & here)),
        ]
