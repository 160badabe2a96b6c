"""Everything that reaches the terminal. Data goes to stdout, the rest to stderr."""

import contextlib
import dataclasses
import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

import click

from sitemapkit.check.results import counted
from sitemapkit.core.findings import Example, Finding
from sitemapkit.core.progress import Progress, silent
from sitemapkit.output.terminal import plain as plain

count = counted
LONGEST_VALUE = 160


def data(text: str = "") -> None:
    """Print a part of the result."""
    click.echo("\n".join(map(plain, text.split("\n"))))


def message(text: str) -> None:
    """Print a remark about the run. That nobody reads it does not change how the run ends."""
    try:
        click.echo("\n".join(map(plain, text.split("\n"))), err=True)
    except OSError:
        _abandon(sys.stderr)


def as_json(value: object) -> None:
    """Print a result as one JSON object."""

    def convert(item: object) -> object:
        if dataclasses.is_dataclass(item):
            return {f.name: getattr(item, f.name) for f in dataclasses.fields(item) if f.repr}
        return str(item)

    click.echo(json.dumps(value, default=convert, indent=2))


def table(
    header: Sequence[str], rows: Iterable[Sequence[object]], left: Sequence[int] = (0,)
) -> None:
    """Print aligned columns; those numbered in `left` are text. Nothing is ever cut short."""
    from rich.cells import cell_len

    lines = [
        [f"{cell:,}" if isinstance(cell, int) else plain(str(cell)) for cell in row]
        for row in (header, *rows)
    ]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = [c + gaps[n] if n in left else gaps[n] + c for n, c in enumerate(line)]
        click.echo("  ".join(cells).rstrip())


def findings(found: Iterable[Finding]) -> None:
    """Print each finding with its examples and its remedy."""
    for finding in found:
        message(heading(finding))
        for example in finding.examples:
            typed = dataclasses.replace(example, value=with_letters(example.value))
            message(plain(f"  {located(typed)}"))
        if more := finding.count - len(finding.examples):
            message(f"  and {more:,} more")
        message(f"  {finding.advice}")


def heading(finding: Finding) -> str:
    """Word a finding in one line."""
    return f"{finding.severity}: {finding.message} ({finding.count:,}) [{finding.rule}]"


def located(example: Example) -> str:
    """Word an example's place and value."""
    place = example.file if example.line is None else f"{example.file}:{example.line}"
    return f"{place}: {brief(example.value)}" if example.value else place


def brief(value: str) -> str:
    """Cut a long value short."""
    if len(value) > LONGEST_VALUE:  # an escaped letter takes six characters or more
        value = with_letters(value)
    return value[:LONGEST_VALUE] + "…" * (len(value) > LONGEST_VALUE)


def with_letters(value: str) -> str:
    """Show an encoded URL as people type it, unless that would hide a character."""
    if not (value.isascii() and value.startswith("http") and "%" in value):
        return value

    import polars as pl

    from sitemapkit.core.urltext import readable

    decoded: str = readable(pl.Series([value])).item().replace(" ", "%20")
    return decoded if " " not in value and decoded.isprintable() else value


def abandon_stdout() -> None:
    """After a failed write, keep Python from failing again when it flushes at exit."""
    _abandon(sys.stdout)


def _abandon(stream: TextIO) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def size(amount: float) -> str:
    """Word a number of bytes."""
    for unit in ("B", "kB", "MB"):
        if amount < 1000:
            return f"{amount:.0f} B" if unit == "B" else f"{amount:.1f} {unit}"
        amount /= 1000
    return f"{amount:,.1f} GB"


@contextlib.contextmanager
def progress(wanted: bool = True) -> Iterator[Progress]:
    """Show a live count on a terminal, and nothing in a pipe."""
    if not (wanted and sys.stderr.isatty()):
        yield silent
        return

    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner

    spinner = Spinner("dots", "starting")
    with Live(spinner, console=Console(stderr=True), transient=True, redirect_stdout=False):
        yield lambda what, done: spinner.update(text=f"{done:,} {what}")
