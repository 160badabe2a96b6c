"""The section that a user names."""

from collections.abc import Sequence

from sitemapkit.core.errors import ConfigError

_SECTIONS_NAMED = 30


def section_named(name: str, known: Sequence[str], remedy: str = "") -> str:
    """Return the section of that name in any letter case. `known` has the largest first."""
    alike = [each for each in known if each.casefold() == name.strip().casefold()]
    if name in known or len(alike) == 1:
        return name if name in known else alike[0]
    listed = ", ".join(known[:_SECTIONS_NAMED]) + ", …" * (len(known) > _SECTIONS_NAMED)
    raise ConfigError(f"The tree has no section {name!r}. It has {listed}. {remedy}".rstrip())
