"""A closed pipe and a signal end any command quietly, promptly, and with nothing left behind."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from support import BASE, index, locs, pages, snapshot, urlset, write
from support.google import google, tree  # noqa: F401

import sitemapkit

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and pipes")

COMMAND = [sys.executable, "-m", "sitemapkit"]
WHERE = ["--base-url", BASE, "--out", "out"]
# Runs the command, and signals it when Python first reports an event whose details hold a word.
SIGNALLED = """
import os, runpy, sys, threading
number, event, word = (sys.argv.pop(1) for _ in range(3))
first = threading.Lock()
def watch(name, details):
    if name == event and word in str(details[0]) and first.acquire(False):
        os.kill(os.getpid(), int(number))
sys.addaudithook(watch)
runpy.run_module("sitemapkit", run_name="__main__")
"""


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Fail a test whose command leaves a temporary file, a draft or a stage."""
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    # A test run in the background would pass on that Ctrl-C is ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
    assert [*tmp_path.glob("tmp/*"), *tmp_path.rglob(".*sitemapkit*")] == []


def signalled(number, event, word, *arguments, **options):
    command = [sys.executable, "-c", SIGNALLED, str(int(number)), event, word, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=25, **options)


def started(*arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([*COMMAND, *arguments], **pipes)


def stopped(process, number):
    process.send_signal(number)
    try:
        return process.wait(25), process.stderr.read()
    finally:
        process.kill()


def test_ctrl_c_while_the_command_line_loads():
    done = signalled(signal.SIGINT, "import", "click", "--help")
    assert (done.returncode, done.stderr) == (-signal.SIGINT, "")  # a shell shows 130


@pytest.mark.parametrize(
    ("number", "event", "word"),
    [
        (signal.SIGINT, "import", "polars._plr"),
        (signal.SIGINT, "open", "list.txt"),
        (signal.SIGINT, "open", ".sitemapkit-stage/"),
        (signal.SIGTERM, "open", ".sitemapkit-stage/"),
    ],
)
def test_a_signal_before_publishing_changes_nothing(number, event, word):
    sitemapkit.build(pages("a", 10), base_url=BASE, out="out")
    before = snapshot("out")
    source = write("list.txt", "\n".join(pages("a", 50)))
    done = signalled(number, event, word, "build", source, *WHERE, "--max-urls", "5")
    assert (done.returncode, done.stderr) == (128 + number, "Interrupted.\n")
    assert snapshot("out") == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_publishing_loses_no_url(number):
    source = write("out/sitemap.xml", urlset(pages("a", 50)))
    done = signalled(number, "os.chmod", "stage", "split", source, *WHERE, "--max-urls", "5")
    assert (done.returncode, done.stderr) == (128 + number, "Interrupted.\n")
    done = signalled(number, "os.rename", "a-4.xml", "split", source, *WHERE, "--max-urls", "5")
    assert (done.returncode, done.stderr) == (128 + number, "Interrupted.\n")
    assert source.read_text() == urlset(pages("a", 50))


def test_a_signal_that_is_ignored_stays_ignored():
    source = write("list.txt", "/a")
    done = signalled(
        *(signal.SIGHUP, "open", "list.txt", "build", source, *WHERE),
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN),
    )
    assert (done.returncode, locs("out")) == (0, [f"{BASE}a"])


def test_ctrl_c_while_standard_input_is_silent():
    with started("build", "-", *WHERE) as process:
        process.stdin.write("\n".join(pages("a", 10_000)).encode())  # more than a pipe holds
        process.stdin.flush()
        assert stopped(process, signal.SIGINT) == (130, b"Interrupted.\n")
    assert not Path("out").exists()


@pytest.fixture
def hang():
    """A server's answer that never comes. `hang.asked` is set once it is awaited."""
    over = threading.Event()

    def answer(*_):
        answer.asked.set()
        over.wait()

    answer.asked = threading.Event()
    yield answer
    over.set()


@pytest.mark.parametrize(
    ("number", "arguments"),
    [
        (signal.SIGINT, ["urls", "--output", "urls.parquet"]),
        (signal.SIGINT, ["check", "--output", "report.html"]),
        (signal.SIGTERM, ["build", *WHERE]),
    ],
)
def test_a_signal_does_not_wait_for_a_silent_site(site, hang, number, arguments):
    site.routes |= {"/sitemap.xml": index([f"{site.url}a.xml"]), "/a.xml": hang}
    with started(*arguments, f"{site.url}sitemap.xml", "--timeout", "100") as process:
        assert hang.asked.wait(25)
        code, said = stopped(process, number)
    assert (code, said.removesuffix(b"Interrupted.\n")) == (128 + number, b"")
    assert [path.name for path in Path().iterdir()] == ["tmp"]


def test_ctrl_c_does_not_wait_for_google_and_keeps_its_answers(tree, google, hang):  # noqa: F811
    google.trouble = lambda path, _: hang() if len(google.inspected) >= 5 else None
    access = ["--credentials", "key.json", "--store", "store.db", "--workers", "1"]
    with started("inspect", tree, *access) as process:
        assert hang.asked.wait(25)
        assert stopped(process, signal.SIGINT) == (130, b"Interrupted.\n")
    assert sitemapkit.coverage(tree, store="store.db").total.sample == 5


@pytest.mark.parametrize("format", ["text", "parquet"])
def test_a_pipe_that_closes_halfway(format):
    sitemapkit.build(pages("p", 100_000), base_url=BASE, out="out")
    with started("urls", "out", "--format", format) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.parametrize(
    "arguments", ["--help", "explain", "check out", "coverage out --format csv", "diff out out"]
)
def test_a_pipe_that_is_closed_from_the_start(arguments):
    sitemapkit.build(["/a"], base_url=BASE, out="out")
    with started(*arguments.split()) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_build_whose_summary_is_not_read_is_still_published():
    with started("build", write("list.txt", "/a"), *WHERE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
    assert locs("out") == [f"{BASE}a"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_summary_that_finds_no_room_does_not_say_that_nothing_changed():
    command = [*COMMAND, "build", write("list.csv", "URL,Price\n/a,1"), *WHERE]
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, "ended well" in done.stderr) == (1, True)


def test_messages_that_nobody_reads_leave_the_exit_code_alone():
    with started("urls", "missing.xml") as process:
        process.stderr.close()
        assert process.wait() == 2


def test_a_process_with_no_streams_still_works():
    source = write("list.txt", "/a")
    closing = ["sh", "-c", '"$@" <&- >&- 2>&-', "sh", *COMMAND]
    assert subprocess.run([*closing, "build", source, *WHERE]).returncode == 0
    assert locs("out") == [f"{BASE}a"]
