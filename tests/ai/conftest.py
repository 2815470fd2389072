import pytest

from tests.ai.provider import Provider


@pytest.fixture
def provider(broker_env):
    with Provider() as server:
        yield server
