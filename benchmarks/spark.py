"""Spark against one process on the same cores, from Parquet. Needs the extra `spark`, and Java.

Spark is timed inside a running session. Its fixed cost is that of 10,000 URLs.
"""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import polars as pl

import sitemapkit.spark
from benchmarks.harness import BASE_URL, Bench
from benchmarks.inputs import shop

BY_NAME_ONLY = True
CORES = os.cpu_count() or 1


def run(bench: Bench) -> None:
    import pyspark

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_HOME": pyspark.__path__[0]}
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    builder = pyspark.sql.SparkSession.builder.master(f"local-cluster[{CORES},1,2048]")
    settings = {
        "spark.executor.memory": "2g",
        "spark.executorEnv.POLARS_MAX_THREADS": "1",
        "spark.executorEnv.PYTHONPATH": os.environ.get("PYTHONPATH", ""),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    source = bench.cached("shop.parquet", shop(bench.size).sink_parquet)
    night = bench.cached("night.parquet", _edited(pl.scan_parquet(source)).sink_parquet)
    small = bench.cached("few.parquet", shop(10_000).sink_parquet)
    out = bench.folder / "out"
    with builder.config(map=settings).getOrCreate() as session:

        def on_spark(path: Path) -> object:
            frame = session.read.parquet(str(path))
            return sitemapkit.spark.build(frame, base_url=BASE_URL, out=out)

        def alone(path: Path) -> object:
            return sitemapkit.build(path, base_url=BASE_URL, out=out)

        print(f"\nspark, {bench.size:,} URLs, {CORES} cores")
        for name, build, first, second in (
            ("Spark, warming up", on_spark, small, small),
            ("Spark, 10,000 URLs", on_spark, small, small),
            ("Spark", on_spark, source, night),
            ("one process", alone, source, night),
        ):
            bench.scratch("out")
            print(f"  {name:20} build {_timed(build, first)}; rebuild {_timed(build, second)}")


def _edited(rows: pl.LazyFrame) -> pl.LazyFrame:
    is_edited = pl.col("loc").hash() % 1000 == 0
    return rows.with_columns(
        lastmod=pl.when(is_edited).then(pl.lit("2027-01-01")).otherwise("lastmod")
    )


def _timed(build: Callable[[Path], object], source: Path) -> str:
    wall, own = time.perf_counter(), time.process_time()
    build(source)
    wall, own = time.perf_counter() - wall, time.process_time() - own
    return f"{wall:6.1f} s ({own:5.1f} s of CPU in the calling process)"
