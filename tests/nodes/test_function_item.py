import pytest

from tests.engine.flows import Flow, run_node

pytestmark = pytest.mark.usefixtures("broker_env")

ITEMS = [{"n": 1}, {"n": 2}]


def function_item(code, items=ITEMS, **settings):
    return Flow(items).add("F", "functionItem", settings=settings, functionCode=code).run()


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("item.n *= 2; return item", [{"n": 2}, {"n": 4}]),
        ("item.n = 7; return $json", ITEMS),
        ("return $node.Start.json", ITEMS),
        ("return { json: item }", [{"json": item} for item in ITEMS]),
        (
            "if (item.n == 1) flag = 1; return { t: typeof flag }",
            [{"t": "number"}, {"t": "undefined"}],
        ),
        ("const s = getWorkflowStaticData('node'); return { n: s.n = (s.n ?? 0) + 1 }", ITEMS),
    ],
)
def test_what_is_returned_becomes_the_data(code, expected):
    ran = function_item(code)
    assert ran.json() == expected
    assert [item.links[0].item for item in ran.items()] == [0, 1]


def test_the_default_script_adds_a_field():
    assert run_node("functionItem", [{"n": 1}]).json() == [{"n": 1, "myNewField": 1}]


def test_an_error_names_its_line_and_item_or_takes_the_items_place():
    code = "if (item.n == 2)\n  throw new Error('no');\nreturn item"
    error = function_item(code).error
    assert (error.message, error.item_index) == ("no [line 2]", 1)
    assert function_item(code, continueOnFail=True).json() == [{"n": 1}, {"error": "no"}]


@pytest.mark.parametrize("code", ["return", "return [item]", "return ("])
def test_unusable_code_fails_for_each_item(code):
    assert function_item(code).status == "error"
    assert [list(data) for data in function_item(code, continueOnFail=True).json()] == [
        ["error"]
    ] * 2


@pytest.mark.parametrize(
    ("code", "contents"),
    [
        ("", {"old": b"abc"}),
        ("setBinaryData({ new: getBinaryData().old })", {"new": b"abc"}),
        ("await setBinaryDataAsync({ new: (await getBinaryDataAsync()).old })", {"new": b"abc"}),
        ("setBinaryData({ new: { data: 'aGk=' } })", {"new": b"hi"}),
    ],
)
def test_files_stay_unless_replaced(code, contents):
    ran = function_item(f"{code}; return {{}}", [{"json": {}, "binary": {"old": {"data": "YWJj"}}}])
    files = ran.items()[0].binary
    assert {name: ran.binaries.get(file) for name, file in files.items()} == contents
