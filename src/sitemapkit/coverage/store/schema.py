"""The store's tables, and the migration from format 1.

Kinds of observation, export and record are open sets of names, so a new one needs no new table.
"""

import io
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import polars as pl

from sitemapkit.coverage.keys import hosts, keys
from sitemapkit.coverage.spilled import in_parts, map_within_memory
from sitemapkit.coverage.store.rows import Observation

FORMAT = 2
APPLICATION = 0x536D4B74
SIGN = 2**63  # SQLite's integers are signed, so this is taken off every key
ROWS_IN_A_PART = 500_000
REASONS_PART = -1
_TABLES = (
    "marks (name TEXT PRIMARY KEY)",
    "calls (site TEXT NOT NULL, at REAL NOT NULL)",
    """observations (engine TEXT NOT NULL, host TEXT, key INT NOT NULL, url TEXT NOT NULL,
        kind TEXT NOT NULL, value INT, at REAL NOT NULL, reason TEXT, last_crawl TEXT,
        canonical TEXT, label TEXT, draw INT, start INT, seen INT)""",
    """draws (id INTEGER PRIMARY KEY, engine TEXT NOT NULL, host TEXT NOT NULL, at REAL NOT NULL,
        arc INT NOT NULL, section TEXT NOT NULL, urls INT NOT NULL, seen_urls INT NOT NULL,
        restart INT NOT NULL DEFAULT 0, alarm INT NOT NULL DEFAULT 0)""",
    """figures (engine TEXT, site TEXT, section TEXT, day TEXT, method TEXT, urls INT, share REAL,
        low REAL, high REAL, indexed INT, PRIMARY KEY (engine, site, section, method, day))""",
    """exports (digest TEXT PRIMARY KEY, kind TEXT, engine TEXT, name TEXT, day TEXT, site TEXT,
        sitemap TEXT, section TEXT, at REAL, by_outcome INT, facts TEXT)""",
    "export_parts (digest TEXT, number INT, rows BLOB, PRIMARY KEY (digest, number))",
    "records (site TEXT, kind TEXT, name TEXT, at REAL, value TEXT, PRIMARY KEY (site,kind,name))",
)
_INDEXES = (
    "calls_in_order ON calls (site, at)",
    "observations_in_order ON observations (engine, host, kind, at)",
    "observations_by_draw ON observations (draw)",
    "draws_in_order ON draws (engine, host, at)",
)
_LONGEST_EXAMPLE_LIST = 1_000  # Search Console's limit


def upgrade(db: sqlite3.Connection) -> None:
    """Bring an empty store, or one of format 1, to this format. Call it inside a transaction."""
    (version,) = db.execute("PRAGMA user_version").fetchone()
    for table in _TABLES:
        db.execute(f"CREATE TABLE IF NOT EXISTS {table}")
    for index in _INDEXES:
        db.execute(f"CREATE INDEX IF NOT EXISTS {index}")
    if version == 1:
        _migrate_format_1(db)
    db.execute(f"PRAGMA application_id = {APPLICATION}")
    db.execute(f"PRAGMA user_version = {FORMAT}")


def places(urls: Sequence[str]) -> dict[str, tuple[str | None, int]]:
    """Return the host and the signed key that each URL is saved under."""
    if not urls:
        return {}
    texts = pl.Series(urls, dtype=pl.String)
    found = zip(urls, hosts(texts), keys(texts), strict=True)
    return {url: (host, key - SIGN) for url, host, key in found}


def insert_observations(
    db: sqlite3.Connection,
    engine: str,
    rows: Sequence[Observation],
    known: Mapping[str, tuple[str | None, int]],
) -> None:
    """Save observations under their host and key, some of which may be `known` already."""
    new = places([each.url for each in rows if each.url not in known])
    db.executemany(
        f"INSERT INTO observations VALUES ({'?, ' * 13}?)",
        (
            (engine, *place, *row[:-2], (row.start or 0) - SIGN, row.seen)
            for row in rows
            for place in [known.get(row.url) or new[row.url]]
        ),
    )


def insert_parts(db: sqlite3.Connection, digest: str, parts: Iterable[tuple[int, bytes]]) -> None:
    """Save an export's tables, as numbered Parquet files."""
    db.executemany("INSERT INTO export_parts VALUES (?, ?, ?)", ((digest, *p) for p in parts))


def parquet_parts(
    parts: Iterable[pl.DataFrame], reasons: pl.DataFrame
) -> Iterator[tuple[int, bytes]]:
    """Cut a table into parts, so that no value nears SQLite's limit and each loads by itself."""
    cut = (
        part.slice(start, ROWS_IN_A_PART)
        for part in in_parts(parts)
        for start in range(0, max(part.height, 1), ROWS_IN_A_PART)
    )
    return enumerate(map_within_memory(_parquet, chain([reasons], cut)), REASONS_PART)


def _parquet(rows: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    rows.write_parquet(buffer, compression_level=1, statistics=False)
    return buffer.getvalue()


def _migrate_format_1(db: sqlite3.Connection) -> None:
    answers = db.execute("SELECT url, indexed, at, reason FROM answers ORDER BY at, rowid")
    panel = [Observation(url, "panel", *rest) for url, *rest in answers.fetchall()]
    insert_observations(db, "google", panel, {})
    db.execute(
        "INSERT INTO figures SELECT 'google', site, section, day, 'sample', urls, share, low, high,"
        " CAST(round(urls * share) AS INT) FROM estimates"
    )
    described = "digest, kind, engine, name, day, site, sitemap, section, at"
    for (number,) in db.execute("SELECT rowid FROM imports ORDER BY rowid").fetchall():
        query = f"SELECT {described}, rows, reasons FROM imports WHERE rowid = ?"
        *values, rows, reasons = db.execute(query, (number,)).fetchone()
        by_outcome = values[1] == "statuses" and _is_example_list(rows)
        db.execute(f"INSERT INTO exports VALUES ({'?, ' * 10}'{{}}')", (*values, by_outcome))
        insert_parts(db, values[0], [(REASONS_PART, reasons), (0, rows)])
    for table in ("answers", "estimates", "imports"):
        db.execute(f"DROP TABLE {table}")


def _is_example_list(parquet: Any) -> bool:
    """Format 1 did not mark drilldowns. They are short, and all their rows say the same."""
    rows = pl.read_parquet(parquet, columns=["indexed", "reason"])
    return rows.height <= _LONGEST_EXAMPLE_LIST and rows.n_unique() == 1
