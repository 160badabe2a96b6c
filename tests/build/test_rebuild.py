import gzip
import json
import math
import random
import shutil
from pathlib import Path

import polars as pl
import pytest
from support import (
    BASE,
    children,
    content,
    homes,
    listing,
    locs,
    pages,
    snapshot,
    urlset,
    walk,
    write,
)

import sitemapkit
from sitemapkit.build.previous import readback

FIRST, SECOND = "2023-11-14T22:13:20+00:00", "2027-01-15T08:00:00+00:00"


@pytest.fixture
def next_night(monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    return lambda: monkeypatch.setenv("SOURCE_DATE_EPOCH", "1800000000")


def build(rows=None, **options):
    return sitemapkit.build(rows, **{"base_url": BASE, "out": "out", "max_urls": 10, **options})


def rewritten(before, out="out"):
    after = snapshot(out)
    return sorted(name for name in {*before, *after} if before.get(name) != after.get(name))


def changes(result):
    return {s.name: (s.added, s.removed, s.changed, s.moved) for s in result.sections}


def test_row_order_changes_nothing(next_night):
    urls = pages("a", 35) + pages("b", 12) + ["/чай?a=1&b='2'"]
    build(urls)
    before = snapshot("out")
    next_night()
    result = build(random.Random(1).sample(urls, len(urls)))
    assert rewritten(before) == list(result.files_written) == []


def test_one_edit_among_200_000_rewrites_one_file_and_its_indexes(next_night):
    rows = pl.DataFrame({"loc": pages("a", 150_000) + pages("b", 50_000), "lastmod": "2025-01-01"})
    build(rows, max_urls=50_000)
    before = snapshot("out")
    next_night()
    rows[60_000, "lastmod"] = "2025-01-02"
    assert changes(build(rows.reverse(), max_urls=50_000))["a"] == (0, 0, 1, 0)
    assert rewritten(before) == ["sitemap-a-2.xml.gz", "sitemap-a.xml", "sitemap.xml"]
    assert list(listing("out").values()) == [FIRST, SECOND, FIRST, FIRST]


def test_newcomers_go_to_changing_files_then_the_last_then_a_new_one(next_night):
    urls = pages("a", 38)
    build(urls)
    del urls[2]
    build(urls)  # the first file now has room, but will not be changing
    next_night()
    old = homes("out")
    del urls[15]
    build([*pages("a", 4, start=100), *urls])
    new = homes("out")
    assert all(new[url] == old[url] for url in urls)
    assert [new[url] for url in pages("a", 4, start=100)] == [
        f"sitemap-a-{n}.xml.gz" for n in (2, 4, 4, 5)
    ]
    assert list(listing("out").values()) == [FIRST, SECOND, FIRST, SECOND, SECOND]


def test_a_removal_moves_the_date_and_an_emptied_file_goes(next_night):
    build(pages("a", 30))
    write("out/sitemap-notes.xml", "mine")
    shutil.copy("out/sitemap-a-3.xml.gz", "out/sitemap-a-9.xml.gz")
    next_night()
    assert build(pages("a", 19)).files_removed == ("sitemap-a-3.xml.gz",)
    assert listing("out") == {"sitemap-a-1.xml.gz": FIRST, "sitemap-a-2.xml.gz": SECOND}
    assert set(snapshot("out")) == {
        *listing("out"),
        "sitemap.xml",
        "sitemap-notes.xml",
        "sitemap-a-9.xml.gz",
    }


def test_a_file_that_outgrows_its_bytes_sheds_only_what_it_must():
    options = {"max_urls": 1000, "max_bytes": 3000}
    build(pages("a", 100), **options)
    old = homes("out")
    rows = [(url, "2025-03-09T10:00:00+03:00" if n == 3 else None) for n, url in enumerate(old)]
    assert changes(build(rows, **options)) == {"a": (0, 0, 1, 1)}
    assert sum(name != old[url] for url, name in homes("out").items()) == 1
    assert all(len(content(f"out/{name}")) <= 3000 for name in listing("out"))


def test_a_published_section_stays_and_keeps_its_file_name():
    build([*pages("blog", 10), {"loc": "/x", "section": "News"}])
    named = [{"loc": "/x", "section": "News"}, {"loc": "/y", "section": "news"}]
    build([*pages("blog", 2), *named], allow_shrink=True)
    assert homes("out") == {
        **dict.fromkeys(pages("blog", 2), "sitemap-blog-1.xml.gz"),
        f"{BASE}x": "sitemap-news-1.xml.gz",
        f"{BASE}y": "sitemap-news_2-1.xml.gz",
    }


def test_switching_gzip_keeps_each_url_in_its_place():
    build(pages("a", 25))
    old = homes("out")
    build(pages("a", 25)[::-1], gzip=False)
    assert homes("out") == {url: name.removesuffix(".gz") for url, name in old.items()}
    assert len(snapshot("out")) == 4


@pytest.mark.parametrize("oldest_first", [False, True])
def test_steady_turnover_wastes_few_files(oldest_first):
    """In 75 nights, one and a half times as many URLs come and go as the site has."""
    rng = random.Random(7)
    urls, made = pages("a", 1000), 1000
    for night in range(75):
        count = 1000 + rng.randint(-3, 3)
        urls = urls[20:] if oldest_first else rng.sample(urls, len(urls) - 20)
        urls += pages("a", count - len(urls), start=made)
        made += 40
        result = build(urls, max_urls=105, gzip=False)
        assert result.sections[0].moved == 0
        assert len(listing("out")) <= math.ceil(len(urls) / 105) + 1, night
    assert locs("out") == sorted(urls)


def test_repack_compacts_and_then_rests():
    build(pages("a", 60))
    urls = pages("a", 60)[::2]
    build(urls, allow_shrink=True)
    assert changes(build(urls, repack=True)) == {"a": (0, 0, 0, 15)}
    assert (len(listing("out")), locs("out")) == (3, sorted(urls))
    assert not build(urls, repack=True).files_written


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:-30]),
    ],
)
def test_a_damaged_file_is_healed_by_a_build_and_stops_an_update(damage):
    build(pages("a", 30))
    old = homes("out")
    damage(Path("out/sitemap-a-2.xml.gz"))
    with pytest.raises(sitemapkit.SourceError, match="damaged"):
        build(update=["/a/new"])
    build(pages("a", 30))
    assert homes("out") == old


def test_a_trees_only_file_is_healed_too():
    build(pages("a", 10))
    write("out/sitemap-a-1.xml.gz", "")
    build(pages("a", 10))
    assert locs("out") == pages("a", 10)


def test_a_sitemap_added_to_our_index_by_hand_stays_listed():
    build(pages("a", 30))
    names = ["forum.xml", "sitemap-wiki-1.xml", "shop/sitemap-a-1.xml.gz"]
    added = "".join(f"<sitemap><loc>{BASE}{name}</loc></sitemap>" for name in names)
    write("out/sitemap-wiki-1.xml", urlset(pages("wiki", 3)))
    write(
        "out/sitemap.xml",
        Path("out/sitemap.xml").read_text().replace("</sitemapindex>", f"{added}</sitemapindex>"),
    )
    assert build(pages("a", 30)).files_written == ("sitemap.xml",)
    build(update=["/a/new"])
    assert children("out/sitemap.xml")[4:] == [{"loc": BASE + name} for name in names]


def test_a_lost_index_loses_no_state():
    build(pages("a", 30))
    before = snapshot("out")
    write("out/sitemap.xml", Path("out/sitemap.xml").read_text()[:200])
    build(pages("a", 30)[::-1])
    assert rewritten(before) == ["sitemap.xml"]
    assert snapshot("out")["sitemap.xml"][0] == before["sitemap.xml"][0]


def test_a_file_from_a_newer_version_is_left_alone():
    build(pages("a", 10))
    write("out/sitemap.xml", Path("out/sitemap.xml").read_text().replace("format=1", "format=2"))
    with pytest.raises(sitemapkit.SourceError, match="Upgrade"):
        build(pages("a", 10))


@pytest.mark.parametrize("where", ["folder", "site", "robots", "unpacked in transit"])
def test_previous_gives_an_empty_folder_the_live_state(site, next_night, where):
    urls = pages("a", 30) + pages("b", 10)
    build(urls, out="live")
    live = {name: data for name, (data, _) in snapshot("live").items()}
    site.routes = {f"/{name}": data for name, data in live.items()}
    if where == "unpacked in transit":
        site.routes["/sitemap-a-1.xml.gz"] = gzip.decompress(live["sitemap-a-1.xml.gz"])
        site.routes["/sitemap.xml"] = (
            200,
            {"Content-Encoding": "gzip"},
            gzip.compress(live["sitemap.xml"]),
        )
    if where == "robots":
        site.routes["/robots.txt"] = f"Sitemap: {site.url}sitemap.xml"
    next_night()
    del urls[15]
    build(urls[::-1], previous="live" if where == "folder" else site.url)
    assert homes("out") == {url: name for url, name in homes("live").items() if url in urls}
    assert list(listing("out").values()) == [FIRST, SECOND, FIRST, FIRST]
    assert Path("out/sitemap-a-3.xml.gz").read_bytes() == live["sitemap-a-3.xml.gz"]
    assert content("out/sitemap-a-1.xml.gz") == content("live/sitemap-a-1.xml.gz")


def test_a_previous_tree_that_is_partly_unread_stops_the_run(site):
    build(pages("a", 30), out="live")
    site.routes = {
        f"/{name}": data for name, (data, _) in snapshot("live").items() if "-2" not in name
    }
    with pytest.raises(sitemapkit.SourceError, match="previous tree"):
        build(pages("a", 30), previous=site.url)
    assert not Path("out").exists()


def test_a_delta_needs_no_whole_list(cli, next_night):
    build([*pages("a", 30), *({"loc": url, "section": "mine"} for url in pages("b", 3))])
    before, old = snapshot("out"), homes("out")
    next_night()
    write(
        "sitemapkit.toml",
        f'sources = ["absent.csv"]\nbase-url = "{BASE}"\nout = "out"\nmax-urls = 10',
    )
    write("changes.csv", "loc,lastmod\n/b/1,2025-01-01\n/a/new,\n/a/new,\n/a/25,\n")
    write("gone.txt", "/a/12\n/a/never\n")
    done = cli("build", "--update", "changes.csv", "--remove", "gone.txt", "--format", "json")
    assert (
        done.exit_code,
        json.loads(done.stdout)["rows"],
        json.loads(done.stdout)["written"],
    ) == (0, 4, 3)
    assert homes("out") == {url.replace("/a/12", "/a/new"): name for url, name in old.items()}
    assert {"loc": f"{BASE}b/1", "lastmod": "2025-01-01"} in walk("out")["sitemap-mine-1.xml.gz"]
    parts = [name for name in rewritten(before) if name.endswith(".gz")]
    assert parts == ["sitemap-a-2.xml.gz", "sitemap-mine-1.xml.gz"]


@pytest.mark.parametrize(
    "options", [{}, {"max_urls": 4}, {"repack": True}, {"gzip": False}, {"max_bytes": 700}]
)
def test_deltas_end_with_the_same_entries_as_whole_lists(options):
    rng = random.Random(3)
    site = {url: {"loc": url, "section": "a"} for url in pages("a", 45)}
    build(site.values())
    for night in range(1, 6):
        gone = rng.sample(sorted(site), 4)
        edited = [*rng.sample(sorted(set(site) - set(gone)), 6), *pages("n", 3, start=night * 3)]
        update = [
            {"loc": url, "section": rng.choice("ab"), "lastmod": f"2025-01-0{night}"}
            for url in edited
        ]
        site = {url: row for url, row in site.items() if url not in gone} | {
            r["loc"]: r for r in update
        }
        build(update=update, remove=gone, **options)
        assert locs("out") == sorted(site)
        assert not build(site.values(), **options).files_written


def test_an_update_needs_a_tree_and_cannot_empty_it():
    with pytest.raises(sitemapkit.SourceError, match="whole list"):
        build(update=["/a"])
    build(["/a"])
    with pytest.raises(sitemapkit.ConfigError, match="published at"):
        build(update=["/a"], base_url="https://www.example.com/")
    with pytest.raises(sitemapkit.SourceError, match="No URLs would be left"):
        build(remove=["/a"])


def test_moves_and_named_removals_are_not_shrinking():
    urls = pages("a", 400)
    build(urls, max_urls=500)
    rules = [{"name": "b", "prefix": "/"}]
    assert changes(build(urls, max_urls=500, sections=rules)) == {"b": (0, 0, 0, 400)}
    assert changes(build(urls[:250], remove=urls[200:], max_urls=500, sections=rules)) == {
        "b": (0, 200, 0, 0)
    }
    assert changes(build(remove=urls[10:], max_urls=500)) == {"b": (0, 190, 0, 0)}


def test_replacing_someone_elses_tree_is_guarded_too():
    write("out/sitemap.xml", urlset([f"{BASE}чай/{n}" for n in range(200)]))
    with pytest.raises(sitemapkit.ShrinkError):
        build(pages("чай", 20), overwrite=True)
    assert changes(build(pages("чай", 200), overwrite=True, max_urls=500)) == {
        "чай": (0, 0, 0, 200)
    }


def test_a_dry_run_says_what_the_real_run_does(next_night):
    assert build(pages("a", 30), dry_run=True).written == 30
    assert not Path("out").exists()
    build(pages("a", 30) + pages("b", 10) + pages("c", 10))
    before = snapshot("out")
    next_night()
    urls = pages("a", 15) + pages("b", 10) + pages("a", 2, start=50)
    dry = build(urls, dry_run=True, allow_shrink=True)
    assert rewritten(before) == []
    real = build(urls, allow_shrink=True)
    assert (dry.files_written, dry.files_removed, changes(dry)) == (
        real.files_written,
        real.files_removed,
        changes(real),
    )
    assert sorted(real.files_written + real.files_removed) == rewritten(before)


def test_diff_agrees_with_the_builds_summary(cli):
    build([*pages("a", 30), *pages("b", 10)])
    shutil.copytree("out", "old")
    rows = [*pages("a", 27, start=3), "/a/new", *pages("b", 8)]
    result = build([*rows, (f"{BASE}b/8", "2025-01-01"), {"loc": "/b/9", "section": "a"}])
    compared = sitemapkit.diff("old", "out")
    assert changes(compared) == changes(result) == {"a": (1, 3, 0, 1), "b": (0, 0, 1, 0)}
    assert compared.frame.filter(change="moved").select("loc", "old_section", "section").rows() == [
        (f"{BASE}b/9", "b", "a")
    ]
    assert "total" in cli("diff", "old", "out").stdout
    table = cli("diff", "old", "out", "--format", "csv")
    assert (table.exit_code, len(table.stdout.splitlines())) == (0, 7)
    Path("old/sitemap-a-1.xml.gz").unlink()
    assert cli("diff", "old", "out").exit_code == 1


def test_diff_of_a_live_foreign_tree_ignores_spelling(site):
    image = '<x:any xmlns:x="x"><x:thing>{}</x:thing></x:any>'
    entries = [f"<url><loc>{BASE}{path}</loc>{image}</url>" for path in "ab"]
    site.routes["/sitemap.xml"] = urlset([f"{BASE}чай", entries[0].format(1), entries[1].format(1)])
    write(
        "new/sitemap.xml",
        urlset([f"{BASE}%d1%87%d0%b0%d0%b9", entries[0].format(1), entries[1].format(2)]),
    )
    assert sitemapkit.diff(site.url, "new").frame.select("change", "loc").rows() == [
        ("changed", f"{BASE}b")
    ]


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_file_that_is_read_back_in_batches_takes_a_delta(monkeypatch, is_edited):
    monkeypatch.setattr(readback, "_BLOCK_BYTES", 300)
    urls = [f"{BASE}shop/{number}" for number in range(90)]
    options = {"base_url": BASE, "out": "out", "gzip": False, "max_urls": 40}
    sitemapkit.build(urls, **options)
    first = Path("out/sitemap-shop-1.xml")
    if is_edited:
        first.write_text(first.read_text().replace("<url>", " <url>"))
    changed = [(url, "2026-03-09") for url in urls[3::10]]
    sitemapkit.build(update=changed, remove=urls[7::10], **options)
    found = sitemapkit.urls("out").frame
    dates = dict(zip(found["loc"], found["lastmod"], strict=True))
    assert found.height == len(dates)
    assert dates == dict.fromkeys(set(urls) - set(urls[7::10])) | dict(changed)
