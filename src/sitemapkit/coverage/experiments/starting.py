"""The work of `experiment start`: choose the URLs, split them, and say what can be found."""

import datetime
import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError, SourceError
from sitemapkit.core.faults import Faults
from sitemapkit.coverage.clock import day_of, start_of
from sitemapkit.coverage.evidence.base import Context
from sitemapkit.coverage.experiments import calls
from sitemapkit.coverage.experiments.pairs import LIST, split, to_fix
from sitemapkit.coverage.experiments.results import Forecast, StartResult
from sitemapkit.coverage.experiments.sequence import detectable
from sitemapkit.coverage.experiments.stored import Experiment, of_tree
from sitemapkit.coverage.keys import hosts, keys
from sitemapkit.coverage.section_names import section_named
from sitemapkit.coverage.spilled import KeyRanges, SpilledRows, spans
from sitemapkit.coverage.survey import Survey
from sitemapkit.coverage.url_lists import list_parts
from sitemapkit.output.files import replacing
from sitemapkit.output.tables import write_csv
from sitemapkit.tables.streams import source_name

FORECAST_DAYS = (14, calls.EARLY_DAYS)
_UNMEASURED_SHARE = 0.5  # the share at which an effect is hardest to find


def start(
    context: Context,
    name: str,
    *,
    section: str | None,
    urls: Address | None,
    output: Address,
    live: datetime.date,
    budget: int,
) -> StartResult:
    """Split a section or a list, write the URLs to fix, and save the experiment."""
    survey, store, faults = context.survey, context.store, Faults()
    earlier = of_tree(context)
    _require_new_name(name, earlier)
    if urls is None:
        section = _whole_section(survey, section or "")
        locs = _section_urls(survey, section)
    else:
        locs = _own_urls(survey, urls, faults)
    key = hashlib.sha256(f"{survey.home} {name} {context.now}".encode()).hexdigest()
    pairs = split(locs, key, survey.spill)

    notes, today = [], day_of(context.now)
    if live < today:
        notes.append(
            f"The pages were split only now, so the experiment counts from {today}. If the fix "
            f"went to every page on {live}, there is no holdout: use `sitemapkit note` instead."
        )
        live = today
    experiment = Experiment(
        id=key,
        name=name,
        site=survey.home,
        section=section,
        hosts=sorted({host for rows in pairs for host in hosts(rows["loc"]).drop_nulls().unique()}),
        size=pairs.height // 2,
        started=context.now,
        live=start_of(live),
    )
    if Path(output).is_file() and (going := [each for each in earlier if each.stopped is None]):
        notes.append(
            f"{output} was replaced. If it was the list of {' or '.join(e.name for e in going)}, "
            "write that again with `sitemapkit experiment show NAME --output FILE`."
        )
    with replacing(output) as file:  # the file appears only if the experiment was saved
        write_csv(to_fix(pairs), LIST, file)
        experiment.save(store, pairs)

    others = [each for each in earlier if each.stopped is None]
    weights = [calls.share_of_calls(each, experiment.live) for each in (experiment, *others)]
    daily_calls = int(budget * calls.EARLY_SHARE * weights[0] / sum(weights))
    trend = context.trend(section, "sample") if section else []
    share = trend[-1].share if trend else _UNMEASURED_SHARE
    return StartResult(
        name=name,
        site=survey.home,
        section=section,
        live=live,
        output=Path(output),
        urls=pairs.height,
        to_fix=experiment.size,
        daily_calls=daily_calls,
        share=share,
        forecasts=tuple(
            Forecast(
                live + datetime.timedelta(n), detectable(experiment.size, daily_calls, n, share)
            )
            for n in FORECAST_DAYS
        ),
        overlaps=tuple(_overlapping(context, others, pairs)),
        notes=tuple(notes),
        findings=faults.findings(),
    )


def _require_new_name(name: str, earlier: list[Experiment]) -> None:
    for each in earlier:
        if each.name == name:
            raise ConfigError(
                f"{each.site} has had an experiment named {name!r} since {day_of(each.started)}. "
                "Choose another name. `experiment show` with --output writes its list again."
            )


def _whole_section(survey: Survey, name: str) -> str:
    if not survey.tree.complete:
        raise SourceError(
            "Some sitemaps could not be read, so the section may lack URLs. Nothing was started.",
            survey.tree.faults.findings(),
        )
    return section_named(name, survey.population.count().names)


def _section_urls(survey: Survey, section: str) -> Iterator[pl.Series]:
    def of_section(pages: pl.DataFrame) -> pl.Series:
        locs = pages.filter(section=section)["loc"]
        return locs.filter(hosts(locs).is_not_null()) + ""

    return survey.map_pages(of_section)


def _own_urls(survey: Survey, path: Address, faults: Faults) -> Iterator[pl.Series]:
    for rows in list_parts(path, survey.home, faults):
        for loc, line in rows.filter(~hosts(rows["loc"]).is_in(survey.hosts)).head(1).rows():
            raise SourceError(
                f"{source_name(path)}:{line}: the sitemaps of {survey.home} have no URL on the "
                f"host {hosts(pl.Series([loc])).item()}. Correct or remove such rows."
            )
        yield rows["loc"]


def _overlapping(context: Context, others: list[Experiment], pairs: SpilledRows) -> Iterator[str]:
    """Name those with URLs in common. Each has a split of its own, so all of them stay valid."""

    def keys_of(split: Iterable[pl.DataFrame]) -> KeyRanges:
        return KeyRanges(context.survey.spill, (keys(rows["loc"]).to_frame() for rows in split))

    if not others:
        return
    ours = keys_of(pairs)
    for each in others:
        theirs = keys_of(each.all_pairs(context.store))
        both = spans(ours.bytes + theirs.bytes)
        if any(ours.get(span).join(theirs.get(span), "key").height for span in both):
            yield each.name
