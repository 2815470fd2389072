import os
import signal
import subprocess

import pytest
from hypothesis import HealthCheck, settings

from taskcell import Client
from tests import accounts
from tests.services import TASKCELL, BrokerProcess

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# A shell has a background job ignore SIGINT, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def own_home(tmp_path_factory):
    """Keeps the tests away from the developer's own broker and state."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [n for n in os.environ if n.startswith("TASKCELL_") and n != "TASKCELL_NODE"]:
            patch.delenv(name)
        patch.setenv("TASKCELL_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def shared_broker(own_home):
    with BrokerProcess() as broker:
        yield broker


@pytest.fixture(scope="session")
def client(shared_broker):
    with Client(shared_broker.address) as client:
        yield client


@pytest.fixture
def broker_env(shared_broker, monkeypatch):
    """Points `AsyncClient()` and commands at the shared broker, which spares starting their own."""
    monkeypatch.setenv("TASKCELL_BROKER", shared_broker.address)
    return {"TASKCELL_BROKER": shared_broker.address}


@pytest.fixture
def cli():
    def run(*arguments, input=None, **options):
        command = [*TASKCELL, *map(str, arguments)]
        return subprocess.run(
            command, input=input or "", capture_output=True, text=True, timeout=100, **options
        )

    return run


@pytest.fixture(scope="session")
def unprivileged():
    with accounts.nobody() if os.geteuid() == 0 else accounts.current_user() as account:
        yield account


@pytest.fixture(scope="session", params=["root", "unprivileged"])
def account(request):
    if request.param == "unprivileged":
        yield request.getfixturevalue("unprivileged")
    elif os.geteuid() == 0:
        with accounts.current_user() as account:
            yield account
    else:
        pytest.skip("the tests are not running as root")
