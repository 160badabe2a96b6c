"""`experiment`, `note` and `inspect --urls`, against a stand-in for Google."""

import csv
import datetime
import json
from collections import Counter
from pathlib import Path

import pytest
from support import BASE, pages, write
from support.google import BLOG, DECLINED, PRODUCTS, asked, inspect, sections

import sitemapkit
from sitemapkit.coverage.clock import DAY, day_of
from sitemapkit.demo.google import INDEXED, refusal

OTHER = "https://other.example/"


def listed(path):
    with Path(path).open(encoding="utf-8") as file:
        return [row["loc"] for row in csv.DictReader(file)]


def start(google, name="links", tree="public", **options):
    options = ({} if "urls" in options else {"section": "blog"}) | options
    result = sitemapkit.experiment(
        "start", name, tree, output=f"{name}.csv", store="store.db", clock=google.clock, **options
    )
    return result, listed(result.output)


def show(google, name="links", action="show", **options):
    return sitemapkit.experiment(action, name, store="store.db", clock=google.clock, **options)


def report(google, tree="public"):
    return sitemapkit.coverage(tree, store="store.db", clock=google.clock)


def note(google, date, text, **options):
    return sitemapkit.note(date, text, store="store.db", clock=google.clock, **options)


def other_site(google):
    urls = [f"{OTHER}blog/{n}" for n in range(60)]
    sitemapkit.build(urls, base_url=OTHER, out="other")
    google.sites[OTHER] = "siteFullUser"


@pytest.mark.parametrize(("state", "verdict"), [(INDEXED, "worked"), (DECLINED, "harmed")])
def test_the_verdict_is_that_of_the_answers(google, tree, state, verdict):
    _, fix = start(google)
    assert len(set(fix)) == 100
    assert set(fix) < set(BLOG)
    assert (show(google).verdict, show(google).effect) == ("undecided", None)
    google.states |= dict.fromkeys(fix, state)
    assert inspect(google, 250).experiments == {"links": 200}

    held = sum(google.states[url] == INDEXED for url in set(BLOG) - set(fix)) / 100
    result = show(google)
    assert (result.verdict, result.pairs) == (verdict, 100)
    assert result.low < result.effect == pytest.approx((state == INDEXED) - held)
    assert report(google).experiments == (result,)


def test_the_sample_goes_on_and_takes_no_answer_from_an_experiment(google, tree):
    start(google, section="products")
    result = inspect(google, 100)
    assert (result.calls, result.experiments) == (100, {"links": 80})
    found = sections(google=google)
    assert found["blog"].sample >= 5
    assert found["blog"].sample + found["products"].sample == 20

    assert show(google, action="stop").state == "stopped"
    google.clock.sleep(DAY)
    assert (inspect(google, 50).experiments, show(google).pairs) == ({}, 40)
    assert sum(each.sample for each in sections(google=google).values()) == 70


def test_a_run_that_is_cut_short_serves_both(google, tree):
    start(google, section="products")
    google.daily_quota = 50
    assert 36 <= inspect(google, 500, workers=1).experiments["links"] <= 42


def test_no_call_is_spent_before_the_fix_is_live(google, tree):
    live = day_of(google.clock.now()) + datetime.timedelta(2)
    result, _ = start(google, section="products", date=f"{live:%d.%m.%Y}")
    assert [(each.date - live).days for each in result.forecasts] == [14, 28]
    assert (inspect(google, 10).experiments, show(google).state) == ({}, "waiting")
    google.clock.sleep(2 * DAY)
    assert (inspect(google, 10).experiments, show(google).state) == ({"links": 8}, "running")
    google.clock.sleep(30 * DAY)
    assert inspect(google, 10).experiments == {"links": 2}


def test_a_fix_cannot_be_live_before_its_pages_are_chosen(google, tree):
    result, _ = start(google, date="2020-01-01")
    assert result.live == day_of(google.clock.now())
    assert "no holdout" in result.notes[0]


def test_two_experiments_on_the_same_pages_share_the_calls_and_stay_apart(google, tree):
    alone, fix = start(google)
    second, other = start(google, "titles")
    assert (second.overlaps, second.daily_calls) == (("links",), alone.daily_calls // 2)
    assert 30 < len(set(fix) & set(other)) < 70
    assert start(google, "prices", section="products", date="2099-01-01")[0].overlaps == ()
    google.states |= dict.fromkeys(BLOG, DECLINED) | dict.fromkeys(fix, INDEXED)
    assert inspect(google, 150).experiments == {"links": 60, "titles": 60}
    assert (show(google).verdict, show(google, "titles").verdict) == ("worked", "undecided")


def test_deleting_the_worst_pages_is_no_gain(google, tree):
    _, fix = start(google)
    gone = {url for url in fix if google.states[url] != INDEXED}
    sitemapkit.build(PRODUCTS + [u for u in BLOG if u not in gone], base_url=BASE, out="pruned")
    inspect(google, 250, "pruned")
    assert gone < set(asked(google))
    assert (show(google).verdict, show(google).pairs) == ("undecided", 100)


def test_a_failed_call_costs_only_its_pair(google, tree):
    _, fix = start(google)
    broken = set(fix[:7])
    google.trouble = lambda _, body: body.get("inspectionUrl") in broken and refusal(400, "Bad.")
    inspect(google, 250)
    assert (show(google).pairs, show(google).incomplete) == (93, 7)
    google.clock.sleep(DAY)
    broken.clear()
    assert inspect(google, 30).experiments == {"links": 14}
    assert show(google).pairs == 100


def test_a_name_is_used_once_on_each_site(google, tree):
    _, fix = start(google)
    with pytest.raises(sitemapkit.ConfigError, match="Choose another name"):
        start(google, section="products")
    assert listed("links.csv") == fix

    other_site(google)
    start(google, tree="other")
    with pytest.raises(sitemapkit.ConfigError, match=f"--site {BASE} or {OTHER}"):
        show(google)
    assert inspect(google, 20, "other").experiments == {"links": 16}
    assert show(google, site="other.example").pairs == 8
    assert show(google, site=BASE, output="again.csv").pairs == 0
    assert listed("again.csv") == fix
    assert [each.site for each in report(google).experiments] == [BASE]


def test_the_users_own_list_is_split(google, tree):
    paths = [f"/чай/{n}" for n in range(50)]
    write("own.csv", "\n".join(["Page;Note", *(f"{p};x" for p in paths * 2), "Total;100"]))
    result, fix = start(google, urls="own.csv")
    assert (result.urls, result.section, result.findings[0].count) == (50, None, 1)
    assert all(url.startswith(f"{BASE}%D1%87%D0%B0%D0%B9/") for url in fix)
    assert inspect(google, 100).experiments == {"links": 50}


def test_a_section_may_come_from_a_table(google, tree):
    write("sections.csv", "\n".join(["url,section", *(f"{url},sale" for url in PRODUCTS[:60])]))
    _, fix = start(google, section="sale", sections_from="sections.csv")
    assert len(fix) == 30
    assert set(fix) < set(PRODUCTS[:60])
    names = {each.name for each in inspect(google, 30, sections_from="sections.csv").sections}
    assert names == {"blog", "products", "sale"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("start a public --section blgo -o fix.csv", "It has products, blog"),
        ("start a public -o fix.csv", "either --section"),
        ("start a public --section blog", "Give --output"),
        ("start a --section blog -o fix.csv", "Give the TREE"),
        ("start a public --section blog -o fix.csv --date 03/04/2099", "day and month"),
        ("start a public --section blog -o fix.csv --date soon", "not a date"),
        ("start a public --section blog -o no/fix.csv", "Cannot write"),
        ("start a public --section blog -o store.db", "is the input"),
        ("start a public --urls few.txt -o fix.csv", "at least 40"),
        ("start a public --urls foreign.txt -o fix.csv", "foreign.txt:201"),
        ("start a public --section blog -o fix.xlsx", "End its name in .csv"),
        ("stop a", "no experiment 'a'"),
        ("show a --section blog", "takes no --section"),
    ],
)
def test_a_mistake_starts_nothing(cli, tree, words, message):
    write("few.txt", "\n".join(BLOG[:39]))
    write("foreign.txt", "\n".join([*BLOG, f"{OTHER}a"]))
    done = cli("experiment", *words.split(), "--store", "store.db")
    assert done.exit_code == 2
    assert message in done.stderr
    assert not Path("fix.csv").exists()
    assert cli("experiment", "show", "a", "--store", "store.db").exit_code == 2


def test_the_config_serves_every_action(cli, google, tree):
    config = 'tree = "public"\nstore = "store.db"\ncredentials = "key.json"\nbudget = 50\n'
    write("sitemapkit.toml", f'{config}[experiment]\nsection = "blog"\noutput = "fix.csv"')
    assert "up to 40 calls a day" in cli("experiment", "start", "links").stdout
    assert "40 of them were for the experiment links" in cli("inspect").stderr
    Path("fix.csv").unlink()
    shown = json.loads(cli("experiment", "show", "links", "--format", "json").stdout)
    assert shown["verdict"] == "undecided"
    assert shown["low"] < shown["effect"] < shown["high"]
    assert not Path("fix.csv").exists()
    assert "in 20 pairs" in cli("experiment", "stop", "links").stdout


def test_a_note_has_the_shares_before_and_after(google, tree):
    day = day_of(google.clock.now())
    note(google, day, "Made before the store had a site")
    google.states = dict.fromkeys(BLOG, DECLINED)
    inspect(google, 60)
    for _ in range(2):
        note(google, "today", "New template", section="blog")
    assert [each.comparisons for each in report(google).dated_notes] == [(), ()]

    google.clock.sleep(40 * DAY)
    google.states = dict.fromkeys(BLOG, INDEXED)
    inspect(google, 60)
    whole, blog = report(google).dated_notes
    assert [each.section for each in whole.comparisons] == [None, "products", "blog"]
    [moved] = blog.comparisons
    assert (moved.before.date, moved.before.share, moved.after.share) == (day, 0, 1)

    note(google, day, "New template", remove=True)
    assert report(google).dated_notes == (whole,)
    with pytest.raises(sitemapkit.ConfigError, match="no note"):
        note(google, day, "New template", remove=True)


def test_a_notes_section_is_checked_once_the_sections_are_known(google, tree):
    with pytest.raises(sitemapkit.ConfigError, match=r"no section 'blgo'\. It has products, blog"):
        note(google, "today", "typo", section="blgo", tree=tree)
    note(google, "today", "unchecked", section="blgo")
    inspect(google, 10)
    assert any("is about 'blgo'" in line for line in report(google).notes)
    with pytest.raises(sitemapkit.ConfigError, match=r"no section 'blgo'.*--tree"):
        note(google, "today", "typo", section="blgo")
    assert note(google, "today", "capital", section="Blog").section == "blog"


def test_a_note_belongs_to_one_site(google, tree):
    other_site(google)
    note(google, "today", "first")
    inspect(google, 10)
    inspect(google, 10, "other")
    with pytest.raises(sitemapkit.ConfigError, match=f"--site {BASE} or {OTHER}"):
        note(google, "today", "whose?")
    note(google, "today", "by name", site="other.example")
    note(google, "today", "by tree", tree="public")
    assert [each.text for each in report(google).dated_notes] == ["first", "by tree"]
    assert [each.text for each in report(google, "other").dated_notes] == ["by name"]


def test_answers_about_a_list_enter_no_estimate(google, tree):
    inspect(google, 40)
    before, calls = sections(google=google), len(asked(google))
    own = BLOG[70:100] + pages("unlisted", 2)
    write("own.txt", "\n".join(own + own[:3]))
    result = inspect(google, 100, urls="own.txt")
    assert Counter(asked(google)[calls:]) == Counter(own)
    statuses = ["indexed"] * 10 + ["not-indexed"] * 22
    assert [(each.loc, each.status) for each in result.urls] == [*zip(own, statuses, strict=True)]
    assert sections(google=google) == before


def test_a_long_list_is_continued_by_the_next_run(cli, google, tree):
    write("own.txt", "\n".join([*BLOG[:10], f"{OTHER}a"]))
    words = "inspect public --urls own.txt --budget 6 --credentials key.json --store store.db"
    done = cli(*words.split())
    assert done.exit_code == 1
    assert "4 of the list were not asked about yet" in done.stderr
    done = cli(*words.split(), "--refresh-after", "1")
    assert sorted(asked(google)) == sorted(BLOG[:10])
    assert done.stdout.count(INDEXED) == 10
    assert "in no property" in done.stderr


def test_the_terminal_names_the_site_the_limit_and_a_replaced_list(cli):
    site = "https://чай.example/"
    sitemapkit.build([f"{site}blog/{n}" for n in range(400)], base_url=site, out="tea")
    words = ("tea", "--section", "blog", "-o", "fix.csv")
    assert "number of pages is the limit" in cli("experiment", "start", "one", *words).stdout
    assert "the list of one" in cli("experiment", "start", "two", *words).stderr
    assert site in cli("experiment", "show", "one").stdout
    assert site in cli("note", "today", "New menu").stdout
