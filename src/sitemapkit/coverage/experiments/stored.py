"""Experiments in the store: a record for the dates, an export for the split, and the answers."""

import datetime
from collections.abc import Iterator
from dataclasses import asdict, dataclass

import polars as pl

from sitemapkit.core.errors import ConfigError
from sitemapkit.core.table import copied
from sitemapkit.coverage import site_names
from sitemapkit.coverage.clock import day_of, start_of
from sitemapkit.coverage.evidence.base import Context
from sitemapkit.coverage.experiments.outcome import outcome
from sitemapkit.coverage.experiments.results import ExperimentResult, State
from sitemapkit.coverage.spilled import SpilledRows
from sitemapkit.coverage.store import Export, Store

KIND = "experiment"
ENGINE = "google"  # the only one that answers about a URL of our choice


@dataclass(frozen=True)
class Experiment:
    """`id` names its split and labels its answers. `size` is the number of pairs."""

    id: str
    name: str
    site: str
    section: str | None
    hosts: list[str]
    size: int
    started: float
    live: float
    stopped: float | None = None

    @property
    def live_day(self) -> datetime.date:
        """The day on which the fix goes live."""
        return day_of(self.live)

    def state(self, now: float) -> State:
        """Tell whether it waits for its day, runs or was stopped."""
        if self.stopped is not None:
            return "stopped"
        return "running" if now >= self.live else "waiting"

    def save(self, store: Store, pairs: SpilledRows | None = None) -> None:
        """Save it. Give the split the first time."""
        if pairs is not None:
            first = next(iter(pairs)).head(1)
            export = Export(self.name, KIND, first, site=self.site, at=self.started, spilled=pairs)
            store.add_export(self.id, export, replace=True)
        store.put_record(self.site, KIND, self.name, self.started, asdict(self))

    def all_pairs(self, store: Store) -> Iterator[pl.DataFrame]:
        """Yield the split, a part at a time."""
        export = next(each for each in store.exports(KIND, ENGINE) if each.digest == self.id)
        return store.parts(export)

    def pairs(self, store: Store, answers: pl.DataFrame, fresh: int = 0) -> pl.DataFrame:
        """Load the pairs that have answers, and the first `fresh` URLs of the others."""
        found, asked = [], answers["loc"].unique()
        unfound = len(asked)
        for part in self.all_pairs(store):
            answered = part.filter(pl.col("loc").is_in(asked.implode()))["pair"]
            is_asked = part["pair"].is_in(answered.implode())
            others = part.filter(~is_asked).head(fresh + fresh % 2)
            found.append(copied(pl.concat([part.filter(is_asked), others])))
            unfound, fresh = unfound - len(answered), max(fresh - others.height, 0)
            if not unfound and not fresh:
                break
        return pl.concat(found)

    def answers(self, store: Store) -> pl.DataFrame:
        """Load its answers, as `loc`, `day` and `indexed`."""
        rows = store.observations(ENGINE, self.hosts, [KIND], start_of(self.live_day))
        day = pl.from_epoch(pl.col("at").cast(pl.Int64)).dt.date()
        return rows.filter(label=self.id).select(loc="url", day=day, indexed="value")

    def result(self, store: Store, now: float) -> ExperimentResult:
        """Judge its answers."""
        answers = self.answers(store)
        found = outcome(self.pairs(store, answers), answers, live=self.live_day, size=self.size)
        return ExperimentResult(
            **asdict(found),
            name=self.name,
            site=self.site,
            section=self.section,
            urls=2 * self.size,
            state=self.state(now),
            started=day_of(self.started),
            live=self.live_day,
            stopped=None if self.stopped is None else day_of(self.stopped),
        )


def all_experiments(store: Store) -> list[Experiment]:
    """Return the experiments of every site, the oldest first."""
    return [Experiment(**value) for *_, value in store.records(KIND)]


def named(store: Store, name: str, site: str | None) -> Experiment:
    """Return the experiment of that name. `site` is needed only if several sites have one."""
    known = all_experiments(store)
    if site:
        wanted = site_names.given_site(site)
        exact = [each for each in known if each.site == wanted]
        known = exact or [each for each in known if site_names.overlap(wanted, each.site)]
    found = [each for each in known if each.name == name]
    if len(found) > 1:
        sites = " or ".join(each.site for each in found)
        raise ConfigError(f"Several sites have an experiment {name!r}. Pass --site {sites}")
    if not found:
        names = ", ".join(sorted({each.name for each in known}))
        raise ConfigError(
            f"{store.path} has no experiment {name!r}{f' for {site}' if site else ''}. "
            + (f"It has: {names}." if names else "Start one, or pass the --store that has it.")
        )
    return found[0]


def of_tree(context: Context) -> list[Experiment]:
    """Return the experiments of a tree's site, the oldest first."""
    found = all_experiments(context.store) if context.engine == ENGINE else []
    return [each for each in found if context.survey.is_in(each.site)]


def site_experiments(context: Context) -> tuple[ExperimentResult, ...]:
    """Return what each experiment of a tree's site shows, the oldest first."""
    return tuple(each.result(context.store, context.now) for each in of_tree(context))
