"""Sections from a table, `pages`, and crawls, logs and drivers through the real commands."""

import csv
import gzip
import io
import json
import os
import random
from datetime import date, timedelta
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from support import BASE, index, pages, urlset, write
from support.google import BLOG, DECLINED, PRODUCTS, TRUTH, asked, inspect, sections

import sitemapkit
from sitemapkit.coverage.imports import large_tables
from sitemapkit.coverage.matching import Lookup
from sitemapkit.coverage.store import Store
from sitemapkit.demo.google import INDEXED

STORE = ("--store", "store.db")
CONTRACT = "loc section status reason cause checked last_crawl canonical depth inlinks words visits"
GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
YANDEXBOT = "Mozilla/5.0 (compatible; YandexBot/3.0; +http://yandex.com/bots)"
FROG = ("Address", "Status Code", "Indexability", "Crawl Depth", "Unique Inlinks", "Word Count")
DAY = date(2026, 3, 1)
TRIALS = int(os.environ.get("SIMULATION_TRIALS", 3))


def table(name, *rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return write(name, text.getvalue())


def take(*files, **options):
    return sitemapkit.import_(files, store="store.db", **options)


def foreign(*files):
    names = [f"sitemap-{n}.xml" for n in range(len(files))]
    for name, urls in zip(names, files, strict=True):
        write(f"site/{name}", urlset(urls))
    write("site/sitemap.xml", index(BASE + name for name in names))
    return "site"


def rows(tree="public", **options):
    frame = sitemapkit.pages(tree, store="store.db", **options).frame
    assert frame["loc"].is_unique().all()
    return {row["loc"]: row for row in frame.iter_rows(named=True)}


def hit(url, day=DAY, agent=GOOGLEBOT, address="192.0.2.1", second=0):
    path, time = url.removeprefix(BASE[:-1]), f"{day:%d/%b/%Y}:10:00:{second:02} +0000"
    return f'{address} - - [{time}] "GET {path} HTTP/1.1" 200 5 "-" "{agent}"\n'


def test_a_table_divides_a_flat_site_and_without_it_the_report_says_how(cli):
    urls = [f"{BASE}page-{n}" for n in range(40)] + [f"{BASE}%D1%87%D0%B0%D0%B9"]
    tree = foreign(urls[:20], urls[20:])
    assert "--sections-from" in cli("coverage", tree, *STORE).stderr
    given = [(url, "Title", "goods") for url in urls[:25]] + [(urls[0], "", "posts")]
    given += [(f"/page-{n}", "", "posts" if n % 5 else "POSTS") for n in range(25, 38)] + [
        (f"{BASE}чай", "", "чай")
    ]
    table("s.csv", ("Address", "Title", "Segments"), *given, (urls[39], "", ""))
    result = cli("coverage", tree, *STORE, "--sections-from", "s.csv", "--format", "json")
    sizes = {each["name"]: each["urls"] for each in json.loads(result.stdout)["sections"]}
    assert sizes == {"goods": 25, "posts": 13, "чай": 1, "other": 2}
    assert "usual sections: 2" in result.stderr
    assert "more than one section" in result.stderr
    assert list(rows(tree, sections_from="s.csv", section="Posts")) == urls[25:38]


def test_a_table_outranks_our_own_sections_and_must_fit_the_tree(tree):
    table("s.csv", ("url", "whatever"), *((url, "sale") for url in PRODUCTS[:7]))
    assert {n: s.urls for n, s in sections(sections_from="s.csv").items()} == {
        "products": 593,
        "blog": 200,
        "sale": 7,
    }
    with pytest.raises(sitemapkit.ConfigError, match=r"No URL in s\.csv is in this tree"):
        sections(sections_from=table("s.csv", ("url", "section"), (f"{BLOG[0]}/", "a")))
    with pytest.raises(sitemapkit.SourceError, match="which column holds the section"):
        sections(sections_from=table("s.csv", ("url", "a", "b"), (BLOG[0], "x", "y")))


def test_pages_gives_what_was_inspected_and_the_rest_stays_unknown(tree, google, cli):
    inspect(google, 30)
    found = rows(clock=google.clock)
    assert list(found[BLOG[0]])[:13] == [*CONTRACT.split(), "last_visit"]
    assert sorted(found) == sorted(TRUTH)
    for url, row in found.items():
        facts = (row["status"], row["reason"], row["cause"], bool(row["checked"]), row["visits"])
        if url not in asked(google):
            assert facts == ("unknown", None, None, False, None)
        elif TRUTH[url] == INDEXED:
            assert facts == ("indexed", INDEXED, None, True, None)
        else:
            assert facts == ("not-indexed", DECLINED, "declined", True, None)
    result = cli("pages", tree, *STORE, "--section", "blog", "--status", "not-indexed")
    listed = {row["loc"] for row in csv.DictReader(io.StringIO(result.stdout))}
    assert listed == set(BLOG[80:]) & set(asked(google))
    assert {row["status"] for row in rows(engine="yandex").values()} == {"unknown"}
    wrong = cli("pages", tree, *STORE, "--section", "blogs")
    assert (wrong.exit_code, wrong.stdout, "products, blog" in wrong.stderr) == (2, "", True)


def test_the_newest_status_counts_and_a_clash_is_unknown(tree):
    def statuses(name, day, **given):
        listed = ((BLOG[int(n[1:])], status) for n, status in given.items())
        take(table(name, ("url", "status"), *listed), date=day)

    statuses("b.csv", DAY + timedelta(1), n0="no", n1="no")
    statuses("a.csv", DAY, n0="yes", n2="yes")
    statuses("c.csv", DAY + timedelta(1), n1="yes")
    statuses("d.csv", None, n3="yes")
    assert [(rows()[url]["status"], rows()[url]["checked"]) for url in BLOG[:4:3]] == [
        ("not-indexed", DAY + timedelta(1)),
        ("indexed", None),
    ]
    assert [rows()[url]["status"] for url in BLOG[1:3]] == ["unknown", "indexed"]


def test_a_url_in_two_sitemaps_is_one_row_in_the_section_that_coverage_gives():
    write("site/recent.xml", urlset(BLOG[:5] + BLOG[:2]))
    write("site/posts.xml", urlset(BLOG[:20]))
    write("site/sitemap.xml", index([f"{BASE}recent.xml", f"{BASE}posts.xml"]))
    assert {url: row["section"] for url, row in rows("site").items()} == dict.fromkeys(
        BLOG[:20], "posts"
    )


def test_every_format_has_the_same_rows_and_a_workbook_has_a_sheet_for_each_cause(tree, cli):
    states = {BLOG[0]: INDEXED, BLOG[1]: DECLINED, BLOG[2]: DECLINED, BLOG[3]: "Not found (404)"}
    listed = ((url, state, "=1+1") for url, state in states.items())
    take(table("t.csv", ("url", "status", "=note, mine"), *listed))
    for name in ("p.csv", "p.jsonl", "p.parquet", "p.xlsx"):
        assert cli("pages", tree, *STORE, "--section", "blog", "-o", name).exit_code == 0
    frames = (pl.read_csv("p.csv"), pl.read_ndjson("p.jsonl", infer_schema_length=None))
    for frame in frames:
        assert frame["loc", "status"].equals(pl.read_parquet("p.parquet")["loc", "status"])
    assert set(frames[0]["'=note, mine"]) == {"'=1+1", None}
    book = openpyxl.load_workbook("p.xlsx")
    assert [(sheet.title, sheet.max_row - 1) for sheet in book] == [
        ("Crawled, not indexed", 2),
        ("Error, redirect or noindex", 1),
        ("Indexed", 1),
        ("Unknown", 196),
        ("What to do", 2),
    ]
    first = book.worksheets[0]
    assert (first["A2"].hyperlink.target in BLOG[1:3], first["T2"].data_type) == (True, "s")
    cli("pages", tree, *STORE, "--status", "indexed", "--lang", "ru", "-o", "ru.xlsx")
    assert not openpyxl.load_workbook("ru.xlsx").worksheets[0]["A1"].value.isascii()
    assert cli("pages", tree, *STORE, "-o", "store.db").exit_code == 2


@pytest.mark.parametrize("is_large", [False, True])
def test_a_crawl_gives_its_gaps_its_columns_and_its_statuses(tree, cli, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(large_tables, "PART_BYTES", 0)
        monkeypatch.setattr(large_tables, "ROWS_ALWAYS_HELD", 500)
    take(table("old.csv", FROG, *((url, 200, "Indexable", 9, 9, 9) for url in BLOG)))
    crawled = [(url, 200, "Indexable", 2, 3, 400) for url in PRODUCTS + BLOG[:190]]
    crawled += [(BLOG[190], 200, "Indexable", "", 0, 10), (f"{BASE}old", 301, "Non-Indexable", 1)]
    crawled += [(url, 200, "Indexable", 1) for url in (f"{BASE}lost", "https://other.org/")]
    header = (*FROG, "Canonical Link Element 1", "Summary", "Coverage", "Crawled As")
    crawled[0] += (PRODUCTS[1], "URL is not on Google", DECLINED, "Mobile")
    crawled[1] += (PRODUCTS[1], "URL is on Google", INDEXED, "Mobile")
    path = table("new.csv", header, *((*row, *[""] * (10 - len(row))) for row in crawled))
    assert [(each.kind, each.new) for each in take(path).imports] == [
        ("statuses", True),
        ("crawl", True),
    ]
    assert not any(each.new for each in take(path).imports)

    result = sitemapkit.coverage(tree, store="store.db")
    assert (result.crawl.unreached, result.crawl.unlisted_examples) == (10, (f"{BASE}lost",))
    assert {s.name: s.crawl.missed for s in result.sections} == {"blog": 10, "products": 0}
    assert "never reached: 10" in cli("coverage", tree, *STORE).stdout
    assert sorted(rows(only="unreached")) == sorted(BLOG[190:])
    assert list(rows(only="unlisted")) == [f"{BASE}lost"]
    found, names = rows(), ("status", "depth", "words", "declared_canonical", "reached")
    assert [[found[url][name] for name in names] for url in (*PRODUCTS[:2], BLOG[199])] == [
        ["not-indexed", 2, 400, PRODUCTS[1], True],
        ["indexed", 2, 400, PRODUCTS[1], True],
        ["unknown", None, None, None, False],
    ]
    assert list(found[BLOG[0]])[-1] == "declared_canonical"
    assert list(rows(only="unlisted", exclude=[{"prefix": "/blog/"}])) == [f"{BASE}lost"]


def test_a_crawl_of_another_site_that_links_to_ours_is_not_ours(tree):
    links = [f"https://other.org/{n}" for n in range(3)] + BLOG[:1]
    take(table("c.csv", FROG[:4], *((url, 200, "Indexable", 1) for url in links)))
    assert sitemapkit.coverage(tree, store="store.db").crawl is None
    with pytest.raises(sitemapkit.ConfigError, match="needs a crawl"):
        rows(only="unreached")


def test_users_tables_add_columns_and_a_new_one_replaces_its_like(tree):
    take(table("a.csv", ("url", "stock"), (BLOG[0], 1), (BLOG[1], 2)))
    take(table("odd.csv", ("url", "*", "^a$"), (BLOG[0], 1, 2)))
    take(table("b.csv", ("path", "author", "visits"), ("/blog/0", "Аня", 7)), site=BASE)
    take(table("c.csv", ("url", "stock"), (BLOG[0], 5)))
    take(table("d.csv", ("url", "status", "depth"), (BLOG[0], 404, 3)))
    found, names = rows(), ("stock", "author", "visits", "visits (2)", "http_status", "status")
    assert [found[BLOG[0]][name] for name in names] == [5, "Аня", None, 7, 404, "unknown"]
    assert (found[BLOG[1]]["stock"], found[BLOG[0]]["(*)"]) == (None, 1)
    odd = take(table("e.csv", ("url", "status", "price"), (BLOG[0], "sold", 3)))
    assert [finding.rule for finding in odd.findings] == ["import-no-status"]


def test_logs_count_each_request_once_and_keep_no_address(tree, cli):
    lines = [hit(BLOG[0]), hit(BLOG[0]), hit(BLOG[1], DAY + timedelta(1)), hit(f"{BASE}?sort=1")]
    lines += [hit(f"{BASE}robots.txt"), hit(BLOG[2], agent=YANDEXBOT), "broken 198.51.100.7\n"]
    lines += [hit(BLOG[0], DAY + timedelta(2)), hit(BLOG[3], DAY + timedelta(3), agent="Firefox")]
    write("logs/access.log.1.gz", gzip.compress("".join(lines[:7]).encode()))
    write("access.log", "".join(lines[2:]))
    assert "--site" in cli("import", "logs", *STORE).stderr
    first = cli("import", "logs", "--site", "example.com", *STORE)
    assert (first.exit_code, "access.log.1.gz:7" in first.stderr) == (0, True)
    assert [take("access.log", site=BASE).imports[0].new for _ in range(2)] == [True, False]

    result = sitemapkit.coverage(tree, store="store.db")
    logs, blog = result.logs, next(s.visits for s in result.sections if s.name == "blog")
    assert (logs.days, logs.visits, logs.never_visited, logs.is_verified) == (4, 5, 798, False)
    assert (logs.outside_share, logs.outside_examples) == (0.2, ((f"{BASE}?sort=1", 1),))
    assert (blog.share, blog.visits) == (0.01, 4)
    assert "user agent" in cli("coverage", tree, *STORE).stdout
    found = rows()
    assert [(found[url]["visits"], found[url]["last_visit"]) for url in BLOG[:3]] == [
        (3, DAY + timedelta(2)),
        (1, DAY + timedelta(1)),
        (0, None),
    ]
    assert set(rows(only="unvisited")) == set(TRUTH) - set(BLOG[:2])
    assert [row["visits"] for row in rows(only="outside").values()] == [1]
    assert rows(engine="yandex")[BLOG[2]]["visits"] == 1
    with Store(Path("store.db")) as store:
        kept = "".join(store.rows(each).write_csv() for each in store.exports("log", "any"))
    assert BLOG[0] in kept
    assert "192.0.2" not in kept
    assert "198.51" not in kept + first.output


def test_ranges_verify_visits_and_old_days_and_other_hosts_are_left_out(cli):
    tree = foreign([*BLOG[:3], "https://help.example.com/a"])
    old = hit(BLOG[2], DAY - timedelta(90))
    take(write("a.log", old + hit(BLOG[0]) + hit(BLOG[1], address="203.0.113.9")), site=BASE)
    ranges = write("googlebot.json", '{"prefixes": [{"ipv4Prefix": "192.0.2.0/24"}]}')
    assert cli("import", "a.log", "--site", BASE, "--bot-ranges", ranges, *STORE).exit_code == 0
    logs = sitemapkit.coverage(tree, store="store.db").logs
    assert (logs.is_verified, logs.impostors, logs.days, logs.never_visited) == (True, 1, 1, 2)
    assert [row["visits"] for row in rows(tree).values()] == [1, 0, 0, None]


def test_other_engines_come_from_the_same_reading(tree):
    take(table("g.csv", ("url", "status"), *TRUTH.items()))
    assert sitemapkit.coverage(tree, store="store.db").others == ()
    take(table("y.csv", ("url", "status"), *((url, "yes") for url in TRUTH)), engine="yandex")
    result = sitemapkit.coverage(tree, store="store.db")
    assert [(each.engine, each.total.share) for each in (result, *result.others)] == [
        ("google", 0.775),
        ("yandex", 1),
    ]


def test_a_planted_driver_is_named_first_among_five_sections():
    """Four sections have a 25-point driver on a third of their pages. The fifth has none."""
    planted = {"aaa": "depth", "bbb": "words", "ccc": "inlinks", "ddd": "stock", "eee": None}
    urls = {name: pages(name, 400) for name in planted}
    sitemapkit.build([url for each in urls.values() for url in each], base_url=BASE, out="public")
    first = false = 0
    for trial in range(TRIALS):
        rng, crawled = random.Random(trial), []
        for name, driver in planted.items():
            for url in urls[name]:
                depth, inlinks, words = rng.randint(1, 6), rng.randint(1, 30), rng.randint(1, 900)
                stock = rng.choice(["yes", "yes", "no"])
                is_weak = {"depth": depth > 4, "inlinks": inlinks <= 10, "words": words <= 300}
                is_weak |= {"stock": stock == "no", None: True}
                state = INDEXED if rng.random() < 0.85 - 0.25 * is_weak[driver] else DECLINED
                crawled.append((url, 200, "Indexable", depth, inlinks, words, stock, state))
        Path("store.db").unlink(missing_ok=True)
        take(table("crawl.csv", (*FROG, "stock", "Coverage"), *crawled))
        found = sections()
        first += sum(found[name].drivers[:1] == (by,) for name, by in planted.items() if by)
        false += bool(found["eee"].drivers)
    print(f"named first in {first} of {4 * TRIALS}; named without one in {false} of {TRIALS}")
    assert first >= 0.9 * 4 * TRIALS
    assert false <= 0.05 * TRIALS


def test_a_sample_gives_a_drivers_shares_with_intervals_or_says_that_nothing_stands_out(
    tree, google, cli
):
    inspect(google, 200)
    take(table("a.csv", ("url", "colour"), *((url, n % 2) for n, url in enumerate(BLOG))))
    assert "Nothing stands out among colour" in cli("coverage", tree, *STORE).stdout
    take(write("a.log", "".join(map(hit, BLOG[:75]))), site=BASE)
    blog = sections()["blog"]
    assert blog.drivers == ("visits",)
    unvisited, rest = (part for part in blog.parts if part.by == "visits")
    assert (unvisited.name, rest.name, rest.share) == ("<= 0", "> 0", 1)
    assert unvisited.low < 5 / 125 < unvisited.high < rest.low < 1
    assert "an association" in cli("coverage", tree, *STORE).stdout


@pytest.mark.parametrize("size", [0, 1, 150_000])
def test_a_lookup_agrees_with_a_dictionary(size):
    rng = random.Random(size)
    ends, crowd = [0, 2**64 - 1, 2**64 - 2], [2**63 + n for n in range(500)]
    stored = sorted([*ends[1:], *crowd[::2], *(rng.getrandbits(64) for _ in range(size))][:size])
    wanted = [*ends, *crowd, *stored[::50], *(rng.getrandbits(64) for _ in range(500))]
    lookup = Lookup(pl.Series("key", stored, pl.UInt64).to_frame())
    places = {key: place for place, key in enumerate(stored)}
    assert lookup.places(pl.Series(wanted, dtype=pl.UInt64)).to_list() == [*map(places.get, wanted)]
