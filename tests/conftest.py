import gc
import importlib
import os
import shutil
from pathlib import Path

import certifi
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings
from support import serving, write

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
MEMORY_DISK = Path("/dev/shm")
# These start first, so that no process is left with a long file after the others have finished.
SLOW_FILES = (
    "build/test_spark.py",
    "manual/test_examples.py",
    "build/test_rebuild.py",
    "build/test_guards.py",
    "demo/test_demo.py",
    "tables/test_databases.py",
)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail the run if anything is skipped")


def start_polars_with_one_thread():
    """The other cores have tests of their own. Commands that a test starts still use them all."""
    if "POLARS_MAX_THREADS" not in os.environ:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("POLARS_MAX_THREADS", "1")
            importlib.import_module("polars").thread_pool_size()


def pytest_configure():
    if "PYTEST_XDIST_WORKER" in os.environ:
        start_polars_with_one_thread()
    # Each build syncs its files to disk, which is quicker in memory.
    if os.access(MEMORY_DISK, os.W_OK) and shutil.disk_usage(MEMORY_DISK).free > 2 << 30:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", str(MEMORY_DISK))


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.path.as_posix().endswith(SLOW_FILES))


def pytest_collection_finish():
    gc.freeze()  # so that no later collection of garbage scans all the imported modules


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("no_skips") and (skipped := reporter.stats.get("skipped")):
        reporter.write_line(f"\nFAILED: {len(skipped)} skipped under --no-skips", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def one_certificate(tmp_path_factory):
    """Stands for the system's authorities, which each HTTP client takes 30 ms to load."""
    end = "-----END CERTIFICATE-----\n"
    first = certifi.contents().partition(end)[0]
    return write(tmp_path_factory.mktemp("tls") / "authority.pem", first + end)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch, one_certificate):
    """Run each test in its own folder, away from the user's config, credentials and proxies."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / ".config"))
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith(OUTSIDE_SETTINGS):
            monkeypatch.delenv(name)
    monkeypatch.delenv("SOURCE_DATE_EPOCH", raising=False)
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    monkeypatch.setenv("SSL_CERT_FILE", str(one_certificate))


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
