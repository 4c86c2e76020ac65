import pytest

from orchestrator.tasks import driver_cache
from tests.jobs import assert_sound
from tests.workflows.deployments import Code
from tests.workflows.shop import Shop


@pytest.fixture
def code(any_site):
    return Code(any_site)


@pytest.fixture
def always_replaying(monkeypatch):
    monkeypatch.setattr(driver_cache, "CAPACITY", 0)


@pytest.fixture(params=["cached", "replayed"])
def shop(site, request):
    """An app whose workflows stay in memory, or are replayed from their start at every outcome."""
    if request.param == "replayed":
        request.getfixturevalue("always_replaying")
    shop = Shop(site)
    yield shop
    assert_sound(site)
