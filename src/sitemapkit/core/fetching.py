"""How live sitemaps are fetched. Importing this loads no engine and no HTTP client."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self


@dataclass(frozen=True, kw_only=True)
class Fetching:
    """`headers` and `user_agent` go to the tree's own site only."""

    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    user_agent: str | None = None
    allow_hosts: Sequence[str] = ()
    concurrency: int = 8
    timeout: float = 30.0

    @classmethod
    def take(cls, options: dict[str, Any]) -> Self:
        """Move this class's fields out of a command's options."""
        return cls(**{each.name: options.pop(each.name) for each in fields(cls)})
