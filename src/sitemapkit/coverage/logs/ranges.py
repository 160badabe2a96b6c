"""The addresses that search engines publish for their crawlers. Anyone can copy a user agent."""

import bisect
import contextlib
import ipaddress
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from sitemapkit.core.addresses import Address, is_live
from sitemapkit.core.errors import SourceError
from sitemapkit.core.fetching import Fetching
from sitemapkit.coverage.logs.crawlers import CRAWLERS
from sitemapkit.tables.streams import open_bytes
from sitemapkit.web.errors import FetchError
from sitemapkit.web.session import Session

MAX_BYTES = 4 << 20
# Finds the ranges in JSON and in a plain list alike.
_RANGE = r"(?i)(?<![\w.:-])(?:(?:\d{1,3}\.){3}\d{1,3}|[0-9a-f]{1,4}:[0-9a-f:]+)(?:/\d+)?"
_NAMES = {
    "google": "googlebot|common-crawlers",
    "yandex": "yandex",
    "bing": "bingbot",
    "openai": "gptbot|searchbot",
    "anthropic": "claude",
    "perplexity": "perplexity",
}
_MANY_HITS = 100
_IPV4_IN_IPV6 = 0xFFFF << 32


@dataclass(frozen=True)
class Ranges:
    """One list, as sorted first and last addresses. `crawler` is None if its name does not tell."""

    crawler: str | None
    firsts: Sequence[int]
    lasts: Sequence[int]

    def holds(self, addresses: pl.Series) -> pl.Series:
        """Tell which addresses are in the list. Text that is no address gives null."""
        # A crawler has few addresses, so each is parsed once.
        known = {text: self._holds(text) for text in addresses.drop_nulls().unique()}
        return addresses.replace_strict(known, default=None, return_dtype=pl.Boolean)

    def _holds(self, text: str) -> bool | None:
        try:
            number = _number(ipaddress.ip_address(re.sub(r"^([\d.]+):\d+$", r"\1", text)))
        except ValueError:
            return None
        place = bisect.bisect_right(self.firsts, number) - 1
        return place >= 0 and number <= self.lasts[place]


def read_ranges(place: Address, fetching: Fetching | None = None) -> Ranges:
    """Read a file or URL: JSON as Google publishes it, or a range on each line.

    `yandex=FILE` says whose list it is. Otherwise its name may, as `bingbot.json` does.
    """
    place = os.fspath(place)
    named, _, rest = place.partition("=")
    crawler = None
    if named in CRAWLERS and rest:
        crawler, place = named, rest
    name = place if is_live(place) else re.split(r"[/\\]", place)[-1]
    crawler = crawler or next((c for c in CRAWLERS if re.search(_NAMES[c], name.lower())), None)
    source = "The URL in --bot-ranges" if is_live(place) else place
    text = _content(place, source, fetching).decode(errors="replace")
    text = re.sub("(?m)#.*|\u200b", "", text).replace("\\/", "/")  # Bing's has held U+200B
    spans = sorted(_spans(re.findall(_RANGE, text)))
    if not spans:
        raise SourceError(
            f"{source} holds no address range. Give the search engine's JSON list, or a file "
            "with a range such as 66.249.64.0/27 on each line."
        )
    lasts = pl.Series([last for _, last in spans], dtype=pl.UInt128).cum_max()  # ranges may nest
    return Ranges(crawler, [first for first, _ in spans], lasts.to_list())


def verified(hits: pl.DataFrame, lists: Sequence[Ranges]) -> pl.Expr:
    """Tell which hits come from their crawler's addresses, given a column `in_N` for each list.

    A crawler that no list is about gives null: Google's list says nothing of Yandex. A list with
    no name is about the crawlers that are seen in it, or else Googlebot.
    """
    tests = []
    for number, ranges in enumerate(lists):
        inside = pl.col(f"in_{number}")
        seen = hits.filter(inside)["crawler"].unique().to_list()
        about = [ranges.crawler] if ranges.crawler else seen or ["google"]
        tests.append(pl.when(pl.col("crawler").is_in(about)).then(inside))
    return pl.max_horizontal(tests) if tests else pl.lit(None, pl.Boolean)


def require_some_genuine(impostors: int, has_genuine: bool) -> None:
    """Raise if many hits were checked and all failed, or every URL would seem never visited."""
    if impostors >= _MANY_HITS and not has_genuine:
        raise SourceError(
            f"None of the crawlers' {impostors:,} requests comes from the addresses in "
            "--bot-ranges. Check that it is their list. If the server is behind a proxy or a CDN, "
            "the log holds the proxy's address: have it log the client's, or leave out "
            "--bot-ranges."
        )


def _content(place: str, source: str, fetching: Fetching | None) -> bytes:
    if is_live(place):
        with contextlib.closing(Session(place, fetching or Fetching())) as session:
            try:
                data = session.download(session.start.href, MAX_BYTES + 1).start(MAX_BYTES + 1)
            except FetchError as error:
                raise SourceError(
                    f"{source} cannot be read: {error}. Save the list, and pass that file."
                ) from error
    else:
        with open_bytes(place) as stream:
            data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise SourceError(f"{source} holds over {MAX_BYTES >> 20} MiB, as no list of ranges does.")
    return data


def _spans(texts: Iterable[str]) -> Iterable[tuple[int, int]]:
    for text in texts:
        try:
            network = ipaddress.ip_network(text, strict=False)
        except ValueError:  # a time of day looks much like an IPv6 address
            continue
        yield _number(network.network_address), _number(network.broadcast_address)


def _number(address: ipaddress.IPv4Address | ipaddress.IPv6Address) -> int:
    return int(address) + (_IPV4_IN_IPV6 if address.version == 4 else 0)
