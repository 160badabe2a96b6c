"""Sign in to a search engine as a person."""

import webbrowser
from collections.abc import Callable

from sitemapkit.core.addresses import Address
from sitemapkit.coverage.clock import Clock
from sitemapkit.coverage.engines import engine_named
from sitemapkit.coverage.engines.logins import LoginRequest
from sitemapkit.coverage.engines.logins import LoginResult as LoginResult


def login(
    client: Address | None = None,
    *,
    engine: str = "google",
    token: str | None = None,
    submit: bool = False,
    port: int = 0,
    visit: Callable[[str], object] = webbrowser.open,
    ask: Callable[[str], str] | None = None,
    api: str | None = None,
    clock: Clock | None = None,
) -> LoginResult:
    """Sign in, and save the login where only you can read it. `visit` is handed the consent page.

    For Google, `client` is the JSON file of a desktop OAuth client, and the login can only read
    unless `submit` is set. For Yandex, the token is `token`, else `SITEMAPKIT_YANDEX_TOKEN`, else
    what `ask` returns for a prompt; `client` may be the app's ID. The token is tested first.
    """
    request = LoginRequest(client, token, submit, port, visit, ask, api, clock or Clock())
    return engine_named(engine).login(request)
