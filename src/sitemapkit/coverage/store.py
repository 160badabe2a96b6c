"""The evidence, in one private SQLite file.

Everything about a page is filed under its full URL, and everything else under its site, so one
store serves many sites. A later version may add tables and columns, and must keep reading these.
"""

import contextlib
import hashlib
import io
import os
import sqlite3
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Any, Literal, Self

import polars as pl

from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError, SourceError
from sitemapkit.core.mark import TOP_INDEX, find_mark
from sitemapkit.coverage.clock import DAY, MINUTE
from sitemapkit.coverage.keys import keys
from sitemapkit.coverage.stats.sampler import UNASKED, Record

FORMAT = 1
APPLICATION = 0x536D4B74
CALLS_A_DAY = 2_000
CALLS_A_MINUTE = 600
HISTORY_DAYS = 200
_LEEWAY = 2.0  # Google counts a call when it arrives, and we when it leaves
_TABLES = (
    "marks (name TEXT PRIMARY KEY)",
    "calls (site TEXT NOT NULL, at REAL NOT NULL)",
    "answers (site TEXT NOT NULL, url TEXT NOT NULL, at REAL NOT NULL, indexed INT, reason TEXT)",
    "estimates (site TEXT, section TEXT, day TEXT, urls INT, share REAL, low REAL, high REAL,"
    " PRIMARY KEY (site, section, day))",
    "imports (digest TEXT PRIMARY KEY, name TEXT, kind TEXT, engine TEXT, day TEXT, site TEXT,"
    " sitemap TEXT, section TEXT, at REAL, rows BLOB, reasons BLOB)",
)
Kind = Literal["totals", "statuses", "impressions"]


@dataclass(frozen=True)
class Export:
    """Evidence that came as a file, or in bulk. `day` is None unless the file gives one.

    The rows of totals are `day`, `indexed`, `excluded`, and their reasons `reason`, `pages`.
    Those of statuses are `url`, `indexed`, `reason` and, if they are of several days, `day`.
    Those of impressions are `url`.
    `sitemap` is the filter of totals: "" if they say there was none, None if they do not say.
    `by_outcome` marks statuses whose URLs were chosen by their status, as in a drilldown.
    """

    name: str
    kind: Kind
    rows: pl.DataFrame
    reasons: pl.DataFrame = field(default_factory=pl.DataFrame)
    engine: str = "google"
    day: date | None = None
    site: str | None = None
    sitemap: str | None = None
    section: str | None = None
    at: float = 0
    by_outcome: bool = False

    @property
    def moment(self) -> float:
        """The start of its day or, for want of one, when it was stored."""
        return datetime.combine(self.day, time(), UTC).timestamp() if self.day else self.at


def private_folder() -> Path:
    """Return the user's own folder for the login and the default store."""
    home = os.environ.get("APPDATA" if sys.platform == "win32" else "XDG_CONFIG_HOME")
    return Path(home or Path.home() / ".config") / "sitemapkit"


def store_path(given: Address | None, tree: Address = "") -> Path:
    """Return where the store is, unless that is somewhere public."""
    path = Path(given or private_folder() / "coverage.sqlite")
    served = Path(tree).resolve() if tree and os.path.isdir(tree) else None  # noqa: PTH112
    for folder in path.resolve().parents:
        if folder == served or _holds_our_tree(folder):
            raise ConfigError(
                f"The store {path} would lie in the published folder {folder}, where anyone could "
                "download it. Pass --store with a place outside that folder."
            )
    return path


def _holds_our_tree(folder: Path) -> bool:
    try:
        with (folder / TOP_INDEX).open("rb") as index:
            return find_mark(index.read(500), index.name) is not None
    except OSError:
        return False


class Store:
    """Threads and processes may share it. Each write is on disk when its call returns."""

    def __init__(self, path: Path, create: bool = True) -> None:
        self.path = path
        self._lock = threading.Lock()
        if create and not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)
        with self._explained():
            place = path if path.exists() else ":memory:"
            self._db = sqlite3.connect(
                place, timeout=60, isolation_level=None, check_same_thread=False
            )
        try:
            self._prepare()
        except SourceError:
            self._db.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._db.close()

    @contextlib.contextmanager
    def turn(self, site: str, wait: Callable[[], None]) -> Iterator[None]:
        """Let one run at a time ask about a site, or both would ask about the same URLs.

        The lock is an empty database, since SQLite's locks are portable and end with a kill.
        """
        name = hashlib.sha256(os.fsencode(self.path.resolve()) + site.encode()).hexdigest()[:16]
        path = private_folder() / "locks" / name
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError, sqlite3.Error):  # a home may be read-only
                path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                path.parent.mkdir(exist_ok=True)
                lock = stack.enter_context(contextlib.closing(sqlite3.connect(path, timeout=0.2)))
                while not _is_taken_now(lock):
                    wait()
            yield

    def reserve(self, site: str, now: float) -> float:
        """Count a call against the site's quotas and return 0, or return how long to wait."""
        nth_last = "SELECT at FROM calls WHERE site = ? ORDER BY at DESC LIMIT 1 OFFSET ?"
        with self._writing() as db:
            waits = [
                at + window + _LEEWAY - now
                for most, window in ((CALLS_A_DAY, DAY), (CALLS_A_MINUTE, MINUTE))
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

    def add_answer(self, site: str, url: str, at: float, indexed: bool | None, reason: str) -> None:
        """Save an answer, or with None a failed call. A URL keeps its last two answers."""
        last = "SELECT max(rowid) FROM answers WHERE url = :url AND indexed NOT NULL"
        with self._writing() as db:
            if indexed is not None:
                db.execute(
                    f"DELETE FROM answers WHERE url = :url AND rowid < ({last})", {"url": url}
                )
            db.execute(
                "INSERT INTO answers VALUES (?, ?, ?, ?, ?)", (site, url, at, indexed, reason)
            )

    def records(self, now: float) -> dict[int, Record]:
        """Return what the last months' calls said, by key."""
        rows = self._read(
            "SELECT url, at, indexed, reason FROM answers WHERE at > ? ORDER BY at, rowid",
            now - HISTORY_DAYS * DAY,
        )
        found: dict[int, Record] = {}
        urls = pl.Series([row[0] for row in rows], dtype=pl.String)
        for key, (_, at, indexed, reason) in zip(keys(urls), rows, strict=True):
            answer = None if indexed is None else bool(indexed)
            found[key] = found.get(key, UNASKED).after(at, answer, reason)
        return found

    def add_estimates(self, rows: Iterable[tuple[str, str, str, int, float, float, float]]) -> None:
        """Save site, section, day, URLs, share, low and high, for the trend."""
        with self._writing() as db:
            db.executemany("INSERT OR REPLACE INTO estimates VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def estimates(self, site: str, section: str) -> list[tuple[str, int, float, float, float]]:
        """Return day, URLs, share, low and high, the oldest first."""
        query = "SELECT day, urls, share, low, high FROM estimates WHERE site = ? AND section = ?"
        return self._read(f"{query} ORDER BY day", site, section)

    def add_export(self, digest: str, export: Export, replace: bool = False) -> bool:
        """Save an export, and tell whether that changed anything.

        One that is there already only takes on a site or a section that it is now given.
        """
        e = export
        day, blobs = e.day and str(e.day), (_packed(e.rows), _packed(e.reasons))
        values = (digest, e.name, e.kind, e.engine, day, e.site, e.sitemap, e.section, e.at, *blobs)
        given = "(coalesce(excluded.site, site), coalesce(excluded.section, section))"
        with self._writing() as db:
            if replace:
                db.execute("DELETE FROM imports WHERE digest = ?", (digest,))
            changed = db.execute(
                f"INSERT INTO imports VALUES ({'?, ' * 10}?) ON CONFLICT (digest) DO UPDATE"
                f" SET (site, section) = {given} WHERE (site, section) IS NOT {given}",
                values,
            )
            return changed.rowcount > 0

    def exports(self, kind: Kind, engine: str = "google") -> list[Export]:
        """Return the exports of a kind, in the order they came."""
        found = self._read(
            "SELECT name, rows, reasons, day, site, sitemap, section, at FROM imports"
            " WHERE kind = ? AND engine = ? ORDER BY at, rowid",
            kind,
            engine,
        )
        return [
            Export(name, kind, pl.read_parquet(rows), pl.read_parquet(why), engine, _day(on), *rest)
            for name, rows, why, on, *rest in found
        ]

    def sites(self) -> set[str]:
        """Return every site and property that the store names."""
        query = "SELECT site FROM estimates UNION SELECT site FROM imports WHERE site NOT NULL"
        return {site for (site,) in self._read(query)}

    def engines(self) -> set[str]:
        """Return the search engines that exports came from."""
        return {engine for (engine,) in self._read("SELECT DISTINCT engine FROM imports")}

    def mark_as_sample(self) -> None:
        """Record that the evidence is invented, so that every report on it says so."""
        with self._writing() as db:
            db.execute("INSERT OR IGNORE INTO marks VALUES ('sample')")

    def is_sample(self) -> bool:
        """Tell whether the evidence is invented."""
        return bool(self._read("SELECT 1 FROM marks WHERE name = 'sample'"))

    def _prepare(self) -> None:
        if not self._read("SELECT 1 FROM sqlite_master"):
            with self._writing() as db:
                for table in _TABLES:
                    db.execute(f"CREATE TABLE IF NOT EXISTS {table}")
                db.execute("CREATE INDEX IF NOT EXISTS calls_in_order ON calls (site, at)")
                db.execute("CREATE INDEX IF NOT EXISTS answers_by_url ON answers (url)")
                db.execute(f"PRAGMA application_id = {APPLICATION}")
                db.execute(f"PRAGMA user_version = {FORMAT}")
        if self._read("PRAGMA application_id") != [(APPLICATION,)]:
            raise SourceError(f"{self.path} is another program's database. Pass another --store.")
        if self._read("PRAGMA user_version")[0][0] > FORMAT:
            raise SourceError(f"{self.path} was written by a newer sitemapkit. Upgrade sitemapkit.")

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
                f"Cannot use {self.path} as the store: {error}. Mend that, or pass another --store."
            ) from error


def _is_taken_now(lock: sqlite3.Connection) -> bool:
    try:
        lock.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True


def _packed(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()


def _day(text: str | None) -> date | None:
    return date.fromisoformat(text) if text else None
