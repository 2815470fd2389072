"""The runner mends itself when its own processes die, and says why when it cannot start."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from taskcell import Client, Limits, Verdict
from taskcell_runner.runtimes.node import NodeRuntime
from tests.services import BrokerProcess, eventually, is_alive

WITHOUT_A_CALL = """
import errno, os, sys, pyseccomp
rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), sys.argv[1])
rules.load()
os.execv(sys.executable, [sys.executable, "-m", "taskcell_cli", *sys.argv[2:]])
"""


@pytest.mark.parametrize(
    ("call", "name"), [("landlock_create_ruleset", "Landlock"), ("seccomp", "seccomp")]
)
@pytest.mark.parametrize("command", ["exec a.py", "broker --listen 127.0.0.1:0", "doctor"])
def test_it_fails_closed(tmp_path, call, name, command):
    (tmp_path / "a.py").write_text("print('ran')\nreturn []")
    argv = [sys.executable, "-c", WITHOUT_A_CALL, call, *command.split()]
    done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert done.returncode == 4
    assert f"{name} is not available" in done.stderr
    assert "ran\n" not in done.stderr


def test_killing_the_fork_servers_fails_their_tasks_and_no_later_one():
    with BrokerProcess() as broker, Client(broker.address) as client, ThreadPoolExecutor() as pool:
        started = threading.Event()
        code = "import time\nprint('started')\ntime.sleep(50)"
        running = pool.submit(client.run, code, on_log=lambda _: started.set())
        assert started.wait(30)
        family = broker.descendants()
        for fork_server in psutil.Process(broker.process.pid).children():
            fork_server.kill()
        assert running.result().verdict == Verdict.INTERNAL_ERROR
        eventually(lambda: not any(map(is_alive, family)))
        for language in ("python", "javascript"):
            assert client.run("return []", language=language).ok


def test_odd_memory_limits_neither_pile_up_processes_nor_evict_the_usual_ones():
    def run(mib):
        return client.run("return []", language="javascript", limits=Limits(memory_mib=mib))

    with BrokerProcess("--memory-budget", 128) as broker, Client(broker.address) as client:
        fork_servers = psutil.Process(broker.process.pid).children
        eventually(lambda: len(fork_servers()) == 2)
        usual = fork_servers()
        with ThreadPoolExecutor(2) as pool:
            assert all(result.ok for result in pool.map(run, range(40, 58)))
        eventually(lambda: len(fork_servers()) <= 16)
        assert all(map(is_alive, usual))


def test_without_node_python_runs_and_javascript_says_what_to_do(monkeypatch, tmp_path):
    (old := tmp_path / "node").write_text("#!/bin/sh\necho v18.19.0")
    old.chmod(0o755)
    monkeypatch.setenv("TASKCELL_NODE", str(old))
    with Client() as client:
        assert client.run("return []").ok
        error = client.run("return []", language="javascript").error
    assert error.verdict == Verdict.NOT_STARTED
    assert "no runner serves javascript" in error.message
    assert "v18.19.0" in error.message


def test_node_behind_a_version_managers_shim_is_found(monkeypatch, tmp_path):
    (shim := tmp_path / "node").write_text(f'#!/bin/sh\nexec {NodeRuntime.find().binary} "$@"')
    shim.chmod(0o755)
    monkeypatch.setenv("TASKCELL_NODE", str(shim))
    with Client() as client:
        assert client.run("return []", language="javascript").ok
