"""Why a node did not run, and why a run came when it did."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskcell_engine.picture.history import History
from taskcell_engine.picture.idle import Idleness
from taskcell_engine.picture.order import Order
from taskcell_engine.plan import make_plan
from taskcell_engine.services import RunLimits
from tests.engine.flows import Flow, above, numbers
from tests.picture.pages import at, branching, data_of, html, saved


def reason(flow, node, **options):
    found = Idleness(History(*saved(flow, **options))).reason(node)
    return f"{found.brief}: {found.text}"


def why(flow, node):
    return Order(History(*saved(flow))).explain(node, 0)


def one_sided(**settings):
    """If sends every item to its second output."""
    return Flow(numbers(2), **settings).add("If", "if", 2.2, **above(5))


def test_no_items_came():
    flow = one_sided().add("A", "noOp").add("B", "noOp").add("C", "noOp", settings={"disabled": 1})
    assert reason(flow, "A") == "no items came: No items reached it: 'If' gave none on 'true'."
    assert reason(flow, "B") == "no items came: No items reached it: 'A' did not run."
    assert reason(flow, "C").startswith("disabled: ")


def test_a_loop_that_got_nothing_back_is_never_done():
    flow = Flow(numbers(2)).add("Loop", "splitInBatches", 3).add("Done", "noOp")
    flow.add("Body", "filter", 2.2, after=("Loop", 1), **above(5)).connect("Body", "Loop")
    assert reason(flow, "Done").endswith("because nothing came back to it from its latest batch.")


def test_a_required_input_never_came():
    flow = one_sided().add("Merge", "merge", 3.2, after=[("If", 1), "If"], mode="chooseBranch")
    assert reason(flow, "Merge") == (
        "an input never came: Items reached it, but it needs items on input 2, and none came."
    )
    assert "'Merge' did not run" in reason(flow.add("After", "noOp"), "After")


def test_the_old_order_needs_the_first_input():
    flow = one_sided(executionOrder="v0").add("Merge", "merge", 3.2, after=["If", ("If", 1)])
    assert "needs items on its first input" in reason(flow, "Merge")


def test_a_stop_explains_only_the_nodes_that_it_cut_off():
    flow = one_sided().add("Dead", "noOp").add("Early", "noOp", after=("If", 1))
    flow.add("Stop", "stopAndError", after=("If", 1), errorMessage="no")
    flow.add("Late", "noOp", after=("If", 1)).add("Merge", "merge", 3.2, after=["Early", "Late"])
    for node in ("Late", "Merge"):
        assert reason(flow, node).endswith("never came. The execution stopped when 'Stop' failed.")
    assert reason(flow, "Dead").startswith("no items came")


def test_a_limit_stopped_it():
    found = reason(branching(), "High", limits=RunLimits(node_runs=2))
    assert "running, or about to. Stopped before 'High' at the limit of 2" in found


def test_it_is_waiting():
    flow = Flow().add("Wait", "wait", 1.1, amount=2, unit="days").add("After", "noOp")
    assert reason(flow, "After") == "not yet: The execution is waiting at 'Wait'."


def test_it_has_not_begun():
    plan = make_plan(branching().load())
    idleness = Idleness(History(plan.workflow, plan.new_execution()))
    assert {idleness.reason(node).brief for node in plan.nodes} == {"not yet"}


def test_it_is_outside_the_plan():
    flow = branching().add("Hook", "scheduleTrigger", after=[])
    flow.add("Off", "scheduleTrigger", after=[], settings={"disabled": True})
    for node in ("Low", "Last"):
        assert reason(flow, node, until="High").startswith("outside --until: ")
    assert reason(flow, "Hook").startswith("not reachable: The execution started at 'Start'")
    assert reason(flow, "Off").startswith("disabled: ")


def test_items_left_over_at_a_node_that_ran():
    flow = Flow().add("A", "noOp").add("B", "noOp", after="Start")
    flow.add("Merge", "merge", 3.2, after=["Start", "A"], mode="chooseBranch").connect("B", "Merge")
    assert "needs items on input 2" in Idleness(History(*saved(flow))).leftover("Merge")


@pytest.mark.parametrize(
    ("order", "position", "expected"),
    [
        ("v1", (0, 50), "came before 'A', which is lower on the canvas"),
        ("v1", (0, 900), "ran after 'A', which is higher on the canvas"),
        ("v1", (-9, 100), "came before 'A', which is level and further right"),
        ("v1", (0, 100), "came before 'A', which has the same position"),
        ("v0", (0, 50), "ran after 'A', by the order of the outputs and their connections"),
    ],
)
def test_why_one_branch_ran_first(order, position, expected):
    flow = Flow(executionOrder=order).add("A", "noOp")
    assert expected in why(flow.add("B", "noOp", after="Start", settings=at(*position)), "B")


def test_a_branch_is_ranked_against_one_that_never_had_its_turn():
    flow = Flow().add("Stop", "stopAndError", errorMessage="no").add("B", "noOp", after="Start")
    assert "came before 'B', which is lower" in why(flow, "Stop")


def test_why_a_merge_ran_when_it_did():
    assert (
        why(branching(), "Merge") == "It waited for each of its inputs. The last came from 'Low'."
    )
    flow = one_sided().add("Merge", "merge", 3.2, after=["If", ("If", 1)])
    assert why(flow, "Merge").startswith("Nothing came on input 1, so it waited")


def test_the_old_order_forces_a_branch():
    flow = Flow(executionOrder="v0").add("Apart", "noOp", after=[])
    flow.add("Merge", "merge", 3.2, after=["Start", "Apart"])
    assert why(flow, "Apart").startswith("The v0 order started it with an empty item")


KINDS = {
    "noOp": (1, {}),
    "if": (2.2, above(1)),
    "filter": (2.2, above(5)),
    "merge": (3.2, {"mode": "chooseBranch"}),
    "stopAndError": (1, {"errorMessage": "no"}),
}


@st.composite
def tangles(draw):
    flow = Flow(numbers(2), executionOrder=draw(st.sampled_from(["v1", "v0"])))
    kinds = dict(enumerate(draw(st.lists(st.sampled_from(list(KINDS)), max_size=7))))
    outputs = [("Start", 0), *((f"N{n}", 0) for n in kinds)]
    outputs += [(f"N{n}", 1) for n, kind in kinds.items() if kind == "if"]
    for n, kind in kinds.items():
        feeders = st.sampled_from(outputs[:2]) | st.sampled_from(outputs)
        after = [draw(feeders) for _ in range(2 if kind == "merge" else 1)]
        settings = at(draw(st.integers(0, 2)), draw(st.integers(0, 2)))
        version, parameters = KINDS[kind]
        flow.add(f"N{n}", kind, version, after=after, settings=settings, **parameters)
    return flow


@given(tangles())
def test_explanations_agree_with_the_scheduler(flow):
    picture = data_of(html(flow, limits=RunLimits(node_runs=30)))
    for run in picture["runs"]:
        assert not re.search(r"after '\w+', which is (lower|level and further right)", run["why"])
        assert not re.search(r"before '\w+', which is (higher|level and further left)", run["why"])
    for number, card in enumerate(picture["nodes"]):
        assert bool(card["reason"]) != bool(card["runs"])
        brief = card["reason"] and card["reason"]["brief"]
        is_fed = any(wire["items"] for wire in picture["wires"] if wire["target"] == number)
        assert brief != "no output"
        assert not (is_fed and brief in ("no items came", "not reachable"))
        assert brief != "stopped first" or picture["status"] == "error"
