"""Rules about videos. Sources: Google Search Central, video-sitemaps, and its schema."""

from collections.abc import Mapping
from datetime import datetime

import polars as pl

from sitemapkit.rules import dates
from sitemapkit.rules.iso_codes import REGIONS
from sitemapkit.rules.items import EXAMPLE_LOC, is_url, item_rule, missing

MAX_TITLE = 100
MAX_DESCRIPTION = 2_048
MAX_UPLOADER = 255
MAX_TAGS = 32
MAX_SECONDS = 28_800

URLS = ("thumbnail_loc", "content_loc", "player_loc", "uploader_info")
DATES = ("expiration_date", "publication_date")
FLAGS = ("family_friendly", "requires_subscription", "live")

_REQUIRED = ("thumbnail_loc", "title", "description")
_GOOD: dict[str, object] = {
    "thumbnail_loc": "https://example.com/tea.jpg",
    "title": "Brewing sencha",
    "description": "Two minutes at 70 degrees.",
    "content_loc": "https://example.com/tea.mp4",
}


def _video(**fields: object) -> list[dict[str, object]]:
    return [_GOOD | fields]


def _any(faults: Mapping[str, pl.Expr]) -> pl.Expr:
    return pl.any_horizontal(fault.fill_null(False) for fault in faults.values())


def _first(faults: Mapping[str, pl.Expr]) -> pl.Expr:
    """Quote the first field that is at fault."""
    return pl.coalesce(
        pl.when(fault).then(f"{name}: " + pl.col(name)) for name, fault in faults.items()
    )


def _outside(name: str, form: str, low: float, high: float) -> pl.Expr:
    number = pl.col(name).cast(pl.Float64, strict=False)
    return ~(pl.col(name).str.contains(form) & number.is_between(low, high))


def _bad_list(name: str, word: str, space: str) -> pl.Expr:
    listed = pl.col(name).str.contains(f"^(?:{word})(?:{space}(?:{word}))*$")
    related = pl.col(f"{name}_relationship").is_in(("allow", "deny")).fill_null(False)
    return pl.col(name).is_not_null() & ~(listed & related)


_BAD_URLS = {name: ~is_url(pl.col(name), "https?|ftp") for name in URLS}
_SAME_AS_PAGE = {name: pl.col(name) == pl.col("loc") for name in ("content_loc", "player_loc")}
_TOO_LONG = {
    "description": pl.col("description").str.len_chars() > MAX_DESCRIPTION,
    "uploader": pl.col("uploader").str.len_chars() > MAX_UPLOADER,
}
_BAD_NUMBERS = {
    "duration": _outside("duration", "^[0-9]+$", 1, MAX_SECONDS),
    "rating": _outside("rating", r"^(?:[0-9]{1,3}(?:\.[0-9]{0,15})?|\.[0-9]{1,15})$", 0, 5),
    "view_count": ~pl.col("view_count").str.contains("^[0-9]{1,18}$"),
}
_BAD_DATES = {name: ~pl.col(name).str.contains(dates.VALID) for name in DATES}
_BAD_FLAGS = {name: ~pl.col(name).str.contains("^(?:yes|Yes|YES|no|No|NO)$") for name in FLAGS}
_BAD_LISTS = {
    "restriction": _bad_list("restriction", "|".join(REGIONS), " +"),
    "platform": _bad_list("platform", "web|mobile|tv", " "),
}


@item_rule(
    "videos",
    "A video lacks a required part",
    "Give its thumbnail_loc, title and description.",
    value=pl.format("no {}: {}", missing(_REQUIRED), "loc"),
    bad=_video(description=None),
    good=_video(),
)
def video_incomplete(now: datetime) -> pl.Expr:
    return pl.any_horizontal(pl.col(_REQUIRED).is_null())


@item_rule(
    "videos",
    "A video has neither a content_loc nor a player_loc",
    "Give the address of the media file, or of a player for it.",
    value="loc",
    bad=_video(content_loc=None),
    good=_video(content_loc=None, player_loc="https://player.example.net/7"),
)
def video_without_location(now: datetime) -> pl.Expr:
    return pl.col("content_loc").is_null() & pl.col("player_loc").is_null()


@item_rule(
    "videos",
    "An address in a video is not a full URL",
    "Give a URL that starts with https://, http:// or ftp://. Streaming protocols are not read.",
    value=_first(_BAD_URLS),
    bad=_video(content_loc="rtmp://example.com/tea"),
    good=_video(content_loc="ftp://example.com/tea.mp4"),
)
def video_not_url(now: datetime) -> pl.Expr:
    return _any(_BAD_URLS)


@item_rule(
    "videos",
    "A video's location is the page itself",
    "content_loc is the media file and player_loc the embedded player; neither is the page.",
    value=_first(_SAME_AS_PAGE),
    bad=_video(player_loc=EXAMPLE_LOC),
    good=_video(player_loc=f"{EXAMPLE_LOC}/player"),
)
def video_same_as_page(now: datetime) -> pl.Expr:
    return _any(_SAME_AS_PAGE)


@item_rule(
    "videos",
    f"A video's title is over the schema's {MAX_TITLE} characters",
    "Shorten it, or let `build` cut it.",
    severity="warning",
    value="title",
    fix=pl.col("title").str.head(MAX_TITLE - 1) + "…",
    bad=_video(title="я" * (MAX_TITLE + 1)),
    good=_video(title="я" * MAX_TITLE),
)
def video_title_too_long(now: datetime) -> pl.Expr:
    return pl.col("title").str.len_chars() > MAX_TITLE


@item_rule(
    "videos",
    "A video's description or uploader is too long",
    f"A description holds {MAX_DESCRIPTION:,} characters, an uploader {MAX_UPLOADER}.",
    value=_first(_TOO_LONG),
    bad=_video(description="я" * (MAX_DESCRIPTION + 1)),
    good=_video(description="я" * MAX_DESCRIPTION),
)
def video_text_too_long(now: datetime) -> pl.Expr:
    return _any(_TOO_LONG)


@item_rule(
    "videos",
    "A number in a video is out of range",
    f"A duration is 1 to {MAX_SECONDS:,} whole seconds, a rating 0.0 to 5.0, a view_count a count.",
    value=_first(_BAD_NUMBERS),
    bad=_video(duration=str(MAX_SECONDS + 1)),
    good=_video(duration=str(MAX_SECONDS), rating="5.0", view_count="0"),
)
def video_number_invalid(now: datetime) -> pl.Expr:
    return _any(_BAD_NUMBERS)


@item_rule(
    "videos",
    "A date in a video is not a W3C date",
    "Write it as 2026-03-09 or 2026-03-09T17:30:00+03:00.",
    value=_first(_BAD_DATES),
    bad=_video(publication_date="2026-02-30"),
    good=_video(publication_date="2026-02-28"),
)
def video_date_invalid(now: datetime) -> pl.Expr:
    return _any(_BAD_DATES)


@item_rule(
    "videos",
    "A video's family_friendly, requires_subscription or live is neither yes nor no",
    "Write yes or no, or leave it out.",
    value=_first(_BAD_FLAGS),
    bad=_video(live="soon"),
    good=_video(live="no"),
)
def video_flag_invalid(now: datetime) -> pl.Expr:
    return _any(_BAD_FLAGS)


@item_rule(
    "videos",
    "A video's restriction or platform is faulty, or has no relationship",
    "List upper-case ISO 3166 countries, or any of web, mobile and tv, with spaces between them, "
    "and give the relationship allow or deny.",
    value=_first(_BAD_LISTS),
    bad=_video(restriction="RU KZ"),
    good=_video(restriction="RU KZ", restriction_relationship="allow"),
)
def video_restriction_invalid(now: datetime) -> pl.Expr:
    return _any(_BAD_LISTS)


@item_rule(
    "videos",
    f"A video has more than {MAX_TAGS} tags",
    f"Put the important ones first: `build` keeps the first {MAX_TAGS}.",
    value="loc",
    fix=pl.col("tags").list.head(MAX_TAGS),
    bad=_video(tags=["tea"] * (MAX_TAGS + 1)),
    good=_video(tags=["tea"] * MAX_TAGS),
)
def video_too_many_tags(now: datetime) -> pl.Expr:
    return pl.col("tags").list.len() > MAX_TAGS
