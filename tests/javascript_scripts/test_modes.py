import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from taskcell import Verdict

ROWS = [{"n": 1}, {"n": 2}, {"n": 3}]

json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**53), 2**53) | st.text(),
    lambda values: st.lists(values) | st.dictionaries(st.text(), values),
    max_leaves=10,
)


def rows(result):
    return [item["json"] for item in result.items]


@settings(max_examples=40)
@given(
    data=st.lists(st.dictionaries(st.text(), json_values), max_size=4),
    script=st.sampled_from([("all_items", "return items"), ("each_item", "return item")]),
)
def test_items_pass_through_unchanged(run, data, script):
    mode, code = script
    assert rows(run(code, [{"json": row} for row in data], mode)) == data


@pytest.mark.parametrize(
    ("mode", "code"), [("all_items", "return items"), ("each_item", "return item")]
)
def test_input_and_output_larger_than_the_channel_buffers(run, mode, code):
    data = [{"n": n, "text": "é😀" * 200} for n in range(1000)]
    assert rows(run(code, data, mode)) == data


def test_reordered_items_keep_their_lineage(run):
    result = run("return $input.all().reverse()", ROWS, "all_items")
    assert [item["pairedItem"] for item in result.items] == [{"item": n} for n in (2, 1, 0)]


def test_null_is_no_items_but_a_forgotten_return_is_an_error(run):
    assert run("return null", ROWS, "all_items").items == []
    assert run("items.length", ROWS, "all_items").verdict is Verdict.INVALID_RESULT


def test_each_item_sees_its_own_input_and_shares_globals(run):
    code = """
        total = (globalThis.total ?? 0) + $json.n;
        return {total, index: $itemIndex, same: item === $input.item, all: $input.all().length};
    """
    assert rows(run(code, ROWS, "each_item")) == [
        {"total": total, "index": index, "same": True, "all": 3}
        for index, total in enumerate([1, 3, 6])
    ]


def test_a_falsy_value_drops_the_item(run):
    assert rows(run("return [false, $json, undefined][$itemIndex]", ROWS, "each_item")) == [ROWS[1]]


def test_assigning_an_input_name_lasts_for_one_item(run):
    code = "$json = {n: $json.n * 10}; item = null; return $json"
    assert rows(run(code, ROWS, "each_item")) == [{"n": 10}, {"n": 20}, {"n": 30}]


@pytest.mark.parametrize("name", ["items", "item", "$json", "$", "crypto", "URL", "host", "Buffer"])
@pytest.mark.parametrize("keyword", ["const", "let", "var", ""])
def test_scripts_may_take_our_names(run, name, keyword):
    assert run(f"{keyword} {name} = 7; return {name}").value == 7


def test_files_are_described_without_their_contents(evaluate):
    items = [{"json": {}, "binary": {"file": {"data": "aGk=", "mimeType": "text/plain"}}}]
    assert evaluate("[$binary, $input.item.binary.file.data]", items=items) == [
        {"file": {"mimeType": "text/plain"}},
        "aGk=",
    ]


def test_variables_become_globals(evaluate):
    context = {"variables": {"query": "hi", "items": [2, 1]}}
    assert evaluate("[query, items]", context=context) == ["hi", [2, 1]]


@pytest.mark.parametrize("items", [b"{}", b"[1]", b"[null]", b'[{"json": []}]', b"[{"])
def test_malformed_items_are_refused(run, items):
    assert run("return 1", items).error.type == "InvalidInput"


@pytest.mark.parametrize("context", [b"[]", b"{", b'{"variables": 1}'])
def test_a_malformed_context_is_refused(run, context):
    assert run("return 1", context=context).error.type == "InvalidInput"


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("new Date(0)", "1970-01-01T00:00:00.000Z"),
        ("DateTime.fromMillis(0)", "1970-01-01T00:00:00.000Z"),
        ("[NaN, undefined, new Map([[1, 2]])]", [None, None, {}]),
        ("{gone: undefined, method() {}}", {}),
        ("{big: [2n ** 70n]}", {"big": [str(2**70)]}),
        ("Buffer.from('hi')", {"type": "Buffer", "data": [104, 105]}),
        ("['😀'.slice(0, 1), '\\\\ud83d', '😀']", ["\ufffd", "\\ud83d", "😀"]),
        ("(shared => [1n, shared, shared])({a: 1})", ["1", {"a": 1}, {"a": 1}]),
    ],
)
def test_results_become_json(evaluate, expression, expected):
    assert evaluate(expression) == expected


def test_a_cycle_is_named(run):
    code = "const row = {a: [{}]}; row.a[0].up = row; return [{}, row]"
    result = run(code, mode="all_items")
    assert result.verdict is Verdict.INVALID_RESULT
    assert "'a.0.up'" in result.error.message
    assert result.error.item_index == 1


@pytest.mark.parametrize(
    "code", ["return () => 1", "let a = []; for (let i = 0; i < 1e5; i++) a = [a]; return a"]
)
def test_a_value_without_a_json_form_is_invalid(run, code):
    assert run(code).verdict is Verdict.INVALID_RESULT
