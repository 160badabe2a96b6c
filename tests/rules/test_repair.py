import csv
import json
import random
from datetime import date, timedelta
from pathlib import Path
from urllib.parse import quote, unquote

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import BASE, assert_valid, locs, pages, rules, walk, write

import sitemapkit
from sitemapkit.core import urltext
from sitemapkit.rules import dates
from sitemapkit.rules import locs as loc_rules
from sitemapkit.rules.entries import EXAMPLE_BASE_URL, entry_rules
from sitemapkit.rules.scope import Scope
from sitemapkit.rules.screen import Screen


def screen(base=BASE, **columns):
    rows = pl.DataFrame(columns, dict.fromkeys(columns, pl.String)).with_row_index("line", 1)
    return Screen(Scope.of(base))(rows, "test")


@pytest.mark.parametrize(
    "rule",
    [*entry_rules("loc"), *entry_rules("changefreq"), *entry_rules("priority")],
    ids=lambda rule: rule.id,
)
def test_each_rule_fires_on_its_bad_example_only(rule):
    def broken(value):
        base = "http://a.b/" if value == "http://a.b/" else EXAMPLE_BASE_URL
        return [
            each.rule for each in screen(base, **{"loc": ["/shop/"], rule.column: [value]}).breaches
        ]

    assert broken(rule.bad) == [rule]
    assert broken(rule.good) == []


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("https://example.com/чай", "/%D1%87%D0%B0%D0%B9"),
        ("/%D1%87ай", "/%D1%87%D0%B0%D0%B9"),
        ("/%d1%87", "/%d1%87"),
        (" /green tea?q=a b\u00a0", "/green%20tea?q=a%20b"),
        ("/100%?a=%zz&b=%25", "/100%25?a=%25zz&b=%25"),
        ('/a?b[]=1|"<>', "/a?b%5B%5D=1%7C%22%3C%3E"),
        ("/😀", "/%F0%9F%98%80"),
        ("/a#top", "/a"),
        ("/a/./b/../c?d=/../", "/a/c?d=/../"),
        ("/.well-known/a", "/.well-known/a"),
        ("blog/post", "/blog/post"),
        ("about.html", "/about.html"),
        ("HTTPS://Example.COM:443/A", "/A"),
        ("https://example.com", "/"),
        ("https://example.com?a=1", "/?a=1"),
        ("//example.com/a", "/a"),
        ("\ufeffhttps://example.com/a", "/a"),
    ],
)
def test_repair(given, expected):
    assert screen(loc=[given]).entries["loc"].to_list() == [BASE[:-1] + expected]


@pytest.mark.parametrize(
    ("given", "rule"),
    [
        *((value, "loc_not_url") for value in (None, "", "#top", "N/A", "NULL", "not a url")),
        *((value, "loc_not_url") for value in ("www.example.com/a", "mailto:a@example.com")),
        *((value, "loc_not_url") for value in ("ftp://example.com/a", "https:/example.com/a")),
        *((value, "loc_not_url") for value in ("/a\nb", "/a\ufffd", "https://", "https://a b/")),
        (f"{BASE}a {BASE}b", "loc_not_url"),
        ("/#!/tea", "loc_hash_route"),
        ("https://example.com#/tea", "loc_hash_route"),
        ("https://example.com.evil.test/", "loc_other_host"),
        ("https://example.com:8443/", "loc_other_host"),
        ("https://example.com@evil.test/", "loc_credentials"),
        (BASE + "a" * (2048 - len(BASE)), "loc_too_long"),
    ],
)
def test_rejection(given, rule):
    result = screen(loc=[given, BASE + "a" * (2047 - len(BASE))])
    assert [each.rule.id for each in result.breaches] == [rule]
    assert (result.rejected, result.entries.height) == (1, 1)


def test_hosts_become_punycode():
    urls = ["https://ПРИМЕР.рф/a", "https://xn--e1afmkfd.xn--p1ai/a", "/a"]
    result = sitemapkit.build(urls, base_url="https://пример.рф", out="out")
    assert locs("out") == ["https://xn--e1afmkfd.xn--p1ai/a"]
    assert result.indexes == ("https://xn--e1afmkfd.xn--p1ai/sitemap.xml",)


PIECES = [*"aZ9-_~/?=&'\"<>[]{}|^ +яЁ中😀", "%D1%8F", "%20"]
PATHS = st.lists(
    st.lists(st.sampled_from(PIECES), max_size=12).map(lambda p: f"/x{''.join(p)}z"),
    min_size=1,
    max_size=20,
)


@given(PATHS)
def test_encoding_happens_once_and_keeps_the_meaning(paths):
    once = screen(loc=paths).entries["loc"].to_list()
    assert [unquote(url) for url in once] == [unquote(BASE[:-1] + path) for path in paths]
    assert loc_rules.is_clean(pl.Series(once), Scope.of(BASE)).all()
    assert urltext.repair(pl.Series(once), BASE).to_list() == once


@pytest.mark.parametrize(("count", "gzip"), [(1, True), (7, False), (30, False), (300, True)])
def test_what_is_written_reads_back(shared, count, gzip):
    rng, out = random.Random(count), "out"
    paths = [f"/x{''.join(rng.choices(PIECES, k=rng.randint(0, 12)))}z" for _ in range(count)]
    day = date(1995, 1, 1) + timedelta(rng.randrange(31 * 365))
    rows = [{"loc": path, "lastmod": day, "priority": 0.5} for path in paths]
    result = sitemapkit.build(rows, base_url=BASE, out=out, max_urls=7, gzip=gzip)
    read = sitemapkit.urls(out)
    assert sorted(read.frame["loc"]) == locs(out)
    assert set(map(unquote, read.frame["loc"])) == {unquote(BASE[:-1] + path) for path in paths}
    assert read.frame.select("lastmod", "priority").unique().rows() == [(str(day), "0.5")]
    assert (read.complete, read.count, result.rows) == (True, result.written, len(paths))
    assert_valid(out, shared)
    assert not sitemapkit.build(read.frame, base_url=BASE, out=out, gzip=gzip).files_written


@pytest.mark.parametrize(
    ("given", "timezone", "expected"),
    [
        ("2025-03-09", "Europe/Moscow", "2025-03-09"),
        ("2025-3-9", None, "2025-03-09"),
        ("2025-03-09T17:33:30.45+08:00", None, "2025-03-09T17:33:30.45+08:00"),
        ("2025-03-09t17:33z", None, "2025-03-09T17:33:00Z"),
        ("2025-03-09 17:33:30+03", None, "2025-03-09T17:33:30+03:00"),
        ("2025-03-09T17:33:30-0530", None, "2025-03-09T17:33:30-05:30"),
        ("2025-03-09T23:59:59", None, "2025-03-09"),
        ("2025-03-09 23:59:59", "Europe/Moscow", "2025-03-09T23:59:59+03:00"),
        ("2025-07-09 1:02:03", "Europe/Berlin", "2025-07-09T01:02:03+02:00"),
        ("2025-10-26 02:30:00", "Europe/Berlin", "2025-10-26"),
        ("2025-03-09 10:00:00", "+05:30", "2025-03-09T10:00:00+05:30"),
        *((bad, None, None) for bad in ("2025-02-29", "0000-00-00", "2025-05", "yesterday")),
        *((bad, "UTC", None) for bad in ("2025-13-01 10:00:00", "2025-03-09T25:00:00Z")),
    ],
)
def test_lastmod(given, timezone, expected):
    assert dates.repair(pl.Series([given, None]), timezone).to_list() == [expected, None]


def test_the_date_pattern_knows_the_calendar():
    years = (1900, 2000, 2023, 2024, 2100)
    texts = [f"{y}-{m:02}-{d:02}" for y in years for m in range(14) for d in range(33)]
    days = {str(date(y, 1, 1) + timedelta(n)) for y in years for n in range(366)}
    assert pl.Series(texts).str.contains(dates.VALID).to_list() == [text in days for text in texts]


def test_every_row_is_accounted_for_and_each_fault_has_its_row(cli):
    write("sitemapkit.toml", '[[exclude]]\nglob = "*?utm_*"\n')
    write(
        "rows.csv",
        "loc,lastmod\n/a,2025-02-30\n/b,\n\n/b#x,\n/c?utm_id=1,\n/d,\n/e,\n"
        "https://ann:hunter2@example.com/,\n=cmd|\x1b[31m,\n",
    )
    done = cli(
        "build",
        "rows.csv",
        "--base-url",
        BASE,
        "--out",
        "out",
        "--rejects",
        "rejects.csv",
        "--format",
        "json",
    )
    counts = json.loads(done.stdout)
    assert [counts[k] for k in ("rows", "written", "duplicates", "excluded", "rejected")] == [
        8,
        4,
        1,
        1,
        2,
    ]
    assert done.exit_code == 1
    assert {"loc": f"{BASE}a"} in walk("out")["sitemap-other-1.xml.gz"]
    rejects = Path("rejects.csv").read_text()
    assert sorted(
        (int(r["row"]), r["value"], r["outcome"]) for r in csv.DictReader(rejects.splitlines())
    ) == [
        (2, "2025-02-30", "URL kept"),
        (9, "https://***@example.com/", "rejected"),
        (10, "'=cmd|\x1b[31m", "rejected"),
    ]
    assert "rows.csv:2: 2025-02-30" in done.stderr
    assert "hunter2" not in done.output + rejects
    assert "\x1b" not in done.output


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ([], {}),
        (["/a", "junk", "more junk"], {}),
        (["/a"], {"exclude": [{"prefix": "/"}]}),
        (["/a", "/b", "junk"], {"strict": True}),
        ([("/a", "2025-02-30")], {"strict": True}),
    ],
)
def test_unfit_input_publishes_nothing(rows, options):
    with pytest.raises(sitemapkit.SourceError, match="nothing was published"):
        sitemapkit.build(rows, base_url=BASE, out="out", **options)
    assert not Path("out").exists()


def test_urls_above_the_folder_are_explained_once_and_can_be_allowed(cli):
    build = ("build", write("list.txt", "\n".join(pages("p", 30))), "--out", "out")
    refused = cli(*build, "--base-url", f"{BASE}maps")
    assert (refused.exit_code, refused.stderr.count("--search-console")) == (2, 1)
    assert cli(*build, "--base-url", f"{BASE}maps", "--search-console").exit_code == 0
    assert f"<loc>{BASE}maps/sitemap-p-1.xml.gz</loc>" in Path("out/sitemap.xml").read_text()


def test_cross_site_submission_admits_only_the_named_site():
    urls = [*pages("p", 2), "https://other.example/a"]
    result = sitemapkit.build(
        urls, base_url="https://cdn.example/maps/", out="out", cross_site=[BASE]
    )
    assert (locs("out"), rules(result)) == (urls[:2], {"loc_other_host": 1})


TWINS = [
    {"loc": "/чай", "lastmod": "2025-03-09T23:00:00-05:00", "section": "newest"},
    {"loc": "/%D1%87%D0%B0%D0%B9", "lastmod": "2025-03-10T05:00:00+03:00", "section": "a"},
    {"loc": f"{BASE}%d1%87%d0%b0%d0%b9#top", "lastmod": "2025-03-10", "section": "b"},
    {"loc": "/чай"},
    {"loc": "/tie", "priority": "0.3"},
    {"loc": "/tie", "priority": "0.2"},
    {"loc": "/tie", "priority": "0.2"},
]


@pytest.mark.parametrize("rows", [TWINS[::-1], *(TWINS[n:] + TWINS[:n] for n in range(7))])
def test_the_newest_duplicate_wins_in_any_order(rows):
    """Each row comes first once and last once, and each pair comes in both orders."""
    out = "out"
    result = sitemapkit.build([pl.DataFrame([row]) for row in rows], base_url=BASE, out=out)
    assert (result.written, result.duplicates) == (2, 5)
    assert walk(out) == {
        "sitemap-newest-1.xml.gz": [
            {"loc": f"{BASE}%D1%87%D0%B0%D0%B9", "lastmod": "2025-03-09T23:00:00-05:00"}
        ],
        "sitemap-other-1.xml.gz": [{"loc": f"{BASE}tie", "priority": "0.2"}],
    }


def test_urls_whose_hashes_collide_are_all_kept(monkeypatch):
    real = pl.Series.hash
    monkeypatch.setattr(pl.Series, "hash", lambda self, *seeds: real(self, *seeds) % 4)
    result = sitemapkit.build(pages("p", 50) * 2, base_url=BASE, out="out")
    assert (result.duplicates, locs("out")) == (50, sorted(pages("p", 50)))


@pytest.mark.parametrize("letters", ["aя-", "aя 茶", "茶 ", "я😀é\\\n\0"])
def test_many_texts_are_encoded_as_the_standard_library_does(letters, monkeypatch):
    monkeypatch.setattr(urltext, "_BYTES_AT_ONCE", 50)
    rng = random.Random(letters)
    texts = ["".join(rng.choices(letters, k=rng.randint(0, 9))) for _ in range(200)]
    assert urltext.encode(pl.Series(texts)).to_list() == list(map(quote, texts))


def test_a_large_batch_gets_the_identities_that_small_ones_do():
    rng = random.Random(1)
    parts = ["%D1%8F"] * 30 + ["%d1%8F", "%D1%8f", "%41", "%2F", "%7e", "%C3%aF", "a", "/"]
    urls = pl.Series([BASE + "".join(rng.choices(parts, k=3)) for _ in range(3000)])
    small = pl.concat(urltext.identity(urls[n : n + 1000]) for n in range(0, 3000, 1000))
    assert urltext.identity(urls).equals(small)
    assert 100 < (small != urls).sum() < 2000


def test_an_apostrophe_in_the_base_url_is_escaped():
    base = BASE + "o'neil&co/"
    sitemapkit.build([base + "tea"], base_url=base, out="out", gzip=False)
    assert b"/o&apos;neil&amp;co/tea</loc>" in next(Path("out").glob("*-1.xml")).read_bytes()


@pytest.mark.parametrize("seed", range(3))
def test_a_url_on_many_rows_keeps_its_newest_date_its_section_and_all_its_images(seed):
    rows = [{"loc": "/tea", "lastmod": f"2026-01-{day:02}"} for day in range(1, 29)] * 3
    rows += [{"loc": "/tea", "lastmod": "2025-01-01", "images": [f"/{n}.jpg"]} for n in (1, 2)]
    rows += [{"loc": "/tea", "lastmod": "2024-01-01", "section": "drinks"}]
    random.Random(seed).shuffle(rows)
    result = sitemapkit.build(rows, base_url=BASE, out="out", gzip=False)
    text = Path("out/sitemap-drinks-1.xml").read_text()
    assert (result.written, result.duplicates) == (1, len(rows) - 1)
    assert (text.count("<image:loc>"), text.count("<lastmod>2026-01-28<")) == (2, 1)
