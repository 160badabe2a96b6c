"""An entry's date, changefreq and priority."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

import polars as pl

from sitemapkit.check.checked_batch import CheckedBatch
from sitemapkit.core import protocol
from sitemapkit.core.examples import page
from sitemapkit.core.findings import Group, Rule
from sitemapkit.core.table import patch
from sitemapkit.rules import dates, fields
from sitemapkit.rules.stamped_dates import DateRange


def _with(tag: str, value: str) -> str:
    return page("tea", f"<{tag}>{value}</{tag}>")


def article(path: str, day: str) -> str:
    """Return an example of a news entry."""
    return page(
        path,
        "<news:news><news:publication><news:name>Tea Times</news:name><news:language>en"
        f"</news:language></news:publication><news:publication_date>{day}"
        "</news:publication_date><news:title>Harvest</news:title></news:news>",
    )


_DATED = _with("lastmod", "2026-03-09T17:30:00+03:00")

LASTMOD_NO_ZONE = Rule(
    "lastmod_no_zone",
    "error",
    "The lastmod has a time but no time zone",
    "Add the offset or Z, or give the day alone. The schema lets it pass; Google does not.",
    group=Group.VALUES,
    bad=_with("lastmod", "2026-03-09T17:30:00"),
    good=_DATED,
)
LASTMOD_NOT_W3C = Rule(
    "lastmod_not_w3c",
    "error",
    "The lastmod is not in W3C form",
    "Write it as 2026-03-09 or 2026-03-09T17:30:00+03:00: two digits each, a T, and a colon in "
    "the offset.",
    group=Group.VALUES,
    bad=_with("lastmod", "2026-3-9"),
    good=_with("lastmod", "2026-03-09"),
)
LASTMOD_PARTIAL = Rule(
    "lastmod_partial",
    "warning",
    "The lastmod lacks its day or its seconds",
    "W3C allows that, but the sitemap schema does not. Give a whole day, or a time with seconds.",
    group=Group.VALUES,
    bad=_with("lastmod", "2026-03-09T17:30+03:00"),
    good=_DATED,
)
LASTMOD_FUTURE = Rule(
    "lastmod_future",
    "warning",
    "The lastmod is in the future",
    "Give the time of the last real change, and check the time zone. Google uses lastmod only "
    "while it proves accurate.",
    group=Group.VALUES,
    bad=_with("lastmod", "2226-03-09"),
    good=_DATED,
)
NEWS_DATE_FUTURE = Rule(
    "news_date_future",
    "warning",
    "An article's publication date is in the future",
    "Give the time at which it was first published, and check the time zone.",
    group=Group.VALUES,
    bad=article("tea", "2226-03-10"),
    good=article("tea", "2026-03-10"),
)
CHANGEFREQ_MISSPELT = Rule(
    "changefreq_misspelt",
    "error",
    "The changefreq is not in lower case",
    "The protocol's words are compared exactly. Write it in lower case.",
    group=Group.VALUES,
    bad=_with("changefreq", "Daily"),
    good=_with("changefreq", "daily"),
)
CHANGEFREQ_PADDED = Rule(
    "changefreq_padded",
    "advice",
    "The changefreq has spaces or line breaks around it",
    "A validator fails on them. Write the word alone.",
    group=Group.VALUES,
    bad=_with("changefreq", " daily "),
    good=_with("changefreq", "daily"),
)
PRIORITY_MISSPELT = Rule(
    "priority_misspelt",
    "error",
    "The priority is not a plain decimal",
    "Write it with a point and no exponent, whatever the server's locale: 0.8.",
    group=Group.VALUES,
    bad=_with("priority", "0,8"),
    good=_with("priority", "0.8"),
)

DAY_LENGTH = len("2000-01-01")
# A day starts this much earlier in the furthest zone than in UTC.
EARLIEST_ZONE = timedelta(hours=14)
CLOCK_SLACK = timedelta(hours=1)
_YEAR_OR_MONTH = r"^[1-9][0-9]{3}(?:-(?:0[1-9]|1[0-2]))?$"
_PRIORITY = r"^(?:\+?(?:0*1(?:\.0*)?|0+(?:\.[0-9]*)?|\.[0-9]+)|-0+(?:\.0*)?)$"


@dataclass(frozen=True)
class Dates:
    """What a batch's dates say about its file. `newest` is the latest valid one."""

    range: DateRange = field(default_factory=DateRange)
    newest: str | None = None

    def __add__(self, other: "Dates") -> "Dates":
        newest = max(filter(None, (self.newest, other.newest)), key=earliest, default=None)
        return Dates(self.range + other.range, newest)


def earliest(valid: str) -> datetime:
    """Return the first moment that a valid date can mean."""
    if len(valid) == DAY_LENGTH:
        return datetime.fromisoformat(f"{valid}T00:00Z") - EARLIEST_ZONE
    return datetime.fromisoformat(valid)


def check_dates(checked: CheckedBatch, now: datetime) -> list[Dates]:
    """Note the faulty dates, and sum up the rest for each file."""
    if "news" in checked.rows.columns:
        _check_news_dates(checked, now)
    if "lastmod" not in checked.rows.columns:
        return [Dates()] * len(checked.batch.files)
    given = checked.rows["lastmod"]
    valid = _valid_dates(checked, given)
    future = _is_future(valid, now)
    checked.flag(LASTMOD_FUTURE, "lastmod", future)
    valid = patch(valid, future, lambda late: late.clear(len(late)))
    sums = (pl.count("given"), pl.min("given").alias("first"), pl.max("given").alias("last"))
    summary = checked.by_file(*sums, pl.max("valid"), given=given, valid=valid)
    newest = _newest(valid, checked.batch.owners, summary["valid"])
    return [
        Dates(DateRange(count, first, last), newest.get(owner)) if count else Dates()
        for owner, (count, first, last, _) in enumerate(summary.iter_rows())
    ]


def check_changefreq_and_priority(checked: CheckedBatch) -> None:
    """Note each faulty changefreq and priority."""
    rows = checked.rows
    if "changefreq" in rows.columns:
        odd = ~rows["changefreq"].is_in(protocol.CHANGEFREQS)
        lost = patch(rows["changefreq"], odd, fields.repair_changefreq).is_null()
        checked.flag(fields.CHANGEFREQ_INVALID, "changefreq", odd & lost)
        checked.flag(CHANGEFREQ_MISSPELT, "changefreq", odd & ~lost)
        if elements := checked.batch.elements:
            name = f"{checked.file.document.prefix}changefreq"
            texts = elements.texts_of(name)
            if not texts.is_in(protocol.CHANGEFREQS).all():
                text = pl.col("text")
                padded = elements.children(name).filter(text.str.contains(r"^\s+\w|\w\s+$"))
                checked.flag_elements(CHANGEFREQ_PADDED, padded, text)
    if "priority" in rows.columns:
        odd = ~rows["priority"].str.contains(_PRIORITY)
        lost = patch(rows["priority"], odd, fields.repair_priority).is_null()
        checked.flag(fields.PRIORITY_INVALID, "priority", odd & lost)
        checked.flag(PRIORITY_MISSPELT, "priority", odd & ~lost)


def _valid_dates(checked: CheckedBatch, given: pl.Series) -> pl.Series:
    odd = ~given.str.contains(dates.VALID).fill_null(True)
    if not odd.any():
        return given
    no_zone = odd & given.str.contains(dates.VALID.replace("(?:Z|", "(?:|Z|"))
    checked.flag(LASTMOD_NO_ZONE, "lastmod", no_zone)
    valid = patch(given, no_zone, lambda local: local.str.head(DAY_LENGTH))
    odd &= ~no_zone
    if odd.any():
        valid = patch(valid, odd, dates.repair)
        partial = given.str.contains(_YEAR_OR_MONTH) | (
            valid.is_not_null()
            & given.str.contains(r"^\d{4}-\d\d-\d\dT\d\d:\d\d(?:Z|[+-]\d\d:\d\d)$")
        )
        checked.flag(LASTMOD_PARTIAL, "lastmod", odd & partial)
        checked.flag(fields.LASTMOD_INVALID, "lastmod", odd & ~partial & valid.is_null())
        checked.flag(LASTMOD_NOT_W3C, "lastmod", odd & ~partial & valid.is_not_null())
    return valid


def _is_future(valid: pl.Series, now: datetime) -> pl.Series:
    """Dates sort as text to within a day, so only those around today are parsed."""
    near, far = (str(now.date() + timedelta(days)) for days in (-1, 3))
    future = (valid >= near).fill_null(False)
    if future.any():
        unsure = future & (valid < far)
        moments = _moments(valid.filter(unsure))
        future.scatter(unsure.arg_true(), moments > now + CLOCK_SLACK)
    return future


def _check_news_dates(checked: CheckedBatch, now: datetime) -> None:
    given = checked.rows["news"].struct["publication_date"].alias("value")
    found = given.to_frame().with_row_index("entry")
    checked.flag_items(NEWS_DATE_FUTURE, found.filter(_is_future(dates.repair(given), now)))


def _newest(valid: pl.Series, owners: pl.Series, last: pl.Series) -> dict[int, str]:
    """Return each file's newest date. `last` has the one that sorts last as text."""
    since = (last.str.head(DAY_LENGTH).str.to_date("%F") - timedelta(2)).cast(pl.String)
    near = valid >= (since if len(since) == 1 else since.gather(owners))
    candidates = (
        pl.DataFrame({"owner": owners, "date": valid}).filter(near).unique(maintain_order=True)
    )
    best = pl.col("date").get(pl.col("moment").arg_max())
    return dict(
        candidates.with_columns(moment=_moments(candidates["date"]))
        .group_by("owner")
        .agg(best)
        .rows()
    )


def _moments(valid: pl.Series) -> pl.Series:
    """Do for a column what `earliest` does."""
    text = pl.first()
    early = pl.when(text.str.len_bytes() == DAY_LENGTH).then(EARLIEST_ZONE).otherwise(timedelta())
    return valid.to_frame().select(dates.instant(text) - early).to_series()
