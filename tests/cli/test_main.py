import importlib.metadata
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from taskcell_cli.main import main

# The modules that our own code may need only on Linux are hidden, and so is the platform's name.
ELSEWHERE = """
import asyncio, click, grpc.aio, platformdirs, sys, zoneinfo
sys.platform = "darwin"
sys.modules.update(dict.fromkeys(["uvloop", "pyseccomp", "resource", "fcntl", "taskcell_runner"]))
import taskcell_cli.__main__
"""


def test_version(cli):
    assert importlib.metadata.version("taskcell") in cli("--version").stdout


@pytest.mark.parametrize("name", main.list_commands(None))
def test_every_command_is_listed_and_has_help_with_an_example(name):
    assert re.search(rf"^  {name}  ", CliRunner().invoke(main, ["--help"]).output, re.MULTILINE)
    assert f"taskcell {name}" in CliRunner().invoke(main, [name, "--help"]).output


@pytest.mark.parametrize("name", main.get_command(None, "executions").commands)
def test_every_subcommand_has_help_with_an_example(name):
    shown = CliRunner().invoke(main, ["executions", name, "--help"]).output
    assert f"  taskcell executions {name}" in shown


@pytest.mark.parametrize(
    ("typed", "offered"), [("ex", ["exec", "executions"]), ("exec --ea", ["--each"])]
)
def test_shell_completion(cli, typed, offered):
    words = {"COMP_WORDS": f"taskcell {typed}", "COMP_CWORD": str(len(typed.split()))}
    done = cli(env={**os.environ, **words, "_TASKCELL_COMPLETE": "bash_complete"})
    assert [line.partition(",")[2] for line in done.stdout.splitlines()] == offered


@pytest.mark.parametrize("command", ["exec a.py", "run a.json", "doctor", "broker"])
def test_off_linux_a_remote_broker_works_and_local_cells_point_to_docker(
    shared_broker, tmp_path, command
):
    def run(*more):
        argv = [sys.executable, "-c", ELSEWHERE, *command.split(), *more]
        return subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True)

    (tmp_path / "a.py").write_text("return []")
    (tmp_path / "a.json").symlink_to(Path(__file__).parents[2] / "examples/orders.json")
    local = run()
    assert (local.returncode, "Docker image" in local.stderr) == (4, True), local.stderr
    if " " in command:
        assert run("--broker", shared_broker.address).returncode == 0
