"""Execute Workflow and its trigger."""

import json

import pytest

from taskcell_engine.errors import WorkflowError
from taskcell_engine.findings import survey
from taskcell_engine.library import Library
from taskcell_engine.plan import make_plan
from taskcell_engine.services import RunLimits
from tests.engine.flows import Flow, above, numbers, tagged


def sub(version=1.1, **parameters):
    flow = Flow()
    flow.document["id"] = "sub"
    flow.document["nodes"][0].update(
        type="n8n-nodes-base.executeWorkflowTrigger",
        typeVersion=version,
        parameters=parameters or {"inputSource": "passthrough"},
    )
    return flow


def caller(flow=None, **parameters):
    flow = flow or Flow(numbers(3))
    return flow.add("Call", "executeWorkflow", 1.2, workflowId={"value": "sub"}, **parameters)


def run(flow, called, **options):
    return flow.run(find_workflow={"sub": called.load()}.get, **options)


def fails_above(limit):
    flow = (
        sub().add("If", "if", 2.2, **above(limit)).add("Stop", "stopAndError", errorMessage="big")
    )
    return flow.add("Fine", "noOp", after=("If", 1))


@pytest.mark.parametrize("mode", ["once", "each"])
def test_lineage_leads_through_a_sub_workflows_branches(mode):
    called = (
        sub().add("If", "if", 2.2, **above(1)).add("Both", "merge", 3.2, after=["If", ("If", 1)])
    )
    flow = caller(mode=mode).add("Back", "set", 3.4, **tagged(was="={{ $('Start').item.json.n }}"))
    results = run(flow, called).json()
    assert [json["n"] for json in results] == ([2, 3, 1] if mode == "once" else [1, 2, 3])
    assert all(json["n"] == json["was"] for json in results)


@pytest.mark.parametrize(("version", "count"), [(1.1, 3), (1.2, 6)])
def test_a_newer_trigger_returns_every_run_of_the_last_node(version, count):
    called = sub(version).add("A", "noOp").add("End", "noOp").connect("Start", "End")
    assert len(run(caller(), called).items()) == count


def test_a_sub_workflows_pins_do_not_apply():
    called = sub()
    called.document["pinData"]["Start"] = [{"pinned": True}]
    assert run(caller(), called).json() == numbers(3)


def test_inputs_are_converted_and_the_trigger_keeps_those_it_declares():
    called = sub(workflowInputs={"values": [{"name": "size"}, {"name": "absent"}]})
    inputs = {"value": {"size": "=1{{ $json.n }}"}, "schema": [{"id": "size", "type": "number"}]}
    converting = caller(workflowInputs={**inputs, "attemptToConvertTypes": True})
    assert run(converting, called).json()[0] == {"size": 11, "absent": None}
    assert "'size' is invalid" in run(caller(workflowInputs=inputs), called).error.message


def test_a_trigger_that_would_empty_every_item_is_refused():
    assert "declares no input" in run(caller(), sub(workflowInputs={})).error.message


def test_a_failure_fails_the_caller_and_says_where():
    error = run(caller(), fails_above(1)).error
    assert (error.message, error.description) == ("big", "In 'Stop' of the sub-workflow 'sub'")


def test_per_item_a_failure_is_that_items_alone():
    ran = run(caller(mode="each", settings={"continueOnFail": True}), fails_above(2))
    assert ran.json() == [*numbers(2), {"error": "big"}]


def test_without_waiting_the_items_pass_on_and_a_failure_is_a_warning():
    ran = run(caller(options={"waitForSubWorkflow": False}), fails_above(0))
    assert (ran.json(), ran.warnings()) == (numbers(3), ["The sub-workflow did not finish: big"])


def test_a_long_wait_inside_suspends_the_caller():
    assert run(caller().add("Never", "noOp"), sub().add("Wait", "wait")).status == "waiting"


def test_a_workflow_can_be_given_as_a_parameter():
    written = json.dumps(sub().add("Set", "set", 3.4, **tagged(a=1)).document)
    assert caller(source="parameter", workflowJson=written).run().json()[0] == {"n": 1, "a": 1}


def test_calling_itself_stops_at_the_depth_limit():
    assert "nested more than 32 deep" in run(caller(), caller(sub())).error.message
    assert run(caller(), sub(), limits=RunLimits(sub_workflow_depth=1)).status == "success"


def test_the_limit_of_runs_counts_sub_workflows():
    ran = run(caller(mode="each"), sub().add("A", "noOp"), limits=RunLimits(node_runs=6))
    assert "limit of 6 node runs" in ran.error.message


def test_an_unknown_node_in_a_sub_workflow_is_found_before_the_run():
    found = survey(make_plan(caller().load()), {"sub": sub().add("Slack", "slack").load()}.get)
    assert "'Slack' (n8n-nodes-base.slack)" in found.obstacles[0]


def test_a_folder_is_searched_by_id_then_by_file_name(tmp_path):
    sub().save(tmp_path / "any.json")
    Flow().save(tmp_path / "named.json")
    (tmp_path / "broken.json").write_text("{")
    library = Library(tmp_path)
    assert library.find("sub").id == "sub"
    assert library.find("named").nodes["Start"].type == "n8n-nodes-base.manualTrigger"
    with pytest.raises(WorkflowError, match=r"broken\.json: not valid JSON"):
        library.find("other")
    sub().save(tmp_path / "twin.json")
    with pytest.raises(WorkflowError, match="same id"):
        Library(tmp_path).find("sub")


@pytest.mark.parametrize("mode", ["once", "each"])
def test_an_input_mapped_to_undefined_is_left_out_and_an_unmapped_one_is_null(mode):
    flow = caller(Flow([{"n": 1}, {}]), mode=mode, workflowInputs={"value": {"a": "={{$json.n}}"}})
    declaring = sub(workflowInputs={"values": [{"name": "a"}, {"name": "b"}]})
    assert run(flow, declaring).json() == [{"a": 1, "b": None}, {"b": None}]
    assert run(flow, sub()).json() == [{"n": 1, "a": 1}, {}]


def test_a_called_workflow_counts_as_active():
    called = sub().add("Set", "set", 3.4, **tagged(active="={{ $workflow.active ? 1 : 0 }}"))
    assert run(caller(), called).json()[0]["active"] == 1
