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
from sitemapkit.coverage.overview.saved import saved_summaries
from sitemapkit.coverage.section_names import section_named
from sitemapkit.coverage.site_names import given_site, overlap
from sitemapkit.coverage.store import Store, store_path
from sitemapkit.coverage.survey import Survey
from sitemapkit.sections.selectors import SectionRules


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
    sections: SectionRules = (),
    fetching: Fetching | None = None,
    clock: Clock | None = None,
    progress: Progress = silent,
) -> DatedNote:
    """Save a note, or `remove` it. `coverage` then gives the shares before and after its date.

    It is for `site`, else for the site of `tree`, else for the only site in the store. `section`
    must be one of `tree` or of the site's last report, if there is either.
    """
    now = (clock or Clock()).now()
    day, text = given_date(date, now), " ".join(text.split())
    if not text:
        raise ConfigError("The note has no text. Say what was changed.")
    site, known = site and given_site(site), []
    if tree and (section or not site):
        with Survey(tree, base_url, sections, fetching, progress) as survey:
            survey.read()
            site, known = site or survey.home, survey.population.count().names
    with Store(store_path(store, tree or "")) as saved:
        site = site or notes.only_site(saved)
        for summary in saved_summaries(saved):
            known += summary.sections if site and overlap(site, summary.site) else ()
        if section and known and not remove:
            remedy = "" if tree else "If it is new since the last report, pass --tree."
            section = section_named(section, list(dict.fromkeys(known)), remedy)
        made = DatedNote(day, text, site, section)
        (notes.remove if remove else notes.add)(saved, made, now)
    return made
