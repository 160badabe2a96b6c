"""The options and the summary that `build` and `split` share."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn

import click

from sitemapkit.build.result import BuildResult, SectionChanges
from sitemapkit.cli import notifying, options, show, sourcing
from sitemapkit.cli.config import Place
from sitemapkit.core import protocol

if TYPE_CHECKING:
    from sitemapkit.tables.columns import SourceColumns

_CHANGES = ("added", "removed", "changed", "moved")
_TITLES = {"urls": "URLs", "bytes": "Size"}
_FILES_NAMED = 12
_HOSTS_NAMED = 3

where = options.together(
    click.option("--base-url", required=True, metavar="URL", help="The public address of --out."),
    click.option(
        "--out",
        required=True,
        type=Place(),
        metavar="DIR",
        help="The folder to publish in: a path, or s3://, gs:// or az://BUCKET/FOLDER. "
        "In build, {host} gives each host its own.",
    ),
    click.option(
        "--site-url",
        metavar="URL",
        help="The address of the pages, if the sitemaps are on a CDN or in a folder of their own.",
    ),
)
how = options.together(
    click.option(
        "--index-name",
        metavar="NAME",
        help="Name the top index so, in place of another tool's if there is one.  "
        "[default: the name that it has, or sitemap.xml]",
    ),
    click.option(
        "--gzip/--no-gzip", default=True, show_default=True, help="Compress the files of URLs."
    ),
    click.option(
        "--max-urls",
        type=click.IntRange(1, protocol.MAX_URLS),
        default=protocol.MAX_URLS,
        metavar="N",
        help="Close a file at this many URLs.",
    ),
    click.option(
        "--max-bytes",
        type=click.IntRange(1, protocol.MAX_BYTES),
        default=protocol.MAX_BYTES,
        metavar="N",
        help="Close a file at this many uncompressed bytes.",
    ),
    click.option(
        "--search-console",
        is_flag=True,
        help="Allow URLs above the folder, as Google does for sitemaps submitted there.",
    ),
    click.option(
        "--cross-site",
        multiple=True,
        metavar="URL",
        help="Allow this site's URLs: its robots.txt names these sitemaps, or both are verified.",
    ),
    click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing."),
    click.option(
        "--allow-shrink",
        is_flag=True,
        help="Publish even if much of the site or of a section leaves.",
    ),
    click.option(
        "--overwrite", is_flag=True, help="Replace a sitemap.xml that sitemapkit did not write."
    ),
    click.option(
        "--wait",
        type=click.FloatRange(0),
        default=0,
        metavar="SECONDS",
        help="Wait this long for another run to leave --out.",
    ),
    click.option("--repack", is_flag=True, help="Move URLs so that fewer files are needed."),
    click.option(
        "--previous",
        type=Place(),
        metavar="TREE",
        help="Take the old state from this tree, such as the live site.",
    ),
    click.option(
        "--update-robots",
        type=Place(),
        metavar="FILE",
        help="Add or refresh our Sitemap lines in this robots.txt.",
    ),
    notifying.request,
    options.formats("text", "json"),
    options.fetching,
    options.configurable,
)


def report(result: BuildResult, style: str, columns: Sequence["SourceColumns"] = ()) -> NoReturn:
    """Print a result and exit with its code."""
    try:
        if style == "json":
            show.as_json(result)
        else:
            sourcing.show_columns(columns)
            _summary(result)
            if result.findings:
                show.data()
    except BrokenPipeError:
        show.findings(result.findings)
        raise
    except OSError as error:  # exit 2 would say that nothing has changed
        show.abandon_stdout()
        show.message(f"The run ended well, but its summary could not be printed: {error.strerror}.")
        sys.exit(1)
    show.findings(result.findings)
    sys.exit(0 if result.ok else 1)


def changes_table(
    sections: Sequence[SectionChanges], columns: Sequence[str] = ("urls", *_CHANGES)
) -> None:
    """Print a row for each section, and a total."""
    rows = [(each.name, [getattr(each, column) for column in columns]) for each in sections]
    if len(rows) > 1:
        rows.append(
            ("total", [sum(cells) for cells in zip(*(row for _, row in rows), strict=True)])
        )
    words = [show.size if column == "bytes" else int for column in columns]
    show.table(
        ["Section", *(_TITLES.get(column, column.title()) for column in columns)],
        ([name, *(word(n) for word, n in zip(words, row, strict=True))] for name, row in rows),
    )


def _case_twins(sections: Sequence[SectionChanges]) -> None:
    """Point out a likely typing mistake: two sections whose names differ only in letter case."""
    seen: dict[str, str] = {}
    for name in (each.name for each in sections if each.urls):
        if (first := seen.setdefault(name.casefold(), name)) != name:
            show.data(
                show.plain(f'"{first}" and "{name}" are two sections. For one, spell them alike.')
            )


def _summary(result: BuildResult) -> None:
    changes_table(
        result.sections, ("urls", "files", "bytes", *(_CHANGES if result.had_previous else ()))
    )
    _case_twins(result.sections)
    if result.hosts:
        show.data()
        show.table(["Host", "URLs"], [(each.name, each.urls) for each in result.hosts])
    show.data(
        f"\n{show.count(result.rows, 'row')}: {result.written:,} written, "
        f"{show.count(result.duplicates, 'duplicate')}, "
        f"{result.excluded:,} excluded, {result.rejected:,} rejected."
    )
    if result.dry_run:
        show.data("Dry run: nothing was changed, and sizes are uncompressed.")
    if not (result.files_written or result.files_removed):
        show.data("Every file is up to date.")
    for done, planned, names in (
        ("Wrote", "Would write", result.files_written),
        ("Removed", "Would remove", result.files_removed),
    ):
        if names:
            named = result.had_previous and len(names) <= _FILES_NAMED
            count = show.count(len(names), "file")
            listing = f": {', '.join(names)}" if named else "."
            show.data(f"{planned if result.dry_run else done} {count}{listing}")
    if result.files_obsolete:
        when = "would be listed" if result.dry_run else "are listed"
        show.data(f"\nThe other tool's files that {when} no more, and can be deleted:")
        for name in result.files_obsolete:
            show.data(f"  {name}")
    if result.indexnow:
        notifying.summary(result.indexnow)
    show.data("\nFor each host's robots.txt:" if result.hosts else "\nFor robots.txt:")
    for url in result.indexes:
        show.data(f"  Sitemap: {url}")
    if len(result.hosts) > _HOSTS_NAMED:
        show.data("To submit them all in Search Console, run `sitemapkit submit` on the same set.")
        return
    each = ", to get a filter for each section" if result.submit != result.indexes else ""
    show.data(f"Submit in Search Console{each}:")
    for url in result.submit:
        show.data(f"  {url}")
