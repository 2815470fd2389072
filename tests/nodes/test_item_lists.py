import json

import pytest

from taskcell_engine.errors import WorkflowError
from tests.engine.flows import run_node

VERSIONS = (1, 2, 2.1, 2.2, 3, 3.1)


def fields(version, *names):
    return {"fields": [{"fieldName": name} for name in names]} if version < 3 else ", ".join(names)


def aggregating(version):
    return "aggregateItems" if version < 3 else "concatenateItems"


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(
    ("item", "since", "expected"),
    [
        ({"l": [1]}, 1, [{"l": 1}]),
        ({"l": {"a": 1}}, 2, [{"l": 1}]),
        ({}, 2.1, []),
        ({"l": 1}, 2.2, [{"l": 1}]),
    ],
)
def test_later_versions_split_more(version, item, since, expected):
    ran = run_node("itemLists", [{"json": item}], version, fieldToSplitOut="l")
    if version < since:
        assert "'l'" in ran.error.message
    else:
        assert ran.json() == expected


@pytest.mark.parametrize(
    ("version", "keys"), [(1, ["id", "l"]), (2, ["l", "id"]), (3, ["l", "id"])]
)
def test_selected_fields_come_first_only_in_version_1(version, keys):
    parameters = {"include": "selectedOtherFields", "fieldsToInclude": fields(version, "id")}
    ran = run_node("itemLists", [{"l": [1], "id": 1}], version, fieldToSplitOut="l", **parameters)
    assert list(ran.json()[0]) == keys


@pytest.mark.parametrize("version", VERSIONS)
def test_aggregates_whole_items(version):
    [item] = run_node(
        "itemLists",
        [{"a": 1}, {"a": 2}],
        version,
        operation=aggregating(version),
        aggregate="aggregateAllItemData",
    ).items()
    assert item.json == {"data": [{"a": 1}, {"a": 2}]}
    assert item.paired == (0 if version == 1 else (0, 1))


@pytest.mark.parametrize("version", VERSIONS)
def test_aggregating_a_missing_field_fails_before_2_1(version):
    rows = {"fieldToAggregate": [{"fieldToAggregate": "typo"}]}
    ran = run_node(
        "itemLists", [{}], version, operation=aggregating(version), fieldsToAggregate=rows
    )
    assert ran.status == ("error" if version < 2.1 else "success")


@pytest.mark.parametrize("version", VERSIONS)
def test_duplicates_of_mixed_types_need_3_1(version):
    ran = run_node(
        "itemLists",
        [{"a": 1}, {"a": True}, {"a": "1"}, {"a": 1}],
        version,
        operation="removeDuplicates",
        compare="selectedFields",
        fieldsToCompare=fields(version, "a"),
    )
    if version < 3.1:
        assert "type varies" in ran.error.message
    else:
        assert [item.paired for item in ran.items()] == [0, 1, 2]


@pytest.mark.parametrize(
    ("version", "first"),
    [
        (1, '{"g h": "1", "max_v w": null, "count_n": 1}'),
        (2, '{"g_h": "1", "count_n": 1, "max_v_w": null}'),
        (3, '{"g_h": "1", "count_n": 1, "max_v_w": "x"}'),
    ],
)
def test_summaries_start_with_their_labels_and_numbered_groups_come_first(version, first):
    ran = run_node(
        "itemLists",
        [{"g h": "b", "v w": 1, "n": 1}, {"g h": 1, "v w": "x", "n": 1}],
        version,
        operation="summarize",
        fieldsToSummarize={"values": [{"aggregation": "max", "field": "v w"}, {"field": "n"}]},
        fieldsToSplitBy="g h",
    )
    assert json.dumps(ran.json()[0]) == first


def test_limits_and_sorts():
    items = [{"n": 2}, {"n": 1}]
    assert run_node("itemLists", items, operation="limit").json() == items[:1]
    rows = {"sortField": [{"fieldName": "n"}]}
    assert run_node("itemLists", items, operation="sort", sortFieldsUi=rows).json() == items[::-1]


def test_what_a_version_lacks_is_refused():
    with pytest.raises(WorkflowError, match="includeBinary"):
        run_node("itemLists", [{}], 2, fieldToSplitOut="l", options={"includeBinary": True})
    with pytest.raises(WorkflowError, match="aggregateItems"):
        run_node("itemLists", [{}], 3, operation="aggregateItems")


@pytest.mark.parametrize(("version", "count"), [(2.2, 0), (3, 1)])
def test_files_are_split_from_version_3(version, count):
    items = [{"json": {}, "binary": {"f": {"data": "YQ=="}}}]
    assert len(run_node("itemLists", items, version, fieldToSplitOut="$binary").items()) == count
