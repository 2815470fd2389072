import pytest

from tests.durable.world import World
from tests.postgres import postgres, postgres_url  # noqa: F401


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/state/executions.db"
    return request.getfixturevalue("postgres_url")


@pytest.fixture
def world(url):
    """On each database in turn."""
    return World(url)


@pytest.fixture
def local(tmp_path):
    """On SQLite alone, for what does not depend on the database."""
    return World(f"sqlite:///{tmp_path}/executions.db")
