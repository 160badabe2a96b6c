"""Test a fix on a random half of some pages, against the other half."""

import datetime
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, overload

from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.progress import Progress, silent
from sitemapkit.coverage.clock import Clock
from sitemapkit.coverage.evidence.base import Context
from sitemapkit.coverage.experiments import starting, stored
from sitemapkit.coverage.experiments.pairs import LIST, to_fix
from sitemapkit.coverage.experiments.results import ExperimentResult as ExperimentResult
from sitemapkit.coverage.experiments.results import StartResult as StartResult
from sitemapkit.coverage.given_dates import given_date
from sitemapkit.coverage.keys import NO_KEYS
from sitemapkit.coverage.store import Store, store_path
from sitemapkit.coverage.survey import Survey
from sitemapkit.output.files import refuse_overwriting
from sitemapkit.output.tables import write_table
from sitemapkit.sections.selectors import ExcludeRules, SectionRules

_OTHER_FORMATS = (".gz", ".json", ".jsonl", ".ods", ".parquet", ".xls", ".xlsx", ".xml", ".zip")


def experiment_start(
    name: str,
    tree: Address,
    *,
    output: Address,
    section: str | None = None,
    urls: Address | None = None,
    date: datetime.date | str | None = None,
    budget: int = 2_000,
    store: Address | None = None,
    base_url: str | None = None,
    sections: SectionRules = (),
    sections_from: Address | None = None,
    exclude: ExcludeRules = (),
    fetching: Fetching | None = None,
    clock: Clock | None = None,
    progress: Progress = silent,
) -> StartResult:
    """Split a `section`, or the table `urls`, at random, and write the half to fix to `output`.

    The fix goes live on `date`, or today. The forecasts assume `budget` calls a day for `inspect`.
    """
    if not name.strip():
        raise ConfigError("Give the experiment a name, such as blog-links.")
    if (section is None) == (urls is None):
        raise ConfigError("Give either --section NAME or --urls FILE: the pages to split.")
    path, now = store_path(store, tree), (clock or Clock()).now()
    live = given_date("today" if date is None else date, now)
    survey = Survey(
        tree, base_url, sections, fetching, progress, exclude, sections_from=sections_from
    )
    with survey, Store(path) as saved:
        _check_output(output, path, urls, sections_from)
        survey.read(keep=NO_KEYS if section is None else None)
        context = Context(survey, saved, stored.ENGINE, now)
        return starting.start(
            context, name, section=section, urls=urls, output=output, live=live, budget=budget
        )


def experiment_show(
    name: str,
    *,
    site: str | None = None,
    output: Address | None = None,
    store: Address | None = None,
    clock: Clock | None = None,
) -> ExperimentResult:
    """Return what an experiment shows so far. With `output`, write its URLs to fix again."""
    with Store(store_path(store), create=False) as saved:
        found = stored.named(saved, name, site)
        if output is not None:
            _check_output(output, saved.path)
            write_table(to_fix(found.all_pairs(saved)), LIST, output, "csv")
        return found.result(saved, (clock or Clock()).now())


def experiment_stop(
    name: str, *, site: str | None = None, store: Address | None = None, clock: Clock | None = None
) -> ExperimentResult:
    """Give an experiment's calls back to the sample. Its result stays in the store."""
    now = (clock or Clock()).now()
    with Store(store_path(store), create=False) as saved:
        found = stored.named(saved, name, site)
        if found.stopped is None:
            found = replace(found, stopped=now)
            found.save(saved)
        return found.result(saved, now)


@overload
def experiment(
    action: Literal["start"], name: str, tree: Address, **options: Any
) -> StartResult: ...
@overload
def experiment(action: Literal["show", "stop"], name: str, **options: Any) -> ExperimentResult: ...
def experiment(
    action: str, name: str, tree: Address | None = None, **options: Any
) -> StartResult | ExperimentResult:
    """Call `experiment_start`, `experiment_show` or `experiment_stop`, as `action` says."""
    if action == "start" and tree is not None:
        return experiment_start(name, tree, **options)
    if action == "show":
        return experiment_show(name, **options)
    if action == "stop":
        return experiment_stop(name, **options)
    raise ConfigError("`action` is start (with a tree), show or stop.")


def _check_output(output: Address, *inputs: Address | None) -> None:
    for source in inputs:
        refuse_overwriting(source, output)
    if Path(output).suffix.lower() in _OTHER_FORMATS:
        raise ConfigError(f"The list is a CSV file. End its name in .csv, not as {output} does.")
