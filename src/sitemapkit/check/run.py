"""One run of `check`: each tree in turn, and then the rules that span all their URLs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sitemapkit.check import catalogue
from sitemapkit.check.collector import Collector
from sitemapkit.check.locations import Locations, some_of
from sitemapkit.check.pages import PageChecker
from sitemapkit.check.results import CheckFinding, counted
from sitemapkit.check.robots import origin_of
from sitemapkit.check.search_console import messages_for
from sitemapkit.check.targets import Target
from sitemapkit.check.tree_checks import Options, Seen, TreeChecks
from sitemapkit.check.url_table import URL_DUPLICATE
from sitemapkit.core.addresses import is_live
from sitemapkit.core.errors import SourceError
from sitemapkit.core.faults import Breach, breach
from sitemapkit.core.findings import SEVERITIES
from sitemapkit.core.host_sets import PLACEHOLDER
from sitemapkit.read import faults
from sitemapkit.read.batch import SitemapFile
from sitemapkit.read.tree import Tree

# After any of these, some of the tree's entries were not seen.
_UNREAD = faults.LOSSY - {faults.BARE_AMPERSAND, faults.TEXT_NOT_URL}


class Run:
    """Checks the trees when it is made, and then describes what it found."""

    def __init__(self, targets: Sequence[Target], options: Options, seen: Seen) -> None:
        self._options, self._seen = options, seen
        self._collector: Collector = seen.collector
        self._origins: set[str] = set()
        self._hosts_by_note: defaultdict[str, list[str]] = defaultdict(list)
        self.files: list[SitemapFile] = []
        for target in targets:
            try:
                self._check_tree(target)
            except SourceError as error:
                if len(targets) == 1:
                    raise
                self._collector.add(breach(faults.FILE_UNREAD, target.address, None, str(error)))
        self._require_an_answer()
        if URL_DUPLICATE in self._collector.active:
            self._collector.extend(seen.url_table.duplicates())
        self._collector.extend(seen.url_table.twins())
        self._collector.extend(seen.return_links.faults(self._origins if self.complete else ()))
        self._sections = seen.census.sections()
        self._section_of_file = {
            file.address: file.section
            for file in self.files
            if file.section and file.document.kind != "sitemapindex"
        }

    @property
    def complete(self) -> bool:
        """Tell whether every entry was seen."""
        return self._collector.broken.isdisjoint(_UNREAD)

    def findings(self) -> tuple[CheckFinding, ...]:
        """Return one finding a rule, the most severe first."""
        collector = self._collector
        findings = [
            CheckFinding(
                rule=rule.id,
                severity=catalogue.severity(rule),
                count=collector.counts[rule],
                message=rule.message,
                advice=rule.advice,
                examples=collector.examples(rule),
                sections=collector.by_section(rule, self._sections, self._section_of_file),
                console=messages_for(rule),
            )
            for rule in catalogue.check_rules().values()
            if collector.counts[rule]
        ]
        return tuple(sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)))

    def places(self) -> Iterator[Breach]:
        """Yield every place that breaks a rule, if the collector kept them."""
        return self._collector.with_sections(self._sections, self._section_of_file)

    def unchecked(self) -> Iterator[str]:
        """Say what could not be checked. What holds for several hosts is said once."""
        if not self.complete:
            yield "Whatever was in the files, or parts of files, that could not be read."
        if self._seen.excluded:
            yield f"{counted(self._seen.excluded, 'URL')} that the [[exclude]] rules pick."
        if unknown := self._seen.return_links.unknown:
            count = counted(unknown, "hreflang link")
            yield f"The return of {count} to pages that these sitemaps were not seen to list."
        for note, (first, *others) in self._hosts_by_note.items():
            likewise = f" The same holds for {some_of(others)}." if others else ""
            yield note.replace(PLACEHOLDER, first) + likewise

    def _check_tree(self, target: Target) -> None:
        options, seen = self._options, self._seen
        site = [origin_of(target.site_url)] if target.site_url else []
        verified = [*options.verified, *site]
        fetching = replace(options.fetching, allow_hosts=[*options.fetching.allow_hosts, *verified])
        first_batch = len(seen.url_table.batches)
        with Tree(
            target.address,
            base_url=target.base_url,
            fetching=fetching,
            found=self._collector,
            progress=options.progress,
        ) as tree:
            locations = Locations(tree, target, verified, options.search_console)
            checks = TreeChecks(tree, locations, options, seen)
            checks.run()
            notes = list(checks.unchecked())
            if options.sampling:
                pages = PageChecker(locations.robots, options.sampling, options.progress)
                sections, origins = seen.census.sections(), list(checks.origins)
                self._collector.extend(pages.run(seen.url_table, first_batch, sections, origins))
                notes += pages.unchecked()
            else:
                where = "" if is_live(target.address) else " with the live site's address"
                notes.append(
                    f"The pages themselves: status, noindex and canonical. Pass --pages N{where}."
                )
        self.files += tree.files
        self._origins.update(checks.origins)
        host = target.host or PLACEHOLDER
        for note in notes:
            self._hosts_by_note[note.replace(f"/{host}", f"/{PLACEHOLDER}")].append(host)

    def _require_an_answer(self) -> None:
        """An error page in a sitemap's place is a finding. A server that is not there is not."""
        failures = self._collector.examples(faults.FILE_UNREAD)
        if not self.files and failures and not any(x.value.startswith("HTTP ") for x in failures):
            unread = [x for x in self._collector.findings() if x.rule == faults.FILE_UNREAD.id]
            raise SourceError("No sitemap could be read.", unread)
