"""`taskcell run` and `taskcell check`, as a user meets them."""

import json
import signal
import subprocess
import sys

import pytest

from tests.engine.flows import Flow, numbers, tagged


@pytest.fixture
def file(tmp_path):
    return tmp_path / "workflow.json"


def data_of(done):
    assert done.returncode == 0, done.stderr
    return [item["json"] for item in json.loads(done.stdout)]


def test_items_go_to_stdout_and_a_line_per_node_to_stderr(cli, file):
    done = cli("run", Flow(numbers(2)).add("Pass", "noOp").save(file))
    assert json.loads(done.stdout) == [{"json": {"n": 1}}, {"json": {"n": 2}}]
    assert [line.split()[:6] for line in done.stderr.splitlines()] == [
        ["✓", "Start", "1", "in,", "2", "out"],
        ["✓", "Pass", "2", "in,", "2", "out"],
    ]


def test_json_prints_n8ns_run_shape_even_after_a_failure(cli, file):
    flow = Flow(numbers(1)).add("Stop", "stopAndError", errorMessage="no")
    done = cli("run", flow.save(file), "--json")
    run = json.loads(done.stdout)
    result = run["data"]["resultData"]
    assert (done.returncode, run["status"], result["error"]["message"]) == (1, "error", "no")
    assert result["runData"]["Start"][0]["data"] == {
        "main": [[{"json": {"n": 1}, "pairedItem": {"item": 0}}]]
    }
    assert result["runData"]["Stop"][0]["source"][0]["previousNode"] == "Start"


def test_input_replaces_the_triggers_pin_and_stands_in_for_an_unknown_trigger(cli, file):
    flow = Flow(numbers(3)).add("Pass", "noOp")
    assert data_of(cli("run", flow.save(file), "--input", "-", input='{"a":1}')) == [{"a": 1}]
    flow.document["nodes"][0]["type"] = "n8n-nodes-base.gmailTrigger"
    assert data_of(cli("run", flow.save(file), "--input", "-", input='{"a":1}')) == [{"a": 1}]


def test_an_unknown_node_stops_the_run_before_it_starts_unless_pinned(cli, file, tmp_path):
    Flow().add("a=b", "slack").save(file)
    done = cli("run", file)
    assert (done.returncode, done.stdout) == (2, "")
    assert "'a=b' (n8n-nodes-base.slack)" in done.stderr
    assert "✓" not in done.stderr
    (tmp_path / "pin.json").write_text('[{"ok": true}]')
    assert data_of(cli("run", file, "--pin", f"a=b={tmp_path}/pin.json")) == [{"ok": True}]


def test_a_malformed_file_gets_one_line(cli, file):
    file.write_text('{"nodes": [}')
    done = cli("run", file)
    assert done.returncode == 2
    assert done.stderr == f"{file}: not valid JSON at line 1, column 12, '}}': Expecting value\n"


def test_env_shows_only_the_variables_listed(cli, file, broker_env):
    flow = Flow().add("Code", "code", 2, jsCode="return [{ a: $env.A, path: $env.PATH ?? null }]")
    assert data_of(cli("run", flow.save(file), "--env", "A=1")) == [{"a": "1", "path": None}]


def test_a_long_wait_exits_with_3_and_says_how_to_resume(cli, file):
    done = cli("run", Flow().add("Wait", "wait").save(file))
    assert (done.returncode, done.stdout) == (3, "")
    assert "taskcell executions resume" in done.stderr


def test_control_characters_do_not_reach_the_terminal(cli, file):
    flow = Flow([{"text": "\x9b2J\x1b[2J"}]).add("Name\x1b[2J", "noOp")
    done = cli("run", flow.save(file))
    assert data_of(done) == [{"text": "\x9b2J\x1b[2J"}]
    assert not {"\x1b", "\x9b"} & set(done.stdout + done.stderr)
    assert r"Name\x1b[2J" in done.stderr


def test_a_loop_is_summed_up_after_its_first_runs(cli, file):
    flow = Flow(numbers(50)).add("Loop", "splitInBatches", 3).add("Body", "noOp", after=("Loop", 1))
    done = cli("run", flow.connect("Body", "Loop").save(file))
    assert len(data_of(done)) == 50
    assert done.stderr.splitlines()[-1].split() == ["Body", "ran", "45", "more", "time(s)"]


def test_an_item_too_deep_to_print_gets_a_message(cli, file):
    flow = Flow([{"n": 0}]).add("Wrap", "aggregate", aggregate="aggregateAllItemData")
    done = cli("run", flow.connect("Wrap", "Wrap").save(file), "--json", "--max-node-runs", "6000")
    assert (done.returncode, done.stdout) == (1, "")
    assert "nested too deeply" in done.stderr


def test_ctrl_c_cancels_and_still_prints_the_run(file):
    Flow().add("Wait", "wait", 1.1, amount=60).save(file)
    command = [sys.executable, "-m", "taskcell_cli", "run", file, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stderr.readline()
        process.send_signal(signal.SIGINT)
        stdout, stderr = process.communicate()
    assert (process.returncode, json.loads(stdout)["status"]) == (130, "canceled")
    assert b"Traceback" not in stderr


def test_a_workflow_without_scripts_does_not_import_grpc(file):
    Flow(numbers(1)).add("Set", "set", 3.4, **tagged(a="={{ $json.n + 1 }}")).save(file)
    command = [sys.executable, "-X", "importtime", "-m", "taskcell_cli", "run", file]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "taskcell_engine.driver" in done.stderr
    assert "grpc" not in done.stderr


def test_check_reports_on_each_file_and_exits_with_the_worst(cli, tmp_path):
    retry = {"retryOnFail": True, "maxTries": 9}
    good = Flow().add("Pass", "noOp", settings=retry).save(tmp_path / "good.json")
    unknown = Flow().add("Slack", "slack").save(tmp_path / "unknown.json")
    assert cli("check", good).returncode == 0
    assert cli("check", good, unknown).returncode == 1
    done = cli("check", good, unknown, tmp_path / "absent.json")
    assert done.returncode == 2
    for part in ("good.json: can run", "clamped to 5", "'Slack'", "No such file", "1 of 3 can run"):
        assert part in done.stdout


@pytest.mark.parametrize("kind", ["stopAndError", "executeWorkflow"])
def test_json_prints_a_run_without_nodes_if_a_required_parameter_is_empty(cli, file, kind):
    Flow().add("Node", kind).save(file)
    done = cli("run", file, "--json")
    run = json.loads(done.stdout)
    assert (done.returncode, run["status"], run["data"]["resultData"]["runData"]) == (
        2,
        "error",
        {},
    )
    assert "is required" in run["data"]["resultData"]["error"]["message"]
