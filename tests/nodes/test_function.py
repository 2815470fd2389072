import pytest

from tests.engine.flows import Flow, run_node

pytestmark = pytest.mark.usefixtures("broker_env")

ITEMS = [{"n": 1}, {"n": 2}]


def function(code, items=ITEMS):
    return run_node("function", items, functionCode=code)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("for (item of items) item.json.n += item.index; return items", [{"n": 1}, {"n": 3}]),
        ("const items = [{ a: 1 }]; return items // plain objects", [{"a": 1}]),
        ("return { a: 1 }", [{"a": 1}]),
        ("return { json: { a: 1 }, other: 2 }", [{"a": 1}]),
        ("return [{ a: 1, binary: {} }]", [{"a": 1}]),
        ("return []", []),
        ("items[0].json.n = 7; return [$json, $item(1).$node.Start.json]", ITEMS),
        ("return { code: getNodeParameter('functionCode', 0)[0] }", [{"code": "r"}]),
    ],
)
def test_results(code, expected):
    assert function(code).json() == expected


def test_the_default_script_adds_a_field():
    assert run_node("function", [{"n": 1}]).json() == [{"n": 1, "myNewField": 1}]


def test_items_keep_their_lineage():
    assert [item.links[0].item for item in function("return items.reverse()").items()] == [1, 0]


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("", "not undefined"),
        ("return null", "not null"),
        ("return [{}, 1]", "entry 1 is a number"),
        ("return [{ json: {} }, { a: 1 }]", "entry 1 has no 'json'"),
        ("return [{ json: 1 }]", "'json' is a number"),
        ("throw new Error('first')", "first [line 1]"),
        ("\n\nthrow new Error('third')", "third [line 3]"),
        ("\nlet let = 1", "[line 2]"),
    ],
)
def test_errors(code, words):
    assert words in function(code).error.message


def test_continuing_gives_one_item_with_the_bare_message():
    settings = {"continueOnFail": True}
    flow = Flow(ITEMS).add("F", "function", settings=settings, functionCode="throw Error('no')")
    assert flow.run().json() == [{"error": "no"}]


def test_static_data_is_saved():
    ran = function("getWorkflowStaticData('global').last = 2; return items")
    assert ran.execution.static_data["global"] == {"last": 2}


def test_files_are_read_and_written():
    code = """
        const { old } = await getBinaryDataAsync(items[0]);
        await setBinaryDataAsync(items[0], { new: { data: old.data + old.data } });
        return items"""
    ran = function(code, [{"json": {}, "binary": {"old": {"data": "YWJj"}}}])
    files = ran.items()[0].binary
    assert {name: ran.binaries.get(file) for name, file in files.items()} == {"new": b"abcabc"}


def test_a_failure_of_all_items_is_not_blamed_on_the_first():
    settings = {"onError": "continueErrorOutput"}
    flow = Flow(ITEMS).add("F", "function", settings=settings, functionCode="throw Error('no')")
    assert flow.run().json(output=1) == [{"error": "no"}]


def test_a_list_can_be_an_items_data():
    assert function("return [{ json: [1] }]").json() == function("return [[1]]").json() == [[1]]
