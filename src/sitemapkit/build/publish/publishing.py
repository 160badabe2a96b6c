"""The last stage: stages the files of every tree, and only then changes the first."""

import contextlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from sitemapkit.build.finishing import LOG
from sitemapkit.build.indexnow.changes import Changes
from sitemapkit.build.indexnow.settings import NotifyResult
from sitemapkit.build.options import PublishOptions
from sitemapkit.build.preparing import Change
from sitemapkit.build.publish import robots
from sitemapkit.build.publish.destination import Destination
from sitemapkit.build.publish.release import Release
from sitemapkit.build.result import BuildResult, SectionSummary
from sitemapkit.core.errors import PartialPublishError, PublishError
from sitemapkit.core.parallel import ordered_map
from sitemapkit.core.progress import FILES_WRITTEN, Stopwatch, silent
from sitemapkit.storage.place import StoreError

if TYPE_CHECKING:
    from sitemapkit.build.indexnow.notices import Notifier

_COUNTED = ("urls", "added", "removed", "changed", "moved", "files", "bytes")


class Job(NamedTuple):
    """A change, and the folder that it is for."""

    options: PublishOptions
    folder: Destination
    change: Change


def publish(jobs: Sequence[Job], watch: Stopwatch) -> list[BuildResult]:
    """Return a result for each job. In a dry run, only report."""
    options = jobs[0].options
    releases = [Release(job.folder, job.change) for job in jobs]
    if options.dry_run:
        return [
            _result(job, release.preview(), {f.name: f.size for f in job.change.plan.files}, None)
            for job, release in zip(jobs, releases, strict=True)
        ]

    notifiers = list(map(_notifier, jobs))
    out = jobs[0].folder.place.address() if len(jobs) == 1 else "a host's folder"
    with _explaining_failure(releases, out):
        with watch.stage("write"):
            _stage(releases, options)
        with watch.stage("publish"):
            with contextlib.ExitStack() as stack:
                for address, sharing in _by_robots_txt(jobs).items():
                    stack.enter_context(robots.updating(address, partial(_edit_robots, sharing)))
                written = list(map(_commit, jobs, releases, notifiers))
            for release in releases:
                release.remove_old_files()
            sizes = list(map(_sizes, jobs))
    notified: list[NotifyResult | None] = [None] * len(jobs)
    if options.indexnow:
        with watch.stage("notify"):
            notified = [each.send(options.progress) if each else None for each in notifiers]
    return list(map(_result, jobs, written, sizes, notified))


def _notifier(job: Job) -> "Notifier | None":
    if not job.options.indexnow:
        return None
    from sitemapkit.build.indexnow.notices import Notifier  # it loads an HTTP client

    return Notifier(job.folder, job.options.indexnow)


def _stage(releases: Sequence[Release], options: PublishOptions) -> None:
    if len(releases) == 1:
        releases[0].stage(options.progress)
        return
    total = 0
    for count in ordered_map(lambda release: release.stage(silent), releases):
        total += count
        options.progress(FILES_WRITTEN, total)


def _by_robots_txt(jobs: Sequence[Job]) -> dict[str, list[Job]]:
    sharing = defaultdict(list)
    for job in jobs:
        if job.options.update_robots:
            sharing[os.fspath(job.options.update_robots)].append(job)
    return sharing


def _edit_robots(jobs: Sequence[Job], text: bytes) -> bytes:
    for options, _, change in jobs:
        base, old = options.scope.base, change.old
        names = {old.index_name, old.live.index_name or old.previous.index_name or old.index_name}
        text = robots.with_sitemaps(text, base, [base + n for n in change.indexes.tops], names)
    return text


def _commit(job: Job, release: Release, notifier: "Notifier | None") -> list[str]:
    options, folder, change = job
    if notifier:
        # A sitemap that is split in place has no changes to tell of.
        is_same = change.comparison.replaces_input and not change.comparison.matches
        notifier.prepare(None if is_same else Changes(change), options.scope)
    written = release.commit()
    LOG.info("published %d files in %s", len(written), folder.place.address())
    return written


def _sizes(job: Job) -> dict[str, int]:
    stats = job.folder.place.stats(file.name for file in job.change.plan.files)
    return {name: stat.size for name, stat in stats.items()}


@contextlib.contextmanager
def _explaining_failure(releases: Sequence[Release], out: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        is_disk = isinstance(error, OSError) and not isinstance(error, StoreError)
        reason = f"Cannot write in {out}: {error}." if is_disk else str(error) or repr(error)
        remedy = " Free some space or fix the permissions." if is_disk else ""
        if any(release.has_changed() for release in releases):
            raise PartialPublishError(
                f"{reason} Publishing stopped midway: the sitemaps are still valid, but only "
                f"partly new.{remedy} Run again to finish.",
                counts={"files_published": sum(release.published for release in releases)},
            ) from error
        if isinstance(error, OSError):
            raise PublishError(
                f"{reason} Nothing was changed, and the sitemaps are still valid.{remedy}"
            ) from error
        raise


def _result(
    job: Job,
    written: list[str],
    sizes: dict[str, int],
    notified: NotifyResult | None,
) -> BuildResult:
    options, _, change = job
    base, indexes = options.scope.base, change.indexes
    totals = defaultdict(Counter, {name: each.copy() for name, each in change.plan.changes.items()})
    for file in change.plan.files:
        totals[file.section or ""].update(urls=file.load.urls, files=1, bytes=sizes[file.name])
    sections = tuple(
        SectionSummary(
            name,
            **{key: each[key] for key in _COUNTED},
            indexes=tuple(base + index for index in indexes.by_section.get(name, ())),
        )
        for name, each in sorted(totals.items(), key=lambda item: (-item[1]["urls"], item[0]))
    )
    tops = tuple(base + name for name in indexes.tops)
    return BuildResult(
        **change.new.counts(),
        sections=sections,
        indexes=tops,
        submit=tuple(url for each in sections for url in each.indexes) or tops,
        files_written=tuple(sorted(written)),
        files_removed=tuple(change.stale),
        had_previous=bool(change.comparison.files),
        dry_run=options.dry_run,
        files_obsolete=tuple(change.obsolete),
        findings=change.new.faults.findings() + (notified.findings if notified else ()),
        indexnow=notified,
    )
