"""Gives every entry a file, leaving each URL where it was whenever it can stay."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import polars as pl

from sitemapkit.build.options import PublishOptions
from sitemapkit.build.plan import filling
from sitemapkit.build.plan.filling import LOAD, Filler, Load, PlannedFile
from sitemapkit.build.previous.matching import Matches, OldFile
from sitemapkit.build.store.entry_store import EntryStore, Segment
from sitemapkit.build.xml.documents import FOOTER
from sitemapkit.build.xml.markup import Markup
from sitemapkit.core import mark
from sitemapkit.core.parallel import ordered_map
from sitemapkit.core.spill import Piece, Spill, Ticket
from sitemapkit.core.table import by_distinct
from sitemapkit.sections.labels import Sections, is_named
from sitemapkit.sections.slugs import assign_slugs


@dataclass(frozen=True)
class Assignment:
    """Where a segment's entries go: some stay in their old file, and `runs` place the others."""

    segment: Segment
    staying: Ticket | None
    """The `file` of each row of the segment that stays, and null for the others."""
    incoming: Ticket
    loads: Sequence[tuple[int, Load]] = ()
    """The incoming entries of each section."""
    changes: Sequence[tuple[int, int, int]] = ()
    """How many entries of each section are added, and how many changed."""
    runs: Sequence[tuple[int, int]] = ()

    def lines(self, spill: Spill, wanted: Collection[int]) -> Iterable[Piece]:
        """Return the segment's text for the wanted files."""
        offsets, runs = spill.get(self.incoming)["offset"], self.runs
        if self.staying is not None or not all(file in wanted for file, _ in runs):
            files = pl.Series("file", dtype=pl.UInt32).clear(self.segment.height)
            if self.staying is not None:
                files = spill.get(self.staying)["file"].clone()
            rows = files.scatter(offsets, filling.spread_runs(runs)).to_frame().with_row_index()
            groups = rows.group_by("file").agg("index")
            groups = groups.filter(pl.Series([file in wanted for file in groups["file"]]))
            offsets = groups["index"].explode()
            runs = list(zip(groups["file"], groups["index"].list.len().cum_sum(), strict=True))
        return self.segment.xml.lines(offsets, runs) if runs else ()


@dataclass
class Plan:
    """What is to be written.

    `losing_urls` are the files from which a URL moves to another. If such a file also gains one,
    no order of replacing files keeps every URL listed, so temporary `bridges` list those URLs.
    """

    files: list[PlannedFile] = field(default_factory=list)
    bridges: list[PlannedFile] = field(default_factory=list)
    losing_urls: set[int] = field(default_factory=set)
    assignments: list[Assignment] = field(default_factory=list)
    changes: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    def sizes(self) -> Counter[str]:
        """Count the URLs of each section."""
        sizes: Counter[str] = Counter()
        for file in self.files:
            sizes[file.section or ""] += file.load.urls
        return sizes


class Placement:
    """Works out a plan in a few passes over the store's segments, none of which reads an entry.

    With `keep_sections`, a known URL changes section only if a column or a rule says so.
    """

    def __init__(
        self,
        store: EntryStore,
        sections: Sections,
        old: Sequence[OldFile],
        matches: Matches | None,
        options: PublishOptions,
        markup: Markup,
        keep_sections: bool,
    ) -> None:
        self._store, self._sections, self._old = store, sections, old
        self._spill, self._matches, self._keep_sections = store.spill, matches, keep_sections
        self._limits, self._gzip, self._repack = options.limits, options.gzip, options.repack
        self._markup = markup
        self._names = sections.names
        self._files: dict[int, PlannedFile] = {}
        self._next_id = len(old)
        self._last_number: Counter[str | None] = Counter()
        self._slugs = assign_slugs(
            self._names, {f.section: f.slug for f in old if f.section and f.number}
        )
        ids = {name: number for number, name in enumerate(self._names)}
        self._section_of_old_file = pl.Series(
            [ids.get(f.section or "") if f.number else None for f in old], dtype=pl.UInt32
        )
        self._is_kept = pl.repeat(True, len(old), eager=True)
        self._moved_out = pl.Series(dtype=pl.UInt32)
        self._plan = Plan()

    def plan(self) -> Plan:
        """Return the plan."""
        if self._matches:
            self._keep_old_files()
        moves = self._place_incoming()
        plan = self._plan
        plan.files = [file for file in self._files.values() if file.load.urls]
        in_place = {
            p.id for p in plan.files if p.id < len(self._old) and p.name == self._old[p.id].name
        }
        plan.losing_urls = {old_file for old_file, _ in moves} & in_place
        self._bridge({file for _, file in moves} & plan.losing_urls)
        return plan

    def _facts(self, segment: Segment) -> pl.DataFrame:
        """Return a segment's rows with their `section`, `old_file`, and whether each `stays`."""
        facts = self._spill.get(segment.facts).with_row_index("offset")
        labels = facts.drop_in_place("label")
        facts = facts.with_columns(section=by_distinct(labels, self._sections.numbers))
        if self._matches:
            old_file, unchanged = self._best_matches(self._matches, segment, facts["section"])
            old_section = self._section_of_old_file[old_file]
            if self._keep_sections:
                kept = pl.when(~by_distinct(labels, is_named)).then(old_section)
                facts = facts.with_columns(section=pl.coalesce(kept, "section"))
            stays = (old_section == facts["section"]) & self._is_kept[old_file]
            stays = stays.fill_null(False)
            if len(self._moved_out):
                stays &= ~segment.mask(self._moved_out)
            facts = facts.with_columns(old_file, unchanged, stays=stays)
        else:
            facts = facts.with_columns(stays=False)
        is_live = self._store.is_live(segment)
        return facts if is_live.all() else facts.filter(is_live)

    def _best_matches(
        self, matches: Matches, segment: Segment, sections: pl.Series
    ) -> pl.DataFrame:
        """Of two copies of a URL, prefer the one in its section, then the one in the later file."""
        found, offset = matches.of(segment), pl.col("row") - segment.start
        if matches.second_copies.is_empty():
            return found
        is_here = pl.col("row").is_between(segment.start, segment.start + segment.height, "left")
        others = matches.second_copies.filter(is_here).select(found.columns, offset=offset)
        if others.is_empty():
            return found
        both = pl.concat([found.with_row_index("offset").select(others.columns), others])
        old_sections = self._section_of_old_file.gather(both["old_file"])
        fits = old_sections.eq_missing(sections.gather(both["offset"]))
        ranked = both.sort("offset", pl.lit(fits), "old_file", "unchanged")
        return ranked.filter(pl.col("offset").is_last_distinct()).drop("offset")

    def _keep_old_files(self) -> None:
        def totals_of(segment: Segment) -> pl.DataFrame:
            facts = self._facts(segment)
            # One number for each group is several times as fast as two.
            group = facts["old_file"].zip_with(facts["stays"], facts["section"] + len(self._old))
            largest = pl.col("size").max().alias("largest")
            totals = facts.group_by(group=group).agg(
                pl.col("section").first(), *LOAD, pl.col("unchanged").sum(), largest
            )
            stays_in = pl.when(pl.col("group") < len(self._old)).then("group")
            return totals.with_columns(old_file=stays_in)

        staying: dict[int, Load] = {}
        unchanged: Counter[int] = Counter()
        needs: defaultdict[str, Load] = defaultdict(Load)
        largest: Counter[str] = Counter()
        sums = pl.col("urls", "bytes", "news", "unchanged").sum(), pl.col("largest").max()
        found = self._spill.concat(totals_of, self._store.segments) if self._store.height else None
        totals = [] if found is None else found.group_by("section", "old_file").agg(sums).rows()
        for section, old_file, urls, size, news, same, biggest in totals:
            name = self._names[section]
            needs[name] += Load(urls, size, news)
            largest[name] = max(largest[name], biggest)
            if old_file is not None:
                staying[old_file], unchanged[old_file] = Load(urls, size, news), same

        for id, old in enumerate(self._old):
            if old.number:
                self._last_number[old.section] = max(self._last_number[old.section], old.number)
            if old.number and old.section:
                file = self._files[id] = self._file(id, old.section, old.number)
                file.load = old.untouched + staying.get(id, Load())
                intact = old.untouched.urls + unchanged[id] == old.load.urls
                legal = Load(old.load.urls, old.size, old.load.news).fits(self._limits)
                file.changed = old.stale or not (intact and legal and file.name == old.name)
                if old.frozen:
                    file.name, file.changed = old.name, False
        if self._repack:
            self._drop_emptiest_files(needs, largest)
        self._move_out_overflow(
            [p for p in self._files.values() if p.changed and not p.load.fits(p.capacity)]
        )

    def _drop_emptiest_files(self, needs: dict[str, Load], largest: Counter[str]) -> None:
        """Drop each section's emptiest files, as long as the others have room for all."""
        free = (file for file in self._files.values() if not self._old[file.id].frozen)
        for section, files in _by_section(free).items():
            files.sort(key=lambda file: (-file.load.urls, file.number))
            room = Load()
            for file in files:
                if needs[section].fits(room):
                    self._is_kept[file.id] = False
                    del self._files[file.id]
                # Entries are not divisible, so the last bytes of a file may go unused.
                room += file.capacity - Load(bytes=largest[section] - 1)

    def _move_out_overflow(self, overfull: list[PlannedFile]) -> None:
        ids = [file.id for file in overfull]

        def entries_in(segment: Segment) -> pl.DataFrame:
            found = self._facts(segment).filter("stays", pl.col("old_file").is_in(ids))
            return found.select("old_file", "size", "news", row=pl.col("offset") + segment.start)

        if not (overfull and self._store.segments):
            return
        rows = [self._moved_out]
        found = self._spill.concat(entries_in, self._store.segments)
        for (id,), entries in found.group_by("old_file"):
            file = self._files[id]
            leaving = filling.overflow(entries, file.capacity - self._old[id].untouched)
            file.load -= Load.of(leaving)
            rows.append(leaving["row"])
        self._moved_out = pl.concat(rows).sort()

    def _place_incoming(self) -> set[tuple[int, int]]:
        """Fill changing files first, then a section's last, then new ones. Return the moves."""

        def fetch(found: Assignment) -> tuple[Assignment, pl.DataFrame, pl.DataFrame]:
            incoming = self._spill.get(found.incoming)
            return found, incoming, filling.running_totals(incoming)

        pending = self._spill.map(self._incoming, self._store.segments)
        fillers = {}
        existing = _by_section(self._files.values())
        for number, name in enumerate(self._names):
            files = existing[name]
            spare = files if self._repack else files[-1:]
            order = [p for p in files if p.changed] + [p for p in spare if not p.changed]
            fillers[number] = Filler(order, partial(self._new_file, name))

        moves: set[tuple[int, int]] = set()
        for found, incoming, totals in ordered_map(fetch, pending):
            runs, start = [], 0
            for section, load in found.loads:
                runs += fillers[section].fill(totals, start, load)
                start += load.urls
            self._plan.assignments.append(replace(found, runs=runs))
            for section, added, changed in found.changes:
                self._plan.changes[self._names[section]].update(added=added, changed=changed)
            if self._matches and (moving := _moving(incoming, runs)).height:
                moves.update(moving.select("old_file", "file").unique().iter_rows())
                for section, count in moving["section"].value_counts().iter_rows():
                    self._plan.changes[self._names[section]]["moved"] += count
        return moves

    def _incoming(self, segment: Segment) -> Assignment:
        facts = self._facts(segment)
        incoming = facts.filter(~facts["stays"]) if self._matches else facts
        groups = incoming.with_row_index().group_by("section").agg("index", *LOAD).sort("section")
        incoming = incoming[groups.drop_in_place("index").explode()] if groups.height else incoming
        loads = [(section, Load(*load)) for section, *load in groups.iter_rows()]
        if not self._matches:
            stored = self._spill.put(incoming["offset", "size", "news"])
            return Assignment(
                segment, None, stored, loads, [(n, each.urls, 0) for n, each in loads]
            )
        is_new = pl.col("old_file").is_null()
        changes = facts[(~facts["unchanged"]).fill_null(True).arg_true()].group_by("section")
        stays = facts["stays"]
        staying = pl.Series("file", dtype=pl.UInt32).clear(segment.height)
        staying.scatter(facts["offset"].filter(stays), facts["old_file"].filter(stays))
        return Assignment(
            segment,
            self._spill.put(staying.to_frame()),
            self._spill.put(incoming["offset", "size", "news", "section", "old_file"]),
            loads,
            changes.agg(added=is_new.sum(), changed=(~is_new).sum()).rows(),
        )

    def _bridge(self, trading: set[int]) -> None:
        """Copy the URLs that move into a file that also loses some to bridges."""
        if not trading:
            return
        filler = Filler((), partial(self._new_file, None))
        for each in list(self._plan.assignments):
            moving = _moving(self._spill.get(each.incoming), each.runs)
            moving = moving.filter(pl.col("file").is_in(trading))
            if runs := filler.fill(filling.running_totals(moving), 0, Load.of(moving)):
                stored = self._spill.put(moving.select("offset"))
                self._plan.assignments.append(Assignment(each.segment, None, stored, runs=runs))
        self._plan.bridges = [file for file in self._files.values() if file.section is None]

    def _new_file(self, section: str | None) -> PlannedFile:
        self._last_number[section] += 1
        file = self._file(self._next_id, section, self._last_number[section])
        self._files[file.id] = file
        self._next_id += 1
        return file

    def _file(self, id: int, section: str | None, number: int) -> PlannedFile:
        slug = self._slugs[section] if section else ""
        name = mark.part_name(slug, number, self._gzip) if section else mark.bridge_name(number)
        header = self._markup.header(name, section)
        capacity = self._limits - Load(bytes=len(header) + len(FOOTER))
        return PlannedFile(id, name, section, slug, number, header, capacity)


def _moving(incoming: pl.DataFrame, runs: Sequence[tuple[int, int]]) -> pl.DataFrame:
    placed = incoming.with_columns(file=filling.spread_runs(runs))
    return placed.filter(pl.col("old_file") != pl.col("file"))


def _by_section(files: Iterable[PlannedFile]) -> defaultdict[str, list[PlannedFile]]:
    groups: defaultdict[str, list[PlannedFile]] = defaultdict(list)
    for file in sorted(files, key=lambda file: file.number):
        groups[file.section or ""].append(file)
    return groups
