"""Reading and writing the store."""

import contextlib
import json
import os
import sqlite3
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date
from functools import partial
from math import inf
from pathlib import Path
from typing import Any, Self

import polars as pl

from sitemapkit.core.errors import SourceError
from sitemapkit.coverage.clock import DAY
from sitemapkit.coverage.spilled import map_within_memory
from sitemapkit.coverage.stats.draws import Draw
from sitemapkit.coverage.store import schema
from sitemapkit.coverage.store.rows import Export, Figure, Observation, StoredExport
from sitemapkit.coverage.store.schema import SIGN

_LEEWAY = 2.0  # an engine counts a call when it arrives, and we when it leaves
_OBSERVED = pl.Schema(
    {"key": pl.Int128, "url": pl.String, "kind": pl.String, "value": pl.Int8, "at": pl.Float64}
    | dict.fromkeys(("reason", "last_crawl", "canonical", "label"), pl.String)
)
_IN_LIST = "IN (SELECT value FROM json_each(?))"


class Store:
    """Threads and processes may share it. Each write is on disk when its call returns."""

    def __init__(self, path: Path, create: bool = True) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._places: dict[str, tuple[str | None, int]] = {}
        if create and not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)
        with self._explained():
            self._db = _connect(path if path.exists() else ":memory:")
        try:
            self._prepare(may_use_copy=not create)
        except SourceError:
            self._db.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._db.close()

    # Quotas

    def reserve(self, site: str, now: float, quotas: Mapping[float, int]) -> float:
        """Count a call and return 0, or return how long to wait. `quotas` maps seconds to calls."""
        nth_last = "SELECT at FROM calls WHERE site = ? ORDER BY at DESC LIMIT 1 OFFSET ?"
        with self._writing() as db:
            waits = [
                at + seconds + _LEEWAY - now
                for seconds, most in quotas.items()
                for (at,) in db.execute(nth_last, (site, most - 1))
            ]
            wait: float = max([0, *waits])
            if not wait:
                db.execute("DELETE FROM calls WHERE site = ? AND at < ?", (site, now - 2 * DAY))
                db.execute("INSERT INTO calls VALUES (?, ?)", (site, now))
        return wait

    def calls(self, site: str, now: float) -> list[float]:
        """Return the times of the last 24 hours' calls, in order."""
        query = "SELECT at FROM calls WHERE site = ? AND at > ? ORDER BY at"
        return [at for (at,) in self._read(query, site, now - DAY)]

    # Answers about single URLs

    def expect_answers(self, urls: Sequence[str]) -> None:
        """Work out the keys of many URLs at once. One at a time, that costs as much as the call."""
        self._places = schema.places(urls)

    def add_observations(self, engine: str, observations: Sequence[Observation]) -> None:
        """Save what an engine said. Earlier observations of the same URLs stay."""
        with self._writing() as db:
            schema.insert_observations(db, engine, observations, self._places)

    def observations(
        self, engine: str, hosts: Collection[str], kinds: Collection[str], since: float
    ) -> pl.DataFrame:
        """Return the `key` and the fields of each observation from `since` on, the oldest first."""
        rows = self._read(
            f"SELECT {', '.join(_OBSERVED)} FROM observations WHERE engine = ? AND host {_IN_LIST}"
            f" AND kind {_IN_LIST} AND at >= ? ORDER BY at, rowid",
            *(engine, json.dumps([*hosts]), json.dumps([*kinds]), since),
        )
        frame = pl.DataFrame(rows, _OBSERVED, orient="row")
        return frame.with_columns(pl.col("key") + SIGN).cast({"key": pl.UInt64, "value": bool})

    def observed_keys(self, engine: str, since: float) -> pl.Series:
        """Return the sorted keys of the URLs of any site that were asked about from `since` on."""
        query = "SELECT key FROM observations WHERE engine = ? AND at >= ?"
        found = {key + SIGN for (key,) in self._read(query, engine, since)}
        return pl.Series("key", sorted(found), pl.UInt64)

    # Random samples

    def add_draws(
        self, engine: str, host: str, at: float, arc: int, sizes: Mapping[str, tuple[int, int]]
    ) -> dict[str, int]:
        """Start a run's draws, given each section's URLs and those with impressions.

        Return each draw's id, for its observations.
        """
        query = "INSERT INTO draws VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, 0, 0)"
        with self._writing() as db:
            return {
                section: db.execute(query, (engine, host, at, arc, section, *size)).lastrowid or 0
                for section, size in sizes.items()
            }

    def draws(self, engine: str, hosts: Collection[str], runs: Collection[float]) -> list[Draw]:
        """Return the draws of the runs that started at these times, the oldest first."""
        described = self._read(
            "SELECT id, at, arc, section, urls, seen_urls, restart, alarm FROM draws WHERE"
            f" engine = ? AND host {_IN_LIST} AND at >= ? ORDER BY at, id",
            *(engine, json.dumps([*hosts]), min(runs, default=inf)),
        )
        wanted = set(runs)
        query = "SELECT key, start, value, seen FROM observations WHERE draw = ?"
        found = []
        for values in (each for each in described if each[1] in wanted):
            draw, rows = Draw(*values), self._read(query, values[0])
            draw.fill((key + SIGN, first + SIGN, value, seen) for key, first, value, seen in rows)
            found.append(draw)
        return [draw for draw in found if draw.drawn]

    def runs(self, engine: str, hosts: Collection[str]) -> dict[float, bool]:
        """Return when each run that got an answer started, and whether it raised an alarm."""
        query = (
            f"SELECT at, max(restart) FROM draws WHERE engine = ? AND host {_IN_LIST} AND EXISTS"
            " (SELECT 1 FROM observations WHERE draw = id) GROUP BY at ORDER BY at"
        )
        return {at: bool(alarm) for at, alarm in self._read(query, engine, json.dumps([*hosts]))}

    def save_alarms(self, draws: Iterable[Draw]) -> None:
        """Save the `restart` and `alarm` of draws."""
        with self._writing() as db:
            rows = ((draw.restart, draw.alarm, draw.id) for draw in draws)
            db.executemany("UPDATE draws SET restart = ?, alarm = ? WHERE id = ?", rows)

    # The trend

    def add_figures(self, engine: str, site: str, figures: Iterable[Figure]) -> None:
        """Save results, in place of any for the same section, method and day."""
        with self._writing() as db:
            rows = ((engine, site, *figure) for figure in figures)
            db.executemany(f"INSERT OR REPLACE INTO figures VALUES ({'?, ' * 9}?)", rows)

    def figures(self, engine: str, site: str, section: str, method: str) -> list[Figure]:
        """Return a section's results by one method, the oldest first."""
        query = (
            f"SELECT {', '.join(Figure._fields)} FROM figures"
            " WHERE (engine, site, section, method) = (?, ?, ?, ?) ORDER BY day"
        )
        return [Figure(*row) for row in self._read(query, engine, site, section, method)]

    def latest_figures(self) -> list[tuple[str, str, Figure]]:
        """Return engine, site and figure for the last day of each engine and site."""
        query = (
            f"SELECT engine, site, {', '.join(Figure._fields)} FROM figures WHERE"
            " (engine, site, day) IN (SELECT engine, site, max(day) FROM figures GROUP BY 1, 2)"
        )
        return [(engine, site, Figure(*row)) for engine, site, *row in self._read(query)]

    # Files and bulk tables

    def add_export(self, digest: str, export: Export, replace: bool = False) -> bool:
        """Save an export, and tell whether that changed anything.

        One that is there already only takes on a site, a section or a mark that it is now given.
        """
        e = export
        values = (digest, e.kind, e.engine, e.name, e.day and str(e.day), e.site, e.sitemap)
        more = (e.section, e.at, e.by_outcome, json.dumps(dict(e.facts)))
        columns = "(site, section, by_outcome)"
        given = "(coalesce(excluded.site, site), coalesce(excluded.section, section), ?)"
        with self._writing() as db:
            for table in ("exports", "export_parts") if replace else ():
                db.execute(f"DELETE FROM {table} WHERE digest = ?", (digest,))
            if not db.execute("SELECT 1 FROM exports WHERE digest = ?", (digest,)).fetchall():
                schema.insert_parts(db, digest, schema.parquet_parts(e.parts(), e.reasons))
            changed = db.execute(
                f"INSERT INTO exports VALUES ({'?, ' * 10}?) ON CONFLICT (digest) DO UPDATE"
                f" SET {columns} = {given} WHERE {columns} IS NOT {given}",
                (*values, *more, e.by_outcome, e.by_outcome),
            )
            return changed.rowcount > 0

    def exports(self, kind: str, engine: str) -> list[StoredExport]:
        """List the exports of a kind in the order they came, without loading their tables."""
        found = []
        for digest, name, day, site, sitemap, section, at, by_outcome, facts in self._read(
            "SELECT digest, name, day, site, sitemap, section, at, by_outcome, facts FROM exports"
            " WHERE kind = ? AND engine = ? ORDER BY at, rowid",
            *(kind, engine),
        ):
            on = date.fromisoformat(day) if day else None
            more = (bool(by_outcome), json.loads(facts))
            found.append(StoredExport(digest, name, on, site, sitemap, section, at, *more))
        return found

    def parts(
        self, export: StoredExport, columns: list[str] | None = None
    ) -> Iterator[pl.DataFrame]:
        """Yield an export's rows, one part at a time. Of `columns`, it gives those that it has."""
        query = "SELECT number FROM export_parts WHERE digest = ? AND number >= 0 ORDER BY number"
        numbers = [number for (number,) in self._read(query, export.digest)]
        # Parts load ahead in threads, unless they have URLs: earlier releases wrote large ones.
        load = partial(self._part, export, columns=columns)
        is_narrow = columns and "url" not in columns
        parts = map_within_memory(load, numbers) if is_narrow else map(load, numbers)
        return (part for part in parts if part is not None)

    def rows(self, export: StoredExport, columns: list[str] | None = None) -> pl.DataFrame:
        """Return all of an export's rows."""
        return pl.concat(self.parts(export, columns))

    def reasons(self, export: StoredExport) -> pl.DataFrame:
        """Return an export's table of reasons."""
        found = self._part(export, schema.REASONS_PART)
        return pl.DataFrame() if found is None else found

    # Small values of any kind

    def put_record(self, site: str, kind: str, name: str, at: float, value: object) -> None:
        """Save any JSON value, in place of the site's record of that kind and name."""
        with self._writing() as db:
            row = (site, kind, name, at, json.dumps(value, default=str))
            db.execute("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?)", row)

    def records(self, kind: str, site: str | None = None) -> list[tuple[str, str, float, Any]]:
        """Return site, name, time and value of the records of a kind, the oldest first."""
        query = "SELECT site, name, at, value FROM records WHERE kind = ? AND site = ifnull(?,site)"
        rows = self._read(f"{query} ORDER BY at, rowid", kind, site)
        return [(site, name, at, json.loads(value)) for site, name, at, value in rows]

    # The store as a whole

    def sites(self) -> set[str]:
        """Return every site and property that the store names."""
        query = "SELECT site FROM figures UNION SELECT site FROM exports WHERE site NOT NULL"
        return {site for (site,) in self._read(query)}

    def engines(self) -> set[str]:
        """Return the search engines that there is evidence from."""
        query = "SELECT engine FROM exports UNION SELECT engine FROM figures"
        return {engine for (engine,) in self._read(query)}

    def mark_as_sample(self) -> None:
        """Record that the evidence is invented, so that every report on it says so."""
        with self._writing() as db:
            db.execute("INSERT OR IGNORE INTO marks VALUES ('sample')")

    def is_sample(self) -> bool:
        """Tell whether the evidence is invented."""
        return bool(self._read("SELECT 1 FROM marks WHERE name = 'sample'"))

    def _part(
        self, export: StoredExport, number: int, columns: list[str] | None = None
    ) -> pl.DataFrame | None:
        query = "SELECT rows FROM export_parts WHERE digest = ? AND number = ?"
        found = self._read(query, export.digest, number)
        if not found:
            return None
        [(parquet,)] = found
        if columns:
            stored = pl.read_parquet_schema(parquet)
            columns = [name for name in columns if name in stored]
        return pl.read_parquet(parquet, columns=columns)

    def _prepare(self, may_use_copy: bool) -> None:
        is_empty = not self._read("SELECT 1 FROM sqlite_master")
        if not is_empty and self._read("PRAGMA application_id") != [(schema.APPLICATION,)]:
            raise SourceError(f"{self.path} is another program's database. Pass another --store.")
        [(version,)] = self._read("PRAGMA user_version")
        if version > schema.FORMAT:
            raise SourceError(f"{self.path} was written by a newer sitemapkit. Upgrade sitemapkit.")
        if version == schema.FORMAT:
            return
        is_writable = os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK)
        if may_use_copy and not is_empty and not is_writable:  # a report needs only to read
            with self._explained(), contextlib.closing(self._db) as original:
                self._db = _connect(":memory:")
                original.backup(self._db)
        with self._writing() as db:  # one transaction, so a kill leaves the old format whole
            schema.upgrade(db)

    def _read(self, query: str, *values: object) -> list[Any]:
        with self._lock, self._explained():
            return self._db.execute(query, values).fetchall()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._explained(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield self._db

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise SourceError(
                f"Cannot use {self.path} as the store: {error}. Fix that, or pass another --store."
            ) from error


def _connect(place: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(place, timeout=60, isolation_level=None, check_same_thread=False)
