"""Starts real brokers and runners, for tests and benchmarks."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from taskcell import Client
from taskcell_broker.config import digest

TASKCELL = [sys.executable, "-m", "taskcell_cli"]
# The product has no switch for this, so a test that wants to reach the kernel patches one in.
WITHOUT_LANGUAGE_LAYER = (
    "import functools, taskcell_runner.runner as r;"
    "r.RunnerSettings = functools.partial(r.RunnerSettings, language_layer=False);"
    "import taskcell_cli.__main__"
)
BARE_TASKCELL = [sys.executable, "-c", WITHOUT_LANGUAGE_LAYER]


def eventually(condition, seconds=30):
    """Polls until `condition()` is true, and returns it."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.01)
    return value


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Service:
    """A taskcell process whose log can be waited on."""

    def __init__(self, *arguments, ready, env=None, command=TASKCELL):
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*command, *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                stderr=log,
                env={**os.environ, **(env or {})},
            )
        try:
            self.greeting = self.wait_for(ready) if ready else None
        except BaseException:
            self.__exit__()
            raise

    @property
    def log(self):
        return self._log.read_text()

    def events(self, name):
        lines = [line for line in self.log.split("\n")[:-1] if line.startswith("{")]
        return [record for record in map(json.loads, lines) if record["event"].startswith(name)]

    def wait_for(self, name, count=1):
        eventually(lambda: len(self.events(name)) >= count or self.process.poll() is not None)
        assert len(self.events(name)) >= count, self.log
        return self.events(name)[count - 1]

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._folder.cleanup()


class BrokerProcess(Service):
    def __init__(self, *arguments, listen="127.0.0.1:0", **options):
        super().__init__("broker", "--listen", listen, *arguments, ready="listening", **options)
        self.address = self.greeting["address"]


class TenantBroker(BrokerProcess):
    """A broker whose tenants file holds the given tables. Each token is its holder's name."""

    def __init__(self, tenants, *arguments, **options):
        self._config_folder = tempfile.TemporaryDirectory()
        self.config = Path(self._config_folder.name, "tenants.toml")
        self.config.write_text(tenants_file(tenants))
        self.config.parent.chmod(0o755)  # the broker may run as another user
        self.config.chmod(0o644)
        self._clients = []
        super().__init__("--config", self.config, *arguments, **options)

    def client(self, token, **options):
        self._clients.append(Client(self.address, token=token, **options))
        return self._clients[-1]

    def runner(self, *arguments, token="runner", ready="connected", **options):
        options["env"] = {"TASKCELL_TOKEN": token}
        return Service("runner", "--broker", self.address, *arguments, ready=ready, **options)

    def reload(self, text):
        count = len(self.events("configuration"))
        self.config.write_text(text)
        self.process.send_signal(signal.SIGHUP)
        return self.wait_for("configuration", count + 1)

    def __exit__(self, *_):
        for client in self._clients:
            client.close()
        super().__exit__()
        self._config_folder.cleanup()


def tenants_file(tenants):
    lines = [f'{role}_tokens = ["{digest(role)}"]' for role in ("runner", "operator")]
    for name, settings in tenants.items():
        lines += [f"[tenants.{name}]", f'tokens = ["{digest(name)}"]', settings]
    return "\n".join(lines)


def require_program(name):
    """CI installs every program that the tests use. Elsewhere, a missing one skips its test."""
    if not (path := shutil.which(name)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path
