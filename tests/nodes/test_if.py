import pytest

from taskcell_engine.errors import WorkflowError
from taskcell_engine.nodes import _questions
from taskcell_engine.surroundings import Surroundings
from tests.engine.flows import Flow, run_node
from tests.nodes.flow_support import CONTINUE, ERROR_OUTPUT, condition, conditions, places

NOON = "2024-03-05T12:00:00Z"


def run_if(items, *rows, **options):
    return run_node("if", items, 2.2, conditions=conditions(*rows, **options))


def holds(kind, operation, a, b=None, **options):
    return bool(run_if([{"a": a, "b": b}], condition(kind, operation), **options).json())


@pytest.mark.parametrize(
    ("kind", "operation", "b", "passing", "failing"),
    [
        ("string", "exists", None, "", None),
        ("string", "notExists", None, None, ""),
        ("string", "empty", None, None, " "),
        ("string", "equals", "", None, "a"),
        ("string", "notEquals", "a", "A", "a"),
        ("string", "contains", "b", "abc", "ABC"),
        ("string", "notContains", "b", None, "b"),
        ("string", "startsWith", "a", "ab", "ba"),
        ("string", "notEndsWith", "a", "ab", "ba"),
        ("number", "notEmpty", None, 0, None),
        ("number", "equals", 0, 0.0, None),
        ("number", "gt", -1, None, -1),
        ("number", "lte", 2, 2, 2.5),
        ("boolean", "true", None, True, None),
        ("boolean", "false", None, None, True),
        ("boolean", "equals", False, False, None),
        ("array", "empty", None, None, [None]),
        ("array", "contains", 1, [2, 1], [True, "1"]),
        ("array", "lengthGte", 2, [1, 2], [1]),
        ("array", "lengthNotEquals", 0, [1], None),
        ("object", "notEmpty", None, {"a": None}, {}),
        ("dateTime", "equals", NOON, "2024-03-05T13:00:00+01:00", "2024-03-05"),
        ("dateTime", "notEquals", NOON, "2024-03-05", None),
        ("dateTime", "afterOrEquals", NOON, "2024-03-05 12:00", "2024-03-05T11:59:59.999Z"),
    ],
)
def test_operators(kind, operation, b, passing, failing):
    ran = run_if([{"a": passing, "b": b}, {"a": failing, "b": b}], condition(kind, operation))
    assert places(ran, 2) == [[0], [1]]


def test_case_can_be_ignored():
    assert holds("string", "equals", "ÉA", "éa", caseSensitive=False)
    assert holds("array", "contains", [1, "A"], "a", caseSensitive=False)


@pytest.mark.parametrize(
    ("kind", "a", "b"),
    [("number", "2", 2), ("string", [1], "[1]"), ("boolean", "yes", True), ("boolean", 0, False)],
)
def test_types_are_converted_only_when_loose(kind, a, b):
    assert holds(kind, "equals", a, b, typeValidation="loose")
    error = run_if([{"a": a, "b": b}], condition(kind, "equals")).error
    assert error.message.startswith(f"Expected a {kind}")
    assert error.message.endswith("in condition 1")


def test_conversions_that_changed_between_versions():
    assert holds("boolean", "true", "false", typeValidation="loose", version=1)
    assert holds("boolean", "false", "false", typeValidation="loose", version=2)
    assert holds("number", "equals", "", 0, typeValidation="loose", version=2)
    assert holds("number", "empty", "", typeValidation="loose", version=3)


def test_a_date_without_a_zone_is_in_the_workflows():
    test = conditions(condition("dateTime", "equals", "2024-03-05T21:00:00", NOON))
    assert Flow([{}], timezone="Asia/Seoul").add("If", "if", 2, conditions=test).run().json()


def test_other_date_formats(broker_env):
    dates = ["Tue, 05 Mar 2024 12:00:00 GMT", "20240305T12", "March 5, 2024 12:00", "2024"]
    ran = run_if([{"a": date} for date in dates], condition("dateTime", "equals", right=NOON))
    assert places(ran, 2) == [[0, 1, 2], [3]]
    assert (
        "Expected a date" in run_if([{"a": "soon"}], condition("dateTime", "exists")).error.message
    )


def test_a_settled_outcome_hides_later_type_errors_but_not_broken_expressions():
    exists = condition("string", "exists")
    assert run_if([{"a": ""}], exists, condition("number", "gt"), combinator="or").json()
    broken = condition("string", "exists", "={{ $('Nowhere').item.json.a }}")
    assert "Nowhere" in run_if([{"a": ""}], exists, broken, combinator="or").error.message


def test_regular_expressions_are_javascripts_and_take_one_task(broker_env, monkeypatch):
    tasks, run_script = [], Surroundings.run_script

    def counted(*arguments, **options):
        tasks.append(arguments)
        return run_script(*arguments, **options)

    monkeypatch.setattr(Surroundings, "run_script", counted)
    rows = [
        condition("string", "regex", right=r"/^(?<first>\p{L})/gu"),
        condition("string", "notRegex", right="/Z$/i"),
    ]
    ran = run_if([{"a": text} for text in ("éa", "éb", "1a", "az")], *rows)
    assert places(ran, 2) == [[0, 1], [2, 3]]
    assert len(tasks) == 1


def test_a_bad_regular_expression_is_named(broker_env):
    error = run_if([{"a": "x"}], condition("string", "regex", right="(")).error
    assert "regular expression: /(/" in error.message


def test_a_runaway_regular_expression_is_stopped(broker_env):
    backtracking = condition("string", "regex", right="^(a+)+$")
    assert run_if([{"a": "a" * 60}], backtracking).json()
    error = run_if([{"a": "a" * 60 + "!"}], backtracking).error
    assert error.message.startswith("A regular expression did not finish")
    assert "CPU" in error.message


def test_an_unknown_operator_is_false_with_a_warning():
    ran = run_if([{"a": 2, "b": 1}], condition("number", "larger"))
    assert places(ran, 2) == [[], [0]]
    assert "'larger'" in ran.warnings()[0]


def test_an_item_whose_condition_fails_leaves_by_the_error_output_or_else_by_false():
    def run(settings):
        test = conditions(condition("number", "gt", right=1))
        flow = Flow([{"a": 2}, {"a": "x"}, {"a": 0}])
        return flow.add("If", "if", 2.2, settings=settings, conditions=test).run()

    assert places(run(CONTINUE), 2) == [[0], [1, 2]]
    assert places(run(ERROR_OUTPUT), 3) == [[0], [2], [1]]
    assert list(run(ERROR_OUTPUT).json(output=2)[0]) == ["a", "error"]


@pytest.mark.parametrize(
    ("kind", "row", "passing", "failing"),
    [
        ("boolean", {}, False, 0),
        ("number", {"value2": 1}, None, 1),
        ("number", {"operation": "equal", "value2": 1}, 1, "1"),
        ("number", {"operation": "largerEqual", "value2": 2}, "10", 1),
        ("number", {"operation": "isEmpty"}, {}, 0),
        ("string", {"operation": "contains", "value2": "2"}, 123, None),
        ("string", {"operation": "notStartsWith", "value2": "a"}, "ba", "ab"),
        ("dateTime", {"value2": NOON}, "2024-03-06", 0),
    ],
)
def test_version_1(kind, row, passing, failing):
    test = {kind: [{"value1": "={{ $json.a }}", **row}]}
    ran = run_node("if", [{"a": passing}, {"a": failing}], 1, conditions=test)
    assert places(ran, 2) == [[0], [1]]


@pytest.mark.parametrize(("word", "expected"), [("all", [[], [0]]), ("any", [[0], []])])
def test_version_1_joins_conditions(word, expected):
    test = {"boolean": [{"value1": True}], "string": [{}]}
    assert places(run_node("if", [{}], 1, conditions=test, combineOperation=word), 2) == expected


def test_conditions_in_another_versions_shape_are_refused():
    with pytest.raises(WorkflowError, match=r"conditions\.string"):
        run_node("if", [{}], 2, conditions={"string": [{"value1": "a"}]})


def test_a_runaway_regular_expression_fails_only_its_item(broker_env, monkeypatch):
    monkeypatch.setattr(_questions, "_cpu_seconds", lambda questions: 0.3)
    items = [{"a": "a"}, {"a": "a" * 60 + "!"}, {"a": "b"}]
    rows = conditions(condition("string", "regex", right="^(a+)+$"))
    ran = Flow(items).add("Node", "if", 2.2, settings=ERROR_OUTPUT, conditions=rows).run()
    assert places(ran, 3) == [[0], [2], [1]]
