"""What the commands about experiments return. Shares and effects are parts of 1, not points."""

import datetime
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sitemapkit.core.findings import Finding
from sitemapkit.coverage.experiments.outcome import Outcome

State = Literal["waiting", "running", "stopped"]


@dataclass(frozen=True, kw_only=True)
class ExperimentResult(Outcome):
    """An experiment, and what its answers show so far.

    `verdict` is `worked`, `harmed` or `undecided`. `effect` is the share indexed among the `fixed`
    pages less that in the `holdout`, over `pairs` pairs inspected from `since` on; it is None
    before the first pair. `low` and `high` are a 95% interval that holds however often it is
    looked at. `incomplete` counts the pairs that were passed over because a call failed.

    Half of its `urls` get the fix, on the day `live`; until then its `state` is `waiting`.
    `section` is None if they came from the user's own list.
    """

    name: str
    site: str
    section: str | None
    urls: int
    state: State
    started: datetime.date
    live: datetime.date
    stopped: datetime.date | None = None


@dataclass(frozen=True)
class Forecast:
    """The least `effect` that is found by a `date` 85 times in 100. None means that none is."""

    date: datetime.date
    effect: float | None


@dataclass(frozen=True)
class StartResult:
    """`output` lists the `to_fix` URLs, and as many others are the holdout.

    `forecasts` assume `daily_calls` for this experiment, and that `share` of its pages is indexed
    now. `overlaps` names the site's running experiments that have some of the same URLs.
    """

    name: str
    site: str
    section: str | None
    live: datetime.date
    output: Path
    urls: int
    to_fix: int
    daily_calls: int
    share: float
    forecasts: tuple[Forecast, ...]
    overlaps: tuple[str, ...]
    notes: tuple[str, ...]
    findings: tuple[Finding, ...]
