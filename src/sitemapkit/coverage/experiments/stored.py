"""Experiments in the store: a record for the dates, an export for the split, and the answers."""

import datetime
from dataclasses import asdict, dataclass

import polars as pl

from sitemapkit.core.errors import ConfigError
from sitemapkit.coverage import site_names
from sitemapkit.coverage.clock import day_of, start_of
from sitemapkit.coverage.evidence.base import Context
from sitemapkit.coverage.experiments.outcome import outcome
from sitemapkit.coverage.experiments.results import ExperimentResult, State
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

    def save(self, store: Store, pairs: pl.DataFrame | None = None) -> None:
        """Save it. Give the split the first time."""
        if pairs is not None:
            export = Export(self.name, KIND, pairs, site=self.site, at=self.started)
            store.add_export(self.id, export, replace=True)
        store.put_record(self.site, KIND, self.name, self.started, asdict(self))

    def pairs(self, store: Store, whole: bool = False) -> pl.DataFrame:
        """Load the split. Unless it is `whole`, only its first part: over 250 days of calls."""
        export = next(each for each in store.exports(KIND, ENGINE) if each.digest == self.id)
        return store.rows(export) if whole else next(store.parts(export))

    def answers(self, store: Store) -> pl.DataFrame:
        """Load its answers, as `loc`, `day` and `indexed`."""
        rows = store.observations(ENGINE, self.hosts, [KIND], start_of(self.live_day))
        day = pl.from_epoch(pl.col("at").cast(pl.Int64)).dt.date()
        return rows.filter(label=self.id).select(loc="url", day=day, indexed="value")

    def result(self, store: Store, now: float) -> ExperimentResult:
        """Judge its answers."""
        found = outcome(self.pairs(store), self.answers(store), live=self.live_day, size=self.size)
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
