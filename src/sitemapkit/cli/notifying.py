"""The IndexNow options and summary that `build`, `split` and `notify` share."""

from typing import Any

import click
from click.core import ParameterSource

from sitemapkit.build.indexnow.settings import (
    DEFAULT_ENDPOINT,
    DEFAULT_LIMIT,
    IndexNow,
    NotifyResult,
)
from sitemapkit.cli import options, show

settings = options.together(
    click.option(
        "--indexnow-key",
        envvar="SITEMAPKIT_INDEXNOW_KEY",
        show_envvar=True,
        metavar="KEY",
        help="Your IndexNow key. Its file is written in --out.",
    ),
    click.option(
        "--indexnow-endpoint",
        default=DEFAULT_ENDPOINT,
        show_default=True,
        metavar="ENGINE",
        help="Who gets the notices: bing, yandex, a host or a full address.",
    ),
    click.option(
        "--indexnow-limit",
        type=click.IntRange(0),
        default=DEFAULT_LIMIT,
        show_default=True,
        metavar="N",
        help="Send at most this many URLs. The rest wait for the next run.",
    ),
)
request = options.together(
    click.option(
        "--indexnow/--no-indexnow",
        help="After publishing, send the added, changed and removed URLs to IndexNow.",
    ),
    settings,
)


def take(given: dict[str, Any]) -> IndexNow:
    """Move the settings out of a command's options."""
    key, endpoint, limit = (given.pop(f"indexnow_{name}") for name in ("key", "endpoint", "limit"))
    return IndexNow((key or "").strip(), endpoint, limit)


def take_request(given: dict[str, Any]) -> IndexNow | None:
    """Move the request out of a command's options. A key alone does not turn IndexNow on."""
    if given.pop("indexnow"):
        return take(given)
    source = click.get_current_context().get_parameter_source
    for name in [name for name in given if name.startswith("indexnow_")]:
        del given[name]
        is_typed = source(name) is ParameterSource.COMMANDLINE
        if is_typed and source("indexnow") is ParameterSource.DEFAULT:
            raise click.UsageError(f"--{name.replace('_', '-')} does nothing without --indexnow.")
    return None


def summary(result: NotifyResult) -> None:
    """Print what was sent, and what waits."""
    sent = f"{show.count(result.sent, 'URL')} sent in {show.count(result.calls, 'call')}"
    if result.key_pending:
        sent += ", but the engine has not checked the key yet"
    left = f"; {result.waiting:,} left for `sitemapkit notify` or the next run"
    show.data(
        f"IndexNow: {sent if result.sent else 'nothing sent'}{left if result.waiting else ''}."
    )
