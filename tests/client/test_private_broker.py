import json
import signal
import subprocess
import sys

import psutil
import pytest

from taskcell import BrokerUnavailable, Client, Limits, Verdict
from tests.services import TASKCELL, eventually, is_alive

ENDLESS = {"a.py": "print('up')\nwhile True: pass", "a.js": "console.log('up'); for (;;);"}


def private_brokers():
    children = (p for p in psutil.Process().children() if is_alive(p))
    return [p for p in children if "taskcell_cli.private_broker" in p.cmdline()]


@pytest.mark.parametrize("name", ENDLESS)
@pytest.mark.parametrize(("number", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_ending_a_command_leaves_no_process(tmp_path, name, number, code):
    (script := tmp_path / name).write_text(ENDLESS[name])
    with subprocess.Popen([*TASKCELL, "exec", script], stderr=subprocess.PIPE) as command:
        assert command.stderr.readline() == b"up\n"
        family = psutil.Process(command.pid).children(recursive=True)
        assert len(family) >= 3  # the broker, a fork server and a cell
        command.send_signal(number)
        assert command.stderr.read() == b""
    assert command.returncode == code
    eventually(lambda: not any(map(is_alive, family)))


def test_it_starts_at_the_first_task_and_ends_with_the_client():
    with Client() as client:
        assert private_brokers() == []
        assert client.run("return []").ok
        (broker,) = private_brokers()
        family = [broker, *broker.children(recursive=True)]
    assert not any(map(is_alive, family))


def test_it_is_replaced_if_it_dies():
    with Client() as client:
        functions = {"kill": lambda: private_brokers()[0].kill()}
        with pytest.raises(BrokerUnavailable):
            client.run("host.kill()", functions=functions)
        assert client.run("return []").ok


def test_its_owner_may_raise_limits_as_far_as_the_machine_goes():
    with Client() as client:
        assert client.run("return []", limits=Limits(wall_seconds=600, log_bytes=2 << 20)).ok
        error = client.run("return []", limits=Limits(memory_mib=2**31)).error
    assert error.verdict == Verdict.NOT_STARTED
    assert "memory" in error.message


def test_a_program_that_never_closes_its_client_exits_quietly(tmp_path):
    (tmp_path / "grpc.py").write_text("raise SystemExit('imported from the working folder')")
    program = (
        "from taskcell import Client; c = Client(); print(c.run('return 1', mode='value').value)"
    )
    done = subprocess.run([sys.executable, "-P", "-c", program], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"1\n", b"")


@pytest.fixture
def allow_package(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("TASKCELL_PYTHON_PACKAGES", "broken")
    return (tmp_path / "broken.py").write_text


def test_a_package_that_fails_on_import_fails_only_its_import(allow_package):
    allow_package("raise RuntimeError('out of order')")
    with Client() as client:
        error = client.run("import json\nfrom broken.part import name").error
        assert client.run("try: import broken\nexcept ImportError: return []").ok
        assert client.run("import json\nreturn {'state': 'broken'}").ok
    assert (error.type, error.line) == ("ImportError", 2)
    assert error.message == "the package broken fails on import: RuntimeError: out of order"


def test_a_package_that_ends_its_fork_server_is_named_in_the_error_and_log(allow_package, capfd):
    allow_package("import os\nos._exit(7)")
    with Client() as client:
        error = client.run("import broken").error
    assert error.verdict == Verdict.INTERNAL_ERROR
    assert error.message == "the fork server for broken ended (exit status 7)"
    log = capfd.readouterr().err
    (line,) = (json.loads(line) for line in log.splitlines() if "cell failed to start" in line)
    assert line["reason"] == error.message


def test_its_owner_allows_packages_through_the_environment(monkeypatch):
    monkeypatch.setenv("TASKCELL_PYTHON_PACKAGES", "click, rich")
    with Client() as client:
        assert client.run("import click\nreturn []").ok
        assert not client.run("import numpy\nreturn []").ok


@pytest.mark.parametrize(
    "program",
    [
        "c = Client(); atexit.register(c.close); work(c)",
        "threading.Thread(target=lambda: (threading.main_thread().join(), work(Client()))).start()",
    ],
)
def test_it_works_after_the_main_thread_has_ended(program):
    opening = (
        "import atexit, threading; from taskcell import Client\n"
        "def work(client): print(client.run('return []').ok)\n"
    )
    done = subprocess.run([sys.executable, "-c", opening + program], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"True\n", b"")
