"""What to do about each reason, and who does it. The words are for a client."""

from dataclasses import dataclass

from sitemapkit.coverage.report.messages import N_

SEO, DEVELOPERS, EDITORS = N_("SEO specialist"), N_("Developers"), N_("Editors")


@dataclass(frozen=True)
class Advice:
    """One piece of work."""

    title: str
    owner: str
    text: str


ADVICE = {
    "discover": Advice(
        N_("Help the search engine find the pages"),
        SEO,
        N_("Submit the sitemap, and link to these pages from pages that are indexed."),
    ),
    "crawl": Advice(
        N_("Get the waiting pages crawled"),
        N_("SEO specialist and hosting"),
        N_(
            "The search engine knows these pages but has not read them yet. Link to them from "
            "prominent pages, and check that the server answers quickly."
        ),
    ),
    "review": Advice(
        N_("Review the pages that were read but left out"),
        EDITORS,
        N_(
            "The search engine does not say what they lack. Compare a few with similar pages "
            "that are indexed, then improve or merge them."
        ),
    ),
    "canonical": Advice(
        N_("Keep one address for each page"),
        SEO,
        N_(
            "These pages count as copies of others. List only the main version in the sitemap, "
            "and make canonical tags and links agree with it."
        ),
    ),
    "restore": Advice(
        N_("Restore or remove the missing pages"),
        DEVELOPERS,
        N_("Bring back the pages that should exist, and take the others out of the sitemap."),
    ),
    "fill": Advice(
        N_("Fix the pages that look empty"),
        EDITORS,
        N_(
            "These pages open, but look like a “not found” page. Give them real content, or take "
            "them out of the sitemap."
        ),
    ),
    "errors": Advice(
        N_("Fix the pages that fail to load"),
        DEVELOPERS,
        N_(
            "Find out from the server's logs what the crawler was answered. Fix the pages that "
            "should open, and take the others out of the sitemap."
        ),
    ),
    "redirects": Advice(
        N_("List final addresses instead of redirects"),
        DEVELOPERS,
        N_(
            "Put the address that each redirect leads to in the sitemap, and repair redirects "
            "that loop or lead nowhere."
        ),
    ),
    "noindex": Advice(
        N_("Check the pages marked noindex"),
        DEVELOPERS,
        N_(
            "These pages ask not to be indexed. Remove the mark where it is a mistake, and take "
            "the others out of the sitemap."
        ),
    ),
    "robots": Advice(
        N_("Check the bans in robots.txt"),
        DEVELOPERS,
        N_(
            "The site forbids the crawler to read these pages. Lift the ban where it is a "
            "mistake, and take the others out of the sitemap."
        ),
    ),
    "access": Advice(
        N_("Let the crawler in"),
        DEVELOPERS,
        N_(
            "The server refuses the crawler. Check passwords and bot protection, and take private "
            "pages out of the sitemap."
        ),
    ),
    "look-up": Advice(
        N_("Find out why the pages are not indexed"),
        SEO,
        N_(
            "The data do not explain these pages. Look up a few of them in the search engine's "
            "tools for site owners."
        ),
    ),
    "measure": Advice(
        N_("Measure the pages that have no data"),
        SEO,
        N_(
            "It is not known whether these pages are indexed. Get their status from the search "
            "engine's tools for site owners."
        ),
    ),
}
