"""Mark the day of a change that went to every page."""

import datetime

from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.progress import Progress, silent
from sitemapkit.coverage.clock import Clock
from sitemapkit.coverage.experiments import notes
from sitemapkit.coverage.experiments.notes import DatedNote as DatedNote
from sitemapkit.coverage.given_dates import given_date
from sitemapkit.coverage.site_names import given_site
from sitemapkit.coverage.store import Store, store_path
from sitemapkit.coverage.survey import Survey


def note(
    date: datetime.date | str,
    text: str,
    *,
    section: str | None = None,
    site: str | None = None,
    tree: Address | None = None,
    remove: bool = False,
    store: Address | None = None,
    base_url: str | None = None,
    fetching: Fetching | None = None,
    clock: Clock | None = None,
    progress: Progress = silent,
) -> DatedNote:
    """Save a note, or `remove` it. `coverage` then gives the shares before and after its date.

    It is for `site`, else for the site of `tree`, else for the only site in the store.
    """
    now = (clock or Clock()).now()
    day, text = given_date(date, now), " ".join(text.split())
    if not text:
        raise ConfigError("The note has no text. Say what was changed.")
    if site:
        site = given_site(site)
    elif tree:
        with Survey(tree, base_url, (), fetching, progress) as survey:
            survey.read()
            site = survey.home
    with Store(store_path(store, tree or "")) as saved:
        made = DatedNote(day, text, site or notes.only_site(saved), section)
        (notes.remove if remove else notes.add)(saved, made, now)
    return made
