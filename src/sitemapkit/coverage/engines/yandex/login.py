"""`login` for Yandex: test a token that the user made in a browser, and save it."""

import datetime
import os
import re

from sitemapkit.core.errors import ConfigError
from sitemapkit.coverage.clock import day_of
from sitemapkit.coverage.engines.logins import LoginRequest, LoginResult, save_login
from sitemapkit.coverage.engines.yandex import tokens
from sitemapkit.coverage.engines.yandex.api import Api
from sitemapkit.coverage.engines.yandex.hosts import list_hosts

_LIFETIME = datetime.timedelta(183)


def login(request: LoginRequest) -> LoginResult:
    """Take the token that is given, else the variable's, else ask for one."""
    app = os.fspath(request.client or "")
    if app and not re.fullmatch("[0-9a-fA-F]{32}", app):  # never echo it: it may be the token
        raise ConfigError(
            "For Yandex, CLIENT is your app's ID, of 32 digits and letters. The token is asked "
            f"for, or read from {tokens.VARIABLE}."
        )
    given = request.token or os.environ.get(tokens.VARIABLE, "").strip()
    if not given and request.ask:
        if app:
            request.visit(tokens.CONSENT_PAGE + app)
        given = request.ask("Yandex token" if app else f"{tokens.HOW_TO_GET_ONE}\nYandex token")
    token = tokens.checked(given)
    with Api(token, request.api) as api:
        list_hosts(api)
    save_login(tokens.login_path(), {"token": token})
    return LoginResult(tokens.login_path(), True, day_of(request.clock.now()) + _LIFETIME)
