import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.engine.flows import run_node

SALES = [
    {"region": "north", "year": 2, "n": 1},
    {"region": None, "year": 2, "n": 2},
    {"region": "north", "year": 1, "n": 4},
    {"year": 2, "n": 8},
]


def summarize(items, *rows, version=1.1, by="", **options):
    return run_node(
        "summarize",
        items,
        version,
        fieldsToSummarize={"values": list(rows) or [{"aggregation": "sum", "field": "n"}]},
        fieldsToSplitBy=by,
        options=options,
    )


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({}, 7),
        ({"includeEmpty": True}, 10),
        ({"aggregation": "countUnique"}, 7),
        ({"aggregation": "countUnique", "includeEmpty": True}, 10),
        ({"aggregation": "sum"}, 1.3),
        ({"aggregation": "average"}, 1.3 / 3),
        ({"aggregation": "min"}, 0.1),
        ({"aggregation": "max"}, "9"),
        ({"aggregation": "append"}, [0.1, 0.2, 1, True, "9", [2], [2]]),
        ({"aggregation": "concatenate"}, "0.1,0.2,1,true,9,[2],[2]"),
        (
            {
                "aggregation": "concatenate",
                "includeEmpty": True,
                "separateBy": "other",
                "customSeparator": "|",
            },
            "0.1|0.2|1|true|9|[2]|[2]||null|undefined",
        ),
    ],
)
def test_aggregations_over_mixed_values(row, expected):
    items = [{"v": value} for value in (0.1, 0.2, 1, True, "9", [2], [2], "", None)] + [{}]
    [result] = summarize(items, {"field": "v", **row}).json()
    assert list(result.values()) == [expected]


def test_nothing_to_reduce_gives_null():
    rows = [{"aggregation": name, "field": 'a b["c"].d'} for name in ("sum", "average", "min")]
    assert summarize([{}], *rows).json() == [
        {"sum_a_bc_d": 0, "average_a_bc_d": None, "min_a_bc_d": None}
    ]


def test_groups_come_in_order_of_appearance_with_the_outer_label_last():
    items = summarize(SALES, by="region, year").items()
    assert [(json.dumps(item.json), item.paired) for item in items] == [
        ('{"sum_n": 1, "year": 2, "region": "north"}', (0,)),
        ('{"sum_n": 4, "year": 1, "region": "north"}', (2,)),
        ('{"sum_n": 2, "year": 2, "region": null}', (1,)),
        ('{"sum_n": 8, "year": 2}', (3,)),
    ]


@pytest.mark.parametrize(
    ("version", "labels"), [(1, ["north", "null", "undefined"]), (1.1, ["north"])]
)
def test_version_1_turns_labels_into_text_before_skipping_empty_ones(version, labels):
    rows = summarize(SALES, version=version, by="region", skipEmptySplitFields=True).json()
    assert [row["region"] for row in rows] == labels


def test_single_item_nests_by_label():
    [item] = summarize(SALES, by="year", outputFormat="singleItem").items()
    assert json.dumps(item.json) == '{"1": {"sum_n": 4}, "2": {"sum_n": 11}}'
    assert item.paired == (0, 1, 2, 3)


def test_a_missing_field_stops_only_version_1():
    row = {"field": "typo"}
    assert "'typo'" in summarize(SALES, row, version=1).error.message
    assert "'typo'" in summarize(SALES, row, version=1, continueIfFieldNotFound=True).warnings()[0]
    assert summarize(SALES, row).json() == [{"count_typo": 0}]
    assert "at least one field" in summarize(SALES, {}).error.message


@given(st.lists(st.sampled_from([0, 1, True, False, "1", None, [1], {"a": 1}]), min_size=1))
def test_every_item_is_in_exactly_one_group(labels):
    items = summarize([{"g": label, "n": 1} for label in labels], by="g").items()
    assert sorted(index for item in items for index in item.paired) == list(range(len(labels)))
    assert len(items) == len(set(map(json.dumps, labels)))
