import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings
from support import serving

from sitemapkit.cli.main import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Run each test in its own folder, away from the user's config, credentials and proxies."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / ".config"))
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith(("SITEMAPKIT_", "GOOGLE_")):
            monkeypatch.delenv(name)
    monkeypatch.delenv("SOURCE_DATE_EPOCH", raising=False)


@pytest.fixture(scope="session")
def shared():
    """The folder of real files and official schemas, which are not ours to ship."""
    if not SHARED.is_dir():
        pytest.skip("the folder of real files and schemas is absent")
    return SHARED


@pytest.fixture
def site():
    with serving() as running:
        yield running


@pytest.fixture
def cli():
    """Run the command in this process; a traceback fails the test."""

    def run(*arguments, stdin=None):
        return CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)

    return run
