"""What a build needs of a cluster. Importing this loads no Spark."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

from sitemapkit.build.publish.destination import Destination
from sitemapkit.core.parallel import Result
from sitemapkit.core.spill import Spill
from sitemapkit.tables.chunk import Chunk, Reading


class Distributed(ABC):
    """Rows on many machines. The rest of a run is the same as on one machine."""

    @abstractmethod
    def spill(self, folder: Destination) -> Spill:
        """Return the shared spill for a run that holds the folder."""

    @abstractmethod
    def map(self, work: Callable[[Chunk], Result], reading: Reading) -> Iterator[Result]:
        """Work on each chunk of rows where it is stored, and yield the results in order."""
