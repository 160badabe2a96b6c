"""The local path is the oracle: a cluster must publish what one machine does."""

import os
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from support import BASE, assert_valid, content, homes, locs, rules, snapshot, walk
from support.stand_ins import KEY, refusal

import sitemapkit
import sitemapkit.spark
from sitemapkit.build.previous import published
from sitemapkit.build.publish.folder import Folder
from sitemapkit.core import spill
from sitemapkit.storage.disk import Disk

OPTIONS = {"base_url": BASE, "max_urls": 400}
SUPPORT = Path(__file__).parents[1] / "support"
# Three JVMs live for a minute, so starting them costs more than the work that they do.
QUICK_JVM = (
    "-XX:TieredStopAtLevel=1 -XX:CompileThresholdScaling=5 -XX:+UseSerialGC -Xms512m "
    "-XX:-UsePerfData -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
)


@pytest.fixture(scope="module")
def spark(tmp_path_factory, s3_server):
    pyspark = pytest.importorskip("pyspark")
    if not shutil.which("java"):
        pytest.skip("Spark needs Java, which is not installed")
    home = tmp_path_factory.mktemp("spark")
    shutil.copy(SUPPORT / "spark_daemon.py", home)
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.local.dir": str(home),
        "spark.sql.warehouse.dir": str(home / "warehouse"),
        "spark.sql.session.timeZone": "UTC",
        "spark.executorEnv.PYTHONPATH": os.pathsep.join(
            [os.environ.get("PYTHONPATH", ""), str(home)]
        ),
        "spark.executorEnv.POLARS_MAX_THREADS": "1",  # as the manual advises
        "spark.python.daemon.module": "spark_daemon",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
        "spark.sql.artifact.isolation.enabled": "false",
        "spark.executor.extraJavaOptions": QUICK_JVM,
        "spark.driver.extraJavaOptions": QUICK_JVM,
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.cores.max": "2",
        **{f"spark.executorEnv.{name}": value for name, value in s3_server.environment.items()},
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "127.0.0.1")
        patch.setenv("SPARK_HOME", pyspark.__path__[0])
        patch.setenv("JAVA_TOOL_OPTIONS", "-Djava.net.preferIPv4Stack=true")
        builder = pyspark.sql.SparkSession.builder.master("local-cluster[2,1,1024]")
        session = builder.config(map=settings).getOrCreate()
        yield session
        session.stop()


@pytest.fixture(autouse=True)
def many_buckets(monkeypatch):
    monkeypatch.setattr(spill, "ROWS_BEFORE_BUCKETING", 500)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1800000000")


def shop(count=3000, start=0):
    """Sections, repairs, rejects, and duplicates that lie far apart and differ in date."""
    folders = ("products", "products", "blog", "каталог")
    rows = [
        {"loc": f"{BASE}{folders[n % 4]}/page-{n}?a=1&b=2", "lastmod": f"2026-03-{n % 28 + 1:02}"}
        for n in range(start, start + count)
    ]
    newer = [{**row, "lastmod": "2026-12-01"} for row in rows[:300:3]]
    return pl.DataFrame([*rows, *newer, {"loc": "https://other.example/", "lastmod": None}])


def spread(spark, rows, partitions=3):
    """Return the rows in their order, in several partitions."""
    folder = Path(f"input-{random.getrandbits(64)}").absolute()
    folder.mkdir()
    for number, part in enumerate(rows.iter_slices(-(-rows.height // partitions))):
        part.write_parquet(folder / f"{number}.parquet")
    parts = [spark.read.parquet(str(path)) for path in sorted(folder.iterdir())]
    for part in parts[1:]:
        parts[0] = parts[0].union(part)
    return parts[0]


def contents(out):
    return {path.name: content(path) for path in Path(out).iterdir()}


def counts(result):
    return result.rows, result.written, result.duplicates, result.excluded, result.rejected


def test_a_cluster_publishes_what_one_machine_does_and_each_rebuilds_the_other(spark, shared):
    assert spark.sparkContext._jsc.sc().getExecutorMemoryStatus().size() == 3  # with the driver
    rows = shop()
    options = {**OPTIONS, "exclude": [{"glob": "/blog/page-1*"}]}
    local = sitemapkit.build(rows, out="local", **options)
    frame = spread(spark, rows)
    built = sitemapkit.spark.build(frame, out="cluster", rejects="rejects.csv", **options)

    assert counts(built) == counts(local)
    assert min(counts(built)) > 0
    assert rules(built) == rules(local)
    assert contents("cluster") == contents("local")
    assert_valid("cluster", shared)
    assert pl.read_csv("rejects.csv").select("source", "value", "outcome").rows() == [
        ("DataFrame, partition 2", "https://other.example/", "rejected")
    ]

    before = snapshot("local"), snapshot("cluster")
    shuffled = rows.sample(fraction=1, shuffle=True, seed=1)
    again = sitemapkit.spark.build(spread(spark, shuffled), out="local", **options)
    assert again.files_written == again.files_removed == ()
    assert sitemapkit.build(shuffled, out="cluster", **options).files_written == ()
    assert (snapshot("local"), snapshot("cluster")) == before


def test_urls_keep_their_files_and_the_shrink_guard_counts_all_partitions(spark):
    sitemapkit.build(shop(), out="cluster", **OPTIONS)
    shutil.copytree("cluster", "local")
    was, before = homes("cluster"), snapshot("cluster")
    with pytest.raises(sitemapkit.ShrinkError, match="1,000 of 3,000"):
        sitemapkit.spark.build(spread(spark, shop(2000)), out="cluster", **OPTIONS)
    assert snapshot("cluster") == before

    night = shop(3100, start=40).sample(fraction=1, shuffle=True, seed=2)
    local = sitemapkit.build(night, out="local", **OPTIONS)
    built = sitemapkit.spark.build(spread(spark, night), out="cluster", **OPTIONS)
    assert built.files_written == local.files_written
    assert contents("cluster") == contents("local")
    now = homes("cluster")
    assert {now[url] == was[url] for url in now.keys() & was.keys()} == {True}
    assert [(s.added, s.removed, s.changed) for s in built.sections] == [
        (s.added, s.removed, s.changed) for s in local.sections
    ]


def test_translations_and_the_order_of_dates_are_settled_across_partitions(spark):
    rows = pl.DataFrame(
        {
            "Address": f"{BASE}{language}/shop/{n}",
            "language": language,
            "group": str(n),
            "lastmod": "25/03/2026" if (language, n) == ("de", 299) else "04/03/2026",
            "images": [f"{BASE}{n}.jpg"],
        }
        for language in ("ru", "en", "de")
        for n in range(300)
    )
    options = {**OPTIONS, "split_languages": True, "x_default": "en"}
    sitemapkit.build(rows, out="local", **options)
    built = sitemapkit.spark.build(spread(spark, rows), out="cluster", **options)
    assert [section.name for section in built.sections] == ["shop-de", "shop-en", "shop-ru"]
    assert content("cluster/sitemap-shop-ru-1.xml.gz").count(b"<xhtml:link") == 1200
    assert walk("cluster")["sitemap-shop-ru-1.xml.gz"][0]["lastmod"] == "2026-03-04"
    for name, text in contents("local").items():
        if name.endswith(".gz"):
            assert sorted(content(f"cluster/{name}").split(b"\n")) == sorted(text.split(b"\n"))


def test_failed_and_repeated_tasks_cannot_damage_the_output(spark, monkeypatch):
    from pyspark import TaskContext

    from sitemapkit.build.spark import tasks

    log = Path("failures").absolute()

    class Flaky(Disk):
        """Each first attempt leaves half a file, and fails."""

        def __reduce__(self):
            return type(self), (self.local.absolute(),)

        def within(self, name):
            return type(self)(self.local / name)

        def write(self, name, data):
            task = TaskContext.get()
            if task and task.attemptNumber() == 0 and task.partitionId() == 1:
                super().write(name, b"half")
                with log.open("a") as file:
                    file.write(name + "\n")
                raise OSError("the disk hiccuped")
            super().write(name, data)

    once = tasks.results

    def with_a_straggler(frame, task):
        found = list(once(frame, task))
        assert not Path("cluster/sitemap.xml").exists()
        list(once(frame, task))  # ends after the attempt that counts, as a speculative one may
        return iter(found)

    monkeypatch.setattr(Folder, "shared_stage", property(lambda self: Flaky(self.stage)))
    monkeypatch.setattr(tasks, "results", with_a_straggler)
    local = sitemapkit.build(shop(), out="local", **OPTIONS)
    built = sitemapkit.spark.build(spread(spark, shop()), out="cluster", **OPTIONS)
    assert counts(built) == counts(local)
    assert contents("cluster") == contents("local")
    assert {name.endswith(".xml.gz") for name in log.read_text().split()} == {True, False}


def test_the_driver_never_reads_the_urls(spark, monkeypatch):
    from sitemapkit.build.spark import tasks

    flat = pl.DataFrame({"loc": [f"{BASE}{n}-needle" for n in range(5000)] * 2})
    sitemapkit.build(flat.slice(100, 4900), out="out", base_url=BASE)
    seen = []

    def spy(owner, name, as_bytes):
        real = getattr(owner, name)

        def watched(*arguments, **options):
            result = real(*arguments, **options)
            seen.append(as_bytes(result).count(b"needle"))
            return result

        monkeypatch.setattr(owner, name, watched)

    frame = spread(spark, flat)
    spy(tasks, "_unpacked", bytes)
    spy(spill.Spill, "get", lambda rows: rows.write_json().encode())
    spy(published, "content", bytes)
    built = sitemapkit.spark.build(frame, out="out", base_url=BASE)
    assert (built.duplicates, built.sections[0].added) == (5000, 100)
    assert len(seen) > 10
    assert sum(seen) < 10  # what all of a page's entries share


def test_a_cluster_publishes_to_a_bucket_and_tells_the_engines(spark, s3, engine):
    options = {**OPTIONS, "out": "s3://site/maps"}
    sitemapkit.build(shop(), **options)
    frame = spread(spark, shop(2990, start=20).filter(pl.col("lastmod") != "2026-12-01"))
    with pytest.raises(sitemapkit.ConfigError, match="needs scratch="):
        sitemapkit.spark.build(frame, **options)

    before = {e["loc"]: e for entries in walk(s3.download()).values() for e in entries}
    indexnow = sitemapkit.IndexNow(KEY, engine.url)
    sitemapkit.spark.build(frame, scratch="s3://site/private", indexnow=indexnow, **options)
    after = {e["loc"]: e for entries in walk(s3.download()).values() for e in entries}
    assert len(after) == 2990
    assert engine.take() == sorted(
        url for url in before | after if before.get(url) != after.get(url)
    )
    assert [key for key in s3.objects if not re.match(f"maps/(sitemap|{KEY})", key)] == []
    assert s3.objects["maps/sitemap-blog-1.xml.gz"].metadata["Content-Type"] == "application/gzip"


def test_the_manuals_example_works_as_written(spark):
    page = Path(__file__).parents[2] / "docs" / "spark.md"
    [example] = re.findall(r"(?ms)^```python\n(.*?)^```", page.read_text(encoding="utf-8"))
    table = pl.DataFrame({"url": [BASE + "a", BASE + "b"], "published": [True, False]})
    spread(
        spark, table.with_columns(updated_at=pl.datetime(2026, 3, 1, time_zone="UTC"))
    ).createTempView("pages")
    exec(example.replace("/mnt/www", "www"), {"spark": spark})
    assert [*walk("www").values()] == [
        [{"loc": BASE + "a", "lastmod": "2026-03-01T00:00:00+00:00"}]
    ]


def test_a_job_that_fails_or_only_previews_changes_nothing(spark):
    from pyspark.sql import functions

    frame = spread(spark, shop(), partitions=2)
    preview = sitemapkit.spark.build(frame, out="new/out", dry_run=True, **OPTIONS)
    assert preview.written == 3000
    assert [path.name[:6] for path in Path().iterdir()] == ["input-"]

    sitemapkit.build(shop(2900), out="out", **OPTIONS)
    before = snapshot("out")
    late = functions.col("loc").contains("page-2999")
    broken = frame.withColumn(
        "lastmod", functions.when(late, functions.raise_error("lost table")).otherwise("2026-01-01")
    )
    with pytest.raises(Exception, match="lost table"):
        sitemapkit.spark.build(broken, out="out", **OPTIONS)
    with pytest.raises(sitemapkit.SourceError, match="holds no URLs"):
        sitemapkit.spark.build(frame.limit(0), out="out", **OPTIONS)
    with pytest.raises(sitemapkit.ConfigError, match="queries"):
        sitemapkit.spark.build(frame, out="out", sql="SELECT 1", database="a.db", **OPTIONS)
    assert snapshot("out") == before
    assert len(locs("out")) == 2900


def test_the_sessions_time_zone_changes_no_entry(spark):
    moment = pl.datetime(2026, 2, 28, 22, 30, time_zone="UTC")
    video = {"title": "a", "description": "b", "thumbnail_loc": "/t.jpg", "content_loc": "/v.mp4"}
    rows = pl.DataFrame({"loc": ["/a"]}).with_columns(
        lastmod=moment,
        videos=pl.concat_list(
            pl.struct(**{k: pl.lit(v) for k, v in video.items()}, publication_date=moment)
        ),
    )
    sitemapkit.build(rows, out="out", base_url=BASE)
    assert content("out/sitemap-other-1.xml.gz").count(b"2026-02-28T22:30:00+00:00") == 2
    spark.conf.set("spark.sql.session.timeZone", "GMT+3")  # a spelling that only Java knows
    try:
        built = sitemapkit.spark.build(spread(spark, rows), out="out", base_url=BASE)
    finally:
        spark.conf.set("spark.sql.session.timeZone", "UTC")
    assert built.files_written == ()


def test_columns_of_any_type_may_come_along(spark):
    frame = spark.sql(
        """SELECT '/a' AS loc, parse_json('["/a.jpg"]') AS images, map() AS alternates,
        array() AS videos, NULL AS news, INTERVAL 1 YEAR AS `a.b`, make_interval(1, 1) AS b,
        array(named_struct('x', 1, 'x', 2)) AS c,
        st_geomfromwkb(X'0101000000000000000000F03F0000000000000040') AS d"""
    )
    built = sitemapkit.spark.build(frame, out="out", base_url=BASE)
    assert (built.findings, built.columns[0].unused) == ((), ("a.b", "b", "c", "d"))
    assert f"<image:loc>{BASE}a.jpg<".encode() in content("out/sitemap-other-1.xml.gz")


def test_a_scratch_that_cannot_be_cleared_does_not_fail_a_publish(spark, s3):
    s3.before = lambda request: request.verb == "DELETE" and refusal(403, "AccessDenied")
    frame = spark.sql("SELECT '/a' AS loc")
    with pytest.warns(UserWarning, match="not deleted. s3://site/private/"):
        sitemapkit.spark.build(frame, out="out", scratch="s3://site/private", base_url=BASE)
    assert list(locs("out")) == [BASE + "a"]


def test_another_librarys_frame_is_named_as_such():
    pytest.importorskip("pyspark")
    with pytest.raises(sitemapkit.ConfigError, match=r"not a polars\.DataFrame.*sitemapkit\.build"):
        sitemapkit.spark.build(shop(1), out="out", base_url=BASE)


def test_without_the_extra_the_error_says_what_to_install():
    code = (
        "import sys, sitemapkit; sys.modules['pyspark'] = None\n"
        "sitemapkit.spark.build(None, base_url='https://example.com/', out='out')"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "ConfigError" in done.stderr
    assert "pip install 'pyspark[sql]'" in done.stderr


def test_a_cluster_dates_by_content_and_refuses_what_it_cannot_do(spark):
    options = {**OPTIONS, "index_name": "all.xml", "wait": 1}
    before = shop(400).with_columns(content_hash=pl.lit("1"))
    after = shop(410).with_columns(content_hash=pl.col("loc").str.contains("page-1").cast(pl.Int8))
    for out in ("local", "cluster"):
        sitemapkit.build(before, out=out, **options)
    sitemapkit.build(after, out="local", **options)
    frame = spread(spark, after)
    sitemapkit.spark.build(frame, out="cluster", **options)
    for name, text in contents("local").items():
        assert name.endswith(".xml") or sorted(text.split()) == sorted(
            contents("cluster")[name].split()
        )
    for more in ({"only": "blog"}, {"out": "{host}", "base_url": "https://{host}/"}):
        with pytest.raises(sitemapkit.ConfigError, match="Spark builds one whole tree"):
            sitemapkit.spark.build(frame, **{"out": "cluster", **options, **more})
