import pytest

from taskcell_engine.errors import WorkflowError
from tests.engine.flows import Flow, run_node
from tests.nodes.flow_support import CONTINUE, ERROR_OUTPUT, condition, conditions, places

ITEMS = [{"a": 20}, {"a": 2}, {"a": 0}]
RULES = {
    "values": [{"conditions": conditions(condition("number", "gt", right=n))} for n in (10, 1)]
}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [[0], [1]]),
        ({"allMatchingOutputs": True}, [[0], [0, 1]]),
        ({"allMatchingOutputs": "={{ $json.a > 99 }}"}, [[0], [1]]),
        ({"fallbackOutput": "extra", "renameFallbackOutput": "Rest"}, [[0], [1], [2]]),
        ({"fallbackOutput": 0}, [[0, 2], [1]]),
    ],
)
def test_rules(options, expected):
    ran = run_node("switch", ITEMS, 3.2, rules=RULES, options=options)
    assert places(ran, len(expected)) == expected


def test_a_node_that_was_never_edited_passes_every_item():
    assert run_node("switch", ITEMS, 3.2).json() == ITEMS


@pytest.mark.parametrize("version", [1, 2, 3, 3.4])
def test_an_expression_picks_the_output(version):
    def run(*outputs):
        items = [{"a": output} for output in outputs]
        return run_node("switch", items, version, mode="expression", output="={{ $json.a }}")

    assert places(run(3, "1", 3), 4) == [[], [1], [], [0, 2]]
    for wrong in (4, -1, 1.5, None):
        assert "an output from 0 to 3" in run(wrong).error.message


@pytest.mark.parametrize(("version", "expected"), [(1, [[], [2], [0, 1]]), (2, [[0], [1, 2], []])])
def test_rules_of_the_first_versions(version, expected):
    rules = {"rules": [{"operation": "larger", "value2": n, "output": 2} for n in (10, 1)]}
    ran = run_node("switch", ITEMS, version, value1="={{ $json.a }}", rules=rules, fallbackOutput=1)
    assert places(ran, 3) == expected


def test_an_item_whose_rule_fails():
    def run(settings):
        flow = Flow([{"a": "x"}, {"a": 2}])
        return flow.add("Switch", "switch", 3.2, settings=settings, rules=RULES).run()

    assert places(run(ERROR_OUTPUT), 3) == [[], [1], [0]]
    assert list(run(CONTINUE).json()[0]) == ["error"]


@pytest.mark.parametrize(("count", "problem"), [("={{ 2 }}", "numberOutputs"), (10**9, "limit")])
def test_the_outputs_must_be_known_and_few(count, problem):
    with pytest.raises(WorkflowError, match=problem):
        run_node("switch", ITEMS, 3, mode="expression", numberOutputs=count)


def test_an_item_that_fails_a_later_rule_still_leaves_by_those_it_met():
    rules = {"values": [*RULES["values"], {"conditions": conditions(condition("string", "empty"))}]}
    options = {"allMatchingOutputs": True}
    flow = Flow([{"a": 2}]).add(
        "Node", "switch", 3.2, settings=CONTINUE, rules=rules, options=options
    )
    ran = flow.run()
    assert (list(ran.json()[0]), ran.json(output=1)) == (["error"], [{"a": 2}])
