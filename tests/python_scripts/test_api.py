"""What scripts see of their input, their workflow and their caller."""

import pytest

from taskcell import HostError

ITEMS = [{"json": {"n": 1}, "binary": {"file": {"fileName": "a"}}}, {"json": {"n": 2}}]
ORDERS = [{"json": {"id": "a"}}, {"json": {"id": "b"}}]
CONTEXT = {
    "variables": {"query": {"city": "Oslo"}},
    "timezone": "Asia/Kolkata",
    "workflow": {"name": "Shop"},
    "execution": {"id": "9"},
    "node": {"name": "Code", "id": "c"},
    "prevNode": {"name": "Orders"},
    "runIndex": 3,
    "vars": {"rate": 2},
}


class Caller:
    """Answers the workflow functions, and records the calls."""

    def __init__(self):
        self.calls = []
        answers = {
            "items": ORDERS,
            "ancestors": {"items": ORDERS, "matches": [1, {"type": "Lost", "message": "no way"}]},
            "node": {"executed": True, "runIndex": 0, "params": {"p": 1}, "context": {"c": 2}},
            "env": {"HOME": "/h"},
            "staticData": {"runs": 1},
            "setStaticData": None,
            "customData": {"old": "1"},
            "setCustomData": None,
        }
        self.functions = {f"workflow.{k}": self.answering(k, v) for k, v in answers.items()}

    def answering(self, name, answer):
        async def function(*arguments):
            self.calls.append((name, *arguments))
            return answer

        return function


@pytest.fixture
def caller():
    return Caller()


@pytest.fixture
def in_workflow(run, caller):
    def in_workflow(code, mode="value", **options):
        return run(code, ITEMS, mode, context=CONTEXT, functions=caller.functions, **options)

    return in_workflow


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("[_input.first().json.n, _input.last().json.n, _input.item.json.n]", [1, 2, 1]),
        ("[_json.n, _binary.file.fileName, _itemIndex]", [1, "a", 0]),
        ("[_query['city'], query.city]", ["Oslo", "Oslo"]),
        ("[_workflow.name, _prevNode.name, _runIndex, _vars.rate]", ["Shop", "Orders", 3, 2]),
        ("[_execution.id, _execution, _nodeId]", ["9", {"id": "9"}, "c"]),
        ("[_now.strftime('%z'), _today.strftime('%T%z')]", ["+0530", "00:00:00+0530"]),
        ("[_('Orders').first().json.id, _('Orders').last().json.id]", ["a", "b"]),
        ("[_('Orders').item.json.id, _('Orders').itemMatching(0).json.id]", ["b", "b"]),
        ("[_('Orders').isExecuted, _('Orders').params.p, _input.context.c]", [True, 1, 2]),
        ("[_node['Orders'].json.id, _node['Orders']['json']['id']]", ["a", "a"]),
        ("[_node['Orders'].runIndex, _parameter.p]", [0, 1]),
        ("[_env.HOME, _env.get('NO'), _env]", ["/h", None, {"HOME": "/h"}]),
        ("_jmespath(_input.all(), '[].json.n')", [1, 2]),
    ],
)
def test_names(in_workflow, expression, expected):
    assert in_workflow(f"return {expression}").value == expected


def test_names_follow_the_item_and_are_fetched_once(in_workflow, caller):
    code = "return {'is': [_itemIndex, _item['json']['n'], _json.n, _node['Orders'].json.id]}"
    items = in_workflow(code, "each_item").items
    assert [item["json"]["is"] for item in items] == [[0, 1, 1, "a"], [1, 2, 2, "b"]]
    assert caller.calls == [("items", "Orders", None, None)]


def test_nothing_is_fetched_until_it_is_used(in_workflow, caller):
    assert in_workflow("kept = _env, _('Orders'), _execution, _node\nreturn 1").value == 1
    assert caller.calls == []


def test_broken_lineage_fails_only_its_item(in_workflow):
    error = in_workflow("return _('Orders').item.json", "each_item").error
    assert (error.type, error.message, error.line, error.item_index) == ("Lost", "no way", 1, 1)


def test_only_changed_static_data_is_saved(in_workflow, caller):
    code = "_getWorkflowStaticData('node')\n_getWorkflowStaticData('global').runs += 1"
    assert in_workflow(code, "each_item").ok
    assert caller.calls[2:] == [("setStaticData", "global", {"runs": 3})]


def test_custom_data(in_workflow, caller):
    code = "data = _execution.customData\ndata.set('new', 2)\nreturn data.getAll()"
    assert in_workflow(code).value == {"old": "1", "new": "2"}
    assert caller.calls[-1] == ("setCustomData", {"new": "2"})


def test_no_input_and_no_context(run):
    code = "return [_input.first(), _input.item, _json, _query, _vars, _now.tzname()]"
    assert run(code).value == [None, None, {}, None, {}, "UTC"]


def test_host_functions_return_their_value_and_may_be_awaited(run):
    functions = {"add": lambda a, b: a + b}
    assert run("return [host.add(1, 2), await host.add(3, 4)]", functions=functions).value == [3, 7]


def test_host_calls_may_be_gathered(run):
    code = "import asyncio\nreturn await asyncio.gather(host.box(0), *map(host.box, [1, 2]))"
    assert run(code, functions={"box": lambda n: [n]}).value == [[0], [1], [2]]


def test_a_refusal_can_be_caught_by_its_type(run):
    def find():
        raise HostError("KeyError", "no such customer")

    code = "try: host.find()\nexcept KeyError as e: return str(e)"
    assert run(code, functions={"find": find}).value == "no such customer"


def test_an_argument_without_a_json_form_is_the_scripts_error(run):
    error = run("host.f(1, {'a': print})", functions={"f": print}).error
    assert (error.verdict.name, error.line) == ("SCRIPT_ERROR", 1)
    assert "arguments[1].a" in error.message


def test_threads_get_their_own_answers(run):
    code = """
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(host.double, range(100)))
    """
    assert run(code, functions={"double": lambda n: n * 2}).value == list(range(0, 200, 2))


def test_helpers_carry_bytes_both_ways(run):
    seen = []
    functions = {"helpers.httpRequest": lambda options: seen.append(options) or options}
    code = "return (await helpers.httpRequest({'body': b'hi'})).body.decode()"
    assert run(code, functions=functions).value == "hi"
    assert seen == [{"body": {"$base64": "aGk="}}]
