"""Write a first sitemapkit.toml for a source."""

import json
import os
import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from sitemapkit.api.build import Built, build
from sitemapkit.build.hosts.proposal import count_origins, patterns_for, sites_among
from sitemapkit.build.hosts.screens import HostScreens
from sitemapkit.build.intake.chunks import Screens
from sitemapkit.build.intake.options import BuildOptions
from sitemapkit.build.sources.any import Files
from sitemapkit.build.sources.inventory import Inventory
from sitemapkit.core.addresses import Address, origin_of
from sitemapkit.core.errors import ConfigError, PublishError
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.findings import Finding
from sitemapkit.core.host_sets import PLACEHOLDER, is_set
from sitemapkit.core.parallel import ordered_map
from sitemapkit.core.progress import Progress, silent
from sitemapkit.output.files import refuse_overwriting, replacing
from sitemapkit.rules.scope import Scope
from sitemapkit.rules.screen import Screen
from sitemapkit.sections.labels import REST
from sitemapkit.sections.proposals import Proposal, propose
from sitemapkit.tables.chunk import Chunk, Reading
from sitemapkit.tables.columns import Columns, SourceColumns
from sitemapkit.tables.crawls import with_verdicts
from sitemapkit.tables.databases import VARIABLES, is_database_url
from sitemapkit.tables.streams import STDIN

_NEEDED = ("line", "loc", "ragged", "section", "verdict")
_LOGIN = re.compile(r"(?<=://)[^/]*@")
_HINTS = """
# Leave URLs out by prefix, glob or regex:
# [[exclude]]
# prefix = ["/cart/", "/search/"]
"""


@dataclass(frozen=True)
class InitResult:
    """`sections` has the URLs that `build` will give each; `left_over` those that share one."""

    path: str
    base_url: str
    sections: Mapping[str, int]
    left_over: int
    columns: tuple[SourceColumns, ...]
    findings: tuple[Finding, ...]
    hosts: tuple[str, ...] = ()
    """The `host` patterns, if a tree for each host is proposed."""


def init(
    sources: Address | Sequence[Address] = (),
    *,
    base_url: str | None = None,
    out: Address = "public",
    output: Address = "sitemapkit.toml",
    force: bool = False,
    sql: str | Sequence[str] = (),
    database: Address | None = None,
    columns: Mapping[str, str | int | None] | None = None,
    encoding: str | None = None,
    sheets: str | Sequence[str] = (),
    date_format: str | None = None,
    fetching: Fetching | None = None,
    progress: Progress = silent,
) -> InitResult:
    """Propose sections for the sources, count them in a dry run, and write the config `output`.

    By default `base_url` is the site that most URLs are on; for several sites, it has `{host}`.
    No password is ever written.
    """
    path = Path(output)
    places = Files(_listed(sources))
    for place in (*places, database):
        refuse_overwriting(place, output)
    if path.exists() and not force:
        raise PublishError(f"{path} exists already. Pass --force to replace it.")
    inventory = Inventory(places or None, sql, database)
    if inventory.is_empty or any(p == STDIN or Path(p).is_fifo() for p in places):
        raise ConfigError("Give a source that can be read again: sitemapkit init urls.csv")

    def chunks(base: str) -> Iterator[Chunk]:
        reading = Reading(
            columns=Columns(columns),
            encoding=encoding,
            sheets=_listed(sheets),
            base_url=base,
            fetching=fetching,
        )
        return inventory.chunks(reading)

    sites = [] if base_url and not is_set(base_url) else _sites(chunks(Reading.base_url))
    hosts = patterns_for(sites) if len(sites) > 1 or is_set(base_url) or is_set(out) else []
    screens: Screens
    if hosts:
        base = base_url or f"{sites[0].partition('//')[0]}//{PLACEHOLDER}/"
        out = out if is_set(out) else f"{os.fspath(out).rstrip('/')}/{PLACEHOLDER}"
        options = BuildOptions(base_url=base, out=out, host=hosts)
        screens, pages = HostScreens(options), options.sample_scope.section_base
    else:
        screen = Screen(Scope.of(base_url or sites[0]))
        screens, base, pages = (lambda _: screen), screen.scope.base, screen.scope.base

    def without_section(chunk: Chunk) -> pl.Series:
        rows = with_verdicts(chunk.load())
        rows = rows.select(pl.selectors.by_name(*_NEEDED, require_all=False))
        kept = screens(rows["loc"])(rows, chunk.source).entries
        if "section" in kept.columns:
            kept = kept.filter(pl.col("section").is_null())
        # Rules pick by path, so those for many hosts are found as if there were one.
        origin = origin_of(pages)
        return kept["loc"].str.replace("^[^/]*//[^/]*", origin) if hosts else kept["loc"]

    proposal = propose(ordered_map(without_section, chunks(pages)), pages)
    if hosts:
        proposal = replace(
            proposal, examples=["/" + url.split("/", 3)[3] for url in proposal.examples]
        )
    with tempfile.TemporaryDirectory(prefix="sitemapkit-") as nowhere:
        built = build(
            places or None,
            base_url=base,
            out=Path(nowhere, PLACEHOLDER) if hosts else nowhere,
            host=hosts,
            dry_run=True,
            sql=sql,
            database=database,
            columns=columns,
            encoding=encoding,
            sheets=sheets,
            date_format=date_format,
            sections=proposal.rules,
            fetching=fetching,
            progress=progress,
        )
    servers = [
        x
        for x in (*places, os.fspath(database or ""))
        if is_database_url(x) and not x.startswith("sqlite")
    ]
    settings = {
        "sources": [_from(path, place) for place in places if place not in servers],
        "sql": _listed(sql),
        "database": _from(path, database) if database and not servers else None,
        "column": [f"{field}={name or ''}" for field, name in (columns or {}).items()],
        "sheet": _listed(sheets),
        "encoding": encoding,
        "date-format": date_format,
    }
    lines = ["# Run `sitemapkit build` in this folder. Each of its options can be a key here.", ""]
    lines += [f"{key} = {_toml(value)}" for key, value in settings.items() if value]
    if servers:
        lines.append(f"# Put the database's URL, with its password, in {VARIABLES[0]}.")
    lines += ["", "# The folder to publish in, and its public address."]
    lines += [f"out = {_toml(_from(path, out))}", f"base-url = {_toml(base)}", ""]
    if hosts:
        lines += ["# Each of these hosts gets a tree of its own. Rows on others are rejected."]
        lines += [f"host = {_toml(hosts)}", ""]
    counts = {each.name: each.urls for each in built.sections}
    with replacing(path) as file:
        file.write("\n".join([*lines, *_sections(proposal, counts, built), _HINTS]).encode())
    left_over = counts.pop(REST, 0)
    return InitResult(
        str(path), base, counts, left_over, built.columns, built.findings, tuple(hosts)
    )


def _sites(chunks: Iterator[Chunk]) -> list[str]:
    origins: Counter[str] = Counter()
    for counts in ordered_map(lambda chunk: count_origins(chunk.load()["loc"]), chunks):
        origins.update(counts)
    if not origins:
        raise ConfigError("No URL names the site. Pass --base-url, such as https://example.com/.")
    return sites_among(origins)


def _sections(proposal: Proposal, counts: Mapping[str, int], built: Built) -> Iterator[str]:
    yield (
        f"# {_count(built.rows, 'row')}: {_count(built.written)}, "
        f"{_count(built.duplicates, 'duplicate')}, {built.excluded:,} excluded, "
        f"{built.rejected:,} rejected."
    )
    rules = [rule for rule in proposal.rules if rule.name in counts]
    if rules:
        yield "# A URL goes to the first section that it fits. Rename, merge or split them freely."
    for rule in rules:
        yield from (
            "",
            f"[[sections]]  # {_count(counts[rule.name])}",
            f"name = {_toml(rule.name)}",
        )
        yield f"prefix = {_toml(rule.prefix)}"
    if others := [name for name in counts if name not in {REST, *(rule.name for rule in rules)}]:
        yield "\n# These sections come from the source or from its folders, and need no rule:"
        yield from (f"#   {_toml(name)}: {_count(counts[name])}" for name in others)
    yield f'\n# Left over: {_count(counts.get(REST, 0))}, in the section "{REST}".'
    yield from (f"#   {_toml(url)}" for url in proposal.examples if REST in counts)


def _count(count: int, noun: str = "URL") -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _listed(given: Address | Sequence[Address]) -> list[str]:
    each = [given] if isinstance(given, str | os.PathLike) else given
    return [os.fspath(place) for place in each]


def _from(config: Path, place: Address) -> str:
    """Spell a place as the config reads it: a relative path starts at the config's folder."""
    place = os.fspath(place)
    if "://" in place:
        return _LOGIN.sub("", place)
    if Path(place).is_absolute():
        return place
    try:
        return Path(os.path.relpath(place, config.parent)).as_posix()
    except ValueError:  # on another drive
        return str(Path(place).resolve())


def _toml(value: object) -> str:
    # JSON's strings and arrays are TOML's too, but for this one control character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
