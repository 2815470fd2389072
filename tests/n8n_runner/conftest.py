import pytest

from tests.n8n_runner.double import Double, start_runner


@pytest.fixture(scope="package")
def served(tmp_path_factory):
    """A double, and a runner with a private broker, for the tests that disturb neither."""
    node_modules = tmp_path_factory.mktemp("packages")
    for name in ("shout", "other"):
        (node_modules / name).mkdir()
        (node_modules / name / "package.json").write_text("{}")
        (node_modules / name / "index.js").write_text("module.exports = t => t.toUpperCase()")
    env = {
        "NODE_PATH": str(node_modules),
        "NODE_FUNCTION_ALLOW_EXTERNAL": "shout, absent",
        "NODE_FUNCTION_ALLOW_BUILTIN": "crypto,fs",
        "N8N_RUNNERS_STDLIB_ALLOW": "json,socket",
        "N8N_RUNNERS_EXTERNAL_ALLOW": "idna",
        "N8N_RUNNERS_MAX_OLD_SPACE_SIZE": "128",
        "N8N_RUNNERS_MAX_PAYLOAD": "2000000",
        "GENERIC_TIMEZONE": "Asia/Tokyo",
    }
    with Double() as double, start_runner(double.port, **env) as runner:
        yield double, runner


@pytest.fixture
def n8n(served):
    return served[0]


@pytest.fixture
def runner(served):
    return served[1]
