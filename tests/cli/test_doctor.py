import json
import os
import subprocess
import sys
import textwrap

import pytest

from taskcell.v1 import task_pb2 as pb
from taskcell_runner import denials
from taskcell_runner.runtimes.node import NodeRuntime


def test_it_proves_every_denial_in_both_cells(account):
    command = [*account.switch, account.python, "-m", "taskcell_cli", "doctor"]
    env = {**os.environ, **account.env, "COLUMNS": "200"}
    done = subprocess.run(command, capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("denied (") == 2 * len(denials.ATTEMPTS)
    assert "ABI" in done.stdout


@pytest.mark.parametrize("name", denials.ATTEMPTS)
def test_each_attempt_succeeds_unconfined(name):
    python, javascript = (
        denials.script(denials.ATTEMPTS[name], language)
        for language in (pb.LANGUAGE_PYTHON, pb.LANGUAGE_JAVASCRIPT)
    )
    with denials.canaries() as targets:
        t = json.dumps(targets)
        commands = (
            [sys.executable, "-c", f"def f(t):\n{textwrap.indent(python, ' ')}\nprint(f({t}))"],
            [
                NodeRuntime.find().binary,
                "-e",
                f"(async t => {{{javascript}}})({t}).then(console.log)",
            ],
        )
        for command in commands:
            assert subprocess.check_output(command, text=True).endswith("allowed\n")
