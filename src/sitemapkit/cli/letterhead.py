"""The options that say whom an HTML report is for, and whom it is from."""

from typing import Any

import click

from sitemapkit.cli.config import Place
from sitemapkit.cli.options import together
from sitemapkit.coverage.report.messages import LANGUAGES

lang = click.option(
    "--lang",
    type=click.Choice(LANGUAGES, case_sensitive=False),
    default="en",
    show_default=True,
    help="Language of an HTML report or a workbook.",
)
options = together(
    lang,
    click.option("--agency", metavar="NAME", help="In HTML, who prepared the report."),
    click.option(
        "--logo",
        type=Place(),
        metavar="FILE",
        help="In HTML, the agency's logo: PNG, JPEG, GIF, WebP or SVG.",
    ),
    click.option("--comment", metavar="TEXT", help="In HTML, the agency's words to the reader."),
)


def take(given: dict[str, Any], style: str) -> dict[str, Any]:
    """Take these options out of a command's. A wrong logo stops an HTML run before its work."""
    taken = {name: given.pop(name) for name in ("lang", "agency", "logo", "comment")}
    if style == "html" and taken["logo"]:
        from sitemapkit.coverage.report.letterhead import embedded_logo

        embedded_logo(taken["logo"])
    return taken
