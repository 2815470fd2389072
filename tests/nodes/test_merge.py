import pytest

from taskcell_engine.errors import WorkflowError
from tests.nodes.flow_support import FILE, field_pairs, join_flow, links

A = [{"k": 1, "v": "a"}, {"k": 2, "v": "b"}]
B = [{"k": 3, "v": "x"}, {"k": 1, "v": "y"}, {"k": 1, "v": "z"}]
BY_POSITION = {"mode": "combine", "combineBy": "combineByPosition"}


def merge(inputs, version=3.2, **parameters):
    return join_flow("merge", inputs, version, **parameters).run()


def by_key(inputs, version=3.2, **parameters):
    fields = {"fieldsToMatchString": "k", "mergeByFields": field_pairs("k")}
    return merge(inputs, version, mode="combine", **fields, **parameters)


def clash(resolution, **more):
    return {"clashHandling": {"values": {"resolveClash": resolution, **more}}}


def letters(ran):
    return "".join(item["v"] for item in ran.json("Node"))


def test_append_keeps_each_items_place():
    ran = merge([A, [], B[:1]], numberInputs=3)
    assert letters(ran) == "abx"
    assert links(ran.items()) == [[(0, 0)], [(0, 1)], [(2, 0)]]


def test_choose_branch():
    assert letters(merge([A, B], mode="chooseBranch", useDataOfInput=2)) == "xyz"
    assert letters(merge([A, B], 2.1, mode="chooseBranch")) == "ab"
    assert links(merge([A[:1], B[:1]], mode="chooseBranch", output="empty").items()) == [
        [(0, 0), (1, 0)]
    ]
    assert "no input 3" in merge([A, B], mode="chooseBranch", useDataOfInput=3).error.message
    assert "Node" not in merge([A, []], mode="chooseBranch").order


@pytest.mark.parametrize("version", [2.1, 3.2])
@pytest.mark.parametrize(
    ("parameters", "expected", "without_second"),
    [
        ({}, "yz", ""),
        ({"options": {"multipleMatches": "first"}}, "y", ""),
        ({"options": clash("preferInput1")}, "aa", ""),
        ({"outputDataFrom": "input1"}, "a", ""),
        ({"outputDataFrom": "input2"}, "yz", ""),
        ({"joinMode": "keepNonMatches"}, "bx", "ab"),
        ({"joinMode": "keepNonMatches", "outputDataFrom": "input2"}, "x", ""),
        ({"joinMode": "keepEverything", "outputDataFrom": "input1"}, "yzbx", "ab"),
        ({"joinMode": "enrichInput1"}, "yzb", "ab"),
        ({"joinMode": "enrichInput2"}, "aax", ""),
    ],
)
def test_joins(version, parameters, expected, without_second):
    assert letters(by_key([A, B], version, **parameters)) == expected
    assert letters(by_key([A, []], version, **parameters)) == without_second


def test_a_joined_item_has_both_links_and_both_files():
    inputs = [[{"json": {"k": 1}, "binary": {name: FILE}}] for name in ("one", "two")]
    items = by_key(inputs).items()
    assert links(items) == [[(0, 0), (1, 0)]]
    assert list(items[0].binary) == ["one", "two"]


def test_non_matches_name_their_input():
    ran = by_key([A, B], joinMode="keepNonMatches")
    assert [item["_source"] for item in ran.json()] == ["input1", "input2"]


def test_keys_match_by_type_unless_fuzzy():
    inputs = [A, [{"k": "1", "v": "x"}]]
    assert letters(by_key(inputs)) == ""
    assert letters(by_key(inputs, options={"fuzzyCompare": True})) == "x"


def test_fields_to_match_must_be_named_and_in_version_2_present():
    assert "Fields to Match" in merge([A, B], mode="combine").error.message
    assert "input 2 has the field 'k'" in by_key([A, [{"j": 1}]], 2).error.message


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"o": {"a": 1, "b": None}, "l": [9, 2], "s": ""}),
        (clash("preferLast", overrideEmpty=True), {"o": {"a": 1, "b": 2}, "l": [9, 2], "s": "s"}),
        (clash("preferLast", mergeMode="shallowMerge"), {"o": {"b": None}, "l": [9], "s": ""}),
        (clash("preferInput1"), {"o": {"a": 1, "b": 2}, "l": [1, 2], "s": "s"}),
    ],
)
def test_clashes(options, expected):
    first = [{"o": {"a": 1, "b": 2}, "l": [1, 2], "s": "s"}]
    ran = merge([first, [{"o": {"b": None}, "l": [9], "s": ""}]], **BY_POSITION, options=options)
    assert ran.json() == [expected]
    assert ran.json("In0") == first


def test_suffixes():
    ran = by_key([A, B[:2]], joinMode="enrichInput1", options=clash("addSuffix"))
    assert ran.json() == [{"k_1": 1, "v_1": "a", "k_2": 1, "v_2": "y"}, {"k_1": 2, "v_1": "b"}]
    ran = merge([[{"v": 1}], [{"v": 2}]], **BY_POSITION, options=clash("addSuffix"))
    assert ran.json() == [{"v_1": 1, "v_2": 2, "v": 2}]


def test_a_preference_in_another_versions_words_loses_no_data():
    assert letters(by_key([A, B], options=clash("preferInput2"))) == "yz"


def test_by_position():
    assert letters(merge([A, B], **BY_POSITION)) == "xy"
    assert letters(merge([B, A], **BY_POSITION, options={"includeUnpaired": True})) == "abz"
    assert letters(merge([A, []], **BY_POSITION)) == ""
    assert letters(merge([A, []], 2.1, mode="combine", combinationMode="mergeByPosition")) == "ab"


def test_all_combinations():
    assert letters(merge([A, B], mode="combine", combineBy="combineAll")) == "xyzxyz"


@pytest.mark.parametrize("way", ["combineAll", "combineByFields"])
def test_a_join_that_would_explode_is_refused(way):
    items = [{"k": 1}] * 1001
    assert "1,002,001" in by_key([items, items], combineBy=way).error.message


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({}, "abxyz"),
        ({"mode": "passThrough", "output": "input2"}, "xyz"),
        ({"mode": "multiplex"}, "xyzxyz"),
        ({"mode": "mergeByIndex"}, "xy"),
        ({"mode": "mergeByIndex", "join": "outer"}, "xyz"),
        ({"mode": "keepKeyMatches"}, "a"),
        ({"mode": "removeKeyMatches"}, "b"),
        ({"mode": "mergeByKey"}, "zb"),
        ({"mode": "mergeByKey", "overwrite": "blank"}, "ab"),
    ],
)
def test_version_1(parameters, expected):
    assert letters(merge([A, B], 1, propertyName1="k", propertyName2="k", **parameters)) == expected


@pytest.mark.parametrize(
    ("version", "parameters", "named"),
    [
        (3.2, {"mode": "combineBySql", "query": "SELECT 1"}, "combineBySql"),
        (3.2, {"numberInputs": 99}, "numberInputs"),
        (1, {"mode": "mergeByKey"}, "propertyName1"),
        (3.2, {"mode": "combine", "combineBy": "={{ 1 }}"}, "cannot be an expression"),
    ],
)
def test_refusals(version, parameters, named):
    with pytest.raises(WorkflowError, match=named):
        merge([A, B], version, **parameters)


def test_version_2_ignores_the_clash_settings_that_its_editor_hides():
    def merged(resolution):
        inputs, options = [[{"v": "a"}], [{"v": ""}]], clash(resolution, overrideEmpty=True)
        way = {"mode": "combine", "combinationMode": "mergeByPosition"}
        return letters(merge(inputs, 2.1, **way, options=options))

    assert (merged("preferInput2"), merged("")) == ("a", "")
