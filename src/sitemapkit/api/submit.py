"""Submit a tree's sitemaps, so that Search Console has a filter for each section."""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sitemapkit.api.google import connect, property_for, submitted
from sitemapkit.api.survey import Place, Survey
from sitemapkit.core.errors import ConfigError, SourceError
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.findings import Finding
from sitemapkit.core.mark import PART_NAME
from sitemapkit.core.progress import Progress, silent
from sitemapkit.core.protocol import MAX_INDEXES
from sitemapkit.core.selectors import SectionRules
from sitemapkit.indexing.clock import MINUTE, Clock
from sitemapkit.indexing.listings import Listing, cover, is_whole
from sitemapkit.reader.batch import SitemapFile
from sitemapkit.reader.tree import Address, Site
from sitemapkit.reader.unpack import ReadingStopped
from sitemapkit.searchconsole import properties
from sitemapkit.searchconsole.errors import CallError, NoCredentialsError, QuotaError

Action = Literal["submit", "withdraw", "gone", "no room", "failed"]
CALLS_A_MINUTE = 190  # Google allows 200, and 20 a second
FILES_A_SECTION = 10  # more would use up the 500, and be no one filter either
_PAUSE = 0.06
_OUR_NAME = re.compile(r"sitemap(?:-[a-z0-9_-]+)?(?:\.\d+)?\.xml")


@dataclass(frozen=True)
class Step:
    """What is done about one sitemap. One that is `gone` was left, for want of `withdraw`."""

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


def submit(
    tree: Address,
    *,
    site: str | None = None,
    credentials: Place | None = None,
    dry_run: bool = False,
    withdraw: bool = False,
    base_url: str | None = None,
    sections: SectionRules = (),
    fetching: Fetching | None = None,
    api: str | None = None,
    clock: Clock | None = None,
    progress: Progress = silent,
) -> SubmitResult:
    """Submit the top index, and each section's own index or files, the largest section first.

    With `withdraw`, also take back the section indexes of ours that no longer exist.
    """
    with contextlib.ExitStack() as stack:
        survey = stack.enter_context(Survey(tree, base_url, sections, fetching, progress))
        survey.read()
        findings = survey.tree.faults.findings()
        if not survey.tree.complete:
            raise SourceError("Nothing was submitted: mend the tree first.", findings)
        listings = public_listings(survey)
        wanted: dict[str, str | None] = {str(each.url): None for each in listings if each.is_root}
        notes = []
        for name, own in by_section(listings).items():
            if is_whole(name, own, listings) and len(own) <= FILES_A_SECTION:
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
                f"{top_url(listings)} lies outside the property {site}, so Google may refuse it. "
                "Give the account a property that holds the sitemaps too."
            )
        present = [each.url for each in submitted(client, survey, site)]
        steps = _plan(wanted, present, _gone(survey, listings, present), withdraw)
        calls = {"submit": client.submit, "withdraw": client.withdraw}
        due = [] if dry_run else [n for n, step in enumerate(steps) if step.action in calls]
        for count, number in enumerate(due, 1):
            step = steps[number]
            (clock or Clock()).sleep(_PAUSE if count % CALLS_A_MINUTE else MINUTE)
            try:
                calls[step.action](site, step.url)
            except (CallError, QuotaError) as error:
                steps[number] = Step(step.url, step.section, "failed", str(error))
            progress("sitemaps sent", count)
    return SubmitResult(site, dry_run, tuple(steps), tuple(notes), findings)


def public_listings(survey: Survey) -> list[Listing]:
    """Return a tree's listings, all of which have a URL."""
    listings = survey.listings()
    if not all(each.url for each in listings):
        raise ConfigError("Pass --base-url: the public address of the folder that holds the tree.")
    return listings


def top_url(listings: Sequence[Listing]) -> str:
    """Return the address of the tree's first top file."""
    return str(next(each.url for each in listings if each.is_root))


def by_section(listings: Sequence[Listing]) -> dict[str, list[Listing]]:
    """Return each section's own sitemaps, the largest section first."""
    sizes: dict[str, int] = {}
    for listing in listings:
        for name, count in () if listing.is_index else listing.urls.items():
            sizes[name] = sizes.get(name, 0) + count
    return {name: cover(name, listings) for name in sorted(sizes, key=lambda n: (-sizes[n], n))}


def _gone(survey: Survey, listings: Sequence[Listing], present: Sequence[str]) -> list[str]:
    """Return the submitted indexes that lie beside our tree, are named as ours, and are missing."""
    tops = [file for file in survey.tree.files if not file.parent]
    if not all(file.document.mark and not file.section for file in tops):
        return []
    folder = top_url(listings).rpartition("/")[0]
    listed = {each.url for each in listings}
    names = [url.removeprefix(f"{folder}/") for url in present if url not in listed]
    return [
        f"{folder}/{name}"
        for name in names
        if _OUR_NAME.fullmatch(name)
        and not PART_NAME.fullmatch(name)
        and _is_missing(survey.tree.site, tops[0], f"{folder}/{name}")
    ]


def _is_missing(site: Site, top: SitemapFile, url: str) -> bool:
    file = next(site.locate(top, [url]))
    try:
        if file and (stream := site.open(file)):
            stream.close()
    except ReadingStopped as error:  # a server in trouble is no proof that a file is gone
        status = getattr(error, "status", None)
        return status in (404, 410) or isinstance(error.__cause__, FileNotFoundError)
    return False


def _plan(
    wanted: dict[str, str | None], present: Sequence[str], gone: Sequence[str], withdraw: bool
) -> list[Step]:
    steps = [Step(url, None, "withdraw" if withdraw else "gone") for url in gone]
    room = MAX_INDEXES - len(present) + (len(gone) if withdraw else 0)
    for url, section in wanted.items():
        room -= url not in present
        steps.append(Step(url, section, "submit" if url in present or room >= 0 else "no room"))
    return steps
