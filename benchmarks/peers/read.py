"""Count a local tree's pages with ultimate-sitemap-parser, using no network."""

import sys
from pathlib import Path

from usp.fetch_parse import SitemapFetcher
from usp.web_client.abstract_client import AbstractWebClient, AbstractWebClientSuccessResponse

folder, base_url, expected = sys.argv[1:]


class FileResponse(AbstractWebClientSuccessResponse):
    def __init__(self, url: str) -> None:
        self._url = url

    def status_code(self) -> int:
        return 200

    def status_message(self) -> str:
        return "OK"

    def header(self, case_insensitive_name: str) -> None:
        return None

    def raw_data(self) -> bytes:
        return Path(folder, self._url.removeprefix(base_url)).read_bytes()

    def url(self) -> str:
        return self._url


class FileClient(AbstractWebClient):
    def set_max_response_data_length(self, max_response_data_length: int | None) -> None:
        pass

    def get(self, url: str) -> FileResponse:
        return FileResponse(url)


tree = SitemapFetcher(f"{base_url}sitemap.xml", 0, FileClient()).sitemap()
count = sum(1 for _ in tree.all_pages())
sys.exit(0 if count == int(expected) else f"read {count} pages")
