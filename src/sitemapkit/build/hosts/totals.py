"""One result, or one error, for all hosts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from sitemapkit.build.indexnow.settings import NotifyResult
from sitemapkit.build.new_tree import NewTree
from sitemapkit.build.result import BuildResult, HostSummary, SectionSummary
from sitemapkit.core.errors import ShrinkError
from sitemapkit.core.findings import SEVERITIES, Finding

_HOSTS_SHOWN = 10
_EXAMPLES = 5


def total(new: NewTree, results: Mapping[str, BuildResult]) -> BuildResult:
    """Sum the hosts' results. A file's name gets its host before it."""
    each = list(results.values())

    def files(field: str) -> tuple[str, ...]:
        return tuple(f"{host}/{name}" for host in results for name in getattr(results[host], field))

    notices = [result.indexnow for result in each if result.indexnow]
    return BuildResult(
        **new.counts(),
        sections=_sections(section for result in each for section in result.sections),
        indexes=tuple(url for result in each for url in result.indexes),
        submit=tuple(url for result in each for url in result.submit),
        files_written=files("files_written"),
        files_removed=files("files_removed"),
        files_obsolete=files("files_obsolete"),
        had_previous=any(result.had_previous for result in each),
        dry_run=each[0].dry_run,
        findings=_joined(
            [*new.faults.findings(), *(f for result in each for f in result.findings)]
        ),
        indexnow=_notices(notices) if notices else None,
        hosts=tuple(
            HostSummary(host, sum(s.urls for s in r.sections), r.sections, r.indexes, r.submit)
            for host, r in results.items()
        ),
    )


def shrink_error(errors: Mapping[str, ShrinkError], findings: Iterable[Finding]) -> ShrinkError:
    """Name the hosts that a guard stopped."""
    reasons = [f"{host}: {str(error).rpartition(chr(10))[0]}" for host, error in errors.items()]
    if (more := len(reasons) - _HOSTS_SHOWN) > 0:
        reasons[_HOSTS_SHOWN:] = [f"And {more:,} more hosts."]
    advice = str(next(iter(errors.values()))).rpartition("\n")[2]
    counts = Counter({"hosts": len(errors)})
    for error in errors.values():
        counts.update(error.counts)
    return ShrinkError("\n".join([*reasons, advice]), tuple(findings), counts=counts)


def _sections(sections: Iterable[SectionSummary]) -> tuple[SectionSummary, ...]:
    sums: dict[str, SectionSummary] = {}
    for each in sections:
        if before := sums.get(each.name):
            added = {k: v + getattr(each, k) for k, v in vars(before).items() if k != "name"}
            sums[each.name] = replace(before, **added)
        else:
            sums[each.name] = each
    return tuple(sorted(sums.values(), key=lambda each: (-each.urls, each.name)))


def _joined(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    by_rule = defaultdict(list)
    for each in findings:
        by_rule[each.rule].append(each)
    joined = (
        replace(
            same[0],
            count=sum(each.count for each in same),
            examples=tuple(x for each in same for x in each.examples)[
                : max(len(same[0].examples), _EXAMPLES)
            ],
        )
        for same in by_rule.values()
    )
    return tuple(sorted(joined, key=lambda each: SEVERITIES.index(each.severity)))


def _notices(results: list[NotifyResult]) -> NotifyResult:
    return NotifyResult(
        sent=sum(each.sent for each in results),
        calls=sum(each.calls for each in results),
        waiting=sum(each.waiting for each in results),
        findings=_joined(finding for each in results for finding in each.findings),
        key_pending=any(each.key_pending for each in results),
    )
