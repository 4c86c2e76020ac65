import pytest

from tests.workflows.deployments import Code


@pytest.fixture
def code(any_site):
    return Code(any_site)
