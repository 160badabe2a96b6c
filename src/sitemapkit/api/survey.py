"""What the commands that ask how a TREE is indexed have in common."""

from sitemapkit.api.trees import TreeLabeller
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.progress import Progress
from sitemapkit.core.selectors import SectionRules
from sitemapkit.measuring.survey import Survey
from sitemapkit.reader.tree import Address, Tree


def surveying(
    address: Address,
    base_url: str | None,
    sections: SectionRules,
    fetching: Fetching | None,
    progress: Progress,
    by_language: bool = False,
) -> Survey:
    """Return a survey that has read nothing yet."""
    tree = Tree(address, base_url=base_url, fetching=fetching, progress=progress)
    return Survey(tree, TreeLabeller(tree, sections).labels, by_language)
