"""Runs of an engine that lists all of a site's pages at once.

Each is stored as a table of statuses. Unlike an imported table, it replaces the run before it.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from sitemapkit.coverage.store import StoredExport

SNAPSHOT_OF = "snapshot_of"
"""The fact that marks a run. Runs with the same value are of the same pages."""
REPLACED_BY = "replaced_by"
"""The fact that gives a run's last successor, whose gaps it must not fill. It is never stored."""


def without_replaced(exports: Sequence[StoredExport], start: float) -> list[StoredExport]:
    """Keep of each series of runs the last one, and the one to compare it with at `start`.

    A last run that was cut short stands alone, or older runs would pass for what it lacks.
    """
    series: defaultdict[str, list[StoredExport]] = defaultdict(list)
    for export in sorted(exports, key=lambda each: (each.moment, each.at)):
        if SNAPSHOT_OF in export.facts:
            series[export.facts[SNAPSHOT_OF]].append(export)
    kept = {each.digest: each for each in exports if SNAPSHOT_OF not in each.facts}
    for *earlier, last in series.values():
        kept[last.digest] = last
        whole = [each for each in earlier if not each.by_outcome]
        if whole and not last.by_outcome:
            then = next((each for each in reversed(whole) if each.moment <= start), whole[0])
            kept[then.digest] = replace(then, facts={**then.facts, REPLACED_BY: last})
    return [kept[each.digest] for each in exports if each.digest in kept]
