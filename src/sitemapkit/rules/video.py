"""Rules about videos. Sources: Google Search Central, video-sitemaps, and its schema."""

from collections.abc import Mapping

import polars as pl

from sitemapkit.rules import dates
from sitemapkit.rules.iso_codes import REGIONS
from sitemapkit.rules.items import EXAMPLE_LOC, ItemRule, is_url, missing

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


VIDEO_INCOMPLETE = ItemRule(
    "video_incomplete",
    "error",
    "A video lacks a required part",
    "Give its thumbnail_loc, title and description.",
    column="videos",
    test=lambda _: pl.any_horizontal(pl.col(_REQUIRED).is_null()),
    value=pl.format("no {}: {}", missing(_REQUIRED), "loc"),
    bad=_video(description=None),
    good=_video(),
)
VIDEO_WITHOUT_LOCATION = ItemRule(
    "video_without_location",
    "error",
    "A video has neither a content_loc nor a player_loc",
    "Give the address of the media file, or of a player for it.",
    column="videos",
    test=lambda _: pl.col("content_loc").is_null() & pl.col("player_loc").is_null(),
    value=pl.col("loc"),
    bad=_video(content_loc=None),
    good=_video(content_loc=None, player_loc="https://player.example.net/7"),
)
VIDEO_NOT_URL = ItemRule(
    "video_not_url",
    "error",
    "An address in a video is not a full URL",
    "Give a URL that starts with https://, http:// or ftp://. Streaming protocols are not read.",
    column="videos",
    test=lambda _: _any(_BAD_URLS),
    value=_first(_BAD_URLS),
    bad=_video(content_loc="rtmp://example.com/tea"),
    good=_video(content_loc="ftp://example.com/tea.mp4"),
)
VIDEO_SAME_AS_PAGE = ItemRule(
    "video_same_as_page",
    "error",
    "A video's location is the page itself",
    "content_loc is the media file and player_loc the embedded player; neither is the page.",
    column="videos",
    test=lambda _: _any(_SAME_AS_PAGE),
    value=_first(_SAME_AS_PAGE),
    bad=_video(player_loc=EXAMPLE_LOC),
    good=_video(player_loc=f"{EXAMPLE_LOC}/player"),
)
VIDEO_TITLE_TOO_LONG = ItemRule(
    "video_title_too_long",
    "warning",
    f"A video's title is over the schema's {MAX_TITLE} characters",
    "Shorten it, or let `build` cut it.",
    column="videos",
    test=lambda _: pl.col("title").str.len_chars() > MAX_TITLE,
    value=pl.col("title"),
    fix=pl.col("title").str.head(MAX_TITLE - 1) + "…",
    bad=_video(title="я" * (MAX_TITLE + 1)),
    good=_video(title="я" * MAX_TITLE),
)
VIDEO_TEXT_TOO_LONG = ItemRule(
    "video_text_too_long",
    "error",
    "A video's description or uploader is too long",
    f"A description holds {MAX_DESCRIPTION:,} characters, an uploader {MAX_UPLOADER}.",
    column="videos",
    test=lambda _: _any(_TOO_LONG),
    value=_first(_TOO_LONG),
    bad=_video(description="я" * (MAX_DESCRIPTION + 1)),
    good=_video(description="я" * MAX_DESCRIPTION),
)
VIDEO_NUMBER_INVALID = ItemRule(
    "video_number_invalid",
    "error",
    "A number in a video is out of range",
    f"A duration is 1 to {MAX_SECONDS:,} whole seconds, a rating 0.0 to 5.0, a view_count a count.",
    column="videos",
    test=lambda _: _any(_BAD_NUMBERS),
    value=_first(_BAD_NUMBERS),
    bad=_video(duration=str(MAX_SECONDS + 1)),
    good=_video(duration=str(MAX_SECONDS), rating="5.0", view_count="0"),
)
VIDEO_DATE_INVALID = ItemRule(
    "video_date_invalid",
    "error",
    "A date in a video is not a W3C date",
    "Write it as 2026-03-09 or 2026-03-09T17:30:00+03:00.",
    column="videos",
    test=lambda _: _any(_BAD_DATES),
    value=_first(_BAD_DATES),
    bad=_video(publication_date="2026-02-30"),
    good=_video(publication_date="2026-02-28"),
)
VIDEO_FLAG_INVALID = ItemRule(
    "video_flag_invalid",
    "error",
    "A video's family_friendly, requires_subscription or live is neither yes nor no",
    "Write yes or no, or leave it out.",
    column="videos",
    test=lambda _: _any(_BAD_FLAGS),
    value=_first(_BAD_FLAGS),
    bad=_video(live="soon"),
    good=_video(live="no"),
)
VIDEO_RESTRICTION_INVALID = ItemRule(
    "video_restriction_invalid",
    "error",
    "A video's restriction or platform is faulty, or has no relationship",
    "List upper-case ISO 3166 countries, or any of web, mobile and tv, with spaces between them, "
    "and give the relationship allow or deny.",
    column="videos",
    test=lambda _: _any(_BAD_LISTS),
    value=_first(_BAD_LISTS),
    bad=_video(restriction="RU KZ"),
    good=_video(restriction="RU KZ", restriction_relationship="allow"),
)
VIDEO_TOO_MANY_TAGS = ItemRule(
    "video_too_many_tags",
    "error",
    f"A video has more than {MAX_TAGS} tags",
    f"Put the important ones first: `build` keeps the first {MAX_TAGS}.",
    column="videos",
    test=lambda _: pl.col("tags").list.len() > MAX_TAGS,
    value=pl.col("loc"),
    fix=pl.col("tags").list.head(MAX_TAGS),
    bad=_video(tags=["tea"] * (MAX_TAGS + 1)),
    good=_video(tags=["tea"] * MAX_TAGS),
)
