"""Files that share a batch give what they give alone."""

import io
import random
from pathlib import Path

import pytest
from support import BASE, NAMESPACE, index, rules, serving, snapshot, urlset, write

import sitemapkit
from sitemapkit.read import sharing

DECLARED = ' xmlns:xhtml="http://www.w3.org/1999/xhtml"'
ENTRIES = [
    "<url><loc>{}</loc><lastmod>2025-03-01T23:00:00-05:00</lastmod></url>",
    "<url>\n<loc>{}</loc>\n<lastmod>2025-03-02T01:00:00Z</lastmod>\n</url>",
    "<!-- a --><url><loc><![CDATA[{}]]></loc><lastmod>2025-3-9</lastmod></url>",
    "<url><loc>{}?a&b</loc><priority>2</priority></url>",
    "<url><loc>{} x</loc><loc>second</loc>text</url>",
    f'<url><loc>{{}}</loc><xhtml:link rel="alternate" hreflang="de" href="{BASE}de"/></url>',
    f"<url><loc>{BASE}blog/again</loc></url>",
    "<url><loc>https://example.net/elsewhere</loc></url>",
]
RARE = [
    "<url><loc>{}</Loc></url>",
    "<url><loc/></url>",
    "<url><loc>{}</loc><image:image/></url>",
    '<url><loc>{}</loc><xhtml:link xmlns:xhtml="xhtml" hreflang="de"/></url>',
    "<other/>",
]


def everything():
    read, table = sitemapkit.urls("new", base_url=BASE), io.BytesIO()
    checked = sitemapkit.check("new", base_url=BASE, csv=table)
    changes = sitemapkit.diff("old.xml", "new")
    out = f"out-{sharing.BATCH_FILES}"
    written = sitemapkit.split("new", base_url=BASE, out=out)
    return (
        (read.frame.rows(), set(read.findings), changes.frame.rows(), rules(written)),
        (checked, sitemapkit.check("new", base_url=BASE), sorted(table.getvalue().splitlines())),
        {name: data for name, (data, _) in snapshot(out).items()},
    )


@pytest.mark.parametrize("seed", range(2))
def test_every_command_gives_the_same(monkeypatch, seed):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1800000000")
    rng = random.Random(seed)
    names = [f"{('post-', 'page-')[n % 2] * seed}sitemap{n}.xml" for n in range(24)]
    for number, name in enumerate(names):
        entries = rng.choices(ENTRIES, k=rng.randint(1, 5))
        entries += RARE[number // 5 :][: number % 5 == 4 or number == 20]
        entries = [e.format(f"{BASE}blog/{number}-{n}") for n, e in enumerate(entries)]
        write(f"new/{name}", "\n" * (number % 3) + urlset(entries, DECLARED))
    dated = index(BASE + name for name in names)
    write(
        "new/sitemap.xml", dated.replace("</loc>", "</loc><lastmod>2025-03-02T02:00:00Z</lastmod>")
    )
    write("old.xml", urlset([f"{BASE}blog/3-0"]))
    sizes, make = [], sharing.SharedBatch.all_breaches
    monkeypatch.setattr(
        sharing.SharedBatch, "all_breaches", lambda b: sizes.append(len(b.files)) or make(b)
    )
    shared = everything()
    assert max(sizes) >= 3
    assert {"url_duplicate", "index_date_stale", "hreflang_no_self"} <= set(rules(shared[1][0]))
    monkeypatch.setattr(sharing, "BATCH_FILES", 1)
    assert shared == everything()


def test_faults_that_are_named_once_are_named_in_each_file():
    faulty = [f"{RARE[2]}{RARE[3]}".replace("{}", f"{BASE}{n}") for n in range(4)]
    bodies = [faulty[:2], [f"<url><loc>{BASE}lost</loc>"], ["<other/>"], faulty[2:]]
    write("sitemap.xml", index(f"{BASE}{n}.xml" for n in range(4)))
    for number, entries in enumerate(bodies):
        write(f"{number}.xml", urlset(entries, DECLARED))
    found = {
        each.rule: [Path(x.file).stem for x in each.examples]
        for each in sitemapkit.check(".", base_url=BASE).findings
    }
    assert found["undeclared_prefix"] == found["extension_namespace"] == ["0", "3"]
    assert (found["malformed_xml"], found["unexpected_element"]) == (["1"], ["2"])


@pytest.mark.parametrize(
    ("end", "start"),
    [
        (f"<url><loc>{BASE}half", "</loc></url>"),
        (f"<url><loc>{BASE}half</loc>", "<lastmod/></url>"),
        ("<!-- ", "<url/> -->"),
        ("<![CDATA[", "<!-- ]]> -->"),
        ("<a>", f"<url><loc>{BASE}b</loc></url></a>"),
    ],
)
def test_two_broken_files_do_not_repair_each_other(end, start):
    write("sitemap.xml", index([f"{BASE}a.xml", f"{BASE}b.xml"]))
    write("a.xml", urlset([f"{BASE}a", end]))
    write("b.xml", f'<urlset xmlns="{NAMESPACE}">{start}<url><loc>{BASE}b</loc></url></urlset>')
    result = sitemapkit.urls(".")
    assert set(result.frame["loc"]) == {f"{BASE}a", f"{BASE}b"}
    [finding] = [each for each in result.findings if each.rule == "malformed_xml"]
    assert Path(finding.examples[0].file).name == "a.xml"


def test_another_sites_leave_holds_only_for_the_file_that_it_names(site):
    with serving() as other:
        other.routes["/robots.txt"] = f"Sitemap: {site.url}a.xml"
        site.routes = {f"/{name}.xml": urlset([other.url + name]) for name in "ab"}
        site.routes["/sitemap.xml"] = index(f"{site.url}{name}.xml" for name in "ab")
        fetching = sitemapkit.Fetching(allow_hosts=[other.url])
        [finding] = sitemapkit.check(site.url, fetching=fetching, select="loc_*").findings
    assert [each.file for each in finding.examples] == [f"{site.url}b.xml"]
