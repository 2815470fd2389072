import json

import pytest

from tests.engine.flows import Flow, run_node

ITEM = {"a": 1, "B": {"aa": 2}, "l": [{"a": 3}]}


def by_name(*pairs):
    return {"keys": {"key": [{"currentKey": old, "newKey": new} for old, new in pairs]}}


def by_pattern(*pairs, **options):
    rows = [{"searchRegex": old, "replaceRegex": new, "options": options} for old, new in pairs]
    return {"additionalOptions": {"regexReplacement": {"replacements": rows}}}


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        (by_name(("a", "x.y")), '{"B": {"aa": 2}, "l": [{"a": 3}], "x": {"y": 1}}'),
        (by_name(("B.aa", "0")), '{"0": 2, "a": 1, "B": {}, "l": [{"a": 3}]}'),
        (by_name(("a", "x"), ("x", "y")), '{"B": {"aa": 2}, "l": [{"a": 3}], "x": 1}'),
        (by_name(("a", ""), ("missing", "a")), json.dumps(ITEM)),
        (by_pattern(("a", "x")), '{"B": {"xa": 2}, "l": [{"x": 3}], "x": 1}'),
        (by_pattern(("a", "x"), depth=0), '{"B": {"aa": 2}, "l": [{"a": 3}], "x": 1}'),
        (by_pattern(("a", "x"), depth=1), '{"B": {"xa": 2}, "l": [{"a": 3}], "x": 1}'),
        (
            by_pattern(("(b)", "$1_"), ("_", "!"), caseInsensitive=True),
            '{"a": 1, "l": [{"a": 3}], "B!": {"aa": 2}}',
        ),
    ],
)
def test_renamed_keys_move_to_the_end(broker_env, parameters, expected):
    ran = run_node("renameKeys", [ITEM], **parameters)
    assert json.dumps(ran.json()[0]) == expected
    assert ran.json("Start") == [ITEM]


def test_files_and_lineage_stay():
    items = [{"json": {"a": n}, "binary": {"f": {"data": "YQ=="}}} for n in range(2)]
    output = run_node("renameKeys", items, **by_name(("a", "=k{{ $json.a }}"))).items()
    assert [(item.json, list(item.binary), item.paired) for item in output] == [
        ({"k0": 0}, ["f"], 0),
        ({"k1": 1}, ["f"], 1),
    ]


def test_a_broken_pattern_fails_only_its_item(broker_env):
    parameters = by_pattern(("={{ $json.p }}", "q"), ("r", "s"))
    flow = Flow([{"p": "("}, {"p": "p"}])
    ran = flow.add("R", "renameKeys", settings={"continueOnFail": True}, **parameters).run()
    assert [list(data) for data in ran.json()] == [["error"], ["q"]]
