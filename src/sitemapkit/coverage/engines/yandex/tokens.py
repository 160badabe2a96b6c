"""Where the OAuth token comes from. No message here may quote it."""

import json
import os
import re
from pathlib import Path

from sitemapkit.coverage.engines.errors import AccessError, NoCredentialsError
from sitemapkit.coverage.store import private_folder

VARIABLE = "SITEMAPKIT_YANDEX_TOKEN"
CONSENT_PAGE = "https://oauth.yandex.ru/authorize?response_type=token&client_id="
HOW_TO_GET_ONE = (
    "Register an app at https://oauth.yandex.ru/ with the rights webmaster:hostinfo and "
    f"webmaster:verify, and open {CONSENT_PAGE}ID with its ID. Give the token to `sitemapkit login "
    f"--engine yandex`, or put it in {VARIABLE}, which comes first."
)


def login_path() -> Path:
    """Return where the token is saved."""
    return private_folder() / "yandex-login.json"


def find_token() -> str:
    """Return the variable's token, or else the saved one."""
    return checked(os.environ.get(VARIABLE, "").strip() or _saved())


def checked(text: str) -> str:
    """Return the token in what was copied, which may be a header or the browser's whole address."""
    text = re.sub(r"(?i)^(?:OAuth|Bearer) +", "", text.strip().strip("\"'"))
    token = re.sub(r".*\baccess_token=([^&]*).*", r"\1", text)
    if not token:
        raise NoCredentialsError(f"There is no token for Yandex Webmaster. {HOW_TO_GET_ONE}")
    if not re.fullmatch("[!-~]+", token):  # the HTTP client's own complaint would show the token
        raise AccessError("The Yandex token holds a space or a foreign letter. Copy it again.")
    return token


def _saved() -> str:
    try:
        return str(json.loads(login_path().read_bytes())["token"])
    except FileNotFoundError:
        return ""
    except (OSError, LookupError, TypeError, ValueError):
        raise AccessError(
            f"Cannot read a token from {login_path()}. Run `sitemapkit login --engine yandex`."
        ) from None
