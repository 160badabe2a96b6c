"""Send the IndexNow notices that an earlier run left waiting."""

from sitemapkit.build.indexnow.notices import Notifier
from sitemapkit.build.indexnow.queue import PREFIX
from sitemapkit.build.indexnow.settings import IndexNow, NotifyResult
from sitemapkit.build.options import out_folder
from sitemapkit.build.previous.published import Published
from sitemapkit.build.publish.destination import holding
from sitemapkit.core import mark
from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import SourceError
from sitemapkit.core.progress import Progress, silent


def notify(*, out: Address, indexnow: IndexNow, progress: Progress = silent) -> NotifyResult:
    """Send the notices that wait in `out`: those that failed, and those past a run's limit.

    A call that fails is a finding, and its URLs go on waiting.
    """
    place = out_folder(out)
    if not (place.names(PREFIX) or place.stats([mark.TOP_INDEX]) or Published(place).tops):
        raise SourceError(
            f"{place.address()} holds no {mark.TOP_INDEX}. Give the --out of the build."
        )
    with holding(place, dry_run=False, progress=progress) as folder:
        notifier = Notifier(folder, indexnow)
        notifier.require_published()
        notifier.write_key()
        return notifier.send(progress)
