import json
import subprocess

import pytest

from tests.services import TASKCELL

pytestmark = pytest.mark.usefixtures("broker_env")


@pytest.fixture
def execute(cli, tmp_path):
    def run(name, code, *arguments, **options):
        (tmp_path / name).write_bytes(code.encode())
        return cli("exec", name, *arguments, cwd=tmp_path, **options)

    return run


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("a.py", "\ufeffprint('log')\r\nreturn {'n': _json.n * 2}\r\n"),
        ("a.js", "\ufeffconsole.log('log');\r\nreturn {n: $json.n * 2}\r\n"),
    ],
)
def test_items_go_to_stdout_and_logs_to_stderr(execute, name, code):
    done = execute(name, code, "--each", "--items", "-", input='{"n": 1}\n{"json": {"n": 2}}')
    assert (done.returncode, done.stderr) == (0, "log\nlog\n")
    assert json.loads(done.stdout) == [
        {"json": {"n": 2}, "pairedItem": {"item": 0}},
        {"json": {"n": 4}, "pairedItem": {"item": 1}},
    ]


def test_a_failure_shows_logs_type_line_and_item(execute):
    done = execute("a.py", "print('before')\nreturn _item['json']['nope']", "--each")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.splitlines() == [
        "before",
        "a.py: KeyError: 'nope' [line 2, item 0]",
        "  2 | return _item['json']['nope']",
    ]


@pytest.mark.parametrize(
    ("code", "option", "words"),
    [
        ("while True: pass", "--timeout=0.2", "wall time limit of 0.2 s"),
        ("x = bytearray(64 << 20)", "--memory=32", "memory limit of 32 MiB"),
    ],
)
def test_limits(execute, code, option, words):
    done = execute("a.py", code, option)
    assert done.returncode == 1
    assert words in done.stderr


def test_a_script_cannot_drive_the_terminal(execute):
    done = execute("a.py", r"print('\x1b[2J'); raise ValueError('\x1b[2J')")
    assert "\x1b" not in done.stderr
    assert r"\x1b[2J" in done.stderr


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("a.rb", [], "must end in .py or .js"),
        ("a.py", ["--items", "-"], "<stdin>: not valid JSON at line 1"),
        ("a.py", ["--items", "missing.json"], "missing.json"),
        ("a.py", ["--timeout", "61"], "at most 60"),
        ("a.py", ["--broker", "nowhere"], "not an address"),
    ],
)
def test_bad_input_exits_with_2(execute, name, arguments, words):
    done = execute(name, "return []", *arguments, input="{nope}")
    assert done.returncode == 2
    assert words in done.stderr
    assert "Traceback" not in done.stderr


def test_an_absent_broker_exits_with_4(execute, tmp_path, monkeypatch):
    monkeypatch.setenv("TASKCELL_TOKEN", "t")
    done = execute("a.py", "return []", "--broker", f"unix:{tmp_path}/absent")
    assert done.returncode == 4
    assert "no connection to the broker" in done.stderr


def test_output_that_cannot_be_written_exits_with_4(tmp_path):
    (script := tmp_path / "a.py").write_text("return []")
    with open("/dev/full", "wb") as full:
        done = subprocess.run([*TASKCELL, "exec", script], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (4, b"Error: [Errno 28] No space left on device\n")
