"""Turns every failure into a message, an error object for `--format json`, and an exit code."""

import contextlib
import errno
import os
import sys
import traceback
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NoReturn

import click

from sitemapkit.cli import config, show
from sitemapkit.core import drafts
from sitemapkit.core.errors import PartialPublishError, SitemapkitError

COULD_NOT_WORK = 2
PARTLY_PUBLISHED = 3
INTERRUPTED = 130
PIPE_CLOSED = 141
_ARGUMENTS = "sitemapkit.arguments"
# What Python, the loader and Rust say when the system gives them no more memory or threads.
_EXHAUSTED = ("start new thread", "spawn thread", "spawn worker", "failed to map", "allocate")


def note_arguments(ctx: click.Context, args: Sequence[str]) -> None:
    """Keep the command line, since a failure can come before `--format` is parsed."""
    ctx.meta[_ARGUMENTS] = list(args)
    drafts.published.clear()


@contextlib.contextmanager
def reported(ctx: click.Context) -> Iterator[None]:
    """Let no failure end in a traceback, or in the exit code 1 of a finished job."""
    try:
        yield
    except (click.exceptions.Exit, click.exceptions.NoArgsIsHelpError, SystemExit):
        raise
    except BrokenPipeError:
        show.abandon_stdout()
        sys.exit(PIPE_CLOSED)
    except (KeyboardInterrupt, click.Abort):
        show.message("Interrupted.")
        _exit(ctx, INTERRUPTED, "interrupted", "Interrupted.")
    except click.ClickException as error:
        if isinstance(error, click.MissingParameter):
            error = click.MissingParameter(config.absence(error.ctx), error.ctx, error.param)
        error.show()
        _exit(ctx, COULD_NOT_WORK, "config", error.format_message())
    except BaseException as error:  # a Rust panic is no Exception
        _fail(ctx, error)


def _fail(ctx: click.Context, error: BaseException) -> NoReturn:
    if os.environ.get("SITEMAPKIT_DEBUG"):
        traceback.print_exception(error)
    kind, message = _described(error)
    is_partial = isinstance(error, PartialPublishError)
    if drafts.published.is_set() and not is_partial:
        is_partial = True
        message += " Some sitemaps were already replaced, and the tree is valid. Run again."
    findings = getattr(error, "findings", ())
    show.findings(findings)
    show.message(f"Error: {message}")
    code = PARTLY_PUBLISHED if is_partial else COULD_NOT_WORK
    _exit(ctx, code, kind, message, counts=getattr(error, "counts", {}), findings=findings)


def _described(error: BaseException) -> tuple[str, str]:
    if isinstance(error, SitemapkitError):
        return error.kind, str(error)
    if _is_exhaustion(error):
        return "memory", (
            "The system gave no more memory or threads. Raise its limit (ulimit -v or -u, or the "
            "container's), or set POLARS_MAX_THREADS=1."
        )
    if isinstance(error, OSError):
        return "system", str(error)
    # Its own text is not shown: it may quote a secret.
    return "internal", (
        f"sitemapkit itself failed ({type(error).__name__}). Set SITEMAPKIT_DEBUG=1 to see where, "
        "and report it."
    )


def _is_exhaustion(error: BaseException) -> bool:
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return True
    return any(words in str(error) for words in _EXHAUSTED)


def _exit(ctx: click.Context, code: int, kind: str, message: str, **more: object) -> NoReturn:
    try:
        if _wants_json(ctx):
            show.as_json({"error": {"kind": kind, "message": message, **more}})
        sys.stdout.flush()
    except OSError:
        show.abandon_stdout()
    sys.exit(code)


def _wants_json(ctx: click.Context) -> bool:
    words = [word for given in ctx.meta.get(_ARGUMENTS, ()) for word in given.split("=", 1)]
    formats = [value for name, value in pairwise(words) if name == "--format"]
    return str(formats[-1] if formats else ctx.meta.get(config.FORMAT)).lower() == "json"
