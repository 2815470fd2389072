from tests.engine.flows import Flow, run_node
from tests.nodes.flow_support import ERROR_OUTPUT, condition, conditions, places

ABOVE_ONE = conditions(condition("number", "gt", right=1))


def test_keeps_the_items_that_pass_and_records_the_rest():
    ran = run_node("filter", [{"a": 0}, {"a": 2}], 2.3, conditions=ABOVE_ONE)
    assert places(ran, 2) == [[1], [0]]


def test_only_an_item_whose_condition_fails_leaves_by_the_error_output():
    flow = Flow([{"a": 0}, {"a": "x"}, {"a": 2}])
    ran = flow.add("Filter", "filter", 2.3, settings=ERROR_OUTPUT, conditions=ABOVE_ONE).run()
    assert places(ran, 2) == [[2], [1]]


def test_version_1():
    test = {"number": [{"value1": "={{ $json.a }}", "value2": 1}], "boolean": [{"value1": True}]}
    items = [{"a": 0}, {"a": 2}]
    assert run_node("filter", items, 1, conditions=test).json() == []
    assert run_node("filter", items, 1, conditions=test, combineConditions="OR").json() == items[:1]
