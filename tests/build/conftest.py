import pytest
from support.stand_ins import engine_running, s3_running

from sitemapkit.build.indexnow import client


@pytest.fixture(scope="session")
def s3_server():
    with s3_running() as running:
        yield running


@pytest.fixture
def s3(s3_server, monkeypatch):
    """An empty bucket. The credentials are explicit, so that no metadata address is asked."""
    for name, value in s3_server.environment.items():
        monkeypatch.setenv(name, value)
    s3_server.reset()
    return s3_server


@pytest.fixture
def engine(monkeypatch):
    monkeypatch.setattr(client, "FIRST_WAIT", 0.01)
    with engine_running() as running:
        yield running
