"""`sitemapkit login`."""

import webbrowser

import click

import sitemapkit
from sitemapkit.cli import options, show

_NO_CLIENT = (
    "Give the JSON file of an OAuth client. In Google Cloud, enable the Search Console API, then "
    "open APIs & Services > Credentials > Create credentials > OAuth client ID > Desktop app."
)


@click.command("login")
@click.argument("client", type=click.Path(), required=False)
@click.option("--submit", is_flag=True, help="Also allow submitting sitemaps, not only reading.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    help="Wait for the browser on this port, as a tunnel needs.  [default: any free one]",
)
@options.configurable
def command(client: str | None, submit: bool, port: int) -> None:
    """Sign in to Google Search Console in a browser.

    CLIENT is the JSON file of a desktop OAuth client from Google Cloud. A service account needs
    no login: pass its key as --credentials.
    """

    def visit(url: str) -> None:
        show.message(f"Allow access in your browser. If none opens, go to:\n{url}")
        webbrowser.open(url)

    if client is None:
        raise click.UsageError(_NO_CLIENT)
    result = sitemapkit.login(client, submit=submit, port=port, visit=visit)
    show.message(f"Logged in. The login is in {result.path}; delete that file to log out.")
