import json
from pathlib import Path

import pytest

from tests.server.hosts import Host, save_all

CREDENTIALS = [
    {"name": "login", "type": "httpBasicAuth", "data": {"user": "zoë", "password": "s3:cret-pw"}},
    {"name": "key", "type": "httpHeaderAuth", "data": {"name": "X-Key", "value": "s3cret-key"}},
]


@pytest.fixture(scope="module")
def host(request, tmp_path_factory, shared_broker):
    """Hosts the module's `FLOWS`, with its `ARGUMENTS`."""
    root = tmp_path_factory.mktemp("host")
    (root / "credentials.json").write_text(json.dumps(CREDENTIALS))
    with Host(
        save_all(root / "flows", request.module.FLOWS),
        root / "home",
        *("--broker", shared_broker.address, "--credentials", root / "credentials.json"),
        *getattr(request.module, "ARGUMENTS", ()),
        env={"TASKCELL_TOKEN": Path(shared_broker.greeting["token_file"]).read_text()},
    ) as host:
        yield host
