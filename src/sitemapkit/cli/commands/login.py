"""`sitemapkit login`."""

import sys
import webbrowser
from typing import Any

import click

import sitemapkit
from sitemapkit.cli import indexing, options, show


@click.command("login")
@click.argument("client", type=click.Path(), required=False)
@indexing.engine
@click.option("--submit", is_flag=True, help="Google: also allow submitting sitemaps.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    help="Google: wait for the browser on this port, as a tunnel needs.  [default: any free one]",
)
@options.configurable
def command(**given: Any) -> None:
    """Sign in to Google Search Console or Yandex Webmaster.

    For Google, CLIENT is the JSON file of a desktop OAuth client from Google Cloud. A service
    account needs no login: pass its key as --credentials.

    For Yandex, the token is taken from SITEMAPKIT_YANDEX_TOKEN, or else asked for. With your app's
    ID as CLIENT, the page that gives a token is opened first.
    """
    result = sitemapkit.login(**given, visit=_visit, ask=_ask)
    show.message(f"Logged in. The login is in {result.path}; delete that file to log out.")
    if result.renew_by:
        show.message(f"It expires by {result.renew_by}. Log in again with a new token before then.")


def _visit(url: str) -> None:
    show.message(f"Allow access in your browser. If none opens, go to:\n{url}")
    webbrowser.open(url)


def _ask(prompt: str) -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline()
    return str(click.prompt(prompt, hide_input=True, err=True))
