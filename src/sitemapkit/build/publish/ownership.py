"""Tells our files from everyone else's."""

from collections.abc import Collection, Iterable

from sitemapkit.core.errors import PublishError
from sitemapkit.core.mark import HEAD_BYTES
from sitemapkit.output.files import unpacked_start
from sitemapkit.storage.place import Place


def head(place: Place, name: str) -> bytes:
    """Return a file's first bytes, uncompressed; none if it is missing or damaged."""
    try:
        return unpacked_start(place.read(name, size=2 * HEAD_BYTES))
    except FileNotFoundError:
        return b""


def is_damaged(head: bytes) -> bool:
    """Tell whether a file is too damaged to be anyone's sitemap."""
    return b"<urlset" not in head and b"<sitemapindex" not in head


def refuse_foreign(
    place: Place, names: Iterable[str], replaceable: Collection[str], overwrite: bool
) -> None:
    """Raise if writing these names would replace what is not ours to replace."""
    found = place.stats(name for name in names if name not in replaceable)
    if blocked := [name for name, stat in found.items() if not stat.is_file]:
        raise PublishError(f"{place.address(blocked[0])} is a folder. Move it away.")
    if (taken := list(found)) and not overwrite:
        more = f" (nor {len(taken) - 1} more, such as {taken[1]})" if taken[1:] else ""
        raise PublishError(
            f"{place.address(taken[0])} was not written by sitemapkit{more}, so nothing was "
            "changed. Pass --overwrite to replace it, or choose another --out."
        )
