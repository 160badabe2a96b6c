import itertools
import json
import random
import shutil
import socket
import time
from pathlib import Path

import pytest
from support import BASE, Crash, crashing_at, homes, locs, pages, rules, snapshot, urlset, write
from support.stand_ins import KEY, engine_running
from werkzeug import Response

import sitemapkit
from sitemapkit.build.indexnow import notices, settings
from sitemapkit.core import spill


def asking(engine, **options):
    return sitemapkit.IndexNow(KEY, engine.url, **options)


def build(given=None, engine=None, limit=100_000, **options):
    request = engine and asking(engine, limit=limit)
    defaults = {"base_url": BASE, "out": "out", "allow_shrink": True, "indexnow": request}
    return sitemapkit.build(given, **{**defaults, **options})


def notify(engine, out="out", **options):
    return sitemapkit.notify(out=out, indexnow=asking(engine, **options))


def hidden():
    return sorted(path.name for path in Path("out").glob(".*"))


@pytest.mark.parametrize("bucketed", [False, True])
def test_random_nights_send_exactly_what_was_added_changed_or_removed(
    engine, monkeypatch, bucketed
):
    if bucketed:
        monkeypatch.setattr(spill, "ROWS_BEFORE_BUCKETING", 10)
        monkeypatch.setattr(spill, "BUCKET_COUNT", 3)
    rng, site, moves = random.Random(7), {}, 0
    for night in range(12):
        old, gone = site, [loc for loc in site if rng.random() < 0.15]
        update = {
            loc: {"loc": loc, "lastmod": rng.choice(["2024-01-01", "2024-02-02"])}
            | {"section": rng.choice("ab")}
            for loc in (f"{BASE}%D1%8F/{rng.randrange(60)}?a=1&b=2" for _ in range(25))
        }
        site = {loc: row for loc, row in (old | update).items() if loc not in gone}
        if night % 2:
            result = build(None, engine, update=[*update.values()], remove=gone or None, max_urls=7)
        else:
            result = build([*site.values(), *site.values()], engine, max_urls=7, repack=night == 6)
        dates = [{loc: row["lastmod"] for loc, row in each.items()} for each in (old, site)]
        changes = [loc for loc in old | site if dates[0].get(loc) != dates[1].get(loc)]
        assert (engine.take(), result.indexnow.sent) == (sorted(changes), len(changes)), night
        moves += sum(section.moved for section in result.sections)
    assert moves > 20
    assert (hidden(), Path(f"out/{KEY}.txt").read_text()) == ([], KEY)
    before = snapshot("out")
    assert build(site.values(), engine, max_urls=7).indexnow.calls == 0
    assert snapshot("out") == before


def test_a_call_holds_ten_thousand_and_the_limit_leaves_the_rest_waiting(engine):
    urls = pages("a", 25_001)
    result = build(urls, engine, limit=22_000)
    assert [len(call["urlList"]) for call in engine.calls] == [10_000, 10_000, 2_000]
    assert (result.ok, result.indexnow.waiting) == (True, 3_001)
    sent = engine.take()
    build([*urls, BASE], engine, limit=1)
    assert engine.take() == [BASE], "a backlog does not hold up today's change"
    assert notify(engine) == sitemapkit.NotifyResult(3_001, 1, 0, ())
    assert (sorted(sent + engine.take()), hidden()) == (sorted(urls), [])


def test_a_large_first_build_sends_nothing_and_a_vast_change_is_capped(engine, monkeypatch):
    monkeypatch.setattr(notices, "DEFAULT_LIMIT", 50)
    monkeypatch.setattr(settings, "BACKLOG", 80)
    first = build(pages("a", 51), engine, limit=30)
    assert (engine.attempts, hidden(), first.ok) == (0, [], True)
    assert "indexnow_first_build" in rules(first)

    second = build(pages("b", 100), engine, limit=30)
    assert (second.indexnow.sent, second.indexnow.waiting) == (30, 50)
    assert [each.examples[0].value for each in second.indexnow.findings] == ["71 URLs"]
    third = build(pages("b", 170), engine, limit=30)
    assert (third.indexnow.waiting, rules(third.indexnow)) == (40, {"indexnow_overflow": 1})
    assert build(pages("c", 1), engine, limit=0).indexnow.waiting == 80
    notify(engine)
    assert set(engine.calls[-1]["urlList"]) < set(pages("b", 170)), "removals come first"


def test_nothing_is_sent_unasked_in_a_dry_run_or_by_a_run_that_fails(engine, cli, monkeypatch):
    build(pages("a", 200))
    before = snapshot("out")
    assert build(pages("a", 201), engine, dry_run=True).indexnow is None
    with pytest.raises(sitemapkit.ShrinkError):
        build(pages("a", 1), engine, allow_shrink=False)
    assert snapshot("out") == before

    write("urls.txt", "\n".join(pages("a", 202)))
    where = ("build", "urls.txt", "--base-url", BASE, "--out", "out")
    unasked = cli(*where, "--indexnow-key", KEY, "--indexnow-endpoint", engine.url)
    assert (unasked.exit_code, "without --indexnow" in unasked.stderr) == (2, True)
    monkeypatch.setenv("SITEMAPKIT_INDEXNOW_KEY", KEY)
    write("sitemapkit.toml", f'indexnow-endpoint = "{engine.url}"')
    assert cli(*where).exit_code == 0
    assert (engine.attempts, Path(f"out/{KEY}.txt").exists()) == (0, False)


@pytest.mark.parametrize(
    ("status", "body", "rule", "attempts"),
    [
        (403, '{"errorCode":"SiteVerificationNotCompleted"}', "indexnow_unverified", 1),
        (403, KEY, "indexnow_key_refused", 1),
        (400, KEY, "indexnow_failed", 1),
        (429, KEY, "indexnow_failed", 1),
        (301, KEY, "indexnow_failed", 1),
        (503, KEY, "indexnow_failed", 3),
    ],
)
def test_a_failed_notice_leaves_the_publish_and_is_sent_again(
    engine, cli, status, body, rule, attempts
):
    write("urls.txt", "\n".join(pages("a", 3)))
    write(
        "sitemapkit.toml",
        f'sources = "urls.txt"\nbase-url = "{BASE}"\nout = "out"\nindexnow = true\n'
        f'indexnow-key = "{KEY}"\nindexnow-endpoint = "{engine.url}"',
    )
    engine.answer = lambda call: Response(body, status)
    failed = cli("build")
    assert (failed.exit_code, engine.attempts, locs("out")) == (1, attempts, pages("a", 3))
    assert f"[{rule}]" in failed.stderr
    again = cli("notify", "--format", "json")
    assert (again.exit_code, json.loads(again.stdout)["waiting"]) == (1, 3)
    assert KEY not in failed.output + again.output + cli("build", "--format", "json").output

    engine.answer = lambda call: None
    done = cli("notify")
    assert (done.exit_code, done.output) == (0, "IndexNow: 3 URLs sent in 1 call.\n")
    assert (engine.take(), hidden()) == (pages("a", 3), [])


def test_the_next_run_sends_what_an_outage_left_and_each_url_once(engine):
    with engine_running() as dead:
        pass
    assert rules(build(pages("a", 2), dead)) == {"indexnow_failed": 1}
    assert build(pages("a", 2, start=1), dead).indexnow.waiting == 4
    assert build(pages("a", 2, start=1), engine).ok
    assert (engine.take(), hidden()) == (pages("a", 3), [])


def test_retry_after_is_honoured_within_a_run_and_between_runs(engine, monkeypatch):
    times = []

    def busy_once(call):
        times.append(time.monotonic())
        return None if times[1:] else Response(status=429, headers={"Retry-After": "1"})

    engine.answer = busy_once
    assert (build(pages("a", 1), engine).ok, times[1] - times[0] >= 1) == (True, True)
    engine.answer = lambda call: Response(status=429, headers={"Retry-After": "3600"})
    assert not build(pages("a", 2), engine).ok
    engine.answer = lambda call: None
    assert (notify(engine).ok, engine.attempts) == (False, 3)
    later = time.time() + 3602
    monkeypatch.setattr(time, "time", lambda: later)
    assert (notify(engine).ok, engine.take(), hidden()) == (True, pages("a", 2), [])


def test_a_crash_at_any_step_loses_no_notice_and_sends_none_early(engine):
    old = [{"loc": url, "section": "a"} for url in pages("a", 6)]
    new = [*old[1:4], {**old[4], "section": "b"}, {"loc": BASE, "section": "b"}]
    changes, outcomes = {old[0]["loc"], old[5]["loc"], BASE}, set()
    build(old, out="first", max_urls=3)
    for stop in itertools.count():
        out = shutil.copytree("first", f"crash-{stop}")
        with crashing_at(stop):
            try:
                build(new, engine, out=out, max_urls=3)
                break
            except Crash:
                engine.take()
        try:
            sent = notify(engine, out).sent
        except sitemapkit.PublishError:
            sent = "refused"
        outcomes.add(sent)
        if engine.calls:
            assert locs(out) == sorted(row["loc"] for row in new), stop
        build(new, engine, out=out, max_urls=3)
        assert engine.take() == sorted(changes), stop
    assert outcomes == {0, "refused", 3}


def test_each_call_has_one_host_and_the_key_file_that_covers_it(engine):
    urls = [f"{BASE}maps/a", f"{BASE}mapsx", "https://other.example/b", "https://third.example/c"]
    sites = ["https://other.example", "https://third.example"]
    engine.answer = lambda call: Response(status=403 if call["host"] == "other.example" else 202)
    result = build(urls, engine, base_url=f"{BASE}maps/", search_console=True, cross_site=sites)
    assert sorted((call["urlList"], call.get("keyLocation")) for call in engine.calls) == [
        ([urls[0]], f"{BASE}maps/{KEY}.txt"),
        ([urls[1]], None),
        ([urls[3]], None),
    ]
    assert {f.rule: sorted(x.file for x in f.examples) for f in result.indexnow.findings} == {
        "indexnow_key_refused": ["https://other.example/"],
        "indexnow_key_elsewhere": [BASE, "https://third.example/"],
    }


def test_split_sends_entries_however_they_are_spelt(engine):
    entries = [
        f"<url>\n <lastmod>2024-01-01</lastmod>\n <loc> {BASE}чай?a=1&amp;b#top </loc>\n</url>",
        "<url><loc><![CDATA[HTTPS://Example.com:443/b c]]></loc></url>",
        "https://stranger.example/",
    ]
    options = {"base_url": BASE, "out": "out", "indexnow": asking(engine)}
    result = sitemapkit.split(write("big.xml", urlset(entries)), **options)
    assert engine.take() == [f"{BASE}%D1%87%D0%B0%D0%B9?a=1&b", f"{BASE}b%20c"]
    assert rules(result.indexnow) == {"indexnow_other_host": 1}
    sitemapkit.split(write("big.xml", urlset([*entries[1:], BASE])), **options)
    assert engine.take() == [BASE, f"{BASE}%D1%87%D0%B0%D0%B9?a=1&b"]


def test_splitting_in_place_is_no_change(engine):
    top = write("out/sitemap.xml", urlset(pages("a", 3)))
    sitemapkit.split(top, base_url=BASE, out="out", indexnow=asking(engine))
    assert (len(homes("out")), engine.attempts) == (3, 0)


@pytest.mark.parametrize("how", ["overwrite", "foreign previous", "our previous"])
def test_the_old_tree_may_be_another(engine, how):
    if how == "our previous":
        build(pages("a", 3), out="old")
    else:
        write("out/sitemap.xml" if how == "overwrite" else "old/sitemap.xml", urlset(pages("a", 3)))
    options = {"overwrite": True} if how == "overwrite" else {"previous": "old"}
    build(pages("a", 3, start=1), engine, **options)
    assert engine.take() == [f"{BASE}a/0", f"{BASE}a/3"]


def test_a_damaged_notice_is_reported_and_does_not_block_the_rest(engine):
    build(pages("a", 1), engine, limit=0)
    build(pages("a", 2), engine, limit=0)
    write(Path("out", hidden()[-1]), "junk")
    assert (rules(notify(engine)), engine.take()) == ({"indexnow_damaged": 1}, pages("a", 1))


def test_the_queue_and_the_key_file_in_a_bucket(engine, s3):
    engine.answer = lambda call: Response(status=429)
    assert not build(pages("a", 3), engine, out="s3://site").ok
    engine.answer = lambda call: None
    assert (notify(engine, "s3://site").ok, engine.take()) == (True, pages("a", 3))
    stored = s3.client.get_object(Bucket="site", Key=f"{KEY}.txt")
    assert (stored["ContentType"], stored["Body"].read()) == (
        "text/plain; charset=utf-8",
        KEY.encode(),
    )
    assert [key for key in s3.objects if key.startswith(".")] == []


def test_settings_are_checked_and_never_show_the_key(engine):
    for given, url in {
        "Yandex": "https://yandex.com/indexnow",
        "bing": "https://www.bing.com/indexnow",
        "https://search.seznam.cz/": "https://search.seznam.cz/indexnow",
        "http://127.0.0.1:1/other": "http://127.0.0.1:1/other",
    }.items():
        assert sitemapkit.IndexNow(KEY, given).url == url
    assert sitemapkit.IndexNow(KEY).url == "https://api.indexnow.org/indexnow"
    assert KEY not in repr(asking(engine))
    for wrong in (
        ["short"],
        [f"../{KEY}"],
        *([KEY, endpoint] for endpoint in ("ftp://a", "a b", "google", None)),
        *([KEY, "bing", limit] for limit in (-1, 1e6, None)),
    ):
        with pytest.raises(sitemapkit.ConfigError) as caught:
            sitemapkit.IndexNow(*wrong)
        assert KEY not in str(caught.value)
    for spoil in (lambda path: path.write_text("other"), lambda path: path.mkdir()):
        shutil.rmtree("out", ignore_errors=True)
        Path("out").mkdir()
        spoil(Path(f"out/{KEY}.txt"))
        with pytest.raises(sitemapkit.PublishError, match=r"KEY\.txt") as caught:
            build(pages("a", 1), engine)
        assert (KEY in str(caught.value), Path("out/sitemap.xml").exists()) == (False, False)


def test_a_bare_key_in_place_of_the_settings_publishes_nothing():
    with pytest.raises(sitemapkit.ConfigError, match=r"IndexNow\(key\)"):
        sitemapkit.build(pages("a", 1), base_url=BASE, out="out", indexnow=KEY)
    assert not Path("out/sitemap.xml").exists()


def test_a_key_pasted_with_the_endpoint_is_not_reported(engine):
    engine.answer = lambda call: Response(status=400)
    indexnow = sitemapkit.IndexNow(KEY, f"{engine.url}/indexnow?key={KEY}")
    built = sitemapkit.build(pages("a", 1), base_url=BASE, out="out", indexnow=indexnow)
    assert built.indexnow.findings[0].examples[0].file.endswith("?key=KEY")


def test_a_key_that_stays_unchecked_is_reported_until_it_is_checked(engine):
    found = []
    for night, status in enumerate([202, 202, 202, 200, 202], 1):
        engine.answer = lambda call, status=status: Response(status=status)
        result = build(pages("a", night), engine).indexnow
        found.append((result.key_pending, "indexnow_key_pending" in rules(result)))
    assert found == [(True, False), (True, True), (True, True), (False, False), (True, False)]


@pytest.mark.parametrize("scheme", ["socks5", "socks4"])
def test_a_proxy_that_fails_leaves_the_notices_waiting(engine, monkeypatch, scheme):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://u:SECRET@127.0.0.1:{closed.getsockname()[1]}")
        result = build(pages("a", 3), engine).indexnow
    assert (rules(result), result.waiting, engine.attempts) == ({"indexnow_failed": 1}, 3, 0)
    assert "SECRET" not in repr(result)
