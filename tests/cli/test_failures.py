"""Exit codes and error objects tell the truth about every kind of failure."""

import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from support import BASE, locs, pages, snapshot, urlset, write

import sitemapkit
from sitemapkit.build.publish import folder
from sitemapkit.cli import show

COMMAND = [sys.executable, "-m", "sitemapkit"]
BUILD = ["build", "list.txt", "--base-url", BASE, "--out", "out"]
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@pytest.fixture(autouse=True)
def _list():
    write("list.txt", "\n".join(pages("a", 200)))


def failure(result):
    return result.exit_code, json.loads(result.stdout)["error"]["kind"]


def test_a_failure_is_an_object_of_its_kind(cli):
    as_json = ["--format", "json"]
    assert failure(cli("build", "--format=JSON", "--no-such-option")) == (2, "config")
    assert failure(cli(*BUILD, "missing.csv", *as_json)) == (2, "source")
    assert failure(cli(*BUILD, "--base-url", "nowhere", *as_json)) == (2, "config")
    cli(*BUILD)
    with folder.locked(Path("out")):
        assert failure(cli(*BUILD, *as_json)) == (2, "busy")
        with pytest.raises(sitemapkit.BusyError):
            sitemapkit.build("list.txt", base_url=BASE, out="out")
    write("list.txt", "/a/1")
    assert failure(cli(*BUILD, *as_json)) == (2, "shrink")
    assert cli(*BUILD).stdout == ""
    write("sitemapkit.toml", 'format = "json"\nmax-url = 1')
    assert failure(cli(*BUILD)) == (2, "config")


def test_an_error_keeps_its_counts_in_another_process():
    error = pickle.loads(pickle.dumps(sitemapkit.ShrinkError("Too few.", counts={"removed": 3})))
    assert (str(error), error.kind, error.counts) == ("Too few.", "shrink", {"removed": 3})


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (MemoryError(), "memory"),
        (RuntimeError("can't start new thread"), "memory"),
        (pl.exceptions.PanicException("password=SECRET"), "internal"),
        (KeyError("SECRET"), "internal"),
    ],
)
def test_a_crash_is_2_before_publishing_and_3_after(cli, monkeypatch, error, kind):
    def crash(*_, **__):
        raise error

    sitemapkit.build(pages("a", 199), base_url=BASE, out="out")
    before = snapshot("out")
    with monkeypatch.context() as patched:
        patched.setattr(folder.Folder, "seal", crash)
        result = cli(*BUILD, "--format", "json")
    assert (failure(result), snapshot("out")) == ((2, kind), before)
    assert "SECRET" not in result.output
    monkeypatch.setattr(show, "table", crash)
    assert (cli(*BUILD).exit_code, len(locs("out"))) == (3, 200)


@linux
@pytest.mark.parametrize("kibibytes", [300_000, 700_000])
def test_too_little_memory_is_no_traceback(kibibytes):
    limited = ["sh", "-c", f'ulimit -v {kibibytes}; exec "$@"', "sh", *COMMAND, *BUILD]
    done = subprocess.run(limited, capture_output=True, text=True, timeout=60)
    assert (done.returncode != 1, "Traceback" in done.stderr) == (True, False)
    assert Path("out/sitemap.xml").exists() == (done.returncode == 0)


@linux
def test_a_fork_after_polars_fails_at_once_and_a_fork_before_it_works():
    script = """
import os, signal, sitemapkit
def in_child():
    if not os.fork():
        signal.alarm(30)
        try:
            print(sitemapkit.build(["/a"], base_url="https://example.com/", out="out").written)
        except sitemapkit.ConfigError as error:
            print("spawn" in str(error))
        os._exit(0)
    os.wait()
import polars
in_child()
sitemapkit.urls("out")
in_child()
"""
    done = subprocess.run([sys.executable, "-uc", script], capture_output=True, text=True)
    assert done.stdout.split() == ["1", "True"]
    assert pickle.loads(pickle.dumps(sitemapkit.build)) is sitemapkit.build


@linux
@pytest.mark.parametrize("output", ["-", "/dev/stdout"])
def test_a_table_on_a_terminal_gives_it_no_command(output):
    write("map.xml", urlset([f"{BASE}a\u009b2J\u202eb"]))
    screen, terminal = os.openpty()
    command = [*COMMAND, "urls", "map.xml", "--format", "csv", "--output", output]
    subprocess.run(command, stdout=terminal, stderr=subprocess.DEVNULL, timeout=60)
    shown = os.read(screen, 10_000).decode()
    assert f"{BASE}a\\x9b2J\\u202eb" in shown


@pytest.mark.parametrize("line", ['output = "report.html"', 'engine = ["yandex"]'])
def test_a_key_that_differs_by_command_must_be_under_one(cli, line):
    write("sitemapkit.toml", line)
    result = cli("check", write("map.xml", urlset(pages("a", 1))))
    assert (result.exit_code, Path("report.html").exists()) == (2, False)
    assert "put it under [check]" in result.stderr


@linux
def test_a_leftover_that_cannot_be_deleted_is_named_with_its_owner(monkeypatch):
    stage = write("out/.sitemapkit-stage/draft", "").parent
    monkeypatch.setattr(folder.shutil, "rmtree", lambda *_, **__: None)
    with pytest.raises(sitemapkit.PublishError, match=f"{stage}, which belongs to {stage.owner()}"):
        sitemapkit.build("list.txt", base_url=BASE, out="out")


@linux
def test_a_shared_folder_keeps_its_group_and_robots_txt_its_owner():
    robots = write("www/robots.txt", "")
    Path("www").chmod(0o2775)
    owner = (1234, 1234) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(robots, *owner)
    sitemapkit.build("list.txt", base_url=BASE, out="www/maps", update_robots=robots)
    assert Path("www/maps").stat().st_mode & 0o7777 == 0o2755
    assert (robots.stat().st_uid, robots.stat().st_gid) == owner
    assert "Sitemap:" in robots.read_text()


def test_a_crash_after_only_an_index_of_another_name_changed_is_3(cli, monkeypatch):
    cli(*BUILD, "--index-name", "map.xml")
    Path("out/map.xml").unlink()
    monkeypatch.setattr(show, "table", lambda *_: 1 / 0)
    assert cli(*BUILD, "--index-name", "map.xml").exit_code == 3
    assert Path("out/map.xml").exists()
