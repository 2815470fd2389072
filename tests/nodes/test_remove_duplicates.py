import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.engine.flows import Flow, run_node

PEOPLE = [
    {"id": 1, "at": {"city": "Oslo", "zip": 1}},
    {"at": {"zip": 1, "city": "Oslo"}, "id": 1.0},
    {"id": 2, "at": {"city": "Oslo", "zip": 1}},
    {"id": 3, "at": {"city": "oslo", "zip": 2}},
]
ACROSS = "removeItemsSeenInPreviousExecutions"


def dedupe(items, version=2, **parameters):
    return run_node("removeDuplicates", items, version, **parameters)


def places(ran, node=None, output=0):
    return [item.paired for item in ran.items(node, output)]


@pytest.mark.parametrize(
    ("parameters", "kept"),
    [
        ({}, [0, 2, 3]),
        ({"options": {"removeOtherFields": True}}, [0, 2, 3]),
        ({"compare": "selectedFields", "fieldsToCompare": "at.city"}, [0, 3]),
        ({"compare": "selectedFields", "fieldsToCompare": "at"}, [0, 3]),
        ({"compare": "allFieldsExcept", "fieldsToExclude": "id"}, [0, 3]),
        ({"compare": "allFieldsExcept", "fieldsToExclude": "id, at.city, at.zip"}, [0]),
    ],
)
def test_the_first_of_each_is_kept(parameters, kept):
    assert places(dedupe(PEOPLE, **parameters)) == kept


def test_other_fields_can_be_removed():
    options = {"removeOtherFields": True}
    ran = dedupe(PEOPLE, compare="selectedFields", fieldsToCompare="at.zip", options=options)
    assert ran.json() == [{"at": {"zip": 1}}, {"at": {"zip": 2}}]


@given(st.lists(st.sampled_from(["a", "b", None]), min_size=1))
def test_nulls_among_texts_hide_no_duplicates(values):
    assert dedupe([{"v": v} for v in values]).json() == [{"v": v} for v in dict.fromkeys(values)]


@pytest.mark.parametrize(
    ("items", "version", "words"),
    [
        ([{"a": 1}, {"a": "1"}], 2, "type varies"),
        ([{"a": 1}, {"a": None}], 1, "type varies"),
        ([{"a": [1]}, {"a": [1, 2]}], 1.1, "'a.1' is missing from item 0"),
    ],
)
def test_fields_must_be_alike_in_every_item(items, version, words):
    assert words in dedupe(items, version).error.message


def test_version_2_continues_with_one_error_item():
    flow = Flow([{"a": 1}, {}]).add("A", "removeDuplicates", 2, settings={"continueOnFail": True})
    assert [list(data) for data in flow.run().json()] == [["error"]]


def sift(flow, name, logic, parameter, field, **options):
    parameters = {"operation": ACROSS, "logic": logic, parameter: f"={{{{ $json.{field} }}}}"}
    options = {"scope": "workflow", **options}
    return flow.add(name, "removeDuplicates", 2, after="Start", options=options, **parameters)


SEEN = ("removeItemsWithAlreadySeenKeyValues", "dedupeValue")
HIGHER = ("removeItemsUpToStoredIncrementalKey", "incrementalDedupeValue")
LATER = ("removeItemsUpToStoredDate", "dateDedupeValue")


@pytest.mark.parametrize(
    ("logic", "first", "second", "new", "old"),
    [
        (SEEN, ["a", 1, "b"], ["c", "1", "c"], [0, 2], [1]),
        (HIGHER, [5, 2, 1], [9.5, 5, "7"], [2, 0], [1]),
        (
            LATER,
            ["2024-01-05", "2024-01-02", "2024-01-01"],
            ["2024-01-05T01:00:00+02:00", "2024-02-01 10:00:00", "Sat, 06 Jan 2024 00:00:00 GMT"],
            [2, 1],
            [0],
        ),
    ],
)
def test_history_splits_new_from_old(broker_env, logic, first, second, new, old):
    flow = Flow([{"x": x, "y": y} for x, y in zip(first, second, strict=True)])
    ran = sift(sift(flow, "First", *logic, "x"), "Second", *logic, "y").run()
    assert sorted(places(ran, "First")) == [0, 1, 2]
    assert (places(ran, "Second"), places(ran, "Second", 1)) == (new, old)


def test_history_is_per_node_by_default_and_holds_no_values():
    flow = Flow([{"x": "secret"}])
    ran = sift(sift(flow, "A", *SEEN, "x", scope="node"), "B", *SEEN, "x", scope="node").run()
    assert places(ran, "B") == [0]
    assert list(ran.execution.static_data) == ["node:A", "node:B"]
    assert "secret" not in json.dumps(ran.execution.static_data)


def test_history_must_be_cleared_to_change_its_logic():
    flow = sift(Flow([{"x": 1}]), "A", *SEEN, "x")
    assert "Clear it first" in sift(flow, "B", *HIGHER, "x").run().error.message

    flow = sift(Flow([{"x": 1}]), "A", *SEEN, "x")
    flow.add(
        "Clear",
        "removeDuplicates",
        2,
        operation="clearDeduplicationHistory",
        options={"scope": "workflow"},
    )
    assert places(sift(flow, "B", *HIGHER, "x").run()) == [0]


@pytest.mark.parametrize(
    ("logic", "field", "words"),
    [
        (SEEN, "x", "historySize"),
        (HIGHER, "x", "number"),
        (LATER, "x", "date"),
        (LATER, "y", "empty"),
    ],
)
def test_a_failure_records_nothing(broker_env, logic, field, words):
    ran = sift(Flow([{"x": "a"}, {"x": "b"}]), "A", *logic, field, historySize=1).run()
    assert words in ran.error.message
    assert not any(ran.execution.static_data.values())
