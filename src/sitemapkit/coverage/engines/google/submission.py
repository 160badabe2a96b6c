"""Submit a tree's sitemaps, so that Search Console has a filter for each section."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import SourceError
from sitemapkit.core.findings import Finding
from sitemapkit.core.progress import Progress
from sitemapkit.core.protocol import MAX_INDEXES
from sitemapkit.coverage.clock import MINUTE, Clock
from sitemapkit.coverage.engines.errors import CallError, NoCredentialsError, QuotaError
from sitemapkit.coverage.engines.google import properties
from sitemapkit.coverage.engines.google.account import connect, property_for, submitted
from sitemapkit.coverage.engines.google.leftovers import gone_indexes
from sitemapkit.coverage.listings import covers, held, sizes, top_url
from sitemapkit.coverage.survey import Survey

Action = Literal["submit", "withdraw", "gone", "no room", "failed"]
CALLS_A_MINUTE = 190  # Google allows 200, and 20 a second
FILES_A_SECTION = 10  # more would use up the 500, and be no one filter either
_PAUSE = 0.06


@dataclass(frozen=True)
class Step:
    """What is done about one sitemap. One that is `gone` was left, since `withdraw` was not set."""

    url: str
    section: str | None
    action: Action
    error: str | None = None


@dataclass(frozen=True)
class SubmitResult:
    """`site` is None after a dry run without credentials, which cannot ask Google."""

    site: str | None
    dry_run: bool
    steps: tuple[Step, ...]
    notes: tuple[str, ...]
    findings: tuple[Finding, ...]


def submit_tree(
    survey: Survey,
    site: str | None,
    credentials: Address | None,
    api: str | None,
    dry_run: bool,
    withdraw: bool,
    clock: Clock,
    progress: Progress,
) -> SubmitResult:
    """Read a tree and submit its sitemaps."""
    with contextlib.ExitStack() as stack:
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
        try:
            client = stack.enter_context(connect(credentials, api, write=not dry_run))
        except NoCredentialsError:
            if not dry_run:
                raise
            notes.append("Without credentials, what Google has already is not known.")
            return SubmitResult(None, True, (*_plan(wanted, [], [], False),), (*notes,), findings)

        site = property_for(client, survey, site, top_url(listings))
        if not properties.covers(site, top_url(listings)):
            notes.append(
                f"{top_url(listings)} is outside the property {site}, so Google may refuse it. "
                "Give the account a property that holds the sitemaps too."
            )
        present = [each.url for each in submitted(client, survey, site)]
        steps = _plan(wanted, present, gone_indexes(survey, listings, present), withdraw)
        calls = {"submit": client.submit, "withdraw": client.withdraw}
        due = [] if dry_run else [n for n, step in enumerate(steps) if step.action in calls]
        for count, number in enumerate(due, 1):
            step = steps[number]
            clock.sleep(_PAUSE if count % CALLS_A_MINUTE else MINUTE)
            try:
                calls[step.action](site, step.url)
            except (CallError, QuotaError) as error:
                steps[number] = Step(step.url, step.section, "failed", str(error))
            progress("sitemaps sent", count)
    return SubmitResult(site, dry_run, tuple(steps), tuple(notes), findings)


def _plan(
    wanted: dict[str, str | None], present: Sequence[str], gone: Sequence[str], withdraw: bool
) -> list[Step]:
    steps = [Step(url, None, "withdraw" if withdraw else "gone") for url in gone]
    room = MAX_INDEXES - len(present) + (len(gone) if withdraw else 0)
    for url, section in wanted.items():
        room -= url not in present
        steps.append(Step(url, section, "submit" if url in present or room >= 0 else "no room"))
    return steps
