"""Counts the breaches of the rules that are on, by rule and by section."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

import polars as pl

from sitemapkit.core.faults import Breach, Faults
from sitemapkit.core.findings import Rule
from sitemapkit.core.spill import Spill, Ticket
from sitemapkit.sections.labels import Sections

LABEL = "label"
"""The column in which places may carry their URL's label; else their file's section counts."""


class Collector(Faults):
    """With `keep`, every place is kept, and not only the examples."""

    def __init__(self, spill: Spill, active: Collection[Rule], keep: bool) -> None:
        super().__init__(spill if keep else None)
        self.active = frozenset(active)
        self.broken: set[Rule] = set()
        """Every rule that was broken, whether it is on or not."""
        self.keeps_all = keep
        self._store = spill
        self._by_label: defaultdict[Rule, list[Ticket]] = defaultdict(list)
        self._by_file: defaultdict[Rule, Counter[str]] = defaultdict(Counter)

    def wants_places(self, rule: Rule) -> bool:
        """Tell whether further places will be shown, or only counted. Any thread may ask."""
        return self.keeps_all or self.counts[rule] < rule.shown

    def add(self, *found: Breach) -> None:
        for each in found:
            rule, places = each.rule, each.places
            if places.is_empty():
                continue
            self.broken.add(rule)
            if rule not in self.active:
                continue
            super().add(each)
            if LABEL in places.columns:
                self._by_label[rule].append(self._store.put(places[LABEL].value_counts()))
            else:
                self._by_file[rule].update(dict(places["file"].value_counts().iter_rows()))

    def extend(self, found: Iterable[Breach]) -> None:
        """Add breaches one by one, so that they are never all in memory."""
        for each in found:
            self.add(each)

    def by_section(
        self, rule: Rule, sections: Sections, of_file: Mapping[str, str]
    ) -> dict[str, int]:
        """Count a rule's breaches in each section that it hits, the most first."""
        hits: Counter[str] = Counter()
        for file, count in self._by_file[rule].items():
            if file in of_file:
                hits[of_file[file]] += count
        for counts in map(self._store.get, self._by_label[rule]):
            named = counts.with_columns(sections.of(counts[LABEL]))
            hits.update(dict(named.group_by("section").agg(pl.sum("count")).iter_rows()))
        return dict(sorted(hits.items(), key=lambda hit: (-hit[1], hit)))

    def with_sections(self, sections: Sections, of_file: Mapping[str, str]) -> Iterator[Breach]:
        """Yield every place that was kept, with its `section`."""
        for each in self.everything():
            places = each.places
            if LABEL in places.columns:
                names = sections.of(places[LABEL])
            else:
                found = {file: of_file.get(file) for file in places["file"].unique()}
                names = places["file"].replace_strict(found, return_dtype=pl.String)
            yield Breach(each.rule, places.with_columns(section=names))
