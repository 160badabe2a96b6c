"""The `sitemapkit` command."""

import importlib
import pkgutil
from typing import Any

import click

from sitemapkit.cli import commands, failures, process

# In the order of a user's work. A command that is not named here is listed last.
_ORDER = (
    *("demo", "init", "build", "split", "notify", "check", "explain", "urls", "diff"),
    *("login", "submit", "status", "inspect", "import", "coverage", "pages"),
    *("experiment", "note", "overview"),
)
_OTHER_NAMES = {"report": "coverage", "generate": "build", "validate": "check"}


class Commands(click.Group):
    """Finds its commands in `cli.commands`, and turns failures into messages and exit codes."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(dict.fromkeys([*_ORDER, *_modules()]))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in (modules := _modules()):
            return None
        command: click.Command = importlib.import_module(modules[cmd_name]).command
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand as error:  # click suggests only what is loaded
            if meant := _OTHER_NAMES.get(args[0]):
                ctx.fail(f"No such command {args[0]!r}. Did you mean {meant!r}?")
            raise click.NoSuchCommand(args[0], possibilities=_modules(), ctx=ctx) from error

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        found = {name: self.get_command(ctx, name) for name in self.list_commands(ctx)}
        with formatter.section("Commands"):  # click would cut each summary short
            formatter.write_dl([(n, c.get_short_help_str(200)) for n, c in found.items() if c])

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with process.owned():
            return super().__call__(*args, **kwargs)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        failures.note_arguments(ctx, args)
        with failures.reported(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with failures.reported(ctx):
            return super().invoke(ctx)


def _modules() -> dict[str, str]:
    found = pkgutil.iter_modules(commands.__path__)
    return {each.name.rstrip("_"): f"{commands.__name__}.{each.name}" for each in found}


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="sitemapkit")
def main() -> None:
    """Build, split, read and check sitemaps of any size.

    To start: `sitemapkit init FILE` for a list of URLs, `sitemapkit check URL` for a live site, or
    `sitemapkit demo`.

    Exit 0: done, nothing wrong. 1: done, but something was rejected, unread or found in error.
    2: could not do the job, and nothing published has changed. 3: publishing stopped midway; the
    tree is valid, and partly new.
    """
