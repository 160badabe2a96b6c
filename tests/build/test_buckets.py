import itertools
import json
import os
import pickle
import socket
import struct
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest
from support import BASE, content, index, locs, pages, rules, urlset, write
from support.stand_ins import ACCESS_KEY, SECRET, hosting, refusal

import sitemapkit
from sitemapkit.build.publish import lease
from sitemapkit.build.publish.destination import holding
from sitemapkit.storage import bucket
from sitemapkit.storage.addresses import place_at
from sitemapkit.storage.bucket import FIRST_RETRY

OUT = "s3://site/maps"
LOCK = f"maps/{lease.LOCK}"


def rows(**sections):
    return [{"loc": f"{BASE}p/{n}", "section": name} for name, ids in sections.items() for n in ids]


# Two sections swap URLs, one hands all of its URLs over, and one is born.
OLD = rows(a=[0, 1, 2], b=[3, 4], c=[5])
NEW = rows(a=[1, 3], b=[0, 4], d=[5, 6])
STAYING = {row["loc"] for row in OLD} & {row["loc"] for row in NEW}


@pytest.fixture(autouse=True)
def _brisk(monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    monkeypatch.setattr(bucket, "RETRIES", 1)
    monkeypatch.setattr(bucket, "FIRST_RETRY", timedelta(milliseconds=10))


@pytest.fixture
def short_lease(monkeypatch):
    monkeypatch.setattr(lease, "RENEW_SECONDS", 0.05)
    monkeypatch.setattr(lease, "DEAD_SECONDS", 1.0)


def build(given=None, **options):
    return sitemapkit.build(given, **{"base_url": BASE, "out": OUT, **options})


def contents(folder):
    return {path.name: content(path) for path in Path(folder).iterdir()}


def published(s3):
    changes, s3.changes[:] = list(s3.changes), []
    return [change for change in changes if change[1] != lease.LOCK]


def test_a_bucket_gets_what_a_folder_gets_and_only_the_files_that_change(s3):
    for options in (
        {"given": OLD},
        {"given": OLD},
        {"update": rows(a=[9]), "remove": [f"{BASE}p/5"]},
        {"given": OLD, "gzip": False},
    ):
        assert build(**options, dry_run=True) == build(**options, dry_run=True, out="disk")
        assert s3.changes == []
        result = build(**options)
        assert result == build(**options, out="disk")
        assert contents(s3.download()) == contents("disk")
        assert sorted(published(s3)) == [
            *(("DELETE", name) for name in sorted(result.files_removed)),
            *(("PUT", name) for name in result.files_written),
        ]
        for key in list(s3.objects):
            head = s3.client.head_object(Bucket="site", Key=key)
            kind = "application/gzip" if key.endswith(".gz") else "application/xml"
            assert (head["ContentType"], head.get("ContentEncoding")) == (kind, None)


def test_the_tree_is_sound_after_every_write_and_a_step_goes_side_by_side(s3):
    build(OLD)
    moments, pair = [], threading.Barrier(2)

    def meet(request):
        if request.verb == "PUT" and request.name in ("sitemap-a-1.xml.gz", "sitemap-b-1.xml.gz"):
            pair.wait(timeout=5)

    s3.before = meet
    s3.after = lambda request: moments.append(s3.download()) if request.publishes else None
    build(NEW)
    assert (len(moments) > 10, pair.broken) == (True, False)
    assert all(set(locs(moment)) >= STAYING for moment in moments)


@pytest.mark.parametrize("stop", [0, 3, 6, 11])
def test_an_outage_in_mid_upload_leaves_a_sound_tree_and_the_next_run_finishes(s3, stop):
    for out in (OUT, "calm"):
        build(OLD, out=out)
    build(NEW, out="calm")
    count = itertools.count()
    s3.before = lambda r: refusal(503, "SlowDown") if r.publishes and next(count) >= stop else None
    with pytest.raises(sitemapkit.PublishError, match=r"HTTP 503 SlowDown.*still valid"):
        build(NEW)
    assert set(locs(s3.download())) >= STAYING
    s3.before = lambda request: None
    build(NEW)
    assert contents(s3.download()) == contents("calm")


def test_a_killed_run_leaves_a_sound_tree_and_its_lease_is_taken_over(s3, short_lease):
    for out in (OUT, "calm"):
        build(OLD, out=out)
    build(NEW, out="calm")
    write("new.jsonl", "\n".join(map(json.dumps, NEW)))
    command = ["-m", "sitemapkit", "build", "new.jsonl", "--base-url", BASE, "--out", OUT]
    with subprocess.Popen([sys.executable, *command]) as process:
        s3.after = lambda r: process.kill() if r.publishes and "-a-1" in r.name else None
    s3.after = lambda request: None
    assert (process.returncode != 0, LOCK in s3.objects) == (True, True)
    assert set(locs(s3.download())) >= STAYING
    build(NEW)
    assert contents(s3.download()) == contents("calm")


def test_a_living_run_keeps_its_lease_and_others_out(s3, short_lease):
    def slowly():
        time.sleep(lease.DEAD_SECONDS * 1.2)
        with pytest.raises(sitemapkit.PublishError, match="Another sitemapkit run"):
            build(NEW)
        assert build(NEW, dry_run=True).ok
        assert build(NEW, out=f"{OUT}/beside").ok
        yield from OLD

    build(slowly())
    assert (locs(s3.download()), LOCK in s3.objects) == (sorted(r["loc"] for r in OLD), False)


def test_of_runs_that_race_for_a_dead_lease_one_gets_it(s3, short_lease):
    s3.put(LOCK, b"dead")
    settled = threading.Barrier(3, timeout=20)

    def contend(_):
        try:
            with holding(place_at(OUT), dry_run=False):
                settled.wait()
                return "held"
        except sitemapkit.PublishError:
            settled.wait()
            return "refused"

    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(contend, range(3))) == ["held", "refused", "refused"]


@pytest.mark.parametrize("after", ["sitemap.xml", "sitemap-c.xml"])
def test_a_run_that_lost_its_lease_changes_nothing_more(s3, after):
    build(OLD)

    def usurp(request):
        if request.publishes and request.name == after:
            s3.objects[LOCK].value = b"another run"
            s3.changes.clear()

    s3.after = usurp
    with pytest.raises(sitemapkit.PublishError, match="lost its lock"):
        build(NEW)
    assert (s3.changes, s3.objects[LOCK].value) == ([], b"another run")


def test_a_late_upload_cannot_replace_what_the_next_holder_wrote(s3):
    build(pages("a", 1))

    def overtake(request):
        if request.publishes and request.name == "sitemap.xml":
            s3.before = lambda request: None
            s3.put("maps/sitemap.xml", b"newer")

    s3.before = overtake
    with pytest.raises(sitemapkit.PublishError, match="changed by someone else"):
        build(pages("a", 2))
    assert s3.objects["maps/sitemap.xml"].value == b"newer"


@pytest.mark.parametrize("how", ["an error", "a broken connection"])
def test_a_write_whose_answer_is_lost_does_no_harm(s3, how):
    seen = set()

    def lose(request):
        if request.verb == "PUT" and request.name not in seen:
            seen.add(request.name)
            if how == "a broken connection":
                connection = request.environ["werkzeug.socket"]
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                with socket.socket() as blank:  # closes it with a reset, under the server's feet
                    os.dup2(blank.fileno(), connection.fileno())
            return refusal(500, "InternalError")
        return None

    s3.after = lose
    assert build(OLD).ok
    assert (len(locs(s3.download())), LOCK in s3.objects) == (len(OLD), False)


@pytest.mark.parametrize("header", ["HTTP_IF_MATCH", "HTTP_IF_NONE_MATCH"])
def test_a_store_that_ignores_a_condition_is_refused(s3, header):
    s3.before = lambda request: request.environ.pop(header, None) and None
    with pytest.raises(sitemapkit.PublishError, match="ignores conditional writes"):
        build(OLD)
    assert list(s3.objects) == []


def test_drafts_from_other_machines_are_copied_in_and_the_stage_is_cleared(s3):
    s3.put("maps/.sitemapkit-stage/dead/sitemap-a-1.xml.gz", b"left")
    s3.put("maps/.sitemapkit-stage-not", b"")
    with holding(place_at(OUT), dry_run=False) as folder:
        folder.shared_stage.names("")
        pickled = pickle.dumps(folder.shared_stage)
        pickle.loads(pickled).write("7-sitemap-a-1.xml.gz", b"0123")
        folder.put({"sitemap-a-1.xml.gz": "7-sitemap-a-1.xml.gz"})
    assert SECRET.encode() not in pickled
    assert sorted(s3.objects) == ["maps/.sitemapkit-stage-not", "maps/sitemap-a-1.xml.gz"]
    head = s3.client.head_object(Bucket="site", Key="maps/sitemap-a-1.xml.gz")
    assert head["ContentType"] == "application/gzip"
    place, name = place_at(OUT), "sitemap-a-1.xml.gz"
    spans = [(1, None), (1, 2), (3, 9), (4, 9), (9, None), (0, 0)]
    assert [place.read(name, *span) for span in spans] == [b"123", b"12", b"3", b"", b"", b""]
    assert place.read(".sitemapkit-stage-not", size=9) == b""


def test_foreign_files_are_kept_and_a_sitemap_is_split_in_place(s3):
    s3.put("maps/", b"")
    s3.put("maps/sitemap-empty.xml", b"")
    s3.put("maps/sitemap.xml", urlset(pages("a", 5)))
    s3.put("robots.txt", b"User-agent: *\n")
    with pytest.raises(sitemapkit.PublishError, match=r"maps/sitemap\.xml was not written by"):
        build(OLD)
    robots = "s3://site/robots.txt"
    sitemapkit.split(f"{OUT}/sitemap.xml", base_url=BASE, out=OUT, max_urls=2, update_robots=robots)
    del s3.objects["maps/"]
    assert (locs(s3.download()), "maps/sitemap-empty.xml" in s3.objects) == (pages("a", 5), True)
    assert s3.objects["robots.txt"].value.decode() == f"User-agent: *\nSitemap: {BASE}sitemap.xml\n"


def test_a_foreign_tree_that_is_overwritten_is_guarded_against_shrinking(s3):
    s3.put("maps/sitemap.xml", index([f"{BASE}old.xml"]))
    s3.put("maps/old.xml", urlset(pages("a", 200)))
    with pytest.raises(sitemapkit.ShrinkError):
        build(pages("a", 5), overwrite=True)
    assert build(pages("a", 199), overwrite=True).sections[0].urls == 199


def test_a_tree_in_a_bucket_is_a_source_even_for_its_own_folder(s3, cli):
    s3.put("maps/sitemap.xml", urlset(pages("a", 3)))
    for out in ("disk", OUT):
        done = cli("build", OUT, "--base-url", BASE, "--out", out)
        assert done.exit_code == 0, done.output
    assert locs("disk") == pages("a", 3)
    assert contents(s3.download()) == contents("disk")
    assert cli("init", OUT).exit_code == 0


def test_the_previous_tree_may_lie_in_a_bucket_or_feed_one(s3):
    build(OLD, out="disk")
    assert build(OLD, previous="disk").had_previous
    assert build(OLD, previous=f"{OUT}/sitemap.xml").files_written == ()
    assert build(update=rows(a=[9]), previous=OUT, out="fresh").sections[0].added == 1
    assert len(locs("fresh")) == len(OLD) + 1


def test_an_address_in_the_config_is_the_output_and_the_tree(s3, cli):
    write("conf/urls.txt", "\n".join(pages("a", 3)))
    out = "s3://site/карта сайта/100%"
    write("conf/s.toml", f'sources = "urls.txt"\nbase-url = "{BASE}"\nout = "{out}"')
    for command in ("build", "check", "coverage"):
        done = cli(command, "--config", "conf/s.toml")
        assert done.exit_code == 0, done.output
    assert locs(s3.download("карта сайта/100%/")) == pages("a", 3)
    build(pages("a", 4), out="disk")
    assert [each.added for each in sitemapkit.diff(out, "disk").sections] == [1]


@pytest.mark.parametrize("address", [OUT, f"{OUT}/", "S3://site/maps/sitemap_index.xml"])
def test_anyones_tree_is_read_as_from_a_disk(s3, cli, address):
    listed = ["a.xml", "sub/b%20c.xml", "gone.xml", "../secret.xml", "%2E%2E%2Fsecret.xml"]
    for name, text in {
        "maps/sitemap_index.xml": index(f"{BASE}x/{name}" for name in listed),
        "maps/a.xml": urlset(pages("x/a", 2)),
        "maps/sub/b c.xml": urlset(pages("x/sub", 2)),
        "secret.xml": urlset(pages("secret", 1)),
    }.items():
        s3.put(name, write(name, text).read_bytes())
    stored, local = cli("urls", address), cli("urls", "maps")
    assert (stored.exit_code, stored.stdout) == (1, local.stdout)
    assert stored.stdout.count(BASE) >= 4
    assert stored.stderr.replace("s3://site/", "") == local.stderr
    assert rules(sitemapkit.check(address)) == rules(sitemapkit.check("maps"))


@pytest.mark.parametrize(
    ("address", "answer", "words"),
    [
        ("s3://nowhere/maps", None, "no such bucket"),
        (OUT, (403, "InvalidAccessKeyId"), "refused (HTTP 403 InvalidAccessKeyId). Check AWS_"),
        (OUT, (400, "AuthorizationHeaderMalformed"), "Set AWS_REGION"),
        (f"s3://{ACCESS_KEY}:{SECRET}@site/maps", None, "s3://BUCKET/FOLDER"),
        (f"{OUT}?key={SECRET}", None, "s3://BUCKET/FOLDER"),
        ("s3://site/../maps", None, "cannot be . or .."),
    ],
)
def test_failures_name_their_cause_and_no_secret(s3, cli, address, answer, words):
    s3.before = lambda request: answer and refusal(*answer)
    write("urls.txt", BASE)
    for command in (["build", "urls.txt", "--base-url", BASE, "--out"], ["check"]):
        done = cli(*command, address)
        assert (done.exit_code, words in done.stderr) == (2, True), done.stderr
        assert ACCESS_KEY not in done.output
        assert SECRET not in done.output


def test_an_endpoint_that_is_dead_silent_or_misspelt(s3, monkeypatch):
    monkeypatch.setattr(bucket, "SILENCE", timedelta(seconds=0.2))
    with hosting(None) as dead:
        pass
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for endpoint, words in {
            dead: f"{dead} gave no whole answer",
            f"http://127.0.0.1:{silent.getsockname()[1]}": "TimedOut",
            dead.removeprefix("http://"): "AWS_ENDPOINT_URL must be a full address",
        }.items():
            monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
            with pytest.raises(sitemapkit.SitemapkitError, match=words):
                build(OLD)


def test_what_is_no_tree_or_no_folder_is_refused(s3):
    s3.put("maps/other.txt", b"")
    for address, words in {OUT: "holds no sitemap.xml", f"{OUT}/x.xml": "no such file"}.items():
        with pytest.raises(sitemapkit.SourceError, match=words):
            sitemapkit.check(address)
    for out in (Path(OUT), "r2://site/maps", BASE):
        with pytest.raises(sitemapkit.ConfigError, match="starts with s3://"):
            build(OLD, out=out)
    assert list(Path().iterdir()) == []


def test_a_folder_needs_no_obstore_and_a_bucket_says_what_to_install(s3):
    script = f"""
import sys; sys.modules["obstore"] = None
import sitemapkit
sitemapkit.build(["/a"], base_url="{BASE}", out="out")
sitemapkit.check("out")
sitemapkit.check("{OUT}")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stderr.endswith("its extra [cloud], or run: pip install obstore\n")
    assert "line 6, in <module>" in done.stderr


@pytest.mark.parametrize("robots", [OUT, f"{OUT}/", f"{OUT}/sitemap.xml", "s3://site"])
def test_robots_lines_go_into_no_folder_or_sitemap(s3, robots):
    sitemapkit.build(rows(a=range(3)), base_url=BASE, out=OUT)
    before = {key: s3.objects[key].value for key in s3.objects}
    with pytest.raises(sitemapkit.ConfigError, match=r"takes the robots\.txt itself"):
        sitemapkit.build(rows(a=range(4)), base_url=BASE, out=OUT, update_robots=robots)
    assert {key: s3.objects[key].value for key in s3.objects} == before


def test_robots_lines_do_not_replace_an_index_that_is_yet_to_be_written():
    with pytest.raises(sitemapkit.ConfigError, match=r"takes the robots\.txt itself"):
        sitemapkit.build(rows(a=[1]), base_url=BASE, out="out", update_robots="out/sitemap.xml")
    assert not Path("out/sitemap.xml").exists()


def test_an_edit_to_robots_txt_during_the_uploads_is_kept(s3):
    edit = b"User-agent: *\nDisallow: /private/\n"

    def meanwhile(request):
        if request.publishes and request.name == "sitemap.xml":
            s3.put("robots.txt", edit)

    s3.before = meanwhile
    sitemapkit.build(rows(a=[1]), base_url=BASE, out=OUT, update_robots="s3://site/robots.txt")
    assert s3.objects["robots.txt"].value == edit + f"Sitemap: {BASE}sitemap.xml\n".encode()


def test_a_failed_upload_is_not_blamed_on_a_local_robots_txt(s3):
    s3.before = lambda request: request.publishes and refusal(403, "AccessDenied")
    with pytest.raises(sitemapkit.PublishError, match=r"^s3://site/maps/.*still valid"):
        sitemapkit.build(rows(a=[1]), base_url=BASE, out=OUT, update_robots="robots.txt")
    assert list(Path().iterdir()) == []


def test_a_robots_txt_in_the_bucket_keeps_its_pages_out(s3):
    s3.put("robots.txt", b"User-agent: *\nDisallow: /b/\n")
    given = [*pages("a", 2), *pages("b", 1)]
    sitemapkit.build(given, base_url=BASE, out=OUT, robots="s3://site/robots.txt")
    assert locs(s3.download()) == pages("a", 2)

    s3.put("maps/robots.txt", f"User-agent: *\nDisallow: /a/1\nSitemap: {BASE}sitemap.xml".encode())
    assert rules(sitemapkit.check(OUT, base_url=BASE)) == {"url_disallowed": 1}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"out": f"{OUT}/sitemap.xml"}, "names a folder"),
        ({"out": "public/sitemap.xml"}, "names a folder"),
        ({"out": OUT, "rejects": "s3://site/rejects.csv"}, "a path on this machine"),
    ],
)
def test_an_address_of_the_wrong_kind_is_refused_before_a_row_is_read(s3, options, words):
    unread = (pytest.fail("a row was read") for _ in "a")
    with pytest.raises(sitemapkit.ConfigError, match=words):
        sitemapkit.build(unread, base_url=BASE, **options)
    assert (s3.changes, list(Path().iterdir())) == ([], [])


def test_a_store_that_allows_one_write_at_a_time_to_a_file(s3, monkeypatch):
    """R2 and Google allow one a second. Here the second is a tenth as long."""
    monkeypatch.setattr(bucket, "FIRST_RETRY", FIRST_RETRY / 10)
    written = {}

    def limit(request):
        if request.verb in ("PUT", "DELETE"):
            last, written[request.name] = written.get(request.name, 0), time.monotonic()
            return refusal(429, "SlowDown") if time.monotonic() - last < 0.1 else None
        return None

    s3.before = limit
    assert [build(given).ok for given in (OLD, NEW)] == [True, True]
    assert (len(locs(s3.download())), LOCK in s3.objects) == (len(NEW), False)


def test_no_cache_may_answer_for_the_store(s3):
    caching = {}
    s3.before = lambda r: caching.update({(r.verb, r.name): r.headers.get("Cache-Control")})
    build(OLD)
    build(NEW)
    assert caching.pop(("PUT", lease.LOCK)) == "no-store"
    assert {("GET", lease.LOCK), ("GET", "sitemap.xml"), ("PUT", "sitemap.xml")} < caching.keys()
    assert set(caching.values()) == {"no-cache"}
