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
OUTSIDE_SETTINGS = ("SITEMAPKIT_", "GOOGLE_", "AWS_", "AZURE_")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail the run if anything is skipped")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("no_skips") and (skipped := reporter.stats.get("skipped")):
        reporter.write_line(f"\nFAILED: {len(skipped)} skipped under --no-skips", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Run each test in its own folder, away from the user's config, credentials and proxies."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / ".config"))
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith(OUTSIDE_SETTINGS):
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
