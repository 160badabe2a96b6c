"""Credentials. They come from three places, and never from a search of the machine or a cloud."""

import json
import os
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import httpx2
from google.auth.exceptions import GoogleAuthError, TransportError
from google.oauth2 import credentials as user_account
from google.oauth2 import service_account

from sitemapkit.core.addresses import Address
from sitemapkit.coverage.engines.errors import AccessError, CallError, NoCredentialsError
from sitemapkit.coverage.engines.logins import save_login

READ_SCOPE = "https://www.googleapis.com/auth/webmasters.readonly"
WRITE_SCOPE = "https://www.googleapis.com/auth/webmasters"
TOKEN_URI = "https://oauth2.googleapis.com/token"
LOGIN_SECONDS = 600
_VARIABLE = "GOOGLE_APPLICATION_CREDENTIALS"
_NEW_KEY = "In Google Cloud, open IAM & Admin > Service Accounts > Keys, and add a JSON key."
_NEW_CLIENT = (
    "In Google Cloud, open APIs & Services > Credentials > Create credentials > OAuth client ID > "
    "Desktop app, and download its JSON."
)


class Account:
    """A service account or a user, with a token that threads share."""

    def __init__(self, given: Address | None, login: Path, write: bool) -> None:
        named = given or os.environ.get(_VARIABLE)
        if not named and not login.exists():
            raise NoCredentialsError(
                "No Google credentials. Pass --credentials with a service account's key, set "
                f"{_VARIABLE}, or run `sitemapkit login`. `sitemapkit import` needs none."
            )
        self._path = Path(named or login)
        info = _read(self._path)
        self.email: str | None = info.get("client_email")
        self.quota_project: str | None = info.get("quota_project_id")
        self._credentials = _credentials(info, self._path, WRITE_SCOPE if write else READ_SCOPE)
        self._lock = threading.Lock()

    def token(self, http: httpx2.Client, refused: str | None = None) -> str:
        """Return a token other than `refused`."""

        def send(
            url: str,
            method: str = "GET",
            body: bytes | None = None,
            headers: Mapping[str, str] | None = None,
            **_: object,
        ) -> SimpleNamespace:
            reply = http.request(method, url, content=body, headers=headers)
            return SimpleNamespace(
                status=reply.status_code, headers=reply.headers, data=reply.content
            )

        with self._lock:
            if not self._credentials.valid or self._credentials.token == refused:
                try:
                    self._credentials.refresh(send)
                except (httpx2.HTTPError, httpx2.InvalidURL, TransportError) as error:
                    raise CallError(0, f"Cannot reach Google to sign in: {error}") from error
                except (GoogleAuthError, TypeError) as error:
                    if getattr(error, "retryable", False):
                        raise CallError(
                            0, f"Google's sign-in is failing: {error.args[0]}"
                        ) from None
                    raise self.refusal(str(error.args[0])) from None
            return str(self._credentials.token)

    def refusal(self, reason: str) -> AccessError:
        """Say what to do about credentials that Google does not accept."""
        remedy = (
            f"The key may have been deleted, or this machine's clock may be wrong. {_NEW_KEY}"
            if self.email
            else "The login has expired or was revoked: run `sitemapkit login` again. Logins last "
            "only 7 days until you press Publish app in Google Cloud > Google Auth Platform."
        )
        return AccessError(f"Google refused the credentials in {self._path} ({reason}). {remedy}")


def sign_in(
    client_file: Path, target: Path, write: bool, port: int, visit: Callable[[str], object]
) -> None:
    """Run the installed-app flow, and store the login where only its owner can read it."""
    from google_auth_oauthlib.flow import InstalledAppFlow

    class Flow(InstalledAppFlow):  # type: ignore[misc]
        def authorization_url(self, **options: object) -> tuple[str, str]:
            url, state = super().authorization_url(**options)
            visit(url)
            return url, state

    client = _read(client_file, _NEW_CLIENT)
    if "installed" not in client:
        raise AccessError(
            f"{client_file} is not a desktop OAuth client. {_NEW_CLIENT} A service account's key "
            "needs no login: pass it as --credentials."
        )
    try:
        granted = Flow.from_client_config(
            client, [WRITE_SCOPE if write else READ_SCOPE]
        ).run_local_server(
            port=port,
            open_browser=False,
            authorization_prompt_message=None,
            timeout_seconds=LOGIN_SECONDS,
            prompt="consent",  # or Google sends no refresh token the second time
        )
    except Exception as error:  # the flow's three libraries share no base class
        raise AccessError(
            f"The login did not finish: {error}. Run it again and allow access. If Google blocks "
            "the app, add yourself in Google Cloud > Google Auth Platform > Audience > Test users."
        ) from None
    kept = ("client_id", "client_secret", "refresh_token", "token_uri")
    stored = {"type": "authorized_user"} | {name: getattr(granted, name) for name in kept}
    save_login(target, stored)


def _read(path: Path, remedy: str = _NEW_KEY) -> dict[str, Any]:
    if str(path).lstrip().startswith("{"):  # never echo it: it is the secret itself
        raise AccessError("Give the path of the credentials file, not its content.")
    try:
        info = json.loads(path.read_bytes())
    except OSError as error:
        raise AccessError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except ValueError:
        info = None
    if not isinstance(info, dict):
        raise AccessError(f"{path} is not a JSON file from Google. {remedy}")
    return info


def _credentials(info: dict[str, Any], path: Path, scope: str) -> Any:
    # Other kinds, such as external accounts, may run programs or ask a metadata server.
    info = {"token_uri": TOKEN_URI} | info
    try:
        if "private_key" in info:
            return service_account.Credentials.from_service_account_info(info, scopes=[scope])  # type: ignore[no-untyped-call]
        if "refresh_token" in info:
            needed = ("refresh_token", "token_uri", "client_id", "client_secret")
            return user_account.Credentials(None, **{name: info[name] for name in needed})  # type: ignore[no-untyped-call]
    except (ValueError, KeyError, TypeError, GoogleAuthError):
        raise AccessError(f"{path} is damaged or incomplete. {_NEW_KEY}") from None
    if "installed" in info or "web" in info:
        raise AccessError(f"{path} is an OAuth client. Run `sitemapkit login {path}` first.")
    raise AccessError(f"{path} is neither a service account's key nor a login. {_NEW_KEY}")
