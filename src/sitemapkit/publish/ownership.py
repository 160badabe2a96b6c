"""Tells our files from everyone else's."""

from collections.abc import Collection, Iterable
from pathlib import Path

from sitemapkit.core.errors import PublishError
from sitemapkit.core.mark import Mark, find_mark
from sitemapkit.core.output import file_start


def marked_files(folder: Path) -> dict[str, Mark]:
    """Return the files in a folder that we wrote, under the names that they still have."""
    marks = {
        path.name: find_mark(file_start(path), str(path))
        for path in sorted(folder.glob("sitemap*.xml*"))
    }
    return {name: mark for name, mark in marks.items() if mark and mark.file == name}


def is_wreck(path: Path) -> bool:
    """Tell whether a file is too damaged to be anyone's sitemap."""
    return (
        path.is_file()
        and b"<urlset" not in file_start(path)
        and b"<sitemapindex" not in file_start(path)
    )


def refuse_foreign(
    folder: Path, names: Iterable[str], replaceable: Collection[str], overwrite: bool
) -> None:
    """Raise if writing these names would replace what is not ours to replace."""
    taken = [
        name
        for name in names
        if name not in replaceable and ((folder / name).exists() or (folder / name).is_symlink())
    ]
    if blocked := [name for name in taken if (folder / name).is_dir()]:
        raise PublishError(f"{folder / blocked[0]} is a folder. Move it away.")
    if taken and not overwrite:
        more = f" (nor {len(taken) - 1} more, such as {taken[1]})" if taken[1:] else ""
        raise PublishError(
            f"{folder / taken[0]} was not written by sitemapkit{more}, so nothing was changed. "
            "Pass --overwrite to replace it, or choose another --out."
        )
