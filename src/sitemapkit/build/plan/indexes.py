"""Which indexes a tree has, and what each of them lists."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date

from isal import igzip

from sitemapkit.build.plan.filling import PlannedFile
from sitemapkit.build.xml import documents
from sitemapkit.build.xml.documents import Listed
from sitemapkit.core import mark, protocol
from sitemapkit.core.errors import ConfigError, PublishError


class Indexes:
    """The top indexes, and one for each section if there are several or it had one before."""

    def __init__(
        self,
        files: Sequence[PlannedFile],
        listed_before: Sequence[str],
        added_by_hand: Iterable[str],
        base_url: str,
        indexed_sections: Collection[str],
        sizes: Mapping[date, int],
        name: str,
    ) -> None:
        self._base_url, self._sizes, self._name = base_url, sizes, name
        self.capacity = documents.index_capacity(base_url)
        self._listed_before = listed_before
        ordered = sorted(files, key=lambda file: (file.slug, file.number))
        self._names = [file.name for file in ordered]
        own = {base_url + name for name in self._names}
        self._names += [address for address in added_by_hand if address not in own]
        self.tops = self._tops(self._names)
        if len(self.tops) > protocol.MAX_INDEXES:
            raise PublishError(
                f"{len(files):,} files would need {len(self.tops):,} indexes, and Google takes "
                f"{protocol.MAX_INDEXES} a site. Allow larger files, or use fewer sections."
            )
        members = defaultdict(list)
        for file in ordered:
            members[file.section or "", file.slug].append(file.name)
        self.by_section: dict[str, dict[str, list[str]]] = {
            section: {mark.section_index_name(slug, n): names for n, names in self._chunks(files)}
            for (section, slug), files in members.items()
            if len(members) > 1 or section in indexed_sections
        }
        for section, indexes in self.by_section.items():
            if indexes.keys() & self.tops:
                raise ConfigError(
                    f"{name} is also the name of the index of the section {section!r}. "
                    "Rename that section with a [[sections]] rule, or change --index-name."
                )

    def names(self) -> list[str]:
        """Return the name of every index."""
        return [*(name for each in self.by_section.values() for name in each), *self.tops]

    def render(self, files: Mapping[str, Listed], interim: bool = False) -> dict[str, bytes]:
        """Render the indexes in the order to publish them. An interim tree lists all `files`."""
        rendered = {}
        for section, indexes in self.by_section.items():
            for name, names in indexes.items():
                listed = [files[each] for each in names]
                rendered[name] = documents.index(mark.Mark(name, section), self._base_url, listed)
        tops = self._tops(sorted(files), keep_order=True) if interim else self.tops
        for name, names in tops.items():
            listed = [files[each] for each in names]
            sizes = self._sizes if name == self._name else None
            text = documents.index(mark.Mark(name), self._base_url, listed, interim, sizes)
            rendered[name] = igzip.compress(text, mtime=0) if name.endswith(".gz") else text
        return rendered

    def _tops(self, names: list[str], keep_order: bool = False) -> dict[str, list[str]]:
        # Across several indexes a file may only move to an earlier one, which is written first.
        if keep_order or len(names) > self.capacity:
            place = {name: number for number, name in enumerate(self._listed_before)}
            rank = {name: number for number, name in enumerate(self._names)}
            names = sorted(names, key=lambda n: (place.get(n, len(place)), rank.get(n, len(rank))))
        return {mark.top_index_name(n, self._name): chunk for n, chunk in self._chunks(names)}

    def _chunks(self, names: list[str]) -> Iterator[tuple[int, list[str]]]:
        starts = range(0, len(names), self.capacity)
        return enumerate((names[start : start + self.capacity] for start in starts), 1)
