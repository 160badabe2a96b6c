import inspect
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import BASE, listing, locs, pages, urlset, write

import sitemapkit
from sitemapkit.cli.main import main

COMMAND = [sys.executable, "-m", "sitemapkit"]
CONFIG = f'sources = "list.txt"\nbase-url = "{BASE}"\nout = "public"\n'


def test_the_summary(cli):
    write("list.txt", "\n".join(pages("products", 1200) + pages("статьи", 300)))
    done = cli("build", "list.txt", "--base-url", BASE, "--out", "out", "--max-urls", 1000)
    lines = [line.split() for line in done.stdout.splitlines()]
    assert [line[:3] for line in lines[:4]] == [
        ["Section", "URLs", "Files"],
        ["products", "1,200", "2"],
        ["статьи", "300", "1"],
        ["total", "1,500", "3"],
    ]
    assert ["Sitemap:", f"{BASE}sitemap.xml"] in lines
    assert [f"{BASE}sitemap-stati.xml"] in lines
    assert done.exit_code == 0


def test_a_bare_build_takes_everything_from_the_config(cli):
    rules = '[[sections]]\nname = "goods"\nprefix = "/p/"\n[[exclude]]\nregex = "1$"\n'
    write("site/sitemapkit.toml", f"{CONFIG}no-gzip = true\n[build]\nmax_urls = 2\n{rules}")
    write("site/list.txt", "\n".join(pages("p", 4)))
    assert cli("build", "--config", "site/sitemapkit.toml").exit_code == 0
    assert list(listing("site/public")) == ["sitemap-goods-1.xml", "sitemap-goods-2.xml"]
    os.chdir("site")
    assert cli("build", "--gzip", "--out", "other").exit_code == 0
    assert list(listing("other")) == ["sitemap-goods-1.xml.gz", "sitemap-goods-2.xml.gz"]
    assert cli("urls").stdout.split() == locs("public")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("max-url = 5", "max-url: unknown key; did you mean max-urls?"),
        ("max-urls = 60000", "max-urls: 60000 is not in the range"),
        ('strict = "no"', "strict: expected true or false"),
        ("timezone = ['a', 'b']", "timezone: expected one value"),
        ('timezone = "Mars/Base"', "timezone"),
        ("[build]\nchild = 'x'", "build.child: unknown key"),
        ("[[section]]\nname = 'a'", "section: unknown key; did you mean sections?"),
        ("[sections]\nname = 'a'", "[[sections]]"),
        ("[[sections]]\nprefix = '/a'", "sections[1].name"),
        ("[[sections]]\nname = 'a'\nprefx = '/a'", "sections[1].prefx: unknown key"),
        ("[[exclude]]\nprefix = '/a'\n[[exclude]]\nregex = '(?<=a)b'", "exclude[2].regex"),
        ("[[exclude]]\nprefix = 'cart/'", "write '/cart/'"),
        ("strict = ", "line 4"),
    ],
)
def test_a_mistake_in_the_config_is_named_with_its_key(cli, text, words):
    write("list.txt", "/a")
    write("sitemapkit.toml", f"{CONFIG}{text}\n")
    done = cli("build")
    assert (done.exit_code, Path("public").exists()) == (2, False)
    assert words in done.stderr


@pytest.mark.parametrize(
    "base_url",
    [
        "example.com",
        "ftp://example.com/",
        f"{BASE}sitemap.xml",
        f"{BASE}?a",
        "https://ann:hunter2@example.com/",
    ],
)
def test_a_wrong_base_url_is_refused(cli, base_url):
    done = cli("build", write("list.txt", "/a"), "--base-url", base_url, "--out", "out")
    assert (done.exit_code, "--base-url" in done.stderr, "hunter2" in done.stderr) == (
        2,
        True,
        False,
    )


def test_help_loads_no_engine():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = {
        line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()
    }
    assert "click" in loaded
    assert not loaded & {"polars", "lxml", "httpx2", "isal", "rich", "jinja2", "google", "obstore"}


def test_an_option_has_the_same_default_as_its_functions_parameter():
    compared = 0
    for name in main.list_commands(None):
        function = getattr(sitemapkit, name, None) or getattr(sitemapkit, f"{name}_")
        parameters = inspect.signature(function).parameters
        for option in main.get_command(None, name).params:
            if option.name in parameters and getattr(option, "show_default", False):
                assert option.default == parameters[option.name].default, (name, option.name)
                compared += 1
    assert compared > 10


def test_every_export_exists():
    assert all(getattr(sitemapkit, name).__name__ == name for name in sitemapkit.__all__)


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_progress_shows_on_a_terminal_and_not_in_a_pipe():
    source = write("list.txt", "\n".join(pages("a", 10) + pages("b", 10)))
    command = [*COMMAND, "build", source, "--base-url", BASE, "--format", "json", "--out"]
    assert (
        b"files written"
        not in subprocess.run([*command, "a"], capture_output=True, check=True).stderr
    )
    screen, terminal = os.openpty()
    subprocess.run(
        [*command, "b"],
        stdout=subprocess.DEVNULL,
        stderr=terminal,
        check=True,
        env={**os.environ, "TERM": "xterm"},
    )
    assert b"2 files written" in os.read(screen, 10_000)
    os.close(screen)
    os.close(terminal)


def test_a_mistyped_command_is_met_with_the_right_one(cli):
    assert "Did you mean 'build'?" in cli("biuld").stderr
    assert "Did you mean 'coverage'?" in cli("report").stderr


def test_a_finding_shows_a_url_as_it_was_typed_unless_that_hides_a_character(cli):
    long = f"{BASE}каталог/зелёный-чай-с-жасмином-и-лепестками-розы?utm_source=vk"
    write("list.txt", f"{long}\n{BASE}ча\u200bй?utm_source=vk\n")
    built = cli("build", "list.txt", "--base-url", BASE, "--out", "out").stderr
    assert f"list.txt:1: {long}\n" in built
    assert "%D0%B0%E2%80%8B%D0%B9?utm_source=vk" in built
    assert long in cli("check", "out").stdout  # encoded, it would be cut before the fault


def test_a_weak_section_asks_for_a_crawl_until_it_has_one(cli):
    urls = pages("blog", 50)
    sitemapkit.build(urls, base_url=BASE, out="out")
    write("statuses.csv", "url,status\n" + "".join(f"{url},not indexed\n" for url in urls))
    write("crawl.csv", "Address,Crawl Depth\n" + "".join(f"{url},1\n" for url in urls))
    cli("import", "statuses.csv")
    assert "give a crawl to `sitemapkit import`" in cli("coverage", "out").stdout
    assert "2026-03-28" in cli("import", "crawl.csv", "--date", "28.03.2026").stdout
    assert "have in common" not in cli("coverage", "out").stdout


def test_an_empty_list_of_unindexed_pages_does_not_read_as_good_news(cli):
    sitemapkit.build(pages("blog", 3), base_url=BASE, out="out")
    assert "--status unknown" in cli("pages", "out", "--status", "not-indexed").stderr


def test_languages_with_no_group_say_how_to_get_hreflang(cli):
    write("list.csv", "url,Язык,Артикул\n/ru/a,ru,1\n/az/a,az,1\n")
    build = ("build", "list.csv", "--base-url", BASE, "--out", "out")
    assert "--column group=NAME" in cli(*build).stdout
    assert "--column group=NAME" not in cli(*build, "--column", "group=Артикул").stdout


def test_a_note_may_name_a_section_of_the_config(cli):
    write("map.xml", urlset(pages("a", 3)))
    write("sitemapkit.toml", 'tree = "map.xml"\n[[sections]]\nname = "tea"\nprefix = "/a/"\n')
    assert cli("note", "today", "New menu", "--section", "tea").exit_code == 0


def test_sections_that_differ_only_in_letter_case_are_pointed_out(cli):
    write("list.csv", "loc,section\n/a,Товары\n/b,Товары\n/c,товары\n")
    done = cli("build", "list.csv", "--base-url", BASE, "--out", "out")
    assert '"Товары" and "товары" are two sections' in done.stdout


def test_a_missing_option_says_where_no_config_was_found(cli):
    assert f"{Path.cwd()} has no sitemapkit.toml" in cli("build").stderr
    write("sitemapkit.toml", "")
    assert "has no" not in cli("build").stderr


def test_help_gives_each_summary_whole(cli):
    assert "..." not in cli("--help").stdout.partition("Commands:")[2]


@pytest.mark.parametrize("command", ["check", "coverage"])
def test_a_report_is_what_its_name_says(cli, command):
    sitemapkit.build(["/a"], base_url=BASE, out="out")
    for name in ("report.pdf", "report.ODS"):
        done = cli(command, "out", "--output", name)
        assert (done.exit_code, ".html" in done.stderr, Path(name).exists()) == (2, True, False)
    cli(command, "out", "--output", "report.htm")
    assert Path("report.htm").read_bytes().lower().startswith(b"<!doctype html>")


@pytest.mark.parametrize(
    "console",
    [
        {"PYTHONIOENCODING": "cp1252"},
        {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
    ],
)
def test_cyrillic_survives_a_console_that_lacks_it(console):
    write("list.txt", "\n".join([*pages("статьи", 10), *pages("p", 10), "чай"]))
    done = subprocess.run(
        [*COMMAND, "build", "list.txt", "--base-url", BASE, "--out", "out"],
        capture_output=True,
        encoding="utf-8",
        env={**os.environ, **console},
    )
    assert (done.returncode, "статьи" in done.stdout, ": чай\n" in done.stderr) == (1, True, True)
