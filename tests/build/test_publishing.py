import errno
import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from support import (
    BASE,
    Crash,
    children,
    content,
    crashing_at,
    listing,
    locs,
    pages,
    snapshot,
    urlset,
    walk,
    write,
)

import sitemapkit
from sitemapkit.build.publish.robots import with_sitemaps
from sitemapkit.core import protocol

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and file modes")


def rows(**sections):
    return [{"loc": f"{BASE}p/{n}", "section": name} for name, ids in sections.items() for n in ids]


# Two sections swap URLs, one grows, one hands all of its URLs over, and one is born.
OLD = rows(a=range(10), b=range(10, 18), c=range(20, 24), d=range(30, 36))
NEW = rows(
    a=[*range(1, 9), 10, 20, 21],
    b=[0, *range(11, 18), *range(40, 47)],
    d=range(31, 36),
    e=[22, 23, 30],
)
STAYING = {row["loc"] for row in OLD} & {row["loc"] for row in NEW}


def build(given=None, **options):
    return sitemapkit.build(given, **{"base_url": BASE, "out": "out", "max_urls": 5, **options})


def contents(out):
    return {path.name: content(path) for path in Path(out).iterdir()}


def assert_sound(out):
    for index in Path(out).glob("sitemap-?.xml"):
        assert all(children(Path(out, name)) for name in listing(out, index.name))
    assert set(locs(out)) >= STAYING


@pytest.mark.parametrize("mode", ["whole", "delta", "no gzip", "repack", "many indexes"])
def test_the_tree_is_sound_after_every_step_and_the_next_run_finishes(monkeypatch, mode):
    if mode == "many indexes":
        monkeypatch.setattr(protocol, "MAX_INDEX_FILES", 3)
    options = {"gzip": mode != "no gzip", "repack": mode == "repack"}
    if mode == "delta":
        options |= {"update": [row for row in NEW if row not in OLD], "remove": [f"{BASE}p/9"]}
    else:
        options["given"] = NEW
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    build(OLD, out="first")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1800000000")
    build(out=shutil.copytree("first", "calm"), **options)

    for stop in itertools.count():
        out = shutil.copytree("first", f"crash-{stop}")
        with crashing_at(stop):
            try:
                build(out=out, **options)
                break
            except Crash:
                assert_sound(out)
        build(out=out, **options)
        assert contents(out) == contents("calm"), stop
    assert stop > 12


def test_random_nights_keep_every_promise_at_every_step(monkeypatch):
    rng = random.Random(4)
    site, staying, before = {}, set(), {}
    real = Path.replace

    def checked(draft, target):
        real(draft, target)
        if staying:
            assert set(locs("out")) >= staying

    monkeypatch.setattr(Path, "replace", checked)
    for night in range(40):
        old = site
        site = {loc: row for loc, row in old.items() if rng.random() > 0.15}
        update = [
            {
                "loc": f"{BASE}p/{n}",
                "section": rng.choice("aabc"),
                "lastmod": rng.choice([None, "2025-01-01T10:00:00Z"]),
            }
            for n in rng.sample(range(60), rng.randint(1, 14))
        ]
        site |= {row["loc"]: row for row in update}
        staying = set(old) & set(site)
        limits = {"max_urls": rng.choice([4, 6, 6]), "max_bytes": rng.choice([500, 600, 600])}
        options = {**limits, "gzip": night % 15 < 12, "repack": night % 7 == 6}
        if night % 3 == 2:
            build(update=update, remove=[*(set(old) - set(site))], **options)
        else:
            build(rng.sample(list(site.values()), len(site)), **options)

        files = walk("out")
        written = [
            (e["loc"], name.split("-")[1], e.get("lastmod")) for name in files for e in files[name]
        ]
        assert sorted(written) == sorted(tuple(row.values()) for row in site.values())
        assert all(0 < len(entries) <= limits["max_urls"] for entries in files.values())
        assert all(len(content(f"out/{name}")) <= limits["max_bytes"] for name in files)
        now = snapshot("out")
        for name in files.keys() & before.keys():
            same = sorted(map(str, files[name])) == before[name][0]
            assert same == (now[name] == before[name][1]), (night, name)
        before = {name: (sorted(map(str, files[name])), now[name]) for name in files}


KILLER = """
import os, signal, sys
from sitemapkit.cli.main import main

def count(event, arguments, left=[int(sys.argv[1])]):
    changes = event in ("os.rename", "os.remove", "os.mkdir", "os.chmod")
    if changes and str(arguments[0]).startswith("out"):
        left[0] -= 1
        if left[0] == 0:
            os.kill(os.getpid(), int(sys.argv[2]))

sys.addaudithook(count)
main(sys.argv[3:])
"""


@posix
def test_real_processes_killed_at_many_points_while_a_reader_walks(monkeypatch):
    write("new.csv", "loc,section\n" + "".join(f"{r['loc']},{r['section']}\n" for r in NEW))
    command = ["build", "new.csv", "--base-url", BASE, "--out", "out", "--max-urls", "5"]
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    build(OLD, out="first")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1800000000")
    build(NEW, out=shutil.copytree("first", "calm"))

    for point in itertools.count(1, 2):
        shutil.rmtree("out", ignore_errors=True)
        shutil.copytree("first", "out")
        how = signal.SIGINT if point % 5 == 0 else signal.SIGKILL
        arguments = [sys.executable, "-c", KILLER, str(point), str(int(how)), *command]
        with subprocess.Popen(
            arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        ) as process:
            while process.poll() is None:
                process.send_signal(signal.SIGSTOP)  # so that the walk sees one instant
                try:
                    time.sleep(0.002)
                    assert_sound("out")
                finally:
                    process.send_signal(signal.SIGCONT)
                time.sleep(0.03)
            assert b"Traceback" not in process.stderr.read()
        if process.returncode == 0:
            break
        assert process.returncode == (130 if how == signal.SIGINT else -how)
        assert_sound("out")
        build(NEW)
        assert contents("out") == contents("calm"), point
    assert point > 30


@posix
def test_a_full_disk_changes_nothing():
    import resource

    build(pages("p", 30))
    before = snapshot("out")
    source = write("list.txt", "\n".join(pages("p", 5000)))
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "sitemapkit",
            "build",
            source,
            "--base-url",
            BASE,
            "--out",
            "out",
            "--no-gzip",
        ],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, os.strerror(errno.EFBIG) in done.stderr) == (2, True)
    assert snapshot("out") == before


def test_a_source_that_fails_midway_changes_nothing():
    def failing():
        yield from pages("p", 150_000)
        raise ConnectionError

    build(pages("p", 30))
    before = snapshot("out")
    with pytest.raises(ConnectionError):
        build(failing())
    assert snapshot("out") == before


def test_a_second_run_says_so_and_stops(cli):
    started, release = threading.Event(), threading.Event()

    def slow():
        started.set()
        release.wait(30)
        yield "/first"

    first = threading.Thread(target=build, args=(slow(),))
    first.start()
    started.wait(30)
    second = cli("build", write("list.txt", "/second"), "--base-url", BASE, "--out", "out")
    release.set()
    first.join()
    assert (second.exit_code, "Another sitemapkit run" in second.stderr) == (2, True)
    assert locs("out") == [f"{BASE}first"]


@posix
def test_files_are_readable_whatever_the_umask():
    before = os.umask(0o077)
    try:
        build(pages("p", 10), out="www/out", update_robots="www/robots.txt")
    finally:
        os.umask(before)
    modes = {(path.is_dir(), path.stat().st_mode & 0o777) for path in Path("www").rglob("*")}
    assert modes == {(True, 0o755), (False, 0o644)}


@pytest.mark.parametrize("name", ["sitemap.xml", "sitemap-a.xml", "sitemap-a-1.xml.gz"])
def test_someone_elses_file_is_replaced_only_on_request(name):
    write(f"out/{name}", urlset([f"{BASE}theirs"]))
    before = snapshot("out")
    with pytest.raises(sitemapkit.PublishError, match="--overwrite"):
        build(OLD)
    assert snapshot("out") == before
    build(OLD, overwrite=True)
    assert len(locs("out")) == len(OLD)


LINE = f"Sitemap: {BASE}sitemap.xml".encode()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"", LINE + b"\n"),
        (
            b"User-agent: *\r\nDisallow: /\xff",
            b"User-agent: *\r\nDisallow: /\xff\r\n" + LINE + b"\r\n",
        ),
        (b"\xef\xbb\xbfsitemap :https://example.com/sitemap.xml # ours\n",) * 2,
        (
            b"Sitemap: http://example.com/sitemap.xml\nSitemap: https://example.com/sitemap.2.xml\n"
            b"# Sitemap: https://example.com/sitemap.xml\nSitemap: https://example.com/news.xml\n",
            b"# Sitemap: https://example.com/sitemap.xml\nSitemap: https://example.com/news.xml\n"
            + LINE
            + b"\n",
        ),
    ],
)
def test_robots_txt_keeps_every_other_byte(before, after):
    assert with_sitemaps(before, BASE, [f"{BASE}sitemap.xml"]) == after


def test_robots_txt_is_touched_only_when_it_must_be():
    write("out/robots.txt", "User-agent: *\n")
    build(OLD, update_robots="out/robots.txt")
    before = snapshot("out")
    assert before["robots.txt"][0] == b"User-agent: *\n" + LINE + b"\n"
    build(OLD, update_robots="out/robots.txt")
    with pytest.raises(sitemapkit.PublishError, match="robots"):
        build(NEW, update_robots="absent/robots.txt")
    assert snapshot("out") == before
