"""Submit a tree's sitemaps, so that the engine reports on each section by itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sitemapkit.core.errors import SourceError
from sitemapkit.core.findings import Finding
from sitemapkit.core.progress import Progress
from sitemapkit.coverage.engines.console import Console
from sitemapkit.coverage.engines.errors import CallError, QuotaError
from sitemapkit.coverage.engines.leftovers import gone_indexes
from sitemapkit.coverage.listings import covers, held, sizes, top_url
from sitemapkit.coverage.survey import Survey

Action = Literal["submit", "withdraw", "gone", "no room", "failed"]
FILES_A_SECTION = 10  # more would use up Google's 500, and be no one filter either


@dataclass(frozen=True)
class Step:
    """What is done about one sitemap. One that is `gone` was left, since `withdraw` was not set."""

    url: str
    section: str | None
    action: Action
    error: str | None = None


@dataclass(frozen=True)
class SubmitResult:
    """`site` is None after a dry run without credentials, which cannot ask the engine."""

    site: str | None
    dry_run: bool
    steps: tuple[Step, ...]
    notes: tuple[str, ...]
    findings: tuple[Finding, ...]
    engine: str = "google"

    @property
    def ok(self) -> bool:
        """Whether every sitemap was sent, or would be."""
        return not any(step.action in ("failed", "no room") for step in self.steps)


def submit_tree(
    survey: Survey,
    engine: str,
    console: Console | None,
    site: str | None,
    dry_run: bool,
    withdraw: bool,
    progress: Progress,
) -> SubmitResult:
    """Read a tree and submit its sitemaps. Only a dry run can do without a `console`."""
    survey.read()
    findings = survey.tree.faults.findings()
    if not survey.tree.complete:
        raise SourceError("Nothing was submitted: fix the tree first.", findings)
    listings = survey.public_listings()
    wanted: dict[str, str | None] = {str(each.url): None for each in listings if each.is_root}
    notes, owned = [], covers(listings)
    for name, size in sizes(listings).items():
        if held(own := owned[name]) == size and len(own) <= FILES_A_SECTION:
            wanted |= {str(each.url): name for each in own}
        else:
            notes.append(f"{name} has no index of its own, so no filter. `build` gives it one.")
    if console is None:
        notes.append("Without credentials, what was submitted before is not known.")
        steps = [Step(url, section, "submit") for url, section in wanted.items()]
        return SubmitResult(None, True, tuple(steps), tuple(notes), findings, engine)

    site = console.find_site(survey, site, top_url(listings))
    notes += console.warnings(survey, site, top_url(listings))
    present = console.submitted(survey, site)
    gone = gone_indexes(survey, listings, present)
    steps = _plan(wanted, present, gone, withdraw, console.most_sitemaps)
    calls = {"submit": console.submit, "withdraw": console.withdraw}
    due = [] if dry_run else [n for n, step in enumerate(steps) if step.action in calls]
    for count, number in enumerate(due, 1):
        step = steps[number]
        try:
            calls[step.action](site, step.url)
        except (CallError, QuotaError) as error:
            steps[number] = Step(step.url, step.section, "failed", str(error))
        progress("sitemaps sent", count)
    return SubmitResult(site, dry_run, tuple(steps), tuple(notes), findings, engine)


def _plan(
    wanted: dict[str, str | None],
    present: Sequence[str],
    gone: Sequence[str],
    withdraw: bool,
    most: float,
) -> list[Step]:
    steps = [Step(url, None, "withdraw" if withdraw else "gone") for url in gone]
    room = most - len(present) + (len(gone) if withdraw else 0)
    for url, section in wanted.items():
        room -= url not in present
        steps.append(Step(url, section, "submit" if url in present or room >= 0 else "no room"))
    return steps
