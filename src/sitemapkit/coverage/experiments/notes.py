"""Dated notes, for a fix that went to every page. They show before and after, never a cause."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sitemapkit.coverage.store import Store

if TYPE_CHECKING:  # the results of `coverage` import this module
    from sitemapkit.coverage.evidence.base import Context
    from sitemapkit.coverage.results import Point, SectionCoverage

KIND = "note"


@dataclass(frozen=True)
class BeforeAfter:
    """The last figures up to a note's date, and the latest. `section` is None for the total."""

    section: str | None
    before: "Point"
    after: "Point"


@dataclass(frozen=True)
class DatedNote:
    """What was done on a date, to one `section` or, with None, to the whole site.

    `comparisons` has the total first, and leaves out what was not measured on both sides of the
    date. Anything else that happened meanwhile is in them too, so they do not show a cause.
    """

    date: datetime.date
    text: str
    site: str
    section: str | None = None
    comparisons: tuple[BeforeAfter, ...] = ()


def site_notes(
    context: "Context", sections: Sequence["SectionCoverage"], total: "SectionCoverage"
) -> tuple[DatedNote, ...]:
    """Return the notes of a tree's site in order of date, each with its before and after."""
    trends = [(None, total.trend), *((each.name, each.trend) for each in sections)]
    found = []
    for note in _saved(context.store):
        if context.survey.is_in(note.site):
            compared = tuple(_comparisons(note, trends))
            found.append(DatedNote(note.date, note.text, note.site, note.section, compared))
    return tuple(sorted(found, key=lambda note: note.date))


def _saved(store: Store) -> Iterator[DatedNote]:
    for site, _, _, value in store.records(KIND):
        day = datetime.date.fromisoformat(value["date"])
        yield DatedNote(day, value["text"], site, value["section"])


def _comparisons(
    note: DatedNote, trends: Sequence[tuple[str | None, Sequence["Point"]]]
) -> Iterator[BeforeAfter]:
    for name, trend in trends:
        earlier = [point for point in trend if point.date <= note.date]
        if note.section in (None, name) and earlier and trend[-1].date > note.date:
            yield BeforeAfter(name, earlier[-1], trend[-1])
