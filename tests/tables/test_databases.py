"""Queries, against real servers."""

import contextlib
import json
import re
import socket
import sqlite3
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from psycopg.conninfo import conninfo_to_dict
from support import BASE, locs, snapshot, write
from support import database_servers as servers
from support.written import build, elements, entries, links, texts

import sitemapkit
from sitemapkit.tables import databases, mysql

DOCS = Path(__file__).parents[2] / "docs" / "sources.md"


@contextlib.contextmanager
def sqlite(folder):
    with contextlib.closing(sqlite3.connect(folder / "shop.db", isolation_level=None)) as db:
        yield servers.Server(f"sqlite:///{folder}/shop.db", db.cursor())


@pytest.fixture(scope="module", params=["sqlite", "postgresql", "mysql"])
def server(request, tmp_path_factory):
    kind = request.param
    with (
        sqlite(tmp_path_factory.mktemp("db"))
        if kind == "sqlite"
        else getattr(servers, kind)() as up
    ):
        zoneless = "DATETIME" if kind == "mysql" else "TIMESTAMP"
        up.cursor.execute(
            "CREATE TABLE pages (id INT, url TEXT, lang TEXT, "
            f"updated_at {zoneless} NULL, priority DECIMAL(2, 1))"
        )
        up.cursor.execute(
            "INSERT INTO pages VALUES (1, '/чай', 'ru', '2026-03-04 05:06:07', 0.8), "
            "(1, '/tea', 'en', NULL, NULL)"
        )
        yield up


def test_a_query_with_the_url_from_the_environment(server, cli, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", server.url)
    query = "SELECT * FROM pages WHERE url LIKE '/%';\n"
    options = ("--base-url", BASE, "--out", "out", "--timezone", "+03:00", "--column", "group=id")
    done = cli("build", "--sql", query, *options)
    assert (done.exit_code, done.stderr) == (0, "")
    tea = "/%D1%87%D0%B0%D0%B9"
    assert entries() == [
        {"loc": BASE + tea[1:], "lastmod": "2026-03-04T05:06:07+03:00", "priority": "0.8"},
        {"loc": f"{BASE}tea"},
    ]
    assert links()["/tea"] == {"en": "/tea", "ru": tea}


def test_one_query_for_each_section(server, cli):
    queries = (
        f"[[sections]]\nname = '{code}'\nsql = \"SELECT url FROM pages WHERE lang = '{code}'\"\n"
        for code in ("en", "ru")
    )
    write("sitemapkit.toml", f"base-url = '{BASE}'\nout = 'out'\n" + "".join(queries))
    for way in ((server.url,), ("--database", server.url)):
        built = json.loads(cli("build", *way, "--format", "json").stdout)
        assert [(each["name"], each["urls"]) for each in built["sections"]] == [
            ("en", 1),
            ("ru", 1),
        ]
    assert cli("build", "--update", write("new.txt", "/new")).exit_code == 0
    assert len(cli("urls", "out").stdout.split()) == 3


@pytest.mark.parametrize("query", ["SELECT nothing FROM pages", "DELETE FROM pages RETURNING url"])
def test_a_query_that_fails_or_writes_changes_nothing(server, query):
    with pytest.raises(sitemapkit.SourceError, match="nothing was published"):
        build(sql=query, database=server.url)
    assert build(sql="SELECT url FROM pages", database=server.url).written == 2


def test_rows_are_streamed_and_a_dropped_connection_publishes_nothing(server, monkeypatch):
    build(sql="SELECT url FROM pages", database=server.url)
    before = snapshot("out")
    monkeypatch.setattr(databases, "BATCH_ROWS", 100)
    # Far more rows than memory or a socket's buffer could hold.
    query = "SELECT p0.url FROM " + ", ".join(f"pages p{n}" for n in range(30))

    def interfere(what, count):
        if not server.drop_others:
            raise KeyboardInterrupt
        if count == 100:
            server.drop_others()
            monkeypatch.setattr(databases, "BATCH_ROWS", 50_000)

    with pytest.raises(sitemapkit.SourceError if server.drop_others else KeyboardInterrupt):
        build(sql=query, database=server.url, progress=interfere)
    assert snapshot("out") == before


def test_no_password_reaches_a_message_or_a_config(server, cli):
    common = ("--base-url", BASE, "--out", "out")
    query = ("--sql", "SELECT url FROM pages")
    wrong = server.url.replace("w#rd", "w#rd2").replace("shop.db", "none.db")
    outputs = []
    for url in (wrong, wrong.replace("://", "x://"), wrong.replace("://", ":/"), f"{wrong}?no=1"):
        for arguments in ((url,), (url, *query), ("--database", url, *query)):
            done = cli("build", *arguments, *common)
            assert done.exit_code == 2
            outputs.append(done.output)
    outputs += [
        cli("init", server.url, *query, *common).output,
        Path("sitemapkit.toml").read_text(),
    ]
    assert not re.search("fake|w#rd", "".join(outputs))


@pytest.mark.parametrize("server", ["postgresql"], indirect=True)
def test_postgresql_arrays_json_and_zones(server):
    query = """SELECT '/a' AS loc, timestamptz '2026-03-04 05:06:07+03' AS lastmod,
        ARRAY['/1.jpg', '/2.jpg'] AS images, json_build_object('en', '/a') AS alternates"""
    build(sql=query, database=f"{server.url}?options=-c%20TimeZone%3DEurope/Moscow")
    assert entries()[0]["lastmod"] == "2026-03-04T05:06:07+03:00"
    assert texts(elements()["/a"], ".//image:loc") == [f"{BASE}1.jpg", f"{BASE}2.jpg"]
    assert links() == {"/a": {"en": "/a"}}


@contextlib.contextmanager
def going_silent(url, after_bytes):
    """A proxy that passes on the server's first bytes, and then keeps the connection open."""
    port = int(re.search(r":(\d+)/", url)[1])
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_connection(("127.0.0.1", port)) as upstream,
        contextlib.ExitStack() as stack,
    ):

        def pump(source, target, left):
            with contextlib.suppress(OSError):
                while left > 0 and (data := source.recv(min(left, 4096))):
                    target.sendall(data)
                    left -= len(data)

        def serve():
            client = stack.enter_context(listener.accept()[0])
            threading.Thread(target=pump, args=(client, upstream, 1 << 30), daemon=True).start()
            pump(upstream, client, after_bytes)

        threading.Thread(target=serve, daemon=True).start()
        yield url.replace(f":{port}/", f":{listener.getsockname()[1]}/")


@pytest.mark.parametrize("server", ["postgresql", "mysql"], indirect=True)
def test_a_server_that_goes_silent_times_out(server, monkeypatch):
    monkeypatch.setattr(databases, "BATCH_ROWS", 5000)
    query = "SELECT p0.url FROM " + ", ".join(f"pages p{n}" for n in range(16))
    with (
        going_silent(server.url, 400_000) as url,
        pytest.raises(sitemapkit.SourceError, match=r"after row .*timed out after 1 s"),
    ):
        build(sql=query, database=f"{url}?read_timeout=1")
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://db.invalid/shop?user=me@srv&password=SECRET",
        "postgresql://db.invalid:5433/shop?password=a@b/c+d%20e",
        "postgresql://me:SECRET@a.invalid:5432,b.invalid:5433/shop?target_session_attrs=any",
        "postgresql://a.invalid,[::1]:5433/shop?user=me@srv",
        "postgresql://me%40srv:p%2Fw@%2Fvar%2Frun/shop",
        "postgresql:///shop?host=/var/run&dbname=other",
        "postgresql://me@db.invalid",
    ],
)
def test_a_url_is_split_as_libpq_splits_it(url):
    expected = {key.replace("dbname", "name"): x for key, x in conninfo_to_dict(url).items()}
    database = databases.Database.at(url)
    assert database.settings == expected
    assert "SECRET" not in repr(database)


@pytest.mark.parametrize("rest", ["me:SECRET/shop", "db.invalid/shop&password=SECRET", "h?SECRET"])
def test_a_malformed_url_is_not_quoted(rest):
    with pytest.raises(sitemapkit.ConfigError) as caught:
        databases.Database.at(f"postgresql://{rest}")
    assert "SECRET" not in str(caught.value)


@pytest.mark.parametrize("option", ["port=x", "port=70000", "charset=x", "ssl_verify_cert=x"])
def test_a_wrong_mysql_option_is_named(option):
    settings = databases.Database.at(f"mysql://db.invalid/shop?{option}").settings
    with pytest.raises(sitemapkit.ConfigError, match=option.partition("=")[0]):
        mysql.connect_arguments(settings)


@pytest.mark.parametrize("server", ["mysql"], indirect=True)
def test_mysql_zero_dates_zones_and_a_cyrillic_password(server):
    times = ["2026-01-04 05:06:07", "2026-03-29 00:59:59", "2026-03-29 01:00:00"]
    server.cursor.execute("CREATE TABLE stamps (url TEXT, lastmod TIMESTAMP NULL)")
    server.cursor.execute("SET time_zone = '+00:00', sql_mode = ''")
    rows = [(f"/{n}", time) for n, time in enumerate([*times, "0000-00-00 00:00:00", None])]
    server.cursor.executemany("INSERT INTO stamps VALUES (%s, %s)", rows)
    server.cursor.execute("GRANT ALL ON shop.* TO ivan@'127.0.0.1' IDENTIFIED BY 'пароль'")
    url = server.url.replace(f"shop:{servers.PASSWORD}", "ivan:пароль") + "?charset=UTF-8"
    result = build(sql="SELECT * FROM stamps", database=url, timezone="Europe/Moscow")
    assert not result.findings
    # The server is in Berlin.
    assert [each.get("lastmod") for each in entries()] == [
        *("2026-01-04T06:06:07+01:00", "2026-03-29T01:59:59+01:00", "2026-03-29T03:00:00+02:00"),
        *(None, None),
    ]


@pytest.mark.parametrize("server", ["mysql"], indirect=True)
def test_mysql_verifies_the_certificate(server, tmp_path):
    query = "SELECT url FROM pages"
    assert build(sql=query, database=f"{server.url}?ssl_ca={server.certificate}").written == 2
    other = servers.certificate(tmp_path)
    with pytest.raises(sitemapkit.SourceError, match="CERTIFICATE_VERIFY_FAILED"):
        build(sql=query, database=f"{server.url}?ssl_ca={other}")


def test_a_missing_driver_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pymysql", None)
    with pytest.raises(sitemapkit.ConfigError, match=r"\[mysql\]"):
        build(sql="SELECT 1", database="mysql://ann:fake@127.0.0.1:1/shop")


PROJECTS = {
    "Django": """
import django
from django.conf import settings
database = {"ENGINE": "django.db.backends.sqlite3", "NAME": "shop.db"}
settings.configure(DATABASES={"default": database}, TIME_ZONE="UTC")
django.setup()
from django.db import models
class Product(models.Model):
    slug, updated, published = models.TextField(), models.DateTimeField(), models.BooleanField()
    class Meta:
        app_label, db_table = "shop", "product"
""",
    "SQLAlchemy": """
import datetime, sqlalchemy
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column
engine = sqlalchemy.create_engine("sqlite:///shop.db")
class Base(DeclarativeBase): ...
class Product(Base):
    __tablename__ = "product"
    id: Mapped[int] = mapped_column(primary_key=True)
    slug: Mapped[str]
    updated: Mapped[datetime.datetime]
    published: Mapped[bool]
""",
}


@pytest.mark.parametrize("name", PROJECTS)
def test_the_manuals_examples(name, tmp_path):
    with sqlite(tmp_path) as db:
        db.cursor.execute("CREATE TABLE product (id, slug, updated datetime, published)")
        db.cursor.execute(
            "INSERT INTO product VALUES (1, 'tea', '2026-03-04 05:06:07', 1), (2, 'x', NULL, 0)"
        )
    example = re.search(rf"(?s)### {name}\n.*?```python\n(.*?)```", DOCS.read_text("utf-8"))[1]
    subprocess.run([sys.executable, "-c", PROJECTS[name] + example], check=True)
    assert locs("public") == [f"{BASE}products/tea/"]
    assert entries("public")[0]["lastmod"].startswith("2026-03-04")
