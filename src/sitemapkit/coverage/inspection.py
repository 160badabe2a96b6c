"""The part of `inspect` that is the same for any engine that answers about one URL at a time."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from sitemapkit.core.addresses import Address
from sitemapkit.core.progress import Progress
from sitemapkit.coverage.assessment import judge, save_figures
from sitemapkit.coverage.clock import DAY, Clock
from sitemapkit.coverage.evidence.base import Context
from sitemapkit.coverage.evidence.impressions import seen_keys
from sitemapkit.coverage.evidence.sample import Sample
from sitemapkit.coverage.evidence.totals import Totals
from sitemapkit.coverage.experiments.calls import WaitingPairs
from sitemapkit.coverage.keys import hosts
from sitemapkit.coverage.results import SectionCoverage
from sitemapkit.coverage.stats import sample, sampler
from sitemapkit.coverage.stats.draws import Draw
from sitemapkit.coverage.store import Observation
from sitemapkit.coverage.survey import Survey

_UNREAD_DAYS = 8
_UNREAD_PART = 0.02


@dataclass(frozen=True)
class Request:
    """The options of `inspect`, with a tree that has not been read yet."""

    survey: Survey
    store: Path
    site: str | None
    credentials: Address | None
    api: str | None
    budget: int
    refresh_after: float | None
    workers: int
    clock: Clock
    progress: Progress
    urls: Address | None = None
    token: str | None = field(default=None, repr=False)


class DailyRun:
    """The `questions` of a day: those of the `sample`, and those of the running experiments.

    Either gets the calls that the other cannot use.
    """

    def __init__(
        self,
        context: Context,
        budget: int,
        refresh_days: float | None,
        can_ask: Callable[[str], bool],
    ) -> None:
        waiting = WaitingPairs(context, budget, can_ask)
        self._names = waiting.names
        self.sample = SampleRun(context, budget - waiting.reserved, refresh_days, can_ask)
        singles = [[question] for question in self.sample.questions]
        pairs = waiting.take(budget - sum(can_ask(question.url) for (question,) in singles))
        # Mixed evenly, so that both keep their share if the run is cut short.
        ranked = [
            ((number + 0.5) / len(groups), group)
            for groups in (singles, pairs)
            for number, group in enumerate(groups)
        ]
        ranked.sort(key=lambda each: each[0])
        self.questions = [question for _, group in ranked for question in group]
        in_pairs = (question.url for pair in pairs for question in pair)
        self.outside = self.sample.outside + sum(not can_ask(url) for url in in_pairs)
        self.experiments: Counter[str] = Counter()
        """The number of answers for each experiment."""

    def save(self, answers: Sequence[Observation]) -> None:
        """Save answers, and count those for experiments."""
        self.sample.save(answers)
        labels = (each.label for each in answers if each.value is not None)
        self.experiments.update(self._names[label] for label in labels if label)


class SampleRun:
    """One run's random sample. Ask its `questions`, `save` the answers, then `finish`.

    A question is an `Observation` that has no answer yet. `can_ask` tells whether the engine can
    be asked about a URL; one that it cannot counts as drawn and unknown.
    """

    def __init__(
        self,
        context: Context,
        budget: int,
        refresh_days: float | None,
        can_ask: Callable[[str], bool],
    ) -> None:
        self._context = context
        source = Sample(context, max(refresh_days or 0, sampler.REFRESH_DAYS))
        seen = seen_keys(context)
        counts = context.survey.population.count(source.wanted.sort(), seen)
        history = source.history(counts)
        self._sections = len(counts.sizes)
        arc = sampler.next_arc(history)
        lengths = {
            name: sampler.front_length(history.get(name, ()), context.now, budget, refresh_days)
            for name, size in counts.sizes.items()
            if context.survey.tree.complete or not _lost_urls(history.get(name, ()), size, context)
        }
        fronts = context.survey.population.fronts(sampler.arc_start(arc), lengths)

        planning = (counts.sizes, fronts, history, context.now, budget, refresh_days)
        picks = sampler.plan(*planning)
        urls = self._urls([pick.key for pick in picks])
        outside: set[int] = set()
        if not all(map(can_ask, urls.values())):  # plan again, so that these cost no call
            urls = self._urls([key for front in fronts.values() for key in front])
            outside = {key for key, url in urls.items() if not can_ask(url)}
            picks = sampler.plan(*planning, free=outside)
        self.outside = len(outside)

        names = dict.fromkeys(pick.section for pick in picks)
        sizes = {name: (counts.sizes[name], counts.seen[name]) for name in names}
        host = hosts(pl.Series([context.survey.home])).item()
        ids = context.store.add_draws(context.engine, host, context.now, arc, sizes)
        shown = seen.has(pl.Series([pick.key for pick in picks], dtype=pl.UInt64))
        self.questions = [
            Observation(urls[key], "sample", None, 0, draw=ids[name], start=start, seen=is_seen)
            for (name, key, start), is_seen in zip(picks, shown, strict=True)
        ]
        # With these placed too, `finish` needs no second pass over the tree's URLs.
        drawn = [(pick.key, pick.section) for pick in picks]
        groups = pl.concat([counts.groups, pl.DataFrame(drawn, counts.groups.schema, orient="row")])
        self._counts = replace(counts, groups=groups.unique("key"))
        self._history, self._ids = history, set(ids.values())

    def save(self, answers: Sequence[Observation]) -> None:
        """Save answers at once, so that a kill loses none."""
        self._context.store.add_observations(self._context.engine, answers)

    def finish(self) -> list[SectionCoverage]:
        """Test today's answers against the earlier ones, and return each section's estimate."""
        context = self._context
        new = context.store.draws(context.engine, context.survey.hosts, [context.now])
        histories = (
            [*self._history.get(draw.section, ()), draw] for draw in new if draw.id in self._ids
        )
        alarms = (sample.check_alarm(draws, self._sections) for draws in histories)
        context.store.save_alarms(list(filter(None, alarms)))
        # `overview` shows the saved change, so it must see a fall since an export too.
        found = judge(context, [Sample(context)], self._counts, False, [Totals(context)])
        save_figures(context, found, ("sample",))
        sections = (replace(each, change=None) for each in found.sections)  # left to `coverage`
        return sorted(sections, key=lambda section: section.name)

    def _urls(self, keys: list[int]) -> dict[int, str]:
        pages = self._context.survey.kept.with_keys(pl.Series(keys, dtype=pl.UInt64).sort())
        return dict(pages.select("key", "url").rows())


def _lost_urls(draws: Sequence[Draw], size: int, context: Context) -> bool:
    """Tell whether a section seems to lack an unread file.

    A sample of the rest could raise a false alarm, so the section waits, but not for ever.
    """
    is_recent = bool(draws) and draws[-1].at > context.now - _UNREAD_DAYS * DAY
    return is_recent and size < (1 - _UNREAD_PART) * draws[-1].urls
