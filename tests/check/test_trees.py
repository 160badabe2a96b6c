"""Local trees: what is found, where, and what is left alone."""

import csv
import io
import json
import random
import re
import socket
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree, html
from support import BASE, index, pages, rules, urlset, write

import sitemapkit
from sitemapkit.api.check import check
from sitemapkit.core import spill
from sitemapkit.core.protocol import EXTENSION_NAMESPACES
from sitemapkit.read.transport import compression
from sitemapkit.rules.extensions import ITEM_RULES
from sitemapkit.rules.items import EXAMPLE_LOC

DECLARED = "".join(f' xmlns:{name}="{url}"' for name, url in EXTENSION_NAMESPACES.items())
NOW = datetime(2026, 3, 10, 12, tzinfo=UTC)


def entry(path, inside="", **fields):
    inside += "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())
    return f"<url><loc>{path if '//' in path else BASE + path}</loc>{inside}</url>"


def link(code, path):
    href = path if "//" in path else BASE + path
    return f'<xhtml:link rel="alternate" hreflang="{code}" href="{href}"/>'


def checked(*entries, **options):
    write("site/sitemap.xml", urlset(entries, DECLARED))
    return check("site", **{"base_url": BASE, "now": NOW, **options})


def tree(**files):
    write("site/sitemap.xml", index(f"{BASE}{name}.xml" for name in files))
    for name, entries in files.items():
        write(f"site/{name}.xml", urlset(entries, DECLARED))
    return "site"


def places(result, rule):
    [finding] = [each for each in result.findings if each.rule == rule]
    return [
        (e.file.replace("\\", "/").rpartition("/")[2], e.line, e.value) for e in finding.examples
    ]


@pytest.fixture
def small_memory(monkeypatch):
    """Cut files into many batches, and send every table to its buckets on disk."""
    monkeypatch.setattr(compression, "CHUNK_BYTES", 1 << 12)
    monkeypatch.setattr(compression, "_COMPRESSED_CHUNK_BYTES", 1 << 12)
    monkeypatch.setattr(spill, "MEMORY_BYTES", 1 << 10)
    monkeypatch.setattr(spill, "BUCKET_COUNT", 4)


@pytest.mark.parametrize("base", [BASE, "https://пример.рф/карты/", "http://localhost:8000/"])
def test_what_build_writes_is_clean(base):
    paths = ["чай/зелёный чай", "salt-&-pepper/?a[]=1&b=%", "tea/it's#top", "tea/%d1%8f"]
    rows = [
        {"loc": f"{path}{n}", "lastmod": f"2025-3-{n + 1} 9:30", "priority": "0,5"}
        | {"changefreq": "Daily"}
        for path in (base + each for each in paths)
        for n in range(12)
    ]
    built = sitemapkit.build(rows, base_url=base, out="out", max_urls=11, timezone="+03:00")
    for start in ("out", "out/sitemap-tea.xml", "out/sitemap-tea-1.xml.gz"):
        assert check(start, base_url=base, fail_on="advice").findings == ()
    result = check("out")
    assert (result.findings, result.urls) == ((), built.written)


def test_no_extension_that_build_writes_is_an_error():
    def row(n, rule, value):
        page = f"{BASE}{rule.column}/{n}"
        return {"loc": page, rule.column: json.loads(json.dumps(value).replace(EXAMPLE_LOC, page))}

    values = [(rule, value) for rule in ITEM_RULES for value in (rule.bad, rule.good)]
    rows = [row(n, *each) for n, each in enumerate(values)]
    article = {"publication_name": "Tea", "publication_language": "en-US", "title": "A & B"}
    article["publication_date"] = datetime.now(UTC).isoformat()
    rows += [{"loc": url, "news": article, "images": ["/a b.jpg"]} for url in pages("n", 1001)]
    sitemapkit.build(rows, base_url=BASE, out="out")
    result = check("out", base_url=BASE)
    assert (result.ok, result.urls) == (True, len(rows))
    assert rules(result).keys() <= {"hreflang_no_self"}


_RICH = urlset(
    [
        entry("я", link("ru", "я") + link("en", "b"), lastmod="2026-03-01T10:00:00Z", priority=1),
        entry("b", "<image:image><image:loc>https://a.example/b</image:loc></image:image>"),
        entry("c", '<video:video><video:platform relationship="allow"/></video:video>'),
        entry("d", "<news:news><news:publication><news:name/></news:publication></news:news>"),
    ],
    DECLARED,
)
_PIECES = re.split("(<[^>]*>)", _RICH)
_BROKEN = {"malformed_xml", "cut_short", "not_a_sitemap"}


def damaged(name, rng):
    """Write a sitemap with up to three pieces replaced by others. Tell whether it is still XML."""
    pieces = list(_PIECES)
    for _ in range(rng.randint(1, 3)):
        pieces[rng.randrange(len(pieces))] = rng.choice(_PIECES)
    try:
        etree.parse(write(name, "".join(pieces)))
    except etree.XMLSyntaxError:
        return False
    return True


@pytest.mark.parametrize("seed", range(15))
def test_no_damage_is_passed_or_ends_the_check(seed):
    is_xml = damaged("sitemap.xml", random.Random(seed))
    result = check("sitemap.xml", base_url=BASE, engine=["yandex", "bing"], csv=io.BytesIO())
    assert is_xml or rules(result).keys() & _BROKEN


def test_each_of_many_damaged_files_is_named():
    rng, names = random.Random(0), [f"{n}.xml" for n in range(150)]
    broken = {name for name in names if not damaged(f"site/{name}", rng)}
    write("site/sitemap.xml", index(BASE + name for name in names))
    check("site", base_url=BASE, engine=["yandex", "bing"], csv=(found := io.BytesIO()))
    rows = csv.DictReader(io.StringIO(found.getvalue().decode("utf-8-sig")))
    assert {Path(row["file"]).name for row in rows if row["rule"] in _BROKEN} >= broken
    assert len(broken) > 100


def test_a_local_tree_never_touches_the_network(monkeypatch, cli):
    monkeypatch.setattr(socket, "socket", lambda *_: pytest.fail("a socket was opened"))
    assert rules(checked(entry("https://other.example/a"))) == {"loc_other_host": 1}
    done = cli("check", "site", "--pages", 1)
    assert (done.exit_code, "needs a live tree" in done.stderr) == (2, True)


def test_one_fault_never_hides_another():
    worst = entry(
        "http://other.example/a b&c/я#x", "<size/>", lastmod="2026-3-1", priority=7, changefreq="x"
    )
    text = urlset([worst, entry("a"), entry("a")]).replace("http://www", "https://www")
    result = check(write("sitemap.xml", f'\n<?xml version="1.0"?>{text[:-12]}'), base_url=BASE)
    assert set(rules(result)) == {
        *("leading_whitespace", "wrong_namespace", "bare_ampersand", "cut_short"),
        *("loc_other_host", "loc_unescaped", "loc_not_encoded", "loc_fragment", "element_unknown"),
        *("lastmod_not_w3c", "priority_invalid", "changefreq_invalid", "element_order"),
    }
    assert not result.complete


def test_a_fault_has_the_line_of_its_element():
    spread = f"<url>\n<loc>{BASE}a b</loc>\n<lastmod>\nsoon</lastmod>\n<priority/>\n</url>"
    result = checked(entry("x"), spread, spread)
    assert places(result, "loc_unescaped")[0] == ("sitemap.xml", 4, f"{BASE}a b")
    assert places(result, "lastmod_invalid")[1] == ("sitemap.xml", 11, "soon")
    assert places(result, "element_empty")[0] == ("sitemap.xml", 7, "<priority/>")
    assert places(result, "url_duplicate") == [("sitemap.xml", 10, f"{BASE}a b")]


@pytest.mark.parametrize(
    ("rule", "values"),
    [
        (None, ["2024-05-10", "2024-05-10T17:33:30Z", "2024-05-10T17:33:30.45+08:00"]),
        (None, ["2024-02-29", "2026-03-10T15:30:00+03:00", "2026-03-11"]),
        ("lastmod_partial", ["2024", "2024-05", "2024-05-10T17:33Z"]),
        ("lastmod_no_zone", ["2024-05-10T17:33:30", "2025-03-09T00:00:00.5"]),
        ("lastmod_not_w3c", ["2025-3-9", "2024-05-10-04:00", "2024-05-10Z", "2024-05-10 17:33:30"]),
        ("lastmod_not_w3c", ["2024-05-10T17:33:30+0800", "2024-05-10t17:33:30z"]),
        ("lastmod_invalid", ["2024-02-30", "0000-00-00", "2024-05-10T24:00:00Z", "2024-13", "x"]),
        ("lastmod_future", ["2026-03-12", "2026-03-10T15:30:00Z", "9999-12-31T23:59:59-12:00"]),
    ],
)
def test_dates(rule, values):
    result = checked(*(entry(f"p{n}", lastmod=value) for n, value in enumerate(values)))
    assert rules(result) == ({rule: len(values)} if rule else {})


_FIELDS = {
    "lastmod": ["2024-05-10", "2024-02-30", "2024-5-1", ""],
    "changefreq": ["daily", "Daily", "often", " daily", ""],
    "priority": [
        "1",
        ".5",
        "0.12345",
        "+0.5",
        "1.",
        "1.000",
        "1.1",
        "0,5",
        "1e-1",
        "-1",
        "nan",
        "",
    ],
    "loc": [f"{BASE}b"],
    "size": ["1"],
}
_FIELD = st.one_of(st.tuples(st.just(name), st.sampled_from(v)) for name, v in _FIELDS.items())


@given(st.lists(_FIELD, max_size=3), st.booleans())
def test_fields_are_faulty_exactly_when_the_schema_says_so(shared, fields, in_order):
    schema = etree.XMLSchema(file=str(shared / "reference" / "xsd" / "sitemap.xsd"))
    fields = sorted(fields, key=lambda field: list(_FIELDS).index(field[0])) if in_order else fields
    result = checked(entry("x"), entry("a", "".join(f"<{n}>{v}</{n}>" for n, v in fields)))
    assert (result.findings == ()) == schema.validate(etree.parse("site/sitemap.xml"))


@pytest.mark.parametrize("priority", _FIELDS["priority"])
def test_priorities_as_the_schema_has_them(shared, priority):
    schema = etree.XMLSchema(file=str(shared / "reference" / "xsd" / "sitemap.xsd"))
    assert checked(entry("a", priority=priority)).ok == schema.validate(
        etree.parse("site/sitemap.xml")
    )


@pytest.mark.parametrize(
    ("child", "fault"),
    [
        ("public/shared/a.xml", None),
        ("a.xml", "child_outside_folder"),
        ("publications/a.xml", "child_outside_folder"),
        ("public/../a.xml", "child_outside_folder"),
        ("public/sitemap_index.xml", "nested_index"),
    ],
)
def test_where_a_child_may_lie(child, fault):
    start = write("public/sitemap_index.xml", index([BASE + child]))
    write("public/shared/a.xml", urlset([f"{BASE}public/shared/page"]))
    found = rules(check(start, base_url=f"{BASE}public/", search_console=True))
    assert found.keys() - {"other_site"} == ({fault} if fault else set())


def test_waivers():
    entries = (entry("blog/a"), entry("https://example.de/a"))
    options = {"base_url": f"{BASE}maps/"}
    assert rules(checked(*entries, **options)) == {"loc_other_host": 1, "loc_outside_folder": 1}
    options |= {"search_console": True, "cross_site": "https://example.de"}
    assert rules(checked(*entries, **options)) == {}
    assert rules(checked(*entries, **options, engine="yandex")) == {"yandex_out_of_scope": 2}


def test_without_an_address_the_urls_must_still_agree():
    result = checked(*pages("a", 3), "http://example.com/b", "https://b.example/c", base_url=None)
    assert rules(result) == {"loc_other_host": 1, "loc_other_scheme": 1}
    assert "--base-url" in result.unchecked[0]


def test_duplicates_across_files_and_spellings(small_memory):
    spellings = [f"{BASE}чай", f"{BASE}%d1%87%d0%b0%d0%b9", "HTTPS://Example.com:443/a/7"]
    first = [*pages("a", 400), f"{BASE}%D1%87%D0%B0%D0%B9", f"{BASE}A/7"]
    result = check(tree(posts=first, goods=[*pages("b", 400), *spellings, f"{BASE}b/0"]))
    assert places(result, "url_duplicate") == [
        ("goods.xml", 402 + n, url) for n, url in enumerate([*spellings, f"{BASE}b/0"])
    ]


def test_a_duplicate_is_quoted_from_a_stream_too(cli):
    done = cli("check", "-", stdin=urlset(pages("a", 2) * 2))
    assert f"-:5: {BASE}a/1" in done.stdout


def test_a_page_may_also_stand_in_a_sitemap_of_its_images():
    pictured = entry("a", f"<image:image><image:loc>{BASE}a.jpg</image:loc></image:image>")
    assert rules(check(tree(pages=[entry("a")], images=[pictured]))) == {}
    assert rules(check(tree(pages=[entry("a"), pictured]))) == {"url_duplicate": 1}


@given(st.sets(st.tuples(st.integers(0, 4), st.integers(0, 5)), max_size=20))
def test_hreflang_against_a_plain_reading_of_the_rule(links):
    codes = ["en", "de", "fr", "ru", "es", "it"]
    entries = [
        entry(f"я{a}", "".join(link(codes[b], f"%d1%8f{b}") for x, b in sorted(links) if x == a))
        for a in range(5)
    ]
    found = rules(check(tree(one=entries[:2], two=entries[2:]), ignore="loc_not_encoded"))
    expected = {
        "hreflang_no_self": len({a for a, _ in links if (a, a) not in links}),
        "hreflang_no_return": sum(b < 5 and (b, a) not in links for a, b in links),
        "hreflang_unlisted": sum(b == 5 for _, b in links),
    }
    assert found == {rule: count for rule, count in expected.items() if count}


def test_hreflang_in_a_large_tree_and_beyond_it(small_memory):
    def version(language, n):
        others = link("de", f"de/{n}") + link("fr", f"https://example.fr/{n}")
        return entry(
            f"{language}/{n}", link("en", f"en/{n}") * ((language, n) != ("de", 77)) + others
        )

    result = check(tree(**{code: [version(code, n) for n in range(90)] for code in ("en", "de")}))
    assert places(result, "hreflang_no_return") == [("en.xml", 79, f"{BASE}en/77 → {BASE}de/77")]
    assert len(result.findings) == 1
    assert any("180 hreflang links" in text for text in result.unchecked)


@pytest.mark.parametrize(
    ("listed", "newest", "stale"),
    [
        ("2026-03-01", "2026-03-01T23:00:00Z", False),
        ("2026-03-01", "2026-03-02T01:00:00+03:00", False),
        ("2026-03-01T22:00:00Z", "2026-03-02", False),
        ("2026-03-01T10:00:00Z", "2026-03-01T12:00:00+03:00", False),
        ("2026-03-01T10:00:00Z", "2026-03-01T08:00:00-03:00", True),
        ("2026-03-01", "2026-03-02", True),
    ],
)
def test_an_index_date_against_its_child(listed, newest, stale):
    tree(a=[entry("a", lastmod="2026-03-01T09:30:00Z"), entry("b", lastmod=newest)])
    dated = f"</loc><lastmod>{listed}</lastmod>"
    write("site/sitemap.xml", index([f"{BASE}a.xml"]).replace("</loc>", dated))
    assert rules(check("site", now=NOW)) == ({"index_date_stale": 1} if stale else {})


def test_dates_stamped_within_one_second_are_identical():
    stamped = (entry(f"p{n}", lastmod=f"2026-03-01T09:30:00.{n:03}Z") for n in range(10))
    assert rules(checked(*stamped)) == {"lastmod_identical": 1}


def test_a_local_robots_txt_counts_only_at_the_root():
    write("site/robots.txt", "\ufeffUser-agent: *\nDisallow: /maps/корзина\n")
    entries = (entry("maps/%D0%BA%D0%BE%D1%80%D0%B7%D0%B8%D0%BD%D0%B0/1"), entry("maps/tea"))
    assert rules(checked(*entries)) == {"url_disallowed": 1, "sitemap_not_declared": 1}
    result = checked(*entries, base_url=f"{BASE}maps/")
    assert (rules(result), "robots.txt" in result.unchecked[0]) == ({}, True)


def test_sections_and_the_full_list(cli, small_memory):
    faulty = [f"{url} x" for url in pages("blog", 300) + pages("статьи", 12)]
    write("sitemap.xml", urlset([*pages("shop", 20), *faulty, entry("shop/a", lastmod="=1+1")]))
    report = json.loads(cli("check", ".", "--base-url", BASE, "--format", "json").stdout)
    first = report["findings"][0]
    assert (first["rule"], first["count"]) == ("loc_unescaped", 312)
    assert (first["sections"], first["console"]) == ({"blog": 300, "статьи": 12}, ["Invalid URL"])
    assert first["examples"][0] == {"file": "sitemap.xml", "line": 22, "value": faulty[0]}

    done = cli("check", ".", "--base-url", BASE, "--format", "csv", "--ignore", "loc_not_*")
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert [row["line"] for row in rows] == [str(line) for line in range(22, 335)]
    assert [rows[-1][key] for key in ("rule", "section", "value")] == [
        *("lastmod_invalid", "shop", "'=1+1")
    ]
    assert done.exit_code == 1


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ("", 0),
        ("--fail-on warning", 1),
        ("--fail-on advice --ignore loc_fragment", 1),
        ("--fail-on advice --ignore loc_fragment,element_*", 0),
        ("--fail-on warning --select element_order", 0),
    ],
)
def test_the_exit_code(cli, options, code):
    checked(entry("a#b", priority=1, lastmod="2026-01-01"))
    assert cli("check", "site", *options.split()).exit_code == code


def test_what_the_reader_forgives_is_an_error_here(cli):
    write("sitemap.xml", urlset(pages("a", 1)).replace("http://www", "https://www"))
    assert [cli(command, ".").exit_code for command in ("urls", "check")] == [0, 1]
    assert cli("check", ".", "--fail-on", "never").exit_code == 0


def test_selecting_rules_does_not_pass_an_unread_file():
    write("sitemap.xml", index([f"{BASE}gone.xml"]))
    assert rules(check(".", select="loc_*")) == {"file_unread": 1}
    ignored = check(".", ignore="file_unread")
    assert (ignored.complete, "could not be read" in ignored.unchecked[0]) == (False, True)


def test_values_stay_text_and_passwords_stay_secret(cli):
    script = "&lt;script&gt;\n::stop-commands::\x9b%0A"
    checked(entry("a", lastmod=script), entry("https://ann:hunter2@example.com/b"))
    shown = {
        style: cli("check", "site", "--base-url", BASE, "--format", style).stdout
        for style in ("text", "github", "html", "csv", "json")
    }
    assert not any("hunter2" in text for text in shown.values())
    assert all("loc_other_host" not in text for text in shown.values())
    assert "<script>\\n::stop-commands::\\x9b" in shown["text"]
    assert "title=lastmod_invalid (1)::" in shown["github"]
    assert "<script>%0A::stop-commands::\\x9b%250A" in shown["github"]
    page = html.fromstring(shown["html"])
    assert not page.xpath("//script")
    assert "<script>" in page.get_element_by_id("lastmod_invalid").text_content()


def test_the_coverage_report_has_a_health_part(cli):
    checked(entry("a b"), entry("https://example.de/a"))
    command = ("coverage", "site", "--base-url", BASE, "--format", "html")
    done = cli(*command, "--cross-site", "https://example.de")
    assert html.fromstring(done.stdout).xpath("//*[@class='health']//@id") == ["loc_unescaped"]
    assert done.exit_code == 0
    assert "Sitemap health" not in cli(*command, "--no-health").stdout


def test_the_config_and_an_output_file(cli):
    checked(entry("a#b"), entry("c", lastmod="2026-01-01"))
    options = 'fail-on = "advice"\nignore = ["loc_fragment"]\nengine = ["bing"]\npages = 0'
    write("sitemapkit.toml", f'out = "site"\nbase-url = "{BASE}"\n[check]\n{options}\n')
    assert cli("check", "--output", "found.json").exit_code == 1
    findings = json.loads(Path("found.json").read_bytes())["findings"]
    assert [each["rule"] for each in findings] == ["bing_lastmod_no_time"]
    cli("check", "--output", "found.csv")
    assert Path("found.csv").read_bytes().startswith("\ufeffrule,severity,".encode())


def test_real_files(shared):
    folder = shared / "real" / "sitemaps"
    with (folder / "manifest.tsv").open(encoding="utf-8") as file:
        manifest = list(csv.DictReader(file, delimiter="\t"))
    for row in manifest:
        result = check(folder / row["file"])
        found = rules(result)
        assert ("malformed_xml" in found) == (row["well_formed"] == "no"), row["file"]
        assert ("wrong_namespace" in found) == ("namespace http" in row["quirks"]), row["file"]
        assert ("element_order" in found) <= ("out of schema order" in row["quirks"]), row["file"]
        assert row["kind"] == "index" or result.urls == int(row["expected_entries"])
