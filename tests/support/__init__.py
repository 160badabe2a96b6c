"""Oracles that share no code with the product, and a web server on loopback."""

import contextlib
import gzip
import itertools
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from lxml import etree

BASE = "https://example.com/"
NAMESPACE = "http://www.sitemaps.org/schemas/sitemap/0.9"
NS = {"s": NAMESPACE}


def content(path):
    data = Path(path).read_bytes()
    return gzip.decompress(data) if str(path).endswith(".gz") else data


def children(path):
    """Each entry of a sitemap or an index, as a dict of its core fields."""
    return [
        {etree.QName(field).localname: field.text for field in entry.iterfind("s:*", NS)}
        for entry in etree.fromstring(content(path)).iterfind("s:*", NS)
    ]


def listing(out, index="sitemap.xml"):
    """The files that an index lists, with their dates."""
    return {e["loc"].rpartition("/")[2]: e["lastmod"] for e in children(Path(out, index))}


def walk(out):
    """The entries of each file that the top indexes list."""
    tops = ["sitemap.xml", *(path.name for path in Path(out).glob("sitemap.[0-9]*.xml"))]
    return {name: children(Path(out, name)) for top in tops for name in listing(out, top)}


def locs(out):
    return sorted(entry["loc"] for entries in walk(out).values() for entry in entries)


def homes(out):
    return {entry["loc"]: name for name, entries in walk(out).items() for entry in entries}


def snapshot(out):
    """Everything in a folder, with its bytes and its time."""
    return {p.name: (p.read_bytes(), p.stat().st_mtime_ns) for p in Path(out).iterdir()}


def pages(folder, count, start=0):
    return [f"{BASE}{folder}/{number}" for number in range(start, start + count)]


def urlset(entries, attributes=""):
    body = "\n".join(e if e.startswith("<") else f"<url><loc>{e}</loc></url>" for e in entries)
    return f'<urlset xmlns="{NAMESPACE}"{attributes}>\n{body}\n</urlset>\n'


def index(addresses):
    body = "\n".join(f"<sitemap><loc>{address}</loc></sitemap>" for address in addresses)
    return f'<sitemapindex xmlns="{NAMESPACE}">\n{body}\n</sitemapindex>\n'


def write(name, data):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def rules(result):
    return {finding.rule: finding.count for finding in result.findings}


def assert_valid(out, shared):
    """Every file in the folder passes the official schemas."""
    xsd = shared / "reference" / "xsd"
    files = ("xml", "sitemap", "sitemap-image", "sitemap-video", "sitemap-news", "xhtml1-strict")
    imports = "".join(
        f'<import namespace="{etree.parse(path).getroot().get("targetNamespace")}" '
        f'schemaLocation="{path.as_uri()}"/>'
        for path in (xsd / f"{name}.xsd" for name in files)
    )
    wrapper = f'<schema xmlns="http://www.w3.org/2001/XMLSchema">{imports}</schema>'
    schemas = {
        "urlset": etree.XMLSchema(etree.fromstring(wrapper)),
        "sitemapindex": etree.XMLSchema(file=str(xsd / "siteindex.xsd")),
    }
    paths = list(Path(out).glob("sitemap*"))
    assert paths
    for path in paths:
        root = etree.fromstring(content(path))
        schemas[etree.QName(root).localname].assertValid(root)


class Crash(BaseException):
    """Stands for a kill, so no handler of errors sees it."""


@contextlib.contextmanager
def crashing_at(stop):
    """Raise `Crash` in place of the rename or deletion with this number."""
    steps = itertools.count()

    def failing(real):
        def step(*arguments, **named):
            if next(steps) == stop:
                raise Crash
            return real(*arguments, **named)

        return step

    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(Path, "replace", failing(Path.replace))
        patched.setattr(Path, "unlink", failing(Path.unlink))
        yield


@dataclass
class Site:
    """`routes` maps a path to a body, to (status, headers, body), or to a function."""

    url: str = ""
    routes: dict = field(default_factory=dict)
    requests: list = field(default_factory=list)

    @property
    def paths(self):
        return [path for path, _ in self.requests]


@contextlib.contextmanager
def serving():
    site = Site()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.requests.append((self.path, self.headers))
            answer = site.routes.get(self.path, (404, {}, ""))
            with contextlib.suppress(ConnectionError):
                answer = answer(self) if callable(answer) else answer
                if answer is None:
                    return
                status, headers, body = answer if isinstance(answer, tuple) else (200, {}, answer)
                body = body.encode() if isinstance(body, str) else body
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        site.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield site
        finally:
            server.shutdown()
