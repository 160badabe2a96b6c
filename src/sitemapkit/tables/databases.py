"""SQLite, PostgreSQL and MySQL. A query runs read-only, and its rows arrive in batches."""

import contextlib
import importlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl, unquote

import polars as pl

from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError, SourceError
from sitemapkit.tables.chunk import Chunk, Reading
from sitemapkit.tables.objects import chunks_of, transposed

BATCH_ROWS = 50_000
VARIABLES = ("SITEMAPKIT_DATABASE_URL", "DATABASE_URL")
SQLITE_SUFFIXES = (".db", ".sqlite", ".sqlite3")

_CONNECT_SECONDS = 30
_KINDS = {
    "postgresql": "postgresql",
    "postgres": "postgresql",
    "mysql": "mysql",
    "mariadb": "mysql",
}
_DRIVERS = {"sqlite": "sqlite3", "postgresql": "psycopg", "mysql": "pymysql"}
# A password may hold any character unescaped, so it runs to the last @.
_URL = re.compile(
    r"(?:(?P<user>[^:/?]*)(?::(?P<password>.*))?@)?(?P<host>\[[^]]*\]|[^:/?@]*)"
    r"(?::(?P<port>[0-9]+))?(?:/(?P<name>[^?@]*))?(?:\?(?P<options>.*))?"
)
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
        parts = _URL.fullmatch(rest)
        if scheme not in _KINDS or not parts:
            raise ConfigError(
                "The database must be the path of an SQLite file that exists, or a URL such as "
                "postgresql://user:password@host/name, mysql://user:password@host/name or "
                "sqlite:///shop.db."
            )
        given = {key: unquote(value) for key, value in parts.groupdict().items() if value}
        given.pop("options", None)
        settings = given | dict(parse_qsl(parts["options"] or ""))
        settings["host"] = settings.get("host", "").strip("[]")
        return cls(_KINDS[scheme], given.get("name", scheme), settings)

    def read(
        self, query: str, section: str | None, source: str, reading: Reading
    ) -> Iterator[Chunk]:
        """Yield a query's rows. Whatever breaks it off raises, so a part is never published."""
        driver, row = self._driver(), 1
        try:
            with getattr(self, f"_{self.kind}")(driver) as cursor:
                cursor.execute(re.sub(r"[;\s]+$", "", query))
                if not cursor.description:
                    raise SourceError(f"{source} returns no rows. Give a SELECT.")
                names = [column[0] for column in cursor.description]
                while rows := cursor.fetchmany(BATCH_ROWS):
                    for chunk in chunks_of(transposed(names, rows), row, source, reading):
                        load = partial(_in_section, chunk, section) if section else chunk.load
                        yield replace(chunk, load=load)
                    row += len(rows)
        except (driver.Error, OSError, UnicodeError, RuntimeError) as error:
            reason = " ".join(str(error).split())
            if password := self.settings.get("password"):
                reason = re.sub(rf"(?<!\w){re.escape(password)}(?!\w)", "***", reason)
            after = f" after row {row - 1:,}" if row > 1 else ""
            raise SourceError(
                f"{source} failed{after}, so nothing was published: {reason}"
            ) from None

    def _driver(self) -> Any:
        try:
            return importlib.import_module(_DRIVERS[self.kind])
        except ImportError:
            raise ConfigError(
                f"This database needs a driver. Install sitemapkit with its extra [{self.kind}], "
                f"or run: pip install '{_DRIVERS[self.kind].replace('pg', 'pg[binary]')}'"
            ) from None

    @contextlib.contextmanager
    def _sqlite(self, sqlite3: Any) -> Iterator[Any]:
        address = Path(self.settings["path"]).resolve().as_uri() + "?mode=ro"
        with contextlib.closing(sqlite3.connect(address, uri=True, timeout=_CONNECT_SECONDS)) as db:
            yield db.cursor()

    @contextlib.contextmanager
    def _postgresql(self, psycopg: Any) -> Iterator[Any]:
        from psycopg.types.string import TextLoader

        settings = {"connect_timeout": _CONNECT_SECONDS, "client_encoding": "utf8"} | {
            "dbname" if key == "name" else key: value
            for key, value in self.settings.items()
            if value
        }
        with contextlib.closing(psycopg.connect(**settings)) as connection:
            connection.read_only = True
            connection.execute("SET DateStyle = ISO")
            # The server's own text is quicker than Python objects, and keeps what a time says.
            for name in (
                "date",
                "timestamp",
                "timestamptz",
                "numeric",
                "json",
                "jsonb",
                "int4",
                "int8",
            ):
                connection.adapters.register_loader(name, TextLoader)
            with connection.cursor("sitemapkit") as cursor:
                yield cursor

    @contextlib.contextmanager
    def _mysql(self, pymysql: Any) -> Iterator[Any]:
        settings: dict[str, Any] = {key.replace("-", "_"): x for key, x in self.settings.items()}
        settings |= {"database": settings.pop("name", None), "port": int(settings.get("port", 0))}
        for key in ("ssl_verify_cert", "ssl_verify_identity", "ssl_disabled"):
            if key in settings:
                settings[key] = settings[key].lower() in ("1", "true", "yes")
        known = {"user", "password", "host", "port", "database", "charset", "unix_socket"}
        known |= {
            "ssl_ca",
            "ssl_cert",
            "ssl_key",
            "ssl_verify_cert",
            "ssl_verify_identity",
            "ssl_disabled",
        }
        if unknown := settings.keys() - known:
            raise ConfigError(
                f"The MySQL URL has an unknown option, {min(unknown)}. It takes "
                f"{', '.join(sorted(known))}."
            )
        # With no decoders every value stays the server's own text.
        connection = pymysql.connect(
            **settings, conv=pymysql.converters.encoders, connect_timeout=_CONNECT_SECONDS
        )
        try:
            cursor = connection.cursor(pymysql.cursors.SSCursor)
            cursor.execute("START TRANSACTION READ ONLY")
            yield cursor
        finally:
            # Left active, the driver would go on to read all the rest from a closed socket.
            if connection._result:
                connection._result.unbuffered_active = False
            with contextlib.suppress(pymysql.Error):
                connection.close()


def _in_section(chunk: Chunk, section: str) -> pl.DataFrame:
    return chunk.load().with_columns(section=pl.lit(section))
