"""Starts the n8n in N8N_DIR, and runs workflows on it through their webhooks."""

import contextlib
import functools
import http.cookiejar
import itertools
import json
import os
import secrets
import signal
import subprocess
import sys
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

import psutil
import pytest

from tests.n8n_runner.double import TOKEN
from tests.services import eventually, require_program

URL, BROKER_PORT = "http://127.0.0.1:5678", 5679
SETTINGS = {
    "N8N_LISTEN_ADDRESS": "127.0.0.1",
    "N8N_SECURE_COOKIE": "false",
    "N8N_DIAGNOSTICS_ENABLED": "false",
    "N8N_DISABLED_MODULES": "mcp-registry",
    "N8N_USE_WORKFLOW_PUBLICATION_SERVICE": "false",
    "N8N_BLOCK_ENV_ACCESS_IN_NODE": "false",
    "CODE_ENABLE_STDOUT": "true",
    "N8N_RUNNERS_MODE": "external",
    "N8N_RUNNERS_AUTH_TOKEN": TOKEN,
}


def run_without_network(suite):
    """Runs a file of tests where n8n cannot call home, if N8N_DIR opts in."""
    if not os.environ.get("N8N_DIR"):
        pytest.skip("N8N_DIR names no installed n8n")
    unshare = [require_program("unshare"), "--net" if os.geteuid() == 0 else "-rn"]
    with_loopback = ["sh", "-c", 'ip link set lo up && exec "$@"', "-"]
    pytest_run = [sys.executable, "-m", "pytest", "--verbose", "--timeout=300", suite]
    return subprocess.run([*unshare, *with_loopback, *pytest_run]).returncode


@contextlib.contextmanager
def running_n8n(home, runner):
    n8n = InstalledN8n(home)
    try:
        n8n.start()
        n8n.create_owner()
        runner.wait_for("connected")
        yield n8n
    finally:
        n8n.stop()


def node(name, kind, version=1, **parameters):
    kind = kind if "." in kind else f"n8n-nodes-base.{kind}"
    return {"name": name, "type": kind, "typeVersion": version, "parameters": parameters}


def script(name, code, language="javascript", **parameters):
    if language == "python":
        return node(name, "code", 2, language="pythonNative", pythonCode=code, **parameters)
    return node(name, "code", 2, jsCode=code, **parameters)


class InstalledN8n:
    def __init__(self, home):
        up = [name for name, stats in psutil.net_if_stats().items() if stats.isup]
        assert up == ["lo"], "n8n calls home, so run this through test_real_n8n.py"
        self.log = home / "log"
        self._home = home
        cookies = urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar())
        self._http = urllib.request.build_opener(urllib.request.ProxyHandler({}), cookies)

    def start(self, **settings):
        root, home = Path(os.environ["N8N_DIR"]).resolve(), str(self._home)
        command = [root / "node/node_modules/.bin/node", root / "n8n/node_modules/n8n/bin/n8n"]
        env = {**SETTINGS, **settings, "HOME": home, "N8N_USER_FOLDER": home, "PATH": os.defpath}
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, "start"], env=env, stdout=log, stderr=log, start_new_session=True
            )
        eventually(lambda: "Editor is now accessible" in self.log.read_text(), 240)

    def stop(self, number=signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)
        self.process.wait()

    def create_owner(self):
        owner = {"email": "test@example.com", "firstName": "A", "lastName": "B"}
        self._rest("/owner/setup", {**owner, "password": f"A1{secrets.token_hex(8)}"})

    def publish(self, *nodes, attached=(), more_connections=None):
        """A webhook followed by `nodes`. Returns a function that runs it, and gives its items."""
        path = secrets.token_hex(8)
        hook = node("Hook", "webhook", 2, httpMethod="POST", path=path, responseMode="lastNode")
        hook["parameters"]["responseData"] = "allEntries"
        chain = [hook | {"webhookId": path}, *nodes]
        connections = {
            a["name"]: {"main": [[{"node": b["name"], "type": "main", "index": 0}]]}
            for a, b in itertools.pairwise(chain)
        }
        run = functools.partial(self._request, f"/webhook/{path}", {})
        run.workflow_id = self.activate([*chain, *attached], connections | (more_connections or {}))
        return run

    def activate(self, nodes, connections):
        """Saves and publishes a workflow, and returns its id."""
        workflow = {
            "name": secrets.token_hex(8),
            "nodes": [n | {"position": [0, 0]} for n in nodes],
            "connections": connections,
            "settings": {"executionOrder": "v1"},
        }
        made = self._rest("/workflows", workflow)
        self._rest(f"/workflows/{made['id']}/activate", {"versionId": made["versionId"]})
        return made["id"]

    def add_credential(self, entry):
        return self._rest("/credentials", entry)["id"]

    def failure_of(self, run):
        """Runs a workflow that must fail, and returns the message that n8n stored."""
        with pytest.raises(AssertionError, match="Error in workflow"):
            run()
        # It is stored as a table, in which each nested value is the number of another row.
        rows = json.loads(self._rest(self._execution_of(run, "error"))["data"])
        return functools.reduce(
            lambda row, key: rows[int(row[key])], ("resultData", "error", "message"), rows[0]
        )

    def stop_execution(self, run):
        self._rest(f"{self._execution_of(run, 'running')}/stop", {})

    def _execution_of(self, run, status):
        wanted = {"workflowId": run.workflow_id, "status": [status]}
        query = urllib.parse.urlencode({"filter": json.dumps(wanted)})
        [found] = eventually(lambda: self._rest(f"/executions?{query}")["results"])
        return f"/executions/{found['id']}"

    def _rest(self, path, body=None):
        return self._request(f"/rest{path}", body)["data"]

    def _request(self, path, body):
        headers = {"Content-Type": "application/json"}
        content = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(URL + path, content, headers)
        try:
            with self._http.open(request, timeout=120) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{error.read()}\n{self.log.read_text()[-2000:]}") from None
