"""Dated notes, for a fix that went to every page. They show before and after, never a cause."""

import contextlib
import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sitemapkit.core.errors import ConfigError, SourceError
from sitemapkit.coverage import site_names
from sitemapkit.coverage.store import Store

if TYPE_CHECKING:  # the results of `coverage` import this module
    from sitemapkit.coverage.evidence.base import Context
    from sitemapkit.coverage.results import Point, SectionCoverage

KIND = "note"
NO_SITE = ""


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
    `site` is empty for a note in a store that has no site yet.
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
    adopt_notes(context)
    found = [
        replace(note, comparisons=tuple(_comparisons(note, trends)))
        for note in _saved(context.store)
        if context.survey.is_in(note.site)
    ]
    return tuple(sorted(found, key=lambda note: note.date))


def unknown_sections(
    notes: Sequence[DatedNote], sections: Sequence["SectionCoverage"]
) -> list[str]:
    """Name the notes that are about a section which the tree lacks."""
    known = {None, *(each.name for each in sections)}
    return [
        f"The note of {note.date} is about {note.section!r}, which is no section of this tree. "
        "Remove it with `sitemapkit note --remove`, and add it again."
        for note in notes
        if note.section not in known
    ]


def only_site(store: Store) -> str:
    """Return the site that a note is for, if the user names none."""
    sites = site_names.distinct(store.sites())
    if len(sites) > 1:
        raise ConfigError(f"The store has several sites. Pass --site {' or '.join(sites)}")
    return sites[0] if sites else NO_SITE


def add(store: Store, note: DatedNote, now: float) -> None:
    """Save a note. Saving the same one again changes nothing."""
    value = {"date": note.date, "text": note.text, "section": note.section}
    store.put_record(note.site, KIND, _name(note), now, value)


def remove(store: Store, note: DatedNote, now: float) -> None:
    """Remove the site's notes that have this one's date and text."""
    found = [
        each
        for each in _saved(store)
        if (each.date, each.text) == (note.date, note.text)
        and site_names.overlap(each.site, note.site)
    ]
    if not found:
        raise ConfigError(f"There is no note {note.text!r} of {note.date}. `coverage` lists them.")
    for each in found:
        store.put_record(each.site, KIND, _name(each), now, None)


def adopt_notes(context: "Context") -> None:
    """Give the notes that were made in an empty store to its first site."""
    store, survey = context.store, context.survey
    early = [note for note in _saved(store) if note.site == NO_SITE]
    if early and all(map(survey.is_in, store.sites())):
        with contextlib.suppress(SourceError):  # a report may be made from a read-only store
            for note in early:
                add(store, replace(note, site=survey.home), context.now)
                store.put_record(NO_SITE, KIND, _name(note), context.now, None)


def _name(note: DatedNote) -> str:
    return repr((str(note.date), note.section, note.text))


def _saved(store: Store) -> Iterator[DatedNote]:
    for site, _, _, value in store.records(KIND):
        if value is not None:  # None marks a note that was removed
            day = datetime.date.fromisoformat(value["date"])
            yield DatedNote(day, value["text"], site, value["section"])


def _comparisons(
    note: DatedNote, trends: Sequence[tuple[str | None, Sequence["Point"]]]
) -> Iterator[BeforeAfter]:
    for name, trend in trends:
        earlier = [point for point in trend if point.date <= note.date]
        if note.section in (None, name) and earlier and trend[-1].date > note.date:
            yield BeforeAfter(name, earlier[-1], trend[-1])
