"""Which node runs when: both orders, the waiting room, loops and partial runs."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskcell_engine.errors import WorkflowError
from tests.engine.flows import Flow, Recorder, above, numbers, tagged


def fork(order):
    flow = Flow(numbers(1), executionOrder=order)
    flow.add("Low", "noOp", settings={"position": [0, 900]}).add("Low 2", "noOp")
    return flow.add("High", "noOp", after="Start").add("High 2", "noOp")


def test_v1_goes_depth_first_from_the_top_of_the_canvas():
    assert fork("v1").run().order == ["Start", "High", "High 2", "Low", "Low 2"]


@pytest.mark.parametrize("order", ["v0", None])
def test_v0_goes_breadth_first_in_the_order_of_the_connections(order):
    assert fork(order).run().order == ["Start", "Low", "High", "Low 2", "High 2"]


def test_at_one_height_left_goes_first_and_at_one_place_the_last_connection():
    flow = Flow()
    for name, x in [("Right", 5), ("Left", 1), ("Twin", 1)]:
        flow.add(name, "noOp", after="Start", settings={"position": [x, 0]})
    assert flow.run().order == ["Start", "Twin", "Left", "Right"]


def test_an_empty_output_ends_its_branch_only():
    flow = Flow(numbers(2)).add("None", "filter", 2.2, **above(9)).add("Never", "noOp")
    assert flow.add("Sibling", "noOp", after="Start").run().order == ["Start", "None", "Sibling"]


def test_two_connections_into_one_input_run_the_node_twice():
    flow = Flow().add("A", "noOp").add("B", "noOp", after="Start").add("Both", "noOp")
    assert flow.connect("A", "Both").run().order == ["Start", "A", "Both", "B", "Both"]


def test_a_merge_waits_for_the_longer_branch():
    flow = Flow().add("A", "noOp").add("B", "noOp", after="Start").add("B 2", "noOp")
    ran = flow.add("Merge", "merge", 3.2, after=["A", "B 2"]).run()
    assert ran.order == ["Start", "A", "B", "B 2", "Merge"]


def test_a_merge_with_one_input_runs_last_and_before_the_merge_that_it_feeds():
    flow = Flow(numbers(1)).add("If", "if", 2.2, **above(0))
    flow.add("Inner", "merge", 3.2, after=["If", ("If", 1)])
    flow.add("Outer", "merge", 3.2, after=["Inner", "Start"]).add("Side", "noOp", after="Start")
    ran = flow.run()
    assert ran.order == ["Start", "If", "Side", "Inner", "Outer"]
    assert len(ran.items("Outer")) == 2


def test_a_node_that_lacks_a_required_input_is_reported():
    flow = Flow(numbers(1)).add("If", "if", 2.2, **above(0))
    flow.add("Choose", "merge", 3.2, after=["If", ("If", 1)], mode="chooseBranch")
    recorder = Recorder()
    assert flow.run(hooks=[recorder]).order == ["Start", "If"]
    assert recorder.skipped == [("Choose", "it needs items on input 2, and none came")]


@given(st.lists(st.sampled_from([0, 1]), min_size=1, max_size=8), st.sampled_from(["v0", "v1"]))
def test_arrivals_queue_in_order_and_none_is_lost(inputs, order):
    flow = Flow(executionOrder=order).add("Merge", "merge", 3.2, after=[])
    for number, side in enumerate([0, *inputs]):
        flow.add(f"N{number}", "set", 3.4, after="Start", **tagged(side=side, number=number))
        flow.connect(f"N{number}", "Merge", side)
    if order == "v0":
        # There, a Merge needs its first input.
        for number in range(len(inputs)):
            flow.add(f"Pad{number}", "noOp", after="Start").connect(f"Pad{number}", "Merge")
    runs = flow.run().result.run_data["Merge"]
    merged = [item.json for run in runs for item in run.output(0) if item.json]
    for side in (0, 1):
        sent = [number for number, s in enumerate([0, *inputs]) if s == side]
        assert [json["number"] for json in merged if json["side"] == side] == sent


def test_v0_forces_the_empty_branch_into_a_merge():
    flow = Flow(numbers(1), executionOrder="v0").add("If", "if", 2.2, **above(0))
    flow.add("Yes", "noOp").add("No", "noOp", after=("If", 1))
    ran = flow.add("Merge", "merge", 2.1, after=["Yes", "No"]).run()
    assert ran.order == ["Start", "If", "Yes", "No", "Merge"]
    assert ran.json() == [{"n": 1}, {}]


def test_v0_stops_when_a_forced_node_can_never_get_its_inputs():
    flow = Flow(numbers(1), executionOrder="v0").add("If", "if", 2.2, **above(0)).add("A", "noOp")
    flow.add("Three", "merge", 3.2, after=[("If", 1)] * 3, numberInputs=3)
    ran = flow.add("Last", "merge", 3.2, after=["A", "Three"]).run()
    assert (ran.status, ran.order) == ("error", ["Start", "If", "A"])
    assert "'Three' would wait for ever" in ran.error.message


@pytest.mark.parametrize(("version", "body", "done"), [(2, 0, 1), (3, 1, 0)])
def test_a_loop_hands_out_batches_and_then_all_that_came_back(version, body, done):
    flow = Flow(numbers(5)).add("Loop", "splitInBatches", version, batchSize=2)
    flow.add("Body", "set", 3.4, after=("Loop", body), **tagged(run="={{ $runIndex }}"))
    ran = flow.connect("Body", "Loop").run()
    assert [json["run"] for json in ran.json("Loop", done)] == [0, 0, 1, 1, 2]


def test_the_first_version_of_the_loop_just_ends():
    flow = Flow(numbers(11)).add("Loop", "splitInBatches").add("Body", "noOp")
    ran = flow.connect("Body", "Loop").run()
    assert ran.order == ["Start", "Loop", "Body", "Loop", "Body"]
    assert ran.json() == [{"n": 11}]


def test_a_batch_size_below_one_is_an_error():
    ran = Flow().add("Loop", "splitInBatches", 3, batchSize=0).run()
    assert ran.error.message == "The batch size must be 1 or more, not 0"


def test_until_runs_only_what_leads_to_the_node():
    assert fork("v1").run(until="Low").order == ["Start", "Low"]


def test_until_runs_a_merge_that_got_one_input():
    flow = Flow(numbers(3)).add("If", "if", 2.2, **above(0)).add("Yes", "noOp")
    flow.add("No", "noOp", after=("If", 1)).add("Merge", "merge", 3.2, after=["Yes", "No"])
    flow.add("After", "noOp").add("Side", "noOp", after="Start")
    ran = flow.run(until="Merge")
    assert (ran.order[-1], ran.json()) == ("Merge", numbers(3))


def test_until_suggests_a_similar_name():
    with pytest.raises(WorkflowError, match="Did you mean 'High'"):
        fork("v1").run(until="Hihg")
