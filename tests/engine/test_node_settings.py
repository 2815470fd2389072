"""Disabled nodes, pins, Always Output Data, Execute Once, On Error and retries."""

import copy

import pytest

from taskcell_engine.items import Link
from tests.engine.flows import Flow, JumpingClock, above, numbers, tagged

ERROR_OUTPUT = {"onError": "continueErrorOutput"}
MIXED = [{"n": 5}, {"n": "x"}, {"n": 0}]


def stopping(**settings):
    return Flow(numbers(2)).add("Stop", "stopAndError", errorMessage="no", settings=settings)


def test_a_disabled_node_passes_its_first_input_on_whatever_its_type():
    flow = Flow(numbers(2)).add("Slack", "slack", 2, settings={"disabled": True}, channel="x")
    flow.document["pinData"]["Slack"] = [{"ignored": True}]
    assert flow.add("After", "noOp").run().json() == numbers(2)


def test_a_pin_stands_in_for_a_node_of_any_type():
    flow = Flow().add("Slack", "slack", 2).add("After", "noOp")
    flow.document["pinData"]["Slack"] = [{"json": {"a": 1}}, {"b": 2}]
    assert flow.run().json() == [{"a": 1}, {"b": 2}]


def test_always_output_data_gives_one_empty_item_linked_to_all_the_input():
    flow = Flow(numbers(2)).add(
        "None", "filter", 2.2, settings={"alwaysOutputData": True}, **above(9)
    )
    [item] = flow.run().items()
    assert (item.json, item.links) == ({}, (Link(0), Link(1)))


def test_execute_once_takes_the_first_item():
    flow = Flow(numbers(3)).add("Once", "set", 3.4, settings={"executeOnce": True}, **tagged(a=1))
    assert flow.run().json() == [{"n": 1, "a": 1}]


def test_a_failure_stops_the_workflow_and_keeps_the_nodes_input():
    ran = stopping().add("Never", "noOp").run()
    assert (ran.status, ran.error.node_name, ran.order) == ("error", "Stop", ["Start", "Stop"])
    [step] = ran.execution.data.execution_data.stack
    assert [item.json for item in step.data.main[0]] == numbers(2)


@pytest.mark.parametrize(
    "setting", [{"onError": "continueRegularOutput"}, {"continueOnFail": True}]
)
def test_a_node_that_fails_as_a_whole_and_continues_passes_its_input_on(setting):
    ran = stopping(**setting).add("After", "noOp").run()
    assert (ran.status, ran.json()) == ("success", numbers(2))
    assert ran.record("Stop").error.message == "no"


def test_such_a_failure_counts_if_nothing_runs_after_it():
    assert stopping(onError="continueRegularOutput").run().status == "error"


def test_a_node_that_fails_as_a_whole_sends_its_input_to_the_error_output():
    ran = stopping(**ERROR_OUTPUT).run()
    assert ran.json() == []
    assert ran.json(output=1) == [{"n": 1, "error": "no"}, {"n": 2, "error": "no"}]


def test_data_that_looks_like_an_error_takes_the_error_output():
    items = [{"error": "a", "message": "m"}, {"error": "b", "code": 1}, {"error": ""}]
    ran = Flow(items).add("Check", "noOp", settings=ERROR_OUTPUT).run()
    assert (ran.json(), ran.json(output=1)) == (items[1:], items[:1])


@pytest.mark.parametrize(
    ("kind", "version", "parameters", "error_output"),
    [
        ("if", 2.2, above(1), 2),
        ("filter", 2.2, above(1), 1),
        ("switch", 3.2, {"rules": {"values": [above(1)]}}, 1),
    ],
)
def test_an_item_whose_condition_fails_takes_the_error_output(
    kind, version, parameters, error_output
):
    ran = Flow(MIXED).add("Check", kind, version, settings=ERROR_OUTPUT, **parameters).run()
    [failed] = ran.json(output=error_output)
    assert (failed["n"], list(failed)) == ("x", ["n", "error"])
    assert ran.json() == [{"n": 5}]


def test_a_message_that_says_canceled_is_still_an_error():
    assert Flow().add("Stop", "stopAndError", errorMessage="order canceled").run().status == "error"


def test_no_node_changes_the_stored_output_of_an_earlier_one():
    left, right = [{"id": 1, "a": {"x": 1}, "b": 1}], [{"id": 1, "a": {"x": 2}, "b": 2}]
    flow = Flow().add("Left", "noOp").add("Right", "noOp", after="Start")
    flow.document["pinData"] = copy.deepcopy({"Left": left, "Right": right})
    match = {"values": [{"field1": "id", "field2": "id"}]}
    mix = {"resolve": "mix", "exceptWhenMix": "b", "mergeByFields": match}
    ran = flow.add("Compare", "compareDatasets", 2.3, after=["Left", "Right"], **mix).run()
    assert ran.json(output=2) == [{"id": 1, "a": {"x": 1}, "b": 2}]
    assert (ran.json("Left"), ran.json("Right")) == (left, right)


@pytest.mark.parametrize(
    ("settings", "pauses"),
    [
        ({}, [1, 1]),
        ({"maxTries": 1, "waitBetweenTries": 0}, [1]),
        ({"maxTries": 9, "waitBetweenTries": 60_000}, [5, 5, 5, 5]),
        ({"maxTries": 2, "waitBetweenTries": 250}, [0.25]),
    ],
)
def test_retries_are_clamped(settings, pauses):
    clock = JumpingClock()
    ran = stopping(retryOnFail=True, **settings).run(clock=clock)
    assert (ran.status, clock.sleeps, ran.record().tries) == ("error", pauses, len(pauses) + 1)


@pytest.mark.parametrize(("items", "tries"), [([{"error": 0}, {}], 3), ([{}, {"error": "x"}], 1)])
def test_only_an_error_in_the_first_item_causes_a_retry(items, tries):
    ran = Flow(items).add("Node", "noOp", settings={"retryOnFail": True}).run(clock=JumpingClock())
    assert (ran.status, ran.record().tries) == ("success", tries)


def test_pinned_items_keep_the_links_of_their_first_run():
    flow = Flow(numbers(2)).add("Pinned", "noOp").add("One", "limit", after="Start")
    flow.connect("One", "Pinned").document["pinData"]["Pinned"] = numbers(2)
    assert [item.paired for item in flow.run().items("Pinned", run=1)] == [0, 1]
