import json

import pytest

from tests.engine.flows import run_node

ITEMS = [{"a": 1, "l": [1, None], "n": {"x": 5}}, {"a": None, "l": 2}, {"b": 3}]


def by_field(*rows, **options):
    rows = [{"fieldToAggregate": row} if isinstance(row, str) else row for row in rows]
    return run_node(
        "aggregate", ITEMS, fieldsToAggregate={"fieldToAggregate": rows}, options=options
    )


def whole(items, **parameters):
    [item] = run_node("aggregate", items, aggregate="aggregateAllItemData", **parameters).items()
    return item


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"l": [[1], 2], "x": [5]}),
        ({"mergeLists": True}, {"l": [1, 2], "x": [5]}),
        ({"keepMissing": True}, {"l": [[1, None], 2, None], "x": [5, None, None]}),
        ({"disableDotNotation": True}, {"l": [[1], 2], "n.x": []}),
    ],
)
def test_options_for_fields(options, expected):
    [item] = by_field("l", "n.x", **options).items()
    assert json.dumps(item.json) == json.dumps(expected)
    assert item.paired == (0, 1, 2)


@pytest.mark.parametrize(("renamed", "expected"), [(True, {"p": {"q": [1]}}), (False, {"a": [1]})])
def test_a_new_name_counts_only_while_renaming_is_on(renamed, expected):
    row = {"fieldToAggregate": "a", "renameField": renamed, "outputFieldName": "p.q"}
    assert by_field(row).json() == [expected]


def test_mistakes_are_named():
    assert "both be named 'a'" in by_field("a", "a").error.message
    assert "at least one field" in by_field().error.message
    assert "'typo'" in by_field("typo").warnings()[0]
    assert "another list named 'x'" in by_field("x", "n.x").warnings()[-1]


@pytest.mark.parametrize(
    ("parameters", "data", "paired"),
    [
        ({"fieldsToExclude": "a"}, ITEMS, (0, 1, 2)),
        ({"include": "specifiedFields", "fieldsToInclude": "a"}, [{"a": 1}, {"a": None}], (0, 1)),
        ({"include": "allFieldsExcept", "fieldsToExclude": "a, l, n"}, [{"b": 3}], (2,)),
    ],
)
def test_whole_items_link_only_to_those_that_took_part(parameters, data, paired):
    item = whole(ITEMS, **parameters)
    assert (item.json, item.paired) == ({"data": data}, paired)


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({}, []),
        ({"includeBinaries": True}, ["f", "f_1", "f_2", "f_1_1"]),
        ({"includeBinaries": True, "keepOnlyUnique": True}, ["f", "f_1"]),
    ],
)
def test_files_get_free_names(options, names):
    files = {"f": {"data": "YQ==", "mimeType": "text/plain"}, "f_1": {"data": "YWI="}}
    item = whole([{"json": {}, "binary": files}] * 2, options=options)
    assert list(item.binary or ()) == names


def test_a_node_that_was_never_set_up_gives_an_empty_item():
    assert run_node("aggregate", ITEMS).json() == [{}]
