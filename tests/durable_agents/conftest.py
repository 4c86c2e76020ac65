import pytest

from orchestrator.tasks import driver_cache
from tests.agent.provider import Provider
from tests.jobs import assert_sound


@pytest.fixture
def always_replaying(monkeypatch):
    """Each workflow is evicted after every outcome, and replayed from its start."""
    monkeypatch.setattr(driver_cache, "CAPACITY", 0)


@pytest.fixture
def app(site, always_replaying, caplog):
    yield site.app()
    assert_sound(site)
    assert [each.getMessage() for each in caplog.get_records("call") if "in a workflow" in each.getMessage()] == []


@pytest.fixture
def provider():
    with Provider(keep_alive=True) as server:
        yield server
    assert server.faults == []
