"""`taskcell run` with a Wait, and `taskcell executions`."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from taskcell_cli.main import main
from tests.engine.flows import Flow, numbers, tagged


@pytest.fixture
def taskcell(tmp_path, monkeypatch):
    """Runs a command in this process, with a database of its own."""
    monkeypatch.setenv("TASKCELL_DB", f"sqlite:///{tmp_path}/executions.db")
    monkeypatch.setattr("gc.set_threshold", lambda *_: None)
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0):
        done = CliRunner().invoke(main, map(str, arguments), catch_exceptions=False)
        assert done.exit_code == code, done.output
        return done

    return run


@pytest.fixture
def waiting(taskcell, tmp_path):
    """The id of an execution that `run` has saved."""
    flow = Flow(numbers(2)).add("Wait", "wait", resume="webhook")
    flow.add("After", "set", 3.4, **tagged(after=1)).document["name"] = "Name\x1b[2J\nmore"
    done = taskcell("run", flow.save(tmp_path / "flow.json"), code=3)
    assert "http://127.0.0.1:5678/webhook-waiting/" in done.stderr
    return re.search(r"taskcell executions resume (\w+)", done.stderr)[1]


def data(done):
    return [item["json"] for item in json.loads(done.stdout)]


def listed(taskcell, *options):
    return json.loads(taskcell("executions", "list", "--json", *options).stdout)


def test_a_run_that_waits_is_resumed_once_without_its_file(taskcell, waiting):
    Path("flow.json").unlink()
    assert data(taskcell("executions", "resume", waiting)) == [{"n": n, "after": 1} for n in (1, 2)]
    assert "'success', not 'waiting'" in taskcell("executions", "resume", waiting, code=2).stderr
    assert "cannot be retried" in taskcell("executions", "retry", waiting, code=2).stderr
    assert "'Start'" in taskcell("executions", "trace", waiting, "After", 1).stdout
    assert taskcell("executions", "prune", "--json").stdout == '{"deleted":0}\n'
    assert taskcell("executions", "prune", "--keep-days", 0, "--json").stdout == '{"deleted":1}\n'
    assert "no execution" in taskcell("executions", "show", waiting, code=2).stderr


def test_resume_takes_items_and_can_leave_the_rest_to_a_server(taskcell, waiting):
    Path("answer.json").write_text('{"yes": true}')
    taskcell("executions", "resume", waiting, "--input", "answer.json", "--detach")
    assert [row["id"] for row in listed(taskcell, "--status", "queued")] == [waiting]
    assert data(taskcell("executions", "resume", waiting)) == [{"yes": True, "after": 1}]


def test_list_and_show_print_what_was_saved_as_harmless_text(taskcell, waiting):
    table = taskcell("executions", "list").stdout
    assert re.fullmatch(rf"ID .*\n{waiting}  waiting  Name\\x1b\[2J more .* for a call\n", table)
    assert listed(taskcell, "--workflow", "another") == []
    shown = taskcell("executions", "show", waiting, "--html", "page.html").stdout
    assert "'Wait' waits for a call to http://" in shown
    assert "\x1b" not in shown
    assert Path("page.html").stat().st_mode & 0o777 == 0o600
    run = json.loads(taskcell("executions", "show", waiting, "--json").stdout)
    assert list(run["data"]["resultData"]["runData"]) == ["Start", "Wait"]
    source = taskcell("executions", "show", waiting, "--workflow").stdout
    assert source.strip() == Path("flow.json").read_text()


def test_cancel_and_retry(taskcell, waiting):
    assert '"status":"canceled"' in taskcell("executions", "cancel", waiting, "--json").stdout
    taskcell("executions", "retry", waiting, code=3)


def test_run_saves_a_sub_workflow_that_it_does_not_wait_for(taskcell, tmp_path):
    inner = json.dumps(Flow().add("Wait", "wait").add("After", "noOp").document)
    flow = Flow(numbers(1)).add(
        "Call",
        "executeWorkflow",
        source="parameter",
        workflowJson=inner,
        options={"waitForSubWorkflow": False},
    )
    taskcell("run", flow.save(tmp_path / "flow.json"))
    (row,) = listed(taskcell)
    assert data(taskcell("executions", "resume", row["id"])) == numbers(1)


def test_run_says_when_it_cannot_save_or_write(taskcell, tmp_path):
    file = Flow().add("Wait", "wait").save(tmp_path / "flow.json")
    assert "could not be saved" in taskcell("run", file, "--db", f"sqlite:///{file}", code=4).stderr
    assert "Wait" not in taskcell("run", file, "--html", "missing/page.html", code=2).stderr


def test_a_run_that_does_not_wait_leaves_the_store_alone(tmp_path):
    file = Flow().save(tmp_path / "flow.json")
    command = [sys.executable, "-X", "importtime", "-m", "taskcell_cli", "run", file]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "taskcell_engine.driver" in imports
    assert "sqlalchemy" not in imports
