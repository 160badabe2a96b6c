"""The section of each entry in a tree that is being read."""

import polars as pl

from sitemapkit.read.batch import Batch
from sitemapkit.read.tree import Tree
from sitemapkit.sections.labels import Labeller
from sitemapkit.sections.selectors import Section, SectionRules, parse_selectors


class TreeLabeller:
    """Labels a tree's entries, for a `Census` to turn into sections.

    A file of ours names its own section. In anyone else's, the section comes from the user's
    rules, else from the file's name, else from the URL's folder.
    """

    def __init__(
        self, tree: Tree, sections: SectionRules = (), base_url: str | None = None
    ) -> None:
        self._tree = tree
        self._base_url = base_url
        self._labeller = Labeller(parse_selectors(Section, "sections", sections))
        self._published = Labeller()

    def labels(self, batch: Batch, urls: pl.Series) -> pl.Series:
        """Label URLs of the batch. Any thread may call it."""
        entries = urls.alias("loc").to_frame()
        if batch.file.section:
            entries = entries.with_columns(
                section=batch.of_files(lambda file: file.section, len(urls))
            )
        labeller = self._published if batch.file.document.mark else self._labeller
        if labeller.needs_sitemap:
            entries = entries.with_columns(
                sitemap=batch.of_files(lambda file: file.name, len(urls))
            )
        return labeller.labels(
            entries, self._base_url or self._tree.site.base_url, rules_first=True
        )
