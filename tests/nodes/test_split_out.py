import json

import pytest

from taskcell_engine.errors import WorkflowError
from tests.engine.flows import run_node

ORDER = {"id": 1, "lines": [{"sku": "a"}, 2, None, [7]], "to": {"tags": ["x", "y"], "zip": 9}}
FILES = {"a": {"data": "YQ==", "mimeType": "text/plain"}, "b": {"data": "Yg=="}}


def split(items, field, **parameters):
    return run_node("splitOut", items, fieldToSplitOut=field, **parameters)


@pytest.mark.parametrize(
    ("field", "parameters", "expected"),
    [
        ("lines", {}, [{"sku": "a"}, {"lines": 2}, {"lines": None}, {"0": 7}]),
        ("$json.to.tags", {}, [{"to.tags": "x"}, {"to.tags": "y"}]),
        ("to", {}, [{"0": "x", "1": "y"}, {"to": 9}]),
        ("id", {}, [{"id": 1}]),
        ("to.tags", {"options": {"disableDotNotation": True}}, []),
        ("to.tags", {"options": {"destinationFieldName": "t"}}, [{"t": "x"}, {"t": "y"}]),
        ("id, to.tags", {}, [{"id": 1, "to.tags": "x"}, {"to.tags": "y"}]),
        ("={{ $json.to.tags }}", {}, []),
        (
            "to.tags",
            {"include": "selectedOtherFields", "fieldsToInclude": "to.zip, missing, id"},
            [{"to.tags": tag, "to.zip": 9, "id": 1} for tag in "xy"],
        ),
        (
            "to.tags",
            {"include": "allOtherFields", "options": {"destinationFieldName": "5"}},
            [{"5": tag, "id": 1, "lines": ORDER["lines"], "to": {"zip": 9}} for tag in "xy"],
        ),
    ],
)
def test_shapes_and_key_order(field, parameters, expected):
    ran = split([ORDER], field, **parameters)
    assert json.dumps(ran.json()) == json.dumps(expected)
    assert ran.json("Start") == [ORDER]


def test_each_entry_links_to_its_item_and_parameters_follow_the_item():
    items = [{"by": "a", "a": [1, 2]}, {"by": "a"}, {"by": "b", "b": [3]}]
    output = split(items, "={{ $json.by }}").items()
    assert [(i.json, i.paired) for i in output] == [({"a": 1}, 0), ({"a": 2}, 0), ({"b": 3}, 2)]


def test_warns_only_of_a_field_that_no_item_has():
    [warning] = split([{}, {"a": []}], "a, typo").warnings()
    assert "'typo'" in warning


def test_files_are_split_kept_or_dropped():
    items = [{"json": {"l": [1, 2, 3]}, "binary": FILES}]

    def names(field, **options):
        return [list(item.binary or ()) for item in split(items, field, options=options).items()]

    assert names("$binary") == [["a"], ["b"]]
    assert names("l") == [[], [], []]
    assert names("l, $binary", includeBinary=True) == [["a"], ["b"], ["a", "b"]]


@pytest.mark.parametrize(
    ("field", "parameters", "words"),
    [
        ("id, lines", {"options": {"destinationFieldName": "one"}}, "1 destination"),
        ("lines", {"include": "selectedOtherFields"}, "'fieldsToInclude'"),
        ("={{ $json.id }}", {}, "needs field names"),
    ],
)
def test_errors_name_their_cause(field, parameters, words):
    assert words in split([ORDER], field, **parameters).error.message


def test_is_refused_without_a_field():
    with pytest.raises(WorkflowError, match="'fieldToSplitOut' is required"):
        run_node("splitOut", [ORDER])
