"""SQLite, PostgreSQL and MySQL. A query runs read-only, and its rows arrive in batches."""

import contextlib
import importlib
import os
import re
import socket
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote

from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError, SourceError
from sitemapkit.tables import mysql
from sitemapkit.tables.chunk import Chunk, Reading
from sitemapkit.tables.database_urls import split_url
from sitemapkit.tables.objects import chunks_of, transposed

BATCH_ROWS = 50_000
VARIABLES = ("SITEMAPKIT_DATABASE_URL", "DATABASE_URL")
SQLITE_SUFFIXES = (".db", ".sqlite", ".sqlite3")

FIRST_ROWS_SECONDS = 900
NEXT_ROWS_SECONDS = 60
_CONNECT_SECONDS = 30
_OTHER_SCHEMES = {"postgres": "postgresql", "mariadb": "mysql"}
_DRIVERS = {"sqlite": "sqlite3", "postgresql": "psycopg", "mysql": "pymysql"}
_READ_AS_TEXT = ("date", "timestamp", "timestamptz", "numeric", "json", "jsonb", "int4", "int8")
# The last two forms are not read, but they hold a password, which no message may quote.
_ADDRESS = re.compile(
    r"(?i)(?!https?:)(?:[a-z][\w+:.-]+://|(?:postgres|mysql|mariadb)[\w+]*:"
    r"|(?:.*[\s;])?(?:password|pwd)\s*=|[\w.-]{2,}:.*@)"
)


def is_database_url(place: str) -> bool:
    """Tell whether a place is an address of some other kind than a web site's."""
    return bool(_ADDRESS.match(place))


@dataclass(frozen=True)
class Database:
    """Where to connect. Only `name` may be shown."""

    kind: str
    name: str
    settings: dict[str, str] = field(repr=False)
    read_timeout: int | None = None

    @classmethod
    def at(cls, url: Address | None) -> Self:
        """Take a connection URL or an SQLite file's path; by default, from the environment."""
        url = os.fspath(url or next(filter(None, map(os.environ.get, VARIABLES)), "")).strip()
        if not url:
            raise ConfigError(
                f"A query needs a database: pass --database URL, or set {VARIABLES[0]}."
            )
        scheme, marked, rest = url.partition("://")
        scheme = scheme.lower().partition("+")[0]
        if scheme == "sqlite" or (not marked and os.path.isfile(url)):  # noqa: PTH113
            path = unquote(rest.partition("?")[0].removeprefix("/")) if marked else url
            # One slash more or less is the usual slip, and sqlite:/// can be read both ways.
            if not Path(path).exists() and Path("/", path).is_file():
                path = f"/{path}"
            return cls("sqlite", path, {"path": path})
        kind, settings = _OTHER_SCHEMES.get(scheme, scheme), split_url(rest)
        if kind not in _DRIVERS or settings is None:
            raise ConfigError(
                "The database must be the path of an SQLite file that exists, or a URL such as "
                "postgresql://user:password@host/name, mysql://user:password@host/name or "
                "sqlite:///shop.db."
            )
        seconds = settings.pop("read_timeout", None)
        if seconds and not re.fullmatch("[1-9][0-9]{0,5}", seconds):
            raise ConfigError("In the database's URL, read_timeout is a whole number of seconds.")
        return cls(kind, settings.get("name", scheme), settings, int(seconds) if seconds else None)

    def read(self, query: str, source: str, reading: Reading) -> Iterator[Chunk]:
        """Yield a query's rows. Whatever breaks it off raises, so a part is never published."""
        driver, row, timeout = self._driver(), 1, _Timeout(self.read_timeout)
        try:
            with getattr(self, f"_{self.kind}")(driver, timeout) as cursor:
                for columns in self._batches(cursor, query, source, timeout):
                    yield from chunks_of(columns, row, source, reading)
                    row += len(columns[0][1])
        except (driver.Error, OSError, UnicodeError, RuntimeError) as error:
            reason = timeout.complaint or " ".join(str(error).split())
            for key, secret in self.settings.items():
                if "password" in key:
                    reason = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", reason)
            after = f" after row {row - 1:,}" if row > 1 else ""
            raise SourceError(
                f"{source} failed{after}, so nothing was published: {reason}"
            ) from None

    def _batches(
        self, cursor: Any, query: str, source: str, timeout: "_Timeout"
    ) -> Iterator[list[tuple[str, Any]]]:
        with timeout.waiting(_CONNECT_SECONDS):
            zone = mysql.SessionZone(cursor) if self.kind == "mysql" else None
        with timeout.waiting(FIRST_ROWS_SECONDS):
            cursor.execute(re.sub(r"[;\s]+$", "", query))
            if not (described := cursor.description):
                raise SourceError(f"{source} returns no rows. Give a SELECT.")
            rows = cursor.fetchmany(BATCH_ROWS)
        while rows:
            columns = transposed([column[0] for column in described], rows)
            yield [
                (name, zone.marked(values) if zone and column[1] == mysql.TIMESTAMP else values)
                for (name, values), column in zip(columns, described, strict=True)
            ]
            with timeout.waiting(NEXT_ROWS_SECONDS):
                rows = cursor.fetchmany(BATCH_ROWS)

    def _driver(self) -> Any:
        try:
            return importlib.import_module(_DRIVERS[self.kind])
        except ImportError:
            raise ConfigError(
                f"This database needs a driver. Install sitemapkit with its extra [{self.kind}], "
                f"or run: pip install '{_DRIVERS[self.kind].replace('pg', 'pg[binary]')}'"
            ) from None

    @contextlib.contextmanager
    def _sqlite(self, sqlite3: Any, timeout: "_Timeout") -> Iterator[Any]:
        address = Path(self.settings["path"]).resolve().as_uri() + "?mode=ro"
        with contextlib.closing(sqlite3.connect(address, uri=True, timeout=_CONNECT_SECONDS)) as db:
            yield db.cursor()

    @contextlib.contextmanager
    def _postgresql(self, psycopg: Any, timeout: "_Timeout") -> Iterator[Any]:
        from psycopg.types.string import TextLoader

        settings = {"connect_timeout": _CONNECT_SECONDS, "client_encoding": "utf8"} | {
            "dbname" if key == "name" else key: value for key, value in self.settings.items()
        }
        # As one string, no option in the URL can be taken for an argument of psycopg's own.
        connection = psycopg.connect(psycopg.conninfo.make_conninfo(**settings))
        timeout.descriptor = connection.fileno
        connection.read_only = True
        # The server's own text is quicker than Python objects, and keeps what a time says.
        for name in _READ_AS_TEXT:
            connection.adapters.register_loader(name, TextLoader)
        # The connection closes first, so that the cursor does not wait for a silent server.
        with connection.cursor("sitemapkit") as cursor, contextlib.closing(connection):
            with timeout.waiting(_CONNECT_SECONDS):
                connection.execute("SET DateStyle = ISO")
            yield cursor

    @contextlib.contextmanager
    def _mysql(self, pymysql: Any, timeout: "_Timeout") -> Iterator[Any]:
        connection = pymysql.connect(
            **mysql.connect_arguments(self.settings),
            conv=pymysql.converters.encoders,  # with no decoders, values stay the server's text
            connect_timeout=_CONNECT_SECONDS,
            defer_connect=True,
        )
        timeout.descriptor = lambda: connection._sock.fileno()
        try:
            with timeout.waiting(_CONNECT_SECONDS):
                connection.connect()
                cursor = connection.cursor(pymysql.cursors.SSCursor)
                cursor.execute("START TRANSACTION READ ONLY")
            yield cursor
        finally:
            # Left active, the driver would go on to read all the rest from a closed socket.
            if connection._result:
                connection._result.unbuffered_active = False
            with contextlib.suppress(pymysql.Error):
                connection.close()


class _Timeout:
    """Shuts a connection's socket when the server takes too long. libpq has no such setting."""

    def __init__(self, seconds: int | None) -> None:
        self._seconds, self._longest_wait = seconds, 0.0
        self.descriptor: Callable[[], int] | None = None
        self.complaint = ""

    @contextlib.contextmanager
    def waiting(self, usual_seconds: float) -> Iterator[None]:
        # A query that has been slow so far is given longer.
        seconds = self._seconds or max(usual_seconds, 10 * self._longest_wait)
        timer, start = threading.Timer(seconds, self._hang_up, [seconds]), time.monotonic()
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
        self._longest_wait = max(self._longest_wait, time.monotonic() - start)

    def _hang_up(self, seconds: float) -> None:
        if not self.descriptor:
            return
        self.complaint = (
            f"timed out after {seconds:.0f} s with no answer from the server. If the query is "
            "that slow, add read_timeout=SECONDS to the options in the database's URL."
        )
        # The connection may not be open yet, or may have closed in the meantime.
        with (
            contextlib.suppress(Exception),
            socket.socket(fileno=socket.dup(self.descriptor())) as copy,
        ):
            copy.shutdown(socket.SHUT_RDWR)
