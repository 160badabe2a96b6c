"""`manage.py build_sitemaps`: `sitemapkit build`, with the project's sitemaps as its source."""

import contextlib
import io
from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

import click
from django.core.management.base import BaseCommand, CommandError

from sitemapkit.cli.commands.build import command as build
from sitemapkit.cli.main import main
from sitemapkit.tables.django import PROJECT

# These give rows of their own, or say how to read a file.
_OTHER_SOURCES = ("--update", "--sql", "--database", "--column", "--encoding", "--sheet")


class Command(BaseCommand):  # type: ignore[misc]  # Django ships no types
    help = "Write the project's sitemaps as static files, by section, under indexes."

    def add_arguments(self, parser: ArgumentParser) -> None:
        for flag, option in _options():
            meaning = (option.help or "").replace("%", "%%")
            if option.is_flag:
                parser.add_argument(flag, action="store_true", help=meaning)
            else:
                action = "append" if option.multiple else "store"
                parser.add_argument(flag, action=action, metavar=option.metavar, help=meaning)

    def handle(self, *_: Any, **given: Any) -> None:
        arguments = ["build", PROJECT]
        for flag, option in _options():
            value = given[flag.removeprefix("--").replace("-", "_")]
            if option.is_flag:
                arguments += [flag] if value else []
            elif value is not None:
                values = value if isinstance(value, list | tuple) else [value]
                arguments += [f"{flag}={each}" for each in values]
        try:
            with contextlib.redirect_stdout(io.StringIO()) as summary:
                main.main(arguments, prog_name="sitemapkit")
        except SystemExit as ending:
            self.stdout.write(summary.getvalue(), ending="")
            if ending.code:
                raise CommandError(
                    f"The build ended with exit code {ending.code}.", returncode=ending.code
                ) from None


def _options() -> Iterator[tuple[str, click.Option]]:
    for option in build.params:
        if isinstance(option, click.Option) and option.opts[0] not in _OTHER_SOURCES:
            yield from ((flag, option) for flag in (option.opts[0], *option.secondary_opts))
