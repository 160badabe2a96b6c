"""`build` on shapes of input, ranked by time for each byte written against a plain CSV file.

A line marked "alone" is what a library or the disk takes by itself, which no build can beat.
To pick some: python -m benchmarks build_shapes --only quoted xlsx
"""

import contextlib
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from benchmarks.harness import BASE_URL, Bench, Command, sitemapkit
from benchmarks.inputs import building, shop, unpacked_bytes, write_xlsx

LOC, NUMBER = pl.col("loc"), pl.int_range(pl.len())
CODES = "ar bg cs da de el en es et fi fr he hu id it ja ko lt lv nl pl pt ro ru sk sl sv th tr uk"
QUERY = "SELECT loc, lastmod FROM pages"

_ROWS = """
import csv, datetime
def rows(path):
    with open(path, encoding="utf-8") as file:
        next(file)
        for loc, lastmod in csv.reader(file):
            yield {}
source = rows(source)
"""
_DRAIN = "for row in source: pass"
_FASTEXCEL = """
import fastexcel
fastexcel.read_excel(source).load_sheet(0, dtypes="string").to_polars()
"""
_FILES = """
import concurrent.futures, os
os.makedirs({0!r})
os.chdir({0!r})
def sync(name):
    with open(name, "r+b", buffering=0) as file: os.fsync(file.fileno())
names = list(map(str, range({1})))
for name in names:
    with open(name, "wb", buffering=0) as file: file.write(bytes(1500))
list(concurrent.futures.ThreadPoolExecutor(16).map(sync, names))
for name in names: os.replace(name, name + ".xml")
"""
_COPY = f"""
import psycopg
with psycopg.connect(source).cursor().copy("COPY ({QUERY}) TO STDOUT") as copy:
    for row in copy: pass
"""


@dataclass(frozen=True)
class Job:
    """A source and `build`'s options. `setup` is Python that turns `source` into the rows."""

    source: object
    options: dict[str, object] = field(default_factory=dict)
    setup: str = ""
    alone: str = ""


@dataclass(frozen=True)
class Shape:
    """A shape of large entries takes a `share` of the URLs, to write about as many bytes."""

    job: Callable[[Bench, contextlib.ExitStack], Job]
    share: float = 1
    most: int = sys.maxsize


def _file(
    name: str,
    change: Callable[[pl.LazyFrame], pl.LazyFrame] = lambda rows: rows,
    write: Callable[[pl.LazyFrame, Path], object] = pl.LazyFrame.sink_csv,
) -> Callable[[Bench, object], Job]:
    def job(bench: Bench, _: object) -> Job:
        path = bench.cached(f"shape-{name}", lambda to: write(change(shop(bench.size)), to))
        return Job(path)

    return job


def _long(rows: pl.LazyFrame) -> pl.LazyFrame:
    filters = (pl.format(f"f{n}-{{}}", NUMBER.hash(n) % 10_000) for n in range(60))
    return rows.with_columns(LOC + "/" + pl.concat_str(filters, separator="/"))


def _alternates(rows: pl.LazyFrame) -> pl.LazyFrame:
    path, codes = LOC.str.strip_prefix(BASE_URL), CODES.split()
    links = (pl.struct(hreflang=pl.lit(x), href=f"{BASE_URL}{x}/" + path) for x in codes)
    pages = rows.filter(NUMBER % len(codes) == 0).with_columns(alternates=pl.concat_list(links))
    own = pl.col("alternates").list.eval(pl.element().struct["href"])
    return pages.with_columns(loc=own).explode("loc")


def _duplicates(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.with_columns(LOC.gather(NUMBER % ((pl.len() + 1) // 2)))


def _in_folders(count: int) -> pl.Expr:
    return pl.format(f"{BASE_URL}c{{}}/{{}}", NUMBER.hash() % count, LOC.str.strip_prefix(BASE_URL))


def _bad_rows(rows: pl.LazyFrame) -> pl.LazyFrame:
    """In turn: a stray quote, a cell too many, no URL, another host, and no date."""
    whole = pl.format("{},{}", "loc", "lastmod")
    faults = (
        pl.format('{}-24",{}', "loc", "lastmod"),
        whole + ",more",
        pl.lit("n/a,"),
        whole.str.replace("shop.", "old.", literal=True),
        LOC + ",2026-02-30",
    )
    faulty = (pl.when(n * 1000 + 500 == NUMBER % 5000).then(x) for n, x in enumerate(faults))
    return rows.select(pl.coalesce(*faulty, whole).alias("loc,lastmod"))


def _small_files(bench: Bench, stack: object) -> Job:
    options: dict[str, object] = {"max_urls": max(bench.size // 20_000, 1)}
    files = _FILES.format(str(bench.folder / "alone"), min(bench.size, 20_000))
    return replace(_plain(bench, stack), options=options, alone=files)


def _rules(bench: Bench, stack: object) -> Job:
    forms = (("prefix", "/c{}/"), ("glob", "/c{}/*-*"), ("regex", "^/c{}/[a-z]+/"))
    rules = [{"name": f"c{n}", forms[n % 3][0]: forms[n % 3][1].format(n)} for n in range(200)]
    job = _file("rules.csv", lambda rows: rows.with_columns(loc=_in_folders(200)))(bench, stack)
    return replace(job, options={"sections": rules})


def _xlsx(bench: Bench, stack: object) -> Job:
    """A sheet's times have no zone. Given one, they are written as those of the plain case are."""
    job = _file("sheet.xlsx", write=write_xlsx)(bench, stack)
    return replace(job, options={"timezone": "+00:00"}, alone=_FASTEXCEL)


def _generator(row: str) -> Callable[[Bench, object], Job]:
    setup = _ROWS.format(row)
    return lambda bench, stack: replace(_plain(bench, stack), setup=setup, alone=_DRAIN)


def _postgresql(bench: Bench, stack: contextlib.ExitStack) -> Job:
    from tests.inputs.servers import postgresql

    server = stack.enter_context(postgresql())
    server.cursor.execute("CREATE UNLOGGED TABLE pages (loc text, lastmod timestamptz)")
    with (
        server.cursor.copy("COPY pages FROM STDIN (FORMAT csv, HEADER)") as copy,
        Path(str(_plain(bench, stack).source)).open("rb") as file,
    ):
        while block := file.read(1 << 20):
            copy.write(block)
    server.cursor.execute("VACUUM pages")
    url = server.url.replace("p@ss/w#rd", "p%40ss%2Fw%23rd").replace(" ", "%20")
    return Job(url, {"sql": QUERY}, alone=_COPY)


_plain = _file("plain.csv")
SHAPES = {
    "long-urls": Shape(_file("long.csv", _long), share=1 / 5),
    "30-alternates": Shape(_file("links.jsonl", _alternates, pl.LazyFrame.sink_ndjson), 1 / 25),
    "half-duplicates": Shape(_file("duplicates.csv", _duplicates)),
    "400-sections": Shape(
        _file(
            "sections.csv", lambda x: x.with_columns(section=pl.format("s{}", NUMBER.hash() % 400))
        )
    ),
    "20000-files": Shape(_small_files),
    "200-rules": Shape(_rules),
    "bad-rows": Shape(
        _file("bad.csv", _bad_rows, lambda x, to: x.sink_csv(to, quote_style="never"))
    ),
    "quoted": Shape(_file("quoted.csv", write=lambda x, to: x.sink_csv(to, quote_style="always"))),
    "generator": Shape(_generator('{"loc": loc, "lastmod": lastmod}')),
    "generator-times": Shape(_generator("loc, datetime.datetime.fromisoformat(lastmod)")),
    "parquet": Shape(
        _file(
            "typed.parquet",
            lambda rows: rows.with_columns(pl.col("lastmod").str.to_datetime(time_zone="UTC")),
            pl.LazyFrame.sink_parquet,
        )
    ),
    "xlsx": Shape(_xlsx, most=1_000_000),
    "postgresql": Shape(_postgresql),
}
OTHER_COMMANDS = {"init": Shape(_plain), "import": Shape(_plain, most=1_000_000)}
NAMES = (*SHAPES, *OTHER_COMMANDS)


def run(bench: Bench) -> None:
    names = bench.picked(NAMES)
    ranked = sorted((each for name in names for each in _ratios(bench, name)), reverse=True)
    print(f"\nTime for each byte of sitemap against plain CSV, {bench.size:,} URLs")
    for ratio, name in ranked:
        print(f"  {name:52} {ratio:6.2f}x")


def _ratios(bench: Bench, name: str) -> Iterator[tuple[float, str]]:
    """Time a shape in alternation with the plain case."""
    shape = SHAPES.get(name) or OTHER_COMMANDS[name]
    capped = replace(bench, size=min(bench.size, shape.most))
    scaled = replace(bench, size=max(int(capped.size * shape.share), 1))
    plain, out = bench.folder / "out-plain", bench.folder / "out"
    with contextlib.ExitStack() as stack:
        source = _plain(capped, stack).source
        reference = Command("plain", building(source, plain), lambda: bench.scratch(plain.name))
        if name in OTHER_COMMANDS:
            commands, out = _other_commands(capped, name, source), plain
        else:
            commands = list(_builds(bench, name, shape.job(scaled, stack), out))
        first, *others = capped.compare(f"build ({name})", reference, *commands)
    for_each_byte = first.seconds / unpacked_bytes(plain)
    note = f" ({scaled.size:,} URLs)" * (scaled.size != bench.size)
    for each in others:
        yield each.seconds / unpacked_bytes(out) / for_each_byte, each.name + note


def _builds(bench: Bench, name: str, job: Job, out: Path) -> Iterator[Command]:
    def clear() -> None:
        bench.scratch(out.name)

    if not job.setup:
        config = bench.scratch("shape.toml")
        config.write_text("".join(f"{k} = {_toml(x)}\n" for k, x in job.options.items()))
        line = building(job.source, out, "--config", config)
        yield Command(f"{name}, command", line, clear, exits=(0, 1))
    options = {"base_url": BASE_URL, "out": str(out), **job.options}
    call = f"import sitemapkit; sitemapkit.build(source, **{options!r})"
    yield Command(f"{name}, function", _python(job.source, job.setup, call), clear)
    if job.alone:
        alone = _python(job.source, job.setup, job.alone)
        yield Command(f"{name}, alone", alone, lambda: bench.scratch("alone"))


def _other_commands(bench: Bench, name: str, source: object) -> Sequence[Command]:
    function, keyword = ("init", "output") if name == "init" else ("import_", "store")
    if name == "import":
        status = pl.when(NUMBER.hash() % 3 > 0).then(pl.lit("indexed"))
        status = status.otherwise(pl.lit("Crawled - currently not indexed"))
        source = _file("statuses.csv", lambda x: x.select(url=LOC, status=status))(
            bench, None
        ).source
    made = bench.folder / f"made-by-{name}"
    call = f"import sitemapkit; sitemapkit.{function}(source, {keyword}={str(made)!r})"

    def clear() -> None:
        bench.scratch(made.name)

    return (
        Command(f"{name}, command", sitemapkit(name, source, f"--{keyword}", made), clear),
        Command(f"{name}, function", _python(source, call), clear),
    )


def _python(source: object, *lines: str) -> list[object]:
    return [sys.executable, "-c", "\n".join((f"source = {str(source)!r}", *lines))]


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(x)}" for key, x in value.items()) + "}"
    return f"[{', '.join(map(_toml, value))}]" if isinstance(value, list) else json.dumps(value)
