"""Fixes the items of extensions, where that cannot change what is meant, and drops the rest."""

from collections.abc import Callable
from datetime import datetime
from functools import partial

import polars as pl

from sitemapkit.core import protocol, urltext
from sitemapkit.core.faults import Breach, breaches
from sitemapkit.core.table import VIDEO, patch
from sitemapkit.rules import dates, news, video
from sitemapkit.rules.extensions import rules_of
from sitemapkit.rules.items import first_copies, items_of, once_each, verdicts

_FORBIDDEN_IN_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
_FLAGS = dict.fromkeys(("true", "t", "1", "да"), "yes")
_FLAGS |= dict.fromkeys(("false", "f", "0", "нет"), "no")
_INCOMPLETE = (video.VIDEO_INCOMPLETE, news.NEWS_INCOMPLETE)  # a blank part is a missing one
_OFTEN_SHARED = ("images", "alternates")  # translations repeat them
_THOUSANDS = r"^[1-9][0-9]{0,2}(?:[,\s][0-9]{3})+$"
_CLOCK = "^(?:([0-9]{1,2}):)?([0-9]{1,3}):([0-5][0-9])$"
_ISO_DURATION = "^PT(?:([0-9]{1,2})H)?(?:([0-9]{1,4})M)?(?:([0-9]{1,6})S)?$"


class ItemScreen:
    """Turns an extension column into the items that may be published."""

    def __init__(
        self, resolve: Callable[[pl.Series], pl.Series], timezone: str | None, now: datetime
    ) -> None:
        self._resolve, self._timezone, self._now = resolve, timezone, now

    def __call__(
        self, entries: pl.DataFrame, column: str, source: str
    ) -> tuple[pl.DataFrame, list[Breach]]:
        """Return the items as `items_of` does, and what was wrong. Alternates get a `key`.

        `entries` has each `loc` repaired, and as it was `given`. Entries with the same images, or
        the same alternates, are screened once, and their items have the same `list` number.
        """
        if column not in _OFTEN_SHARED:
            return self._screen(items_of(entries, column), entries, column, source)
        is_first, picks = first_copies(entries[column])
        given = items_of(entries["loc", column].filter(is_first), column)
        return self._screen(given, entries, column, source, picks)

    def _screen(
        self,
        given: pl.DataFrame,
        entries: pl.DataFrame,
        column: str,
        source: str,
        picks: pl.Series | None = None,
    ) -> tuple[pl.DataFrame, list[Breach]]:
        repairs = {"images": self._images, "videos": self._videos, "news": self._news}
        repair = repairs.get(column, partial(self._alternates, entries=entries))
        items = given.with_columns(repair(given))
        rules, found = rules_of(column), []
        faulty = pl.repeat(False, items.height, eager=True)
        for rule, broken in zip(rules, verdicts(items, rules, self._now), strict=True):
            if not broken.any():
                continue
            # A value that could not be fixed is quoted as it came.
            quoted = items if rule in _INCOMPLETE else given
            value = pl.col("value").fill_null(items.select(rule.value).to_series())
            rows = quoted.select("entry", value=rule.value).with_columns(value).filter(broken)
            rows = _for_each_entry(rows, picks)
            found += breaches(
                rule, source, rows.with_columns(entries["line"][rows["entry"]]), "value"
            )
            if rule.fix is None:
                faulty |= broken
            else:
                name = rule.fix.meta.output_name()
                items = items.with_columns(pl.when(broken).then(rule.fix).otherwise(name))
        return _for_each_entry(items.filter(~faulty).drop("loc"), picks), found

    def _images(self, items: pl.DataFrame) -> list[pl.Series]:
        return [self._urls(items["image"])]

    def _alternates(self, items: pl.DataFrame, entries: pl.DataFrame) -> list[pl.Series]:
        # Most links lead to pages of the same batch, and encoding is the costly step.
        given, hashes = items["href"], entries["given"].hash()
        order = hashes.arg_sort()
        places = hashes.gather(order).search_sorted(given.hash()).clip(0, max(len(order) - 1, 0))
        pages = order.gather(places)
        other = entries["given"].gather(pages).ne_missing(given)
        urls = patch(
            entries["loc"].gather(pages),
            other,
            lambda _: once_each(given.filter(other), self._urls),
        )
        escaped = given.str.contains("%", literal=True)
        keys = patch(urls, escaped, urltext.identity).hash().alias("key")
        return [codes(items["hreflang"]), urls.alias("href"), keys]

    def _videos(self, items: pl.DataFrame) -> list[pl.Series]:
        names = [field.name for field in VIDEO.fields if field.name != "tags"]
        given = items.select(_text(pl.col(names)))
        word = pl.col("restriction", "platform").str.replace_all(r"[\s,;]+", " ")
        # A count of 1.000 may be one or a thousand, so it is left for the rules to refuse.
        whole = (_whole("duration", "0+"), _whole("view_count", "(?:00?|0{4,})"))
        fixed = given.with_columns(word, *whole).with_columns(
            pl.col("restriction").str.to_uppercase(),
            pl.col(
                "platform", "restriction_relationship", "platform_relationship"
            ).str.to_lowercase(),
            pl.col(video.FLAGS).str.to_lowercase().replace(_FLAGS),
            pl.col("rating").str.replace(",", ".", literal=True),
            pl.coalesce(_seconds(_CLOCK), _seconds(_ISO_DURATION), "duration").alias("duration"),
            items["tags"].list.eval(_text(pl.element())).list.drop_nulls(),
            *(self._media_urls(given[name]) for name in video.URLS),
            *(self._dates(given[name]) for name in video.DATES),
        )
        return fixed.get_columns()

    def _news(self, items: pl.DataFrame) -> list[pl.Series]:
        given = items.select(_text(pl.exclude("entry", "loc")))
        language = pl.col("publication_language").str.to_lowercase().str.replace("_", "-")
        language = language.replace({"zh-hans": "zh-cn", "zh-hant": "zh-tw"})
        bare = language.str.replace("^([a-z]{2,3})-[a-z]{2}$", "$1")
        return given.with_columns(
            pl.when(bare == "zh").then(language).otherwise(bare),
            self._dates(given["publication_date"]),
        ).get_columns()

    def _dates(self, given: pl.Series) -> pl.Series:
        return dates.repair(given, self._timezone).fill_null(given)

    def _urls(self, given: pl.Series) -> pl.Series:
        """What is no URL becomes empty text, which every rule refuses."""
        urls = self._resolve(given).fill_null("").zip_with(given.is_not_null(), given)
        unfit = urls.str.len_bytes() > protocol.MAX_LOC_LENGTH
        return patch(urls, unfit | given.str.contains("#[/!]"), _emptied)

    def _media_urls(self, given: pl.Series) -> pl.Series:
        """Unlike a page's, these may be on FTP, and a player may need its fragment."""
        parts = given.str.splitn("#", 2).struct.unnest()
        address, fragment = parts.get_columns()
        is_ftp = address.str.starts_with("ftp://")
        urls = self._urls(patch(address, is_ftp, lambda ftp: "http" + ftp.str.slice(len("ftp"))))
        urls = patch(urls, is_ftp, lambda web: web.str.replace("^http", "ftp"))
        return (urls + ("#" + urltext.encode(fragment)).fill_null("")).alias(given.name)


def _for_each_entry(items: pl.DataFrame, picks: pl.Series | None) -> pl.DataFrame:
    """Give each entry the items of the list that it `picks`. So far `entry` numbers the lists."""
    if picks is None:
        return items
    lists = pl.int_range(len(picks) + 1, dtype=pl.UInt32, eager=True)
    starts = items["entry"].search_sorted(lists, "left")
    ranges = pl.select(index=pl.int_ranges(starts[picks], starts[picks + 1], dtype=pl.UInt32))
    rows = ranges.with_row_index("entry").explode("index").drop_nulls()
    return items[rows["index"]].with_columns(rows["entry"], list="entry")


def codes(given: pl.Series) -> pl.Series:
    """Spell locales such as en_GB as hreflang does."""
    return patch(
        given,
        given.str.contains(r"[_\s]"),
        lambda odd: odd.str.strip_chars().str.replace_all("_", "-", literal=True),
    )


def _emptied(texts: pl.Series) -> pl.Series:
    return texts.str.head(0)


def _text(given: pl.Expr) -> pl.Expr:
    return given.str.replace_all(_FORBIDDEN_IN_XML, "").str.strip_chars().replace("", None)


def _whole(name: str, zeros: str) -> pl.Expr:
    given = pl.col(name)
    digits = given.str.replace_all("[^0-9]", "")
    plain = given.str.replace(f"[.,]{zeros}$", "")
    return pl.when(given.str.contains(_THOUSANDS)).then(digits).otherwise(plain)


def _seconds(form: str) -> pl.Expr:
    given = pl.col("duration")
    hours, minutes, seconds = (given.str.extract(form, n).cast(int).fill_null(0) for n in (1, 2, 3))
    total = (hours * 60 + minutes) * 60 + seconds
    return pl.when(given.str.contains(form)).then(total.cast(pl.String))
