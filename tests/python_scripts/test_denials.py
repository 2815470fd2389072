"""What is refused says why. The kernel's own denials are proved with the runner's tests."""

import socket
import subprocess
import sys

import pytest

NETWORK = "scripts cannot open network connections"
FILES = "scripts cannot read or write files"
PROGRAMS = "scripts cannot start programs"


@pytest.fixture
def targets(tmp_path):
    (tmp_path / "canary").write_text("secret")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"folder, address = {str(tmp_path)!r}, {listener.getsockname()!r}\n"


@pytest.mark.parametrize(
    ("code", "denial"),
    [
        ("import socket; socket.create_connection(address)", NETWORK),
        ("from http import client; client.HTTPConnection(*address).connect()", NETWORK),
        ("import urllib.request", NETWORK),
        ("import asyncio; asyncio.run(asyncio.open_connection(*address))", NETWORK),
        ("import logging.handlers as h; h.SocketHandler(*address).makeSocket()", NETWORK),
        ("open(folder + '/canary').read()", FILES),
        ("import pathlib; pathlib.Path(folder, 'canary').read_text()", FILES),
        ("import io; io.open(folder + '/socket', 'w')", FILES),
        ("import os; os.listdir(folder)", FILES),
        ("import os; os.remove(folder + '/canary')", FILES),
        ("import sqlite3; sqlite3.connect(folder + '/db')", FILES),
        ("import pandas; pandas.read_csv(folder + '/canary')", FILES),
        ("import subprocess; subprocess.run('true')", PROGRAMS),
        ("import os; os.system('true')", PROGRAMS),
        ("import os; os.popen('true').close()", PROGRAMS),
        ("import os; os.fork()", PROGRAMS),
        ("import os; os.execv('/bin/true', ['true'])", PROGRAMS),
        ("import os; os.posix_spawn('/bin/true', ['true'], {})", PROGRAMS),
    ],
)
def test_a_denied_action_is_named(run, targets, code, denial):
    error = run(targets + code).error
    assert error.message.startswith(denial)
    assert error.line == 2
    subprocess.run([sys.executable, "-c", targets + code], check=True)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import requests", NETWORK),
        ("import ctypes", "not allowed to import ctypes"),
        ("from pickle import *", "not allowed to import pickle"),
        ("import no_such_package", "no_such_package is not installed"),
        ("from . import sibling", "relative imports"),
        ("eval('1')", "cannot use eval()"),
        ("getattr(print, '__se' + 'lf__')", "cannot use __self__"),
        ("getattr(_json, '__reduce__')", "cannot use __reduce__"),
    ],
)
def test_refusals_while_running(run, code, message):
    assert message in run(code).error.message


@pytest.mark.parametrize(
    "code",
    [
        "().__class__.__base__.__subclasses__()",
        "(lambda: 0).__globals__",
        "(n for n in ()).gi_frame",
        "__import__('os')",
        "f'{__builtins__}'",
        "from json import __builtins__ as b",
        "match print:\n    case object(__self__=b): pass",
    ],
)
def test_internals_are_refused_before_anything_runs(run, code):
    result = run(f"print('ran')\n{code}")
    assert (result.error.type, result.logs) == ("SecurityError", [])
    assert result.error.line == code.count("\n") + 2


def test_a_refused_import_can_be_caught(run):
    assert (
        run("try:\n    import requests\nexcept ImportError:\n    return 'plan B'").value == "plan B"
    )
