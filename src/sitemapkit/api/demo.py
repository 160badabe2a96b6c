"""The whole loop on an invented shop, with no network and no account."""

from pathlib import Path

from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError
from sitemapkit.core.progress import Progress, silent
from sitemapkit.demo import steps
from sitemapkit.demo.steps import DemoResult as DemoResult

_NOTICE = "SAMPLE-DATA.txt"


def demo(folder: Address = "sitemapkit-demo", *, progress: Progress = silent) -> DemoResult:
    """Follow a changing shop for four weeks, in `folder`: measure, find a cause, prove a fix."""
    folder = Path(folder)
    if any(folder.glob("*")) and not (folder / _NOTICE).exists():
        raise ConfigError(f"{folder} holds files that the demo did not write. Run it elsewhere.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _NOTICE).write_text(
        "Everything here is invented. `sitemapkit demo` rewrites it.\n", "utf-8"
    )
    return steps.run(folder, progress)
