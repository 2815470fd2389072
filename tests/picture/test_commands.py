"""The commands that write a page or print a trail, with a real store between them."""

import json
from pathlib import Path

from tests.engine.flows import above
from tests.picture.pages import branching, data_of


def test_a_saved_execution_gives_the_same_picture_and_its_trails(cli, tmp_path):
    flow = branching().add("Wait", "wait", 1.1, amount=2, unit="days")
    flow.add("None", "filter", 2.2, **above(9))
    flow.add("Join", "merge", 3.2, after=["Last", "None"], mode="chooseBranch")
    live, later = tmp_path / "live.html", tmp_path / "later.html"
    ran = cli("run", flow.save(tmp_path / "flow.json"), "--json")
    execution_id = json.loads(ran.stdout)["id"]
    assert cli("executions", "resume", execution_id, "--html", live).returncode == 0

    assert cli("executions", "show", execution_id, "--html", later).returncode == 0
    for part in ("nodes", "wires", "runs", "links"):
        assert data_of(later.read_bytes())[part] == data_of(live.read_bytes())[part]
    assert data_of(later.read_bytes())["nodes"][-1]["reason"]["brief"] == "an input never came"

    traced = cli("executions", "trace", execution_id, "Wait", 0)
    assert traced.stdout.splitlines()[-3:-1] == ["↑ 'Start'", '    item 3  {"n": 4}']
    refused = cli("executions", "trace", execution_id, "Join", 0)
    assert refused.returncode == 2
    assert "needs items on input 2" in refused.stderr


def test_a_failed_run_writes_its_page(cli, tmp_path):
    flow = branching().add("Stop", "stopAndError", errorMessage="no").add("After", "noOp")
    page = tmp_path / "run.html"
    assert cli("run", flow.save(tmp_path / "flow.json"), "--html", page).returncode == 1
    states = [card["state"] for card in data_of(page.read_bytes())["nodes"]]
    assert states[-3:] == ["success", "error", "idle"]


def test_the_pictured_example_has_a_node_that_does_not_run(cli, broker_env, tmp_path):
    example, page = Path(__file__).parents[2] / "examples/route-orders.json", tmp_path / "run.html"
    assert cli("run", example, "--html", page).returncode == 0
    idle = [card["name"] for card in data_of(page.read_bytes())["nodes"] if card["reason"]]
    assert idle == ["Reorder"]
