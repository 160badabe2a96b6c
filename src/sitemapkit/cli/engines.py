"""What `submit` and `status` share: an engine's account, and a tree or a set of trees."""

import sys
from collections.abc import Callable
from typing import Any

from sitemapkit.cli import indexing, options, show

account = options.together(indexing.engine, indexing.account)


def finish(
    result: Any, style: str, data: Callable[[Any], None], notes: Callable[[Any], None]
) -> None:
    """Print the `data` and the `notes` of a tree, or of each tree in a set, and exit."""
    (show.as_json if style == "json" else data)(result)
    notes(result)
    if not result.ok:
        sys.exit(1)
