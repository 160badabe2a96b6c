"""The summary that `inspect` and `coverage` leave in the store for `overview`."""

import contextlib
import datetime
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from sitemapkit.core.errors import SourceError
from sitemapkit.coverage.evidence.base import Context
from sitemapkit.coverage.overview.results import EngineSummary
from sitemapkit.coverage.results import Change, SectionCoverage
from sitemapkit.coverage.store import Store

_KIND = "summary"
_FIGURES = ("method", "urls", "indexed", "share", "low", "high")
_CHANGE = (
    *("shift", "low", "high", "since", "pairs", "real", "verdict", "size_moved"),
    *("urls_before", "indexed_before", "indexed_shift"),
)


@dataclass(frozen=True)
class Saved:
    """A tree's summary, made `at` a time. `sampled` is the date of its oldest sampled section.

    `sections` has their names, the largest first, unless an earlier release saved it.
    """

    site: str
    engine: str
    at: float
    hosts: list[str]
    sampled: datetime.date | None
    summary: EngineSummary
    sections: Sequence[str] = ()


def save_summary(
    context: Context, sections: Sequence[SectionCoverage], total: SectionCoverage
) -> None:
    """Keep a tree's total and its real falls, in place of the last ones."""
    survey, store = context.survey, context.store
    day = total.date or total.imported
    if survey.by_language or not day:
        return
    if context.since and any(
        (each.site, each.engine, each.summary.date) == (survey.home, context.engine, day)
        for each in saved_summaries(store)
    ):
        return  # a look at another period must not hide this period's fall
    rows = (*sections, total)
    value = {name: getattr(total, name) for name in _FIGURES} | {
        "date": day,
        "change": total.change and asdict(total.change),
        "dropped": [s.name for s in rows if s.change and s.change.verdict == "fall"],
        "complete": survey.tree.complete,
        "hosts": survey.hosts,
        "sections": [s.name for s in sorted(sections, key=lambda s: -s.urls)],
        "sampled": min((s.date for s in sections if s.method == "sample" and s.date), default=None),
    }
    with contextlib.suppress(SourceError):  # a report may be made from a read-only store
        store.put_record(survey.home, _KIND, context.engine, context.now, value)


def saved_summaries(store: Store) -> Iterator[Saved]:
    """Yield the last summary of each site and engine."""
    for site, engine, at, value in store.records(_KIND):
        change = None
        if moved := value["change"]:
            moved["since"] = datetime.date.fromisoformat(moved["since"])
            change = Change(**{name: moved[name] for name in _CHANGE})
        summary = EngineSummary(
            "sitemaps",
            date=datetime.date.fromisoformat(value["date"]),
            change=change,
            dropped=tuple(value["dropped"]),
            complete=value["complete"],
            **{name: value[name] for name in _FIGURES},
        )
        sampled = datetime.date.fromisoformat(value["sampled"]) if value["sampled"] else None
        yield Saved(site, engine, at, value["hosts"], sampled, summary, value.get("sections", ()))
