"""Reading evaluated parameters: paths, errors, warnings and the choice of route."""

import pytest

from taskcell_engine.expressions import ExpressionError, js, scope
from taskcell_engine.expressions.parameters import MAX_DEPTH, MAX_WARNINGS

ITEMS = [{"n": 1, "user": {"name": "Ada"}, "big": "x" * 100}, {"n": 2, "big": "y" * 100}]


def test_a_subtree_comes_back_resolved_from_one_task(bench):
    rules = [{"left": "={{ $json.n }}", "right": "={{ $json.n.toFixed(1) }}", "plain": "{{ 1 }}"}]
    tree = {"rules": rules, "label": "=No. {{ String($json.n) }}", "limit": 5}

    parameters = bench.load(ITEMS).evaluate(tree)

    assert parameters.get("rules", 1) == [{"left": 2, "right": "2.0", "plain": "{{ 1 }}"}]
    assert parameters.get("rules[0].left", 0) == parameters.get(("rules", 0, "left"), 0) == 1
    assert parameters.reader("label")(1) == "No. 2"
    assert (parameters.varies("rules"), parameters.varies("limit")) == (True, False)
    assert rules[0]["left"] == "={{ $json.n }}"
    assert len(bench.view.tasks) == 1


def test_a_default_stands_in_only_for_an_absent_parameter(bench):
    parameters = bench.load(ITEMS).evaluate({"a": "={{ $json.nope }}", "b": [1]})

    assert parameters.get("a", 0, "default") is js.UNDEFINED
    assert [parameters.get(path, 0, 7) for path in ("c", "b[1]", "b.c", "b[0].c")] == [7] * 4


def test_a_path_can_lead_into_a_result(bench):
    parameters = bench.load(ITEMS).evaluate({"options": "={{ $json.user }}"})

    assert [parameters.get("options.name", index, "none") for index in (0, 1)] == ["Ada", "none"]
    assert parameters.varies("options.name")


def test_a_datetime_that_is_a_field_of_what_is_read_comes_as_text(bench):
    parameters = bench.load(ITEMS).evaluate({"row": {"at": "={{ DateTime.fromMillis(0) }}"}})

    assert parameters.get("row", 0) == {"at": "1970-01-01T00:00:00.000Z"}
    assert parameters.get("row.at", 0).is_luxon


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("$json.user ? 1 : $('Nope').item.json", "Nope"),
        ("$json.user ? 1 : $('Later').first().json", "Later"),
        ("$json.user ? 1 : $json.user.keys()", "?.keys()"),
        ("$json.user ? 1 : () => 1", "function"),
    ],
)
def test_an_error_is_raised_only_where_it_is_read(bench, code, cause):
    tree = {"rows": [{"value": "={{ " + code + " }}"}], "fine": "=1", "unread": "={{ ( }}"}
    parameters = bench.load(ITEMS).evaluate(tree)

    assert (parameters.get("rows", 0), parameters.get("fine", 1)) == ([{"value": 1}], "1")
    with pytest.raises(ExpressionError) as raised:
        parameters.get("rows", 1)
    assert cause in raised.value.message
    assert (raised.value.item_index, raised.value.parameter) == (1, "rows[0].value")


@pytest.mark.parametrize("code", ["$json.user.name", "$json.user.name.trim()", "misspelt"])
def test_a_swallowed_error_warns_once_it_is_read(bench, code):
    parameters = bench.load([{}] * 3).evaluate({"name": "={{ " + code + " }}"})
    assert parameters.warnings == []

    assert [parameters.get("name", index) for index in (1, 2)] == [js.UNDEFINED] * 2

    [warning] = parameters.warnings
    assert "Error: " in warning
    assert "parameter name, first at item 1" in warning


def test_warnings_are_bounded(bench):
    bench.load([{"n": n} for n in range(100)])
    parameters = bench.evaluate({"a": "={{ (() => { throw `${$json.n}!`.repeat(9999) })() }}"})

    for index in range(100):
        parameters.get("a", index)

    assert len(parameters.warnings) == MAX_WARNINGS
    assert max(map(len, parameters.warnings)) < 1100


@pytest.mark.parametrize("code", ["$json.n + $pageCount", "Number($json.n) + $pageCount"])
def test_one_item_with_extra_variables(bench, code):
    tree = {"page": "={{ " + code + " }}"}

    parameters = bench.load(ITEMS).evaluate(tree, variables={"$pageCount": 10}, only=1)

    assert parameters.get("page", 1) == 12


def test_item_zero_can_be_read_without_items(bench):
    bench.load(ITEMS).view.items = []

    parameters = bench.evaluate({"all": ["={{ 1 + 1 }}", "={{ $json.n }}", "={{ [1].sum() }}"]})

    assert parameters.get("all", 0) == [2, js.UNDEFINED, 1]


def test_common_templates_need_no_cell(bench):
    codes = ["$json['user']?.name", "$('Start').item.json.n * 2", "$json.n > 1 ? 'a' : $runIndex"]
    codes += ["$node['Start'].json.n", "$input.first().json.user.name || []", "$workflow.active"]

    bench.load(ITEMS).evaluate({"all": ["=a {{ " + code + " }}" for code in codes]})

    assert bench.view.tasks == []


@pytest.mark.parametrize(
    ("code", "sent"),
    [
        ("$now.year", []),
        ("$json.n.toFixed() + $json?.['user']?.name", ["n", "user"]),
        ("`${$json.n}` + $('Start').item.json.big", ["n"]),
        ("JSON.stringify($json)", ["big", "n", "user"]),
        ("$json.keys()", ["big", "n", "user"]),
        ("$json.keys /* all */ ?.()", ["big", "n", "user"]),
        ("$json['b' + 'ig'].trim()", ["big", "n", "user"]),
        ("$input.item.json.n.toFixed()", ["big", "n", "user"]),
    ],
)
def test_the_cell_gets_only_the_fields_that_can_be_read(bench, code, sent):
    bench.load(ITEMS).column("={{ " + code + " }}")

    assert sorted(bench.view.tasks[0][0]) == sent


@pytest.mark.parametrize(
    "code",
    ["(" * 300 + "1" + ")" * 300, "1" + " * 1" * 2000, "+ " * 300 + "1", "0 ? 0 : " * 300 + "1"],
    ids=["parentheses", "binary", "unary", "conditional"],
)
def test_deep_nesting_is_left_to_the_cell(bench, code):
    assert bench.load([{}]).column("={{ " + code + " }}") == [1]
    assert len(bench.view.tasks) == 1


def test_the_engine_builds_only_so_much_text(bench, monkeypatch):
    monkeypatch.setattr(scope, "BUDGET", 500)
    bench.load(ITEMS)

    assert bench.column("=" + "{{ $json.big }}" * 2) == ["x" * 200, "y" * 200]
    assert bench.view.tasks == []
    assert bench.column("=" + "{{ $json.big }}" * 3) == ["x" * 300, "y" * 300]
    assert len(bench.view.tasks) == 1


def test_the_engine_does_only_so_much_work(bench, monkeypatch):
    monkeypatch.setattr(scope, "BUDGET", 500)

    parameters = bench.load(ITEMS).evaluate({"all": ["={{ $json.n }}"] * 100})

    assert parameters.get("all", 1) == [2] * 100
    assert len(bench.view.tasks) == 1


def test_parameters_nest_only_so_deep(bench):
    tree = "={{ 1 }}"
    for _ in range(MAX_DEPTH):
        tree = {"a": tree}

    assert js.stringify(bench.load(ITEMS).evaluate(tree).get("a", 0)).count("1") == 1
    with pytest.raises(ExpressionError, match="levels deep"):
        bench.evaluate({"a": tree}).get("a", 0)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("void (async () => { throw new Error('stray') })()", "stray"),
        ("$item(0).eval('Array.prototype.toJSON = () => []; 1')", "does not fit"),
    ],
    ids=["failed", "forged"],
)
def test_a_spoilt_task_fails_only_the_templates_that_it_held(bench, code, cause):
    tree = {"bad": "={{ " + code + " }}", "n": "={{ $json.n }}"}

    parameters = bench.load(ITEMS).evaluate(tree)

    assert parameters.get("n", 0) == 1
    with pytest.raises(ExpressionError, match=cause):
        parameters.get("bad", 0)


def test_half_a_character_is_replaced(bench):
    assert bench.load([{"s": "😀"}]).column("={{ $json.s.slice(1) }}") == ["\ufffd"]
