"""The options for reading sources, which `build` and `init` share."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from sitemapkit.cli import show
from sitemapkit.cli.config import Place
from sitemapkit.cli.options import together

if TYPE_CHECKING:
    from sitemapkit.tables.columns import SourceColumns

_UNUSED_NAMED = 8
_PLAIN = ({"loc": "loc"}, {"loc": "column 1"})


def _mapping(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write it as FIELD=NAME, such as loc=Address")
    return {field: name for field, _, name in (pair.partition("=") for pair in pairs)}


options = together(
    click.option("--sql", multiple=True, metavar="QUERY", help="Read the rows of this query."),
    click.option(
        "--database",
        type=Place(),
        metavar="URL",
        help="PostgreSQL, MySQL or SQLite.  [default: $SITEMAPKIT_DATABASE_URL, $DATABASE_URL]",
    ),
    click.option(
        "--column",
        "columns",
        multiple=True,
        callback=_mapping,
        metavar="FIELD=NAME",
        help="Take a field from the column of this name or number; FIELD= leaves it out.",
    ),
    click.option(
        "--sheet", "sheets", multiple=True, metavar="NAME", help="Read this sheet, or * for all."
    ),
    click.option(
        "--encoding",
        metavar="NAME",
        help="The encoding of text that is not UTF-8, such as windows-1251.",
    ),
    click.option(
        "--date-format",
        metavar="FORMAT",
        help="The order of day and month, where the dates do not show it: DD/MM/YYYY.",
    ),
)


def show_columns(sources: Iterable["SourceColumns"]) -> None:
    """Say what was taken from each source that is more than a list of URLs."""
    tables = [each for each in sources if each.kind or each.unused or each.used not in _PLAIN]
    for each in tables:
        used = ", ".join(
            field if field == name else f"{field} from {name}" for field, name in each.used.items()
        )
        shown = each.unused if each.kind else each.unused[:_UNUSED_NAMED]
        more = f" and {len(each.unused) - len(shown)} more" if len(each.unused) > len(shown) else ""
        unused = f" Not used: {', '.join(shown)}{more}." if shown else ""
        what = (
            f"Read {each.source} as {each.kind}" if each.kind else f"Columns used in {each.source}"
        )
        show.data(show.plain(f"{what}: {used}.{unused}"))
        if _lacks_group(each):
            show.data(
                "  For hreflang, name the column that translations share: --column group=NAME."
            )
    if tables:
        show.data()


def _lacks_group(source: "SourceColumns") -> bool:
    """Tell whether a table gives languages, and has a spare column but nothing that links them."""
    is_linked = any(field.startswith(("group", "alternates", "hreflang")) for field in source.used)
    return "language" in source.used and bool(source.unused) and not (is_linked or source.kind)
