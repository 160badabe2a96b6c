"""Sign in to Google as a person."""

import webbrowser
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sitemapkit.core.addresses import Address
from sitemapkit.coverage.engines.google.account import login_path
from sitemapkit.coverage.engines.google.auth import sign_in


@dataclass(frozen=True)
class LoginResult:
    """`path` is the stored login, which only its owner can read."""

    path: Path
    can_submit: bool


def login(
    client: Address,
    *,
    submit: bool = False,
    port: int = 0,
    visit: Callable[[str], object] = webbrowser.open,
) -> LoginResult:
    """Sign in through a browser, given the JSON file of a desktop OAuth client.

    The login can only read, unless `submit` is set. `visit` is handed Google's consent page.
    """
    sign_in(Path(client), login_path(), submit, port, visit)
    return LoginResult(login_path(), submit)
