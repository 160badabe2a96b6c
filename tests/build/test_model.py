"""Many nights of builds, deltas, splits, hand edits and kills, against a plain dict."""

import contextlib
import gzip
import random
from datetime import UTC, datetime
from pathlib import Path

import pytest
from lxml import etree
from support import BASE, NAMESPACE, NS, Crash, content, crashing_at, listing, snapshot
from support.written import PREFIXES, short

import sitemapkit

CODES = ("en", "de", "ru")
START, DAY = 1_790_000_000, 86_400
NIGHTS = 16


class Site:
    """`pages` maps a path to its row. Pages with one `group` are translations of each other."""

    def __init__(self, seed):
        self.rng, self.pages, self.now, self.made = random.Random(seed), {}, START, 0

    def new_group(self):
        self.made += 1
        codes = self.rng.sample(CODES, self.rng.randint(1, 3))
        return [self.edited(f"/{code}/{self.made}?a&b", code, self.made) for code in codes]

    def edited(self, path, language, group):
        rng, stamp = self.rng, datetime.fromtimestamp(self.now, UTC).isoformat()
        article = {"publication_name": "N", "publication_language": "en", "title": "A <b>"}
        return {
            "loc": path,
            "language": language,
            "group": str(group),
            "section": rng.choice("abc"),
            "lastmod": stamp[:10],
            "images": [f"/{n}.jpg" for n in rng.sample(range(9), rng.randint(0, 2))],
            "news": article | {"publication_date": stamp} if rng.random() < 0.3 else None,
        }

    def change(self):
        """Change the site, and return the rows of an update and the paths to remove."""
        rng = self.rng
        gone = rng.sample(sorted(self.pages), 2)
        for path in gone:
            del self.pages[path]
        old = [self.pages[path] for path in rng.sample(sorted(self.pages), 3)]
        rows = [self.edited(row["loc"], row["language"], row["group"]) for row in old]
        rows += self.new_group()
        self.pages |= {row["loc"]: row for row in rows}
        groups = {row["group"] for row in rows}
        return [row for row in self.pages.values() if row["group"] in groups], gone

    def expected(self):
        def is_news(row):
            published = row["news"] and datetime.fromisoformat(row["news"]["publication_date"])
            return bool(published) and self.now - published.timestamp() <= 2 * DAY

        rows = self.pages.values()
        return {
            row["loc"]: (
                row["section"],
                row["lastmod"],
                sorted(row["images"]),
                sorted(
                    (each["language"], each["loc"])
                    for each in rows
                    if each["group"] == row["group"]
                ),
                ["A <b>"] * is_news(row),
            )
            for row in rows
        }


def as_join(rows):
    return [row | {"images": [image]} for row in rows for image in row["images"] or [None]]


def published():
    """Return each entry as its path and its meaning."""
    found = []
    for name in listing("out"):
        for url in etree.fromstring(content(Path("out", name))).iterfind("s:url", NS):
            links = url.iterfind("xhtml:link", PREFIXES)
            meaning = (
                name.replace(".", "-").split("-")[1],
                url.findtext("s:lastmod", None, NS),
                sorted(short(x.text) for x in url.iterfind("image:image/image:loc", PREFIXES)),
                sorted((x.get("hreflang"), short(x.get("href"))) for x in links),
                [x.text for x in url.iterfind("news:news/news:title", PREFIXES)],
            )
            found.append((short(url.findtext("s:loc", None, NS)), meaning))
    return sorted(found)


def edit_by_hand(rng, out="out", index="sitemap.xml"):
    """Respell one file without changing what it means."""
    path = Path(out, rng.choice(sorted(listing(out, index))))
    data = content(path)
    root = etree.fromstring(data)
    kind = rng.choice(["blank", "indent", "crlf", "pretty", "order", "cdata", "prefix", "comment"])
    for url in root.iterfind("s:url", NS):
        if kind == "order":
            url[:] = url[::-1]
        elif kind == "cdata":
            loc = url.find(f"{{{NAMESPACE}}}loc")
            loc.text = etree.CDATA(loc.text)
    if kind == "pretty":
        etree.indent(root)
    respelt = data[: data.index(b"<urlset")] + etree.tostring(root) + b"\n"
    prefix = b"h%d" % rng.randrange(10**6)
    data = {
        "blank": data + b"\n",
        "indent": data.replace(b"\n<url>", b"\n  <url>"),
        "crlf": data.replace(b"\n", b"\r\n"),
        "prefix": data.replace(b"xhtml:", prefix + b":").replace(b":xhtml=", b":" + prefix + b"="),
        "comment": data.replace(b"</url>\n", b"</url><!-- seen -->\n") + b"<!-- end -->",
    }.get(kind, respelt)
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)


@pytest.mark.parametrize("seed", range(2))
def test_the_tree_follows_the_site(monkeypatch, seed):
    site = Site(seed)
    rng = site.rng
    site.pages = {row["loc"]: row for _ in range(20) for row in site.new_group()}
    for night in range(NIGHTS):
        options = {"base_url": BASE, "out": "out", "max_urls": rng.choice([4, 6, 6, 50])}
        kind = rng.choice(["build", "update", "update", "split"]) if night else "build"
        if night and rng.random() < 0.6:
            edit_by_hand(rng)
        staying = set(site.pages)
        if kind == "split":
            run, options["sitemap"] = sitemapkit.split, "out/sitemap.xml"
        else:
            site.now += DAY * 3 // 4
            update, gone = site.change()
            run, staying = sitemapkit.build, staying - set(gone)
            if kind == "update":
                options |= {"update": as_join(update), "remove": gone}
            else:
                options |= {"rows": as_join(site.pages.values()), "allow_shrink": True}
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(site.now))

        if night and rng.random() < 0.5:
            with contextlib.suppress(Crash), crashing_at(rng.randrange(14)):
                run(**options)
            assert staying <= dict(published()).keys(), (night, kind)
        run(**options)
        assert published() == sorted(site.expected().items()), (night, kind)
        once = snapshot("out")
        run(**options)
        assert snapshot("out") == once, (night, kind)


HOSTS = ("a.example", "b.example")


class Shops:
    """Two hosts, dated by content. `pages` maps a URL to its row, and `dates` to its lastmod."""

    def __init__(self, seed):
        self.rng, self.made, self.now = random.Random(seed), 0, START
        self.pages = {row["loc"]: row for section in "ab" * 6 for row in self.new_group(section)}
        self.dates = dict.fromkeys(self.pages)

    def new_group(self, section):
        self.made += 1
        row = {"section": section, "group": str(self.made), "content_hash": "0"}
        return [
            row | {"loc": f"https://{host}/{self.made}", "language": code}
            for host, code in zip(HOSTS, CODES, strict=False)
        ]

    def change(self, section):
        """Change one section, and return the rows that were saved and the URL that is gone."""
        self.now += DAY
        own = sorted(url for url, row in self.pages.items() if row["section"] == section)
        gone, *saved = self.rng.sample(own, 4)
        del self.pages[gone]
        rows = [self.pages[url] | {"content_hash": self.rng.choice("01")} for url in saved]
        rows += self.new_group(section)
        for row in rows:
            if row != self.pages.get(row["loc"]):
                self.dates[row["loc"]] = datetime.fromtimestamp(self.now, UTC).isoformat()
            self.pages[row["loc"]] = row
        groups = {row["group"] for row in rows}
        return [row for row in self.pages.values() if row["group"] in groups], gone

    def expected(self):
        rows = self.pages.values()
        return sorted(
            (
                url,
                row["section"],
                self.dates[url],
                sorted(x["loc"] for x in rows if x["group"] == row["group"]),
            )
            for url, row in self.pages.items()
        )


def published_on_hosts(index):
    return sorted(
        (
            url.findtext("s:loc", None, NS),
            name.split("-")[1],
            url.findtext("s:lastmod", None, NS),
            sorted(link.get("href") for link in url.iterfind("xhtml:link", PREFIXES)),
        )
        for host in HOSTS
        for name in listing(f"out/{host}", index)
        for url in etree.fromstring(content(Path("out", host, name))).iterfind("s:url", NS)
    )


@pytest.mark.parametrize("seed", range(1))
def test_hosts_sections_and_content_dates_follow_the_site(monkeypatch, seed):
    shops = Shops(seed)
    rng, index = shops.rng, "all.xml"
    common = {
        "base_url": "https://{host}/",
        "out": "out/{host}",
        "index_name": index,
        "max_urls": 4,
    }
    sitemapkit.build(list(shops.pages.values()), **common)
    kinds = ["build", "update", "only"] * 3
    rng.shuffle(kinds)
    for night, kind in enumerate(kinds):
        section, other = rng.sample("ab", 2)
        staying = set(shops.pages)
        saved, gone = shops.change(section)
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(shops.now))
        rows = list(shops.pages.values())
        options = (
            common
            | {
                "build": {"rows": rows},
                "update": {"update": saved, "remove": [gone]},
                "only": {
                    "rows": [row for row in rows if row["section"] == section],
                    "only": section,
                },
            }[kind]
        )
        if rng.random() < 0.5:
            edit_by_hand(rng, f"out/{rng.choice(HOSTS)}", index)
        untouched = {path: path.read_bytes() for path in Path("out").glob(f"*/*-{other}-*")}
        if rng.random() < 0.6:
            with contextlib.suppress(Crash), crashing_at(rng.randrange(10)):
                sitemapkit.build(**options)
            assert staying - {gone} <= {each[0] for each in published_on_hosts(index)}
        sitemapkit.build(**options)
        assert published_on_hosts(index) == shops.expected(), (night, kind)
        if kind == "only":
            assert untouched == {path: path.read_bytes() for path in untouched}, night
