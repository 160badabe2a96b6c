"""`login` for Google: consent in a browser."""

from pathlib import Path

from sitemapkit.core.errors import ConfigError
from sitemapkit.coverage.engines.google.account import login_path
from sitemapkit.coverage.engines.google.auth import sign_in
from sitemapkit.coverage.engines.logins import LoginRequest, LoginResult


def login(request: LoginRequest) -> LoginResult:
    """Sign in, given the JSON file of a desktop OAuth client."""
    if request.client is None:
        raise ConfigError(
            "Give the JSON file of an OAuth client. In Google Cloud, enable the Search Console "
            "API, then open APIs & Services > Credentials > Create credentials > OAuth client ID > "
            "Desktop app."
        )
    sign_in(Path(request.client), login_path(), request.submit, request.port, request.visit)
    return LoginResult(login_path(), request.submit)
