"""Gives every entry a file, leaving each URL where it was whenever it can stay."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

import polars as pl

from sitemapkit.build.ledger.ledger import Ledger, Page
from sitemapkit.build.plan.filling import (
    LOAD,
    Filler,
    Load,
    Part,
    overflow,
    running_totals,
    spread_runs,
)
from sitemapkit.build.previous.matching import Matches, OldFile
from sitemapkit.core import mark
from sitemapkit.core.parallel import ordered_map
from sitemapkit.core.spill import Spill, Ticket
from sitemapkit.sections.labels import Sections, is_named
from sitemapkit.sections.slugs import assign_slugs


@dataclass(frozen=True)
class FileRules:
    """`limits` are for a whole file. `wrapping` gives a file's header and footer."""

    limits: Load
    gzip: bool
    wrapping: Callable[[str, str | None], tuple[bytes, bytes]]
    repack: bool = False
    keep_sections: bool = False
    """A known URL changes section only if a column or a rule says so, as in an update."""


@dataclass(frozen=True)
class Assignment:
    """Where a page's entries go: some stay in their `home`, and `runs` share out the others."""

    page: Page
    staying: Ticket | None
    newcomers: Ticket
    runs: list[tuple[int, int]]

    def rows(self, spill: Spill) -> pl.DataFrame:
        """Return the `place` and `part` of each entry, part by part."""
        rows = spill.get(self.newcomers).select("place", part=spread_runs(self.runs))
        if self.staying is None:
            return rows
        rows = pl.concat([spill.get(self.staying).rename({"home": "part"}), rows])
        return rows.sort(pl.col("part").cast(pl.UInt64) * 2**32 + pl.col("place"))


@dataclass(frozen=True)
class _Arrivals:
    """A page's newcomers, section by section, and the load and the changes of each section."""

    page: Page
    staying: Ticket | None
    newcomers: Ticket
    loads: list[tuple[int, Load]]
    changes: list[tuple[int, int, int]]


@dataclass
class Plan:
    """What is to be written.

    `givers` are the parts that hand a URL to another. Where a giver also receives one, no order
    of replacing files keeps every URL listed, so `bridges` list those URLs meanwhile.
    """

    parts: list[Part] = field(default_factory=list)
    bridges: list[Part] = field(default_factory=list)
    givers: set[int] = field(default_factory=set)
    assignments: list[Assignment] = field(default_factory=list)
    changes: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))


class Placement:
    """Works out a plan in a few passes over the ledger's pages, none of which reads an entry."""

    def __init__(
        self,
        ledger: Ledger,
        sections: Sections,
        old: Sequence[OldFile],
        matches: Matches | None,
        rules: FileRules,
    ) -> None:
        self._ledger, self._sections, self._old = ledger, sections, old
        self._spill, self._matches, self._rules = ledger.spill, matches, rules
        self._names = sections.names
        self._parts: dict[int, Part] = {}
        self._next_id = len(old)
        self._last_number: Counter[str | None] = Counter()
        self._slugs = assign_slugs(
            self._names, {f.section: f.slug for f in old if f.section and f.number}
        )
        ids = {name: number for number, name in enumerate(self._names)}
        # For each old file, the section whose entries may stay in it.
        self._welcomes = pl.Series(
            [ids.get(f.section or "") if f.number else None for f in old], dtype=pl.UInt32
        )
        self._stayable = pl.repeat(True, len(old), eager=True)
        self._displaced = pl.Series(dtype=pl.UInt32)
        self._plan = Plan()

    def plan(self) -> Plan:
        """Return the plan."""
        if self._matches:
            self._keep_old_files()
        moves = self._place_newcomers()
        plan = self._plan
        plan.parts = [part for part in self._parts.values() if part.load.urls]
        in_place = {
            p.id for p in plan.parts if p.id < len(self._old) and p.name == self._old[p.id].name
        }
        plan.givers = {home for home, _ in moves} & in_place
        self._bridge({part for _, part in moves} & plan.givers)
        return plan

    def _facts(self, page: Page) -> pl.DataFrame:
        """Return a page's rows with their `section`, old `home`, and whether each `stays`."""
        facts = self._spill.get(page.facts)
        facts = facts.with_columns(section=self._sections.numbers(facts["label"])).with_row_index(
            "place"
        )
        if self._matches:
            homes = self._best_homes(page, facts["section"])
            welcome = self._welcomes.gather(homes // 2)
            if self._rules.keep_sections:
                kept = pl.when(~is_named(facts["label"])).then(welcome)
                facts = facts.with_columns(section=pl.coalesce(kept, "section"))
            stays = (welcome == facts["section"]) & self._stayable.gather(homes // 2)
            stays = stays.fill_null(False) & ~page.mask(self._displaced)
            facts = facts.with_columns(home=homes // 2, same=homes % 2 == 1, stays=stays)
        else:
            facts = facts.with_columns(home=pl.lit(None, pl.UInt32), same=False, stays=False)
        return facts.drop("label").filter(self._ledger.is_live(page))

    def _best_homes(self, page: Page, sections: pl.Series) -> pl.Series:
        """Of two copies of a URL, prefer the one in its section, then the one in the later file."""
        assert self._matches
        homes = self._matches.homes(page)
        spares = self._matches.spares.filter(
            pl.col("row").is_between(page.start, page.start + page.height, "left")
        )
        if spares.is_empty():
            return homes
        places = spares["row"] - page.start
        both = pl.DataFrame(
            {
                "place": pl.concat([places, places]),
                "home": pl.concat([spares["home"], homes.gather(places)]),
            }
        )
        fits = self._welcomes.gather(both["home"] // 2).eq_missing(sections.gather(both["place"]))
        best = both.sort(pl.lit(fits), "home").unique("place", keep="last")
        return homes.clone().scatter(best["place"], best["home"])

    def _keep_old_files(self) -> None:
        def tally(page: Page) -> pl.DataFrame:
            largest = pl.col("size").max().alias("largest")
            groups = self._facts(page).group_by("section", home=pl.when("stays").then("home"))
            return groups.agg(*LOAD, pl.col("same").sum(), largest)

        staying: dict[int, Load] = {}
        unchanged: Counter[int] = Counter()
        needs: defaultdict[str, Load] = defaultdict(Load)
        largest: Counter[str] = Counter()
        pages = list(self._spill.map(tally, self._ledger.pages))
        sums = pl.col("urls", "bytes", "news", "same").sum(), pl.col("largest").max()
        totals = pl.concat(pages).group_by("section", "home").agg(sums).rows() if pages else []
        for section, home, urls, size, news, same, biggest in totals:
            name = self._names[section]
            needs[name] += Load(urls, size, news)
            largest[name] = max(largest[name], biggest)
            if home is not None:
                staying[home], unchanged[home] = Load(urls, size, news), same

        for id, old in enumerate(self._old):
            if old.number:
                self._last_number[old.section] = max(self._last_number[old.section], old.number)
            if old.number and old.section:
                part = self._parts[id] = self._part(id, old.section, old.number)
                part.load = old.untouched + staying.get(id, Load())
                intact = old.untouched.urls + unchanged[id] == old.load.urls
                legal = Load(old.load.urls, old.size, old.load.news).fits(self._rules.limits)
                part.changed = old.stale or not (intact and legal and part.name == old.name)
        if self._rules.repack:
            self._dissolve(needs, largest)
        self._shed([p for p in self._parts.values() if p.changed and not p.load.fits(p.capacity)])

    def _dissolve(self, needs: dict[str, Load], largest: Counter[str]) -> None:
        """Give up each section's emptiest files, as long as the others have room for all."""
        for section, parts in _by_section(self._parts.values()).items():
            parts.sort(key=lambda part: (-part.load.urls, part.number))
            room = Load()
            for part in parts:
                if needs[section].fits(room):
                    self._stayable[part.id] = False
                    del self._parts[part.id]
                # Entries are not divisible, so the last bytes of a file may go unused.
                room += part.capacity - Load(bytes=largest[section] - 1)

    def _shed(self, overfull: list[Part]) -> None:
        ids = [part.id for part in overfull]

        def residents(page: Page) -> pl.DataFrame:
            found = self._facts(page).filter("stays", pl.col("home").is_in(ids))
            return found.select("home", "size", "news", row=pl.col("place") + page.start)

        if not (overfull and self._ledger.pages):
            return
        rows = [self._displaced]
        for (id,), entries in pl.concat(self._spill.map(residents, self._ledger.pages)).group_by(
            "home"
        ):
            part = self._parts[id]
            leaving = overflow(entries, part.capacity - self._old[id].untouched)
            part.load -= Load.of(leaving)
            rows.append(leaving["row"])
        self._displaced = pl.concat(rows).sort()

    def _place_newcomers(self) -> set[tuple[int, int]]:
        """Fill changing files first, then a section's last, then new ones. Return the moves."""

        def fetch(found: _Arrivals) -> tuple[_Arrivals, pl.DataFrame, pl.DataFrame]:
            newcomers = self._spill.get(found.newcomers)
            return found, newcomers, running_totals(newcomers)

        arrivals = self._spill.map(self._arrivals, self._ledger.pages)
        fillers = {}
        existing = _by_section(self._parts.values())
        for number, name in enumerate(self._names):
            parts = existing[name]
            spare = parts if self._rules.repack else parts[-1:]
            order = [p for p in parts if p.changed] + [p for p in spare if not p.changed]
            fillers[number] = Filler(order, partial(self._new_part, name))

        moves: set[tuple[int, int]] = set()
        for found, newcomers, totals in ordered_map(fetch, arrivals):
            runs, start = [], 0
            for section, load in found.loads:
                runs += fillers[section].pour(totals, start, load)
                start += load.urls
            self._plan.assignments.append(
                Assignment(found.page, found.staying, found.newcomers, runs)
            )
            for section, added, changed in found.changes:
                self._plan.changes[self._names[section]].update(added=added, changed=changed)
            if self._matches and (movers := _movers(newcomers, runs)).height:
                moves.update(movers.select("home", "part").unique().iter_rows())
                for section, count in movers["section"].value_counts().iter_rows():
                    self._plan.changes[self._names[section]]["moved"] += count
        return moves

    def _arrivals(self, page: Page) -> _Arrivals:
        facts = self._facts(page)
        newcomers = facts.filter(~facts["stays"]).sort("section", maintain_order=True)
        groups = newcomers.group_by("section", maintain_order=True).agg(LOAD)
        loads = [(section, Load(*load)) for section, *load in groups.iter_rows()]
        if not self._matches:
            stored = self._spill.put(newcomers["place", "size", "news"])
            return _Arrivals(page, None, stored, loads, [(n, each.urls, 0) for n, each in loads])
        is_new = pl.col("home").is_null()
        changes = facts.filter(is_new | ~pl.col("same")).group_by("section")
        return _Arrivals(
            page,
            self._spill.put(facts.filter("stays")["place", "home"]),
            self._spill.put(newcomers["place", "size", "news", "section", "home"]),
            loads,
            changes.agg(added=is_new.sum(), changed=(~is_new).sum()).rows(),
        )

    def _bridge(self, tangled: set[int]) -> None:
        """Copy the URLs that move into a giver to bridges."""
        if not tangled:
            return
        filler = Filler((), partial(self._new_part, None))
        for each in list(self._plan.assignments):
            movers = _movers(self._spill.get(each.newcomers), each.runs)
            movers = movers.filter(pl.col("part").is_in(tangled))
            if runs := filler.pour(running_totals(movers), 0, Load.of(movers)):
                stored = self._spill.put(movers.select("place"))
                self._plan.assignments.append(Assignment(each.page, None, stored, runs))
        self._plan.bridges = [part for part in self._parts.values() if part.section is None]

    def _new_part(self, section: str | None) -> Part:
        self._last_number[section] += 1
        part = self._part(self._next_id, section, self._last_number[section])
        self._parts[part.id] = part
        self._next_id += 1
        return part

    def _part(self, id: int, section: str | None, number: int) -> Part:
        slug = self._slugs[section] if section else ""
        name = (
            mark.part_name(slug, number, self._rules.gzip) if section else mark.bridge_name(number)
        )
        header, footer = self._rules.wrapping(name, section)
        capacity = self._rules.limits - Load(bytes=len(header) + len(footer))
        return Part(id, name, section, slug, number, header, footer, capacity)


def _movers(newcomers: pl.DataFrame, runs: list[tuple[int, int]]) -> pl.DataFrame:
    return newcomers.with_columns(part=spread_runs(runs)).filter(pl.col("home") != pl.col("part"))


def _by_section(parts: Iterable[Part]) -> defaultdict[str, list[Part]]:
    groups: defaultdict[str, list[Part]] = defaultdict(list)
    for part in sorted(parts, key=lambda part: part.number):
        groups[part.section or ""].append(part)
    return groups
