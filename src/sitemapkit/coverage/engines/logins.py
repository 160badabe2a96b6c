"""What `login` is given and returns, and how a login is kept."""

import datetime
import json
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from sitemapkit.core.addresses import Address
from sitemapkit.coverage.clock import Clock


@dataclass(frozen=True)
class LoginRequest:
    """The options of `login`. `ask` shows its text to the user, and returns the secret typed."""

    client: Address | None
    token: str | None = field(repr=False)
    submit: bool
    port: int
    visit: Callable[[str], object]
    ask: Callable[[str], str] | None
    api: str | None
    clock: Clock


@dataclass(frozen=True)
class LoginResult:
    """`path` is the stored login, which only its owner can read.

    `renew_by` is the last day on which it can still work, if that is known.
    """

    path: Path
    can_submit: bool
    renew_by: datetime.date | None = None


def save_login(path: Path, login: Mapping[str, object]) -> None:
    """Replace a login with a file that nobody else could read at any moment."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.touch(mode=0o600)
        draft.write_text(json.dumps(login), encoding="utf-8")
        draft.replace(path)
