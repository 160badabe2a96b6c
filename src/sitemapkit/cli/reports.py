"""What the commands that write a report share: `check` and `coverage`."""

import contextlib
import io
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO

import click

from sitemapkit.cli import options
from sitemapkit.cli.config import Place
from sitemapkit.core.errors import ConfigError

_SYNONYMS = {"htm": "html"}
_NOT_TEXT = ("doc", "docx", "ods", "odt", "parquet", "pdf", "png", "xls", "xlsx")

waivers = options.together(
    click.option(
        "--search-console",
        is_flag=True,
        help="The sitemaps are submitted there, so they may list URLs above their folder.",
    ),
    click.option(
        "--cross-site",
        multiple=True,
        metavar="URL",
        help="This site is verified along with the tree's own, so they may list each other's URLs.",
    ),
)


def output(
    formats: Sequence[str], meaning: str = "Form of the output."
) -> Callable[[options.Function], options.Function]:
    """`--output`, and `--format` passed as `style`."""
    return options.together(
        click.option(
            "--format",
            "style",
            type=click.Choice(formats, case_sensitive=False),
            help=f"{meaning}  [default: by the output's suffix, else text]",
        ),
        click.option(
            "--output",
            "-o",
            type=Place(),
            default="-",
            metavar="FILE",
            help="Write here, not to standard output.",
        ),
    )


def style_of(output: str, formats: Sequence[str]) -> str:
    """Return the format that a file's name asks for."""
    suffix = Path(output).suffix.lower()[1:]
    if suffix in _NOT_TEXT and suffix not in formats:
        raise ConfigError(
            f"Cannot write .{suffix}. End the name in .csv for a spreadsheet, or in .html for a "
            "page, which a browser prints as PDF."
        )
    suffix = _SYNONYMS.get(suffix, suffix)
    return suffix if suffix in formats else "text"


@contextlib.contextmanager
def opened(output: str) -> Iterator[IO[bytes]]:
    """Open `--output`, and send there what is printed as data too."""
    from sitemapkit.output.files import replacing

    with contextlib.nullcontext(sys.stdout.buffer) if output == "-" else replacing(output) as file:
        with contextlib.redirect_stdout(io.StringIO()) as shown:
            yield file
        file.write(shown.getvalue().encode())
        file.flush()
