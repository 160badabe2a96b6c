"""What the commands know of a search engine."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sitemapkit.coverage.engines.console import Access, Console
    from sitemapkit.coverage.engines.logins import LoginRequest, LoginResult
    from sitemapkit.coverage.inspection import Request
    from sitemapkit.coverage.results import InspectResult


@dataclass(frozen=True)
class Engine:
    """The `ENGINE` of the folder `name`, which also has the three modules that are loaded below.

    `how_to_measure` completes "Next step: …", and `reasons` words the engine's codes.
    """

    name: str
    title: str
    how_to_measure: str
    reasons: Mapping[str, str] = field(default_factory=dict)

    def login(self, request: "LoginRequest") -> "LoginResult":
        """Sign in, and save the login."""
        result: LoginResult = self._module("login").login(request)
        return result

    def console(self, access: "Access", write: bool) -> "Console":
        """Open the account's sitemaps, for `submit` and `status`. It makes no call yet."""
        console: Console = self._module("console").open_console(access, write)
        return console

    def inspect(self, request: "Request") -> "InspectResult":
        """Ask the engine about a tree, and save its answers."""
        result: InspectResult = self._module("inspection").inspect(request)
        return result

    def _module(self, name: str) -> ModuleType:
        return importlib.import_module(f"{__package__}.{self.name}.{name}")
