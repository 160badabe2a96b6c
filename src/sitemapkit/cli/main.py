"""The `sitemapkit` command."""

import importlib
import os
import pkgutil
from typing import Any

import click

from sitemapkit.cli import commands, show
from sitemapkit.core.errors import SitemapkitError

COULD_NOT_WORK = 2
INTERRUPTED = 130
PIPE_CLOSED = 141


class Commands(click.Group):
    """Finds its commands in `cli.commands`, and turns failures into messages and exit codes."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(found.name.rstrip("_") for found in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for found in pkgutil.iter_modules(commands.__path__):
            if found.name.rstrip("_") == cmd_name:
                module = importlib.import_module(f"{commands.__name__}.{found.name}")
                command: click.Command = module.command
                return command
        return None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            show.abandon_stdout()
            ctx.exit(PIPE_CLOSED)
        except (SitemapkitError, OSError) as error:
            show.findings(getattr(error, "findings", ()))
            show.message(f"Error: {error}")
            ctx.exit(COULD_NOT_WORK)
        except KeyboardInterrupt:
            show.message("Interrupted.")
            ctx.exit(INTERRUPTED)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="sitemapkit")
def main() -> None:
    """Build, split, read and check sitemaps of any size.

    Exit 0: done, nothing wrong. 1: done, but something was rejected, unread or found in error.
    2: could not do the job, and nothing published has changed.
    """
    # Polars' allocator reads this at import. With one arena that keeps large buffers, each batch
    # reuses the memory of the last. A library must not decide that for its host, so it is here.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "narenas:1,oversize_threshold:0")
