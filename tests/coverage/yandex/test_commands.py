"""The commands with `--engine yandex`, from the tree to the report."""

import json
import logging
import os
from pathlib import Path

import pytest
from support import BASE, index, pages, urlset, write
from support.google import BLOG, PRODUCTS

import sitemapkit
from sitemapkit.coverage.clock import DAY
from sitemapkit.demo.yandex import SEARCHABLE, host_entry, refusal

YANDEX = ("--engine", "yandex")
SHOP = "https://shop.example.com/"


def inspect(yandex, tree="public", **options):
    return sitemapkit.inspect(tree, engine="yandex", clock=yandex.clock, **options)


def coverage(yandex, tree="public"):
    result = sitemapkit.coverage(tree, engine="yandex", clock=yandex.clock)
    return {each.name: each for each in (*result.sections, result.total)}


@pytest.mark.parametrize("has_archive", [True, False])
def test_each_section_gets_its_share_and_reasons(cli, yandex, tree, has_archive):
    yandex.has_archive = has_archive
    done = cli("inspect", tree, *YANDEX)
    assert done.exit_code == 0
    assert "800 of 800 URLs have a status" in done.stderr
    found = coverage(yandex)
    assert [(s.share, s.exact) for s in found.values()] == [(0.4, True), (0.9, True), (0.775, True)]
    assert [(r.pages, r.cause) for r in found["blog"].reasons] == [(120, "declined")]


@pytest.mark.parametrize("has_archive", [True, False])
def test_a_site_that_changes_daily_has_a_trend_and_only_real_changes(yandex, has_archive):
    yandex.has_archive = has_archive
    products, blog = pages("products", 330), pages("blog", 200)
    for day in range(5):
        listed = products[day * 5 :][:300]
        sitemapkit.build(listed + blog, base_url=BASE, out="public")
        indexed = listed[:270] + blog[: 160 if day < 4 else 80]
        yandex.states = dict.fromkeys(listed + blog, "OTHER") | dict.fromkeys(indexed, SEARCHABLE)
        inspect(yandex)
        yandex.clock.sleep(7 * DAY)
    found = coverage(yandex)
    assert [point.share for point in found["blog"].trend] == [0.8] * 4 + [0.4]
    assert (found["blog"].change.shift, found["blog"].change.real) == (pytest.approx(-0.4), True)
    assert (found["products"].share, found["products"].change.real) == (0.9, False)
    assert found["products"].change.indexed_shift == 0


def test_pruning_between_runs_is_no_gain(yandex, tree):
    inspect(yandex)
    yandex.clock.sleep(DAY)
    sitemapkit.build(PRODUCTS + BLOG[:100], base_url=BASE, out=tree, allow_shrink=True)
    inspect(yandex)
    change = coverage(yandex)["blog"].change
    assert (change.verdict, change.indexed_shift) == ("pruned", 0)


def test_runs_that_find_the_same_are_all_kept(yandex, tree):
    for _ in range(3):
        inspect(yandex)
        yandex.clock.sleep(DAY)
    blog = coverage(yandex)["blog"]
    assert (len(blog.trend), blog.change.shift, blog.change.real) == (3, 0, False)


def test_a_second_run_on_one_day_replaces_the_first(yandex, tree):
    inspect(yandex)
    yandex.states |= dict.fromkeys(BLOG, SEARCHABLE)
    inspect(yandex)
    assert coverage(yandex)["blog"].share == 1


@pytest.mark.parametrize("cap", [100, 530])
def test_a_capped_list_gives_only_bounds_whatever_came_before(yandex, tree, cap):
    inspect(yandex)
    yandex.clock.sleep(DAY)
    yandex.has_archive, yandex.cap = False, cap
    assert inspect(yandex).sources == {BASE[:-1]: "partial_list"}
    for name, truth in (("products", 0.9), ("blog", 0.4), ("total", 0.775)):
        found = coverage(yandex)[name]
        assert (found.share, found.change) == (None, None)
        assert found.low <= truth + 1e-9 <= found.high + 2e-9


def test_urls_added_after_a_run_are_unknown(yandex):
    yandex.has_archive = False
    sitemapkit.build(PRODUCTS, base_url=BASE, out="public")
    inspect(yandex)
    sitemapkit.build(PRODUCTS + BLOG, base_url=BASE, out="public")
    found = coverage(yandex)
    assert (found["products"].share, found["blog"].share, found["total"].share) == (0.9, None, None)


def test_two_trees_of_one_host_keep_their_own_runs(yandex):
    yandex.has_archive = False
    for name, urls in (("a.xml", PRODUCTS), ("b.xml", BLOG)):
        inspect(yandex, write(name, urlset(urls)))
    assert [coverage(yandex, name)["total"].share for name in ("a.xml", "b.xml")] == [0.9, 0.4]


def test_each_host_is_asked_and_one_that_fails_is_unknown(cli, yandex):
    shop = [f"{SHOP}tea/{n}" for n in range(50)]
    write("all.xml", urlset(BLOG + shop))
    yandex.has_archive = False
    yandex.hosts.append(host_entry(SHOP, verified=False))
    done = cli("inspect", "all.xml", *YANDEX, "--format", "json")
    assert (done.exit_code, json.loads(done.stdout)["outside"]) == (1, 50)
    assert "shop.example.com is not verified" in done.stderr
    assert [s.share for s in coverage(yandex, "all.xml").values()] == [0.4, None, None]

    yandex.hosts[1] = host_entry(SHOP)
    yandex.states |= dict.fromkeys(shop[:10], SEARCHABLE)
    assert inspect(yandex, "all.xml", site="sc-domain:example.com").answered == 250
    assert coverage(yandex, "all.xml")["total"].share == 90 / 250
    assert list(inspect(yandex, "all.xml", site=SHOP).sources) == [SHOP[:-1]]


def test_a_mirror_is_refused_and_never_called_unindexed(cli, yandex, tree):
    yandex.hosts = [host_entry(BASE, main_mirror="https://www.example.com/")]
    done = cli("inspect", tree, *YANDEX, "--format", "json")
    assert (done.exit_code, json.loads(done.stdout)["error"]["kind"]) == (2, "access")
    assert coverage(yandex)["total"].low is None
    assert "as a mirror" in cli("submit", tree, *YANDEX).stderr


def test_an_idn_site_goes_through_every_command(yandex):
    site = "https://пример.рф/"
    urls = [f"{site}чай/{n}" for n in range(20)]
    sitemapkit.build(urls, base_url=site, out="public")
    yandex.hosts, yandex.states = [host_entry(site)], dict.fromkeys(urls[:5], SEARCHABLE)
    yandex.has_archive, yandex.submitted = False, {f"{site}sitemap.xml": 0}
    assert sitemapkit.status("public", engine="yandex").top.state == "read"
    assert sitemapkit.submit("public", engine="yandex").ok
    inspect(yandex)
    assert coverage(yandex)["total"].share == 0.25


def test_a_strange_archive_is_named_and_the_lists_are_used(cli, yandex, tree):
    yandex.archive = lambda: f"url,colour\n{BASE},red\n".encode()
    done = cli("inspect", tree, *YANDEX)
    assert done.exit_code == 1
    assert "has no column named status" in done.stderr
    assert coverage(yandex)["blog"].share == 0.4


def test_an_old_run_does_not_fill_the_gaps_of_an_archive(yandex, tree):
    inspect(yandex)
    yandex.clock.sleep(20 * DAY)
    rows = [f"{url},NO_INDEX" for url in PRODUCTS + BLOG[:100]]
    yandex.archive = lambda: "\n".join(["url,status", *rows]).encode()
    inspect(yandex)
    found = coverage(yandex)
    assert (found["blog"].share, found["blog"].low, found["blog"].high) == (None, 0, 0.5)
    assert found["products"].change.verdict == "fall"


def test_a_few_strange_statuses_are_named(cli, yandex, tree):
    rows = [f"{url},{'В поиске' if n else 'Ждёт'}" for n, url in enumerate(BLOG)]
    yandex.archive = lambda: "\n".join(["url,status", *rows]).encode()
    assert "not known, such as Ждёт: 1." in cli("inspect", tree, *YANDEX).stderr


def test_http_errors_are_counted_by_their_code(yandex, tree):
    rows = [f"{url},{404 if n < 150 else 503},HTTP_ERROR" for n, url in enumerate(BLOG)]
    yandex.archive = lambda: "\n".join(["url,httpCode,status", *rows]).encode()
    inspect(yandex)
    counts = {k: n for each in coverage(yandex)["blog"].reasons for k, n in each.counts.items()}
    assert counts == {"HTTP_ERROR 404": 150, "HTTP_ERROR 503": 50}


def test_submit_status_and_withdraw(cli, yandex, tree):
    top, products, blog, old = (f"{BASE}sitemap{n}.xml" for n in ("", "-products", "-blog", "-old"))
    assert cli("submit", tree, *YANDEX, "--dry-run").exit_code == 0
    assert "submit --engine yandex" in cli("status", tree, *YANDEX).stderr
    yandex.submitted[old] = 0
    for _ in range(2):  # "already added" is no failure
        assert cli("submit", tree, *YANDEX, "--withdraw").exit_code == 0
    assert list(yandex.submitted) == [top, products, blog]
    assert sitemapkit.status(tree, engine="yandex").top.state == "pending"

    yandex.clock.sleep(DAY)
    files = [f"{BASE}{path.name}" for path in sorted(Path(tree).glob("*.gz"))]
    yandex.children = {top: files, blog: files[:1], products: files[1:]}
    yandex.counts = {files[0]: 190} | dict.fromkeys(files[1:], 10)
    found = sitemapkit.status(tree, engine="yandex")
    assert [(s.state, s.found_urls) for s in found.sections] == [
        ("read", 10 * len(files[1:])),
        ("read", 190),
    ]
    assert found.top.found_urls == 190 + 10 * len(files[1:])
    assert "Yandex counts" in cli("status", tree, *YANDEX).stdout


def test_status_pages_through_a_long_index(yandex):
    files = [f"{BASE}part-{n}.xml" for n in range(130)]
    for number, url in enumerate(files):
        write(f"site/{url.removeprefix(BASE)}", urlset([f"{BASE}tea/{number}"]))
    write("site/sitemap.xml", index(files))
    yandex.submitted, yandex.children = {f"{BASE}sitemap.xml": 0}, {f"{BASE}sitemap.xml": files}
    yandex.counts = dict.fromkeys(files, 1)
    assert sitemapkit.status("site", engine="yandex").top.found_urls == 130


def test_a_sitemap_that_is_refused_does_not_stop_the_rest(yandex, tree):
    replies = iter([None, refusal(400, "INVALID_URL")])
    yandex.trouble = lambda path, _: next(replies, None) if "added" in path else None
    steps = sitemapkit.submit(tree, engine="yandex").steps
    assert [step.action for step in steps] == ["failed", "submit", "submit"]


def test_a_login_is_tested_private_and_used(cli, yandex, tree, monkeypatch):
    monkeypatch.delenv("SITEMAPKIT_YANDEX_TOKEN")
    saved = Path(".config/sitemapkit/yandex-login.json")
    assert cli("login", *YANDEX, stdin="wrong\n").exit_code == 2
    assert not saved.exists()
    address = f"https://oauth.yandex.ru/verification_code#access_token={yandex.token}&expires_in=1"
    done = cli("login", *YANDEX, stdin=address)
    assert done.exit_code == 0
    assert yandex.token not in done.output
    assert os.name != "posix" or saved.stat().st_mode & 0o777 == 0o600
    assert cli("status", tree, *YANDEX).exit_code == 0
    saved.write_text("{")
    assert "login --engine yandex" in cli("status", tree, *YANDEX).stderr


@pytest.mark.parametrize("command", ["login", "submit", "status", "inspect"])
def test_an_expired_token_is_explained_and_never_shown(
    cli, yandex, tree, command, monkeypatch, caplog
):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("SITEMAPKIT_DEBUG", "1")
    secret, yandex.token = yandex.token, "another"
    done = cli(command, *YANDEX, *[tree] * (command != "login"))
    assert done.exit_code == 2
    assert "six months" in done.stderr
    assert secret not in done.output + caplog.text
    assert secret not in cli("login", secret, *YANDEX).output
